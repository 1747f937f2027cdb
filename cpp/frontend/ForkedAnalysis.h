/// Does the front half of the analysis inside the user's own compile, so that a file is parsed
/// once.
///
/// When parsing ends, a forked copy of clang lists the loops, generates unoptimised IR and judges
/// it. The compile waits for that, and then for the driver, which may hand it threaded code. Before
/// that, the driver may have more copies go on to the optimiser, with the pass plugin.
///
/// Promises: the same listing and IR as a compile with `irgraph.invocation.flags.UNOPTIMISED_IR`.
/// Never:    changes what the compile prints, even if the copy crashes.
#pragma once

#include "Handover.h"
#include "Sites.h"

#include "clang/Frontend/CompilerInstance.h"

namespace pcc {

struct ForkOptions {
  Handover Driver;
  /// The copy's limits. 0 is none.
  uint64_t MostBytes = 0, MostSeconds = 0;
  /// The pass plugin, if the driver need not hear of a file in which no loop can get threads.
  std::string Screener;
  bool ReordersFloats = false;
  bool LoneNests = false;
  /// Whether the object is to have a record, whether its loops are forced, and where a copy goes.
  bool Records = false, Forced = false;
  std::string Copies;
};

/// Starts recording what the preprocessor does. It owns the result.
const Trace &startTrace(clang::CompilerInstance &CI);

std::unique_ptr<clang::ASTConsumer> analyseInFork(clang::CompilerInstance &CI, ForkOptions Options);

// Tells, without loading the planner, that a file has no loop for it.
/// Whether any loop of the listing does more than bookkeeping.
bool hasLoopToJudge(const llvm::json::Object &Listing);

/// The verdicts on all loops of the functions that hold a loop whose form can be rewritten.
/// `Passes` is the pass plugin.
std::optional<llvm::json::Array> judgeRewritable(const llvm::json::Object &Listing, llvm::Module &M,
                                                 const std::string &Passes, bool ReordersFloats);

/// False only if the planner would find no loop or nest to rewrite.
bool mayHaveCandidate(const llvm::json::Object &Listing, const llvm::json::Array &Verdicts);

/// Whether the calls of a recursive function may get threads.
bool mayHaveTasks(const llvm::json::Object &Listing, llvm::Module &M, const std::string &Passes);
/// The surveys of the loops that could get an ordered plan, in a file that has no such candidate.
llvm::json::Array surveyOrderable(const llvm::json::Object &Listing,
                                  const llvm::json::Array &Verdicts, llvm::Module &M,
                                  const std::string &Passes);

} // namespace pcc
