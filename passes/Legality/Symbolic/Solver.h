#pragma once

#include "Legality/Symbolic/Symbolic.h"

struct isl_ctx;

namespace pcc {

/// Both ends are included.
struct Span {
  Expr Low, High;
};

/// Answers questions about expressions with isl.
///
/// A part that is not affine becomes an unknown with that part's static bounds, so every answer
/// errs towards "it can happen". Once it has used its budget of operations, isl's and its own,
/// it throws `analysis-limit`.
class Solver {
public:
  explicit Solver(uint64_t Budget);
  ~Solver();
  Solver(const Solver &) = delete;
  Solver &operator=(const Solver &) = delete;

  /// Takes a condition that a guard will check as true from now on.
  void assume(Expr Fact);
  void forgetAssumptions();

  bool possible(Expr Condition);

  /// An invariant condition that holds whenever `Event` does for one of the `Instances`.
  Expr whenever(Expr Instances, Expr Event);
  /// An invariant condition that holds whenever some instance satisfies `Condition` and no
  /// instance of the primed loops satisfies any of the `Excuses`. These must be affine.
  Expr wheneverUnless(Expr Condition, llvm::ArrayRef<Expr> Excuses);

  /// Bounds on E where `Domain` holds, which vary at no depths but `Kept`.
  std::optional<Span> span(Expr E, Expr Domain, Depths Kept = 0);

private:
  Expr withFacts(Expr Condition) const;
  Expr upperBound(Expr E, Expr Domain, Depths Kept);
  Expr peak(Expr E, Expr Domain, Depths Kept);

  isl_ctx *Context;
  llvm::SmallVector<Expr> Facts;
  std::map<Expr, bool> Possible;
  std::map<Expr, Expr> Shadows;
  std::map<std::pair<Expr, Expr>, Expr> Events;
  std::map<std::tuple<Expr, Expr, Depths>, Expr> UpperBounds;
};

/// Whether isl sees all of how E varies.
bool isAffine(Expr E);

/// `Domain` less the tests of data that say nothing about `Subject`, and less any too intricate.
/// Data that varies only at the `Kept` depths counts as known.
Expr relevantTo(Expr Subject, Expr Domain, Depths Kept = 0);

} // namespace pcc
