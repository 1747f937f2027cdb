// Says how each variable from outside a loop can be passed to, or replaced in, a copy of the loop.
#include "Sites.h"

#include "clang/AST/ASTLambda.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/RecordLayout.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace pcc {
namespace {

constexpr int64_t MaxClosureBytes = 1024;

/// `std::min` and its like return one of their arguments, and keep no address.
bool selectsAnArgument(const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  return Callee && Callee->isInStdNamespace() && Callee->getIdentifier() &&
         llvm::is_contained({"min", "max", "clamp"}, Callee->getName()) &&
         Call.getNumArgs() == (Callee->getName() == "clamp" ? 3 : 2);
}

/// How `Parent`, itself used as `Outer`, uses its operand `Child`.
Use useOfOperand(const Stmt &Parent, Use Outer, const Stmt *Child) {
  const auto *E = dyn_cast<Expr>(&Parent);
  if (!E)
    return isa<DeclStmt, ReturnStmt, AsmStmt, CapturedStmt>(Parent) ? Use::Escape : Use::Discard;
  Use Modified = E->isGLValue() && Outer == Use::Escape ? Use::Escape : Use::Write;
  if (const auto *Cast = dyn_cast<CastExpr>(E)) {
    if (Cast->getCastKind() == CK_LValueToRValue || Cast->getCastKind() == CK_ToVoid)
      return Use::Read;
    return Cast->getCastKind() == CK_NoOp ? Outer : Use::Escape;
  }
  if (const auto *Binary = dyn_cast<BinaryOperator>(E)) {
    if (Binary->isCommaOp())
      return Child == Binary->getLHS() ? Use::Discard : Outer;
    return Binary->isAssignmentOp() && Child == Binary->getLHS() ? Modified : Use::Escape;
  }
  if (const auto *Unary = dyn_cast<UnaryOperator>(E))
    return Unary->isIncrementDecrementOp() ? Modified : Use::Escape;
  if (const auto *Call = dyn_cast<CallExpr>(E))
    return selectsAnArgument(*Call) ? Outer : Use::Escape;
  if (isa<UnaryExprOrTypeTraitExpr>(E))
    return Use::Discard;
  return isa<ParenExpr, ConditionalOperator, FullExpr>(E) ? Outer : Use::Escape;
}

void forEachUse(const Stmt *Root, llvm::function_ref<void(const DeclRefExpr &, Use)> Visit) {
  SmallVector<std::pair<const Stmt *, Use>> Pending{{Root, Use::Discard}};
  while (!Pending.empty()) {
    auto [S, How] = Pending.pop_back_val();
    if (!S)
      continue;
    if (const auto *Reference = dyn_cast<DeclRefExpr>(S))
      Visit(*Reference, How);
    if (const auto *Captured = dyn_cast<CapturedStmt>(S))
      Pending.emplace_back(Captured->getCapturedStmt(), Use::Discard);
    // Reading an element of an array only reads the array.
    if (const auto *Element = dyn_cast<ArraySubscriptExpr>(S); Element && How == Use::Read)
      if (const Expr *Array = Element->getBase()->IgnoreParenImpCasts();
          Array->getType()->isArrayType()) {
        Pending.append({{Array, How}, {Element->getIdx(), How}});
        continue;
      }
    for (const Stmt *Child : S->children())
      Pending.emplace_back(Child, useOfOperand(*S, How, Child));
  }
}

struct Mentions {
  /// Where it is named plainly, so that a declaration in front of the loop would replace it.
  llvm::DenseSet<SourceLocation> Plain;
  bool Indirect = false, InDecltype = false, Evaluated = false, OnlyRead = true;
};

class MentionFinder : public ConstDynamicRecursiveASTVisitor {
public:
  bool VisitDecl(const Decl *D) override {
    Inner.insert(D);
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *Reference) override {
    const ValueDecl *D = Reference->getDecl();
    if (isa<BindingDecl>(D) && !Inner.contains(D))
      Binding = Reference;
    const auto *Variable = dyn_cast<VarDecl>(D);
    if (!Variable)
      return true;
    Mentions &Entry = Found[Variable->getCanonicalDecl()];
    Entry.InDecltype |= DecltypeDepth > 0;
    Entry.Evaluated |= !Reference->isNonOdrUse();
    if (Reference->hasQualifier() || Reference->hasExplicitTemplateArgs() ||
        (LambdaDepth && Variable->hasGlobalStorage()))
      Entry.Indirect = true;
    else
      Entry.Plain.insert(Reference->getLocation());

    // Clang sees through a constant reference or pointer, so the IR names its target directly.
    QualType Type = Variable->getType();
    if ((Type->isReferenceType() || Type.isConstQualified()) && !Type->isArithmeticType() &&
        !Inner.contains(Variable) && Followed.insert(Variable).second)
      traverseHidden(Variable->getAnyInitializer());
    return true;
  }

  bool VisitMemberExpr(const MemberExpr *Member) override {
    if (const auto *Static = dyn_cast<VarDecl>(Member->getMemberDecl()))
      Found[Static->getCanonicalDecl()].Indirect = true;
    return true;
  }

  bool VisitCXXDefaultArgExpr(const CXXDefaultArgExpr *Default) override {
    return traverseHidden(Default->getExpr());
  }

  bool VisitCXXDefaultInitExpr(const CXXDefaultInitExpr *Default) override {
    return traverseHidden(Default->getExpr());
  }

  bool TraverseLambdaExpr(const LambdaExpr *Lambda) override {
    llvm::SaveAndRestore Nested(LambdaDepth, LambdaDepth + 1);
    return ConstDynamicRecursiveASTVisitor::TraverseLambdaExpr(Lambda);
  }

  bool TraverseDecltypeTypeLoc(DecltypeTypeLoc Type, bool Qualifier) override {
    llvm::SaveAndRestore Nested(DecltypeDepth, DecltypeDepth + 1);
    return ConstDynamicRecursiveASTVisitor::TraverseDecltypeTypeLoc(Type, Qualifier);
  }

  bool TraverseVarDecl(const VarDecl *Variable) override {
    const AutoType *Auto = Variable->getType()->getContainedAutoType();
    llvm::SaveAndRestore Nested(DecltypeDepth, DecltypeDepth + (Auto && Auto->isDecltypeAuto()));
    return ConstDynamicRecursiveASTVisitor::TraverseVarDecl(Variable);
  }

  llvm::MapVector<const VarDecl *, Mentions> Found;
  llvm::DenseSet<const Decl *> Inner;
  const DeclRefExpr *Binding = nullptr;

private:
  /// Marks the globals in code that runs in the loop, but is written elsewhere.
  bool traverseHidden(const Expr *E) {
    forEachStatement(E, [&](const Stmt &S) {
      const auto *Reference = dyn_cast<DeclRefExpr>(&S);
      const auto *Variable = Reference ? dyn_cast<VarDecl>(Reference->getDecl()) : nullptr;
      if (!Variable || !Variable->hasGlobalStorage())
        return;
      Found[Variable->getCanonicalDecl()].Indirect = true;
      if (Followed.insert(Variable).second)
        traverseHidden(Variable->getAnyInitializer());
    });
    return true;
  }

  llvm::DenseSet<const VarDecl *> Followed;
  unsigned DecltypeDepth = 0, LambdaDepth = 0;
};

bool isVector(QualType Type) {
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  return Class && Class->isInStdNamespace() && Class->getName() == "vector";
}

/// Clang finds the sizes to pass into a region only in array types that are written out.
bool hasDeducedArraySize(QualType Type) {
  while (Type->isVariablyModifiedType()) {
    if (isa<DeducedType, TypeOfExprType, DecltypeType>(Type))
      return true;
    QualType Plainer = Type->getLocallyUnqualifiedSingleStepDesugaredType();
    if (Plainer.getTypePtr() != Type.getTypePtr())
      Type = Plainer;
    else if (const ArrayType *Array = Type->getAsArrayTypeUnsafe())
      Type = Array->getElementType();
    else if (Type = Type->getPointeeType(); Type.isNull())
      return true;
  }
  return false;
}

/// The captures in the order of their fields, as `[name, offset, size, by reference]`.
std::optional<Obstacle> describeClosure(Unit &U, const Loop &L, json::Object &Record) {
  const auto &Method = cast<CXXMethodDecl>(L.Owner.Function);
  const CXXRecordDecl &Class = *Method.getParent();
  const ASTRecordLayout &Layout = U.AST.getASTRecordLayout(&Class);
  json::Array Captures;
  llvm::StringSet<> Names; // The members of a pack share one.
  for (auto [Capture, Field] : llvm::zip(Class.captures(), Class.fields())) {
    bool Copied = Capture.getCaptureKind() == LCK_ByCopy;
    const ValueDecl *Variable = Capture.capturesVariable() ? Capture.getCapturedVar() : nullptr;
    std::string Name = Variable ? Variable->getNameAsString() : "this";
    if ((!Variable && Capture.getCaptureKind() != LCK_This) || (Copied && !Method.isConst()) ||
        L.Owner.LocalNames.contains(Name) || Layout.getSize().getQuantity() > MaxClosureBytes ||
        isa_and_nonnull<BindingDecl>(Variable) || !Names.insert(Name).second)
      return Obstacle{"captured-variable", Capture.getLocation(), Name};
    if (const CXXRecordDecl *Type = Field->getType()->getAsCXXRecordDecl();
        Type && Type->hasMutableFields())
      return Obstacle{"captured-variable", Capture.getLocation(), Name};
    Captures.push_back(json::Array{bytes(Name), Layout.getFieldOffset(Field->getFieldIndex()) / 8,
                                   U.AST.getTypeSize(Field->getType()) / 8, !Copied});
  }
  Record["captures"] = std::move(Captures);
  return std::nullopt;
}

} // namespace

FunctionFacts::FunctionFacts(const FunctionDecl &Function) : Function(Function) {
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&Function))
    for (const CXXCtorInitializer *Initialiser : Constructor->inits())
      forEachUse(Initialiser->getInit(), [&](const DeclRefExpr &Reference, Use How) {
        if (How != Use::Read)
          Escaped.insert(Reference.getDecl());
      });
  forEachUse(Function.getBody(), [&](const DeclRefExpr &Reference, Use How) {
    if (How == Use::Escape)
      Escaped.insert(Reference.getDecl());
  });

  for (const ParmVarDecl *Parameter : Function.parameters())
    LocalNames.insert(Parameter->getName());
  forEachStatement(Function.getBody(), [&](const Stmt &S) {
    if (const auto *Goto = dyn_cast<GotoStmt>(&S))
      ++Jumps[Goto->getLabel()];
    else if (const auto *Address = dyn_cast<AddrLabelExpr>(&S))
      ++Jumps[Address->getLabel()];
    else if (const auto *Declarations = dyn_cast<DeclStmt>(&S))
      for (const Decl *D : Declarations->decls())
        if (const auto *Named = dyn_cast<NamedDecl>(D))
          LocalNames.insert(Named->getNameAsString());
  });
}

std::optional<Obstacle> describeVariables(Unit &U, const Loop &L, json::Object &Record) {
  MentionFinder Finder;
  for (const Stmt *Part : L.repeatedParts()) {
    Finder.TraverseStmt(Part);
    forEachUse(Part, [&](const DeclRefExpr &Reference, Use How) {
      if (const auto *Variable = dyn_cast<VarDecl>(Reference.getDecl()); Variable && How > Use::Read)
        Finder.Found[Variable->getCanonicalDecl()].OnlyRead = false;
    });
  }
  if (Finder.Binding)
    return Obstacle{"captured-variable", Finder.Binding->getLocation(),
                    Finder.Binding->getDecl()->getNameAsString()};

  auto Parts = L.repeatedParts();
  const Stmt *First = *llvm::find_if(Parts, [](const Stmt *Part) { return Part; });
  llvm::DenseMap<const IdentifierInfo *, unsigned> Spelled;
  for (const Token &Tok : U.Seen.tokens(First->getBeginLoc(), L.Statement.getEndLoc()))
    if (Tok.is(tok::identifier))
      ++Spelled[Tok.getIdentifierInfo()];

  const auto *RangeFor = dyn_cast<CXXForRangeStmt>(&L.Statement);
  json::Array Variables;
  for (const auto &[Variable, Seen] : Finder.Found) {
    if (Finder.Inner.contains(Variable) || !Variable->getIdentifier() || Variable->isTemplated() ||
        (Seen.Plain.empty() && !Variable->hasGlobalStorage()))
      continue;
    QualType Declared = Variable->getMostRecentDecl()->getType();
    QualType Type = Declared.getNonReferenceType();
    bool Local = Variable->hasLocalStorage();
    if (hasDeducedArraySize(Declared) ||
        (Local && (Variable->hasAttr<BlocksAttr>() || Variable->isParameterPack())) ||
        (Variable->getStorageClass() == SC_Register && Variable->hasAttr<AsmLabelAttr>()))
      return Obstacle{"captured-variable", Variable->getLocation(), Variable->getNameAsString()};
    if (Seen.Plain.empty())
      continue;

    bool Own = Local && Variable->getDeclContext() == &L.Owner.Function;
    bool Scalar = Declared->isScalarType();
    bool IsRangeEnd = RangeFor && Variable == RangeFor->getEndStmt()->getSingleDecl();
    bool Unchanged = Scalar && Seen.OnlyRead && !L.Owner.Escaped.contains(Variable);
    // In C a macro stands for a moved variable, and in C++ a reference does.
    bool Movable = U.AST.getLangOpts().CPlusPlus
                       ? !Seen.InDecltype || Declared->isReferenceType()
                       : Spelled.lookup(Variable->getIdentifier()) == Seen.Plain.size() &&
                             !Variable->getIdentifier()->hadMacroDefinition();
    bool Sized = !Type->isIncompleteType() && Type->isConstantSizeType();
    Variables.push_back(json::Object{
        {"name", bytes(Variable->getName())},
        {"symbol", Local ? "" : bytes(U.symbols(*Variable).front())},
        {"size", Sized ? json::Value(U.AST.getTypeSize(Type) / 8) : nullptr},
        {"scalar", Scalar},
        {"vector", isVector(Type)},
        {"register", Variable->getStorageClass() == SC_Register},
        {"by_value", Own && Seen.Evaluated && !Declared.isVolatileQualified() &&
                         (Unchanged || (IsRangeEnd && Declared.isTriviallyCopyableType(U.AST)))},
        {"shadowable", !Seen.Indirect && (Own || !Local)},
        {"movable", Movable}});
  }
  Record["variables"] = std::move(Variables);
  if (isLambdaCallOperator(&L.Owner.Function))
    return describeClosure(U, L, Record);
  return std::nullopt;
}

} // namespace pcc
