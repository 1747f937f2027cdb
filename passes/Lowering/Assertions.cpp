#include "Effects/Library.h"
#include "Lowering/Lowering.h"
#include "runtime/threads/pcc_region.h"

using namespace llvm;
using namespace pcc;

static SmallVector<CallBase *> failuresReachedFrom(Function &Region) {
  SmallVector<CallBase *> Failures;
  for (GlobalValue *Callee : reachedFrom(Region))
    if (auto *F = dyn_cast<Function>(Callee))
      for (Instruction &I : instructions(F))
        if (auto *Call = dyn_cast<CallBase>(&I); Call && failsAssertion(*Call))
          Failures.push_back(Call);
  return Failures;
}

PreservedAnalyses OrderAssertionsPass::run(Module &M, ModuleAnalysisManager &) {
  SetVector<CallBase *> Failures;
  for (Function &Region : M)
    for (CallBase *Fork : forksOf(Region))
      if (SmallVector<CallBase *> Reached = failuresReachedFrom(Region); !Reached.empty()) {
        addToFlags(*Fork, __pcc_asserts);
        Failures.insert_range(Reached);
      }
  for (CallBase *Failure : Failures) {
    IRBuilder<> Builder(Failure);
    Builder.CreateCall(M.getOrInsertFunction("__pcc_await_turn", Builder.getVoidTy()))
        ->setDoesNotThrow();
  }
  return Failures.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}
