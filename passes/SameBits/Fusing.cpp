#include "SameBits/Fusing.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Module.h"

using namespace llvm;

PreservedAnalyses pcc::FuseProductsPass::run(Module &M, ModuleAnalysisManager &) {
  for (Function &Optional : M) {
    if (Optional.getIntrinsicID() != Intrinsic::fmuladd)
      continue;
    Function *Fused =
        Intrinsic::getOrInsertDeclaration(&M, Intrinsic::fma, Optional.getReturnType());
    for (User *Call : make_early_inc_range(Optional.users()))
      cast<CallInst>(Call)->setCalledFunction(Fused);
  }
  return PreservedAnalyses::none();
}
