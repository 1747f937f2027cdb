/// What iterations do to a vector that they share: they append to it, or clear and refill it.
#pragma once

#include "Ordered/Iteration.h"

namespace pcc::ordered {

/// Makes a cold path of its growth, which the original loop can do now and then. Returns whether
/// there was any.
bool leaveSharedGrowth(Iteration &Copy);

/// `if (end != begin) end = begin`, as in `clear()`, would seem to need the old value.
void storeUnconditionally(llvm::Function &F);

} // namespace pcc::ordered
