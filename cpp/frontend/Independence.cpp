#include "Independence.h"

#include "clang/Basic/CodeGenOptions.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace pcc {
namespace {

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

void keepIndependence(clang::CodeGenOptions &Options) {
  Options.PassBuilderCallbacks.emplace_back([](PassBuilder &Builder) {
    Builder.registerPipelineStartEPCallback(
        [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(MarkIndependent()); });
    Builder.registerOptimizerEarlyEPCallback(
        [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase Phase) {
          Passes.addPass(createModuleToFunctionPassAdaptor(
              WithdrawIfUnsafe{{}, Phase != ThinOrFullLTOPhase::None}));
        });
  });
}

} // namespace pcc
