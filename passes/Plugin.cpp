/// The entry point that `opt -load-pass-plugin` and `clang -fpass-plugin` call.

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

static void registerPasses(PassBuilder &Builder) {}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "pcc", LLVM_VERSION_STRING, registerPasses};
}
