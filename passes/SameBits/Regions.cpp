#include "SameBits/SameBits.h"

#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;
using namespace pcc;

Argument *pcc::capturingParameter(const Use &Passed) {
  const auto *Fork = dyn_cast<CallBase>(Passed.getUser());
  if (!Fork || !Fork->isArgOperand(&Passed) || Passed.getOperandNo() < FirstCaptureOperand)
    return nullptr;
  auto *Region = dyn_cast<Function>(Fork->getArgOperand(RegionOperand));
  unsigned Number = Passed.getOperandNo() - FirstCaptureOperand + FirstCaptureParameter;
  if (!Region || !Region->hasOneUse() || forksOf(*Region).empty() || Number >= Region->arg_size())
    return nullptr;
  Argument *Parameter = Region->getArg(Number);
  return Parameter->getType() == Passed->getType() ? Parameter : nullptr;
}

static SmallVector<CallBase *> allForks(Module &M) {
  SmallVector<CallBase *> Forks;
  for (Function &F : M)
    append_range(Forks, forksOf(F));
  return Forks;
}

static Function &unshareRegion(CallBase &Fork) {
  if (auto *Region = cast<Function>(Fork.getArgOperand(RegionOperand)); !Region->hasOneUse()) {
    ValueToValueMapTy Unused;
    Fork.setArgOperand(RegionOperand, CloneFunction(Region, Unused));
  }
  return *cast<Function>(Fork.getArgOperand(RegionOperand));
}

PreservedAnalyses InheritTargetsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  bool Changed = false;
  for (CallBase *Fork : allForks(M)) {
    Function *Owner = Fork->getFunction();
    auto *Region = cast<Function>(Fork->getArgOperand(RegionOperand));
    if (Owner->getFnAttribute("target-features") == Region->getFnAttribute("target-features") ||
        !FAM.getResult<TargetIRAnalysis>(*Owner).areInlineCompatible(Owner, Region))
      continue;
    Region = &unshareRegion(*Fork);
    for (StringRef Name : {"target-cpu", "target-features", "tune-cpu"})
      if (Owner->hasFnAttribute(Name))
        Region->addFnAttr(Owner->getFnAttribute(Name));
    FAM.clear(*Region, Region->getName());
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

PreservedAnalyses CarryConstantsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  SmallVector<CallBase *> Forks = allForks(M);
  if (Forks.empty())
    return PreservedAnalyses::all();

  for (CallBase *Fork : Forks)
    unshareRegion(*Fork);

  SetVector<AllocaInst *> Locals;
  for (CallBase *Fork : Forks)
    for (Value *Passed : Fork->args())
      if (auto *Local = dyn_cast<AllocaInst>(Passed->stripInBoundsOffsets()))
        Locals.insert(Local);
  SetVector<Function *> Changed;
  for (AllocaInst *Local : Locals)
    forwardLocalConstants(*Local, Changed);

  for (CallBase *Fork : Forks)
    for (const Use &Passed : Fork->args()) {
      auto *Known = dyn_cast<Constant>(Passed);
      Argument *Parameter = capturingParameter(Passed);
      if (Known && !Known->isThreadDependent() && Parameter && !Parameter->use_empty()) {
        Parameter->replaceAllUsesWith(Known);
        Changed.insert(Parameter->getParent());
      }
    }

  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (Function *F : Changed)
    if (!forksOf(*F).empty()) {
      FAM.invalidate(*F, PreservedAnalyses::none());
      Simplify.run(*F, FAM);
    }
  return PreservedAnalyses::none();
}
