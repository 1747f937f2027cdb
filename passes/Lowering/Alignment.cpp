#include "Lowering/Lowering.h"

#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace pcc;

static constexpr unsigned CacheLine = 64;

static bool isOurs(Function &F) {
  return F.getName().contains("__pcc_nest") || !forksOf(F).empty();
}

PreservedAnalyses AlignLoopsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (Function &F : M) {
    if (F.isDeclaration() || F.hasOptSize() || !isOurs(F))
      continue;
    for (Loop *L : FAM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
      if (L->isInnermost() && !findOptionMDForLoop(L, "llvm.loop.align")) {
        addStringMetadataToLoop(L, "llvm.loop.align", CacheLine);
        F.setAlignment(Align(CacheLine)); // so that the padding does not depend on its neighbours
      }
  }
  return PreservedAnalyses::all();
}
