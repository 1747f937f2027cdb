#include "Tasks/Prefetching.h"
#include "Ordered/Iteration.h"
#include "Tasks/Copies.h"
#include "runtime/tasks/pcc_tasks.h"

#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace pcc::tasks {

/// The step of an address that advances in the loop, unless it is a constant.
static const SCEV *variableStep(const SCEV *Address, const Loop *L) {
  const auto *Walk = dyn_cast<SCEVAddRecExpr>(Address);
  return Walk && Walk->getLoop() == L && Walk->isAffine() && !isa<SCEVConstant>(Walk->getOperand(1))
             ? Walk->getOperand(1)
             : nullptr;
}

/// The loads through the parameter, if the processor's own prefetcher could follow none of them.
static SmallVector<LoadInst *> scatteredLoads(Argument &Array, ordered::Analyses &Known) {
  SmallVector<LoadInst *> Loads;
  for (Instruction &I : instructions(*Array.getParent()))
    if (auto *Load = dyn_cast<LoadInst>(&I)) {
      const SCEV *Address = Known.Evolution.getSCEV(Load->getPointerOperand());
      if (Known.Evolution.getPointerBase(Address) != Known.Evolution.getSCEV(&Array))
        continue;
      if (const Loop *L = Known.Loops.getLoopFor(I.getParent()); L && !variableStep(Address, L))
        return {};
      Loads.push_back(Load);
    }
  return Loads;
}

static Value *placeOfStride(IRBuilderBase &Builder, Function &Leaf) {
  return Builder.CreatePtrAdd(permitsOf(Leaf),
                              Builder.getInt64(__pcc_most_permits * sizeof(__pcc_permit)));
}

void prefetchForSiblings(Function &Leaf) {
  constexpr int Siblings = 3, Read = 0, SecondLevel = 2, Data = 1;
  ordered::Analyses Known(Leaf);
  SCEVExpander Expander(Known.Evolution, "pcc.stride", /*PreserveLCSSA=*/false);
  for (Argument &Array : Leaf.args()) {
    SmallVector<std::pair<CallInst *, const SCEV *>> Calls;
    for (User *Each : Leaf.users())
      if (auto *Call = cast<CallInst>(Each);
          Call->getFunction() == &Leaf && Array.getType()->isPointerTy())
        if (const SCEV *Step =
                variableStep(Known.Evolution.getSCEV(Call->getArgOperand(Array.getArgNo())),
                             Known.Loops.getLoopFor(Call->getParent()));
            Step && Expander.isSafeToExpandAt(Step, Call))
          Calls.emplace_back(Call, Step);
    auto Loads = Calls.empty() ? SmallVector<LoadInst *>() : scatteredLoads(Array, Known);
    if (Loads.empty())
      continue;
    for (auto [Call, Step] : Calls) {
      Value *Stride = Expander.expandCodeFor(Step, nullptr, Call);
      IRBuilder<> Builder(Call);
      Builder.CreateStore(Builder.CreateFreeze(Stride), placeOfStride(Builder, Leaf));
    }
    for (LoadInst *Load : Loads) {
      IRBuilder<> Builder(Load);
      Value *Stride = Builder.CreateLoad(Builder.getInt64Ty(), placeOfStride(Builder, Leaf));
      Value *Address = Load->getPointerOperand();
      for (int Sibling = 0; Sibling < Siblings; ++Sibling) {
        Address = Builder.CreatePtrAdd(Address, Stride);
        Builder.CreateIntrinsic(Intrinsic::prefetch, Address->getType(),
                                {Address, Builder.getInt32(Read), Builder.getInt32(SecondLevel),
                                 Builder.getInt32(Data)});
      }
    }
    return;
  }
}

} // namespace pcc::tasks
