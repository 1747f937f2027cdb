#ifndef PCC_LEGALITY_COST_H
#define PCC_LEGALITY_COST_H

#include "Accesses.h"

namespace pcc {

/// Rough cycle counts. They decide nothing about legality.
class Cost {
public:
  /// `Readable` makes an expression fit to use, or returns null; `Guess` then stands in for it.
  Cost(Inquiry &Q, Int Guess, std::function<Expr(Expr)> Readable)
      : Q(Q), Guess(Guess), Readable(std::move(Readable)) {}

  /// A loop's trip count, with the counters around it half-way.
  Expr trips(const llvm::Loop &L);
  Expr iteration(const llvm::Loop &L);
  Expr work() { return trips(Q.Where.loop()) * iteration(Q.Where.loop()); }
  Expr inspection();
  /// Of the inspectors, and of clearing and combining buffers of a fixed size.
  Expr overhead();

private:
  Expr points(const Sweep &Over);

  Inquiry &Q;
  Int Guess;
  std::function<Expr(Expr)> Readable;
};

/// The scans that the guard runs.
llvm::SmallSetVector<const Scan *, 4> scansInUse(const Threading &Plan);

} // namespace pcc

#endif
