#include "Legality/Memory/Memory.h"

using namespace llvm;

namespace pcc {

Expr domainOf(const Access &A) { return relevantTo(A.Offset + A.Size, A.Domain); }

static Expr inDifferentIterations(const Access &A, const Access &B) {
  return allOf({domainOf(A), prime(domainOf(B)), negate(eq(counter(0), counter(Primed)))});
}

/// The access's domain where every loop around it has done a few iterations, if it can.
static Expr underWay(LoopContext &Q, const Access &A) {
  Expr Result = domainOf(A);
  for (unsigned Depth = 1; Result->Varies >> Depth; ++Depth)
    if (Expr Further = allOf({Result, le(2, counter(Depth))}); Q.Solve.possible(Further))
      Result = Further;
  return Result;
}

/// How many iterations make a loop long: half of the shortest row of the array, if it has rows.
static Int longFor(const Access &A) {
  std::set<Int> Strides;
  for (const Term &T : terms(A.Offset - constantTerm(A.Offset)))
    Strides.insert(magnitude(T.Weight));
  for (auto *Index = dyn_cast_or_null<GEPOperator>(A.Pointer); Index;
       Index = dyn_cast<GEPOperator>(Index->getPointerOperand()))
    if (Type *Array = Index->getSourceElementType();
        Array->isArrayTy() && Array->getArrayNumElements())
      for (Type *Part : {Array, Array->getArrayElementType()})
        Strides.insert(A.At->getDataLayout().getTypeAllocSize(Part).getKnownMinValue());
  constexpr Int FewestTrips = 4;
  Int Trips = power(20);
  Strides.erase(0);
  for (Int Smaller : Strides)
    // Strides that are nearly equal, as along a diagonal, bound no row.
    if (auto Row = Strides.lower_bound(Smaller * 2); Row != Strides.end())
      Trips = std::min(Trips, *Row / Smaller / 2);
  return std::max(Trips, FewestTrips);
}

Expr guardAgainst(LoopContext &Q, Expr Instances, Expr Conflict, const Access &A, const Access &B) {
  Expr Guard = negate(Q.Solve.whenever(Instances, Conflict));
  if (Guard == 1)
    return Guard;
  Int Long = std::min(longFor(A), longFor(B));
  Expr Untaken = negate(allOf({Q.Values.sideOf(A.Domain), Q.Values.sideOf(B.Domain)}));
  if (Q.Worthwhile.contains({Guard, Long}))
    return anyOf({Guard, Untaken});
  Expr Happens = allOf({underWay(Q, A), prime(underWay(Q, B))});
  if (!Q.Solve.possible(Happens))
    Happens = allOf({domainOf(A), prime(domainOf(B))});
  if (!Q.worthGuarding(Guard, Long, Happens))
    return {};
  Q.Worthwhile.insert({Guard, Long});
  return anyOf({Guard, Untaken});
}

void confirmTrustedLoads(LoopContext &Q, ArrayRef<Group> Groups, Distrusted &Doubts) {
  bool Mistaken = false;
  for (const Group &G : Groups) {
    if (!G.writes() || !G.isTrusted())
      continue;
    Subscripts Layout(G);
    for (const Access &Read : G.Accesses)
      for (const Access &Write : G.Merged) {
        if (!Read.Trusted || !Write.Writes || !Write.At || Doubts.contains(Read.At))
          continue;
        // A call that changed the loop's bound would carry a dependence, which is supposed absent.
        if (Write.isLoan() &&
            Q.Where.dominators().dominates(Read.At->getParent(), Q.Values.outermost().Exiting))
          continue;
        // Where the base varies, equal offsets may be in different rows, and the inspector decides.
        Expr Both = allOf({domainOf(Read), prime(domainOf(Write))});
        Expr Overlap = anyOf({Layout.meet(Read, Write), Layout.stray(Read, Write)});
        if (Q.Solve.whenever(Both, Overlap) == 0)
          continue;
        if (Expr Guard = Read.Offset->Varies ? Expr() : guardAgainst(Q, Both, Overlap, Write, Read))
          Q.require(Guard);
        else
          Mistaken |= Doubts.insert(Read.At).second;
      }
  }
  if (Mistaken)
    throw StartAgain();
}

/// Guards against meeting and against straying; null where there is none.
static std::pair<Expr, Expr> guardsFor(LoopContext &Q, const Subscripts &Layout, const Access &A,
                                       const Access &B) {
  Expr Both = inDifferentIterations(A, B);
  Expr Apart = guardAgainst(Q, Both, Layout.meet(A, B), A, B);
  return {Apart, Apart ? guardAgainst(Q, Both, Layout.stray(A, B), A, B) : Expr()};
}

/// By the declared rows or by the strides, trying first whichever explains all of the offsets.
static std::pair<Expr, Expr> guardsFor(LoopContext &Q, const Subscripts &Layout,
                                       const std::optional<Subscripts> &Rows, const Access &A,
                                       const Access &B) {
  if (!mayShareBytes(A.Offset, A.Size, prime(B.Offset), prime(B.Size)))
    return {1, 1};
  if (Rows && Rows->hidesStrides()) {
    std::pair<Expr, Expr> ByStrides = guardsFor(Q, Layout, A, B);
    return ByStrides.first ? ByStrides : guardsFor(Q, *Rows, A, B);
  }
  auto [Apart, InRow] = guardsFor(Q, Rows ? *Rows : Layout, A, B);
  return Rows && Apart && !InRow ? guardsFor(Q, Layout, A, B) : std::pair(Apart, InRow);
}

/// The depths of the counters that a test compares as they are, not by way of data that they
/// select.
static Depths countersIn(Expr Test) {
  Depths Found = 0;
  walk(Test, [&](Expr Part) {
    Found |= Part->Kind == Op::Counter ? Part->Varies : 0;
    return Part->Kind != Op::Load;
  });
  return Found;
}

/// Whether an inspector can read how far an inner loop takes A, as with `k < count[i]`.
static bool isLimitedByData(const Access &A) {
  return any_of(conjuncts(A.Domain), [&](Expr Test) {
    return Test->Kind == Op::NonNegative && Test->Irregular && !Test->Hidden &&
           (countersIn(Test) & A.Offset->Varies & ~depthBit(0));
  });
}

/// The part of A that ordinary inputs are sure to reach, where the solver would suppose more.
static Access surePart(LoopContext &Q, Access A) {
  Depths Unseen = 0;
  for (const Loop *L = Q.Where.loops().getLoopFor(A.At->getParent()); depthOf(*L);
       L = L->getParentLoop())
    if (const Count *Known = Q.Values.count(*L); !Known || !Known->Exact)
      Unseen |= depthBit(depthOf(*L));
  for (Expr Test : conjuncts(A.Domain)) {
    if (isAffine(Test))
      continue;
    Unseen |= countersIn(Test);
    // `owner[j] == i` may pick one iteration, and `i % n == colour` may pick those far apart.
    if ((countersIn(Test) & depthBit(0)) &&
        (Test->Kind == Op::Zero || (!Test->Irregular && (A.Offset->Varies & depthBit(0)))))
      A.Domain = 0;
  }
  constexpr Int SureTrips = 2;
  for (unsigned Depth = 1; A.Offset->Varies >> Depth; ++Depth)
    if (Unseen & A.Offset->Varies & depthBit(Depth))
      A.Domain = allOf({A.Domain, lt(counter(Depth), SureTrips)});
  return A;
}

/// Of a regular pair that no guard keeps apart: whether that is only for want of exact domains.
static bool mayBeApart(LoopContext &Q, const Subscripts &Layout,
                       const std::optional<Subscripts> &Rows, const Access &A, const Access &B) {
  Access First = surePart(Q, A), Second = surePart(Q, B);
  return (First.Domain != A.Domain || Second.Domain != B.Domain) &&
         guardsFor(Q, Layout, Rows, First, Second).second;
}

/// Whether two iterations of any long loop use equal multiples of each stride, and so meet whatever
/// the strides are. No inspector could pass then.
static bool meetForAnyStrides(LoopContext &Q, const Access &A, const Access &B) {
  if (A.Domain->Irregular || B.Domain->Irregular)
    return false;
  std::map<Expr, Expr> Multiples;
  for (const Term &T : terms(A.Offset - prime(B.Offset))) {
    SmallVector<Expr> Stride, Rest;
    for (Expr Factor : factors(T.Atom))
      (Factor->Varies || !T.Atom->Varies ? Rest : Stride).push_back(Factor);
    Expr &Multiple = Multiples.try_emplace(product(Stride), 0).first->second;
    Multiple = Multiple + product(Rest) * T.Weight;
  }
  if (!all_of(make_second_range(Multiples), isAffine))
    return false;
  Expr Meet = 1;
  for (Expr Multiple : make_second_range(Multiples))
    Meet = allOf({Meet, eq(Multiple, 0)});
  Expr Guard = negate(Q.Solve.whenever(inDifferentIterations(A, B), Meet));
  constexpr Int Few = 4;
  Expr Happens = allOf({underWay(Q, A), prime(underWay(Q, B)), le(Few, counter(0))});
  return Guard != 1 && isAffine(A.Domain) && isAffine(B.Domain) && Q.Solve.possible(Happens) &&
         !Q.worthGuarding(Guard, Few, Happens);
}

/// Whether all accesses subscript one type of array, so that none runs on from row to row.
static bool keepsToRows(const Group &G) {
  SmallSetVector<Type *, 4> Subscripted;
  for (const Access &A : G.Accesses) {
    if (!isa_and_nonnull<LoadInst, StoreInst>(A.At))
      return false;
    Value *Pointer = A.Pointer;
    for (; auto *Step = dyn_cast<GEPOperator>(Pointer); Pointer = Step->getPointerOperand())
      if (!Step->hasAllConstantIndices())
        Subscripted.insert(Step->getSourceElementType());
    if (!isa<LoadInst, GlobalVariable>(Pointer))
      return false;
  }
  return any_of(Subscripted, [&](Type *Whole) {
    size_t Levels = 0;
    for (; Whole->isArrayTy(); Whole = Whole->getArrayElementType())
      Levels += Subscripted.contains(Whole);
    return Levels == Subscripted.size();
  });
}

void separateIterations(LoopContext &Q, Group &G) {
  if (!G.writes() || G.Base->Varies)
    return;
  Subscripts Layout(G);
  std::optional<Subscripts> Rows = Subscripts::byDeclaredRows(Q.Values, G);
  SmallVector<Expr> Guards;
  std::optional<Obstacle> Problem;
  bool Inspectable = true, InDoubt = false;
  for (auto [Index, A] : enumerate(G.Merged))
    for (const Access &B : drop_begin(G.Merged, Index)) {
      // Writes come first; slots never overlap what stays in memory.
      if (!A.Writes || !A.At || !B.At || !Inspectable)
        continue;
      bool Regular = Layout.isRegular(A) && Layout.isRegular(B);
      // Once a pair needs an inspector, only a regular one can make matters worse.
      if (Problem && !Regular)
        continue;
      auto [Apart, InRow] = guardsFor(Q, Layout, Rows, A, B);
      // Each side of an invariant condition may have strides of its own.
      if (!InRow && !Regular && Q.Values.sideOf(A.Domain) != 1)
        if (Subscripts Own(Group{G.Base, {}, {A, B}}); Own.isRegular(A) && Own.isRegular(B))
          std::tie(Apart, InRow) = guardsFor(Q, Own, A, B);
      if (InRow) {
        Guards.append({Apart, InRow});
        continue;
      }
      InDoubt = Regular && mayBeApart(Q, Layout, Rows, A, B);
      bool Meets = Regular ? !Apart && !InDoubt : meetForAnyStrides(Q, A, B);
      Inspectable = Regular ? InDoubt && (isLimitedByData(A) || isLimitedByData(B)) : !Meets;
      Problem = between(Meets ? Reason::CarriedDependence : Reason::UnknownSubscript, G, A, B);
    }

  if (!Problem) {
    for (Expr Guard : Guards)
      Q.require(Guard);
  } else if (giveEachThreadACopy(Q, G, Rows && keepsToRows(G) ? *Rows : Layout, InDoubt)) {
    G.Treatment = Group::Use::Copied;
  } else if (Inspectable) {
    G.Treatment = Group::Use::Inspected;
  } else {
    throw *Problem;
  }
}

void supposeIterationsApart(LoopContext &Q, Group &G) {
  if (!G.writes() || G.Base->Varies)
    return;
  Subscripts Layout(G);
  std::optional<Subscripts> Rows = Subscripts::byDeclaredRows(Q.Values, G);
  SmallVector<Expr> Guards;
  std::optional<Obstacle> Shown;
  bool Open = false, InDoubt = false;
  for (auto [Index, A] : enumerate(G.Merged))
    for (const Access &B : drop_begin(G.Merged, Index)) {
      if (!A.Writes || !A.At || !B.At || Shown)
        continue;
      if (!Layout.isRegular(A) || !Layout.isRegular(B)) {
        Open = true;
        continue;
      }
      auto [Apart, InRow] = guardsFor(Q, Layout, Rows, A, B);
      if (!Apart && !(InDoubt = mayBeApart(Q, Layout, Rows, A, B)))
        Shown = between(Reason::CarriedDependence, G, A, B);
      Open |= !InRow;
      Guards.append({Apart ? Apart : 1, InRow ? InRow : 1});
    }

  if (Open && giveEachThreadACopy(Q, G, Layout, InDoubt)) {
    G.Treatment = Group::Use::Copied;
    return;
  }
  if (Open && supposeScratch(Q, G, Layout, Shown))
    G.Treatment = Group::Use::Copied;
  else if (Shown)
    throw *Shown;
  if (!Shown)
    for (Expr Guard : Guards)
      Q.require(Guard);
}

Expr apartAsOneArray(LoopContext &Q, const Group &G, const Group &H) {
  constexpr size_t MostPairs = 16;
  if (G.Merged.size() * H.Merged.size() > MostPairs || any_of(std::array{&G, &H}, [](auto *Each) {
        return Each->Treatment != Group::Use::Shared || Each->isTrusted();
      }))
    return 0;
  Group Both = G;
  append_range(Both.Merged, H.Merged);
  Subscripts Layout(Both);
  std::optional<Subscripts> Rows = Subscripts::byDeclaredRows(Q.Values, Both);
  SmallVector<Expr> Guards;
  for (const Access &A : G.Merged)
    for (const Access &B : H.Merged) {
      if (!A.Writes && !B.Writes)
        continue;
      auto [Apart, InRow] =
          A.At && B.At ? guardsFor(Q, Layout, Rows, A, B) : std::pair<Expr, Expr>();
      if (!Apart)
        return 0;
      Guards.append({Apart, InRow ? InRow : 1});
    }
  return allOf(Guards);
}

bool isRegular(const Group &G) {
  Subscripts Layout(G);
  return !G.Base->Varies && all_of(G.Merged, [&](const Access &A) { return Layout.isRegular(A); });
}

/// When the row pointers A and primed B are read from the same cell; null if that is not plain.
static Expr sameRow(LoopContext &Q, Expr A, Expr B) {
  if (!A->Varies && !B->Varies)
    return A == B ? Expr(1) : Expr();
  if (A->Kind != Op::Load || B->Kind != Op::Load || Q.Values.readersOf(A).empty() ||
      Q.Values.readersOf(B).empty())
    return {};
  Symbol First = Q.Values.symbol(Q.Values.readersOf(A)[0]->getPointerOperand());
  Symbol Second = Q.Values.symbol(Q.Values.readersOf(B)[0]->getPointerOperand());
  Expr Table = sameRow(Q, First.Base, Second.Base);
  Expr X = First.Value - First.Base, Y = Second.Value - Second.Base;
  return Table && isAffine(X) && isAffine(Y) ? allOf({Table, eq(X, prime(Y))}) : Expr();
}

void refuseConflictingRows(LoopContext &Q, ArrayRef<Group> Groups) {
  for (const Group &G : Groups)
    for (const Group &H : Groups) {
      Expr Same =
          G.writes() && (G.Base->Varies || H.Base->Varies) ? sameRow(Q, G.Base, H.Base) : Expr();
      if (!Same || (G.Owner && H.Owner && (G.Owner - H.Owner)->isConstant() &&
                    magnitude((G.Owner - H.Owner)->Value) < MostTrips))
        continue;
      for (const Access &A : G.Merged)
        for (const Access &B : H.Merged) {
          if (!A.Writes || !isAffine(A.Offset) || !isAffine(B.Offset))
            continue;
          Expr Conflict = allOf({Same, lt(A.Offset, prime(B.Offset + B.Size)),
                                 lt(prime(B.Offset), A.Offset + A.Size)});
          Access First = surePart(Q, A), Second = surePart(Q, B);
          if (!guardAgainst(Q, inDifferentIterations(First, Second), Conflict, First, Second))
            throw between(Reason::CarriedDependence, G, A, B);
        }
    }
}

} // namespace pcc
