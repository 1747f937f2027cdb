#pragma once

#include "Legality/Memory/Subscripts.h"

namespace pcc {

/// Proves that bytes are written, in the same iteration or in the last one.
class Coverage {
public:
  Coverage(LoopContext &Q, const Group &G, const Subscripts &Layout);

  /// Whether the iteration has written each byte before it reads it.
  bool isFilledFor(const Access &Read);
  /// Whether that may be so, if every condition that isl cannot follow turns out well.
  bool mayBeFilledFor(const Access &Read);
  bool isRewrittenLast(const Access &Write);
  bool mayOverlap(const Access &A, const Access &B) const;
  bool isNeverWritten(const Access &Read) const;

  /// The answers hold under these.
  llvm::SmallVector<Expr> Guards;

private:
  /// Whether a write of the very same place comes first on every path.
  bool repeatsWrite(const Access &Read) const;
  /// Whether a write, at a time that `Timely` accepts, covers each byte that A touches.
  bool covers(const Access &A, llvm::function_ref<Expr(const Access &)> Timely, bool Hopeful);
  /// That a primed instance of W runs before an instance of R, in the same outermost iteration.
  Expr earlier(const Access &W, const Access &R) const;

  LoopContext &Q;
  const Group &G;
  const Subscripts &Layout;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> Order;
  Expr Byte;
  std::vector<Access> Filled;
};

} // namespace pcc
