/// Writes parts of a guard in the user's names, for PCC_STATS. Nothing is decided here.

#pragma once

#include "Legality/Symbolic/Evaluator.h"

namespace pcc {

/// An invariant number, pointer or condition, much as C would have it. A long one ends in "...".
std::string inWords(Expr E);

/// Likewise for an integer that the loop computes.
std::string inWords(const Region &Where, Evaluator &Values, llvm::Value *V);

/// The array that accesses from this base are in.
std::string arrayInWords(Expr Base);

} // namespace pcc
