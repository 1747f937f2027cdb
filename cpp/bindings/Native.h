#pragma once

#include <pybind11/pybind11.h>

namespace pcc {

class LoopGraphs;
class PegBuilder;

/// A parsed module with its context. No binding edits it; each works on a copy if it must.
struct OwnedModule {
  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> IR;
  std::shared_ptr<LoopGraphs> Graphs; ///< Made by the first request for a loop's graph.
  std::shared_ptr<PegBuilder> Pegs;   ///< Likewise.
};

using ModuleClass = pybind11::class_<OwnedModule>;

void bindAnnotate(ModuleClass &Module);
void bindGraphs(ModuleClass &Module);
void bindLegality(ModuleClass &Module);
void bindLinking(pybind11::module_ &Native);
void bindSampling(pybind11::module_ &Native);

} // namespace pcc
