/// What instructions, intrinsics and C library functions do, as far as threads are concerned.

#ifndef PCC_LEGALITY_LIBRARY_H
#define PCC_LEGALITY_LIBRARY_H

#include "llvm/IR/Instructions.h"

#include <optional>

namespace pcc {

struct Touch {
  llvm::Value *Pointer;
  llvm::Value *Bytes; ///< Null if it may be any part of the object.
  bool Writes;
};

struct Behaviour {
  llvm::SmallVector<Touch, 2> Touches; ///< Reads come first.
  bool SetsErrno = false;
};

/// The function that a call is sure to run, if its body is in this module.
llvm::Function *visibleCallee(const llvm::CallBase &Call);

/// Throws an obstacle for what no thread may do. Not for calls with a visible callee.
Behaviour behaviourOf(llvm::Instruction &I);

bool startsException(const llvm::Instruction &I);
bool isMathCall(const llvm::CallBase &Call);
/// Whether the call's effects are those of a body somewhere, and none that is listed here.
bool isOpenCall(const llvm::CallBase &Call);
/// Whether it calls the allocator or a string function, which keep no state that a thread can see.
bool isReentrantCall(const llvm::CallBase &Call);

} // namespace pcc

#endif
