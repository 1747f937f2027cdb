// The calls in a nest's tree. A function of one statement is written in place of its call.
#include "Nests.h"

using namespace clang;

namespace pcc {

/// Unoptimised code calls the copy that the linker chooses, maybe from a file that fuses products.
/// With the optimiser on, the fold log tells whether such a call is left.
static bool mayRoundOtherwise(const FunctionDecl &Definition) {
  bool Multiplies = anyStatement(Definition.getBody(), [&](const Stmt &S) {
    const auto *Binary = dyn_cast<BinaryOperator>(&S);
    return Binary && Binary->getOpcode() == BO_Mul && Binary->getType()->isFloatingType();
  });
  return Multiplies && !Definition.hasAttr<AlwaysInlineAttr>() &&
         !Definition.getASTContext().Idents.get("__OPTIMIZE__").hasMacroDefinition();
}

/// The definition, if it is sure to be the one that runs and has no effect but its body's.
static const FunctionDecl *plainDefinition(const CallExpr &Call, const LangOptions &Language) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  const FunctionDecl *Definition = Callee ? Callee->getDefinition() : nullptr;
  if (!Definition || !Definition->hasPrototype() || isLambdaCallOperator(Definition))
    return nullptr;
  // Another file, or the dynamic linker, may replace any other definition.
  bool Settled =
      !Definition->isExternallyVisible() ||
      (Language.CPlusPlus && (Definition->isInlined() || Definition->isTemplateInstantiation()) &&
       !mayRoundOtherwise(*Definition));
  const auto *Method = dyn_cast<CXXMethodDecl>(Definition);
  bool Plain = llvm::all_of(Definition->attrs(), [](const Attr *A) {
    return isa<AlwaysInlineAttr, ConstAttr, PureAttr, UnusedAttr, NoThrowAttr,
               WarnUnusedResultAttr>(A);
  });
  if (Method && (Method->isVirtual() || !Method->isImplicitObjectMemberFunction()))
    return nullptr;
  return Settled && Plain ? Definition : nullptr;
}

/// The one statement that does anything. With `NDEBUG`, an `assert` does nothing.
static const Stmt *onlyStatement(const FunctionDecl &Definition) {
  const auto *Body = dyn_cast_or_null<CompoundStmt>(Definition.getBody());
  auto IsIdle = [](const Stmt *S) {
    return isa<Expr>(S) && isa<IntegerLiteral>(cast<Expr>(S)->IgnoreParenCasts());
  };
  return Body && !Body->body_empty() && llvm::all_of(drop_end(Body->body()), IsIdle)
             ? Body->body_back()
             : nullptr;
}

/// The original of a C structure that is passed by value, if the copy can hold no element.
static const Expr *copiedStructure(const Expr *Given) {
  const auto *Load = dyn_cast<ImplicitCastExpr>(Given->IgnoreParens());
  const RecordDecl *Record = Given->getType()->getAsRecordDecl();
  auto IsScalar = [](const FieldDecl *Field) { return Field->getType()->isScalarType(); };
  return Load && Load->getCastKind() == CK_LValueToRValue &&
                 llvm::all_of(Record->fields(), IsScalar)
             ? Load->getSubExpr()
             : nullptr;
}

static bool isRounded(const json::Value &Tree) {
  const json::Array *Parts = Tree.getAsArray();
  return Parts && Parts->front() == "operation" && (*Parts)[2] == "rounded";
}

/// Whether evaluating it may set errno, or raise a flag that the program is entitled to see.
static bool hasEffect(const json::Value &Tree, const LangOptions &Language) {
  if (Tree == "f32" || Tree == "f64")
    return Language.getDefaultExceptionMode() != LangOptions::FPE_Ignore;
  const json::Array *Parts = Tree.getAsArray();
  return Parts && !Parts->empty() && !isElement(Tree) && Parts->front() != "variable" &&
         (Parts->front() == "call" ||
          llvm::any_of(*Parts, [&](const json::Value &Part) { return hasEffect(Part, Language); }));
}

/// Passing and returning round a product, which then cannot be fused with a sum.
json::Value NestWriter::rounded(QualType Type, json::Value Inner) {
  if (isElement(Inner) || isRounded(Inner))
    return Inner;
  return json::Array{"operation", typeName(Type), "rounded", json::Array{std::move(Inner)}};
}

const Stmt *NestWriter::enter(const CallExpr &Call) {
  const FunctionDecl *Definition = plainDefinition(Call, U.AST.getLangOpts());
  const Stmt *Only = Definition ? onlyStatement(*Definition) : nullptr;
  Frame Entered;
  Entered.Caller = Inside;
  Entered.Depth = Inside ? Inside->Depth + 1 : 1;
  Entered.Conditions = Conditions;
  if (!Only || Entered.Depth > MostFrames || ++Nodes > MostNodes)
    return nullptr;
  ArrayRef<const Expr *> Arguments(Call.getArgs(), Call.getNumArgs());
  if (const auto *Member = dyn_cast<CXXMemberCallExpr>(&Call))
    Entered.Object = Member->getImplicitObjectArgument();
  else if (isa<CXXMethodDecl>(Definition) && isa<CXXOperatorCallExpr>(Call))
    Entered.Object = Arguments.consume_front();
  // Whatever is not a number is looked at only where it is used, which may be nowhere.
  auto IsInert = [&](const Expr *E) { return E && !E->HasSideEffects(U.AST); };
  if (Definition->getNumParams() != Arguments.size() ||
      (Entered.Object ? !IsInert(Entered.Object) : Call.getCallee()->HasSideEffects(U.AST)))
    return nullptr;
  for (auto [Parameter, Given] : zip(Definition->parameters(), Arguments)) {
    QualType Type = Parameter->getType();
    if (Parameter->getOriginalType()->isVariablyModifiedType() || Type.isVolatileQualified())
      return nullptr;
    if (Type->isPointerOrReferenceType() || Type->isRecordType()) {
      const Expr *Meant = Type->isRecordType() ? copiedStructure(Given) : Given;
      // A store to the copy of an element must not reach the element.
      Place Unused;
      if (!IsInert(Meant) || (Type->isRecordType() && isa<Expr>(Only) && !findPlace(Meant, Unused)))
        return nullptr;
      Entered.Others[Parameter] = Meant;
    } else {
      unsigned Before = Nodes;
      json::Value Tree = rounded(Type, value(Given));
      if (Failed)
        return nullptr;
      Entered.Numbers.try_emplace(Parameter, Argument{std::move(Tree), Nodes - Before});
    }
  }
  Inside = &Frames.emplace_back(std::move(Entered));
  for (const auto &[Parameter, Given] : Inside->Numbers)
    if (hasEffect(Given.Tree, U.AST.getLangOpts()))
      Unevaluated.insert({Inside, Parameter});
  return Only;
}

const Expr *NestWriter::enterResult(const CallExpr &Call) {
  const auto *Return = dyn_cast_or_null<ReturnStmt>(enter(Call));
  const Expr *Result = Return ? Return->getRetValue() : nullptr;
  Failed |= !Result;
  return Result;
}

json::Value NestWriter::inlined(const CallExpr &Call) {
  llvm::SaveAndRestore Outside(Inside);
  const Expr *Result = enterResult(Call);
  return Result ? rounded(Call.getType(), value(Result)) : fail();
}

json::Value NestWriter::storingCall(const CallExpr &Call) {
  llvm::SaveAndRestore Outside(Inside);
  json::Value Store = assignment(dyn_cast_or_null<Expr>(enter(Call)));
  // A parameter is a copy, so only a store to an element means the same in the caller.
  if (Failed || !isElement((*Store.getAsArray())[2]))
    return fail();
  json::Array &Parts = *Store.getAsArray();
  // The store rounds as passing did.
  if (Parts[1] == "=" && isRounded(Parts[3]))
    Parts[3] = json::Value(Parts[3].getAsArray()->back().getAsArray()->front());
  Parts.back() = U.position(Call.getBeginLoc());
  return Store;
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
    return inlined(Call);
  if (std::optional<json::Value> Size = containerSize(Call))
    return std::move(*Size);
  noteLine(Call.getExprLoc());
  StringRef Name = Callee->getName();
  if (Callee->isInStdNamespace() && (Name == "min" || Name == "max") && Call.getNumArgs() == 2 &&
      U.SM.isInSystemHeader(Callee->getLocation())) {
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
    return inlined(Call);
  // Clang takes the user's word that the call leaves errno alone. A kernel's call would set it.
  if (const auto *Const = Callee->getAttr<ConstAttr>();
      Const && !Const->isImplicit() && U.AST.getLangOpts().MathErrno &&
      U.AST.BuiltinInfo.isConstWithoutErrnoAndExceptions(Call.getBuiltinCallee()))
    return fail();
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

} // namespace pcc
