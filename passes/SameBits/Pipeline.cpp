#include "SameBits/SameBits.h"

#include "SameBits/FoldWatcher.h"
#include "SameBits/Sharing.h"

#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using namespace pcc;

static cl::opt<std::string> LogPath("pcc-fold-log", cl::value_desc("file"),
                                    cl::desc("Log what becomes of floating-point operations"));
static cl::opt<std::string>
    PlainLogPath("pcc-follow-log", cl::value_desc("file"),
                 cl::desc("Inline calls and round products as in the compile that wrote this log"));
static cl::opt<bool> LogOnly("pcc-log-only", cl::desc("Optimise only as far as the log needs"));
static cl::opt<bool> FuseProducts("pcc-fuse-products",
                                  cl::desc("Fuse every multiply-add, as a host with FMA does"));

namespace {

/// Makes each multiply-add that may be fused one that must be, for a device whose host fuses.
///
/// Requires: to run before any optimisation.
/// Promises: the same single rounding on any target, and whatever inputs become known.
/// Never:    fuses a product and a sum that clang's front end left apart.
struct FuseProductsPass : PassInfoMixin<FuseProductsPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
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
};

struct StartWatchingPass : PassInfoMixin<StartWatchingPass> {
  std::shared_ptr<FoldWatcher> Watcher;

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Watcher->start(M);
    return PreservedAnalyses::all();
  }
};

struct SkipUnwatchedPass : PassInfoMixin<SkipUnwatchedPass> {
  std::shared_ptr<FoldWatcher> Watcher;

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Watcher->skipUnwatched(M);
    return PreservedAnalyses::all();
  }
};

struct WriteLogPass : PassInfoMixin<WriteLogPass> {
  std::shared_ptr<FoldWatcher> Watcher;
  std::shared_ptr<const FoldLog> Plain;
  bool BeforeLink;

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &MAM) {
    auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
    if (Error Failure = Watcher->finish(M, FAM, BeforeLink, Plain.get()).write(LogPath))
      M.getContext().emitError(toString(std::move(Failure)));
    return Plain ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

/// Guards and forks make a function too big to inline, which would keep constants from it. The
/// calls are marked only after their callee is simplified, so that the order of folds is kept.
/// Where clang left a call of a shared definition, the linker chose the body, and must here too.
struct InlineLikePass : PassInfoMixin<InlineLikePass> {
  std::shared_ptr<const FoldLog> Plain;

  PreservedAnalyses run(LazyCallGraph::SCC &Component, CGSCCAnalysisManager &, LazyCallGraph &,
                        CGSCCUpdateResult &) {
    for (LazyCallGraph::Node &Node : Component)
      for (Use &U : Node.getFunction().uses())
        if (auto *Call = dyn_cast<CallBase>(U.getUser());
            Call && Call->isCallee(&U) && !Call->isNoInline() && Call->getDebugLoc()) {
          bool Inlined = Plain->inlines(*Call->getDebugLoc());
          Function &Callee = Node.getFunction();
          if (Inlined && !Plain->keeps(*Call->getDebugLoc(), Callee) && Component.size() == 1)
            Call->addFnAttr(Attribute::AlwaysInline);
          else if (!Inlined && Plain->keepsAny(Callee) && !Call->hasFnAttr(Attribute::AlwaysInline))
            Call->setIsNoInline();
        }
    return PreservedAnalyses::all();
  }
};

} // namespace

static void registerCarrying(PassBuilder &Builder) {
  // Once for local constants, in time for them to reach callees, and once for what inlining shows.
  Builder.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel Level, ThinOrFullLTOPhase) {
        if (Level != OptimizationLevel::O0)
          Passes.addPass(CarryConstantsPass());
      });
  Builder.registerOptimizerEarlyEPCallback([&Builder](ModulePassManager &Passes,
                                                      OptimizationLevel Level,
                                                      ThinOrFullLTOPhase Phase) {
    Passes.addPass(InheritTargetsPass());
    if (Level == OptimizationLevel::O0)
      return;
    Passes.addPass(CarryConstantsPass(Builder.buildFunctionSimplificationPipeline(Level, Phase)));
    Passes.addPass(ShareRegionsPass());
  });
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "pcc-carry-constants")
          Passes.addPass(CarryConstantsPass());
        else if (Name == "pcc-share-regions")
          Passes.addPass(ShareRegionsPass());
        else
          return false;
        return true;
      });
}

static void registerWatching(PassBuilder &Builder, const std::shared_ptr<const FoldLog> &Plain) {
  auto Watcher = std::make_shared<FoldWatcher>();
  Watcher->attach(*Builder.getPassInstrumentationCallbacks());
  Builder.registerPipelineStartEPCallback([Watcher](ModulePassManager &Passes, OptimizationLevel) {
    Passes.addPass(StartWatchingPass{{}, Watcher});
  });
  if (LogOnly)
    Builder.registerOptimizerEarlyEPCallback(
        [Watcher](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
          Passes.addPass(SkipUnwatchedPass{{}, Watcher});
        });
  Builder.registerOptimizerLastEPCallback(
      [Watcher, Plain](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase Phase) {
        bool BeforeLink = Phase == ThinOrFullLTOPhase::ThinLTOPreLink ||
                          Phase == ThinOrFullLTOPhase::FullLTOPreLink;
        Passes.addPass(WriteLogPass{{}, Watcher, Plain, BeforeLink});
      });
}

void pcc::registerFoldingPasses(PassBuilder &Builder) {
  if (FuseProducts)
    Builder.registerPipelineStartEPCallback(
        [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(FuseProductsPass()); });
  registerCarrying(Builder);
  Builder.registerScalarOptimizerLateEPCallback([](FunctionPassManager &Passes, OptimizationLevel) {
    Passes.addPass(DiscountRegionsPass());
  });
  std::shared_ptr<const FoldLog> Plain;
  if (!PlainLogPath.empty()) {
    Expected<FoldLog> Log = FoldLog::read(PlainLogPath);
    if (!Log)
      reportFatalUsageError(Log.takeError());
    Plain = std::make_shared<FoldLog>(std::move(*Log));
    Builder.registerCGSCCOptimizerLateEPCallback(
        [Plain](CGSCCPassManager &Passes, OptimizationLevel) {
          Passes.addPass(InlineLikePass{{}, Plain});
        });
  }
  if (!LogPath.empty())
    registerWatching(Builder, Plain);
}
