#pragma once

namespace pcc {

/// Replaces each load of a pointer from a local object by the pointer that was stored there.
///
/// SROA gives up on an object that points into itself, or that holds an array with a variable
/// subscript. The evaluators of expression templates do both. Returns whether F changed.
bool forwardLocalPointers(llvm::Function &F);

} // namespace pcc
