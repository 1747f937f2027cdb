// A lambda, class or enumeration that a loop defines is another type in each copy of the loop, and
// every template that it reaches is instantiated once more for each.
#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

struct DefinitionFinder : ConstDynamicRecursiveASTVisitor {
  bool VisitTagDecl(const TagDecl *Tag) override {
    Places.push_back(Tag->getLocation());
    return true;
  }

  // The first mention of `struct Key` declares it, though no statement does.
  bool VisitTagTypeLoc(TagTypeLoc Type) override {
    return !Type.getTypePtr()->isTagOwned() || VisitTagDecl(Type.getDecl());
  }

  bool VisitLambdaExpr(const LambdaExpr *Lambda) override {
    return VisitTagDecl(Lambda->getLambdaClass());
  }

  SmallVector<SourceLocation> Places;
};

/// Collects the types that a type or a declaration is made from: those around it, and those in the
/// template arguments of either.
class ComponentFinder : public ConstDynamicRecursiveASTVisitor {
public:
  void add(const Decl *D) {
    for (; D && Seen.insert(D).second; D = cast_or_null<Decl>(D->getDeclContext())) {
      if (const auto *Tag = dyn_cast<TagDecl>(D))
        Tags.push_back(Tag);
      // A friend is no member of the class that defines it.
      if (const auto *Friend = dyn_cast<FunctionDecl>(D); Friend && Friend->getFriendObjectKind())
        add(cast<Decl>(Friend->getLexicalDeclContext()));
      if (const auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
        addArguments(&Class->getTemplateArgs());
      else if (const auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D))
        addArguments(&Variable->getTemplateArgs());
      else if (const auto *Function = dyn_cast<FunctionDecl>(D))
        addArguments(Function->getTemplateSpecializationArgs());
    }
  }

  void add(QualType Type) { TraverseType(Type.getCanonicalType(), true); }

  SmallVector<const TagDecl *> Tags;

private:
  bool VisitTagType(const TagType *Type) override {
    add(Type->getDecl());
    return true;
  }

  bool TraverseTemplateArgument(const TemplateArgument &Argument) override {
    if (QualType Type = Argument.getNonTypeTemplateArgumentType(); !Type.isNull())
      add(Type);
    if (Argument.getKind() == TemplateArgument::Declaration)
      add(Argument.getAsDecl());
    if (Argument.getKind() == TemplateArgument::Template)
      add(Argument.getAsTemplate().getAsTemplateDecl());
    return ConstDynamicRecursiveASTVisitor::TraverseTemplateArgument(Argument);
  }

  void addArguments(const TemplateArgumentList *Arguments) {
    if (Arguments)
      for (const TemplateArgument &Argument : Arguments->asArray())
        TraverseTemplateArgument(Argument);
  }

  llvm::DenseSet<const Decl *> Seen;
};

/// Finds what exists once for each type and shows that it does: a variable with static storage, the
/// address of a function, a table of virtual functions, or a `type_info`.
class IdentityFinder : public ConstDynamicRecursiveASTVisitor {
public:
  explicit IdentityFinder(const SourceManager &SM) : SM(SM) {
    ShouldVisitTemplateInstantiations = true;
  }

  /// Those of the types, and the last brace of each function that must not define more of them.
  llvm::DenseSet<SourceLocation> places() {
    llvm::DenseSet<SourceLocation> Places;
    for (const TagDecl *Tag : Identified.Tags)
      Places.insert(Tag->getLocation());
    // A type's name has its number among those of its function, which a copy shifts.
    for (const TagDecl *Tag : Named.Tags)
      if (const auto *Function = dyn_cast_or_null<FunctionDecl>(Tag->getParentFunctionOrMethod()))
        Places.insert(Function->getBodyRBrace());
    return Places;
  }

private:
  bool TraverseDecl(const Decl *D) override {
    // Whatever is instantiated for the types in question has no linkage, as they have none.
    if (const auto *Function = dyn_cast_or_null<FunctionDecl>(D);
        Function && SM.isInSystemHeader(D->getLocation()) &&
        (Function->isTemplated() || Function->isExternallyVisible()))
      return true;
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool VisitFunctionDecl(const FunctionDecl *Function) override {
    if (Function->doesThisDeclarationHaveABody() && !Function->isTemplated())
      addAddresses(Function->getBody(), Use::Discard);
    return true;
  }

  bool VisitLambdaExpr(const LambdaExpr *Lambda) override {
    auto IsUsedConversion = [](const Decl *D) {
      const auto *Generic = dyn_cast<FunctionTemplateDecl>(D);
      return isa_and_nonnull<CXXConversionDecl>(D->getAsFunction()) &&
             (Generic ? !Generic->specializations().empty() : D->isUsed());
    };
    if (any_of(Lambda->getLambdaClass()->decls(), IsUsedConversion))
      Identified.add(Lambda->getLambdaClass());
    if (const FunctionTemplateDecl *Generic = Lambda->getDependentCallOperator())
      for (const FunctionDecl *Instance : Generic->specializations())
        if (Instances.insert(Instance).second) {
          VisitFunctionDecl(Instance);
          TraverseStmt(Instance->getBody());
        }
    return true;
  }

  bool VisitCXXRecordDecl(const CXXRecordDecl *Class) override {
    if (Class->isCompleteDefinition() && !Class->isTemplated() && Class->isDynamicClass())
      Identified.add(Class);
    return true;
  }

  bool VisitVarDecl(const VarDecl *Variable) override {
    if (!Variable->hasGlobalStorage() || Variable->isTemplated())
      return true;
    addAddresses(Variable->getInit(), Use::Escape);
    if (Variable->getType()->isIncompleteType() || Variable->getType()->isUndeducedType())
      return true;
    // Copies of a constant differ only in their address.
    bool IsConstant = Variable->getType().isConstantStorage(Variable->getASTContext(), true, false);
    if (!IsConstant || (Variable->hasInit() && !Variable->hasConstantInitialization()) ||
        (Variable->isUsed() && !Variable->isStaticLocal()))
      Identified.add(Variable);
    return true;
  }

  bool VisitCXXTypeidExpr(const CXXTypeidExpr *Id) override {
    QualType Type = Id->isTypeOperand() ? Id->getTypeOperandSourceInfo()->getType()
                                        : Id->getExprOperand()->getType();
    Identified.add(Type);
    if (!SM.isInSystemHeader(Id->getBeginLoc()))
      Named.add(Type);
    return true;
  }

  void addAddresses(const Stmt *Code, Use Outer) {
    llvm::DenseSet<const Expr *> Callees;
    forEachStatement(Code, [&](const Stmt &S) {
      if (const auto *Call = dyn_cast<CallExpr>(&S))
        Callees.insert(Call->getCallee()->IgnoreParenImpCasts());
    });
    forEachUse(Code, Outer, [&](const DeclRefExpr &Reference, Use How) {
      const auto *Variable = dyn_cast<VarDecl>(Reference.getDecl());
      if (How == Use::Escape && !Reference.isNonOdrUse() && !Callees.contains(&Reference) &&
          (Variable ? Variable->hasGlobalStorage() : isa<FunctionDecl>(Reference.getDecl())))
        Identified.add(Reference.getDecl());
    });
  }

  const SourceManager &SM;
  ComponentFinder Identified, Named;
  llvm::DenseSet<const Decl *> Instances;
};

bool hasIdentity(Unit &U, SourceLocation Place) {
  if (!U.IdentifiedTypes) {
    IdentityFinder Finder(U.SM);
    Finder.TraverseAST(U.AST);
    U.IdentifiedTypes = Finder.places();
  }
  return U.IdentifiedTypes->contains(Place);
}

} // namespace

bool isSharedBetweenUnits(const FunctionDecl &Function) {
  return Function.isExternallyVisible() &&
         (Function.isInlined() || Function.isTemplated() || Function.isTemplateInstantiation());
}

std::optional<Obstacle> checkLocalTypes(Unit &U, const Loop &L) {
  if (!U.AST.getLangOpts().CPlusPlus)
    return std::nullopt;
  DefinitionFinder Defined;
  for (const Stmt *Part : L.repeatedParts())
    Defined.TraverseStmt(Part);
  const FunctionDecl &Function = L.Owner.Function;
  if (!Defined.Places.empty() && isSharedBetweenUnits(Function))
    return Obstacle{Reason::LocalType, Defined.Places.front()};
  for (SourceLocation Place : concat<SourceLocation>(Defined.Places, U.GenerativeLambdas))
    if (hasIdentity(U, Place))
      return Obstacle{Reason::TypeIdentity, Place};
  if (!Defined.Places.empty() && hasIdentity(U, Function.getBodyRBrace()))
    return Obstacle{Reason::TypeIdentity, Defined.Places.front()};
  return std::nullopt;
}

} // namespace pcc
