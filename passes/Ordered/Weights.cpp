#include "Ordered/Weights.h"
#include "Legality/Cost.h"
#include "Ordered/Formatting.h"
#include "Ordered/Markers.h"
#include "Ordered/Output.h"
#include "Ordered/Subroutines.h"

using namespace llvm;

namespace pcc::ordered {

double cyclesOf(const Instruction &I) {
  constexpr double PerOutput = 100, PerLibraryCall = 15, PerTest = 0.25, PerSubroutine = 1000;
  if (callsSubroutine(I))
    return PerSubroutine;
  if (any_of(ArrayRef{LeaveIf, More, Reads, Holds, Spilled, Owns, Shows, Strays},
             [&](StringRef Marker) { return isCallTo(I, Marker); }))
    return PerTest;
  if (isCallTo(I, Keep) || isCallTo(I, GetField) || isCallTo(I, SetField) || isAdmission(I) ||
      generatorOf(I) || bytesOfState(I) || usesHeap(I))
    return PerLibraryCall;
  if (isOutput(I) || formats(I))
    return PerOutput;
  return quarterCycles(I) / 4.0;
}

/// Whether the block runs unless the loop after or around it has no trips, or no more.
static bool followsLoopTest(const BasicBlock &Block, const BasicBlock &Test, Analyses &Known) {
  const BasicBlock *Next = Block.getSingleSuccessor();
  return Known.Loops.getLoopFor(&Test)->isLoopExiting(&Test) ||
         (Next && Known.Loops.isLoopHeader(Next) &&
          !Known.Evolution.getSmallConstantTripCount(Known.Loops.getLoopFor(Next)));
}

Frequencies::Frequencies(Analyses &Known, Guesses Guess) {
  constexpr unsigned LargestTellingBound = 1 << 12;
  ScalarEvolution &Evolution = Known.Evolution;
  const Loop &Top = Known.top();
  for (BasicBlock *Block : ReversePostOrderTraversal(Top.getHeader()->getParent())) {
    IsGuessed |= any_of(*Block, callsSubroutine);
    const Loop *L = Known.Loops.getLoopFor(Block);
    if (!L || Block == Top.getHeader()) {
      Runs[Block] = L ? 1 : 0;
      continue;
    }
    const BasicBlock *Above = Known.Dominators.getNode(Block)->getIDom()->getBlock();
    while (!Known.Loops.getLoopFor(Above)->contains(Block))
      Above = Known.Loops.getLoopFor(Above)->getLoopPreheader();
    double Factor = 1;
    if (Block == L->getHeader()) {
      unsigned Exact = Evolution.getSmallConstantTripCount(L);
      unsigned Most = Evolution.getSmallConstantMaxTripCount(L);
      bool IsCounted = Evolution.hasLoopInvariantBackedgeTakenCount(L);
      Factor = Exact ? Exact : Guess.Trips(*L, IsCounted);
      if (Most && Most <= LargestTellingBound)
        Factor = std::min<double>(Factor, Most);
      IsGuessed |= !Exact && !(Most && Most <= UsualTrips);
    } else if (!Known.PostDominators.dominates(Block, Above) &&
               !followsLoopTest(*Block, *Above, Known)) {
      Factor = Guess.Chance(*Block);
    }
    Factor *= of(Above);
    Runs[Block] = Factor;
  }
}

Frequencies::Frequencies(Analyses &Known)
    : Frequencies(Known, {[](const Loop &, bool) { return UsualTrips; },
                          [](const BasicBlock &) { return UsualChance; }}) {}

} // namespace pcc::ordered
