// Finds the statements of a loop's body that fold an integer into a cell, such as `h[k] += w`.
//
// Promises: each is written out in the loop's own text, its value is unused, and its cell is an
//           aligned integer of at most 64 bits. So its target and its operand can be cut out and
//           handed to a function that does the same with wrapping arithmetic.
// Never:    says that they make a reduction.
#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

struct Operation {
  const Expr *Target, *Operand; ///< `++` and `--` have no operand.
  SourceLocation Operator;
  StringRef Combiner;
  bool Negated;
};

/// `long += double` rounds, and a cast of an object might choose another of its conversions.
bool isIntegerOperand(const Expr &E) {
  const Expr *Written = E.IgnoreUnlessSpelledInSource();
  return Written->getType()->isIntegralOrUnscopedEnumerationType() && !isa<InitListExpr>(Written);
}

std::optional<Operation> operationOf(const Stmt &S) {
  if (const auto *Step = dyn_cast<UnaryOperator>(&S); Step && Step->isIncrementDecrementOp())
    return Operation{Step->getSubExpr(), nullptr, Step->getOperatorLoc(), "add",
                     Step->isDecrementOp()};
  const auto *Assignment = dyn_cast<CompoundAssignOperator>(&S);
  if (!Assignment || !Assignment->getComputationResultType()->isIntegerType() ||
      !isIntegerOperand(*Assignment->getRHS()))
    return std::nullopt;
  StringRef Combiner = llvm::StringSwitch<StringRef>(Assignment->getOpcodeStr())
                           .Cases({"+=", "-="}, "add")
                           .Case("*=", "mul")
                           .Case("&=", "and")
                           .Case("|=", "or")
                           .Case("^=", "xor")
                           .Default("");
  if (Combiner.empty())
    return std::nullopt;
  return Operation{Assignment->getLHS(), Assignment->getRHS(), Assignment->getOperatorLoc(),
                   Combiner, Assignment->getOpcode() == BO_SubAssign};
}

/// A `bool` does not wrap, and wider integers need libatomic.
bool isCell(QualType Type, const ASTContext &AST) {
  return Type->isBuiltinType() && Type->isIntegerType() && !Type->isBooleanType() &&
         !Type.getCanonicalType().hasQualifiers() && AST.getTypeSize(Type) <= 64;
}

/// Follows an update's target back to a variable.
class Path {
public:
  Path(const ASTContext &AST, const Expr &Target)
      : AST(AST), Bits(AST.getTypeSize(Target.getType())) {
    for (const Expr *E = &Target; E && isAligned(*E); E = sourceOf(*E))
      Root = dyn_cast<DeclRefExpr>(E);
  }

  const DeclRefExpr *Root = nullptr;
  bool Inside = true; ///< No pointer is loaded on the way.

private:
  bool isAligned(const Expr &E) const {
    return E.getType()->isIncompleteType() || AST.getTypeAlign(E.getType()) >= Bits;
  }

  const Expr *sourceOf(const Expr &E) {
    if (const auto *Parentheses = dyn_cast<ParenExpr>(&E))
      return Parentheses->getSubExpr();
    if (const auto *Cast = dyn_cast<ImplicitCastExpr>(&E)) {
      Inside &= Cast->getCastKind() != CK_LValueToRValue;
      bool Plain = llvm::is_contained({CK_LValueToRValue, CK_ArrayToPointerDecay, CK_NoOp},
                                      Cast->getCastKind());
      return Plain ? Cast->getSubExpr() : nullptr;
    }
    if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&E))
      return ifPointer(Element->getBase());
    if (const auto *Unary = dyn_cast<UnaryOperator>(&E))
      return Unary->getOpcode() == UO_Deref ? Unary->getSubExpr() : nullptr;
    if (const auto *Sum = dyn_cast<BinaryOperator>(&E))
      return Sum->isAdditiveOp() ? ifPointer(Sum->getLHS()) : nullptr;
    if (const auto *Member = dyn_cast<MemberExpr>(&E)) {
      const auto *Field = dyn_cast<FieldDecl>(Member->getMemberDecl());
      bool Plain = Field && !Field->isBitField() && !Field->getType()->isReferenceType() &&
                   AST.getFieldOffset(Field) % Bits == 0;
      return Plain ? Member->getBase() : nullptr;
    }
    const auto *Call = dyn_cast<CXXOperatorCallExpr>(&E);
    return Call && Call->getOperator() == OO_Subscript ? ifContainer(Call->getArg(0)) : nullptr;
  }

  static const Expr *ifPointer(const Expr *E) {
    return E->getType()->isPointerType() ? E : nullptr;
  }

  const Expr *ifContainer(const Expr *E) {
    const CXXRecordDecl *Class = E->getType()->getAsCXXRecordDecl();
    if (!Class || !Class->isInStdNamespace() ||
        !llvm::is_contained({"vector", "array", "span"}, Class->getName()))
      return nullptr;
    Inside &= Class->getName() == "array";
    return E;
  }

  const ASTContext &AST;
  uint64_t Bits;
};

/// The parts of a statement, or of an expression with an unused value, whose values are unused.
SmallVector<const Stmt *> discardedIn(const Stmt &S) {
  if (const auto *If = dyn_cast<IfStmt>(&S))
    return {If->getThen(), If->getElse()};
  if (const auto *For = dyn_cast<ForStmt>(&S))
    return {For->getInit(), For->getInc(), For->getBody()};
  if (const auto *For = dyn_cast<CXXForRangeStmt>(&S))
    return {For->getBody()};
  if (const auto *While = dyn_cast<WhileStmt>(&S))
    return {While->getBody()};
  if (const auto *Do = dyn_cast<DoStmt>(&S))
    return {Do->getBody()};
  if (const auto *Switch = dyn_cast<SwitchStmt>(&S))
    return {Switch->getBody()};
  if (const auto *Case = dyn_cast<SwitchCase>(&S))
    return {Case->getSubStmt()};
  const auto *Binary = dyn_cast<BinaryOperator>(&S);
  const auto *Cast = dyn_cast<CastExpr>(&S);
  if (isa<CompoundStmt, LabelStmt, AttributedStmt, ParenExpr, ExprWithCleanups>(S) ||
      (Binary && Binary->isCommaOp()) || (Cast && Cast->getCastKind() == CK_ToVoid))
    return SmallVector<const Stmt *>(S.children());
  return {};
}

bool hasDirective(const Unit &U, SourceLocation Begin, SourceLocation End) {
  Lexer Raw = rawLexer(Begin, U.PP);
  Token Tok;
  for (Raw.LexFromRawLexer(Tok); Tok.getLocation() < End; Raw.LexFromRawLexer(Tok))
    if (Tok.is(tok::hash))
      return true;
  return false;
}

/// Macros may stand for the target or the operand, or parts of them, but for nothing more.
std::optional<json::Object> cut(const Unit &U, const Loop &L, const Stmt &S, const Operation &Op) {
  const LangOptions &Language = U.AST.getLangOpts();
  SourceLocation Begin = S.getBeginLoc();
  if (!Op.Operator.isFileID() ||
      (Begin.isMacroID() && !Lexer::isAtStartOfMacroExpansion(Begin, U.SM, Language, &Begin)))
    return std::nullopt;
  SourceLocation End = Lexer::getLocForEndOfToken(S.getEndLoc(), 0, U.SM, Language);
  SourceLocation Behind = Lexer::getLocForEndOfToken(Op.Operator, 0, U.SM, Language);
  auto IsHere = [&](SourceLocation Loc) {
    return Loc.isValid() && U.SM.isWrittenInSameFile(Loc, L.Statement.getBeginLoc());
  };
  if (!IsHere(Begin) || !IsHere(Behind) || !IsHere(End) || hasDirective(U, Begin, End))
    return std::nullopt;
  return json::Object{
      {"begin", U.SM.getFileOffset(Begin)},
      {"target", Begin == Op.Operator ? U.part(Behind, End) : U.part(Begin, Op.Operator)},
      {"operand", Op.Operand ? json::Value(U.part(Behind, End)) : nullptr},
      {"after", U.part(End, End)}};
}

} // namespace

Updates findUpdates(const Unit &U, const Loop &L) {
  Updates Found;
  SmallVector<const Stmt *> Pending{L.repeatedParts().back()};
  while (!Pending.empty()) {
    const Stmt *S = Pending.pop_back_val();
    if (!S)
      continue;
    llvm::append_range(Pending, discardedIn(*S));
    std::optional<Operation> Op = operationOf(*S);
    if (!Op || !isCell(Op->Target->getType(), U.AST))
      continue;
    Path Way(U.AST, *Op->Target);
    const auto *Variable = Way.Root ? dyn_cast<VarDecl>(Way.Root->getDecl()) : nullptr;
    // A worker would find a variable of its own under that name.
    if (!Variable || Variable->getTLSKind() || Variable->hasAttr<OMPThreadPrivateDeclAttr>())
      continue;
    if (std::optional<json::Object> Record = cut(U, L, *S, *Op)) {
      (*Record)["combiner"] = Op->Combiner;
      (*Record)["negated"] = Op->Negated;
      (*Record)["size"] = U.AST.getTypeSize(Op->Target->getType()) / 8;
      (*Record)["inside"] = Way.Inside;
      Found.try_emplace(Way.Root->getLocation(), std::move(*Record));
    }
  }
  return Found;
}

} // namespace pcc
