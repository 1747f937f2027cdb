#ifndef PCC_LEGALITY_REDUCTIONS_H
#define PCC_LEGALITY_REDUCTIONS_H

#include "Legality/Threading.h"

namespace pcc {

/// The combiner with which I folds something into its operand `Accumulator`: "" if it only
/// converts it and keeps its `Bits`, and nothing if it does anything else.
std::optional<llvm::StringRef> accumulation(llvm::Instruction &I, const llvm::Value *Accumulator,
                                            unsigned Bits);

/// Recognises a slot that only gathers a result. Throws if only its rounding stands in the way.
std::optional<Scalar> asReduction(LoopContext &Q, const Slot &S);

} // namespace pcc

#endif
