/// Finds which bytes accesses cover, by looking at the data where it must.

#ifndef PCC_LEGALITY_EXTENTS_H
#define PCC_LEGALITY_EXTENTS_H

#include "Legality/Memory/Accesses.h"

namespace pcc {

/// Invariant offsets from the group's base; High is one past the end. The base must not vary.
std::optional<Span> extentOf(LoopContext &Q, const Group &G);

/// The addresses that each iteration touches through A.
std::optional<Claim> claimOf(LoopContext &Q, const Group &G, const Access &A);

/// Whether evaluating the span takes an inspector.
bool needsScan(Span Extent);

} // namespace pcc

#endif
