/// Whether two accesses may touch one cell: the GCD test, and Blume and Eigenmann's range test.

#pragma once

#include "Addresses.h"

namespace pcc::peg {

/// Compares the addresses of one object within a scope.
class Overlap {
public:
  /// `Own` is the iteration of the scope's loop, if it is one.
  Overlap(const Evaluator &Values, std::optional<unsigned> Own) : Values(Values), Own(Own) {}

  bool inOneIteration(const Address &First, const Address &Second);
  bool acrossIterations(const Address &Earlier, const Address &Later);
  /// Whether in each dimension, one iteration's writes reach as low and as high as its read.
  bool spans(llvm::ArrayRef<const Address *> Writes, const Address &Read);
  /// How the cells of two iterations meet, and for Distance, how many iterations apart.
  std::pair<Peg::Relation, int64_t> relation(const Address &Earlier, const Address &Later) const;

private:
  enum class Over { InnerLoops, OneIteration, TwoIterations };

  bool mayMeet(const Address &First, const Address &Second, Over Range);
  bool mayBeZero(const Polynomial &P, Over Range) const;
  std::optional<Polynomial> extreme(Polynomial P, int Direction, Over Range) const;
  Polynomial second(const Polynomial &P, Over Range) const;
  bool isInner(unsigned Number) const;
  bool isUnknown(unsigned Number) const;

  const Evaluator &Values;
  std::optional<unsigned> Own;
  std::map<std::tuple<Polynomial, Polynomial, Over>, bool> Tested;
};

} // namespace pcc::peg
