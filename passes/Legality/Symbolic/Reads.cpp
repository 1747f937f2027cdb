/// The evaluator's answers to what a guard may read, and to which side of an invariant condition
/// the loop takes.

#include "Legality/Symbolic/Evaluator.h"

using namespace llvm;

namespace pcc {

/// Whether the load lies within a variable or what one refers to, and so is safe to make.
static bool isInVariable(Expr Load) {
  Int Offset = constantTerm(Load->Operands[0]);
  Expr Object = Load->Operands[0] - Offset;
  auto Within = [&](uint64_t Size) { return Offset >= 0 && Offset + Load->Value <= Size; };
  if (Object->Kind == Op::Address)
    return !variableAt(Object).StandIn->hasExternalWeakLinkage() &&
           Within(variableAt(Object).Size.value_or(0));
  return Object->Kind == Op::Load && Object->Operands[0]->Kind == Op::Address &&
         Within(variableAt(Object->Operands[0]).ReferentSize);
}

static bool allLoads(Expr E, function_ref<bool(Expr)> Hold) {
  bool Result = true;
  walk(E, [&](Expr Part) { return Result = Result && (Part->Kind != Op::Load || Hold(Part)); });
  return Result;
}

static Expr invariantTests(Expr Domain, function_ref<bool(Expr)> Wanted) {
  SmallVector<Expr> Tests = conjuncts(Domain);
  erase_if(Tests, [&](Expr Test) { return Test->Varies || Test->Hidden || !Wanted(Test); });
  return allOf(Tests);
}

static Expr atStart(Expr E) { return atFirstIteration(E, ~Depths(0)); }

/// An invariant condition that holds if the test ever does.
static Expr weakened(Expr Test) {
  auto NeverRises = [](const Term &T) {
    return !T.Atom->Varies || (T.Atom->Kind == Op::Counter && T.Weight < 0);
  };
  return rewrite(Test, [&](Expr Part) {
    if (Part->Kind == Op::And || Part->Kind == Op::Or)
      return Expr();
    bool FirstTells = !Part->Varies || (Part->Kind == Op::NonNegative &&
                                        all_of(terms(Part->Operands[0]), NeverRises));
    return FirstTells && !Part->Hidden ? atStart(Part) : 1;
  });
}

SmallVector<LoadInst *> Evaluator::wholeReadersOf(Expr Load) {
  SmallVector<LoadInst *> Whole(readersOf(Load));
  erase_if(Whole, [&](const LoadInst *Reader) {
    return Reader->getDataLayout().getTypeStoreSize(Reader->getType()).getFixedValue() <
           Load->Value;
  });
  return Whole;
}

bool Evaluator::isReadOnEntry(Expr E, const Loop &L) {
  return allLoads(E, [&](Expr Load) {
    return isInVariable(Load) || any_of(wholeReadersOf(Load), [&](const LoadInst *Reader) {
             return Where.dominators().dominates(Reader->getParent(), L.getHeader());
           });
  });
}

Evaluator::Occasion Evaluator::reaching(Expr Domain) const {
  SmallVector<Expr> Tests = conjuncts(Domain);
  // Past a test that is left out, the first iteration may not get to read what later ones need.
  bool Reached = !Where.assertsPointers();
  for (Expr &Test : Tests) {
    Expr Weak = weakened(Test);
    Reached = Reached && Weak == atStart(Test);
    Test = Reached || allLoads(Weak, isInVariable) ? Weak : 1;
  }
  return {allOf(Tests), Reached};
}

Evaluator::Occasion Evaluator::reading(Expr Load) {
  if (isInVariable(Load))
    return {1, true};
  SmallVector<Expr> Possibly, Surely;
  for (LoadInst *Reader : wholeReadersOf(Load)) {
    Occasion When = reaching(domain(Reader->getParent()));
    Possibly.push_back(When.Possibly);
    if (When.Exact)
      Surely.push_back(When.Possibly);
  }
  if (Possibly.empty())
    return {1, false};
  // A reader that makes all the tests of one that is sure adds nothing.
  auto IsCovered = [&](Expr Way) {
    return any_of(Surely, [&](Expr Sure) {
      return all_of(conjuncts(Sure), [&](Expr Test) { return is_contained(conjuncts(Way), Test); });
    });
  };
  return all_of(Possibly, IsCovered) ? Occasion{anyOf(Surely), true}
                                     : Occasion{anyOf(Possibly), false};
}

Expr Evaluator::sideOf(Expr Domain) {
  if (auto Known = Sides.find(Domain); Known != Sides.end())
    return Known->second;
  Expr Side = invariantTests(Domain, [&](Expr Test) {
    return allLoads(Test, [&](Expr Load) { return reading(Load).Exact; });
  });
  return Sides[Domain] = Side;
}

Expr Evaluator::knownSideOf(Expr Domain) const {
  SmallVector<Expr> Safe = conjuncts(reaching(Domain).Possibly);
  return invariantTests(Domain, [&](Expr Test) { return is_contained(Safe, Test); });
}

} // namespace pcc
