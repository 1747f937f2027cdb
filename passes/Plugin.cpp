/// The entry point that `opt -load-pass-plugin` and `clang -fpass-plugin` call.

#include "Folding/Pipeline.h"
#include "Legality/Legality.h"
#include "PerfoGraph/PerfoGraph.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

static bool parseModulePass(StringRef Name, ModulePassManager &Passes,
                            ArrayRef<PassBuilder::PipelineElement>) {
  if (Name == "print<perfograph>")
    Passes.addPass(pcc::PerfoGraphPrinterPass(outs()));
  else if (Name == "print<loop-legality>" || Name == "print<loop-legality;fp-reductions>")
    Passes.addPass(pcc::LegalityPrinterPass(outs(), Name.contains(';')));
  else
    return false;
  return true;
}

static void registerPasses(PassBuilder &Builder) {
  Builder.registerAnalysisRegistrationCallback([](ModuleAnalysisManager &Analyses) {
    Analyses.registerPass([] { return pcc::PerfoGraphAnalysis(); });
  });
  Builder.registerPipelineParsingCallback(parseModulePass);
  pcc::registerFoldingPasses(Builder);
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "pcc", LLVM_VERSION_STRING, registerPasses};
}
