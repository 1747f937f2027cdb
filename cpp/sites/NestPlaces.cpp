// The variables and array elements of a nest's tree.
#include "Nests.h"

#include "clang/AST/Attr.h"
#include "clang/AST/RecordLayout.h"

using namespace clang;

namespace pcc {

static const Expr *plain(const Expr *E) {
  E = E->IgnoreParens();
  const auto *Cast = dyn_cast<ImplicitCastExpr>(E);
  return Cast && Cast->getCastKind() == CK_NoOp ? plain(Cast->getSubExpr()) : E;
}

static const Expr *operandOf(const Expr *E, CastKind Kind) {
  const auto *Cast = dyn_cast<ImplicitCastExpr>(plain(E));
  return Cast && Cast->getCastKind() == Kind ? plain(Cast->getSubExpr()) : nullptr;
}

static const FieldDecl *plainField(const MemberExpr &Member) {
  const auto *Field = dyn_cast<FieldDecl>(Member.getMemberDecl());
  return Field && !Field->isBitField() && !Field->getType()->isReferenceType() &&
                 !Field->getParent()->isUnion() && Field->getIdentifier()
             ? Field
             : nullptr;
}

/// `vector`, `span` or `array`, if the type is one of these as the standard library defines it.
static StringRef containerName(QualType Type) {
  const auto *Class = dyn_cast_or_null<ClassTemplateSpecializationDecl>(Type->getAsCXXRecordDecl());
  if (!Class || !Class->isInStdNamespace() || Class->isExplicitSpecialization() ||
      !llvm::is_contained({"vector", "span", "array"}, Class->getName()))
    return "";
  const TemplateArgumentList &Parameters = Class->getTemplateArgs();
  if (Class->getName() == "vector" &&
      (Parameters[0].getAsType()->isBooleanType() ||
       !Parameters[1].getAsType()->getAsCXXRecordDecl()->isInStdNamespace() ||
       Parameters[1].getAsType()->getAsCXXRecordDecl()->getName() != "allocator"))
    return "";
  return Class->getName();
}

/// A row of a table must start with its pointer. Spans and checked vectors need not.
static bool suitsAsRow(QualType Type, const ASTContext &AST) {
  StringRef Kind = containerName(Type);
  return Kind == "vector" ? AST.getTypeSize(Type) == 3 * AST.getTypeSize(AST.VoidPtrTy)
                          : Kind != "span";
}

/// The expression with its macros expanded, to be evaluated in front of the nest.
std::string NestWriter::text(const Expr &E) {
  std::string Text;
  for (const Token &Tok : U.Seen.tokens(E.getBeginLoc(), E.getEndLoc())) {
    if (Tok.isAnnotation() || (Tok.getIdentifierInfo() && Tok.is(tok::identifier) &&
                               Tok.getIdentifierInfo()->hadMacroDefinition())) {
      fail();
      return "";
    }
    Text += (Text.empty() ? "" : " ") + U.PP.getSpelling(Tok);
  }
  if (Text.empty())
    fail();
  return Text;
}

std::string NestWriter::addVariable(const std::string &Text, const std::string &Type,
                                    const Place &Where) {
  auto List = [](ArrayRef<std::string> Texts) { return json::Array(map_range(Texts, bytes)); };
  std::string Key = Where.Private ? localKey(*Where.Private) : bytes(Text);
  Variables[Key] = json::Object{{"text", bytes(Text)},
                                {"type", Type},
                                {"private", Where.Private != nullptr},
                                {"holders", List(Where.Holders)},
                                {"followed", List(Where.Followed)}};
  return Key;
}

const Expr *NestWriter::withoutAlias(const Expr *E) {
  const auto *Reference = dyn_cast<DeclRefExpr>(plain(E));
  auto Found = Reference ? Aliases.find(Reference->getDecl()) : Aliases.end();
  if (Found == Aliases.end())
    return plain(E);
  Alias &Named = Found->second;
  ++Named.Uses;
  // The initialiser must still mean what it did, and cannot name the alias itself.
  forEachStatement(Named.Of, [&](const Stmt &S) {
    if (const auto *Part = dyn_cast<DeclRefExpr>(&S))
      Failed |= Part->getDecl() == Found->first ||
                llvm::is_contained(drop_begin(Assigned, Named.AssignedBefore), Part->getDecl());
  });
  return Failed ? Reference : withoutAlias(Named.Of);
}

/// Moves what is added to a pointer, as in `p + i` or `&p[i]`, into the index.
const Expr *NestWriter::withoutOffsets(const Expr *Pointer, json::Value &Index) {
  Pointer = plain(Pointer);
  auto Add = [&](StringRef Sign, const Expr *Offset) {
    auto Wide = [](json::Value Part) {
      return json::Array{"operation", "i64", "cast", json::Array{std::move(Part)}};
    };
    Index = json::Array{"operation", "i64", Sign, json::Array{Wide(Index), Wide(value(Offset))}};
  };
  if (const auto *Sum = dyn_cast<BinaryOperator>(Pointer);
      Sum && Sum->isAdditiveOp() && Sum->getLHS()->getType()->isPointerType()) {
    Add(Sum->getOpcodeStr(), Sum->getRHS());
    return withoutOffsets(Sum->getLHS(), Index);
  }
  if (const auto *Unary = dyn_cast<UnaryOperator>(Pointer);
      Unary && Unary->getOpcode() == UO_AddrOf)
    if (const auto *Cell = dyn_cast<ArraySubscriptExpr>(plain(Unary->getSubExpr()))) {
      Add("+", Cell->getIdx());
      return withoutOffsets(Cell->getBase(), Index);
    }
  const Expr *Stored = operandOf(Pointer, CK_LValueToRValue);
  const Expr *Meant = Stored ? withoutAlias(Stored) : nullptr;
  return Meant && Meant->isPRValue() ? withoutOffsets(Meant, Index) : Pointer;
}

/// Leaves out of `Holders` the lvalue itself, which matters only if its value is read.
bool NestWriter::findPlace(const Expr *E, Place &Found) {
  E = plain(E);
  if (E->getType().isVolatileQualified() || E->getType().hasAddressSpace())
    return false;
  auto Follow = [&](const Expr *Pointer) {
    if (isa<CXXThisExpr>(plain(Pointer)))
      return true;
    const Expr *Stored = operandOf(Pointer, CK_LValueToRValue);
    if (!Stored || !findPlace(Stored, Found))
      return false;
    if (!std::exchange(Found.Private, nullptr))
      Found.Holders.push_back(text(*Stored));
    Found.Followed.push_back(text(*Stored));
    return true;
  };
  if (const auto *Reference = dyn_cast<DeclRefExpr>(E)) {
    const auto *Variable = dyn_cast<VarDecl>(Reference->getDecl());
    if (!Variable || Aliases.contains(Variable) ||
        Reference->refersToEnclosingVariableOrCapture() || Reference->isNonOdrUse() ||
        Variable->hasAttr<CleanupAttr>() || Variable->isWeak())
      return false;
    if (Variable->hasLocalStorage() && Variable->getType()->isScalarType() &&
        !Owner.Escaped.contains(Variable))
      Found.Private = Variable;
    return Found.Private || Variable->getStorageClass() != SC_Register;
  }
  if (const auto *Member = dyn_cast<MemberExpr>(E))
    return plainField(*Member) &&
           (Member->isArrow() ? Follow(Member->getBase()) : findPlace(Member->getBase(), Found));
  const auto *Unary = dyn_cast<UnaryOperator>(E);
  return Unary && Unary->getOpcode() == UO_Deref && Follow(Unary->getSubExpr());
}

std::optional<json::Value> NestWriter::containerSize(const CallExpr &Call) {
  const auto *Method = dyn_cast<CXXMemberCallExpr>(&Call);
  const Expr *Object = Method ? plain(Method->getImplicitObjectArgument()) : nullptr;
  Place Where;
  if (!Object || Call.getDirectCallee()->getName() != "size" ||
      containerName(Object->getType()).empty() || !findPlace(Object, Where))
    return std::nullopt;
  if (containerName(Object->getType()) != "array")
    Where.Holders.push_back(text(*Object));
  return json::Array{"variable", "u64",
                     addVariable("(" + text(*Object) + ").size()", "u64", Where)};
}

json::Value NestWriter::element(const Expr &E) {
  struct Step {
    json::Value Index;
    std::optional<int64_t> Stride; ///< Unknown for a row of a variable-length array.
    bool Loads;                    ///< Whether it starts by loading a pointer.
  };
  auto SizeOf = [&](QualType Type) -> std::optional<int64_t> {
    return Type->isConstantSizeType() ? std::optional(U.AST.getTypeSizeInChars(Type).getQuantity())
                                      : std::nullopt;
  };
  SmallVector<Step> Steps;
  const Expr *Part = &E;
  Place Where;
  for (; Steps.empty() || !findPlace(Part, Where); Where = {}) {
    const auto *Subscript = dyn_cast<ArraySubscriptExpr>(Part);
    const auto *Operator = dyn_cast<CXXOperatorCallExpr>(Part);
    const auto *Member = dyn_cast<MemberExpr>(Part);
    const Expr *Whole = nullptr;
    const auto *Unary = dyn_cast<UnaryOperator>(Part);
    if (Subscript ? Subscript->getBase()->getType()->isPointerType()
                  : Unary && Unary->getOpcode() == UO_Deref) {
      json::Value Index =
          Subscript ? value(Subscript->getIdx()) : json::Array{"integer", "i64", "0"};
      const Expr *Pointer =
          withoutOffsets(Subscript ? Subscript->getBase() : Unary->getSubExpr(), Index);
      Whole = operandOf(Pointer, CK_LValueToRValue);
      Steps.push_back({std::move(Index), SizeOf(Part->getType()), Whole != nullptr});
      Whole = Whole ? Whole : operandOf(Pointer, CK_ArrayToPointerDecay);
    } else if (Operator && Operator->getOperator() == OO_Subscript) {
      StringRef Kind = containerName(Operator->getArg(0)->getType());
      if (Kind.empty())
        return fail();
      Whole = plain(Operator->getArg(0));
      Steps.push_back({value(Operator->getArg(1)), SizeOf(Part->getType()), Kind != "array"});
    } else if (Member && !Member->isArrow() && plainField(*Member)) {
      Whole = plain(Member->getBase());
      uint64_t Offset = U.AST.getFieldOffset(Member->getMemberDecl()) / 8;
      Steps.push_back({json::Array{"integer", "i64", std::to_string(Offset)}, 1, false});
    }
    Whole = Whole ? withoutAlias(Whole) : nullptr;
    Place Unused;
    if (!Whole || Failed || Whole->getType().isVolatileQualified() ||
        (!suitsAsRow(Whole->getType(), U.AST) && !findPlace(Whole, Unused)))
      return fail();
    Part = Whole;
  }
  std::reverse(Steps.begin(), Steps.end());

  // In a table of rows the first subscript picks a pointer.
  bool Table = Steps.size() > 1 && Steps[1].Loads;
  std::string Base = text(*Part), Start = Base;
  if (!containerName(Part->getType()).empty())
    Start = "(" + Base + ").data()";
  else if (Part->getType()->isRecordType())
    return fail();
  if (Steps[0].Loads && !Where.Private)
    Where.Holders.push_back(Base);
  std::string Array = addVariable(Start, "pointer", Where), Row = "(" + Base + ")";
  json::Array Subscripts;
  for (auto [Depth, Next] : enumerate(Steps)) {
    if ((Depth > 1 && Next.Loads) || (Table && !Next.Stride))
      return fail();
    Row += "[0]";
    json::Array Stride{"integer", "i64", std::to_string(Next.Stride.value_or(0))};
    if (!Next.Stride)
      Stride =
          json::Array{"variable", "i64",
                      addVariable("sizeof(" + Row + ")", "i64", {nullptr, {}, Where.Followed})};
    Subscripts.push_back(json::Array{std::move(Next.Index), std::move(Stride)});
  }
  return json::Array{"element", typeName(E.getType()), Array, std::move(Subscripts), Table};
}

json::Value NestWriter::location(const Expr *E) {
  E = withoutAlias(E);
  Place Where;
  if (!findPlace(E, Where))
    return element(*E);
  std::string Text = text(*E), Type = typeName(E->getType());
  if (!Where.Private)
    Where.Holders.push_back(Text);
  return json::Array{"variable", Type, addVariable(Text, Type, Where)};
}

} // namespace pcc
