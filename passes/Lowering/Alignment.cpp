#include "Lowering/Lowering.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace pcc;

static constexpr unsigned CacheLine = 64;

static bool isOfNest(const Function *F) { return F && F->getName().contains("__pcc_nest"); }

/// For the function's innermost loops, or 0. The call of a nest shifts the user's own loops, which
/// clang aligns only to 16 bytes. They may be short, so they get less padding than ours.
static unsigned loopAlignment(Function &F) {
  if (isOfNest(&F) || !forksOf(F).empty())
    return CacheLine;
  bool CallsNest = any_of(instructions(F), [](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return Call && isOfNest(Call->getCalledFunction());
  });
  return CallsNest ? CacheLine / 2 : 0;
}

PreservedAnalyses AlignLoopsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (Function &F : M) {
    unsigned Bytes = F.isDeclaration() || F.hasOptSize() ? 0 : loopAlignment(F);
    if (!Bytes)
      continue;
    for (Loop *L : FAM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
      if (L->isInnermost() && !findOptionMDForLoop(L, "llvm.loop.align")) {
        addStringMetadataToLoop(L, "llvm.loop.align", Bytes);
        // So that the padding does not depend on the function's neighbours.
        F.setAlignment(std::max(Align(Bytes), F.getAlign().valueOrOne()));
      }
  }
  return PreservedAnalyses::all();
}
