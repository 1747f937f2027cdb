#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

/// Follows calls from expressions that clang evaluates while it compiles.
class CallFollower {
public:
  void addCode(const Stmt *Code) { Pending.push_back(Code); }

  void addCallee(const FunctionDecl *Callee) {
    if (!Callee || !Callee->isConstexpr() || !Called.insert(Callee->getCanonicalDecl()).second)
      return;
    const FunctionDecl *Definition = nullptr;
    addCode(Callee->getBody(Definition));
    if (const auto *Constructor = dyn_cast_or_null<CXXConstructorDecl>(Definition))
      for (const CXXCtorInitializer *Initialiser : Constructor->inits())
        addCode(Initialiser->getInit());
    // The function to which a lambda converts has no body: clang takes the lambda's own.
    if (const auto *Conversion = dyn_cast<CXXConversionDecl>(Callee);
        Conversion && Conversion->getParent()->isLambda()) {
      Addressed.push_back(Conversion->getParent()->getLambdaCallOperator());
      if (const auto *Generic = Conversion->getParent()->getDependentLambdaCallOperator())
        append_range(Addressed, Generic->specializations());
    }
  }

  llvm::DenseSet<const Decl *> follow() {
    while (!Pending.empty()) {
      if (const Stmt *S = Pending.pop_back_val())
        visit(*S);
      while (CallsIndirectly && !Addressed.empty())
        addCallee(Addressed.pop_back_val());
    }
    return std::move(Called);
  }

private:
  void visit(const Stmt &S) {
    if (const auto *Lambda = dyn_cast<LambdaExpr>(&S))
      return append_range(Pending, Lambda->capture_inits());
    if (isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr, RequiresExpr>(S))
      return;
    append_range(Pending, S.children());
    addCode(impliedCode(S));
    if (const auto *Call = dyn_cast<CallExpr>(&S)) {
      CallsIndirectly |= !Call->getDirectCallee();
      addCallee(Call->getDirectCallee());
    } else if (const auto *Reference = dyn_cast<DeclRefExpr>(&S)) {
      Addressed.push_back(dyn_cast<FunctionDecl>(Reference->getDecl()));
    } else if (const auto *Construction = dyn_cast<CXXConstructExpr>(&S)) {
      addCallee(Construction->getConstructor());
    } else if (const auto *Inherited = dyn_cast<CXXInheritedCtorInitExpr>(&S)) {
      addCallee(Inherited->getConstructor());
    }
    if (const auto *Object = dyn_cast<Expr>(&S);
        isa<CXXConstructExpr, CXXInheritedCtorInitExpr, InitListExpr, CXXParenListInitExpr>(S))
      addUnnamedCallees(Object->getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl());
  }

  /// An object's destructor and virtual functions run though no call names them.
  void addUnnamedCallees(const CXXRecordDecl *Class) {
    if (Class)
      for (const CXXMethodDecl *Method : Class->methods())
        if (Method->isVirtual() || isa<CXXDestructorDecl>(Method))
          addCallee(Method);
  }

  SmallVector<const Stmt *> Pending;
  SmallVector<const FunctionDecl *> Addressed;
  llvm::DenseSet<const Decl *> Called;
  bool CallsIndirectly = false;
};

/// Whether code generation takes the variable's value from the constant evaluator. It does for
/// more than the language requires, and the evaluator fuses no product with a sum.
bool isInitialisedByCompiler(const VarDecl &Variable) {
  const Expr *Init = Variable.getInit();
  if (!Init || Init->isInstantiationDependent() || Variable.getType()->isDependentType() ||
      isa<ParmVarDecl>(Variable))
    return false;
  if (Variable.hasConstantInitialization())
    return true;
  if (Variable.hasGlobalStorage())
    return Variable.evaluateValue();
  const ASTContext &AST = Variable.getASTContext();
  QualType Type = Variable.getType();
  return (Type.isConstQualified() || !Type->isScalarType()) && Type.isTriviallyCopyableType(AST) &&
         Init->isEvaluatable(AST);
}

bool callsTemplateArgument(const Expr &Code) {
  return anyStatement(&Code, [&](const Stmt &S) {
    const auto *Call = dyn_cast<CallExpr>(&S);
    return Call && (isa<CXXUnresolvedConstructExpr>(Call->getCallee()->IgnoreParens()) ||
                    isa_and_nonnull<NonTypeTemplateParmDecl>(Call->getCalleeDecl()));
  });
}

class ConstantFinder : public ConstDynamicRecursiveASTVisitor {
public:
  explicit ConstantFinder(const SourceManager &SM) : SM(SM) {
    ShouldVisitTemplateInstantiations = true;
  }

  llvm::DenseSet<const Decl *> callees() {
    if (CallsTemplateArgument)
      for (const LambdaExpr *Lambda : Captureless)
        Calls.addCallee(Lambda->getCallOperator());
    return Calls.follow();
  }

private:
  bool TraverseDecl(const Decl *D) override {
    if (isa_and_nonnull<FunctionDecl, VarDecl, TypedefNameDecl, StaticAssertDecl>(D) &&
        SM.isInSystemHeader(D->getLocation()))
      return true;
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool VisitLambdaExpr(const LambdaExpr *Lambda) override {
    if (Lambda->capture_size() == 0)
      Captureless.push_back(Lambda);
    if (const FunctionTemplateDecl *Generic = Lambda->getDependentCallOperator())
      for (const FunctionDecl *Instance : Generic->specializations())
        if (Instances.insert(Instance).second)
          TraverseStmt(Instance->getBody());
    return true;
  }

  // Clang rejects such a function if it can never give a constant.
  bool VisitFunctionDecl(const FunctionDecl *Function) override {
    bool IsChecked = Function->isConstexpr() && Function->doesThisDeclarationHaveABody() &&
                     !Function->isTemplated() && !Function->isTemplateInstantiation();
    return add(IsChecked ? Function->getBody() : nullptr);
  }

  bool VisitVarDecl(const VarDecl *Variable) override {
    return add(isInitialisedByCompiler(*Variable) ? Variable->getInit() : nullptr);
  }

  bool VisitCallExpr(const CallExpr *Call) override {
    return add(Call->getBuiltinCallee() == Builtin::BI__builtin_constant_p ? Call : nullptr);
  }

  bool VisitConceptDecl(const ConceptDecl *D) override { return add(D->getConstraintExpr()); }
  bool VisitConstantExpr(const ConstantExpr *Constant) override { return add(Constant); }
  bool VisitArrayTypeLoc(ArrayTypeLoc Array) override { return add(Array.getSizeExpr()); }
  bool VisitStaticAssertDecl(const StaticAssertDecl *D) override { return add(D->getAssertExpr()); }

  bool TraverseTemplateArgumentLoc(const TemplateArgumentLoc &Argument) override {
    if (Argument.getArgument().getKind() == TemplateArgument::Expression)
      add(Argument.getSourceExpression());
    return ConstDynamicRecursiveASTVisitor::TraverseTemplateArgumentLoc(Argument);
  }

  /// A template's instantiations are visited too, and have their callees. But nothing is kept of
  /// the substitutions that choose an overload, which may ask whether `F{}()` is a constant.
  bool add(const Stmt *Code) {
    if (const auto *E = dyn_cast_or_null<Expr>(Code); !E || !E->isInstantiationDependent())
      Calls.addCode(Code);
    else
      CallsTemplateArgument |= callsTemplateArgument(*E);
    return true;
  }

  const SourceManager &SM;
  CallFollower Calls;
  SmallVector<const LambdaExpr *> Captureless;
  bool CallsTemplateArgument = false;
  llvm::DenseSet<const Decl *> Instances;
};

bool saysConstexpr(const Unit &U, const CXXMethodDecl &Operator) {
  ArrayRef<Token> Head =
      U.Seen.tokens(Operator.getParent()->getLocation(), Operator.getBody()->getBeginLoc());
  return any_of(Head, [](const Token &Tok) { return Tok.is(tok::kw_constexpr); });
}

} // namespace

bool mustStayConstexpr(Unit &U, const FunctionDecl &Function) {
  if (!Function.isConstexpr())
    return false;
  if (!isLambdaCallOperator(&Function) || Function.isImmediateFunction() ||
      saysConstexpr(U, cast<CXXMethodDecl>(Function)))
    return true;
  if (!U.ConstantCallees) {
    ConstantFinder Finder(U.SM);
    Finder.TraverseAST(U.AST);
    U.ConstantCallees = Finder.callees();
  }
  return U.ConstantCallees->contains(Function.getCanonicalDecl());
}

} // namespace pcc
