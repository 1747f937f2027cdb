/// Puts calls to the run-time library into functions. cpp/runtime/profiler defines each hook.

#pragma once

#include "Description.h"

namespace pcc::profile {

/// What a module's functions share.
struct UnitState {
  Description Unit;
  llvm::GlobalVariable *Registration;
  /// Instrumented for certain, and reached by direct calls alone, so no address need be compared.
  llvm::SmallPtrSet<const llvm::Value *, 16> Enclosed;
};

llvm::CallInst *hook(llvm::IRBuilder<> &Builder, const llvm::Twine &Name,
                     llvm::ArrayRef<llvm::Value *> Arguments, llvm::Type *Result = nullptr);

void addHooks(UnitState &Shared, Described &Function);

} // namespace pcc::profile
