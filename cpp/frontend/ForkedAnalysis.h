/// Does the front half of the analysis inside the user's own compile, so that a file is parsed
/// once.
///
/// When parsing ends, a forked copy of clang lists the loops, generates unoptimised IR and judges
/// it. The compile waits for that, and then for the driver, which may hand it threaded code.
///
/// Promises: the same listing and IR as a compile with `irgraph.invocation.flags.UNOPTIMISED_IR`.
/// Never:    changes what the compile prints, even if the copy crashes.
#pragma once

#include "Handover.h"
#include "Sites.h"

namespace clang {
class CompilerInstance;
}

namespace pcc {

struct ForkOptions {
  Handover Driver;
  /// The copy's limits. 0 is none.
  uint64_t MostBytes = 0, MostSeconds = 0;
  /// The pass plugin, if the driver need not hear of a file in which no loop can get threads.
  std::string Screener;
  bool ReordersFloats = false;
  bool LoneNests = false;
};

/// Starts recording what the preprocessor does. It owns the result.
const Trace &startTrace(clang::CompilerInstance &CI);

std::unique_ptr<clang::ASTConsumer> analyseInFork(clang::CompilerInstance &CI, ForkOptions Options);

} // namespace pcc
