/// Tells, without loading the planner, that a file has no loop for it.
#pragma once

namespace pcc {

/// Whether any loop of the listing has a form that can be rewritten.
bool hasRewritableLoop(const llvm::json::Object &Listing);

/// The verdicts on all loops of the functions that hold such a loop. `Passes` is the pass plugin.
std::optional<llvm::json::Array> judgeRewritable(const llvm::json::Object &Listing, llvm::Module &M,
                                                 const std::string &Passes, bool ReordersFloats);

/// False only if the planner would find nothing to choose from.
bool mayHaveCandidate(const llvm::json::Object &Listing, const llvm::json::Array &Verdicts);

} // namespace pcc
