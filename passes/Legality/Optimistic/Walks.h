#ifndef PCC_LEGALITY_WALKS_H
#define PCC_LEGALITY_WALKS_H

#include "Legality/Memory/Accesses.h"

namespace pcc {

/// For a loop such as `for (p = head; p; p = p->next)`, whose condition and step need no variable
/// that the loop changes but one. It supposes that the loop leaves the links alone.
std::optional<Walk> findWalk(const Region &Where, Solver &Solve);

/// Throws `not-counted` if the loop visibly writes what the walk reads.
void refuseRelinking(LoopContext &Q, llvm::ArrayRef<Group> Groups);

} // namespace pcc

#endif
