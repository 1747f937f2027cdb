#include "Legality/Memory/Subscripts.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace pcc {

Coverage::Coverage(LoopContext &Q, const Group &G, const Subscripts &Layout)
    : Q(Q), G(G), Layout(Layout) {
  for (BasicBlock *Block : ReversePostOrderTraversal(&Q.Where.function()))
    Order[Block] = Order.size();
  for (const Access &A : G.Accesses)
    for (Expr Part : {Layout.of(A.Offset)[0], A.Size})
      Unit = commonDivisor(Unit, contentOf(Part));
  Unit = std::max<Int>(Unit, 1);
  Byte = opaque(this, 1, -Unbounded, Unbounded) * Unit;
  for (const Access &A : G.Accesses)
    if (A.Writes && repeats(A, /*Write=*/false))
      Updates.insert(&A);
}

/// An equal claim that some primed instance exists, less the counters that its equations fix.
static Expr withCountersSolved(Expr Claim) {
  for (Expr Test : conjuncts(Claim)) {
    if (Test->Kind != Op::Zero)
      continue;
    for (auto [Weight, Atom] : terms(Test->Operands[0])) {
      if (Atom->Kind != Op::Counter || Atom->Value < Primed || magnitude(Weight) != 1)
        continue;
      if (Expr Value = Atom - Test->Operands[0] * Weight; !(Value->Varies & Atom->Varies))
        return withCountersSolved(allOf({le(0, Value), substitute(Claim, Atom->Value, Value)}));
    }
  }
  return Claim;
}

bool Coverage::needsNoNewGuard(Expr Touched, ArrayRef<Expr> Excuses) {
  Expr Solved = anyOf(filter_to_vector(Excuses, [](Expr E) { return !(E->Varies >> Primed); }));
  if (Solved == 0)
    return false;
  // Arrays of one loop tend to need the same guards. One that needs none must not come to rely on
  // any, since its last value may then be dropped.
  if (allOf(Guards) != 1)
    for (Expr Guard : Q.CoverageGuards)
      if (!is_contained(Guards, Guard))
        Guards.push_back(Guard);
  return !Q.Solve.possible(allOf({Touched, negate(Solved), allOf(Guards)}));
}

bool Coverage::covers(const Access &A, function_ref<Expr(const Access &)> Timely, bool Hopeful) {
  SmallVector<Expr> Wanted = Layout.of(A.Offset), Excuses;
  // A place that data may put anywhere lies outside whatever is written.
  if (!Hopeful && A.Offset->Irregular && !Q.Solve.span(A.Offset, A.Domain))
    return false;
  // Writes that differ only in a constant offset are joined, since isl subtracts each on its own.
  MapVector<std::pair<const Node *, const Node *>, std::multimap<Int, Expr>> Families;
  for (const Access &W : G.Accesses) {
    Expr InTime = W.Writes ? Timely(W) : 0;
    if (InTime == 0)
      continue;
    SmallVector<Expr> Given = to_vector(map_range(Layout.of(W.Offset), prime));
    if (!mayShareBytes(Wanted[0], A.Size, Given[0], prime(W.Size)) || !Layout.isRegular(W))
      continue;
    Expr Sure = without(W.Domain, [](Expr Test) { return !isAffine(Test); }, Hopeful);
    SmallVector<Expr> Tests{prime(Sure), InTime};
    for (auto [X, Y] : drop_begin(zip(Wanted, Given)))
      Tests.push_back(eq(X, Y));
    Int First = constantTerm(Given[0]);
    Families[{allOf(Tests).node(), (Given[0] - First).node()}].emplace(First,
                                                                       prime(W.Size) + First);
  }
  for (const auto &[Key, Runs] : Families)
    for (auto Run = Runs.begin(); Run != Runs.end();) {
      auto [First, End] = *Run;
      while (++Run != Runs.end() && le(Run->first, End) == 1)
        End = maximum({End, Run->second});
      Expr Place = Byte - Expr::of(*Key.second);
      Expr Within = End - First == Unit ? eq(binary(Op::FloorDiv, Place - First, Unit), 0)
                                        : allOf({le(First, Place), lt(Place, End)});
      if (Expr Excuse = withCountersSolved(allOf({Expr::of(*Key.first), Within})); Excuse != 0)
        Excuses.push_back(Excuse);
    }
  Expr Domain = relevantTo(A.Offset, A.Domain);
  if (Hopeful && Wanted.size() == 1)
    Domain = allOf({Domain, le(0, A.Offset), lt(A.Offset, *variableAt(G.Base).Size)});
  Expr Touched = allOf({Domain, le(Wanted[0], Byte), lt(Byte, Wanted[0] + A.Size)});
  if (Excuses.empty())
    return !Q.Solve.possible(Touched);
  if (needsNoNewGuard(Touched, Excuses))
    return true;
  Expr Guard = negate(Q.Solve.wheneverUnless(Touched, Excuses));
  constexpr Int LongLoop = 16;
  if (Guard != 1 && !Q.worthGuarding(Guard, LongLoop, Domain))
    return false;
  Guards.push_back(Guard);
  return true;
}

Expr Coverage::earlier(const Access &W, const Access &R) const {
  const Loop *Common = Q.Where.loops().getLoopFor(W.At->getParent());
  while (!Common->contains(R.At))
    Common = Common->getParentLoop();
  auto Rank = [&](const Access &A) {
    const BasicBlock *Block = A.At->getParent();
    for (const Loop *L = Q.Where.loops().getLoopFor(Block); L != Common; L = L->getParentLoop())
      Block = L->getHeader();
    return Order.lookup(Block);
  };
  Expr Result =
      W.At->getParent() == R.At->getParent() ? W.At->comesBefore(R.At) : Rank(W) < Rank(R);
  SmallVector<Expr> Given = conjuncts(R.Domain);
  bool Precedes = Result == 1;
  for (unsigned Depth = depthOf(*Common); Depth; --Depth) {
    // If each round of a loop makes the same write before the read, earlier rounds add nothing.
    Precedes &= !((W.Offset->Varies | W.Size->Varies) & depthBit(Depth)) &&
                all_of(conjuncts(W.Domain), [&](Expr Test) {
                  return !(Test->Varies & depthBit(Depth)) ||
                         (Test->Varies == depthBit(Depth) && is_contained(Given, Test));
                });
    Result = anyOf({Precedes ? 0 : lt(counter(Depth + Primed), counter(Depth)),
                    allOf({eq(counter(Depth + Primed), counter(Depth)), Result})});
  }
  return allOf({eq(counter(Primed), counter(0)), Result});
}

bool Coverage::repeats(const Access &A, bool Write) const {
  return any_of(G.Accesses, [&](const Access &First) {
    return First.Writes == Write && First.Offset == A.Offset && le(A.Size, First.Size) == 1 &&
           First.At != A.At && Q.Where.dominators().dominates(First.At, A.At) &&
           Q.Where.loops().getLoopFor(First.At->getParent())->contains(A.At) &&
           First.Domain == Q.Values.instances(First.At->getParent());
  });
}

bool Coverage::isFilledFor(const Access &Read) {
  auto Spans = [&](const Access &Run) {
    return Run.Domain == Read.Domain && Run.At->getParent() == Read.At->getParent() &&
           (Read.Offset - Run.Offset)->isConstant() && le(Run.Offset, Read.Offset) == 1 &&
           le(Read.Offset + Read.Size, Run.Offset + Run.Size) == 1;
  };
  if (repeats(Read, /*Write=*/true) ||
      any_of(Filled, [&](const Access &Run) { return Spans(Run) && Run.At->comesBefore(Read.At); }))
    return true;
  // One proof serves the neighbouring bytes of the row too, if the rest of the block reads them.
  std::vector<Access> Rest{Read};
  copy_if(G.Accesses, std::back_inserter(Rest), [&](const Access &A) {
    return !A.Writes && A.At->getParent() == Read.At->getParent() && Read.At->comesBefore(A.At) &&
           equal(drop_begin(Layout.of(A.Offset)), drop_begin(Layout.of(Read.Offset))) &&
           !repeats(A, /*Write=*/true);
  });
  Rest = merged(Rest);
  erase_if(Rest, [&](const Access &Run) { return !Spans(Run) || Run.Size == Read.Size; });
  Rest.push_back(Read);
  auto Timely = [&](const Access &W) { return Updates.contains(&W) ? 0 : earlier(W, Read); };
  for (Access &Run : Rest)
    if (covers(Run, Timely, false)) {
      Filled.emplace_back(Run).At = Read.At;
      return true;
    }
  return false;
}

bool Coverage::mayBeFilledFor(const Access &Read) {
  auto MayFill = [&](const Access &W) {
    return W.Writes && !Layout.isRegular(W) && earlier(W, Read) != 0;
  };
  return !Layout.isRegular(Read) || any_of(G.Accesses, MayFill) ||
         covers(Read, [&](const Access &W) { return earlier(W, Read); }, true);
}

bool Coverage::isRewrittenLast(const Access &Write) {
  // Most scratch space is written in the same way by every iteration.
  if (Expr When = Q.Values.domain(Write.At->getParent());
      Write.Domain == Q.Values.instances(Write.At->getParent()) && isAffine(When) &&
      Layout.isRegular(Write) && !((When->Varies | Write.Offset->Varies | Write.Size->Varies) & 1))
    return true;
  Expr Last = eq(counter(Primed), Q.Values.outermost().Trips - 1);
  return covers(Write, [&](const Access &) { return Last; }, false);
}

bool Coverage::mayOverlap(const Access &A, const Access &B) const {
  return Q.Solve.possible(
      allOf({relevantTo(A.Offset, A.Domain), prime(relevantTo(B.Offset, B.Domain)),
             anyOf({Layout.meet(A, B), Layout.stray(A, B)})}));
}

bool Coverage::isNeverWritten(const Access &Read) const {
  return none_of(G.Merged, [&](const Access &W) { return W.Writes && mayOverlap(Read, W); });
}

} // namespace pcc
