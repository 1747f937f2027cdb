// The expressions of a nest's tree.
#include "Nests.h"

using namespace clang;

namespace pcc {

std::string NestWriter::typeName(QualType Type) {
  const auto *Builtin = Type->getAs<BuiltinType>();
  if (!Builtin || Type.isVolatileQualified() || Type.hasAddressSpace() || Type->isBooleanType()) {
    fail();
    return "";
  }
  uint64_t Bits = U.AST.getTypeSize(Type);
  if (Builtin->getKind() == BuiltinType::Float || Builtin->getKind() == BuiltinType::Double)
    return "f" + std::to_string(Bits);
  if (!Builtin->isInteger() || Bits > 64)
    fail();
  return (Builtin->isSignedInteger() ? "i" : "u") + std::to_string(Bits);
}

void NestWriter::noteLine(SourceLocation Loc) {
  if (PresumedLoc Place = U.SM.getPresumedLoc(Loc); Place.isValid())
    Lines.emplace(Place.getFilename(), Place.getLine());
}

/// Exactly the leaves for which clang emits a constant, since it folds a product of two at once.
std::optional<json::Value> NestWriter::constant(const Expr &E) {
  if (const auto *Reference = dyn_cast<DeclRefExpr>(&E)) {
    const ValueDecl *D = Reference->getDecl();
    if (isa<ParmVarDecl>(D) || !(isa<EnumConstantDecl>(D) || D->getType().isConstQualified()))
      return std::nullopt;
  } else if (!isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, CXXBoolLiteralExpr,
                  UnaryExprOrTypeTraitExpr, SubstNonTypeTemplateParmExpr>(E)) {
    return std::nullopt;
  }
  Expr::EvalResult Result;
  if (!E.EvaluateAsRValue(Result, U.AST) || Result.HasSideEffects)
    return std::nullopt;
  QualType Type = E.getType();
  if (const auto *Enumeration = Type->getAsEnumDecl())
    Type = Enumeration->getIntegerType();
  if (Result.Val.isInt())
    return json::Array{"integer", Type->isBooleanType() ? "i32" : typeName(Type),
                       toString(Result.Val.getInt(), 10)};
  if (!Result.Val.isFloat() || !Result.Val.getFloat().isFinite())
    return fail();
  std::array<char, 64> Digits{};
  Result.Val.getFloat().convertToHexString(Digits.data(), 0, false,
                                           llvm::APFloat::rmNearestTiesToEven);
  return json::Array{"real", typeName(Type), std::string(Digits.data())};
}

json::Value NestWriter::conversion(const CastExpr &Cast) {
  switch (Cast.getCastKind()) {
  case CK_LValueToRValue:
  case CK_NoOp:
    return value(Cast.getSubExpr());
  case CK_IntegralToBoolean:
  case CK_FloatingToBoolean:
    return json::Array{"operation", "i32", "!!", json::Array{value(Cast.getSubExpr())}};
  case CK_IntegralCast:
  case CK_IntegralToFloating:
  case CK_FloatingToIntegral:
  case CK_FloatingCast:
    return json::Array{"operation", typeName(Cast.getType()), "cast",
                       json::Array{value(Cast.getSubExpr())}};
  default:
    return fail();
  }
}

json::Value NestWriter::operation(const Expr &E) {
  StringRef Operator = "?:";
  if (const auto *Binary = dyn_cast<BinaryOperator>(&E)) {
    if (Binary->isAssignmentOp() || Binary->isCommaOp() || Binary->getOpcode() == BO_Cmp)
      return fail();
    Operator = Binary->getOpcodeStr();
  } else if (const auto *Unary = dyn_cast<UnaryOperator>(&E)) {
    if (!Unary->isArithmeticOp())
      return fail();
    Operator = UnaryOperator::getOpcodeStr(Unary->getOpcode());
  }
  noteLine(E.getExprLoc());
  json::Array Operands;
  bool Branches = is_contained({"?:", "&&", "||"}, Operator);
  for (const Stmt *Child : E.children()) {
    llvm::SaveAndRestore Guarded(Conditions, Conditions + (Branches && !Operands.empty()));
    Operands.push_back(value(cast<Expr>(Child)));
  }
  std::string Type = E.getType()->isBooleanType() ? "i32" : typeName(E.getType());
  return json::Array{"operation", Type, Operator, std::move(Operands)};
}

json::Value NestWriter::value(const Expr *E) {
  llvm::SaveAndRestore Deeper(Depth, Depth + 1);
  if (Failed || ++Nodes > MostNodes || Depth > MostDepth || E->isInstantiationDependent())
    return fail();
  if (const auto *Parenthesised = dyn_cast<ParenExpr>(E))
    return value(Parenthesised->getSubExpr());
  if (const auto *Full = dyn_cast<FullExpr>(E))
    return value(Full->getSubExpr());
  if (const auto *Temporary = dyn_cast<MaterializeTemporaryExpr>(E))
    return value(Temporary->getSubExpr());
  if (std::optional<json::Value> Known = constant(*E))
    return std::move(*Known);
  const LangOptions &Language = U.AST.getLangOpts();
  if (E->getFPFeaturesInEffect(Language) != FPOptions::defaultWithoutTrailingStorage(Language))
    return fail();
  if (const auto *Cast = dyn_cast<CastExpr>(E))
    return conversion(*Cast);
  if (isa<BinaryOperator, ConditionalOperator>(E) || (isa<UnaryOperator>(E) && E->isPRValue()))
    return operation(*E);
  if (const auto *Call = dyn_cast<CallExpr>(E); Call && !isContainerCell(*Call))
    return call(*Call);
  if (const auto *Reference = dyn_cast<DeclRefExpr>(E); Reference && Inside)
    if (auto Passed = Inside->Numbers.find(Reference->getDecl()); Passed != Inside->Numbers.end()) {
      Nodes += Passed->second.Nodes;
      if (Conditions == Inside->Conditions)
        Unevaluated.erase({Inside, Passed->first});
      return Passed->second.Tree;
    }
  return location(E);
}

} // namespace pcc
