// What code anywhere in the translation unit means for the loops elsewhere.
#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

class Surveyor : public ConstDynamicRecursiveASTVisitor {
public:
  explicit Surveyor(Unit &U) : U(U) { ShouldVisitTemplateInstantiations = true; }

  bool TraverseDecl(const Decl *D) override {
    if (isa_and_nonnull<FunctionDecl>(D) && U.SM.isInSystemHeader(D->getLocation()))
      return true;
    llvm::SaveAndRestore Inside(
        IsSubstitutedAtEachUse,
        IsSubstitutedAtEachUse ||
            isa_and_nonnull<TypeAliasTemplateDecl, TemplateTypeParmDecl, NonTypeTemplateParmDecl>(
                D));
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool VisitFunctionDecl(const FunctionDecl *Function) override {
    if (!Function->doesThisDeclarationHaveABody())
      return true;
    if (Function->hasAttr<TargetAttr>() || Function->hasAttr<TargetClonesAttr>() ||
        Function->hasAttr<CPUSpecificAttr>())
      markCallees(*Function);
    if (!Function->isConstexpr())
      return true;
    pin(Function->getBody(), Use::Discard);
    if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(Function))
      for (const CXXCtorInitializer *Initialiser : Constructor->inits())
        pin(Initialiser->getInit(), Use::Escape);
    return true;
  }

  bool VisitLambdaExpr(const LambdaExpr *Lambda) override {
    if (IsSubstitutedAtEachUse)
      U.GenerativeLambdas.push_back(Lambda->getLambdaClass()->getLocation());
    return VisitFunctionDecl(Lambda->getCallOperator());
  }

  bool VisitVarDecl(const VarDecl *Variable) override {
    if (!Variable->hasGlobalStorage())
      return true;
    pin(Variable->getInit(), Use::Escape);
    if (const auto *Alias = Variable->getAttr<AliasAttr>()) {
      U.Pinned.insert(Variable->getCanonicalDecl());
      U.PinnedSymbols.insert(Alias->getAliasee());
    }
    if (const auto *Label = Variable->getAttr<AsmLabelAttr>())
      U.PinnedSymbols.insert(Label->getLabel());
    return true;
  }

  bool VisitFieldDecl(const FieldDecl *Field) override {
    pin(Field->getInClassInitializer(), Use::Escape);
    return true;
  }

  bool TraverseTemplateArgumentLoc(const TemplateArgumentLoc &Argument) override {
    if (Argument.getArgument().getKind() == TemplateArgument::Expression)
      pin(Argument.getSourceExpression(), Use::Escape);
    return ConstDynamicRecursiveASTVisitor::TraverseTemplateArgumentLoc(Argument);
  }

  bool VisitSubstNonTypeTemplateParmExpr(const SubstNonTypeTemplateParmExpr *Value) override {
    pin(Value->getReplacement(), Use::Escape);
    return true;
  }

private:
  /// Notes the globals whose address occurs in code that clang may evaluate while it compiles.
  void pin(const Stmt *Code, Use Outer) {
    forEachUse(Code, Outer, [&](const DeclRefExpr &Reference, Use How) {
      if (How == Use::Escape)
        U.Pinned.insert(Reference.getDecl()->getCanonicalDecl());
    });
  }

  void markCallees(const FunctionDecl &Caller) {
    SmallVector<const FunctionDecl *> Pending{&Caller};
    while (!Pending.empty())
      forEachStatement(Pending.pop_back_val()->getBody(), [&](const Stmt &S) {
        const Decl *Named = nullptr;
        if (const auto *Reference = dyn_cast<DeclRefExpr>(&S))
          Named = Reference->getDecl();
        else if (const auto *Member = dyn_cast<MemberExpr>(&S))
          Named = Member->getMemberDecl();
        else if (const auto *Construction = dyn_cast<CXXConstructExpr>(&S))
          Named = Construction->getConstructor();
        const auto *Callee = dyn_cast_or_null<FunctionDecl>(Named);
        if (Callee && !Callee->hasAttr<NoInlineAttr>() &&
            U.Retargeted.insert(Callee->getCanonicalDecl()).second)
          Pending.push_back(Callee);
      });
  }

  Unit &U;
  bool IsSubstitutedAtEachUse = false;
};

} // namespace

void survey(Unit &U) { Surveyor(U).TraverseAST(U.AST); }

} // namespace pcc
