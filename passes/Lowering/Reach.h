#ifndef PCC_LOWERING_REACH_H
#define PCC_LOWERING_REACH_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Function.h"

namespace pcc {

/// The region, and each function or alias that it may call: by name, or through a constant table.
llvm::SetVector<llvm::GlobalValue *> reachedFrom(llvm::Function &Region);

} // namespace pcc

#endif
