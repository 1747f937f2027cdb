#ifndef PCC_LEGALITY_PREMISES_H
#define PCC_LEGALITY_PREMISES_H

#include "Legality/Memory/Accesses.h"

#include "llvm/Support/JSON.h"

namespace pcc {

/// What a supposed verdict rests on, in terms that can be held against a run of the program.
/// irgraph/facts/premises.py defines the result.
llvm::json::Object encodePremises(LoopContext &Q, llvm::ArrayRef<Group> Groups);

} // namespace pcc

#endif
