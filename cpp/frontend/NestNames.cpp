// The lvalues that stay the same throughout a nest, and how code in front of it names them.
#include "Nests.h"

using namespace clang;

namespace pcc {

const Expr *plain(const Expr *E) {
  E = E->IgnoreParens();
  const auto *Cast = dyn_cast<ImplicitCastExpr>(E);
  return Cast && Cast->getCastKind() == CK_NoOp ? plain(Cast->getSubExpr()) : E;
}

const Expr *operandOf(const Expr *E, CastKind Kind) {
  const auto *Cast = dyn_cast<ImplicitCastExpr>(plain(E));
  return Cast && Cast->getCastKind() == Kind ? plain(Cast->getSubExpr()) : nullptr;
}

const FieldDecl *plainField(const MemberExpr &Member) {
  const auto *Field = dyn_cast<FieldDecl>(Member.getMemberDecl());
  return Field && !Field->isBitField() && !Field->getType()->isReferenceType() &&
                 !Field->getParent()->isUnion() && Field->getIdentifier()
             ? Field
             : nullptr;
}

/// Whether a part of the expression, such as the operand of `decltype` or `_Generic`, names a
/// variable that is declared in the loop.
static bool needsScopeOf(const ForStmt &Loop, const Expr &E, const SourceManager &SM) {
  struct Search : ConstDynamicRecursiveASTVisitor {
    bool VisitDeclRefExpr(const DeclRefExpr *Reference) override {
      Named.push_back(Reference);
      return true;
    }
    SmallVector<const DeclRefExpr *> Named;
  } Parts;
  Parts.TraverseStmt(&E);
  return any_of(Parts.Named, [&](const DeclRefExpr *Reference) {
    SourceLocation Declared = Reference->getDecl()->getLocation();
    return Reference != &E && Declared.isValid() &&
           SM.isPointWithin(Declared, Loop.getBeginLoc(), Loop.getEndLoc());
  });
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
  if (Text.empty() || needsScopeOf(*Loops.front(), E, U.SM))
    fail();
  return Text;
}

std::string NestWriter::methodCall(const std::string &Container, StringRef Method) {
  const IdentifierInfo *Name = U.PP.getIdentifierInfo(Method);
  Failed |= Name->hadMacroDefinition() || Name->isPoisoned();
  return "(" + Container + ")." + Method.str() + "()";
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

std::string NestWriter::addressOf(const std::string &Lvalue) const {
  return (U.AST.getLangOpts().CPlusPlus ? "__builtin_addressof(" : "&(") + Lvalue + ")";
}

std::string NestWriter::cell(QualType Type, const std::string &Address, uint64_t Offset) {
  std::string Kind = "u8";
  if (Type->isPointerType() || containerName(Type) == "vector")
    Kind = "pointer";
  else if (Type->isScalarType())
    Kind = typeName(Type);
  return "(*(__pcc_" + Kind + "_anywhere *)((__pcc_pointer)" + Address + " + " +
         std::to_string(Offset) + "))";
}

const Expr *NestWriter::passedFor(const Expr *E) const {
  const auto *Reference = dyn_cast_or_null<DeclRefExpr>(E);
  return Reference && Inside ? Inside->Others.lookup(Reference->getDecl()) : nullptr;
}

std::optional<std::string> NestWriter::follow(const Expr *Pointer, Place &Found) {
  llvm::SaveAndRestore Here(Inside);
  Pointer = plain(Pointer);
  const Expr *Stored = operandOf(Pointer, CK_LValueToRValue), *Target = nullptr;
  if (isa<CXXThisExpr>(Pointer)) {
    if (!Inside)
      return "this";
    Target = Inside->Object;
    Inside = Inside->Caller;
    if (Target && Target->isPRValue())
      return follow(Target, Found);
  } else if (const Expr *Passed = passedFor(Stored); Passed && Passed->isPRValue()) {
    Inside = Inside->Caller;
    return follow(Passed, Found);
  } else if (const auto *Unary = dyn_cast<UnaryOperator>(Pointer);
             Unary && Unary->getOpcode() == UO_AddrOf) {
    Target = Unary->getSubExpr();
  }
  if (Target)
    return findPlace(Target, Found) && !Found.Private ? std::optional(addressOf(Found.Text))
                                                      : std::nullopt;
  if (!Stored || !findPlace(Stored, Found))
    return std::nullopt;
  if (!std::exchange(Found.Private, nullptr))
    Found.Holders.push_back(Found.Text);
  Found.Followed.push_back(Found.Text);
  return "(" + Found.Text + ")";
}

/// Whether a callee's name for a global means the same in that function, given `::` in C++.
static bool isVisibleIn(const FunctionDecl &Function, const VarDecl &Global) {
  const SourceManager &SM = Function.getASTContext().getSourceManager();
  auto Hides = [&](const Decl *D) {
    const auto *Named = dyn_cast<NamedDecl>(D);
    return isa<TagDecl>(D) || (Named && Named->getDeclName() == Global.getDeclName());
  };
  const VarDecl *First = Global.getFirstDecl();
  return First->getLexicalDeclContext()->isTranslationUnit() &&
         !isa<VarTemplateSpecializationDecl>(Global) && Global.getIdentifier() &&
         !Global.getIdentifier()->hadMacroDefinition() &&
         SM.isBeforeInTranslationUnit(First->getLocation(), Function.getBeginLoc()) &&
         llvm::none_of(Function.decls(), Hides) && llvm::none_of(Function.parameters(), Hides);
}

bool NestWriter::findVariable(const DeclRefExpr &Reference, Place &Found) {
  const auto *Variable = dyn_cast<VarDecl>(Reference.getDecl());
  if (!Variable || Aliases.contains(Variable) || Reference.refersToEnclosingVariableOrCapture() ||
      Reference.isNonOdrUse() || Variable->hasAttr<CleanupAttr>() || Variable->isWeak())
    return false;
  if (Inside) {
    Found.Text = (U.AST.getLangOpts().CPlusPlus ? "::" : "") + Variable->getNameAsString();
    return isVisibleIn(Owner.Function, *Variable) && Variable->getStorageClass() != SC_Register;
  }
  if (Variable->hasLocalStorage() && Variable->getType()->isScalarType() &&
      !Owner.Escaped.contains(Variable))
    Found.Private = Variable;
  Found.Text = text(Reference);
  return Found.Private || Variable->getStorageClass() != SC_Register;
}

/// Leaves out of `Holders` the lvalue itself, which matters only if its value is read.
bool NestWriter::findPlace(const Expr *E, Place &Found) {
  E = plain(E);
  if (E->getType().isVolatileQualified() || E->getType().hasAddressSpace())
    return false;
  if (const Expr *Passed = passedFor(E)) {
    llvm::SaveAndRestore Outside(Inside, Inside->Caller);
    return Passed->isLValue() && findPlace(Passed, Found);
  }
  if (const auto *Reference = dyn_cast<DeclRefExpr>(E))
    return findVariable(*Reference, Found);
  const auto *Member = dyn_cast<MemberExpr>(E);
  const auto *Unary = dyn_cast<UnaryOperator>(E);
  std::optional<std::string> Address;
  if (Member && plainField(*Member) && Member->isArrow())
    Address = follow(Member->getBase(), Found);
  else if (Member && plainField(*Member) && findPlace(Member->getBase(), Found))
    Address = addressOf(Found.Text);
  else if (Unary && Unary->getOpcode() == UO_Deref)
    Address = follow(Unary->getSubExpr(), Found);
  if (!Address)
    return false;
  uint64_t Offset = Member ? U.AST.getFieldOffset(Member->getMemberDecl()) / 8 : 0;
  Found.ByOffset = Inside != nullptr;
  Found.Text = Inside ? cell(E->getType(), *Address, Offset) : text(*E);
  return true;
}

} // namespace pcc
