#include "Addresses.h"

using namespace llvm;

namespace pcc::peg {

bool Overlap::isInner(unsigned Number) const {
  const Symbol &S = Values.symbol(Number);
  return S.Is == Symbol::Iteration && S.Varies && (Number & ~1U) != Own;
}

bool Overlap::isUnknown(unsigned Number) const {
  return Values.symbol(Number).Is != Symbol::Iteration && Values.symbol(Number).Varies;
}

/// The same expression as the second of two accesses evaluates it.
Polynomial Overlap::second(const Polynomial &P, Over Range) const {
  Polynomial Result;
  for (const auto &[Factors, Coefficient] : P.Terms) {
    Polynomial::Product Renamed = Factors;
    for (unsigned &Number : Renamed)
      Number |= isInner(Number) || (Range == Over::TwoIterations && Number == Own);
    Result.add(Renamed, Coefficient);
  }
  return Result;
}

/// Replaces iterations by their bounds, innermost first, for the greatest value or the least.
std::optional<Polynomial> Overlap::extreme(Polynomial P, int Direction, Over Range) const {
  constexpr int MostRounds = 24;
  for (int Round = 0; Round < MostRounds; ++Round) {
    std::optional<std::pair<unsigned, unsigned>> Deepest;
    P.mentions([&](unsigned Number) {
      if (const Symbol &S = Values.symbol(Number);
          Range == Over::InnerLoops ? isInner(Number) : S.Is == Symbol::Iteration)
        Deepest = std::max(Deepest, std::optional(std::pair(S.Level, Number)));
      return false;
    });
    if (!Deepest)
      return P;
    const unsigned Number = Deepest->second;
    const bool Ordered = Range == Over::TwoIterations && (Number & ~1U) == Own;
    const Polynomial Slope = P.slope(Number);
    const std::optional<Polynomial> &Trips = Values.symbol(Number).Trips;
    Polynomial Bound;
    if (Slope.sign() == -Direction)
      Bound = Ordered && Number != Own ? Polynomial::symbol(*Own) + 1 : 0;
    else if (Slope.sign() == Direction && Trips)
      Bound = (Number & 1 ? second(*Trips, Range) : *Trips) - (Ordered && Number == Own ? 2 : 1);
    else
      break;
    P = P + Slope * (Bound - Polynomial::symbol(Number));
  }
  return std::nullopt;
}

bool Overlap::mayBeZero(const Polynomial &P, Over Range) const {
  uint64_t Divisor = 0, Constant = 0;
  for (const auto &[Factors, Coefficient] : P.Terms)
    if (Factors.empty())
      Constant = AbsoluteValue(Coefficient);
    else
      Divisor = std::gcd(Divisor, uint64_t(AbsoluteValue(Coefficient)));
  if (Divisor ? Constant % Divisor : Constant)
    return false;
  return none_of(ArrayRef{1, -1}, [&](int Direction) {
    std::optional<Polynomial> Furthest = extreme(P, Direction, Range);
    return Furthest && (*Furthest * -Direction).isPositive();
  });
}

bool Overlap::mayMeet(const Address &First, const Address &Second, Over Range) {
  auto Unknown = [&](unsigned Number) { return isUnknown(Number); };
  for (bool Constants : {true, false})
    for (const auto &[Dimension, Here] : First.Subscripts) {
      auto Other = Second.Subscripts.find(Dimension);
      if (Other == Second.Subscripts.end())
        continue;
      const Polynomial &There = Other->second;
      if (Here.constant() && There.constant()) {
        if (Here != There)
          return false;
      } else if (!Constants && !Here.mentions(Unknown) && !There.mentions(Unknown)) {
        auto [Known, IsNew] = Tested.try_emplace({Here, There, Range});
        if (IsNew)
          Known->second = mayBeZero(Here - second(There, Range), Range);
        if (!Known->second)
          return false;
      }
    }
  return true;
}

bool Overlap::inOneIteration(const Address &First, const Address &Second) {
  return mayMeet(First, Second, Over::OneIteration);
}

bool Overlap::acrossIterations(const Address &Earlier, const Address &Later) {
  return mayMeet(Earlier, Later, Over::TwoIterations);
}

bool Overlap::spans(ArrayRef<const Address *> Writes, const Address &Read) {
  for (const auto &Entry : Read.Subscripts)
    for (int Direction : {1, -1}) {
      std::optional<Polynomial> Needed = extreme(Entry.second, Direction, Over::InnerLoops);
      if (none_of(Writes, [&](const Address *Write) {
            auto Subscript = Write->Subscripts.find(Entry.first);
            if (Subscript == Write->Subscripts.end() || Subscript->second == Entry.second)
              return true;
            auto Reached = extreme(Subscript->second, Direction, Over::InnerLoops);
            return Needed && Reached && ((*Reached - *Needed) * Direction + 1).isPositive();
          }))
        return false;
    }
  return true;
}

std::pair<Peg::Relation, int64_t> Overlap::relation(const Address &Earlier,
                                                    const Address &Later) const {
  using enum Peg::Relation;
  Peg::Relation Found = Same;
  for (const auto &[Dimension, Here] : Earlier.Subscripts) {
    auto Other = Later.Subscripts.find(Dimension);
    const Polynomial &There = Other == Later.Subscripts.end() ? Here : Other->second;
    for (const Polynomial *P : {&Here, &There})
      P->mentions([&](unsigned Number) {
        if (isUnknown(Number))
          Found =
              std::max(Found, Values.symbol(Number).Is == Symbol::Loaded ? Indirect : Nonlinear);
        return false;
      });
    const Polynomial Slope = Here.slope(*Own), Gap = Here - There;
    if (Slope != There.slope(*Own)) {
      Found = std::max(Found, Peg::Relation::Overlap);
    } else if (Slope != 0) {
      auto Inner = [&](unsigned Number) { return isInner(Number) || isUnknown(Number); };
      if (Here.mentions(Inner) || There.mentions(Inner))
        Found = std::max(Found, Slope.constant() ? Peg::Relation::Overlap : Rows);
      else if (auto Apart = Gap.constant(); Apart && Slope.constant() && *Apart != INT64_MIN)
        return {Distance, *Apart / *Slope.constant()};
      else
        Found = std::max(Found, Offset);
      // One whole row of a matrix from the next.
      if (Found == Rows && (Gap == Slope || Gap == Slope + 1 || Gap == Slope - 1))
        return {Distance, 1};
    }
  }
  return {Found, 0};
}

} // namespace pcc::peg
