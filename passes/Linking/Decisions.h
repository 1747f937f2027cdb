/// The link's log, for irgraph/report/linked.py. An entry is one of passes/Lowering's: a survey,
/// with the loop's `file` in hexadecimal, `line`, `column` and `function`.
#pragma once

#include "Linking/Program.h"

namespace pcc::linking {

llvm::json::Object placed(llvm::json::Object Entry, const llvm::DILocation &Start);

/// Where a module's loops end in the source. Unrolling leaves no other trace of some inner loops.
class LoopEnds {
public:
  explicit LoopEnds(const llvm::Module &M);
  /// The entry with its `end`.
  llvm::json::Object completed(llvm::json::Object Entry) const;

private:
  std::map<std::tuple<std::string, int64_t, int64_t>, const llvm::DILocation *> ByStart;
};

/// The entries of the loops that have threads in the object as it is. One that is not ordered has
/// no survey.
llvm::json::Array threadedAtCompile(Program &Whole, const File &Home);

} // namespace pcc::linking
