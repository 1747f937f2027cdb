/// Does the front half of the analysis inside the user's own compile, so that a file is parsed
/// once.
///
/// When parsing ends, a forked copy of clang lists the loops and generates unoptimised IR, while
/// the compile goes on. `irgraph.compiler.listener` is the other end.
///
/// Promises: the same listing and IR as a compile with `irgraph.invocation.flags.UNOPTIMISED_IR`.
/// Never:    changes what the compile prints or writes, even if the copy crashes.
#ifndef PCC_FRONTEND_FORKEDANALYSIS_H
#define PCC_FRONTEND_FORKEDANALYSIS_H

#include "Sites.h"

namespace clang {
class CompilerInstance;
}

namespace llvm {
class Module;
}

namespace pcc {

struct ForkOptions {
  std::string Folder;
  int Channel = -1;
  /// The copy's limit on memory, if it is not 0.
  uint64_t MostBytes = 0;
  /// The pass plugin, if the driver need not hear of a file in which no loop can get threads.
  std::string Screener;
  bool ReordersFloats = false;
  bool LoneNests = false;
};

/// Starts recording what the preprocessor does. It owns the result.
const Trace &startTrace(clang::CompilerInstance &CI);

std::unique_ptr<clang::ASTConsumer> analyseInFork(clang::CompilerInstance &CI, ForkOptions Options);

/// Whether any loop of the listing has a form that can be rewritten.
bool hasRewritableLoop(const json::Object &Listing);
/// False only if the planner would find nothing to choose from.
bool mayHaveCandidate(const json::Object &Listing, llvm::Module &M, const ForkOptions &Options);

} // namespace pcc

#endif
