#include "Legality.h"
#include "Aliases.h"
#include "Cost.h"
#include "Dependences.h"
#include "Encoder.h"
#include "Scalars.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace pcc {

static json::Object unknownShape() {
  return json::Object{
      {"trips", nullptr},    {"iteration_cycles", 1.0}, {"inspector_cycles", 0.0}, {"depth", 1},
      {"triangular", false}, {"irregular", false},      {"write_stride", nullptr}};
}

static json::Object shapeOf(Inquiry &Q, ArrayRef<Group> Groups) {
  constexpr Int Guess = 32;
  Cost Estimate(Q, Guess);
  const Loop &Top = Q.Where.loop();
  json::Object Shape = unknownShape();
  if (Expr Trips = Q.Values.outermost().Trips; Trips->isConstant())
    Shape["trips"] = int64_t(std::min(Trips->Value, MostTrips));
  Shape["iteration_cycles"] = double(Estimate.iteration(Top)->Value);
  Shape["inspector_cycles"] =
      double(Estimate.inspection()->Value) / double(std::max<Int>(Estimate.trips(Top)->Value, 1));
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
  Int Stride = MostTrips;
  for (const Group &G : Groups)
    for (const Access &A : G.Merged)
      if (Expr Step = A.Writes ? slope(A.Offset, 0) : Expr();
          Step && Step->isConstant() && Step->Value)
        Stride = std::min(Stride, magnitude(Step->Value));
  if (Stride < MostTrips)
    Shape["write_stride"] = int64_t(Stride);
  return Shape;
}

/// A worker's stack is not the main thread's, and may be smaller.
static void boundStackArrays(Inquiry &Q) {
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
      throw Obstacle("large-frame");
    Q.require(le(Range->High, LargestArray));
  }
}

static void refuseDearInspectors(Inquiry &Q) {
  constexpr Int Large = 1000, WorkPerOverhead = 4;
  Cost Estimate(Q, Large);
  if (Q.Result.IfCostly && Estimate.inspection()->Value * WorkPerOverhead > Estimate.work()->Value)
    throw Obstacle(*Q.Result.IfCostly);
}

/// Of several obstacles, reports the one that the user can do least about.
static void separateAllIterations(Inquiry &Q, MutableArrayRef<Group> Groups) {
  std::optional<Obstacle> First;
  for (Group &G : Groups)
    try {
      separateIterations(Q, G);
    } catch (const Obstacle &Why) {
      if (Why.Code == "carried-dependence" || Why.Code == "analysis-limit")
        throw;
      First = First.value_or(Why);
    }
  if (First)
    throw Obstacle(*First);
}

static void attempt(Inquiry &Q, Origins &Pointers, Distrusted &Doubts, json::Object &Verdict) {
  Q.Values.outermost();
  Verdict["shape"] = shapeOf(Q, {});
  // Everything that can make the evaluator trust a load comes before the check of that trust.
  classifyScalars(Q);
  boundStackArrays(Q);
  std::vector<Group> Groups = collectAccesses(Q);
  confirmTrustedLoads(Q, Groups, Doubts);

  refuseConflictingRows(Q, Groups);
  separateAllIterations(Q, Groups);
  separateGroups(Q, Pointers, Groups);
  refuseDearInspectors(Q);

  Verdict["shape"] = shapeOf(Q, Groups);
  Verdict["threading"] = encodeThreading(Q);
  bool Checked =
      !Q.Result.Requirements.empty() || !Q.Result.Claims.empty() ||
      any_of(Q.Values.assumptions(), [](const auto &Assumed) { return !Assumed.Remote; });
  Verdict["status"] = Checked ? "guarded" : "proved";
}

static void judge(Variables &Program, Origins &Pointers, Loop &Source, bool ReorderFloats,
                  json::Object &Verdict) {
  Region Where(Program, Source);
  ExprPool Expressions;
  Solver Solve;
  Distrusted Doubts;
  constexpr int MostAttempts = 20;
  for (int Attempt = 0; Attempt < MostAttempts; ++Attempt) {
    Solve.forgetAssumptions();
    Evaluator Values(Where, Solve, Doubts);
    Inquiry Q{Where, Solve, Values, ReorderFloats};
    try {
      return attempt(Q, Pointers, Doubts, Verdict);
    } catch (const StartAgain &) {
      continue;
    }
  }
  throw Obstacle("analysis-limit");
}

/// Where the loop's keyword is. A loop made with goto has none.
static const DILocation *startOf(const Loop &L) {
  SmallVector<BasicBlock *> Latches;
  L.getLoopLatches(Latches);
  for (const BasicBlock *Latch : Latches)
    if (const MDNode *Identity = Latch->getTerminator()->getMetadata(LLVMContext::MD_loop))
      for (const MDOperand &Operand : Identity->operands())
        if (const auto *Place = dyn_cast_or_null<DILocation>(Operand.get()))
          return Place;
  return nullptr;
}

json::Array judgeLoops(Module &M, ArrayRef<Function *> Functions, bool ReorderFloats) {
  Variables Program(M);
  Origins Pointers(Program);
  json::Array Verdicts;
  for (Function *F : Functions) {
    LoopInfo Loops(Program.dominators(*F));
    for (Loop *L : Loops.getLoopsInPreorder()) {
      const DILocation *Start = startOf(*L);
      if (!Start)
        continue;
      json::Object Verdict{{"function", F->getName().str()},
                           {"position", encodePlace(*Start)},
                           {"shape", unknownShape()}};
      try {
        judge(Program, Pointers, *L, ReorderFloats, Verdict);
      } catch (const Obstacle &Why) {
        json::Array Places;
        for (const DILocation *Place : Why.Places)
          Places.push_back(encodePlace(*Place));
        Verdict["status"] = Why.showsDependence() ? "dependent" : "unknown";
        Verdict["obstacle"] = json::Array{Why.Code, Why.Subject, std::move(Places)};
      }
      Verdicts.push_back(std::move(Verdict));
    }
  }
  return Verdicts;
}

} // namespace pcc
