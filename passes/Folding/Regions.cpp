#include "Folding/Regions.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace pcc;

static constexpr StringLiteral RegionAttribute = "pcc-region";

// __kmpc_fork_call(location, count, region, captures...) calls region(thread, bound, captures...).
static constexpr unsigned RegionOperand = 2;
static constexpr unsigned FirstCaptureOperand = 3;
static constexpr unsigned FirstCaptureParameter = 2;

static SmallVector<CallBase *> anyForksOf(Function &F) {
  SmallVector<CallBase *> Forks;
  for (Use &U : F.uses())
    if (auto *Call = dyn_cast<CallBase>(U.getUser());
        Call && U.getOperandNo() == RegionOperand &&
        Call->getCalledOperand()->getName() == "__kmpc_fork_call")
      Forks.push_back(Call);
  return Forks;
}

SmallVector<CallBase *> pcc::forksOf(Function &F) {
  return F.hasFnAttribute(RegionAttribute) ? anyForksOf(F) : SmallVector<CallBase *>();
}

static bool entersRuntime(const Function &Region) {
  return any_of(instructions(Region), [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (!Callee)
      return false;
    // Under -g, clang puts the region's body in a second function.
    if (Callee->getName().contains(".omp_outlined_debug__"))
      return entersRuntime(*Callee);
    return Callee->getName().contains("__pcc_enter");
  });
}

PreservedAnalyses MarkRegionsPass::run(Module &M, ModuleAnalysisManager &) {
  for (Function &F : M)
    if (!anyForksOf(F).empty() && entersRuntime(F))
      F.addFnAttr(RegionAttribute);
  return PreservedAnalyses::all();
}

/// Pairs of a parameter's number and the constant that the fork passes for it.
static SmallVector<std::pair<unsigned, Constant *>> constantCaptures(const CallBase &Fork,
                                                                     const Function &Region) {
  SmallVector<std::pair<unsigned, Constant *>> Captures;
  for (auto [Passed, Parameter] : zip(drop_begin(Fork.args(), FirstCaptureOperand),
                                      drop_begin(Region.args(), FirstCaptureParameter)))
    if (auto *Known = dyn_cast<Constant>(Passed); Known && !Parameter.use_empty() &&
                                                  Known->getType() == Parameter.getType() &&
                                                  !Known->isThreadDependent())
      Captures.emplace_back(Parameter.getArgNo(), Known);
  return Captures;
}

PreservedAnalyses CarryConstantsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  SmallVector<CallBase *> Forks;
  for (Function &F : M)
    append_range(Forks, forksOf(F));

  SmallVector<Function *> Changed;
  for (CallBase *Fork : Forks) {
    auto *Region = cast<Function>(Fork->getArgOperand(RegionOperand));
    auto Captures = constantCaptures(*Fork, *Region);
    if (!Region->hasOneUse()) {
      ValueToValueMapTy Unused;
      Region = CloneFunction(Region, Unused);
      Fork->setArgOperand(RegionOperand, Region);
    }
    for (auto [Number, Known] : Captures)
      Region->getArg(Number)->replaceAllUsesWith(Known);
    if (!Captures.empty())
      Changed.push_back(Region);
  }
  if (Forks.empty())
    return PreservedAnalyses::all();

  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (Function *Region : Changed) {
    FAM.invalidate(*Region, PreservedAnalyses::none());
    Simplify.run(*Region, FAM);
  }
  return PreservedAnalyses::none();
}
