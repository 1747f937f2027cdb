// Says how each variable from outside a loop can be passed to, or replaced in, a copy of the loop.
#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

constexpr int64_t MaxPlainValueBytes = 128;

/// `std::min` and its like return one of their arguments, and keep no address.
bool selectsAnArgument(const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  return Callee && Callee->isInStdNamespace() && Callee->getIdentifier() &&
         llvm::is_contained({"min", "max", "clamp"}, Callee->getName()) &&
         Call.getNumArgs() == (Callee->getName() == "clamp" ? 3 : 2);
}

/// The const members of a view return nothing that points into the view itself.
bool isView(const CXXRecordDecl *Class) {
  return Class && Class->isInStdNamespace() &&
         llvm::is_contained({"span", "basic_string_view"}, Class->getName());
}

/// Whether a copy of this type is cheap, and runs none of the program's code.
bool isPlainValue(QualType Type, const ASTContext &AST) {
  if (!Type->isRecordType())
    return Type->isScalarType();
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  // A constructor could have handed out the object's address.
  bool Inert =
      !Class || (Class->isTrivial() && Class->isAggregate() && Class->hasSimpleCopyConstructor());
  return isView(Class) ||
         (Inert && AST.getTypeSizeInChars(Type).getQuantity() <= MaxPlainValueBytes);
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
  if (const auto *Call = dyn_cast<CallExpr>(E)) {
    const auto *Method = dyn_cast_or_null<CXXMethodDecl>(Call->getCalleeDecl());
    if (Method && Method->isConst() && isView(Method->getParent()))
      return Use::Read;
    return selectsAnArgument(*Call) ? Outer : Use::Escape;
  }
  if (isa<UnaryExprOrTypeTraitExpr>(E))
    return Use::Discard;
  return isa<ParenExpr, ConditionalOperator, FullExpr>(E) ? Outer : Use::Escape;
}

/// The array, structure or pointer of which `S` is an element.
const Expr *containerOf(const Stmt &S) {
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&S))
    return Element->getBase();
  if (const auto *Member = dyn_cast<MemberExpr>(&S))
    return Member->getBase();
  const auto *Unary = dyn_cast<UnaryOperator>(&S);
  return Unary && Unary->getOpcode() == UO_Deref ? Unary->getSubExpr() : nullptr;
}

} // namespace

void forEachUse(const Stmt *Root, Use Outer,
                llvm::function_ref<void(const DeclRefExpr &, Use)> Visit) {
  SmallVector<std::pair<const Stmt *, Use>> Pending{{Root, Outer}};
  while (!Pending.empty()) {
    auto [S, How] = Pending.pop_back_val();
    if (!S)
      continue;
    if (const auto *Reference = dyn_cast<DeclRefExpr>(S))
      Visit(*Reference, How);
    if (const auto *Captured = dyn_cast<CapturedStmt>(S))
      Pending.emplace_back(Captured->getCapturedStmt(), Use::Discard);
    const Expr *Whole = How == Use::Escape ? nullptr : containerOf(*S);
    for (const Stmt *Child : S->children()) {
      if (!Whole || Child != Whole) {
        Pending.emplace_back(Child, useOfOperand(*S, How, Child));
        continue;
      }
      const Expr *Plain = Whole->IgnoreParenImpCasts();
      if (!Plain->getType()->isPointerType())
        Pending.emplace_back(Plain, How);
      else if (isa<DeclRefExpr>(Plain))
        Pending.emplace_back(Plain, Use::Index);
      else
        Pending.emplace_back(Whole, Use::Escape);
    }
  }
}

namespace {

struct Mentions {
  /// Where it is named plainly, so that a declaration in front of the loop would replace it.
  llvm::DenseSet<SourceLocation> Plain;
  /// Where it is named in any way, except as in `sizeof`.
  llvm::DenseSet<SourceLocation> Reached;
  bool Indirect = false, InDecltype = false, Evaluated = false, OnlyRead = true;
  /// Whether `decltype((x))` or a mutable lambda's copy takes its type from the capture of a lambda
  /// around the loop. With a region between the two, clang takes the variable's own.
  bool TypeOfCapture = false;
};

/// Clang sees through a constant reference or pointer, so the IR names its target directly.
bool isSeenThrough(const VarDecl &Variable) {
  QualType Type = Variable.getType();
  return (Type->isReferenceType() || Type.isConstQualified()) && !Type->isArithmeticType();
}

class MentionFinder : public ConstDynamicRecursiveASTVisitor {
public:
  bool VisitDecl(const Decl *D) override {
    Inner.insert(D);
    ImportsNamespace |= isa<UsingDirectiveDecl>(D);
    if (const auto *Using = dyn_cast<UsingDecl>(D))
      ImportedNames.insert(Using->getDeclName());
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *Reference) override {
    const ValueDecl *D = Reference->getDecl();
    if (isa<BindingDecl>(D) && !Inner.contains(D))
      Uncapturable = {Reason::CapturedVariable, Reference->getLocation(), D->getNameAsString()};
    const auto *Variable = dyn_cast<VarDecl>(D);
    if (!Variable)
      return true;
    Mentions &Entry = Found[Variable->getCanonicalDecl()];
    Entry.InDecltype |= DecltypeDepth > 0;
    Entry.Evaluated |= !Reference->isNonOdrUse();
    if (Reference->isNonOdrUse() != NOUR_Unevaluated)
      Entry.Reached.insert(Reference->getLocation());
    // A lambda's copy is const, though the variable's type does not say so.
    bool GainsConst = Reference->getType().isConstQualified() &&
                      !Variable->getType().getNonReferenceType().isConstQualified();
    if (GainsConst || Reference->hasQualifier() || Reference->hasExplicitTemplateArgs() ||
        (ClassDepth && Variable->hasGlobalStorage()))
      Entry.Indirect = true;
    else
      Entry.Plain.insert(Reference->getLocation());

    if (isSeenThrough(*Variable) && !Inner.contains(Variable) && Followed.insert(Variable).second)
      traverseHidden(Variable->getAnyInitializer());
    return true;
  }

  // Clang does not always pass the size of such a type into a region.
  bool VisitTypedefTypeLoc(TypedefTypeLoc Type) override {
    const TypedefNameDecl *D = Type.getDecl();
    if (D->getUnderlyingType().getCanonicalType()->isVariablyModifiedType() && !Inner.contains(D))
      Uncapturable = {Reason::CapturedVariable, Type.getNameLoc(), D->getNameAsString()};
    return true;
  }

  // A stand-in has the variable's alignment, but `alignof` would give that of its type.
  bool VisitUnaryExprOrTypeTraitExpr(const UnaryExprOrTypeTraitExpr *Trait) override {
    if (Trait->getKind() != UETT_SizeOf && !Trait->isArgumentType())
      if (const auto *Variable =
              dyn_cast_or_null<VarDecl>(Trait->getArgumentExpr()->getReferencedDeclOfCallee()))
        Found[Variable->getCanonicalDecl()].Indirect = true;
    return true;
  }

  bool VisitParenExpr(const ParenExpr *Parentheses) override {
    const auto *Reference = dyn_cast<DeclRefExpr>(Parentheses->getSubExpr());
    if (const auto *Variable = Reference ? dyn_cast<VarDecl>(Reference->getDecl()) : nullptr)
      Found[Variable->getCanonicalDecl()].TypeOfCapture |= DecltypeDepth > 0;
    return true;
  }

  bool VisitMemberExpr(const MemberExpr *Member) override {
    if (const auto *Static = dyn_cast<VarDecl>(Member->getMemberDecl()))
      Found[Static->getCanonicalDecl()].Indirect = true;
    return true;
  }

  void traverseImplied(const Stmt *Code) {
    forEachStatement(Code, [&](const Stmt &S) { traverseHidden(impliedCode(S)); });
  }

  bool TraverseLambdaExpr(const LambdaExpr *Lambda) override {
    for (const LambdaCapture &Capture : Lambda->captures())
      if (Capture.getCaptureKind() == LCK_ByCopy && Lambda->isMutable())
        if (const auto *Variable = dyn_cast<VarDecl>(Capture.getCapturedVar()))
          Found[Variable->getCanonicalDecl()].TypeOfCapture = true;
    llvm::SaveAndRestore Nested(ClassDepth, ClassDepth + 1);
    return ConstDynamicRecursiveASTVisitor::TraverseLambdaExpr(Lambda);
  }

  bool TraverseCXXRecordDecl(const CXXRecordDecl *Class) override {
    llvm::SaveAndRestore Nested(ClassDepth, ClassDepth + 1);
    return ConstDynamicRecursiveASTVisitor::TraverseCXXRecordDecl(Class);
  }

  bool TraverseDecltypeTypeLoc(DecltypeTypeLoc Type, bool Qualifier) override {
    llvm::SaveAndRestore Nested(DecltypeDepth, DecltypeDepth + 1);
    return ConstDynamicRecursiveASTVisitor::TraverseDecltypeTypeLoc(Type, Qualifier);
  }

  bool TraverseVarDecl(const VarDecl *Variable) override {
    // A stand-in's address is no constant.
    if (Variable->isConstexpr() && isSeenThrough(*Variable))
      traverseHidden(Variable->getInit());
    const AutoType *Auto = Variable->getType()->getContainedAutoType();
    llvm::SaveAndRestore Nested(DecltypeDepth, DecltypeDepth + (Auto && Auto->isDecltypeAuto()));
    return ConstDynamicRecursiveASTVisitor::TraverseVarDecl(Variable);
  }

  llvm::MapVector<const VarDecl *, Mentions> Found;
  llvm::DenseSet<const Decl *> Inner;
  std::optional<Obstacle> Uncapturable;
  llvm::DenseSet<DeclarationName> ImportedNames;
  bool ImportsNamespace = false;

private:
  /// Marks the globals in code that runs in the loop, but is written elsewhere.
  void traverseHidden(const Expr *E) {
    forEachStatement(E, [&](const Stmt &S) {
      traverseHidden(impliedCode(S));
      const auto *Reference = dyn_cast<DeclRefExpr>(&S);
      const auto *Variable = Reference ? dyn_cast<VarDecl>(Reference->getDecl()) : nullptr;
      if (!Variable)
        return;
      if (Variable->hasGlobalStorage())
        Found[Variable->getCanonicalDecl()].Indirect = true;
      if ((Variable->hasGlobalStorage() || isSeenThrough(*Variable)) &&
          Followed.insert(Variable).second)
        traverseHidden(Variable->getAnyInitializer());
    });
  }

  llvm::DenseSet<const VarDecl *> Followed;
  unsigned DecltypeDepth = 0, ClassDepth = 0;
};

/// Clang numbers a range-for's hidden variables, and differently in each instantiation.
std::string sourceName(const VarDecl &Variable) {
  StringRef Name = Variable.getName();
  if (Variable.isImplicit() && Name.consume_front("__"))
    return ("__pcc_hidden_" + Name.rtrim("0123456789")).str();
  return Name.str();
}

/// The members of an expanded pack have no names of their own.
bool isFromPack(const VarDecl &Variable) {
  const auto *Function = dyn_cast<FunctionDecl>(Variable.getDeclContext());
  const FunctionDecl *Pattern = Function ? Function->getTemplateInstantiationPattern() : nullptr;
  return Pattern && llvm::any_of(Pattern->parameters(), [&](const ParmVarDecl *Parameter) {
           return Parameter->isParameterPack() && Parameter->getName() == Variable.getName();
         });
}

/// Clang finds the sizes to pass into a region only in array types that are written out.
bool hasDeducedArraySize(QualType Type) {
  while (Type.getCanonicalType()->isVariablyModifiedType()) {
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

/// Lists a lambda's captures in the order of their fields, if other translation units may have
/// the same lambda, or if constructors would show it. Their order is that of first use, which new
/// code must not change.
std::optional<Obstacle> describeClosure(const Loop &L, json::Object &Record) {
  const CXXRecordDecl &Class = *cast<CXXMethodDecl>(L.Owner.Function).getParent();
  bool OrderShows = L.Owner.Function.isExternallyVisible() || !Class.isTriviallyCopyable();
  json::Array Captures;
  for (const LambdaCapture &Capture : Class.captures()) {
    if (Capture.isExplicit() || !OrderShows)
      continue;
    const ValueDecl *Variable = Capture.capturesVariable() ? Capture.getCapturedVar() : nullptr;
    std::string Name = Variable ? Variable->getNameAsString() : "this";
    if (Capture.capturesVLAType() || L.Owner.LocalNames.contains(Name) ||
        llvm::is_contained(Captures, json::Value(bytes(Name))))
      return Obstacle{Reason::CapturedVariable, Capture.getLocation(), Name};
    Captures.push_back(bytes(Name));
  }
  Record["captures"] = std::move(Captures);
  return std::nullopt;
}

/// Whether a jump to the loop passes the declaration. If clang never emits that, the variable has
/// no name in the IR.
bool isBypassed(const VarDecl &Variable, const Loop &L, const SourceManager &SM) {
  auto Before = [&](SourceLocation A, SourceLocation B) {
    return SM.isBeforeInTranslationUnit(A, B);
  };
  return llvm::any_of(L.Owner.Leaps, [&](SourceRange Leap) {
    return Before(Leap.getBegin(), Variable.getLocation()) &&
           Before(Variable.getLocation(), Leap.getEnd()) &&
           Before(Leap.getEnd(), L.Statement.getBeginLoc());
  });
}

/// Whether the preprocessor would notice, in the loop, that a macro stands for the variable.
bool isProbed(const Unit &U, const Loop &L, const VarDecl &Variable) {
  CharSourceRange Extent = U.SM.getExpansionRange(L.Statement.getSourceRange());
  return llvm::any_of(U.Seen.Probed.lookup(Variable.getIdentifier()), [&](SourceLocation Loc) {
    return U.SM.isPointWithin(Loc, Extent.getBegin(), Extent.getEnd());
  });
}

/// Finds what is no statement's child: expressions that run as part of a type, and blocks'
/// captures.
struct HiddenUseFinder : ConstDynamicRecursiveASTVisitor {
  bool VisitBlockDecl(const BlockDecl *Block) override {
    llvm::append_range(Captures, Block->captures());
    return true;
  }

  bool VisitVariableArrayTypeLoc(VariableArrayTypeLoc Array) override {
    Code.push_back(Array.getSizeExpr());
    return true;
  }

  bool VisitTypeOfExprTypeLoc(TypeOfExprTypeLoc TypeOf) override {
    if (TypeOf.getType()->isVariablyModifiedType())
      Code.push_back(TypeOf.getUnderlyingExpr());
    return true;
  }

  SmallVector<const Stmt *> Code;
  SmallVector<BlockDecl::Capture> Captures;
};

/// The updates whose targets start from a variable, unless the loop has another use for it.
json::Array updatesOf(const Mentions &Seen, const Updates &All) {
  json::Array Own;
  for (const auto &[Root, Record] : All)
    if (Seen.Reached.contains(Root))
      Own.push_back(Record);
  return Own.size() == Seen.Reached.size() ? std::move(Own) : json::Array();
}

} // namespace

FunctionFacts::FunctionFacts(const FunctionDecl &Function) : Function(Function) {
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&Function))
    for (const CXXCtorInitializer *Initialiser : Constructor->inits())
      forEachUse(Initialiser->getInit(), Use::Escape, [&](const DeclRefExpr &Reference, Use How) {
        Copied.insert(Reference.getDecl());
        if (How > Use::Read)
          Escaped.insert(Reference.getDecl());
      });
  HiddenUseFinder Hidden;
  Hidden.TraverseDecl(&Function);
  for (const BlockDecl::Capture &Capture : Hidden.Captures) {
    Copied.insert(Capture.getVariable());
    if (Capture.isByRef() || Capture.hasCopyExpr())
      Escaped.insert(Capture.getVariable());
  }
  Hidden.Code.push_back(Function.getBody());
  for (const Stmt *Code : Hidden.Code)
    forEachUse(Code, Use::Discard, [&](const DeclRefExpr &Reference, Use How) {
      if (How > Use::Index)
        Copied.insert(Reference.getDecl());
      if (How == Use::Escape)
        Escaped.insert(Reference.getDecl());
    });

  for (const ParmVarDecl *Parameter : Function.parameters())
    LocalNames.insert(Parameter->getName());
  forEachStatement(Function.getBody(), [&](const Stmt &S) {
    if (const auto *Switch = dyn_cast<SwitchStmt>(&S))
      for (const SwitchCase *Case = Switch->getSwitchCaseList(); Case;
           Case = Case->getNextSwitchCase())
        Leaps.emplace_back(Switch->getRParenLoc(), Case->getBeginLoc());
    else if (const auto *Goto = dyn_cast<GotoStmt>(&S)) {
      ++Jumps[Goto->getLabel()];
      Leaps.emplace_back(Goto->getBeginLoc(), Goto->getLabel()->getLocation());
    } else if (const auto *Address = dyn_cast<AddrLabelExpr>(&S))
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
    Finder.traverseImplied(Part);
    forEachUse(Part, Use::Discard, [&](const DeclRefExpr &Reference, Use How) {
      if (const auto *Variable = dyn_cast<VarDecl>(Reference.getDecl());
          Variable && How > Use::Read)
        Finder.Found[Variable->getCanonicalDecl()].OnlyRead = false;
    });
  }
  if (Finder.Uncapturable)
    return Finder.Uncapturable;

  auto Parts = L.repeatedParts();
  const Stmt *First = *llvm::find_if(Parts, [](const Stmt *Part) { return Part; });
  llvm::DenseMap<const IdentifierInfo *, unsigned> Spelled;
  for (const Token &Tok : U.Seen.tokens(First->getBeginLoc(), L.Statement.getEndLoc()))
    if (Tok.is(tok::identifier))
      ++Spelled[Tok.getIdentifierInfo()];

  const auto *RangeFor = dyn_cast<CXXForRangeStmt>(&L.Statement);
  if (RangeFor)
    Finder.Found[cast<VarDecl>(RangeFor->getRangeStmt()->getSingleDecl())].Plain.insert(
        RangeFor->getColonLoc());
  Updates Statements = findUpdates(U, L);
  json::Array Variables;
  llvm::StringSet<> StaticLocals;
  for (const auto &[Variable, Seen] : Finder.Found) {
    if (Finder.Inner.contains(Variable) || !Variable->getIdentifier() || Variable->isTemplated() ||
        (Seen.Plain.empty() && !Variable->hasGlobalStorage() && !Seen.TypeOfCapture))
      continue;
    QualType Declared = Variable->getMostRecentDecl()->getType();
    QualType Type = Declared.getNonReferenceType();
    bool Local = Variable->hasLocalStorage();
    bool Own = Local && Variable->getDeclContext() == &L.Owner.Function;
    // A static variable is not captured, so neither are the sizes in its type.
    if (hasDeducedArraySize(Declared) || (!Local && Declared->isVariablyModifiedType()) ||
        (Local && !Own && Seen.TypeOfCapture) ||
        (Local && (Variable->hasAttr<NoDebugAttr>() || isBypassed(*Variable, L, U.SM))) ||
        (Local && (Variable->hasAttr<BlocksAttr>() || isFromPack(*Variable))) ||
        (Variable->getStorageClass() == SC_Register && Variable->hasAttr<AsmLabelAttr>()))
      return Obstacle{Reason::CapturedVariable, Variable->getLocation(),
                      Variable->getNameAsString()};
    if (U.isRedefined(Variable->getName(), L.Statement.getBeginLoc(), /*BeforeParenthesis=*/false))
      return Obstacle{Reason::RedefinedWord, {}, Variable->getNameAsString()};
    // Their symbols differ only in a number that code generation chooses.
    if (Variable->isStaticLocal() && !U.AST.getLangOpts().CPlusPlus &&
        !StaticLocals.insert(U.symbols(*Variable).front()).second)
      return Obstacle{Reason::CapturedVariable, Variable->getLocation(),
                      Variable->getNameAsString()};
    // In front of the loop, a name that the body imports means something else or nothing.
    bool MayBeImported =
        Variable->isFileVarDecl() &&
        (Finder.ImportsNamespace || Finder.ImportedNames.contains(Variable->getDeclName()));
    if (Seen.Plain.empty() || MayBeImported)
      continue;

    bool Scalar = Declared->isScalarType();
    bool IsRangeEnd = RangeFor && Variable == RangeFor->getEndStmt()->getSingleDecl();
    bool Unchanged = Own && Seen.OnlyRead && !L.Owner.Escaped.contains(Variable) &&
                     isPlainValue(Declared, U.AST);
    // In C a macro stands for a moved variable, and in C++ a reference does.
    bool Movable = U.AST.getLangOpts().CPlusPlus
                       ? !Seen.InDecltype || Declared->isLValueReferenceType()
                       : U.Seen.ExpandsMacros &&
                             Spelled.lookup(Variable->getIdentifier()) == Seen.Plain.size() &&
                             !Variable->getIdentifier()->hadMacroDefinition() &&
                             !isProbed(U, L, *Variable);
    const RecordDecl *Fields = Type->getAsRecordDecl();
    bool Sized = !Type->isIncompleteType() && Type->isConstantSizeType() &&
                 !(Fields && Fields->hasFlexibleArrayMember());
    std::string Symbol = Local ? Variable->getNameAsString() : U.symbols(*Variable).front();
    bool HasOtherWayIn =
        !Local && (U.Pinned.contains(Variable) || U.PinnedSymbols.contains(Symbol));
    Variables.push_back(json::Object{
        {"name", bytes(sourceName(*Variable))},
        {"symbol", bytes(Symbol)},
        {"is_global", !Local},
        {"size", Sized ? json::Value(U.AST.getTypeSize(Type) / 8) : nullptr},
        {"scalar", Scalar},
        {"register", Variable->getStorageClass() == SC_Register},
        {"by_value", Own && Seen.Evaluated && !Declared.isVolatileQualified() &&
                         (Unchanged || (IsRangeEnd && Declared.isTriviallyCopyableType(U.AST)))},
        {"unaliased", isa<ParmVarDecl>(Variable) && Declared.isRestrictQualified() &&
                          !L.Owner.Copied.contains(Variable)},
        {"indexed", Declared->isPointerType() && !L.Owner.Copied.contains(Variable)},
        {"shadowable", !Seen.Indirect && !HasOtherWayIn},
        {"movable", Movable},
        {"updates", updatesOf(Seen, Statements)}});
  }
  Record["variables"] = std::move(Variables);
  if (isLambdaCallOperator(&L.Owner.Function))
    return describeClosure(L, Record);
  return std::nullopt;
}

} // namespace pcc
