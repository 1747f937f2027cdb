// Hands the optimiser what the overlay knows about aliasing in a region.
#include "Lowering/Lowering.h"

#include "llvm/Analysis/VectorUtils.h"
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

/// Clang drops `restrict` from the pointers that it passes into an OpenMP region. The overlay names
/// them in calls of `__pcc_unaliased`, and this pass marks the parameters again.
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

/// The calls of `__pcc_object` stay until inlining is over, and must hide nothing meanwhile.
struct DeclareObjects : PassInfoMixin<DeclareObjects> {
  bool Optimises;

  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) const {
    Function *Marker = M.getFunction(ObjectMarker);
    if (!Marker)
      return PreservedAnalyses::all();
    Marker->setOnlyAccessesInaccessibleMemory();
    Marker->setWillReturn();
    Marker->addFnAttr(Attribute::NoCallback);
    Marker->addFnAttr(Attribute::NoMerge);
    Marker->addParamAttr(0, Attribute::ReadNone);
    Marker->addParamAttr(0, Attribute::getWithCaptureInfo(M.getContext(), CaptureInfo::none()));
    // The program need never read a pointer that is named there, so it may have no value.
    Marker->removeParamAttr(0, Attribute::NoUndef);
    for (CallBase *Call : callsOf(M, ObjectMarker)) {
      Call->removeParamAttr(0, Attribute::NoUndef);
      hideStatic(*Call);
    }
    if (!Optimises)
      takeProvedObjects(M, nullptr);
    return PreservedAnalyses::none();
  }
};

constexpr StringLiteral Tag = "pcc.independent";

void markAccesses(Loop &L) {
  LLVMContext &Context = L.getHeader()->getContext();
  MDNode *Group = MDNode::getDistinct(Context, {});
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (I.mayReadOrWriteMemory())
        I.setMetadata(LLVMContext::MD_access_group,
                      uniteAccessGroups(I.getMetadata(LLVMContext::MD_access_group), Group));
  MDNode *Parallel =
      MDNode::get(Context, {MDString::get(Context, "llvm.loop.parallel_accesses"), Group});
  MDNode *Ours = MDNode::get(Context, MDString::get(Context, Tag));
  L.setLoopID(makePostTransformationMetadata(Context, L.getLoopID(), {}, {Parallel, Ours}));
}

struct MarkIndependent : PassInfoMixin<MarkIndependent> {
  static bool isRequired() { return true; }

  static PreservedAnalyses run(Module &M, ModuleAnalysisManager &MAM) {
    Function *Marker = M.getFunction("__pcc_independent");
    if (!Marker)
      return PreservedAnalyses::all();
    auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
    for (User *U : make_early_inc_range(Marker->users())) {
      BasicBlock *Block = cast<CallBase>(U)->getParent();
      cast<CallBase>(U)->eraseFromParent();
      Loop *L = FAM.getResult<LoopAnalysis>(*Block->getParent()).getLoopFor(Block);
      if (L && L->isInnermost())
        markAccesses(*L);
    }
    return PreservedAnalyses::none();
  }
};

bool endsMarkedLoop(const Instruction &I) {
  MDNode *Identity = I.getMetadata(LLVMContext::MD_loop);
  return Identity && findOptionMDForLoopID(Identity, Tag);
}

/// Iterations are independent only given their own stack variables, so all must be in registers by
/// now, and no later inlining may bring more. A vector library's results differ from libm's.
struct WithdrawIfUnsafe : PassInfoMixin<WithdrawIfUnsafe> {
  bool BeforeLink;

  static bool isRequired() { return true; }

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &FAM) const {
    if (none_of(instructions(F), endsMarkedLoop))
      return PreservedAnalyses::all();
    const TargetLibraryInfo &Library = FAM.getResult<TargetLibraryAnalysis>(F);
    auto IsUnsafe = [&](const Instruction &I) {
      const auto *Call = dyn_cast<CallBase>(&I);
      return isa<AllocaInst>(I) ||
             (Call && Library.isFunctionVectorizable(Call->getCalledOperand()->getName()));
    };
    if (!BeforeLink && none_of(instructions(F), IsUnsafe))
      return PreservedAnalyses::all();
    for (Instruction &I : instructions(F))
      I.setMetadata(LLVMContext::MD_access_group, nullptr);
    return PreservedAnalyses::none();
  }
};

} // namespace

void registerAliasFacts(PassBuilder &Builder) {
  Builder.registerPipelineStartEPCallback([](ModulePassManager &Passes, OptimizationLevel Level) {
    Passes.addPass(RestoreRestrict());
    Passes.addPass(DeclareObjects{{}, Level != OptimizationLevel::O0});
    Passes.addPass(MarkIndependent());
  });
  Builder.registerCGSCCOptimizerLateEPCallback([](CGSCCPassManager &Passes, OptimizationLevel) {
    Passes.addPass(createCGSCCToFunctionPassAdaptor(DescribeCallsPass()));
  });
  Builder.registerOptimizerEarlyEPCallback([](ModulePassManager &Passes, OptimizationLevel,
                                              ThinOrFullLTOPhase Phase) {
    Passes.addPass(
        createModuleToFunctionPassAdaptor(WithdrawIfUnsafe{{}, Phase != ThinOrFullLTOPhase::None}));
  });
}

} // namespace pcc
