/// The entry point that `opt -load-pass-plugin` and `clang -fpass-plugin` call.

#include "PerfoGraph/PerfoGraph.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

static bool parseModulePass(StringRef Name, ModulePassManager &Passes,
                            ArrayRef<PassBuilder::PipelineElement>) {
  if (Name == "print<perfograph>")
    Passes.addPass(pcc::PerfoGraphPrinterPass(outs()));
  else
    return false;
  return true;
}

static void registerPasses(PassBuilder &Builder) {
  Builder.registerAnalysisRegistrationCallback([](ModuleAnalysisManager &Analyses) {
    Analyses.registerPass([] { return pcc::PerfoGraphAnalysis(); });
  });
  Builder.registerPipelineParsingCallback(parseModulePass);
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "pcc", LLVM_VERSION_STRING, registerPasses};
}
