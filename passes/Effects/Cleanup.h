/// Makes unoptimised IR readable without changing which shared memory it writes, or when.
///
/// LLVM's own simplifications would not do: they drop a store of the value just loaded, which is
/// a race in the user's code, and they move loads out from under their conditions.

#pragma once

namespace pcc {

/// Puts local variables in registers, folds constants and merges straight runs of blocks.
void tidy(llvm::Function &F);

/// Removes unwinding, debug records and the failing arm of each assertion.
///
/// Right only because a loop that may throw is declined, and a failed assertion ends the program.
/// With `AllFatal`, so it does with every arm that ends the program.
void dropAbnormalPaths(llvm::Function &F, bool AllFatal = false);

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
