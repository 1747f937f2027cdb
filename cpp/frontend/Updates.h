/// Finds the statements of a loop's body that fold an integer into a cell, such as `h[k] += w`.
///
/// Promises: each is written out in the loop's own text, its value is unused, and its cell is an
///           aligned integer of at most 64 bits. So its target and its operand can be cut out and
///           handed to a function that does the same with wrapping arithmetic.
/// Never:    says that they make a reduction.
#ifndef PCC_FRONTEND_UPDATES_H
#define PCC_FRONTEND_UPDATES_H

#include "Sites.h"

namespace pcc {

/// Each update's record, by the place where its target names the variable that it starts from.
using Updates = llvm::MapVector<clang::SourceLocation, json::Value>;

Updates findUpdates(const Unit &U, const Loop &L);

} // namespace pcc

#endif
