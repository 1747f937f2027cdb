// Tells the optimiser how little the code in front of the original loop does to the user's memory.
#include "Lowering/Lowering.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/CaptureTracking.h"

using namespace llvm;
using namespace pcc;

void pcc::describeCaptures(CallBase &Fork) {
  auto &Region = *cast<Function>(Fork.getArgOperand(RegionOperand));
  for (Argument &Parameter : drop_begin(Region.args(), FirstCaptureParameter)) {
    if (!Parameter.getType()->isPointerTy())
      continue;
    unsigned Number = passedFor(Fork, Parameter).getOperandNo();
    if (Parameter.hasNoCaptureAttr() ||
        !PointerMayBeCaptured(&Parameter, /*ReturnCaptures=*/true, Region.getInstructionCount()))
      Fork.addParamAttr(Number,
                        Attribute::getWithCaptureInfo(Fork.getContext(), CaptureInfo::none()));
    if (Parameter.onlyReadsMemory())
      Fork.addParamAttr(Number, Attribute::ReadOnly);
  }
}

/// `ptrtoint` lets a pointer escape, and `ptrtoaddr` does not.
static void compareAddressesOnly(CallBase &Test) {
  for (Use &Operand : Test.args())
    if (auto *Cast = dyn_cast<PtrToIntInst>(Operand); Cast && Cast->getType()->isIntegerTy(64))
      Operand.set(IRBuilder<>(&Test).CreatePtrToAddr(Cast->getPointerOperand()));
}

/// A run that ends without a fork touches only its site and the library's own memory.
static void describeRefusal(CallBase &Open, const DominatorTree &Dominators) {
  auto Limit = [](CallBase &Call) {
    Call.setMemoryEffects(MemoryEffects::inaccessibleOrArgMemOnly());
  };
  SmallVector<CallBase *> Forks;
  for (Instruction &I : instructions(Open.getFunction()))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && isFork(*Call))
      Forks.push_back(Call);
  SmallPtrSet<BasicBlock *, 1> NextRun{Open.getParent()};
  auto MayFollowFork = [&](CallBase *Close) {
    return any_of(Forks, [&](CallBase *Fork) {
      return Dominators.dominates(&Open, Fork) &&
             (Fork->getParent() == Open.getParent() ||
              isPotentiallyReachable(Fork, Close, &NextRun, &Dominators));
    });
  };
  Limit(Open);
  for (User *U : Open.users())
    if (isCallTo(*U, "__pcc_launch") ||
        (isCallTo(*U, "__pcc_close") && !MayFollowFork(cast<CallBase>(U))))
      Limit(*cast<CallBase>(U));
}

PreservedAnalyses DescribeCallsPass::run(Function &F, FunctionAnalysisManager &FAM) {
  bool Changed = false;
  for (Instruction &I : instructions(F)) {
    auto *Call = dyn_cast<CallBase>(&I);
    if (Call && isFork(*Call))
      describeCaptures(*Call);
    else if (isCallTo(I, "__pcc_apart"))
      compareAddressesOnly(*Call);
    else if (isCallTo(I, "__pcc_open"))
      describeRefusal(*Call, FAM.getResult<DominatorTreeAnalysis>(F));
    else
      continue;
    Changed = true;
  }
  return Changed ? PreservedAnalyses::allInSet<CFGAnalyses>() : PreservedAnalyses::all();
}
