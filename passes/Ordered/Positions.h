/// Source positions in the stages of ordered loops, for debuggers and `irgraph hotspots`. Without
/// debug information, stages have none.
#pragma once

#include "llvm/IR/DebugInfoMetadata.h"

namespace pcc::ordered {

/// Whether its positions reach the object.
bool hasLineTables(const llvm::Function &F);

/// The position `At` of a callee's instruction, once that has replaced a call. Either may be null.
llvm::DILocation *inlinedAt(llvm::DILocation *At, llvm::DILocation *Call);

/// Copied instructions have their originals' scopes, which belong to other functions and perhaps to
/// other modules. This gives each generated function scopes of its own.
void settlePositions(llvm::Module &M);

} // namespace pcc::ordered
