/// What each function of a module may do on any path, for judging calls from other files.
/// irgraph/facts/summaries.py defines the result.

#ifndef PCC_EFFECTS_SUMMARIES_H
#define PCC_EFFECTS_SUMMARIES_H

#include "llvm/IR/Module.h"

#include <string>

namespace pcc {

/// As JSON text.
///
/// Requires: clang's IR before any pass.
std::string saveSummaries(llvm::Module &M);

} // namespace pcc

#endif
