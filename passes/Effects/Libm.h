/// Tells libm's functions from others of the same names.

#ifndef PCC_EFFECTS_LIBM_H
#define PCC_EFFECTS_LIBM_H

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/InstrTypes.h"

namespace pcc {

/// Whether it calls a function of libm that keeps no state, by libm's name and prototype.
/// Under `-fno-builtin` a name says nothing, to clang or to us.
bool isMathCall(const llvm::CallBase &Call);

/// The type that such a call stores through its pointer arguments.
llvm::Type *storedByMathCall(const llvm::CallBase &Call);

/// Any program may define the names that C17 does not reserve, such as `sincos` and `y0`. This
/// makes `isMathCall` refuse them, except for those that only <math.h> has declared.
void keepMathExtensions(llvm::Module &M, const llvm::StringSet<> &FromHeader);

} // namespace pcc

#endif
