#pragma once

#include "Legality/Memory/Accesses.h"

namespace pcc {

/// Whether bytes from X and from Y can overlap, as far as remainders tell. They part the columns of
/// a table without the solver.
bool mayShareBytes(Expr X, Expr XSize, Expr Y, Expr YSize);

/// Reads the offsets of a group as subscripts of an array whose strides are known only at run time.
///
/// `a[i * n + j]` becomes `a[i][j]`. Two accesses overlap only if they `meet` or one of them
/// `strays` a whole row from the other. That holds whatever strides are chosen.
class Subscripts {
public:
  explicit Subscripts(const Group &G);
  /// Splits offsets by the declared lengths of the rows, if there are any and all are constant.
  /// Such offsets are affine as they are, but their guards come out plainer and sooner this way.
  static std::optional<Subscripts> byDeclaredRows(Evaluator &Values, const Group &G);

  /// Whether, split by rows, some subscripts still hold a stride that is known only at run time.
  bool hidesStrides() const { return HidesStrides; }

  /// The first is in bytes; each later one has a larger stride.
  llvm::SmallVector<Expr> of(Expr Offset) const;

  bool isRegular(const Access &A) const {
    return llvm::all_of(of(A.Offset), isAffine) && isAffine(A.Size);
  }

  /// Of an instance of A and a primed instance of B.
  Expr meet(const Access &A, const Access &B) const;
  Expr stray(const Access &A, const Access &B) const;

private:
  struct Dimension {
    llvm::SmallVector<Expr> Factors; ///< The stride is their product times Scale.
    Int Scale;
  };
  unsigned dimensionOf(Expr Atom) const;
  /// The next stride over this one, times this one's scale.
  Expr extent(unsigned Index) const;

  llvm::SmallVector<Dimension> Dimensions;
  bool HidesStrides = false;
  mutable std::map<Expr, llvm::SmallVector<Expr>> Known;
};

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
  /// Whether a write, or else a read, of the very same place comes before A on every path.
  bool repeats(const Access &A, bool Write) const;
  /// Whether the guards so far leave no byte without an excuse. A search tells far sooner than isl.
  bool needsNoNewGuard(Expr Touched, llvm::ArrayRef<Expr> Excuses);
  /// Whether a write, at a time that `Timely` accepts, covers each byte that A touches.
  bool covers(const Access &A, llvm::function_ref<Expr(const Access &)> Timely, bool Hopeful);
  /// That a primed instance of W runs before an instance of R, in the same outermost iteration.
  Expr earlier(const Access &W, const Access &R) const;

  LoopContext &Q;
  const Group &G;
  const Subscripts &Layout;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> Order;
  Int Unit = 0; ///< Of bytes: no access starts or ends within one.
  Expr Byte;
  /// The writes that only change what the iteration has just read, and so fill nothing.
  llvm::SmallPtrSet<const Access *, 8> Updates;
  std::vector<Access> Filled;
};

} // namespace pcc
