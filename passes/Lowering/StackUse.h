#ifndef PCC_LOWERING_STACKUSE_H
#define PCC_LOWERING_STACKUSE_H

#include "llvm/Analysis/TargetLibraryInfo.h"

namespace pcc {

/// The bytes of local variables in `F` and all that it calls, as `__pcc_launch` wants them: with
/// `__pcc_unbounded_stack` set if recursion, sizes from data or unseen callees may add to them.
uint64_t stackUse(const llvm::Function &F, const llvm::TargetLibraryInfo &Library);

} // namespace pcc

#endif
