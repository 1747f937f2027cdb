#ifndef PCC_SAMEBITS_LOCALCONSTANTS_H
#define PCC_SAMEBITS_LOCALCONSTANTS_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"

namespace pcc {

/// Replaces loads of those parts of a local that only ever hold one constant. LLVM would, had the
/// local's address not gone to a fork, as that of a struct, an array or a `long double` does.
///
/// Requires: each region has one fork.
/// Promises: adds each function that it changed to `Changed`.
/// Never:    replaces a load if anything that it cannot follow might write the local.
void forwardLocalConstants(llvm::AllocaInst &Local, llvm::SetVector<llvm::Function *> &Changed);

} // namespace pcc

#endif
