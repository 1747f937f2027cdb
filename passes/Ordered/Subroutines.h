/// A *subroutine* is a copy of the hot paths of a callee that recurses, or is too large to inline.
/// Only the body calls subroutines.
#pragma once

#include "Ordered/Objects.h"

namespace pcc::ordered {

/// The attribute of such calls. In a prediction they still go to the program's own function.
constexpr llvm::StringLiteral SubroutineCall = "pcc-subroutine";
bool callsSubroutine(const llvm::Instruction &I);
bool subroutineSetsErrno(const llvm::Instruction &I);

/// What a call and all its nested calls share. It is a local of the iteration, and their first
/// argument.
struct CallState {
  void *Block;   ///< The `__pcc_block`.
  int64_t Cause; ///< Unless it is `__pcc_finished`, each subroutine returns at once.
  int64_t Fuel, Polls;
  // The hulls of what they have read follow.
};

/// Makes the subroutines safe to run ahead, and shows in the iteration what each call does.
///
/// Promises: they write only within their own locals and those of the iteration, whose addresses
///           they do not keep. A `Reads` marker covers each of their other reads, and a `LeaveIf`
///           follows each call. Otherwise it throws an obstacle.
void confineSubroutines(Iteration &Copy);

/// The iteration's locals that a call reads and writes.
llvm::SmallVector<Reach, 2> localsPassedBy(llvm::CallBase &Call);

} // namespace pcc::ordered
