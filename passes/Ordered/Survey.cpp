#include "Ordered/Survey.h"
#include "Algorithms.h"
#include "Legality/Cost.h"
#include "Legality/Legality.h"
#include "Legality/Threading.h"
#include "Ordered/Ordered.h"

using namespace llvm;

namespace pcc {
namespace {

/// Bounds the work of loops from above, callees included. It is far cheaper than a survey.
class WorkBounds {
public:
  explicit WorkBounds(const Module &M) : Bounds(M) {}

  /// The reason why threads cannot pay, if the bounds show one.
  std::optional<Reason> refusal(const Loop &L, bool HeedsBounds) {
    constexpr double FewestTrips = 4;
    TripBounds::Bound Whole = Bounds.of(L);
    if (HeedsBounds) {
      double Cycles = cycles(L);
      if (Cycles < LeastCyclesPerEntry)
        return Reason::SmallBound;
      if (!repaysWorkers(Cycles * Whole.Entries))
        return Reason::SetUpCode;
    }
    // Even in a stress test, a few rounds must not take the threads from the loops inside.
    if (Whole.Trips < FewestTrips && (HeedsBounds || !L.isInnermost()))
      return Reason::FewTrips;
    return std::nullopt;
  }

private:
  double cycles(const Loop &L) {
    double Trips = Bounds.of(L).Trips;
    if (Trips == 0 || Trips == TripBounds::Unlimited)
      return Trips;
    double Iteration = 1;
    for (const Loop *Inner : L)
      Iteration += cycles(*Inner);
    for (BasicBlock *Block : L.blocks())
      if (none_of(L, [&](const Loop *Inner) { return Inner->contains(Block); }))
        Iteration += cycles(*Block);
    return Trips * Iteration;
  }

  double cycles(BasicBlock &Block) {
    double Total = 0;
    for (Instruction &I : Block) {
      auto *Call = dyn_cast<CallBase>(&I);
      Function *Callee = Call ? Call->getCalledFunction() : nullptr;
      if (Callee && !Callee->isDeclaration())
        Total += cycles(*Callee);
      else if (!isa_and_nonnull<AllocaInst>(getLoadStorePointerOperand(&I))) // a register to be
        Total += quarterCycles(I) / 4.0;
    }
    return Total;
  }

  double cycles(Function &F) {
    // A recursive call finds this first answer.
    if (auto [Known, IsNew] = Calls.try_emplace(&F, TripBounds::Unlimited); !IsNew)
      return Known->second;
    LoopInfo Loops{DominatorTree(F)};
    double Total = 0;
    for (const Loop *L : Loops)
      Total += cycles(*L);
    for (BasicBlock &Block : F)
      if (!Loops.getLoopFor(&Block))
        Total += cycles(Block);
    return Calls[&F] = Total;
  }

  TripBounds Bounds;
  DenseMap<const Function *, double> Calls;
};

} // namespace

json::Array surveyLoops(Module &M, PlaceFilter Wanted, bool HeedsBounds) {
  SmallVector<Function *> Holders; // A survey adds functions for a while.
  for (Function &F : M)
    if (holdsLoopAt(F, Wanted))
      Holders.push_back(&F);
  WorkBounds Work(M);
  OrderedSurveyor Surveyor(M);
  json::Array Surveys;
  for (Function *F : Holders) {
    LoopInfo Loops{DominatorTree(*F)};
    for (Loop *L : Loops.getLoopsInPreorder()) {
      auto Starts = placesOf(*L);
      erase_if(Starts, [&](const DILocation *Start) { return !Wanted(*Start); });
      if (Starts.empty())
        continue;
      std::optional<Reason> Refusal = Work.refusal(*L, HeedsBounds);
      json::Object Survey = Refusal ? json::Object{{"obstacle", *Refusal}} : Surveyor.survey(*L);
      if (!Survey.get("obstacle"))
        Survey["inside"] = loopsInside(*L);
      for (const DILocation *Start : Starts) {
        Survey["function"] =
            (Start == startOf(*L) ? F->getName() : Start->getSubprogramLinkageName()).str();
        Survey["position"] = encodePlace(*Start);
        Surveys.push_back(json::Object(Survey));
      }
    }
  }
  return Surveys;
}

PreservedAnalyses SurveyPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  for (const json::Value &Record : surveyLoops(M, [](auto &) { return true; }, false)) {
    const json::Object &Survey = *Record.getAsObject();
    const json::Value *Effects = Survey.get("effects");
    outs() << *Survey.getString("function") << ':' << (*Survey.getArray("position"))[1] << ": "
           << (Effects ? *Effects : *Survey.get("obstacle")) << ' '
           << format("%.2f\n", Survey.getNumber("serial_share").value_or(1));
  }
  return PreservedAnalyses::all();
}

} // namespace pcc
