#include "Nests.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace pcc {
namespace {

enum class FirstUse { None, Read, Assignment };

bool names(const Stmt *S, const VarDecl &Variable) {
  const auto *Reference = dyn_cast<DeclRefExpr>(S);
  return Reference && Reference->getDecl() == &Variable;
}

/// A block lists operands before their operation, so the target of `x = 1` comes up as a name.
FirstUse firstUse(const CFGBlock &Block, const VarDecl &Variable) {
  SmallVector<const Stmt *> Names;
  for (const CFGElement &Element : Block) {
    std::optional<CFGStmt> Step = Element.getAs<CFGStmt>();
    if (!Step)
      continue;
    const Stmt *S = Step->getStmt();
    if (names(S, Variable))
      Names.push_back(S);
    if (const auto *Assignment = dyn_cast<BinaryOperator>(S);
        Assignment && Assignment->getOpcode() == BO_Assign && Names.size() == 1 &&
        Assignment->getLHS()->IgnoreParens() == Names[0])
      return FirstUse::Assignment;
    if (const auto *Declaration = dyn_cast<DeclStmt>(S);
        Declaration && Names.empty() && llvm::is_contained(Declaration->decls(), &Variable))
      return FirstUse::Assignment;
  }
  return Names.empty() ? FirstUse::None : FirstUse::Read;
}

/// The graph lacks edges into handlers and out of `setjmp`, and the code in captured regions.
bool hasHiddenPaths(const FunctionDecl &Function) {
  bool Found = false;
  forEachStatement(Function.getBody(), [&](const Stmt &S) {
    const auto *Call = dyn_cast<CallExpr>(&S);
    Found |= isa<CXXTryStmt, CapturedStmt, BlockExpr>(S) ||
             (Call && Call->getCalleeDecl() && Call->getCalleeDecl()->hasAttr<ReturnsTwiceAttr>());
  });
  return Found;
}

/// The graph leaves out what is evaluated in a type, such as the `n` of `double (*p)[n]`.
struct TypeSearch : ConstDynamicRecursiveASTVisitor {
  bool TraverseTypeLoc(TypeLoc Type, bool Qualifier) override {
    llvm::SaveAndRestore Inside(InType, true);
    return ConstDynamicRecursiveASTVisitor::TraverseTypeLoc(Type, Qualifier);
  }

  bool VisitDeclRefExpr(const DeclRefExpr *Reference) override {
    if (InType)
      Named.insert(Reference->getDecl());
    return true;
  }

  llvm::DenseSet<const Decl *> Named;
  bool InType = false;
};

} // namespace

bool Liveness::isReadAfter(const ForStmt &Loop, const VarDecl &Variable) {
  if (!Graph) {
    CFG::BuildOptions Options;
    Options.setAllAlwaysAdd();
    Options.PruneTriviallyFalseEdges = false;
    Graph = CFG::buildCFG(&Function, Function.getBody(), &Function.getASTContext(), Options);
    if (!Graph)
      return true;
    TypeSearch Types;
    Types.TraverseStmt(Function.getBody());
    InTypes = std::move(Types.Named);
    if (!hasHiddenPaths(Function))
      for (const CFGBlock *Block : *Graph)
        if (isa_and_nonnull<ForStmt>(Block->getTerminatorStmt()) && Block->succ_size() == 2)
          Exits[Block->getTerminatorStmt()] = *Block->succ_rbegin();
  }
  const CFGBlock *Exit = Exits.lookup(&Loop);
  if (!Exit || InTypes.contains(&Variable))
    return true;
  llvm::DenseSet<const CFGBlock *> Seen{Exit};
  SmallVector<const CFGBlock *> Pending{Exit};
  while (!Pending.empty()) {
    const CFGBlock *Block = Pending.pop_back_val();
    FirstUse Found = firstUse(*Block, Variable);
    if (Found == FirstUse::Read)
      return true;
    if (Found == FirstUse::None)
      for (const CFGBlock::AdjacentBlock &Edge : Block->succs())
        for (const CFGBlock *Next : {Edge.getReachableBlock(), Edge.getPossiblyUnreachableBlock()})
          if (Next && Seen.insert(Next).second)
            Pending.push_back(Next);
  }
  return false;
}

} // namespace pcc
