/// What instructions, intrinsics and C library functions do, as far as threads are concerned.

#pragma once

#include "Effects/LibraryTable.h"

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

/// Whether a call that is not inlined may run another body than this module's: the dynamic linker
/// may prefer another library's, and C's `inline` leaves the out-of-line one to another file.
bool isReplaceable(const llvm::GlobalValue &Callee);

/// The function that a call runs, if its body is in this module. For a replaceable one that holds
/// only while a region runs: see passes/Lowering.
llvm::Function *visibleCallee(const llvm::CallBase &Call);

/// Makes F a function like those of other files, which `visibleCallee` does not find.
void hideBody(llvm::Function &F);

/// The library function that code generation may call for I. Empty if there is none.
std::string impliedCallee(const llvm::Instruction &I);
/// The module's own definition of that.
llvm::Function *ownLibraryFunction(llvm::Instruction &I);

/// Throws an obstacle for what no thread may do. Not for calls with a visible callee.
Behaviour behaviourOf(llvm::Instruction &I);

bool startsException(const llvm::Instruction &I);
/// Whether it calls the standard libraries' own handler of a failed assertion.
bool failsAssertion(const llvm::CallBase &Call);
/// Replaces a `memcpy` or its like that `_FORTIFY_SOURCE` checks by what clang would emit without
/// it.
void dropSizeCheck(llvm::CallInst &Call);
/// Replaces a call that `isDivision` by the instructions that it stands for.
void expandDivision(llvm::CallInst &Call);
/// Whether the call's effects are those of a body somewhere, and none that is listed here.
bool isOpenCall(const llvm::CallBase &Call);

} // namespace pcc
