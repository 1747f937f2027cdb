/// The ways between a recursion's original and its copies.
#pragma once

#include "Tasks/Copies.h"
#include "Tasks/Splitting.h"

namespace pcc::tasks {

/// Has each call of `Leaf` in the copies ask, while the run-time library wants it, whether to
/// split.
void addPolls(Copies &Copied, llvm::Function &Leaf, llvm::Function &Splits);

/// The `__pcc_recursion` for these copies, with `Flags` from pcc_tasks.h.
llvm::GlobalVariable *describe(llvm::Function &Leaf, llvm::GlobalVariable &Site, Copies &Copied,
                               llvm::Function &Splits, const CallRecord &Layout, uint64_t Flags);

/// Puts a *gate* in front of the original, which now and then visits the run-time library. Calls
/// from the functions `Outside` the recursion go there, and so do other files' if they can.
///
/// Promises: the original's own calls, and so its speed, stay as they are.
void addGate(llvm::Function &Original, llvm::GlobalVariable &Described, const CallRecord &Layout,
             const llvm::SmallPtrSetImpl<llvm::Function *> &Outside, bool IsSort);

} // namespace pcc::tasks
