#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

using Variables = llvm::SetVector<const VarDecl *>;

bool isInteger(const VarDecl *Variable) {
  return Variable && Variable->getType()->isIntegerType() &&
         !Variable->getType().isVolatileQualified();
}

const VarDecl *integerVariable(const Expr *E) {
  const auto *Name = dyn_cast<DeclRefExpr>(E->IgnoreParens());
  const auto *Variable = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
  return isInteger(Variable) ? Variable : nullptr;
}

/// Whether it is arithmetic on integer variables, all of which it reads every time.
bool isArithmetic(const Expr *E, Variables &Named) {
  bool Plain = E != nullptr;
  forEachStatement(E, [&](const Stmt &S) {
    if (const auto *Name = dyn_cast<DeclRefExpr>(&S)) {
      if (const VarDecl *Variable = integerVariable(Name))
        Named.insert(Variable);
      else
        Plain &= isa<EnumConstantDecl>(Name->getDecl());
    } else if (const auto *Binary = dyn_cast<BinaryOperator>(&S)) {
      Plain &= !Binary->isAssignmentOp() && !Binary->isLogicalOp() && !Binary->isCommaOp();
    } else if (const auto *Unary = dyn_cast<UnaryOperator>(&S)) {
      Plain &= Unary->isArithmeticOp();
    } else {
      Plain &= isa<IntegerLiteral, ParenExpr, ImplicitCastExpr, CStyleCastExpr,
                   SubstNonTypeTemplateParmExpr>(S);
    }
  });
  return Plain;
}

/// The variable that `v++`, `v = e` or `v += e` changes.
const VarDecl *changedBy(const Stmt *S, Variables &Named) {
  if (const auto *Unary = dyn_cast_or_null<UnaryOperator>(S))
    return Unary->isIncrementDecrementOp() ? integerVariable(Unary->getSubExpr()) : nullptr;
  const auto *Binary = dyn_cast_or_null<BinaryOperator>(S);
  return Binary && Binary->isAssignmentOp() && isArithmetic(Binary->getRHS(), Named)
             ? integerVariable(Binary->getLHS())
             : nullptr;
}

const VarDecl *startedBy(const Stmt *S, Variables &Named) {
  if (const auto *Declaration = dyn_cast_or_null<DeclStmt>(S)) {
    const auto *Variable =
        Declaration->isSingleDecl() ? dyn_cast<VarDecl>(Declaration->getSingleDecl()) : nullptr;
    return isInteger(Variable) && Variable->hasLocalStorage() && !Variable->hasAttrs() &&
                   isArithmetic(Variable->getInit(), Named)
               ? Variable
               : nullptr;
  }
  const auto *Binary = dyn_cast_or_null<BinaryOperator>(S);
  return Binary && Binary->getOpcode() == BO_Assign ? changedBy(S, Named) : nullptr;
}

/// Whether the body may change one of the variables, by its name or its address.
bool mayChange(const Stmt *Body, const Variables &Watched, const FunctionFacts &Owner) {
  bool Changes = any_of(Watched, [&](const VarDecl *Each) {
    return !Each->getType().isConstQualified() &&
           (!Each->hasLocalStorage() || Owner.Escaped.contains(Each));
  });
  forEachUse(Body, Use::Discard, [&](const DeclRefExpr &Name, Use How) {
    Changes |= How == Use::Write && Watched.contains(dyn_cast<VarDecl>(Name.getDecl()));
  });
  return Changes;
}

} // namespace

void describePerfectNest(const Stmt &Statement, const FunctionFacts &Owner, json::Object &Record) {
  const auto *Outer = dyn_cast<ForStmt>(&Statement);
  const Stmt *Body = Outer ? Outer->getBody() : nullptr;
  if (const auto *Block = dyn_cast_or_null<CompoundStmt>(Body))
    Body = Block->size() == 1 && !Block->hasStoredFPFeatures() ? Block->body_front() : nullptr;
  const auto *Inner = dyn_cast_or_null<ForStmt>(Body);
  if (!Inner || Outer->getConditionVariable() || Inner->getConditionVariable())
    return;

  Variables Named, Repeated, Stepping;
  const VarDecl *Row = changedBy(Outer->getInc(), Named);
  const VarDecl *Column = startedBy(Inner->getInit(), Named);
  if (!Row || !Column || !isArithmetic(Outer->getCond(), Named) ||
      !isArithmetic(Inner->getCond(), Repeated) || changedBy(Inner->getInc(), Stepping) != Column)
    return;
  // The increment alone must lead from one column to the next.
  Stepping.insert(Column);
  if (mayChange(Inner->getBody(), Stepping, Owner))
    return;
  Repeated.insert_range(Stepping);
  Named.insert(Row);
  Repeated.remove(Column);
  Named.insert_range(Repeated);
  json::Array Names;
  for (const VarDecl *Variable : Named)
    Names.push_back(bytes(Variable->getName()));
  Record["perfect"] = std::move(Names);
}

} // namespace pcc
