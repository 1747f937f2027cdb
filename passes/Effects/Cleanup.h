/// Makes unoptimised IR readable without changing which shared memory it writes, or when.
///
/// LLVM's own simplifications would not do: they drop a store of the value just loaded, which is
/// a race in the user's code, and they move loads out from under their conditions.

#pragma once

namespace pcc {

/// What a verdict may rest on: a proof alone, premises that a profile is held against, or the
/// user's `#pragma pcc independent`.
enum class Trust { Proof, Profile, Promise };

/// Puts local variables in registers, folds constants and merges straight runs of blocks.
void tidy(llvm::Function &F);

/// Removes unwinding, debug records and the failing arm of each assertion.
///
/// Right only because a loop that may throw is declined, and a failed assertion ends the program.
/// For a profile, every arm that ends the program goes too, and for a promise every one that
/// throws.
void dropAbnormalPaths(llvm::Function &F, Trust In = Trust::Proof);

/// Removes each arm from which F cannot return.
void dropDeadEnds(llvm::Function &F);

/// Whether `dropAbnormalPaths` took an `assert` from F, or from a function that F calls.
bool hadAssertion(const llvm::Function &F);

/// Also true of `__builtin_unreachable()`.
bool isAssertionFailure(const llvm::BasicBlock &Block);

/// Whether each path from here soon calls `exit`, `abort` or their like, or fails an assertion.
bool endsProgram(const llvm::BasicBlock &Block);

/// Adds a use of V that no simplification removes.
llvm::CallInst *observe(llvm::Value *V, llvm::Instruction *Before);
bool isObservation(const llvm::Value *V);

} // namespace pcc
