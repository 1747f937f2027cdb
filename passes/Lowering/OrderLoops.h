#pragma once

namespace pcc {

namespace ordered {
class OtherFiles;
}

struct Ordering {
  llvm::json::Array Log;        ///< What became of each loop.
  llvm::json::Array Recursions; ///< And of each recursive function.
  bool UsesOtherFiles = false;
};

/// Gives stages to loops, and tasks to `recursions`. The `Terms` also have `plans` and
/// `math_functions`, which irgraph/emit/ordered.py writes. If the object is to have a record, they
/// also have the places of the loops that are `waiting` for other files, and whether those are
/// `forced`.
///
/// Requires: source positions, and that no optimisation follows, at a link either.
/// Promises: the program does what it did, bit for bit. A loop that is turned down stays as it was.
llvm::Expected<Ordering> orderLoops(llvm::Module &M, const llvm::json::Object &Terms,
                                    ordered::OtherFiles *Others);

/// Does that with the terms in `-pcc-ordered-plans`, after it has started the record.
struct OrderLoopsPass : llvm::PassInfoMixin<OrderLoopsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// The passes of pcc that follow it.
void addLastPasses(llvm::ModulePassManager &Passes);

} // namespace pcc
