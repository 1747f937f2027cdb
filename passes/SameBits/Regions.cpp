#include "SameBits/SameBits.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SROA.h"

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

/// Makes captures of what the regions load from variables, and finds what those hold at the forks.
static void promoteAll(SmallVectorImpl<CallBase *> &Forks, SetVector<Function *> &Changed,
                       FunctionAnalysisManager &FAM) {
  SmallVector<CallBase *> Promoted;
  for (CallBase *&Fork : Forks) {
    bool WasChanged = Changed.remove(cast<Function>(Fork->getArgOperand(RegionOperand)));
    if (promoteCaptures(Fork, FAM))
      Promoted.push_back(Fork);
    if (WasChanged)
      Changed.insert(cast<Function>(Fork->getArgOperand(RegionOperand)));
  }
  SetVector<Function *> Owners;
  for (CallBase *Fork : Promoted)
    Owners.insert(Fork->getFunction());
  FunctionPassManager Forward;
  Forward.addPass(SROAPass(SROAOptions::PreserveCFG));
  Forward.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  for (Function *Owner : Owners)
    Forward.run(*Owner, FAM);
}

PreservedAnalyses CarryConstantsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  SmallVector<CallBase *> Forks = allForks(M);
  if (Forks.empty() && !M.getFunction(ObjectMarker))
    return PreservedAnalyses::all();

  for (CallBase *Fork : Forks)
    unshareRegion(*Fork);

  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  SetVector<Function *> Changed;
  if (isAfterInlining()) {
    Changed.insert_range(takeProvedObjects(M, &FAM));
    promoteAll(Forks, Changed, FAM);
  } else {
    for (CallBase *&Fork : Forks)
      narrowCaptures(Fork, FAM);
  }

  SetVector<AllocaInst *> Locals;
  for (CallBase *Fork : Forks)
    for (Value *Passed : Fork->args())
      if (auto *Local = dyn_cast<AllocaInst>(Passed->stripInBoundsOffsets()))
        Locals.insert(Local);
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

  for (Function *F : Changed)
    FAM.invalidate(*F, PreservedAnalyses::allInSet<CFGAnalyses>());
  for (CallBase *Fork : Forks) {
    auto *Region = cast<Function>(Fork->getArgOperand(RegionOperand));
    if (!Region->hasOneUse() || Region->hasOptNone())
      continue;
    carryValueFacts(*Fork, FAM);
    if (carryAliasFacts(*Fork, isAfterInlining(), FAM))
      Changed.insert(Region);
  }

  for (Function *F : Changed)
    if (!forksOf(*F).empty()) {
      FAM.invalidate(*F, PreservedAnalyses::none());
      Simplify.run(*F, FAM);
    }
  return PreservedAnalyses::none();
}
