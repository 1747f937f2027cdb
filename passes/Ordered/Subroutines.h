/// A *subroutine* is a copy of the hot paths of a callee that recurses, or is too large to inline.
/// Only the body calls subroutines.
#pragma once

#include "Ordered/Iteration.h"

namespace pcc::ordered {

/// The attribute of each, and of its calls. In a prediction those still go to the program's own
/// function.
constexpr llvm::StringLiteral SubroutineCall = "pcc-subroutine";
bool callsSubroutine(const llvm::Instruction &I);
bool subroutineSetsErrno(const llvm::Instruction &I);

/// What they may spend between two polls.
constexpr int64_t Tank = 1 << 16;

/// Gives each a first parameter for the `__pcc_block`, and marks the calls that may set errno.
void widenSubroutines(Iteration &Copy);

/// Makes them safe to run ahead. Each returns at once if the block has a cause to stop.
void finishSubroutines(Iteration &Copy);

} // namespace pcc::ordered
