/// The *arena* is memory of the thread that runs a body. It holds what an iteration allocates, and
/// the variables whose addresses travel. Any access may lead there or elsewhere, so tests at run
/// time take the place of the analysis.
#pragma once

#include "Ordered/Iteration.h"

namespace pcc::ordered {

/// Moves to the arena each variable whose address is stored, mixed with another kind, or passed to
/// a subroutine.
void spillLocals(Iteration &Copy);

/// Puts markers in front of the accesses that no track covers: those that may lead into the arena,
/// and all of the subroutines'.
///
/// Promises: such a write changes only the iteration's own memory, and such a read of any other is
///           recorded. Otherwise it throws an obstacle.
void checkAccesses(Iteration &Copy, bool Predicts);

/// Turns those markers into code, and hands `Block` to the calls that take it. `Stage` is that of
/// the function, or of its caller.
void lowerArena(llvm::Function &F, llvm::Value *Block, int Stage, uint64_t Flags);

} // namespace pcc::ordered
