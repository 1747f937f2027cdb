#include "AlgorithmCalls.h"

#include "clang/Basic/Builtins.h"

using namespace clang;

namespace pcc {
namespace {

/// These exist to run the user's code, or to compute, so a report names even their light calls.
constexpr StringRef Computing[] = {
    // clang-format off
    "accumulate", "adjacent_difference", "adjacent_find", "all_of", "any_of", "copy_if", "count_if",
    "exclusive_scan", "find_if", "find_if_not", "fold_left", "for_each", "for_each_n", "generate",
    "generate_n", "inclusive_scan", "inner_product", "max_element", "min_element",
    "minmax_element", "none_of", "partial_sum", "partition_copy", "reduce", "remove_copy_if",
    "remove_if", "replace_copy_if", "replace_if", "transform", "transform_exclusive_scan",
    "transform_inclusive_scan", "transform_reduce"
    // clang-format on
};
/// These do real work only through a view, a projection or a predicate.
constexpr StringRef Moving[] = {"copy", "copy_n", "count", "equal", "find", "mismatch"};

const NamedDecl *algorithmOf(const Stmt &S) {
  const NamedDecl *Named = standardCallee(S);
  if (!Named ||
      (!is_contained(Computing, Named->getName()) && !is_contained(Moving, Named->getName())))
    return nullptr;
  return StringRef(Named->getQualifiedNameAsString()).contains("views::") ? nullptr : Named;
}

/// Adds up roughly the cycles that a call spends on one element, until they might repay threads.
/// Of the library's own code, it counts only the calls of libm.
class Weigher {
public:
  explicit Weigher(const CallExpr &Call) {
    add(Call.getDirectCallee());
    // The library calls a plain function through a pointer.
    for (const Expr *Argument : Call.arguments())
      if (const auto *Name = dyn_cast<DeclRefExpr>(Argument->IgnoreParenCasts());
          Name && isa<FunctionDecl>(Name->getDecl()))
        add(cast<FunctionDecl>(Name->getDecl()));
      else if (Argument->getType()->isFunctionPointerType() ||
               Argument->getType()->isMemberFunctionPointerType())
        Cycles += Enough;
  }

  bool isLight() {
    constexpr size_t MostFunctions = 400;
    for (size_t Next = 0; Next < std::min(Functions.size(), MostFunctions) && Cycles < Enough;
         ++Next)
      weigh(*Functions[Next]);
    return Cycles < Enough;
  }

private:
  static constexpr unsigned Enough = 12, PerDivision = 6;

  void add(const FunctionDecl *Function) {
    if (Function)
      Functions.insert(Function->getCanonicalDecl());
  }

  /// Output, allocation and the like gain nothing by themselves.
  static bool mayCompute(const FunctionDecl &Declared) {
    const ASTContext &AST = Declared.getASTContext();
    if (unsigned Builtin = Declared.getBuiltinID())
      return AST.BuiltinInfo.isConstWithoutErrnoAndExceptions(Builtin);
    return !Declared.isImplicit() && !Declared.isDefaulted() &&
           !AST.getSourceManager().isInSystemHeader(Declared.getLocation());
  }

  static bool isTypeErased(const FunctionDecl &Function) {
    const auto *Method = dyn_cast<CXXMethodDecl>(&Function);
    return Method && Method->getOverloadedOperator() == OO_Call &&
           Method->getParent()->getIdentifier() && Method->getParent()->getName() == "function";
  }

  static unsigned cyclesOf(const Stmt &S) {
    if (isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(S) || algorithmOf(S))
      return Enough;
    if (const auto *Call = dyn_cast<CallExpr>(&S)) {
      const auto *Method = dyn_cast_or_null<CXXMethodDecl>(Call->getDirectCallee());
      return !Call->getDirectCallee() || (Method && Method->isVirtual()) ? Enough : 1;
    }
    const auto *Binary = dyn_cast<BinaryOperator>(&S);
    if (!Binary || Binary->getOpcode() == BO_Assign || Binary->isLogicalOp())
      return 0;
    if (llvm::is_contained({BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, Binary->getOpcode()))
      return PerDivision;
    return Binary->getType()->hasFloatingRepresentation() ? 2 : 1;
  }

  void weigh(const FunctionDecl &Function) {
    const Stmt *Body = Function.getBody();
    bool IsLibrarys = isInStd(Function);
    if (Body ? IsLibrarys && isTypeErased(Function) : mayCompute(Function))
      Cycles += Enough;
    forEachStatement(Body, [&](const Stmt &S) {
      Cycles += IsLibrarys ? 0 : cyclesOf(S);
      const auto *Call = dyn_cast<CallExpr>(&S);
      if (const auto *Construction = dyn_cast<CXXConstructExpr>(&S))
        add(Construction->getConstructor());
      else if (const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr)
        add(Callee);
      // Each function is weighed once, so recursion would seem to be free.
      if (!IsLibrarys && Call && Call->getCalleeDecl() &&
          Call->getCalleeDecl()->getCanonicalDecl() == &Function)
        Cycles += Enough;
    });
  }

  llvm::SmallSetVector<const FunctionDecl *, 32> Functions;
  unsigned Cycles = 0;
};

} // namespace

bool isInStd(const Decl &D) {
  const DeclContext *Scope = D.getDeclContext();
  while (!Scope->isTranslationUnit() &&
         !Scope->getParent()->getRedeclContext()->isTranslationUnit())
    Scope = Scope->getParent();
  const auto *Space = dyn_cast<NamespaceDecl>(Scope);
  return Space && Space->getIdentifier() && is_contained({"std", "__gnu_cxx"}, Space->getName());
}

const NamedDecl *standardCallee(const Stmt &S) {
  const auto *Call = dyn_cast<CallExpr>(&S);
  if (!Call || !Call->getDirectCallee() || Call->isInstantiationDependent())
    return nullptr;
  const NamedDecl *Named = Call->getDirectCallee();
  if (const auto *Operator = dyn_cast<CXXOperatorCallExpr>(Call);
      Operator && Operator->getOperator() == OO_Call)
    if (const auto *Object = dyn_cast<DeclRefExpr>(Operator->getArg(0)->IgnoreParenImpCasts()))
      Named = Object->getDecl();
  return Named->getIdentifier() && Named->getDeclContext()->isFileContext() && isInStd(*Named)
             ? Named
             : nullptr;
}

std::string standardName(const NamedDecl &Callee) {
  return (isa<VarDecl>(Callee) ? "std::ranges::" : "std::") + Callee.getName().str();
}

std::optional<AlgorithmCall> algorithmCalledBy(const Stmt &S) {
  const NamedDecl *Named = algorithmOf(S);
  if (!Named)
    return std::nullopt;
  bool IsLight = Weigher(cast<CallExpr>(S)).isLight();
  if (IsLight && is_contained(Moving, Named->getName()))
    return std::nullopt;
  return AlgorithmCall{standardName(*Named), IsLight};
}

} // namespace pcc
