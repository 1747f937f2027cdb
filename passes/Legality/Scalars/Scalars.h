#ifndef PCC_LEGALITY_SCALARS_H
#define PCC_LEGALITY_SCALARS_H

#include "Legality/Threading.h"

namespace pcc {

/// Gives every slot a role under which iterations do not depend on it, or throws an obstacle.
void classifyScalars(LoopContext &Q);

/// Whether the loop need not leave its last value in V, given a proof from `Grounds` that no
/// iteration reads what an earlier one wrote.
bool mayDropLastValue(LoopContext &Q, const Variable &V, llvm::ArrayRef<Expr> Grounds);

} // namespace pcc

#endif
