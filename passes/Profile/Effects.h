#pragma once

#include "Effects/Library.h"
#include "runtime/profiler/format.h"

namespace pcc::profile {

/// What the profiler must record about one instruction.
struct Effect {
  pcc_site_kind Kind = PCC_ACCESS;
  std::string Name; ///< Of a callee, or of what is opaque.
  llvm::SmallVector<Touch, 2> Touches;
  /// Where only the data tell how far a call reaches: the hook that finds out, from its arguments.
  llvm::StringRef TextHook;
  /// Control may pass to a function, which may be instrumented.
  bool Calls = false;
  /// The process may end or be replaced without running destructors.
  bool EndsProcess = false;

  /// The arguments whose product is the size of the heap object that a call makes.
  llvm::SmallVector<llvm::Value *, 2> Factors;
  llvm::Value *Frees = nullptr;
  /// Where the new object's address is stored, if it is not returned.
  llvm::Value *Receiver = nullptr;
};

/// Nothing for an instruction that neither touches memory nor calls.
std::optional<Effect> effectOf(llvm::Instruction &I);

} // namespace pcc::profile
