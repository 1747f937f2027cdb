/// The steps that keep the memory accesses of a loop's iterations apart.
#pragma once

#include "Legality/Memory/Accesses.h"
#include "Legality/Memory/Subscripts.h"
#include "Legality/Region/Variables.h"

namespace pcc {

// Dependences.cpp tests accesses that are made from the same pointer against each other.

/// The access's domain, less the tests of data that say nothing about its place.
Expr domainOf(const Access &A);

/// A guard that rules `Conflict` out among the `Instances`; null if there is none worth having.
Expr guardAgainst(LoopContext &Q, Expr Instances, Expr Conflict, const Access &A, const Access &B);

/// Throws StartAgain if the loop may write what the evaluator took to be constant.
void confirmTrustedLoads(LoopContext &Q, llvm::ArrayRef<Group> Groups, Distrusted &Doubts);

/// Keeps the group's iterations apart by proof, a guard, private copies or an inspector, in that
/// order of preference. Throws an obstacle if none will do.
void separateIterations(LoopContext &Q, Group &G);

/// Throws if rows that are read from one table of pointers are sure to conflict, so that no
/// inspector is planned which could never pass. It passes over those that a pipeline orders.
void refuseConflictingRows(LoopContext &Q, llvm::ArrayRef<Group> Groups);

/// Like `separateIterations`, but supposes the best of each pair that it cannot test.
void supposeIterationsApart(LoopContext &Q, Group &G);

/// A guard under which two groups may be supposed independent though they have the same base; 0 if
/// there is none.
Expr apartAsOneArray(LoopContext &Q, const Group &G, const Group &H);

/// Whether isl sees where each access goes.
bool isRegular(const Group &G);

// Aliases.cpp tests those from different pointers.

/// Keeps accesses that are made from different pointers apart, by their origins, by a guard on
/// their extents or by an inspector. Throws an obstacle if none will do.
///
/// Types are never taken as evidence, so a verdict is the same with or without strict aliasing.
///
/// Returns those that it keeps from all others in the whole loop, also within one iteration, unless
/// both are only read. The optimiser is told so: a group that may overlap another must not be
/// there.
llvm::SmallVector<const Group *> separateGroups(LoopContext &Q, Origins &Pointers,
                                                llvm::ArrayRef<Group> Groups);

/// The ways to the groups' objects, as `Isolated` in irgraph/facts/verdicts.py, where they are
/// plain.
llvm::json::Array encodeIsolated(const Region &Where, llvm::ArrayRef<const Group *> Groups);

/// Guards those pairs of groups that a comparison can keep apart, and leaves the rest open.
void separateRegularGroups(LoopContext &Q, Origins &Pointers, llvm::ArrayRef<Group> Groups);

/// Notes the pointers through which the loop could see the errno that its libm calls set. On
/// threads, those calls set other errnos.
void separateFromErrno(LoopContext &Q, Origins &Pointers, llvm::ArrayRef<Group> Groups);

// Buffers.cpp gives each thread a copy of its own.

/// Plans a buffer if the group is scratch space or an array of accumulators.
///
/// Throws an obstacle where it is one of these, and yet something else stands in the way.
/// `MayBeApart` says that the iterations were not shown to share a cell.
bool giveEachThreadACopy(LoopContext &Q, const Group &G, const Subscripts &Layout, bool MayBeApart);

/// Plans a copy of the whole variable, for the case that a run shows it to be scratch space.
///
/// `Shown` is the dependence that there is without a copy. Throws one that a copy leaves.
bool supposeScratch(LoopContext &Q, const Group &G, const Subscripts &Layout,
                    const std::optional<Obstacle> &Shown);

// Extents.cpp finds which bytes accesses cover, by looking at the data where it must.

/// Invariant offsets from the group's base; High is one past the end. The base must not vary.
std::optional<Span> extentOf(LoopContext &Q, const Group &G);

/// Likewise, but without the accesses on the untaken side of an invariant condition. If there are
/// no others, High is so far below Low that the extent overlaps nothing.
std::optional<Span> usedExtentOf(LoopContext &Q, const Group &G);

/// The addresses that each iteration touches through A.
std::optional<Claim> claimOf(LoopContext &Q, const Group &G, const Access &A);

/// Whether evaluating the span takes an inspector.
bool needsScan(Span Extent);

// The steps that only a supposed verdict needs.
/// For a loop such as `for (p = head; p; p = p->next)`, whose condition and step need no variable
/// that the loop changes but one. It supposes that the loop leaves the links alone.
std::optional<Walk> findWalk(const Region &Where, Solver &Solve);

/// Throws `not-counted` if the loop visibly writes what the walk reads.
void refuseRelinking(LoopContext &Q, llvm::ArrayRef<Group> Groups);

/// What a supposed verdict rests on, in terms that can be held against a run of the program.
/// irgraph/facts/premises.py defines the result.
llvm::json::Object encodePremises(LoopContext &Q, llvm::ArrayRef<Group> Groups);

} // namespace pcc
