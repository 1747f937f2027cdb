#include "Legality/Memory/Coverage.h"

#include "llvm/ADT/PostOrderIterator.h"

using namespace llvm;

namespace pcc {

Coverage::Coverage(LoopContext &Q, const Group &G, const Subscripts &Layout)
    : Q(Q), G(G), Layout(Layout) {
  for (BasicBlock *Block : ReversePostOrderTraversal(&Q.Where.function()))
    Order[Block] = Order.size();
  Int Unit = 0;
  for (const Access &A : G.Accesses)
    for (Expr Part : {Layout.of(A.Offset)[0], A.Size})
      Unit = commonDivisor(Unit, contentOf(Part));
  Byte = opaque(this, 1, -Unbounded, Unbounded) * std::max<Int>(Unit, 1);
}

/// Whether bytes from X and from Y can overlap, as far as remainders tell. They part the columns of
/// a table without the solver.
static bool mayShareBytes(Expr X, Expr XSize, Expr Y, Expr YSize) {
  Int Gap = constantTerm(X - Y), Period = contentOf(X - Y - Gap);
  if (!Period || !XSize->isConstant() || !YSize->isConstant())
    return lt(X, Y + YSize) != 0 && lt(Y, X + XSize) != 0;
  Int Ahead = (Gap % Period + Period) % Period;
  return Ahead < YSize->Value || Period - Ahead < XSize->Value;
}

bool Coverage::covers(const Access &A, function_ref<Expr(const Access &)> Timely, bool Hopeful) {
  SmallVector<Expr> Wanted = Layout.of(A.Offset), Excuses;
  for (const Access &W : G.Accesses) {
    if (!W.Writes)
      continue;
    SmallVector<Expr> Given = to_vector(map_range(Layout.of(W.Offset), prime));
    if (!mayShareBytes(Wanted[0], A.Size, Given[0], prime(W.Size)) || !all_of(Given, isAffine) ||
        !isAffine(W.Size))
      continue;
    Expr Sure = without(W.Domain, [](Expr Test) { return !isAffine(Test); }, Hopeful);
    SmallVector<Expr> Tests{prime(Sure), Timely(W), le(Given[0], Byte),
                            lt(Byte, Given[0] + prime(W.Size))};
    for (auto [X, Y] : drop_begin(zip(Wanted, Given)))
      Tests.push_back(eq(X, Y));
    if (Expr Excuse = allOf(Tests); Excuse != 0 && !is_contained(Excuses, Excuse))
      Excuses.push_back(Excuse);
  }
  Expr Domain = relevantTo(A.Offset, A.Domain);
  if (Hopeful && Wanted.size() == 1)
    Domain = allOf({Domain, le(0, A.Offset), lt(A.Offset, *variableAt(G.Base).Size)});
  Expr Touched = allOf({Domain, le(Wanted[0], Byte), lt(Byte, Wanted[0] + A.Size)});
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
  for (unsigned Depth = depthOf(*Common); Depth; --Depth)
    Result = anyOf({lt(counter(Depth + Primed), counter(Depth)),
                    allOf({eq(counter(Depth + Primed), counter(Depth)), Result})});
  return allOf({eq(counter(Primed), counter(0)), Result});
}

bool Coverage::isFilledFor(const Access &Read) {
  auto Repeats = [&](const Access &W) {
    return W.Writes && W.Offset == Read.Offset && le(Read.Size, W.Size) == 1 && W.At != Read.At &&
           Q.Where.dominators().dominates(W.At, Read.At) &&
           Q.Where.loops().getLoopFor(W.At->getParent())->contains(Read.At) &&
           W.Domain == Q.Values.instances(W.At->getParent());
  };
  auto Precedes = [&](const Access *Done) {
    return Done->Offset == Read.Offset && Done->Size == Read.Size && Done->Domain == Read.Domain &&
           Done->At->getParent() == Read.At->getParent() && Done->At->comesBefore(Read.At);
  };
  if (any_of(Filled, Precedes) || any_of(G.Accesses, Repeats))
    return true;
  if (!covers(Read, [&](const Access &W) { return earlier(W, Read); }, false))
    return false;
  Filled.push_back(&Read);
  return true;
}

bool Coverage::mayBeFilledFor(const Access &Read) {
  auto MayFill = [&](const Access &W) {
    return W.Writes && !Layout.isRegular(W) && earlier(W, Read) != 0;
  };
  return !Layout.isRegular(Read) || any_of(G.Accesses, MayFill) ||
         covers(Read, [&](const Access &W) { return earlier(W, Read); }, true);
}

bool Coverage::isRewrittenLast(const Access &Write) {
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
