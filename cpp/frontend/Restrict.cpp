// Clang drops `restrict` from the pointers that it passes into an OpenMP region. The overlay names
// them in calls of `__pcc_unaliased`, and this pass marks the parameters again.
#include "Sites.h"

#include "clang/Basic/CodeGenOptions.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace pcc {
namespace {

/// The parameter that unoptimised code has spilled and loaded again as `Pointer`.
Argument *spilledParameter(Value *Pointer) {
  auto *Load = dyn_cast<LoadInst>(Pointer);
  if (!Load || !isa<AllocaInst>(Load->getPointerOperand()))
    return nullptr;
  SmallVector<Value *, 1> Stored;
  for (User *U : Load->getPointerOperand()->users())
    if (auto *Store = dyn_cast<StoreInst>(U))
      Stored.push_back(Store->getValueOperand());
  return Stored.size() == 1 ? dyn_cast<Argument>(Stored.front()) : nullptr;
}

struct RestoreRestrict : PassInfoMixin<RestoreRestrict> {
  static PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Function *Marker = M.getFunction("__pcc_unaliased");
    if (!Marker)
      return PreservedAnalyses::all();
    for (User *U : Marker->users())
      if (Argument *Parameter = spilledParameter(cast<CallBase>(U)->getArgOperand(0)))
        Parameter->addAttr(Attribute::NoAlias);
    return PreservedAnalyses::none();
  }
};

} // namespace

void keepRestrict(clang::CodeGenOptions &Options) {
  Options.PassBuilderCallbacks.emplace_back([](PassBuilder &Builder) {
    Builder.registerPipelineStartEPCallback(
        [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(RestoreRestrict()); });
  });
}

} // namespace pcc
