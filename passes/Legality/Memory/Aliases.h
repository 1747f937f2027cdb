#ifndef PCC_LEGALITY_ALIASES_H
#define PCC_LEGALITY_ALIASES_H

#include "Legality/Memory/Accesses.h"
#include "Legality/Region/Origins.h"

namespace pcc {

/// Keeps accesses that are made from different pointers apart, by their origins, by a guard on
/// their extents or by an inspector. Throws an obstacle if none will do.
///
/// Types are never taken as evidence, so a verdict is the same with or without strict aliasing.
void separateGroups(LoopContext &Q, Origins &Pointers, llvm::ArrayRef<Group> Groups);

/// Guards those pairs of groups that a comparison can keep apart, and leaves the rest open.
void separateRegularGroups(LoopContext &Q, Origins &Pointers, llvm::ArrayRef<Group> Groups);

/// Notes the pointers through which the loop could see the errno that its libm calls set. On
/// threads, those calls set other errnos.
void separateFromErrno(LoopContext &Q, Origins &Pointers, llvm::ArrayRef<Group> Groups);

} // namespace pcc

#endif
