// The facts that `irgraph annotate` needs to write a pragma: a loop's header, and the types and
// uses of its variables. irgraph/tools/annotate/source.py documents the fields.
#include "Sites.h"

#include "clang/AST/RecordLayout.h"

using namespace clang;

namespace pcc {
namespace {

/// Compilers expand macros in a directive, and these are all the words that we put in one.
constexpr StringRef DirectiveWords =
    "omp parallel for if private firstprivate lastprivate reduction linear collapse schedule "
    "static dynamic guided monotonic min max acc loop copy copyin copyout data size get long "
    "double";

/// An operator's use, whether it is built in or overloaded.
struct Operation {
  explicit Operation(const Stmt *S) {
    const auto *E = dyn_cast_or_null<Expr>(S);
    E = E ? E->IgnoreImplicit() : nullptr;
    if (const auto *Unary = dyn_cast_or_null<UnaryOperator>(E))
      set(UnaryOperator::getOpcodeStr(Unary->getOpcode()), Unary->getSubExpr(), nullptr);
    else if (const auto *Binary = dyn_cast_or_null<BinaryOperator>(E))
      set(Binary->getOpcodeStr(), Binary->getLHS(), Binary->getRHS());
    else if (const auto *Rewritten = dyn_cast_or_null<CXXRewrittenBinaryOperator>(E))
      set(Rewritten->getOpcodeStr(), Rewritten->getLHS(), Rewritten->getRHS());
    else if (const auto *Call = dyn_cast_or_null<CXXOperatorCallExpr>(E))
      set(getOperatorSpelling(Call->getOperator()), Call->getArg(0),
          Call->isInfixBinaryOp() ? Call->getArg(1) : nullptr);
  }
  void set(StringRef S, const Expr *L, const Expr *R) { Sign = S, Left = L, Right = R; }
  bool is(std::initializer_list<StringRef> Signs) const { return llvm::is_contained(Signs, Sign); }
  bool assigns() const {
    return is({"++", "--"}) || (Sign.ends_with("=") && !is({"<=", ">=", "==", "!="}));
  }

  StringRef Sign;
  const Expr *Left = nullptr, *Right = nullptr;
};

const VarDecl *variableOf(const Expr *E) {
  const auto *Name = E ? dyn_cast<DeclRefExpr>(E->IgnoreImplicit()) : nullptr;
  return Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
}

const FunctionDecl *calleeOf(const Stmt &S) {
  if (const auto *Construction = dyn_cast<CXXConstructExpr>(&S))
    return Construction->getConstructor();
  return isa<CallExpr>(S) ? cast<CallExpr>(S).getDirectCallee() : nullptr;
}

/// What a stretch of code declares and names.
struct NameFinder : ConstDynamicRecursiveASTVisitor {
  bool VisitNamedDecl(const NamedDecl *D) override {
    Declared[D->getDeclName()].push_back(D);
    if (const auto *Variable = dyn_cast<VarDecl>(D);
        Variable && Variable->isFileVarDecl() && D->isUsed() && D->getIdentifier())
      UsedGlobals.insert(D->getDeclName());
    if (const auto *Using = dyn_cast<UsingDirectiveDecl>(D))
      Imported.insert(Using->getNominatedNamespace()->getPrimaryContext());
    return true;
  }
  bool VisitDeclRefExpr(const DeclRefExpr *Name) override {
    if (const auto *Variable = dyn_cast<VarDecl>(Name->getDecl());
        Variable && !Name->hasQualifier())
      ++Mentions[Variable];
    return true;
  }
  bool VisitCXXThisExpr(const CXXThisExpr *Object) override {
    This = Object->getType();
    return true;
  }

  llvm::DenseMap<DeclarationName, SmallVector<const NamedDecl *, 1>> Declared;
  llvm::MapVector<const VarDecl *, unsigned> Mentions;
  llvm::SetVector<DeclarationName> UsedGlobals;
  llvm::DenseSet<const DeclContext *> Imported;
  QualType This;
};

class Describer {
public:
  explicit Describer(Unit &U) : U(U), AST(U.AST) {}

  json::Object list() {
    Everywhere.TraverseAST(AST);
    auto Describe = [&](const Loop &L) { describe(L); };
    U.OnLoop = Describe;
    json::Object Listing = listSites(U);
    SourceLocation Line = U.Seen.LastLineNumber;
    Listing["annotate"] =
        json::Object{{"loops", std::move(Loops)},
                     {"types", std::move(Types)},
                     {"last_line_number", Line.isValid() ? U.SM.getFileOffset(Line) : 0}};
    return Listing;
  }

private:
  void describe(const Loop &L) {
    SourceLocation Begin = L.Statement.getBeginLoc();
    if (!U.SM.isWrittenInMainFile(Begin))
      return;
    json::Array Before, Inside, Macros;
    size_t First = U.Seen.indexOf(Begin), Last = U.Seen.indexOf(L.Statement.getEndLoc());
    for (const auto &[Next, Word] : U.Seen.Pragmas)
      if (First <= Next && Next <= Last)
        (Next == First ? Before : Inside).push_back(bytes(Word));
    // Clang drops an attribute that it does not know, such as `[[omp::directive(...)]]`.
    if (L.Attributes || std::prev(U.Seen.tokensFrom(Begin).begin())->is(tok::r_square))
      Before.push_back("attribute");
    for (StringRef Word : llvm::split(DirectiveWords, ' '))
      if (U.isRedefined(Word, Begin, /*BeforeParenthesis=*/true))
        Macros.push_back(Word);
    json::Object Record{{"begin", U.SM.getFileOffset(Begin)},
                        {"pragmas", std::move(Before)},
                        {"inner_pragmas", std::move(Inside)}};
    if (!L.Owner.Function.isDependentContext()) {
      Record["symbols"] = json::Array(llvm::map_range(U.symbols(L.Owner.Function), bytes));
      Record["macros"] = std::move(Macros);
      describeNames(L, Record);
      if (const auto *For = dyn_cast<ForStmt>(&L.Statement))
        Record["header"] = header(*For);
      else if (const auto *For = dyn_cast<CXXForRangeStmt>(&L.Statement); For && !For->getInit())
        Record["header"] = json::Object{
            {"range", expression(For->getRangeInit())},
            {"start", reads({For->getRangeStmt(), For->getBeginStmt(), For->getEndStmt()})}};
    }
    Loops.push_back(std::move(Record));
  }

  void describeNames(const Loop &L, json::Object &Record) {
    if (std::exchange(Owner, &L.Owner.Function) != &L.Owner.Function)
      InOwner.emplace().TraverseDecl(Owner);
    Facts = &L.Owner;
    NameFinder InLoop;
    InLoop.TraverseStmt(&L.Statement);
    const auto *For = dyn_cast<ForStmt>(&L.Statement);
    const auto *Init = For ? dyn_cast_or_null<DeclStmt>(For->getInit()) : nullptr;
    json::Object Variables;
    bool InObject = !InLoop.This.isNull();
    for (auto [Variable, Count] : InLoop.Mentions) {
      if (llvm::is_contained(InLoop.Declared.lookup(Variable->getDeclName()), Variable) &&
          !(Init && llvm::is_contained(Init->decls(), Variable)))
        continue;
      InObject |= Variable->hasLocalStorage() && Variable->getDeclContext() != Owner;
      json::Object Uses = variable(*Variable);
      Uses["outside"] = !isOwn(*Variable) || InOwner->Mentions.lookup(Variable) != Count;
      Uses["escapes"] = escapes(*Variable);
      Variables[bytes(Variable->getNameAsString())] = std::move(Uses);
    }
    if (!InLoop.This.isNull())
      Variables["this"] = json::Object{{"type", type(InLoop.This)}};
    Record["variables"] = std::move(Variables);
    Record["in_object"] = InObject;
    json::Object Others;
    for (DeclarationName Name : Everywhere.UsedGlobals)
      if (const VarDecl *Global = soleGlobal(Name, L.Statement.getBeginLoc()))
        Others[bytes(Global->getName())] = variable(*Global);
    // Legality has made sure that the name of a local finds it, if the loop's guard needs that.
    for (const auto &[Name, Same] : InOwner->Declared)
      if (const auto *Local = dyn_cast<VarDecl>(Same[0]);
          Local && Same.size() == 1 && Local->getIdentifier() && isOwn(*Local) &&
          !U.isRedefined(Local->getName(), L.Statement.getBeginLoc(), /*BeforeParenthesis=*/false))
        Others[bytes(Local->getName())] = variable(*Local);
    Record["others"] = std::move(Others);
  }

  /// The global variable that a name is sure to mean at the loop. Clang's scopes are gone by now,
  /// so any other declaration that might be in scope counts against it.
  const VarDecl *soleGlobal(DeclarationName Name, SourceLocation At) const {
    const VarDecl *Global = nullptr;
    for (const NamedDecl *D : Everywhere.Declared.lookup(Name)) {
      const auto *Variable = dyn_cast<VarDecl>(D);
      if (!Global && Variable && Variable->isFileVarDecl() && isOpen(*D->getDeclContext()))
        Global = Variable;
      else if (!declaresSameEntity(Global, D) && mayBeInScope(*D, At))
        return nullptr;
    }
    if (!Global || Global->isTemplated() ||
        U.SM.isBeforeInTranslationUnit(At, Global->getLocation()) ||
        U.isRedefined(Global->getName(), At, /*BeforeParenthesis=*/false))
      return nullptr;
    for (const DeclContext *Scope = Owner; Scope; Scope = Scope->getParent())
      if (const auto *Class = dyn_cast<CXXRecordDecl>(Scope);
          Class && Class != Global->getDeclContext() && Class->hasMemberName(Name))
        return nullptr;
    return Global;
  }

  bool mayBeInScope(const NamedDecl &D, SourceLocation At) const {
    if (D.isTemplateParameter())
      return Owner->isTemplateInstantiation() && !U.SM.isInSystemHeader(D.getLocation());
    if (const auto *Local = cast_or_null<Decl>(D.getParentFunctionOrMethod(/*LexicalParent=*/true)))
      return U.SM.isPointWithin(At, Local->getBeginLoc(), Local->getEndLoc());
    return isOpen(*D.getDeclContext()) && !isa<ParmVarDecl, TagDecl>(D);
  }

  /// Whether the loop's function may use the names of a scope without qualifying them.
  bool isOpen(const DeclContext &Scope) const {
    const auto *Space = dyn_cast<NamespaceDecl>(&Scope);
    if (Scope.isTransparentContext() ||
        (Space && (Space->isAnonymousNamespace() || Space->isInline())))
      return isOpen(*Scope.getParent());
    return Scope.Encloses(Owner) || Everywhere.Imported.contains(Scope.getPrimaryContext());
  }

  /// Whether it lives in the frame of the loop's function, and only statements can use it.
  bool isOwn(const VarDecl &Variable) const {
    return Variable.hasLocalStorage() && Variable.getDeclContext() == Owner &&
           !Variable.getType()->isReferenceType() && !Variable.hasAttr<CleanupAttr>();
  }

  bool escapes(const VarDecl &Variable) const {
    return !isOwn(Variable) || !Variable.getType()->isScalarType() ||
           Facts->Escaped.contains(&Variable);
  }

  json::Object variable(const VarDecl &Variable) {
    return json::Object{
        {"type", type(Variable.getMostRecentDecl()->getType().getNonReferenceType())},
        {"symbol", Variable.hasLocalStorage() ? "" : bytes(U.symbols(Variable).front())}};
  }

  /// Null unless it has OpenMP's canonical form.
  json::Value header(const ForStmt &For) {
    Operation Init(For.getInit()), Test(For.getCond()), Step(For.getInc());
    const VarDecl *Counter = Init.is({"="}) ? variableOf(Init.Left) : nullptr;
    const Expr *Start = Init.Right;
    const auto *Declaration = dyn_cast_or_null<DeclStmt>(For.getInit());
    if (Declaration && Declaration->isSingleDecl())
      if ((Counter = dyn_cast<VarDecl>(Declaration->getSingleDecl())))
        Start = Counter->getInitStyle() == VarDecl::CInit ? Counter->getInit() : nullptr;
    if (!Counter || !Start || isa<InitListExpr>(Start) || variableOf(Step.Left) != Counter)
      return nullptr;
    bool Mirrored = variableOf(Test.Left) != Counter;
    if (Mirrored)
      std::swap(Test.Left, Test.Right);
    bool Restates = Step.is({"="});
    if (Restates)
      Step = Operation(Step.Right);
    if (!Test.is({"<", "<=", ">", ">=", "!="}) || variableOf(Test.Left) != Counter ||
        variableOf(Step.Left) != Counter ||
        !(Restates ? Step.is({"+", "-"}) && Step.Right : Step.is({"++", "--", "+=", "-="})))
      return nullptr;

    bool IsSet = anyStatement(For.getBody(), [&](const Stmt &S) {
      Operation Change(&S);
      return Change.assigns() && variableOf(Change.Left->IgnoreParens()) == Counter;
    });
    const auto *Begin = dyn_cast<CXXMemberCallExpr>(Start->IgnoreUnlessSpelledInSource());
    return json::Object{
        {"counter", bytes(Counter->getName())},
        {"declares", Declaration != nullptr},
        {"first", expression(Start)},
        {"range", expression(Begin ? Begin->getImplicitObjectArgument() : nullptr)},
        {"comparison", Test.Sign},
        {"mirrored", Mirrored},
        {"bound", expression(Test.Right)},
        {"step", expression(Step.Right)},
        {"adds", Step.Sign.starts_with("+")},
        {"is_set", IsSet},
        // Legality has judged the calls in the bound, since the serial loop repeats them too.
        {"has_effects",
         hasEffects(Start, true) || hasEffects(Step.Right, true) || hasEffects(Test.Right, false)},
        {"start", reads({Start})},
        {"test", reads({For.getCond()})}};
  }

  /// Whether evaluating it again could change something. With `CountsCalls`, a call counts unless
  /// it looks like a query; the summaries of those are checked later.
  static bool hasEffects(const Expr *E, bool CountsCalls) {
    return anyStatement(E, [&](const Stmt &S) {
      const FunctionDecl *Callee = calleeOf(S);
      bool IsQuery =
          Callee && (Callee->getIdentifier()
                         ? llvm::is_contained({"min", "max", "size", "data", "begin", "cbegin"},
                                              Callee->getName())
                         : Callee->getOverloadedOperator() != OO_Call);
      return Operation(&S).assigns() || (CountsCalls && isa<CallExpr>(S) && !IsQuery) ||
             isa<StmtExpr, VAArgExpr, AtomicExpr, CXXNewExpr, CXXDeleteExpr, LambdaExpr,
                 CXXTemporaryObjectExpr, CompoundLiteralExpr, CXXThrowExpr>(S);
    });
  }

  /// Its tokens after macros are expanded, its text if it has one of its own, and its type.
  json::Value expression(const Expr *E) {
    if (!E)
      return nullptr;
    json::Array Words;
    for (const Token &Tok : U.Seen.tokens(E->getBeginLoc(), E->getEndLoc()))
      Words.push_back(bytes(U.PP.getSpelling(Tok)));
    QualType Type = E->IgnoreParenImpCasts()->getType();
    if (AST.isPromotableIntegerType(Type))
      Type = AST.getPromotedIntegerType(Type);
    StringRef Text = Lexer::getSourceText(CharSourceRange::getTokenRange(E->getSourceRange()), U.SM,
                                          AST.getLangOpts());
    return json::Object{{"words", std::move(Words)},
                        {"text", bytes(Text)},
                        {"type", type(Type)},
                        {"value_type", type(AST.getAdjustedParameterType(Type))}};
  }

  /// What the code loads and calls.
  json::Object reads(std::initializer_list<const Stmt *> Code) {
    json::Array Loads, Calls;
    auto Read = [&](const Expr *E) {
      const VarDecl *Variable = variableOf(E->IgnoreParens());
      bool IsDirect = Variable && !Variable->getType()->isReferenceType() &&
                      (!Variable->hasLocalStorage() || Variable->getDeclContext() == Owner);
      if (!IsDirect)
        Loads.push_back(json::Array{"", type(E->getType()), true});
      else if (!Variable->getType().isConstQualified())
        Loads.push_back(
            json::Array{bytes(Variable->getName()), type(E->getType()), escapes(*Variable)});
    };
    for (const Stmt *Part : Code)
      forEachStatement(Part, [&](const Stmt &S) {
        const auto *Cast = dyn_cast<CastExpr>(&S);
        if (Cast &&
            llvm::is_contained({CK_LValueToRValue, CK_LValueToRValueBitCast}, Cast->getCastKind()))
          Read(Cast->getSubExpr());
        const auto *Copy = dyn_cast<CXXConstructExpr>(&S);
        if (Copy && Copy->getNumArgs() && Copy->getArg(0)->isLValue())
          Read(Copy->getArg(0));
        // A store of any type may change a bit-field or a member of a union, as it may a `char`.
        const auto *Member = dyn_cast<MemberExpr>(&S);
        const auto *Field = Member ? dyn_cast<FieldDecl>(Member->getMemberDecl()) : nullptr;
        const auto *Method = dyn_cast_or_null<CXXMethodDecl>(calleeOf(S));
        if ((Field && (Field->isBitField() || Field->getParent()->isUnion())) ||
            (isa<CallExpr>(S) && (!calleeOf(S) || (Method && Method->isVirtual()))))
          Loads.push_back(json::Array{"", type(AST.CharTy), true});
        if (const FunctionDecl *Callee = calleeOf(S))
          Calls.push_back(bytes(U.symbols(*Callee).back()));
      });
    return json::Object{{"loads", std::move(Loads)}, {"calls", std::move(Calls)}};
  }

  static StringRef kindOf(const Type &T) {
    if (T.isEnumeralType())
      return "enum";
    if (T.isBooleanType())
      return "bool";
    if (T.isIntegerType() && !T.isBitIntType())
      return T.isSignedIntegerType() ? "signed" : "unsigned";
    if (T.isPointerOrReferenceType())
      return "pointer";
    return T.isRealFloatingType() ? "float"
           : T.isArrayType()      ? "array"
           : T.isRecordType()     ? "record"
                                  : "other";
  }

  /// Its index in the table of types.
  size_t type(QualType Qualified) {
    const Type *T = Qualified.getCanonicalType().getTypePtr();
    auto [Known, IsNew] = TypeIndices.try_emplace(T, Types.size());
    size_t Index = Known->second;
    if (!IsNew)
      return Index;
    Types.push_back(nullptr);
    bool IsSized = !T->isIncompleteType() && !T->isDependentType() && T->isConstantSizeType() &&
                   !T->isUndeducedType() && !T->isPlaceholderType();
    json::Object Record{{"kind", kindOf(*T)},
                        {"size", IsSized ? AST.getTypeSize(T) / 8 : 0},
                        {"is_reference", T->isReferenceType()}};
    if (T->isArrayType())
      Record["target"] = type(T->getAsArrayTypeUnsafe()->getElementType());
    else if (T->isPointerOrReferenceType())
      Record["target"] = type(T->getPointeeType());
    else if (IsSized && T->isRecordType())
      describeRecord(*T->getAsRecordDecl(), Record);
    Types[Index] = std::move(Record);
    return Index;
  }

  void describeRecord(const RecordDecl &Fields, json::Object &Record) {
    const ASTRecordLayout &Layout = AST.getASTRecordLayout(&Fields);
    json::Array Members;
    bool IsOpaque = Fields.isUnion();
    if (const auto *Class = dyn_cast<CXXRecordDecl>(&Fields)) {
      for (const CXXBaseSpecifier &Base : Class->bases())
        if (const auto *Part = Base.getType()->getAsCXXRecordDecl();
            !Base.isVirtual() && !Part->isEmpty())
          Members.push_back(json::Array{"", Layout.getBaseClassOffset(Part).getQuantity(),
                                        type(Base.getType()),
                                        Base.getAccessSpecifier() == AS_public});
      IsOpaque |= Class->isDynamicClass();
      auto Assignments = Class->lookup(AST.DeclarationNames.getCXXOperatorName(OO_Equal));
      Record["runs_code"] = !Class->isTrivial() || Class->hasUserDeclaredConstructor() ||
                            !llvm::all_of(Assignments, std::mem_fn(&Decl::isImplicit));
      Record["overloads_address"] =
          Class->hasMemberName(AST.DeclarationNames.getCXXOperatorName(OO_Amp));
    }
    for (const FieldDecl *Field : Fields.fields()) {
      IsOpaque |= Field->isBitField();
      if (!Field->isBitField() && !Field->isZeroSize(AST))
        Members.push_back(json::Array{
            bytes(Field->getName()), AST.getFieldOffset(Field) / 8, type(Field->getType()),
            llvm::is_contained({AS_public, AS_none}, Field->getAccess())});
    }
    std::string Name;
    llvm::raw_string_ostream Out(Name);
    Fields.getNameForDiagnostic(Out, AST.getPrintingPolicy(), /*Qualified=*/false);
    Record["name"] = bytes(Name);
    Record["members"] = std::move(Members);
    Record["is_opaque"] = IsOpaque;
    Record["is_standard"] = Fields.isInStdNamespace();
  }

  Unit &U;
  ASTContext &AST;
  NameFinder Everywhere;
  llvm::DenseMap<const Type *, size_t> TypeIndices;
  json::Array Loops, Types;
  /// The function of the loop at hand, and what is known of it.
  const FunctionDecl *Owner = nullptr;
  const FunctionFacts *Facts = nullptr;
  std::optional<NameFinder> InOwner;
};

} // namespace

json::Object listSitesForAnnotate(Unit &U) { return Describer(U).list(); }

} // namespace pcc
