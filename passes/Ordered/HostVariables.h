/// How a loop uses the variables that its function keeps in memory.
#pragma once

#include "Ordered/Paths.h"

namespace pcc::ordered {

/// From a variable to an address that the copy can work out again.
constexpr unsigned MostSteps = 8;

/// Whether it may be one such step.
bool derivesAddress(const llvm::Value *V);

/// Whether no iteration can see what was in the variable when it began.
bool isPrivate(llvm::AllocaInst &Local, const llvm::Loop &Source, bool Predicts);

/// From the start of an iteration on, for a variable that is only loaded and stored.
bool isReadBeforeWritten(llvm::AllocaInst &Scalar, const llvm::Loop &Source);

/// Whether it is in memory only since a cold path, or other code, takes its address, as
/// `emplace_back(i)` does.
bool isLentCounter(llvm::AllocaInst &Local, const llvm::Loop &Source, HotPaths &Paths);

} // namespace pcc::ordered
