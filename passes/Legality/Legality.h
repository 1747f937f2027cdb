#pragma once

#include "Places.h"

namespace pcc {

/// Decides for each loop of these functions whether its iterations may run concurrently.
///
/// Requires: clang's IR before any pass, with debug information and value names.
/// Promises: "proved" holds for every input, and "guarded" whenever its checks pass. Anything else
///           has an obstacle. irgraph/facts/verdicts.py defines the result.
/// Never:    edits the module, chooses among legal loops or reads a profile.
llvm::json::Array judgeLoops(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Functions,
                             bool ReorderFloats);

/// Picks a loop by its function and the place of its keyword.
using LoopFilter = llvm::function_ref<bool(const llvm::Function &, const llvm::DILocation &)>;

/// Like `judgeLoops`, but supposes that what it cannot test is independent.
///
/// Promises: an "observed" verdict holds whenever its checks pass and its premises are true. A
///           dependence that can be shown is an obstacle, on whatever path it lies. If the loops
///           are `Promised`, it is also a premise that every call returns.
llvm::json::Array judgeLoopsOptimistically(llvm::Module &M,
                                           llvm::ArrayRef<llvm::Function *> Functions,
                                           bool ReorderFloats, LoopFilter Wanted,
                                           bool Promised = false);

/// Lists all the obstacles of each loop, where a verdict stops at the first. It is for messages
/// alone, as it passes over what it cannot see. irgraph/facts/diagnoses.py defines the result.
llvm::json::Array diagnoseLoops(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Functions,
                                bool ReorderFloats, LoopFilter Wanted);

/// The verdicts that loops would get after a remedy. With `Restricts`, each is judged as if the
/// pointer parameters that it names were `restrict`, and its record lists those.
llvm::json::Array judgeLoopsAgain(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Functions,
                                  bool ReorderFloats, LoopFilter Wanted, bool Restricts);

/// The symbol, line and column of this loop and of all that it may run, in callees too.
llvm::json::Array loopsInside(const llvm::Loop &Outer);

/// `opt -passes='print<loop-legality>'`, `print<loop-legality;fp-reductions>`, or
/// `print<loop-legality;optimistic>`.
struct LegalityPrinterPass : llvm::PassInfoMixin<LegalityPrinterPass> {
  bool ReorderFloats, Optimistic;

  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pcc
