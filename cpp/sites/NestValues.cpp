// The expressions of a nest's tree.
#include "Nests.h"

#include "clang/AST/Attr.h"
#include "clang/Basic/Builtins.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace pcc {

static constexpr unsigned MostNodes = 4000, MostDepth = 80;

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
  for (const Stmt *Child : E.children())
    Operands.push_back(value(cast<Expr>(Child)));
  std::string Type = E.getType()->isBooleanType() ? "i32" : typeName(E.getType());
  return json::Array{"operation", Type, Operator, std::move(Operands)};
}

/// A function that only returns an expression over its numeric arguments.
json::Value NestWriter::inlined(const CallExpr &Call, const FunctionDecl &Callee) {
  const FunctionDecl *Definition = Callee.getDefinition();
  const auto *Body = Definition ? dyn_cast_or_null<CompoundStmt>(Definition->getBody()) : nullptr;
  const auto *Return =
      Body && Body->size() == 1 ? dyn_cast<ReturnStmt>(Body->body_back()) : nullptr;
  // Another file, or the dynamic linker, may replace any other definition.
  if (!Return || !Return->getRetValue() || Arguments || isa<CXXMethodDecl>(Callee) ||
      (Definition->isExternallyVisible() &&
       !(U.AST.getLangOpts().CPlusPlus &&
         (Definition->isInlined() || Definition->isTemplateInstantiation()))) ||
      !Definition->hasPrototype() || Definition->getNumParams() != Call.getNumArgs() ||
      llvm::any_of(Definition->attrs(), [](const Attr *A) {
        return !isa<AlwaysInlineAttr, ConstAttr, PureAttr, UnusedAttr, NoThrowAttr>(A);
      }))
    return fail();
  // Passing and returning round a product, which then cannot be fused with a sum.
  auto Rounded = [&](QualType Type, json::Value Inner) {
    return json::Array{"operation", typeName(Type), "rounded", json::Array{std::move(Inner)}};
  };
  llvm::DenseMap<const Decl *, Argument> Passed;
  for (auto [Parameter, Given] : zip(Definition->parameters(), Call.arguments())) {
    unsigned Before = Nodes;
    json::Value Tree = Rounded(Parameter->getType(), value(Given));
    Passed.try_emplace(Parameter, Argument{std::move(Tree), Nodes - Before});
  }
  llvm::SaveAndRestore<decltype(Arguments)> Inside(Arguments, &Passed);
  return Rounded(Definition->getReturnType(), value(Return->getRetValue()));
}

/// Whether the optimiser will turn this library call into a product. The fold log confirms it.
static bool isSquare(const CallExpr &Call, StringRef Name, ASTContext &AST) {
  llvm::APFloat Exponent(0.0);
  return (Name == "pow" || Name == "powf") && Call.getNumArgs() == 2 &&
         AST.Idents.get("__OPTIMIZE__").hasMacroDefinition() &&
         isa<IntegerLiteral, FloatingLiteral>(Call.getArg(1)->IgnoreParenImpCasts()) &&
         Call.getArg(1)->EvaluateAsFloat(Exponent, AST) && Exponent.isExactlyValue(2);
}

json::Value NestWriter::call(const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  if (!Callee || !Callee->getIdentifier())
    return fail();
  if (std::optional<json::Value> Size = Arguments ? std::nullopt : containerSize(Call))
    return std::move(*Size);
  noteLine(Call.getExprLoc());
  StringRef Name = Callee->getName();
  if (Callee->isInStdNamespace() && (Name == "min" || Name == "max") && Call.getNumArgs() == 2) {
    unsigned Before = Nodes;
    json::Value A = value(Call.getArg(0)), B = value(Call.getArg(1));
    Nodes += Nodes - Before; // Each stands twice.
    if (Failed || Nodes > MostNodes)
      return fail();
    json::Array Less{"operation", "i32", "<",
                     Name == "min" ? json::Array{B, A} : json::Array{A, B}};
    return json::Array{"operation", typeName(Call.getType()),
                       "?:", json::Array{std::move(Less), std::move(B), std::move(A)}};
  }
  if (!Call.getBuiltinCallee() || Callee->hasBody() || Callee->hasAttr<AsmLabelAttr>())
    return inlined(Call, *Callee);
  Name.consume_front("__builtin_");
  if (isSquare(Call, Name, U.AST)) {
    std::string Type = typeName(Call.getType());
    json::Array Product{"operation", Type, "*",
                        json::Array{value(Call.getArg(0)), value(Call.getArg(0))}};
    return json::Array{"operation", Type, "rounded", json::Array{std::move(Product)}};
  }
  json::Array Operands;
  for (const Expr *Argument : Call.arguments())
    Operands.push_back(value(Argument));
  return json::Array{"call", typeName(Call.getType()), Name.str(), std::move(Operands)};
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
  if (const auto *Call = dyn_cast<CallExpr>(E); Call && !isa<CXXOperatorCallExpr>(Call))
    return call(*Call);
  if (!Arguments)
    return location(E);
  const auto *Reference = dyn_cast<DeclRefExpr>(E);
  auto Passed = Reference ? Arguments->find(Reference->getDecl()) : Arguments->end();
  if (Passed == Arguments->end())
    return fail();
  Nodes += Passed->second.Nodes;
  return Passed->second.Tree;
}

} // namespace pcc
