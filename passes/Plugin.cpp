/// The entry point that `opt -load-pass-plugin` and `clang -fpass-plugin` call.

#include "Effects/LibraryTable.h"
#include "Effects/Summaries.h"
#include "Graphs/Peg/Peg.h"
#include "Graphs/PerfoGraph/PerfoGraph.h"
#include "Legality/Legality.h"
#include "Lowering/OrderLoops.h"
#include "Ordered/Survey.h"
#include "Profile/Profile.h"
#include "Records/Backend.h"
#include "Records/Recording.h"
#include "SameBits/SameBits.h"
#include "Tasks/Screening.h"
#include "Tasks/Tasks.h"
#include "Verdicts.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

static bool parseModulePass(StringRef Name, ModulePassManager &Passes,
                            ArrayRef<PassBuilder::PipelineElement>) {
  if (Name == "print<perfograph>")
    Passes.addPass(pcc::PerfoGraphPrinterPass());
  else if (Name == "print<peg>")
    Passes.addPass(pcc::PegPrinterPass());
  else if (Name == "print<loop-legality>" || Name == "print<loop-legality;fp-reductions>")
    Passes.addPass(pcc::LegalityPrinterPass{{}, Name.contains(';'), false});
  else if (Name == "print<loop-legality;optimistic>")
    Passes.addPass(pcc::LegalityPrinterPass{{}, false, true});
  else if (Name == "print<ordered-survey>")
    Passes.addPass(pcc::SurveyPrinterPass());
  else if (Name == "print<function-summaries>")
    Passes.addPass(pcc::SummaryPrinterPass());
  else if (Name == "pcc-align-loops")
    Passes.addPass(pcc::AlignLoopsPass());
  else if (Name == "pcc-claim-forks")
    Passes.addPass(pcc::ClaimForksPass());
  else if (Name == "pcc-compare-widths")
    Passes.addPass(pcc::CompareWidthsPass());
  else if (Name == "pcc-lower-forks")
    Passes.addPass(pcc::LowerForksPass());
  else if (Name == "pcc-redirect")
    Passes.addPass(pcc::RedirectPass());
  else if (Name == "pcc-profile")
    Passes.addPass(pcc::InstrumentForProfilePass());
  else
    return false;
  return true;
}

static void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback(parseModulePass);
  Builder.registerPipelineStartEPCallback([](ModulePassManager &Passes, OptimizationLevel) {
    Passes.addPass(pcc::InstrumentForProfilePass());
    // The folding passes must see the forks and their clones from the start, and to the end.
    Passes.addPass(pcc::ClaimForksPass());
    Passes.addPass(pcc::RedirectPass());
    Passes.addPass(pcc::TagLoopsPass());
  });
  pcc::registerFoldingPasses(Builder);
  Builder.registerPipelineStartEPCallback([](ModulePassManager &Passes, OptimizationLevel) {
    Passes.addPass(pcc::MarkInlineDefinitionsPass());
  });
  pcc::registerAliasFacts(Builder);
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
        Passes.addPass(pcc::GuardInterpositionPass());
        Passes.addPass(pcc::OrderAssertionsPass());
        Passes.addPass(pcc::AlignLoopsPass());
        Passes.addPass(pcc::CompareWidthsPass());
        Passes.addPass(pcc::OrderLoopsPass());
        pcc::addLastPasses(Passes);
      });
}

void pccJudgeLoops(Module &M, ArrayRef<Function *> Functions, const StringSet<> &MathFunctions,
                   bool ReordersFloats, json::Array &Verdicts) {
  pcc::keepMathExtensions(M, MathFunctions);
  Verdicts = pcc::judgeLoops(M, Functions, ReordersFloats);
}

void pccSurveyLoops(Module &M, pcc::PlaceFilter Wanted, json::Array &Surveys) {
  Surveys = pcc::surveyLoops(M, Wanted, /*HeedsBounds=*/true);
}

bool pccMayHaveTasks(Module &M, const std::set<int64_t> &Lines) {
  return any_of(pcc::surveyRecursions(M, Lines),
                [](const json::Value &Each) { return !Each.getAsObject()->get("obstacle"); });
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  auto WriteRecorded = [](Module &M, TargetMachine &Target, CodeGenFileType Kind,
                          raw_pwrite_stream &Out) {
    // Only the threaded compile has forks, and nobody hears its remarks. A file of stack usage has
    // lines.
    if ((M.getFunction("__pcc_fork") || M.getFunction("__pcc_run_ahead")) &&
        Target.Options.StackUsageOutput.empty())
      pcc::dropSparePlaces(M);
    auto Object = pcc::finishRecord(M, Target, Kind);
    if (Object)
      Out << *Object;
    return Object.has_value();
  };
  return {LLVM_PLUGIN_API_VERSION, "pcc", LLVM_VERSION_STRING, registerPasses, WriteRecorded};
}
