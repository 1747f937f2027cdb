#include "Effects/Library.h"
#include "Lowering/Lowering.h"

using namespace llvm;
using namespace pcc;

PreservedAnalyses OrderAssertionsPass::run(Module &M, ModuleAnalysisManager &) {
  SetVector<GlobalValue *> Reached;
  for (Function &Region : M)
    if (!forksOf(Region).empty())
      Reached.insert_range(reachedFrom(Region));
  SmallVector<CallBase *> Failures;
  for (GlobalValue *Callee : Reached)
    if (auto *F = dyn_cast<Function>(Callee))
      for (Instruction &I : instructions(F))
        if (auto *Call = dyn_cast<CallBase>(&I); Call && failsAssertion(*Call))
          Failures.push_back(Call);
  for (CallBase *Failure : Failures) {
    IRBuilder<> Builder(Failure);
    Builder.CreateCall(M.getOrInsertFunction("__pcc_await_turn", Builder.getVoidTy()))
        ->setDoesNotThrow();
  }
  return Failures.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}
