#include "Legality/Legality.h"
#include "Legality/Cost.h"
#include "Legality/Diagnosis/Diagnosis.h"
#include "Legality/Memory/Memory.h"
#include "Legality/Memory/Pipelines.h"
#include "Legality/Threading.h"

using namespace llvm;

namespace pcc {

static json::Object unknownShape() {
  return json::Object{
      {"trips", nullptr},    {"iteration_cycles", 1.0}, {"inspector_cycles", 0.0}, {"depth", 1},
      {"triangular", false}, {"irregular", false},      {"write_stride", nullptr}};
}

constexpr Int GuessedTrips = 32;

static json::Object shapeOf(LoopContext &Q) {
  const Loop &Top = Q.Where.loop();
  json::Object Shape = unknownShape();
  if (Expr Trips = Q.Values.outermost().Trips; Trips->isConstant())
    Shape["trips"] = int64_t(std::min(Trips->Value, MostTrips));
  Shape["iteration_cycles"] = double(Cost(Q, GuessedTrips).iteration(Top)->Value);
  unsigned Depth = 1;
  auto Nest = Top.getLoopsInPreorder();
  for (const Loop *Inner : drop_begin(Nest)) {
    Depth = std::max(Depth, Inner->getLoopDepth());
    const Count *Known = Q.Values.count(*Inner);
    if (!Known || !Known->Exact || Known->Trips->Irregular)
      Shape["irregular"] = true;
    else if (Known->Trips->Varies & 1)
      Shape["triangular"] = true;
  }
  Shape["depth"] = Depth;
  if (Depth > 1) // A nest may get a new order, legal or not.
    addMostCycles(Q, Shape);
  Shape["opaque"] = any_of(instructions(Q.Where.function()), [](const Instruction &I) {
    return isa<CallBase>(I) && isOpenCall(cast<CallBase>(I));
  });
  return Shape;
}

/// Adds what is known only of a legal loop.
static void completeShape(LoopContext &Q, ArrayRef<Group> Groups, json::Object &Shape) {
  Cost Estimate(Q, GuessedTrips);
  Shape["inspector_cycles"] = double(Estimate.inspection()->Value) /
                              double(std::max<Int>(Estimate.trips(Q.Where.loop())->Value, 1));
  addLimits(Q, Shape);
  Int Stride = MostTrips;
  for (const Group &G : Groups)
    for (const Access &A : G.Merged)
      if (Expr Step = A.Writes ? slope(A.Offset, 0) : Expr();
          Step && Step->isConstant() && Step->Value)
        Stride = std::min(Stride, magnitude(Step->Value));
  if (Stride < MostTrips)
    Shape["write_stride"] = int64_t(Stride);
}

/// A worker's stack is not the main thread's, and may be smaller.
static void boundStackArrays(LoopContext &Q) {
  constexpr Int LargestArray = 1 << 18;
  for (Instruction &I : instructions(Q.Where.function())) {
    auto *Array = dyn_cast<AllocaInst>(&I);
    if (!Array || Array->isStaticAlloca())
      continue;
    Expr Bytes = Q.Values.number(Array->getArraySize(), true, I.getParent(), true) *
                 I.getDataLayout().getTypeAllocSize(Array->getAllocatedType()).getKnownMinValue();
    std::optional<Span> Range = Q.Solve.span(Bytes, Q.Values.instances(I.getParent()));
    // What alloca() returns outlives the iteration.
    if (!Range || !Array->getName().starts_with("vla") || le(Range->High, LargestArray) == 0)
      throw Obstacle(Reason::LargeFrame);
    Q.require(le(Range->High, LargestArray));
  }
}

static void refuseDearInspectors(LoopContext &Q) {
  constexpr Int Large = 1000;
  Cost Estimate(Q, Large);
  if (Q.Result.IfCostly && Estimate.inspection()->Value * WorkPerOverhead > Estimate.work()->Value)
    throw Obstacle(*Q.Result.IfCostly);
}

/// Each check was weighed alone, but together they may leave no input on which all loops run.
static void refuseImpossibleGuard(LoopContext &Q) {
  SmallVector<Expr> Checks, Running{le(2, Q.Values.outermost().Trips)};
  for (const auto &Assumed : Q.Values.assumptions())
    Checks.push_back(Assumed.Condition);
  // Pointers are free to lie apart.
  copy_if(Q.Result.Requirements, std::back_inserter(Checks),
          [&](Expr Check) { return !Q.Result.Overlaps.contains(Check); });
  if (Checks.empty())
    return;
  for (const Loop *Inner : Q.Where.loop().getLoopsInPreorder())
    if (const Count *Known = Q.Values.count(*Inner); Known && !Known->Trips->Varies)
      Running.push_back(le(1, Known->Trips));
  if (!Q.Solve.possible(allOf({allOf(Checks), allOf(Running)})) && Q.Solve.possible(allOf(Running)))
    throw Obstacle(Reason::ImpossibleGuard);
}

namespace {

/// Lets the proof of a loop go on past a dependence, as that of a pipeline.
class SecondChance {
public:
  explicit SecondChance(ColumnFilter Wanted) : Wanted(Wanted) {}

  /// Refuses the loop for the dependence, unless `Orders` can keep it in a pipeline.
  void take(LoopContext &Q, const Obstacle &Why, function_ref<bool(Pipeline &)> Orders) {
    if (Why.Code != Reason::CarriedDependence || Q.isOptimistic() || Q.diagnoses())
      return Q.refuse(Why);
    if (const Loop *Columns = Plan ? nullptr : findColumns(Q, Wanted))
      Plan.emplace(*Columns, Why);
    if (!Plan || !Orders(*Plan) || !leavesRoom(Q, *Plan))
      throw Obstacle(Why);
  }

  std::optional<Pipeline> Plan;

private:
  ColumnFilter Wanted;
};

} // namespace

/// Of several obstacles, reports the one that the user can do least about.
static void separateAllIterations(LoopContext &Q, MutableArrayRef<Group> Groups,
                                  SecondChance &Chance) {
  std::optional<Obstacle> First;
  for (Group &G : Groups)
    try {
      separateIterations(Q, G);
    } catch (const Obstacle &Why) {
      if (Why.Code == Reason::CarriedDependence || Why.Code == Reason::AnalysisLimit ||
          Q.diagnoses())
        Chance.take(Q, Why, [&](Pipeline &Plan) { return orderByLag(Q, Plan, G); });
      else
        First = First.value_or(Why);
    }
  if (First)
    throw Obstacle(*First);
}

static bool hasChecks(const Threading &Plan) {
  return !Plan.Requirements.empty() || !Plan.Claims.empty();
}

static void prove(LoopContext &Q, Origins &Pointers, MutableArrayRef<Group> Groups,
                  SecondChance &Chance, json::Object &Verdict) {
  separateAllIterations(Q, Groups, Chance);
  SmallVector<const Group *> Isolated = separateGroups(Q, Pointers, Groups);
  refuseDearInspectors(Q);
  refuseImpossibleGuard(Q);
  if (Chance.Plan && mayRunInTiles(Q, *Chance.Plan, Groups))
    Q.Result.Tiled = &Chance.Plan->Columns;
  Verdict["threading"] = encodeThreading(Q);
  Verdict["isolated"] = encodeIsolated(Q.Where, Isolated);
  bool Checked =
      hasChecks(Q.Result) || !Q.Result.MayBeErrno.empty() ||
      any_of(Q.Values.assumptions(), [](const auto &Assumed) { return !Assumed.Remote; });
  Verdict["status"] = Checked ? "guarded" : "proved";
}

static void suppose(LoopContext &Q, Origins &Pointers, MutableArrayRef<Group> Groups,
                    json::Object &Verdict) {
  if (Q.Walked)
    refuseRelinking(Q, Groups);
  for (Group &G : Groups)
    supposeIterationsApart(Q, G);
  // Checks on aliasing are welcome, but not at the price of the loop.
  std::vector<Expr> Needed = Q.Result.Requirements;
  json::Object Encoded;
  try {
    separateRegularGroups(Q, Pointers, Groups);
    Encoded = encodeThreading(Q);
  } catch (const Obstacle &Why) {
    if (Why.Code != Reason::UnnamedValue)
      throw;
    Q.Result.Requirements = Needed;
    Encoded = encodeThreading(Q);
  }
  Verdict["premises"] = encodePremises(Q, Groups);
  Verdict["threading"] = std::move(Encoded);
  Verdict["status"] = "observed";
}

/// Checks at run time are weighed only for a loop that has no other obstacle.
static void diagnose(LoopContext &Q, Origins &Pointers, MutableArrayRef<Group> Groups,
                     SecondChance &Chance) {
  separateAllIterations(Q, Groups, Chance);
  // With no count, no access has an extent.
  if (!Q.Walked && !Q.Values.outermost().Trips->Hidden)
    separateGroups(Q, Pointers, Groups);
  noteCollisions(Q, Groups);
  if (!Q.Where.program().findings().Obstacles.empty())
    return;
  refuseDearInspectors(Q);
  refuseImpossibleGuard(Q);
  encodeThreading(Q);
}

static void attempt(LoopContext &Q, Origins &Pointers, Distrusted &Doubts, SecondChance &Chance,
                    json::Object &Verdict) {
  Verdict["shape"] = shapeOf(Q);
  // Everything that can make the evaluator trust a load comes before the check of that trust.
  classifyScalars(Q);
  boundStackArrays(Q);
  std::vector<Group> Groups = collectAccesses(Q);
  confirmTrustedLoads(Q, Groups, Doubts);

  try {
    refuseConflictingRows(Q, Groups);
  } catch (const Obstacle &Why) {
    Chance.take(Q, Why, [&](Pipeline &Plan) { return orderTablesByLag(Q, Plan, Groups); });
    if (!Q.diagnoses())
      refuseConflictingRows(Q, Groups);
  }
  if (Q.diagnoses())
    return diagnose(Q, Pointers, Groups, Chance);
  separateFromErrno(Q, Pointers, Groups);
  if (Q.isOptimistic())
    suppose(Q, Pointers, Groups, Verdict);
  else
    prove(Q, Pointers, Groups, Chance, Verdict);
  completeShape(Q, Groups, *Verdict.getObject("shape"));
}

static void refuse(json::Object &Verdict, const Obstacle &Why) {
  Verdict["status"] = showsDependence(Why.Code) ? "dependent" : "unknown";
  Verdict["obstacle"] = encodeObstacle(Why);
  Verdict.erase("threading");
  Verdict.erase("isolated");
}

/// What has been proved holds only in the pipeline, so the loop's own verdict is its dependence.
static void moveIntoPipeline(LoopContext &Q, const Pipeline &Plan, json::Object &Verdict) {
  json::Object Rows = Verdict;
  Verdict["pipeline"] = json::Object{{"rows", std::move(Rows)},
                                     {"columns", encodePlace(*startOf(Plan.Columns))},
                                     {"lag", int64_t(Plan.Lag)},
                                     {"repeats", Plan.Repeats}};
  Verdict["shape"] = shapeOf(Q);
  refuse(Verdict, Plan.Dependence);
}

/// Operations for all attempts at one loop; each takes about a microsecond. Loops do not share a
/// budget, so a verdict depends neither on the machine nor on which other loops are judged.
static uint64_t budgetOf(const Region &Where) {
  constexpr uint64_t ForAnyLoop = 200'000, PerInstruction = 50;
  return ForAnyLoop + PerInstruction * Where.function().getInstructionCount();
}

/// Lets a diagnosis go on with a loop that has no count. Returns whether this is one.
static bool noteMissingCount(LoopContext &Q) {
  try {
    Q.Values.outermost();
    return false;
  } catch (const Obstacle &Why) {
    Q.refuse(Why);
    return true;
  }
}

static void judge(Variables &Program, Origins &Pointers, Loop &Source, bool ReorderFloats,
                  ColumnFilter MayBeColumns, json::Object &Verdict) {
  Region Where(Program, Source);
  uint64_t Budget = budgetOf(Where);
  ExprPool Expressions(2 * Budget); // Making one is far cheaper than an operation of isl.
  Solver Solve(Budget);
  Distrusted Doubts;
  std::optional<Walk> Walked;
  bool GuardMayFail = false, IsUncounted = false;
  Findings Settled = Program.findings();
  constexpr int MostAttempts = 20;
  for (int Attempt = 0; Attempt < MostAttempts; ++Attempt) {
    Program.findings() = Settled;
    Solve.forgetAssumptions();
    Evaluator Values(Where, Solve, Doubts);
    LoopContext Q{Where, Solve, Values, ReorderFloats, Walked ? &*Walked : nullptr, GuardMayFail};
    SecondChance Chance(MayBeColumns);
    try {
      if (Walked)
        Values.defineTrips(maximum({Walked->Length, 0}));
      else if (IsUncounted)
        Values.defineTrips(Values.unknown(&Where, nullptr, 0, greatestOf(32, true)));
      else if (Program.diagnoses() && (IsUncounted = noteMissingCount(Q))) {
        Settled = Program.findings();
        Walked = findWalk(Where, Solve);
        continue;
      } else if (const Count *Top = Values.count(Where.loop()); Program.isOptimistic() &&
                                                                !(Top && Top->Exact) &&
                                                                (Walked = findWalk(Where, Solve)))
        continue;
      attempt(Q, Pointers, Doubts, Chance, Verdict);
      if (GuardMayFail || !Q.Result.DropsOnTrust ||
          (!hasChecks(Q.Result) && Values.assumptions().empty())) {
        if (Chance.Plan)
          moveIntoPipeline(Q, *Chance.Plan, Verdict);
        return;
      }
      GuardMayFail = true;
      Verdict.erase("threading");
      Verdict.erase("premises");
    } catch (const StartAgain &) {
      continue;
    } catch (const Obstacle &Why) {
      throw Obstacle(Chance.Plan ? Chance.Plan->Dependence : Why);
    }
  }
  throw Obstacle(Reason::AnalysisLimit);
}

static json::Object blankVerdict(const Function &F, const DILocation &Start) {
  return json::Object{
      {"function", F.getName().str()}, {"position", encodePlace(Start)}, {"shape", unknownShape()}};
}

static json::Array verdictsOf(Variables &Program, ArrayRef<Function *> Functions,
                              bool ReorderFloats, LoopFilter Wanted) {
  Origins Pointers(Program);
  json::Array Verdicts;
  for (Function *F : Functions) {
    LoopInfo Loops(Program.dominators(*F));
    // Inner loops come first: one that may get threads itself is not made a pipeline's columns.
    SmallVector<Loop *, 4> Nest = Loops.getLoopsInPreorder();
    SmallPtrSet<const Loop *, 8> Refused;
    size_t Earlier = Verdicts.size();
    for (Loop *L : reverse(Nest)) {
      const DILocation *Start = startOf(*L);
      if (!Start || !Wanted(*F, *Start))
        continue;
      json::Object Verdict = blankVerdict(*F, *Start);
      try {
        judge(
            Program, Pointers, *L, ReorderFloats,
            [&](const Loop &Inner) { return Refused.contains(&Inner); }, Verdict);
      } catch (const Obstacle &Why) {
        refuse(Verdict, Why);
      }
      if (Verdict.get("obstacle"))
        Refused.insert(L);
      Verdicts.push_back(std::move(Verdict));
    }
    std::reverse(Verdicts.begin() + Earlier, Verdicts.end());
  }
  return Verdicts;
}

json::Array judgeLoops(Module &M, ArrayRef<Function *> Functions, bool ReorderFloats) {
  Variables Program(M);
  return verdictsOf(Program, Functions, ReorderFloats, [](auto &, auto &) { return true; });
}

json::Array judgeLoopsOptimistically(Module &M, ArrayRef<Function *> Functions, bool ReorderFloats,
                                     LoopFilter Wanted, bool Promised) {
  Variables Program(M, Promised ? Trust::Promise : Trust::Profile);
  return verdictsOf(Program, Functions, ReorderFloats, Wanted);
}

json::Array loopsInside(const Loop &Outer) {
  json::Array Places;
  SmallSetVector<Function *, 16> Callees;
  auto Note = [&](auto &&Blocks, auto &&Loops) {
    for (const Loop *L : Loops)
      if (const DILocation *Start = startOf(*L))
        Places.push_back(json::Array{L->getHeader()->getParent()->getName().str(), Start->getLine(),
                                     Start->getColumn()});
    for (const BasicBlock &Block : Blocks)
      for (const Instruction &I : Block)
        if (const auto *Call = dyn_cast<CallBase>(&I))
          if (Function *Callee = Call->getCalledFunction(); Callee && !Callee->isDeclaration())
            Callees.insert(Callee);
  };
  Note(make_pointee_range(Outer.blocks()), Outer.getLoopsInPreorder());
  for (size_t Next = 0; Next < Callees.size(); ++Next)
    Note(*Callees[Next], LoopInfo(DominatorTree(*Callees[Next])).getLoopsInPreorder());
  return Places;
}

/// Calls `Visit` with each wanted loop, and a record that has its place.
static json::Array recordsOf(Variables &Program, ArrayRef<Function *> Functions, LoopFilter Wanted,
                             function_ref<void(Loop &, json::Object &)> Visit) {
  json::Array Records;
  for (Function *F : Functions) {
    LoopInfo Loops(Program.dominators(*F));
    for (Loop *L : Loops.getLoopsInPreorder())
      if (const DILocation *Start = startOf(*L); Start && Wanted(*F, *Start)) {
        json::Object Record = blankVerdict(*F, *Start);
        Visit(*L, Record);
        Records.push_back(std::move(Record));
      }
  }
  return Records;
}

static bool isNoColumn(const Loop &) { return false; }

json::Array diagnoseLoops(Module &M, ArrayRef<Function *> Functions, bool ReorderFloats,
                          LoopFilter Wanted) {
  Variables Program(M, Trust::Proof, /*Diagnoses=*/true);
  Origins Pointers(Program);
  return recordsOf(Program, Functions, Wanted, [&](Loop &L, json::Object &Record) {
    try {
      judge(Program, Pointers, L, ReorderFloats, isNoColumn, Record);
    } catch (const Obstacle &Why) {
      Program.refuse(Why);
    }
    Findings Found = std::exchange(Program.findings(), {});
    Record["findings"] = encodeFindings(Found.Obstacles);
    Record["may_collide"] = Found.MayCollide;
    Record["inside"] = loopsInside(L);
  });
}

json::Array judgeLoopsAgain(Module &M, ArrayRef<Function *> Functions, bool ReorderFloats,
                            LoopFilter Wanted, bool Restricts) {
  Variables Program(M);
  return recordsOf(Program, Functions, Wanted, [&](Loop &L, json::Object &Verdict) {
    json::Array Names;
    SmallVector<Argument *> Marked;
    if (Restricts)
      for (auto [Parameter, Holder] : unrestrictedParameters(Program, L)) {
        Marked.emplace_back(Parameter)->addAttr(Attribute::NoAlias);
        Names.push_back(Holder->Name);
      }
    try {
      Origins Pointers(Program);
      judge(Program, Pointers, L, ReorderFloats, isNoColumn, Verdict);
    } catch (const Obstacle &Why) {
      refuse(Verdict, Why);
    }
    for (Argument *Parameter : Marked)
      Parameter->removeAttr(Attribute::NoAlias);
    Verdict["restricted"] = std::move(Names);
  });
}

} // namespace pcc
