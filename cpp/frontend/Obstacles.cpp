// Finds the constructs that would change their meaning, or not compile, in a copy of the loop that
// is a function of its own.
#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

bool usesFrame(const CallExpr &Call, const SourceManager &SM) {
  switch (Call.getBuiltinCallee()) {
  case Builtin::BIalloca:
  case Builtin::BI__builtin_alloca:
  case Builtin::BI__builtin_alloca_uninitialized:
  case Builtin::BI__builtin_alloca_with_align:
  case Builtin::BI__builtin_alloca_with_align_uninitialized:
  case Builtin::BI__builtin_frame_address:
  case Builtin::BI__builtin_return_address:
  case Builtin::BI__builtin_va_start:
  case Builtin::BI__builtin_c23_va_start:
    return true;
  // These answer by what the optimiser knows. System headers use them only to pick a faster way.
  case Builtin::BI__builtin_constant_p:
  case Builtin::BI__builtin_object_size:
  case Builtin::BI__builtin_dynamic_object_size:
    return !SM.isInSystemMacro(Call.getBeginLoc());
  default:
    return Call.getCalleeDecl() && Call.getCalleeDecl()->hasAttr<ReturnsTwiceAttr>();
  }
}

std::optional<Obstacle> checkFunction(Unit &U, const FunctionDecl &Function) {
  SourceLocation Place = Function.getLocation();
  if (mustStayConstexpr(U, Function))
    return Obstacle{Reason::ConstexprFunction, Place};
  if (isa<CoroutineBodyStmt>(Function.getBody()))
    return Obstacle{Reason::Coroutine, Place};
  for (const Attr *Attribute : Function.attrs())
    if (isa<TargetAttr, TargetClonesAttr, TargetVersionAttr, CPUSpecificAttr, OptimizeNoneAttr,
            NoSanitizeAttr, NoBuiltinAttr, OMPDeclareSimdDeclAttr, OMPDeclareTargetDeclAttr>(
            Attribute))
      return Obstacle{Reason::FunctionAttribute, Place, Attribute->getSpelling()};
  // `#pragma clang attribute` would give the variables of generated code a cleanup too. Such an
  // attribute is not among the tokens of the function.
  for (const Decl *D : Function.decls())
    if (const auto *Cleanup = D->getAttr<CleanupAttr>();
        Cleanup && U.Seen.tokensFrom(Cleanup->getLocation()).empty())
      return Obstacle{Reason::FunctionAttribute, Place, Cleanup->getSpelling()};
  return std::nullopt;
}

/// The statement that a `break` in a loop or a `switch` may stand in.
const Stmt *breakableBody(const Stmt &S) {
  SmallVector<const Stmt *> Children(S.children());
  if (isa<ForStmt, CXXForRangeStmt, WhileStmt, SwitchStmt>(S))
    return Children.back();
  return isa<DoStmt>(S) ? Children.front() : nullptr;
}

/// A `break` or `continue` that may leave code, which only a statement expression lets it do.
const Stmt *findJumpOut(const Stmt *Code) {
  llvm::DenseSet<const Stmt *> Bound;
  const Stmt *Found = nullptr;
  forEachStatement(Code, [&](const Stmt &S) {
    forEachStatement(breakableBody(S), [&](const Stmt &Inner) {
      if (isa<BreakStmt>(Inner) || (isa<ContinueStmt>(Inner) && !isa<SwitchStmt>(S)))
        Bound.insert(&Inner);
    });
    if (isa<LoopControlStmt>(S) && !Bound.contains(&S))
      Found = &S;
  });
  return Found;
}

/// What runs once before the first test is put in a `do` statement, which binds jumps and ends the
/// scope of declarations.
std::optional<Obstacle> checkStart(const Loop &L, const LangOptions &Language) {
  SmallVector<const Stmt *, 4> Repeated = L.repeatedParts();
  for (const Stmt *Part : L.Statement.children())
    if (const Stmt *Jump = is_contained(Repeated, Part) ? nullptr : findJumpOut(Part))
      return Obstacle{Reason::EarlyExit, Jump->getBeginLoc()};

  // In C89 a `for` opens no scope, so code after it can name what it declares.
  const auto *For = dyn_cast<ForStmt>(&L.Statement);
  const auto *Declared = For ? dyn_cast_or_null<DeclStmt>(For->getInit()) : nullptr;
  if (!Declared || Language.C99 || Language.CPlusPlus)
    return std::nullopt;
  auto CountUses = [&](const Stmt *Code) {
    unsigned Uses = 0;
    forEachUse(Code, Use::Discard, [&](const DeclRefExpr &Reference, Use) {
      Uses += is_contained(Declared->decls(), Reference.getDecl());
    });
    return Uses;
  };
  if (CountUses(L.Owner.Function.getBody()) != CountUses(For))
    return Obstacle{Reason::LoopForm, Declared->getBeginLoc()};
  return std::nullopt;
}

/// Clang heeds a pragma on rounding or exceptions by making the whole function strict. It makes a
/// region strict only if its flags do, and otherwise folds and hoists the operations in it.
std::optional<Obstacle> checkFloatEnvironment(const Loop &L, const LangOptions &Language) {
  const FunctionDecl &Function = L.Owner.Function;
  if (!(Function.UsesFPIntrin() || Function.hasAttr<StrictFPAttr>()))
    return std::nullopt;
  FPOptions Usual = FPOptions::defaultWithoutTrailingStorage(Language);
  bool Computes = false;
  for (const Stmt *Part : L.repeatedParts())
    forEachStatement(Part, [&](const Stmt &S) {
      const auto *E = dyn_cast<Expr>(&S);
      Computes |= isa<CallExpr, CXXConstructExpr>(S) ||
                  (E && !E->getType().isNull() && E->getType()->hasFloatingRepresentation());
    });
  if (Computes && !Usual.isFPConstrained())
    return Obstacle{Reason::FenvPragma};
  return std::nullopt;
}

/// In a lambda with a copy of its object, `this` is as const as the lambda. In a region there,
/// clang makes it as const as the member function around the lambda.
std::optional<Obstacle> checkThis(const Loop &L) {
  const DeclContext *Outer = &L.Owner.Function;
  while (isLambdaCallOperator(Outer))
    Outer = getLambdaAwareParentOfDeclContext(const_cast<DeclContext *>(Outer));
  const auto *Method = dyn_cast<CXXMethodDecl>(Outer);
  std::optional<Obstacle> Found;
  for (const Stmt *Part : L.repeatedParts())
    forEachStatement(Outer == &L.Owner.Function ? nullptr : Part, [&](const Stmt &S) {
      const auto *This = dyn_cast<CXXThisExpr>(&S);
      if (This &&
          This->getType()->getPointeeType().isConstQualified() != (Method && Method->isConst()))
        Found = Obstacle{Reason::CapturedVariable, This->getLocation(), "this"};
    });
  return Found;
}

class BodyChecker {
public:
  BodyChecker(const Unit &U, const Loop &L) : U(U), L(L) {}

  std::optional<Obstacle> check(json::Array &LocalLabels) {
    for (const Stmt *Part : L.repeatedParts())
      Pending.push_back({Part, false, false, Part == L.repeatedParts().back()});
    std::reverse(Pending.begin(), Pending.end());
    while (!Pending.empty()) {
      Scope Next = Pending.pop_back_val();
      if (!Next.S)
        continue;
      if (std::optional<Obstacle> Found = checkStatement(Next))
        return Found;
      enter(Next);
    }

    llvm::DenseMap<const LabelDecl *, unsigned> JumpsInside;
    for (const GotoStmt *Goto : Gotos) {
      if (!llvm::is_contained(Labels, Goto->getLabel()->getStmt()))
        return Obstacle{Reason::EarlyExit, Goto->getBeginLoc()};
      ++JumpsInside[Goto->getLabel()];
    }
    for (const LabelStmt *Label : Labels) {
      if (JumpsInside.lookup(Label->getDecl()) != L.Owner.Jumps.lookup(Label->getDecl()))
        return Obstacle{Reason::JumpIntoLoop, Label->getBeginLoc()};
      if (!AlreadyLocal.contains(Label->getDecl()) &&
          !llvm::is_contained(Names, StringRef(Label->getName()))) {
        Names.push_back(Label->getName());
        LocalLabels.push_back(bytes(Label->getName()));
      }
    }
    return std::nullopt;
  }

private:
  /// A statement, and which jumps in it stay inside the loop.
  struct Scope {
    const Stmt *S;
    bool MayBreak, InSwitch, InBody;
  };

  void enter(const Scope &Outer) {
    SmallVector<const Stmt *> Children(Outer.S->children());
    if (const auto *Lambda = dyn_cast<LambdaExpr>(Outer.S))
      llvm::erase(Children, Lambda->getBody());
    const Stmt *Body = breakableBody(*Outer.S);
    for (const Stmt *Child : llvm::reverse(Children))
      Pending.push_back({Child, Outer.MayBreak || Child == Body,
                         Outer.InSwitch || isa<SwitchStmt>(Outer.S), Outer.InBody});
  }

  std::optional<Obstacle> checkStatement(const Scope &In) {
    const Stmt *S = In.S;
    SourceLocation Place = S->getBeginLoc();
    if (isa<ReturnStmt, IndirectGotoStmt>(S) || (isa<BreakStmt>(S) && !In.MayBreak))
      return Obstacle{Reason::EarlyExit, Place};
    if (const auto *Jump = dyn_cast<LoopControlStmt>(S))
      if (Jump->hasLabelTarget() || !In.InBody)
        return Obstacle{Reason::EarlyExit, Place};
    if ((isa<SwitchCase>(S) && !In.InSwitch) || (isa<LabelStmt>(S) && !In.InBody))
      return Obstacle{Reason::JumpIntoLoop, Place};
    if (isa<OMPExecutableDirective>(S))
      return Obstacle{Reason::UserOpenMP, Place};
    if (isa<AsmStmt>(S))
      return Obstacle{Reason::InlineAsm, Place};
    if (const auto *Call = dyn_cast<CallExpr>(S); Call && usesFrame(*Call, U.SM))
      return Obstacle{Reason::FrameBuiltin, Place};
    // Unlike the function's other names, the mangled one is empty in a region.
    if (const auto *Name = dyn_cast<PredefinedExpr>(S);
        Name && Name->getIdentKind() == PredefinedIdentKind::FuncDName)
      return Obstacle{Reason::FrameBuiltin, Place};
    if (isa<BlockExpr>(S))
      return Obstacle{Reason::LocalType, Place};
    if (const auto *Lambda = dyn_cast<LambdaExpr>(S))
      return checkMethod(Lambda->getBody());
    if (const auto *Goto = dyn_cast<GotoStmt>(S))
      Gotos.push_back(Goto);
    if (const auto *Label = dyn_cast<LabelStmt>(S))
      Labels.push_back(Label);
    if (const auto *Declarations = dyn_cast<DeclStmt>(S))
      AlreadyLocal.insert_range(make_filter_range(Declarations->decls(), llvm::IsaPred<LabelDecl>));
    return checkDeclarations(*S);
  }

  std::optional<Obstacle> checkDeclarations(const Stmt &S) const {
    const auto *Declarations = dyn_cast<DeclStmt>(&S);
    if (!Declarations)
      return std::nullopt;
    for (const Decl *D : Declarations->decls()) {
      // Copies of a constant table differ only in their address.
      if (const auto *Variable = dyn_cast<VarDecl>(D); Variable && Variable->hasGlobalStorage())
        if (!Variable->isStaticLocal() ||
            !Variable->getType().isConstantStorage(U.AST, /*ExcludeCtor=*/true,
                                                   /*ExcludeDtor=*/false) ||
            !Variable->getInit() || Variable->getInit()->isValueDependent() ||
            !Variable->hasConstantInitialization() || L.Owner.Escaped.contains(Variable) ||
            U.Pinned.contains(Variable) || isSharedBetweenUnits(L.Owner.Function))
          return Obstacle{Reason::StaticInLoop, D->getLocation(), Variable->getNameAsString()};
      if (const auto *Class = dyn_cast<CXXRecordDecl>(D))
        for (const CXXMethodDecl *Method : Class->methods())
          if (std::optional<Obstacle> Found = checkMethod(Method->getBody()))
            return Found;
    }
    return std::nullopt;
  }

  std::optional<Obstacle> checkMethod(const Stmt *MethodBody) const {
    std::optional<Obstacle> Found;
    forEachStatement(MethodBody, [&](const Stmt &S) {
      if (!Found)
        Found = checkDeclarations(S);
    });
    return Found;
  }

  const Unit &U;
  const Loop &L;
  SmallVector<Scope> Pending;
  SmallVector<const GotoStmt *> Gotos;
  SmallVector<const LabelStmt *> Labels;
  SmallVector<StringRef> Names;
  llvm::DenseSet<const Decl *> AlreadyLocal; ///< By a `__label__` in the loop.
};

/// Whether an initialiser makes a temporary, also in a default argument, besides `Bound`.
bool hasTemporary(const Expr *Init, const Expr *Bound) {
  return anyStatement(Init, [&](const Stmt &S) {
    return hasTemporary(impliedCode(S), Bound) || (isa<MaterializeTemporaryExpr>(S) && &S != Bound);
  });
}

/// Says how the range's ends are found, so that the loop can be written out.
std::optional<Obstacle> describeRange(Unit &U, const CXXForRangeStmt &For, json::Object &Record) {
  const auto *Range = cast<VarDecl>(For.getRangeStmt()->getSingleDecl());
  const auto *Begin = cast<VarDecl>(For.getBeginStmt()->getSingleDecl());
  // From C++23 on, the loop keeps alive temporaries that a declaration would not.
  const auto *Full = dyn_cast<FullExpr>(Range->getInit());
  if (U.AST.getLangOpts().CPlusPlus23 &&
      hasTemporary(Range->getInit(), Full ? Full->getSubExpr() : Range->getInit()))
    return Obstacle{Reason::LoopForm, For.getColonLoc()};
  // In a declaration, a comma would start another.
  const auto *Comma = dyn_cast<BinaryOperator>(Range->getInit()->IgnoreImplicit());
  const auto *Overloaded = dyn_cast<CXXOperatorCallExpr>(Range->getInit()->IgnoreImplicit());
  if ((Comma && Comma->isCommaOp()) || (Overloaded && Overloaded->getOperator() == OO_Comma) ||
      Range->getType()->isVariablyModifiedType())
    return Obstacle{Reason::LoopForm, For.getColonLoc()};

  if (U.isRedefined("auto", For.getColonLoc(), /*BeforeParenthesis=*/false))
    return Obstacle{Reason::RedefinedWord, {}, "auto"};
  StringRef Access = "array";
  if (!Range->getType().getNonReferenceType()->isArrayType()) {
    Access = "free";
    forEachStatement(Begin->getInit(), [&](const Stmt &S) {
      const auto *E = dyn_cast<Expr>(&S);
      const auto *Named = E ? dyn_cast_or_null<NamedDecl>(E->getReferencedDeclOfCallee()) : nullptr;
      if (Named && Named->isCXXClassMember() && Named->getNameAsString() == "begin")
        Access = "member";
    });
    for (StringRef Word : {"begin", "end"})
      if (U.isRedefined(Word, For.getColonLoc(), /*BeforeParenthesis=*/true))
        return Obstacle{Reason::RedefinedWord, {}, Word.str()};
  }
  Record["range"] = Access;
  return std::nullopt;
}

} // namespace

std::optional<Obstacle> describeControl(Unit &U, const Loop &L, json::Object &Record) {
  const Stmt &S = L.Statement;
  const auto *For = dyn_cast<ForStmt>(&S);
  const auto *While = dyn_cast<WhileStmt>(&S);
  const auto *RangeFor = dyn_cast<CXXForRangeStmt>(&S);
  Record["form"] = For ? "for" : While ? "while" : RangeFor ? "range-for" : "do";

  if (L.OptedOut.isValid())
    return Obstacle{Reason::OptedOut, L.OptedOut};
  if (L.InOpenMP)
    return Obstacle{Reason::UserOpenMP};
  if (U.Seen.WakingDirective.isValid())
    return Obstacle{Reason::DormantOpenMP, U.Seen.WakingDirective};
  if (std::optional<Obstacle> Found = checkFunction(U, L.Owner.Function))
    return Found;
  if (U.Retargeted.contains(L.Owner.Function.getCanonicalDecl()))
    return Obstacle{Reason::FunctionAttribute, {}, "target"};
  if (isa<DoStmt>(S) || (For && For->getConditionVariable()) ||
      (While && While->getConditionVariable()))
    return Obstacle{Reason::LoopForm, S.getBeginLoc()};

  json::Array Labels;
  if (std::optional<Obstacle> Found = BodyChecker(U, L).check(Labels))
    return Found;
  if (std::optional<Obstacle> Found = checkStart(L, U.AST.getLangOpts()))
    return Found;
  if (std::optional<Obstacle> Found = checkLocalTypes(U, L))
    return Found;
  if (std::optional<Obstacle> Found = checkFloatEnvironment(L, U.AST.getLangOpts()))
    return Found;
  if (std::optional<Obstacle> Found = checkThis(L))
    return Found;
  Record["labels"] = std::move(Labels);
  if (RangeFor && RangeFor->getBeginStmt() && !L.Owner.Function.isDependentContext())
    return describeRange(U, *RangeFor, Record);
  return std::nullopt;
}

} // namespace pcc
