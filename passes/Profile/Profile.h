/// Instruments a module for the profiler.
///
/// Requires: clang's unoptimised IR, with debug information and without lifetime markers, which is
///           what the analyses read when the profile is used.
/// Promises: each access and call is either recorded or listed as one whose effects are unseen.
/// Never:    changes what the program computes.

#pragma once

namespace pcc {

struct InstrumentForProfilePass : llvm::PassInfoMixin<InstrumentForProfilePass> {
  /// Does nothing unless `-pcc-profile-dir` is given.
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// The pcc_unit that instrumenting would record, without its files.
std::string describeForProfile(const llvm::Module &M);

} // namespace pcc
