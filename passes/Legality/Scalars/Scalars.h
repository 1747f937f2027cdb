#pragma once

#include "Legality/Threading.h"

namespace pcc {

/// Gives every slot a role under which iterations do not depend on it, or throws an obstacle.
void classifyScalars(LoopContext &Q);

/// Whether the loop need not leave its last value in V, given a proof from `Grounds` that no
/// iteration reads what an earlier one wrote.
bool mayDropLastValue(LoopContext &Q, const Variable &V, llvm::ArrayRef<Expr> Grounds);

/// The combiner with which I folds something into its operand `Accumulator`: "" if it only
/// converts it and keeps its `Bits`, and nothing if it does anything else.
std::optional<llvm::StringRef> accumulation(llvm::Instruction &I, const llvm::Value *Accumulator,
                                            unsigned Bits);

/// Recognises a slot that only gathers a result. Throws if only its rounding stands in the way.
std::optional<Scalar> asReduction(LoopContext &Q, const Slot &S);

} // namespace pcc
