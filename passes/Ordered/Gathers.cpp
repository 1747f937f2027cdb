#include "Ordered/Gathers.h"

using namespace llvm;

namespace pcc::ordered {

constexpr unsigned SubscriptBytes = 4, ShortestRun = 4, LongestRun = 8;

LoadInst *loadOfSubscript(const SCEV *Subscript) {
  const auto *Wide = dyn_cast<SCEVSignExtendExpr>(Subscript);
  const auto *Narrow = Wide ? dyn_cast<SCEVUnknown>(Wide->getOperand()) : nullptr;
  return Narrow && Narrow->getType()->isIntegerTy(8 * SubscriptBytes)
             ? dyn_cast<LoadInst>(Narrow->getValue())
             : nullptr;
}

Value *Run::reload(IRBuilderBase &Builder) const {
  LoadInst *First = Loads.front();
  Builder.SetInsertPoint(
      (*max_element(Loads, [](auto *A, auto *B) { return A->comesBefore(B); }))->getNextNode());
  return Builder.CreateAlignedLoad(FixedVectorType::get(First->getType(), Loads.size()),
                                   First->getPointerOperand(), Align(1));
}

SmallVector<Run> runsAmong(ArrayRef<LoadInst *> Loads, const Stage &Into,
                           ScalarEvolution &Evolution) {
  SmallPtrSet<const Value *, 16> Unwritten;
  for (const Access &A : Into.Loop.Shared.Accesses)
    if (Into.Loop.Stages.modeOf(A) == Staging::Unwritten)
      Unwritten.insert(Into.copyOf(A.At));
  auto Left = to_vector(make_filter_range(Loads, [&](auto *L) { return Unwritten.contains(L); }));
  auto Following = [&](LoadInst *Before) -> LoadInst * {
    const SCEV *End = Evolution.getAddExpr(Evolution.getSCEV(Before->getPointerOperand()),
                                           Evolution.getConstant(APInt(64, SubscriptBytes)));
    auto *Found = find_if(Left, [&](LoadInst *Each) {
      return Each->getParent() == Before->getParent() &&
             Evolution.getSCEV(Each->getPointerOperand()) == End;
    });
    return Found == Left.end() ? nullptr : *Found;
  };
  SmallVector<Run> Runs;
  while (!Left.empty()) {
    Run Found{{Left.front()}};
    for (LoadInst *Next = nullptr;
         Found.Loads.size() < LongestRun && (Next = Following(Found.Loads.back()));)
      Found.Loads.push_back(Next);
    Found.Loads.truncate(bit_floor(Found.Loads.size()));
    erase_if(Left, [&](LoadInst *Each) { return is_contained(Found.Loads, Each); });
    if (Found.Loads.size() >= ShortestRun)
      Runs.push_back(std::move(Found));
  }
  return Runs;
}

} // namespace pcc::ordered
