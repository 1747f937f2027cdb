#include "Nests.h"

using namespace clang;

namespace pcc {
namespace {

enum class FirstUse { None, Read, Assignment };

bool names(const Stmt *S, const VarDecl &Variable) {
  const auto *Reference = dyn_cast<DeclRefExpr>(S);
  return Reference && Reference->getDecl() == &Variable;
}

/// A block lists operands before their operation, so the target of `x = 1` comes up as a name.
FirstUse firstUse(const CFGBlock &Block, const VarDecl &Variable,
                  const llvm::DenseSet<const Stmt *> &Doubtful) {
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
        !Doubtful.contains(S) && Assignment->getLHS()->IgnoreParens() == Names[0])
      return FirstUse::Assignment;
    if (const auto *Declaration = dyn_cast<DeclStmt>(S);
        Declaration && Names.empty() && llvm::is_contained(Declaration->decls(), &Variable))
      return FirstUse::Assignment;
  }
  return Names.empty() ? FirstUse::None : FirstUse::Read;
}

/// Whether the parts of a statement run when, and only when, the graph says that they do.
bool runsPartsInPlace(const Stmt &S) {
  if (!isa<Expr>(S) || isa<CompoundAssignOperator>(S))
    return !isa<DeferStmt, CompoundAssignOperator>(S);
  return isa<BinaryOperator, UnaryOperator, AbstractConditionalOperator, ParenExpr, CastExpr,
             FullExpr, StmtExpr>(S);
}

/// The code that the graph has where it is written, though it may run later or never: deferred
/// statements, operands such as that of `__builtin_constant_p`, and the left side of `+=`.
llvm::DenseSet<const Stmt *> doubtfulCode(const Stmt *Body) {
  llvm::DenseSet<const Stmt *> Doubtful;
  SmallVector<std::pair<const Stmt *, bool>> Pending{{Body, false}};
  while (!Pending.empty()) {
    auto [S, IsDoubtful] = Pending.pop_back_val();
    if (IsDoubtful)
      Doubtful.insert(S);
    const auto *Lambda = dyn_cast<LambdaExpr>(S);
    for (const Stmt *Child : S->children())
      if (Child && !(Lambda && Child == Lambda->getBody()))
        Pending.emplace_back(Child, IsDoubtful || !runsPartsInPlace(*S));
  }
  return Doubtful;
}

/// Whether the graph may have no edge from a statement to the one after it.
bool mayEndPath(const Stmt &S) {
  if (const auto *Call = dyn_cast<CallExpr>(&S)) {
    const FunctionDecl *Callee = Call->getDirectCallee();
    return getFunctionExtInfo(*Call->getCallee()->getType()).getNoReturn() ||
           (Callee &&
            (Callee->isNoReturn() || Call->isBuiltinAssumeFalse(Callee->getASTContext())));
  }
  return isa<CXXThrowExpr, ReturnStmt, GotoStmt, IndirectGotoStmt, LoopControlStmt, ForStmt>(S);
}

/// The graph lacks edges into handlers, out of `setjmp` and past `analyzer_noreturn`, and the code
/// in captured regions.
bool hasHiddenPaths(const FunctionDecl &Function, const llvm::DenseSet<const Stmt *> &Doubtful) {
  return anyStatement(Function.getBody(), [&](const Stmt &S) {
    const auto *Call = dyn_cast<CallExpr>(&S);
    const Decl *Callee = Call ? Call->getCalleeDecl() : nullptr;
    return isa<CXXTryStmt, CapturedStmt, BlockExpr>(S) ||
           (Callee &&
            (Callee->hasAttr<ReturnsTwiceAttr>() || Callee->hasAttr<AnalyzerNoReturnAttr>())) ||
           (Doubtful.contains(&S) && mayEndPath(S));
  });
}

/// The graph leaves out what is evaluated in a type, such as the `n` of `double (*p)[n]`, and does
/// not show when a deferred statement runs.
struct HiddenUseSearch : ConstDynamicRecursiveASTVisitor {
  bool TraverseTypeLoc(TypeLoc Type, bool Qualifier) override {
    llvm::SaveAndRestore Inside(IsHidden, true);
    return ConstDynamicRecursiveASTVisitor::TraverseTypeLoc(Type, Qualifier);
  }

  bool TraverseDeferStmt(const DeferStmt *Deferred) override {
    llvm::SaveAndRestore Inside(IsHidden, true);
    return ConstDynamicRecursiveASTVisitor::TraverseDeferStmt(Deferred);
  }

  bool VisitDeclRefExpr(const DeclRefExpr *Reference) override {
    if (IsHidden)
      Named.insert(Reference->getDecl());
    return true;
  }

  llvm::DenseSet<const Decl *> Named;
  bool IsHidden = false;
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
    HiddenUseSearch Search;
    Search.TraverseStmt(Function.getBody());
    HiddenUses = std::move(Search.Named);
    Doubtful = doubtfulCode(Function.getBody());
    if (!hasHiddenPaths(Function, Doubtful))
      for (const CFGBlock *Block : *Graph)
        if (isa_and_nonnull<ForStmt>(Block->getTerminatorStmt()) && Block->succ_size() == 2)
          Exits[Block->getTerminatorStmt()] = *Block->succ_rbegin();
  }
  const CFGBlock *Exit = Exits.lookup(&Loop);
  if (!Exit || HiddenUses.contains(&Variable))
    return true;
  llvm::DenseSet<const CFGBlock *> Seen{Exit};
  SmallVector<const CFGBlock *> Pending{Exit};
  while (!Pending.empty()) {
    const CFGBlock *Block = Pending.pop_back_val();
    FirstUse Found = firstUse(*Block, Variable, Doubtful);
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
