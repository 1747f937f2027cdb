// Finds every function and loop, and puts the records together.
#include "Sites.h"
#include "AlgorithmCalls.h"
#include "Nests.h"
#include "Recursions.h"

#include "clang/Lex/PreprocessorOptions.h"

using namespace clang;

namespace pcc {

static constexpr int FormatVersion = 1;

std::string bytes(StringRef Raw) {
  std::string Text;
  for (unsigned char Byte : Raw) {
    if (Byte >= 0x80)
      Text += static_cast<char>(0xC0 | Byte >> 6);
    Text += static_cast<char>(Byte < 0x80 ? Byte : 0x80 | (Byte & 0x3F));
  }
  return Text;
}

void forEachStatement(const Stmt *Root, llvm::function_ref<void(const Stmt &)> Visit) {
  // Generated expressions can be deeper than the stack.
  SmallVector<const Stmt *> Pending{Root};
  while (!Pending.empty()) {
    if (const Stmt *S = Pending.pop_back_val()) {
      Visit(*S);
      size_t Old = Pending.size();
      llvm::append_range(Pending, S->children());
      std::reverse(Pending.begin() + Old, Pending.end());
    }
  }
}

bool anyStatement(const Stmt *Root, llvm::function_ref<bool(const Stmt &)> Holds) {
  bool Found = false;
  forEachStatement(Root, [&](const Stmt &S) { Found = Found || Holds(S); });
  return Found;
}

const Expr *impliedCode(const Stmt &S) {
  if (const auto *Argument = dyn_cast<CXXDefaultArgExpr>(&S))
    return Argument->getExpr();
  if (const auto *Member = dyn_cast<CXXDefaultInitExpr>(&S))
    return Member->getExpr();
  if (const auto *List = dyn_cast<CXXParenListInitExpr>(&S))
    return List->getArrayFiller();
  const auto *List = dyn_cast<InitListExpr>(&S);
  return List ? List->getArrayFiller() : nullptr;
}

SmallVector<const Stmt *, 4> Loop::repeatedParts() const {
  if (const auto *For = dyn_cast<ForStmt>(&Statement))
    return {For->getCond(), For->getInc(), For->getBody()};
  if (const auto *For = dyn_cast<CXXForRangeStmt>(&Statement))
    return {For->getCond(), For->getInc(), For->getLoopVarStmt(), For->getBody()};
  return SmallVector<const Stmt *, 4>(Statement.children());
}

Unit::Unit(ASTContext &AST, Preprocessor &PP, const Trace &Seen)
    : AST(AST), PP(PP), SM(AST.getSourceManager()), Seen(Seen), Mangler(AST.createMangleContext()) {
}

unsigned Unit::fileIndex(SourceLocation Loc) {
  FileID File = SM.getFileID(Loc);
  auto Entry = Files.insert({SM.getFileEntryForID(File), File}).first;
  return Entry - Files.begin();
}

json::Array Unit::files() const {
  json::Array Records;
  for (auto [Entry, File] : Files) {
    OptionalFileEntryRef Ref = SM.getFileEntryRefForID(File);
    json::Array Names{bytes(Ref ? Ref->getName() : "<built-in>")};
    for (const std::string &Name : Seen.Names.lookup(Entry))
      Names.push_back(bytes(Name));
    Records.push_back(json::Object{{"names", std::move(Names)},
                                   {"text", bytes(SM.getBufferData(File))},
                                   {"modified", Entry ? Entry->getModificationTime() : 0}});
  }
  return Records;
}

json::Array Unit::position(SourceLocation Loc) const {
  PresumedLoc Place = SM.getPresumedLoc(Loc);
  if (Place.isInvalid())
    return json::Array{"", 0, 0};
  return json::Array{bytes(Place.getFilename()), Place.getLine(), Place.getColumn()};
}

json::Array Unit::part(SourceLocation From, SourceLocation To) const {
  PresumedLoc Place = SM.getPresumedLoc(From);
  return json::Array{SM.getFileOffset(From), SM.getFileOffset(To), Place.getLine(),
                     Place.getColumn()};
}

bool Unit::isRedefined(StringRef Word, SourceLocation Loc, bool BeforeParenthesis) const {
  const IdentifierInfo *Name = PP.getIdentifierInfo(Word);
  if (Name->isPoisoned())
    return true;
  const MacroInfo *Macro = PP.getMacroDefinitionAtLoc(Name, Loc).getMacroInfo();
  if (!Macro || Macro->isFunctionLike())
    return Macro && BeforeParenthesis;
  return Macro->getNumTokens() != 1 || Macro->getReplacementToken(0).getIdentifierInfo() != Name;
}

std::vector<std::string> Unit::symbols(const NamedDecl &D) {
  SmallVector<GlobalDecl, 3> Variants;
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&D))
    Variants = {{Constructor, Ctor_Base}, {Constructor, Ctor_Complete}};
  else if (const auto *Destructor = dyn_cast<CXXDestructorDecl>(&D))
    Variants = {{Destructor, Dtor_Base}, {Destructor, Dtor_Complete}};
  else if (const auto *Function = dyn_cast<FunctionDecl>(&D))
    Variants = {GlobalDecl(Function)};
  else
    Variants = {GlobalDecl(cast<VarDecl>(&D))};

  if (const auto *Variable = dyn_cast<VarDecl>(&D);
      Variable && Variable->isStaticLocal() && !AST.getLangOpts().CPlusPlus)
    if (const auto *Parent = dyn_cast_or_null<FunctionDecl>(D.getParentFunctionOrMethod()))
      return {symbols(*Parent).front() + "." + D.getNameAsString()};
  if (!Mangler->shouldMangleDeclName(&D))
    return {D.getNameAsString()};
  std::vector<std::string> Symbols;
  for (GlobalDecl Variant : Variants) {
    llvm::raw_string_ostream Out(Symbols.emplace_back());
    Mangler->mangleName(Variant, Out);
  }
  return Symbols;
}

namespace {

class Collector : public ConstDynamicRecursiveASTVisitor {
public:
  explicit Collector(Unit &U) : U(U) { ShouldVisitTemplateInstantiations = true; }

  bool TraverseDecl(const Decl *D) override {
    // Classes are entered all the same: the user may have specialised them.
    if (isa_and_nonnull<FunctionDecl>(D) && !isUsers(D->getLocation()) &&
        !hasUsersBody(*cast<FunctionDecl>(D)))
      return true;
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool VisitFunctionDecl(const FunctionDecl *Function) override {
    if (!Function->doesThisDeclarationHaveABody() || !hasUsersBody(*Function) ||
        !Visited.insert(Function).second)
      return true;
    if (!Limit)
      Limit = passedLimit(*Function, [&](const Stmt &S) { return isLoop(S); });
    if (Limit)
      return false;
    if (!Function->isDependentContext()) {
      listAccesses(U, *Function, Accesses);
      listRecursion(U, *Function, Recursions);
    }
    std::optional<FunctionFacts> Facts;
    findLoops(*Function, Facts);
    return true;
  }

  bool VisitLambdaExpr(const LambdaExpr *Lambda) override {
    VisitFunctionDecl(Lambda->getCallOperator());
    if (const FunctionTemplateDecl *Generic = Lambda->getDependentCallOperator())
      for (const FunctionDecl *Instance : Generic->specializations())
        if (!Visited.contains(Instance)) {
          VisitFunctionDecl(Instance);
          TraverseStmt(Instance->getBody());
        }
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *Reference) override {
    addGlobal(*Reference->getDecl());
    return true;
  }

  bool VisitMemberExpr(const MemberExpr *Member) override {
    addGlobal(*Member->getMemberDecl());
    return true;
  }

  json::Array Loops, Recursions, Accesses, Globals;
  std::optional<std::string> Limit;

private:
  bool isUsers(SourceLocation Loc) const {
    return Loc.isValid() && !U.SM.isInSystemHeader(U.SM.getExpansionLoc(Loc));
  }

  bool hasUsersBody(const FunctionDecl &Function) const {
    return Function.getBody() && isUsers(Function.getBody()->getBeginLoc());
  }

  void addGlobal(const ValueDecl &D) {
    const auto *Variable = dyn_cast<VarDecl>(&D);
    if (!(Variable ? Variable->hasGlobalStorage() : isa<FunctionDecl>(D)) || D.isTemplated() ||
        D.getType()->isDependentType() || D.getType()->isUndeducedType() || !D.isUsed() ||
        !Named.insert(D.getCanonicalDecl()).second)
      return;
    // A second declaration of a weak symbol would make the linker insist on a definition.
    bool Linkable = Variable && !Variable->isStaticLocal() && !Variable->getTLSKind() &&
                    (!Variable->isWeak() || Variable->getDefinition());
    for (const std::string &Symbol : U.symbols(D))
      Globals.push_back(json::Array{bytes(Symbol), bytes(D.getNameAsString()), Linkable});
  }

  /// `do { ... } while (0)` only groups statements.
  bool isLoop(const Stmt &S) const {
    if (const auto *Do = dyn_cast<DoStmt>(&S)) {
      bool Repeats = true;
      return Do->getCond()->isValueDependent() ||
             !Do->getCond()->EvaluateAsBooleanCondition(Repeats, U.AST) || Repeats;
    }
    return isa<ForStmt, CXXForRangeStmt, WhileStmt>(S);
  }

  void findLoops(const FunctionDecl &Function, std::optional<FunctionFacts> &Facts) {
    struct Visit {
      const Stmt *S, *Parent;
      bool InOpenMP;
      SourceLocation OptedOut;
    };
    llvm::DenseMap<SourceLocation, unsigned> LoopsAtPlace;
    std::optional<NestFinder> Nests;
    const Stmt *Body = Function.getBody();
    SmallVector<Visit> Pending{{Body, nullptr, false, OptedOutLambdas.lookup(Body->getBeginLoc())}};
    while (!Pending.empty()) {
      auto [S, Parent, InOpenMP, OptedOut] = Pending.pop_back_val();
      if (isa_and_nonnull<LambdaExpr>(S) && OptedOut.isValid())
        OptedOutLambdas[cast<LambdaExpr>(S)->getBody()->getBeginLoc()] = OptedOut;
      if (!S || isa<LambdaExpr>(S))
        continue;
      if (isLoop(*S) && isUsers(S->getBeginLoc())) {
        if (U.Seen.markAt(S->getBeginLoc()) == Mark::Serial)
          OptedOut = S->getBeginLoc();
        if (!Facts)
          Nests.emplace(U, Facts.emplace(Function));
        addLoop({*S, *Facts, dyn_cast_or_null<AttributedStmt>(Parent), InOpenMP, OptedOut},
                LoopsAtPlace[U.SM.getExpansionLoc(S->getBeginLoc())]++);
        if (json::Object &Record = *Loops.back().getAsObject(); !Record.get("obstacle"))
          Nests->describe(*S, Parent, Record);
      } else if (std::optional<AlgorithmCall> Call = listedCall(*S, *Body)) {
        bool IsMarked = U.Seen.markAt(S->getBeginLoc()) == Mark::Serial;
        addCall(*Call, *S, Function, IsMarked ? S->getBeginLoc() : OptedOut, InOpenMP,
                LoopsAtPlace[U.SM.getExpansionLoc(S->getBeginLoc())]++);
      } else if (!InOpenMP && !Function.isDependentContext()) {
        listSort(U, *S, OptedOut.isValid(), Recursions);
      }
      SmallVector<const Stmt *> Children(S->children());
      if (const auto *Captured = dyn_cast<CapturedStmt>(S))
        Children = {Captured->getCapturedStmt()};
      for (const Stmt *Child : llvm::reverse(Children))
        Pending.push_back(
            {Child, S, InOpenMP || isa<OMPExecutableDirective, CapturedStmt>(S), OptedOut});
    }
  }

  /// `irgraph annotate` has no use for calls. In a macro, one must not take a loop's position.
  std::optional<AlgorithmCall> listedCall(const Stmt &S, const Stmt &Body) const {
    std::optional<AlgorithmCall> Call = U.OnLoop ? std::nullopt : algorithmCalledBy(S);
    auto SharesPosition = [&](const Stmt &Other) {
      return isLoop(Other) &&
             U.SM.getExpansionLoc(Other.getBeginLoc()) == U.SM.getExpansionLoc(S.getBeginLoc());
    };
    return Call && S.getBeginLoc().isMacroID() && anyStatement(&Body, SharesPosition) ? std::nullopt
                                                                                      : Call;
  }

  void addCall(const AlgorithmCall &Call, const Stmt &S, const FunctionDecl &Function,
               SourceLocation OptedOut, bool InOpenMP, unsigned Ordinal) {
    json::Object Record = recordOf(S, Function, Ordinal);
    Record["form"] = "call";
    if (Call.IsLight)
      Record["bookkeeping"] = true;
    Obstacle Found{Call.IsLight ? Reason::LightAlgorithm : Reason::LibraryLoop, {}, Call.Name};
    if (OptedOut.isValid())
      Found = {Reason::OptedOut, OptedOut};
    else if (InOpenMP)
      Found = {Reason::UserOpenMP};
    else if (isa<CoroutineBodyStmt>(Function.getBody()))
      Found = {Reason::Coroutine};
    else if (Function.UsesFPIntrin() &&
             !FPOptions::defaultWithoutTrailingStorage(U.AST.getLangOpts()).isFPConstrained())
      Found = {Reason::FenvPragma};
    add(std::move(Record), Found);
  }

  /// The fields that a loop and a call have in common.
  json::Object recordOf(const Stmt &S, const FunctionDecl &Function, unsigned Ordinal) {
    CharSourceRange Extent = U.SM.getExpansionRange(S.getSourceRange());
    SourceLocation Begin = Extent.getBegin();
    json::Array Symbols;
    if (!Function.isDependentContext())
      for (const std::string &Symbol : U.symbols(Function))
        Symbols.push_back(bytes(Symbol));

    const FunctionDecl *Named = &Function;
    for (const DeclContext *Outer = Named; Outer && isLambdaCallOperator(Named);
         Outer = Outer->getParent())
      if (const auto *Enclosing = dyn_cast<FunctionDecl>(Outer))
        Named = Enclosing;
    return json::Object{{"file", U.fileIndex(Begin)},
                        {"begin", U.SM.getFileOffset(Begin)},
                        {"last", U.SM.getFileOffset(Extent.getEnd())},
                        {"ordinal", Ordinal},
                        {"line", U.SM.getSpellingLineNumber(Begin)},
                        {"position", U.position(Begin)},
                        {"function", bytes(Named->getNameAsString())},
                        {"signature", bytes(PredefinedExpr::ComputeName(
                                          PredefinedIdentKind::PrettyFunction, &Function))},
                        {"symbols", std::move(Symbols)}};
  }

  void addLoop(const Loop &L, unsigned Ordinal) {
    const FunctionDecl &Function = L.Owner.Function;
    json::Object Record = recordOf(L.Statement, Function, Ordinal);
    if (U.Seen.markAt(L.Statement.getBeginLoc()) == Mark::Independent)
      Record["promised"] = true;
    else if (isBookkeeping(L.Statement, U.AST))
      Record["bookkeeping"] = true;
    std::optional<Obstacle> Found = describeControl(U, L, Record);
    if (!Found)
      Found = describeLayout(U, L, Record);
    if (!Found && !Function.isDependentContext())
      Found = describeVariables(U, L, Record);
    describePerfectNest(L.Statement, L.Owner, Record);
    if (!Found && U.OnLoop)
      U.OnLoop(L);
    add(std::move(Record), Found);
  }

  void add(json::Object Record, const std::optional<Obstacle> &Found) {
    if (Found)
      Record["obstacle"] = json::Object{{"code", Found->Code},
                                        {"place", U.position(Found->Place)},
                                        {"subject", bytes(Found->Subject)}};
    Loops.push_back(std::move(Record));
  }

  Unit &U;
  llvm::DenseSet<const Decl *> Visited, Named;
  /// From a lambda's body to the loop around it that is marked `serial`.
  llvm::DenseMap<SourceLocation, SourceLocation> OptedOutLambdas;
};

} // namespace

json::Object listSites(Unit &U) {
  Collector Found(U);
  Found.Limit = passedLimit(U);
  if (!Found.Limit) {
    survey(U);
    Found.TraverseAST(U.AST);
  }
  if (Found.Limit)
    return json::Object{{"version", FormatVersion}, {"limit", bytes(*Found.Limit)}};
  const LangOptions &Language = U.AST.getLangOpts();
  bool DefinesOpenMP = false;
  for (const auto &[Macro, Undefines] : U.PP.getPreprocessorOpts().Macros)
    if (StringRef(Macro).split('=').first == "_OPENMP")
      DefinesOpenMP = !Undefines;
  bool FullOpenMP = Language.OpenMP && !Language.OpenMPSimd;
  return json::Object{{"version", FormatVersion},
                      {"cxx", static_cast<bool>(Language.CPlusPlus)},
                      {"openmp_pragmas", Language.OpenMP != 0},
                      {"openmp_macro", FullOpenMP || DefinesOpenMP},
                      {"loops", std::move(Found.Loops)},
                      {"recursions", std::move(Found.Recursions)},
                      {"accesses", std::move(Found.Accesses)},
                      {"globals", std::move(Found.Globals)},
                      {"math_functions", listMathFunctions(U.AST)},
                      {"files", U.files()}};
}

} // namespace pcc
