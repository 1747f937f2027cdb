/// What the site plugin asks of the pass plugin, which it loads only if it has the question.

#ifndef PCC_SCREENING_H
#define PCC_SCREENING_H

#include "llvm/Support/JSON.h"

#include <set>

namespace llvm {
class Module;
}

namespace pcc {

using LineAndColumn = std::pair<int64_t, int64_t>;

/// Of a site's record or a verdict.
inline LineAndColumn lineAndColumn(const llvm::json::Object &Record) {
  const llvm::json::Array &Position = *Record.getArray("position");
  return {Position[1].getAsInteger().value_or(0), Position[2].getAsInteger().value_or(0)};
}

} // namespace pcc

/// False only if none of these loops is both legal and of some size.
extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT bool
pccHasCandidate(llvm::Module &M, const std::set<pcc::LineAndColumn> &Loops, bool ReordersFloats);

#endif
