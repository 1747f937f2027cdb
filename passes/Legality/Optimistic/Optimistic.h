/// The steps that only a supposed verdict needs.
#pragma once

#include "Legality/Memory/Accesses.h"

namespace pcc {

/// For a loop such as `for (p = head; p; p = p->next)`, whose condition and step need no variable
/// that the loop changes but one. It supposes that the loop leaves the links alone.
std::optional<Walk> findWalk(const Region &Where, Solver &Solve);

/// Throws `not-counted` if the loop visibly writes what the walk reads.
void refuseRelinking(LoopContext &Q, llvm::ArrayRef<Group> Groups);

/// What a supposed verdict rests on, in terms that can be held against a run of the program.
/// irgraph/facts/premises.py defines the result.
llvm::json::Object encodePremises(LoopContext &Q, llvm::ArrayRef<Group> Groups);

} // namespace pcc
