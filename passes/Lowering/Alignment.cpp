#include "Lowering/Lowering.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace pcc;

static constexpr unsigned CacheLine = 64;

static bool isOfNest(const Function *F) { return F && F->getName().contains("__pcc_nest"); }

/// The call of a nest shifts the user's own loops, which clang aligns only to 16 bytes.
static bool callsNest(Function &F) {
  return any_of(instructions(F), [](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return Call && isOfNest(Call->getCalledFunction());
  });
}

static bool isOurs(Function &F) { return isOfNest(&F) || !forksOf(F).empty() || callsNest(F); }

static bool hasFork(Function &F) {
  return any_of(instructions(F),
                [](Instruction &I) { return isa<CallBase>(I) && isFork(cast<CallBase>(I)); });
}

PreservedAnalyses AlignLoopsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (Function &F : M) {
    if (F.isDeclaration() || F.hasOptSize() || !(isOurs(F) || hasFork(F)))
      continue;
    unsigned Bytes = isOurs(F) ? CacheLine : CacheLine / 2;
    for (Loop *L : FAM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
      if (L->isInnermost() && !findOptionMDForLoop(L, "llvm.loop.align")) {
        addStringMetadataToLoop(L, "llvm.loop.align", Bytes);
        // The padding must not depend on the function's neighbours.
        F.setAlignment(std::max(Align(CacheLine), F.getAlign().valueOrOne()));
      }
  }
  return PreservedAnalyses::all();
}
