// Tells the loops that only clear or move integers and pointers, of which every program has some.
#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

/// In a template, the `(0)` of `T x(0)` depends on no parameter, and yet has no type.
bool isUntyped(const Expr &Value) {
  return Value.getType().isNull() || Value.isInstantiationDependent();
}

class Judge {
public:
  Judge(const ASTContext &AST, const Stmt *Increment) : AST(AST), Increment(Increment) {}

  /// A statement is asked about before its parts.
  bool computes(const Stmt &S) {
    if (isa<CallExpr, CXXConstructExpr, ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(S))
      return true;
    if (const auto *Declarations = dyn_cast<DeclStmt>(&S))
      return any_of(Declarations->decls(), [&](const Decl *D) {
        const auto *Variable = dyn_cast<VarDecl>(D);
        return Variable && Variable->hasInit() && !isMoved(*Variable->getInit());
      });
    const auto *Value = dyn_cast<Expr>(&S);
    if (Value && (isUntyped(*Value) || Value->getType()->hasFloatingRepresentation()))
      return true;
    if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&S)) {
      Subscripts.insert(Element->getIdx()->IgnoreParenCasts());
      return anyStatement(Element->getIdx(),
                          [](const Stmt &In) { return isa<ArraySubscriptExpr>(In); });
    }
    if (const auto *Unary = dyn_cast<UnaryOperator>(&S); Unary && Unary->isIncrementDecrementOp())
      return !Unary->getType()->isPointerType() && !Subscripts.contains(Unary);
    const auto *Binary = dyn_cast<BinaryOperator>(&S);
    if (Binary && Binary->getOpcode() == BO_Assign)
      return isa<DeclRefExpr>(Binary->getLHS()->IgnoreParens()) || !isMoved(*Binary->getRHS());
    return Binary && (Binary->isCompoundAssignmentOp() ||
                      (Binary->isMultiplicativeOp() && !Binary->isEvaluatable(AST)));
  }

private:
  bool isMoved(const Expr &Source) const {
    const Expr *Value = Source.IgnoreParenCasts();
    if (isUntyped(*Value))
      return false;
    if (Source.getType()->isPointerType() || Value->isEvaluatable(AST))
      return true;
    if (const auto *Name = dyn_cast<DeclRefExpr>(Value))
      return !anyStatement(Increment, [&](const Stmt &S) {
        return isa<DeclRefExpr>(S) && cast<DeclRefExpr>(S).getDecl() == Name->getDecl();
      });
    return Value->isLValue();
  }

  const ASTContext &AST;
  const Stmt *Increment;
  llvm::SmallPtrSet<const Expr *, 4> Subscripts;
};

bool hasConstantBound(const Expr *Condition, const ASTContext &AST) {
  const auto *Test = dyn_cast_or_null<BinaryOperator>(Condition);
  Expr::EvalResult Bound;
  return Test && !Test->isInstantiationDependent() && Test->getRHS()->EvaluateAsInt(Bound, AST) &&
         Bound.Val.getInt().isStrictlyPositive();
}

} // namespace

bool isBookkeeping(const Stmt &Loop, const ASTContext &AST) {
  const auto *For = dyn_cast<ForStmt>(&Loop);
  const auto *While = dyn_cast<WhileStmt>(&Loop);
  // A constant may show that the loop is long.
  if (!(For || While) || hasConstantBound(For ? For->getCond() : While->getCond(), AST))
    return false;
  Judge Body(AST, For ? For->getInc() : nullptr);
  return !anyStatement(For ? For->getBody() : While->getBody(),
                       [&](const Stmt &S) { return Body.computes(S); });
}

} // namespace pcc
