/// The fold log knows operations by their source positions, and a `nodebug` function has none.

#ifndef PCC_SAMEBITS_POSITIONS_H
#define PCC_SAMEBITS_POSITIONS_H

#include "llvm/IR/Module.h"

namespace pcc {

/// Positions each instruction of such a function by the function's name and its own number.
void inventPositions(llvm::Module &M);

/// Undoes that, so that the debug information is what clang would have written.
void removeInventedPositions(llvm::Module &M);

} // namespace pcc

#endif
