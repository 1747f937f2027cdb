#include "Ordered/Ranges.h"

using namespace llvm;

namespace pcc::ordered {

static std::optional<LoopRange> findRange(const Loop &L, Value *Pointer, Value *Size, bool Exact,
                                          ScalarEvolution &Evolution) {
  constexpr uint64_t MostTrips = uint64_t(1) << 40, LongestStep = 1 << 20, LongestSearch = 256;
  Type *Word = Type::getInt64Ty(Pointer->getContext());
  const SCEV *Address = Evolution.getPtrToIntExpr(Evolution.getSCEV(Pointer), Word);
  if (isa<SCEVCouldNotCompute>(Address) || !isa<ConstantInt>(Size))
    return {};
  const SCEV *Bytes = Evolution.getConstant(Word, cast<ConstantInt>(Size)->getZExtValue());
  if (Evolution.isLoopInvariant(Address, &L))
    return LoopRange{Address, Evolution.getAddExpr(Address, Bytes)};
  const auto *Walk = dyn_cast<SCEVAddRecExpr>(Address);
  const SCEV *Trips =
      Exact ? Evolution.getBackedgeTakenCount(&L) : Evolution.getSymbolicMaxBackedgeTakenCount(&L);
  if (!Walk || Walk->getLoop() != &L || isa<SCEVCouldNotCompute>(Trips) ||
      Trips->getType()->getIntegerBitWidth() > Word->getIntegerBitWidth())
    return {};
  // A mere limit of the counter's type says nothing of a search's length.
  if (isa<SCEVConstant>(Trips) && Trips != Evolution.getBackedgeTakenCount(&L) &&
      cast<SCEVConstant>(Trips)->getAPInt().ugt(LongestSearch))
    return {};
  // No memory is as long. With that limit the count is never negative, and a constant step's length
  // cannot wrap around.
  Trips = Evolution.getNoopOrZeroExtend(Trips, Word);
  if (Evolution.getUnsignedRangeMax(Trips).ugt(MostTrips))
    Trips = Evolution.getUMinExpr(Trips, Evolution.getConstant(Word, MostTrips));
  const auto *Step = dyn_cast<SCEVConstant>(Walk->getStepRecurrence(Evolution));
  if (!Step || Step->getAPInt().abs().ugt(LongestStep)) {
    if (!Walk->isAffine() || Exact)
      return {};
    return LoopRange{Walk->getStart(), Evolution.getAddExpr(Walk->getStart(), Bytes), Trips,
                     Walk->getOperand(1)};
  }
  const SCEV *First = Walk->getStart();
  const SCEV *Last = Evolution.getAddExpr(First, Evolution.getMulExpr(Trips, Step));
  if (Step->getAPInt().isNegative())
    std::swap(First, Last);
  return LoopRange{First, Evolution.getAddExpr(Last, Bytes)};
}

std::optional<LoopRange> rangeIn(const Loop &L, Value *Address, Value *Bytes, bool Exact,
                                 SCEVExpander &Expander) {
  BasicBlock *Before = L.getLoopPreheader();
  auto Found = Before ? findRange(L, Address, Bytes, Exact, *Expander.getSE()) : std::nullopt;
  auto IsAtHand = [&](const SCEV *Part) {
    return !Part || Expander.isSafeToExpandAt(Part, Before->getTerminator());
  };
  return Found && all_of(std::array{Found->Low, Found->High, Found->Trips, Found->Step}, IsAtHand)
             ? Found
             : std::nullopt;
}

} // namespace pcc::ordered
