/// Tests accesses that are made from the same pointer against each other.

#ifndef PCC_LEGALITY_DEPENDENCES_H
#define PCC_LEGALITY_DEPENDENCES_H

#include "Legality/Memory/Accesses.h"

namespace pcc {

/// Throws StartAgain if the loop may write what the evaluator took to be constant.
void confirmTrustedLoads(LoopContext &Q, llvm::ArrayRef<Group> Groups, Distrusted &Doubts);

/// Keeps the group's iterations apart by proof, a guard, private copies or an inspector, in that
/// order of preference. Throws an obstacle if none will do.
void separateIterations(LoopContext &Q, Group &G);

/// Throws if rows that are read from one table of pointers are sure to conflict, so that no
/// inspector is planned which could never pass.
void refuseConflictingRows(LoopContext &Q, llvm::ArrayRef<Group> Groups);

/// Like `separateIterations`, but supposes the best of each pair that it cannot test.
void supposeIterationsApart(LoopContext &Q, Group &G);

/// A guard under which two groups may be supposed independent though they have the same base; 0 if
/// there is none.
Expr apartAsOneArray(LoopContext &Q, const Group &G, const Group &H);

/// Whether isl sees where each access goes.
bool isRegular(const Group &G);

} // namespace pcc

#endif
