// The statements of a nest's tree.
#include "Nests.h"

#include "clang/Basic/TargetInfo.h"

using namespace clang;

namespace pcc {

std::string localKey(const VarDecl &Variable) {
  return bytes(Variable.getName()) + "@" + std::to_string(Variable.getID());
}

static bool isPlainIf(const IfStmt *If) {
  return If && !If->getInit() && !If->getConditionVariable() && !If->isConsteval();
}

bool isElement(const json::Value &Tree) {
  return Tree.getAsArray() && Tree.getAsArray()->front() == "element";
}

json::Value NestWriter::fail() {
  Failed = true;
  return nullptr;
}

json::Value NestWriter::assignment(const Expr *E) {
  if (!E)
    return fail();
  E = E->IgnoreParens();
  if (const auto *Full = dyn_cast<FullExpr>(E))
    E = Full->getSubExpr()->IgnoreParens();
  if (const auto *Call = dyn_cast<CallExpr>(E))
    return storingCall(*Call);
  const auto *Binary = dyn_cast<BinaryOperator>(E);
  const auto *Unary = dyn_cast<UnaryOperator>(E);
  if (Binary ? !Binary->isAssignmentOp() : !Unary || !Unary->isIncrementDecrementOp())
    return fail();
  const LangOptions &Language = U.AST.getLangOpts();
  if (E->getFPFeaturesInEffect(Language) != FPOptions::defaultWithoutTrailingStorage(Language))
    return fail();

  const Expr *Target = (Binary ? Binary->getLHS() : Unary->getSubExpr())->IgnoreParens();
  if (const auto *Variable = dyn_cast_or_null<VarDecl>(Target->getReferencedDeclOfCallee());
      isa<DeclRefExpr>(Target) && Variable && Variable->hasLocalStorage())
    Assigned.push_back(Variable);
  noteLine(E->getExprLoc());
  StringRef Operator = Binary ? Binary->getOpcodeStr() : Unary->isIncrementOp() ? "+=" : "-=";
  return json::Array{"assign", Operator, location(Target),
                     Binary ? value(Binary->getRHS()) : json::Array{"integer", "i32", "1"},
                     U.position(E->getBeginLoc())};
}

void NestWriter::addDeclaration(const Decl &D, json::Array &Body) {
  const auto *Variable = dyn_cast<VarDecl>(&D);
  if (!Variable || !Variable->hasLocalStorage() || Variable->hasAttrs()) {
    fail();
    return;
  }
  if (Variable->getType()->isPointerOrReferenceType() && Variable->hasInit() &&
      !Variable->getType()->isVariablyModifiedType() &&
      !Variable->getType().isVolatileQualified()) {
    Aliases[Variable] = {Variable->getInit(), Assigned.size()};
    return;
  }
  if (Owner.Escaped.contains(Variable))
    fail();
  std::string Type = typeName(Variable->getType());
  std::string Key = addVariable(Variable->getNameAsString(), Type, Place{Variable, {}, {}, {}});
  Body.push_back(json::Array{"declare", Key});
  if (Variable->hasInit())
    Body.push_back(json::Array{"assign", "=", json::Array{"variable", Type, Key},
                               value(Variable->getInit()), U.position(Variable->getLocation())});
}

/// `if (c) continue;` makes the rest of the body its `else` branch.
void NestWriter::addLoopBody(ArrayRef<Stmt *> Statements, json::Array &Body) {
  for (auto [Index, S] : enumerate(Statements)) {
    const auto *If = dyn_cast<IfStmt>(S);
    const auto *Skip = isPlainIf(If) && !If->getElse()
                           ? dyn_cast<ContinueStmt>(If->getThen()->IgnoreContainers())
                           : nullptr;
    if (!Skip || Skip->hasLabelTarget()) {
      addStatement(S, Body);
      continue;
    }
    json::Value Condition = value(If->getCond());
    json::Array Rest;
    addLoopBody(Statements.drop_front(Index + 1), Rest);
    Body.push_back(json::Array{"if", std::move(Condition), json::Array{}, std::move(Rest),
                               U.position(If->getBeginLoc())});
    return;
  }
}

json::Value NestWriter::loop(const ForStmt &For) {
  if (!For.getInit() || !For.getCond() || For.getConditionVariable() ||
      U.Seen.markAt(For.getBeginLoc()) == Mark::Serial)
    return fail();
  Loops.push_back(&For);
  size_t FirstAssigned = Assigned.size();
  auto Outer = Aliases;
  json::Array Start, Body;
  addStatement(For.getInit(), Start);
  // Unlike one in the body, such an alias would not follow the counter.
  Failed |= Aliases.size() > Outer.size();
  if (const auto *Block = dyn_cast<CompoundStmt>(For.getBody());
      Block && !Block->hasStoredFPFeatures())
    addLoopBody({Block->body_begin(), Block->size()}, Body);
  else
    addStatement(For.getBody(), Body);
  json::Value Condition = value(For.getCond()), Step = assignment(For.getInc());
  if (Failed)
    return nullptr;

  // In front of this loop, the initialiser of an outer alias may no longer mean what it did.
  bool StandsAlone = llvm::all_of(
      Outer, [&](const auto &Entry) { return Aliases.at(Entry.first).Uses == Entry.second.Uses; });
  json::Array Dead;
  llvm::DenseSet<const VarDecl *> Asked;
  for (const VarDecl *Variable : ArrayRef(Assigned).drop_front(FirstAssigned))
    if (Asked.insert(Variable).second &&
        (U.SM.isBeforeInTranslationUnit(For.getBeginLoc(), Variable->getLocation()) ||
         !Live.isReadAfter(For, *Variable)))
      Dead.push_back(localKey(*Variable));
  return json::Array{"for",
                     U.SM.getFileOffset(U.SM.getExpansionLoc(For.getBeginLoc())),
                     std::move(Start),
                     std::move(Condition),
                     std::move(Step),
                     std::move(Body),
                     std::move(Dead),
                     StandsAlone};
}

void NestWriter::addStatement(const Stmt *S, json::Array &Body) {
  if (!S || Failed || isa<NullStmt>(S))
    return;
  if (const auto *Block = dyn_cast<CompoundStmt>(S)) {
    if (Block->hasStoredFPFeatures())
      fail();
    for (const Stmt *Child : Block->body())
      addStatement(Child, Body);
  } else if (const auto *For = dyn_cast<ForStmt>(S)) {
    Body.push_back(loop(*For));
  } else if (const auto *Declarations = dyn_cast<DeclStmt>(S)) {
    for (const Decl *D : Declarations->decls())
      addDeclaration(*D, Body);
  } else if (const auto *If = dyn_cast<IfStmt>(S); isPlainIf(If)) {
    json::Array Then, Else;
    addStatement(If->getThen(), Then);
    addStatement(If->getElse(), Else);
    Body.push_back(json::Array{"if", value(If->getCond()), std::move(Then), std::move(Else),
                               U.position(If->getBeginLoc())});
  } else {
    Body.push_back(assignment(dyn_cast<Expr>(S)));
  }
}

std::optional<json::Object> NestWriter::write(const ForStmt &Root) {
  json::Value Tree = loop(Root);
  // Only a use shows that an alias's initialiser does nothing else.
  if (Failed || !Unevaluated.empty() ||
      llvm::any_of(Aliases, [](const auto &Entry) { return !Entry.second.Uses; }))
    return std::nullopt;
  json::Array Places;
  for (const auto &[File, Line] : Lines)
    Places.push_back(json::Array{bytes(File), Line});
  return json::Object{
      {"tree", std::move(Tree)}, {"variables", std::move(Variables)}, {"lines", std::move(Places)}};
}

/// The `for` loops just before and after a statement.
static std::pair<const ForStmt *, const ForStmt *> neighbours(const Stmt &S, const Stmt *Parent) {
  const auto *Block = dyn_cast_or_null<CompoundStmt>(Parent);
  if (!Block)
    return {};
  const auto *At = llvm::find(Block->body(), &S);
  return {At == Block->body_begin() ? nullptr : dyn_cast<ForStmt>(At[-1]),
          At + 1 == Block->body_end() ? nullptr : dyn_cast<ForStmt>(At[1])};
}

void NestFinder::describe(const Stmt &Statement, const Stmt *Parent, json::Object &Record) {
  const auto *For = dyn_cast<ForStmt>(&Statement);
  if (!For || isa_and_nonnull<AttributedStmt>(Parent) || Owner.Function.isDependentContext() ||
      isLambdaCallOperator(&Owner.Function))
    return;
  // A nest computes its bounds ahead of time and its subscripts in 64 bits, so checks would differ.
  const LangOptions &Language = U.AST.getLangOpts();
  if (Language.getSignedOverflowBehavior() == LangOptions::SOB_Trapping ||
      Language.Sanitize.hasOneOf(SanitizerKind::Integer | SanitizerKind::ArrayBounds))
    return;
  // A kernel would compute in the flag's wider type, even where a pragma has overruled the flag.
  if (llvm::is_contained({LangOptions::FEM_Double, LangOptions::FEM_Extended},
                         Language.getFPEvalMethod()))
    return;
  auto [Before, After] = neighbours(*For, Parent);
  if (Before && Before->getBeginLoc().isFileID() &&
      U.SM.isWrittenInSameFile(Before->getBeginLoc(), For->getBeginLoc()))
    Record["follows"] = U.SM.getFileOffset(Before->getBeginLoc());
  if (Covered.contains(For))
    return;
  NestWriter Writer(U, Owner, Live);
  std::optional<json::Object> Nest = Writer.write(*For);
  if (!Nest || (Writer.Loops.size() == 1 && !Before && !After && !U.LoneNests))
    return;
  Covered.insert_range(Writer.Loops);
  const TargetInfo &Target = U.AST.getTargetInfo();
  (*Nest)["vector_bytes"] = Target.hasFeature("avx512f") ? 64 : Target.hasFeature("avx") ? 32 : 16;
  (*Nest)["signed_wraps"] = Language.isSignedOverflowDefined();
  Record["nest"] = std::move(*Nest);
}

} // namespace pcc
