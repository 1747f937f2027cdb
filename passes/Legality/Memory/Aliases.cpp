#include "Legality/Encoding/Wording.h"
#include "Legality/Memory/Memory.h"

using namespace llvm;

namespace pcc {

static Origins::Sources sourcesOf(Origins &Pointers, Expr Base) {
  if (Base->Kind == Op::Address)
    return Pointers.ofStorage(variableAt(Base));
  if (Base->Kind == Op::Load && Base->Operands[0]->Kind == Op::Address)
    return Pointers.ofPointerIn(variableAt(Base->Operands[0]));
  return {};
}

static bool areApart(Origins &Pointers, Expr A, Expr B) {
  if (A->Kind == Op::Address && B->Kind == Op::Address && variableAt(A).Storage &&
      variableAt(B).Storage)
    return true;
  // An unknown pointer may have been made inside the loop, from any variable.
  auto IsOutOfReach = [](Expr Variable, Expr Pointer) {
    return Variable->Kind == Op::Address && !variableAt(Variable).Escapes &&
           (Pointer->Kind == Op::Load || Pointer->Kind == Op::Address);
  };
  return IsOutOfReach(A, B) || IsOutOfReach(B, A) ||
         Origins::apart(sourcesOf(Pointers, A), sourcesOf(Pointers, B));
}

/// Whether each iteration touches the same one element of both.
static bool goInStep(const Group &G, const Group &H) {
  const Access &First = G.Merged[0];
  Expr Step = slope(First.Offset, 0);
  if (!Step || !Step->isConstant() || (First.Offset - Step * counter(0))->Varies)
    return false;
  return all_of(concat<const Access>(G.Merged, H.Merged), [&](const Access &A) {
    return A.Offset == First.Offset && le(A.Size, magnitude(Step->Value)) == 1;
  });
}

/// Whether each iteration touches, at H's offsets, only what it writes at G's. What keeps G's
/// iterations apart then does so for both.
static bool staysWithinWrites(const Group &H, const Group &G) {
  return all_of(H.Merged, [&](const Access &A) {
    SmallVector<Expr> Given = conjuncts(A.Domain);
    return any_of(G.Merged, [&](const Access &W) {
      return W.Writes && le(W.Offset, A.Offset) == 1 &&
             le(A.Offset + A.Size, W.Offset + W.Size) == 1 &&
             all_of(conjuncts(W.Domain), [&](Expr Test) { return is_contained(Given, Test); });
    });
  });
}

/// Whether, from one base, they would touch different members of an array's elements.
static bool areOtherMembers(const Access &A, const Access &B) {
  if (!A.Size->isConstant() || !B.Size->isConstant())
    return false;
  Int Stride = 0;
  for (Expr Offset : {A.Offset, B.Offset})
    for (const Term &T : terms(Offset - constantTerm(Offset)))
      for (Int Other = magnitude(T.Weight); Other;)
        Stride = std::exchange(Other, Stride % Other);
  if (!Stride)
    return false;
  Int Distance = ((constantTerm(B.Offset) - constantTerm(A.Offset)) % Stride + Stride) % Stride;
  return A.Size->Value <= Distance && Distance + B.Size->Value <= Stride;
}

static bool shareNoWrittenMember(const Group &G, const Group &H) {
  return all_of(G.Accesses, [&](const Access &A) {
    return all_of(H.Accesses, [&](const Access &B) {
      return (!A.Writes && !B.Writes) || areOtherMembers(A, B);
    });
  });
}

/// Whether the two may be one array, as in an operation that is done in place.
static bool mayCoincide(const Group &G, const Group &H) {
  return G.Treatment != Group::Use::Copied && H.Treatment != Group::Use::Copied && !G.IsPipelined &&
         !H.IsPipelined &&
         all_of(concat<const Access>(G.Merged, H.Merged),
                [](const Access &A) { return A.At && !A.Trusted; }) &&
         (goInStep(G, H) || staysWithinWrites(H, G) || staysWithinWrites(G, H) ||
          shareNoWrittenMember(G, H));
}

static bool isInspected(const Group &G) {
  return G.Base->Varies || G.Treatment == Group::Use::Inspected;
}

/// Joins reads that are some rows or planes apart, since what the loop sweeps of them overlaps.
static std::vector<Access> withStencilsJoined(ArrayRef<Access> Accesses) {
  auto AreNeighbours = [](const Access &A, const Access &B) {
    Expr Shift = B.Offset - A.Offset;
    return !A.Writes && !B.Writes && A.Domain == B.Domain && A.Trusted == B.Trusted &&
           A.Size->isConstant() && B.Size->isConstant() && !Shift->isConstant() &&
           all_of(terms(Shift - constantTerm(Shift)), [&](const Term &T) {
             return any_of(seq(1U, DepthLimit), [&](unsigned Depth) {
               Expr Step = A.Offset->Varies & depthBit(Depth) ? slope(A.Offset, Depth) : Expr();
               return Step == T.Atom * T.Weight || Step == T.Atom * -T.Weight;
             });
           });
  };
  std::vector<Access> Centres, Joined;
  for (const Access &A : Accesses) {
    auto Centre = find_if(Centres, [&](const Access &Old) { return AreNeighbours(Old, A); });
    if (Centre == Centres.end()) {
      Centres.push_back(A);
      Joined.push_back(A);
      continue;
    }
    Access &Whole = Joined[Centre - Centres.begin()];
    Expr Low = Whole.Offset - Centre->Offset, Shift = A.Offset - Centre->Offset;
    Expr High = maximum({Low + Whole.Size, Shift + A.Size});
    Whole.Offset = Centre->Offset + minimum({Low, Shift});
    Whole.Size = High - minimum({Low, Shift});
  }
  return Joined;
}

static void claim(LoopContext &Q, const Group &G, const Group &Rival, std::optional<Span> Extent) {
  auto Failure = [&](const Access &A) {
    return between(&G == &Rival && !G.Base->Varies ? Reason::UnknownSubscript
                                                   : Reason::PossibleAlias,
                   G, A, &Rival.culprit() == &A ? Rival.Accesses.front() : Rival.culprit());
  };
  if (G.writes())
    Q.Result.ClaimedWrites.push_back(G.Base);
  if (!isInspected(G)) {
    if (!Extent)
      return Q.refuse(Failure(G.culprit()));
    Q.Result.Claims.push_back({{}, G.Base + Extent->Low, G.Base + Extent->High, false, G.writes()});
    return;
  }
  size_t First = Q.Result.Claims.size();
  for (const Access &A : G.Base->Varies ? withStencilsJoined(G.Merged) : G.Merged) {
    std::optional<Claim> Made = claimOf(Q, G, A);
    if (!Made)
      return Q.refuse(Failure(A));
    // One claim serves a whole stencil, and both the read and the write of an update.
    auto Earlier = drop_begin(Q.Result.Claims, First);
    auto Twin = find_if(Earlier, [&](const Claim &C) {
      return C.Owned == Made->Owned && C.Writes >= Made->Writes &&
             C.Over.visitsSamePoints(Made->Over) &&
             (G.Base->Varies && C.Writes == Made->Writes
                  ? (C.Low - Made->Low)->isConstant() && (C.High - Made->High)->isConstant()
                  : C.Low == Made->Low && C.High == Made->High);
    });
    if (Twin == Earlier.end()) {
      Q.Result.Claims.push_back(*Made);
    } else {
      Twin->Low = minimum({Twin->Low, Made->Low});
      Twin->High = maximum({Twin->High, Made->High});
    }
  }
}

static Expr extentsApart(const Group &G, Span First, const Group &H, Span Second) {
  return anyOf(
      {le(G.Base + First.High, H.Base + Second.Low), le(H.Base + Second.High, G.Base + First.Low)});
}

static void requireApart(LoopContext &Q, const Group &G, const Group &H, Expr Apart) {
  Q.Result.Overlaps[Apart] = arrayInWords(G.Base) + " and " + arrayInWords(H.Base) + " overlap";
  Q.require(Apart);
}

void separateRegularGroups(LoopContext &Q, Origins &Pointers, ArrayRef<Group> Groups) {
  SmallVector<std::pair<const Group *, Span>> Regular;
  for (const Group &G : Groups)
    if (std::optional<Span> Extent = isRegular(G) ? usedExtentOf(Q, G) : std::nullopt)
      Regular.emplace_back(&G, *Extent);
  for (auto [Index, One] : enumerate(Regular))
    for (auto [H, Second] : drop_begin(Regular, Index + 1)) {
      auto [G, First] = One;
      if ((!G->writes() && !H->writes()) || areApart(Pointers, G->Base, H->Base))
        continue;
      requireApart(Q, *G, *H,
                   anyOf({extentsApart(*G, First, *H, Second),
                          allOf({eq(G->Base, H->Base), apartAsOneArray(Q, *G, *H)})}));
    }
}

static bool mayComeFromAnywhere(const Origins::Sources &Found) {
  return Found.empty() || any_of(Found, [](const Value *Origin) {
           return isa<Argument>(Origin) && !cast<Argument>(Origin)->hasNoAliasAttr();
         });
}

void separateFromErrno(LoopContext &Q, Origins &Pointers, ArrayRef<Group> Groups) {
  auto IsLoneInt = [](const Access &A) {
    return isa_and_nonnull<LoadInst, StoreInst>(A.At) && A.Offset == 0 &&
           getLoadStoreType(A.At)->isIntegerTy(32);
  };
  if (Q.Where.setsErrno())
    for (const Group &G : Groups)
      if (G.Base->Kind == Op::Load && !G.Base->Varies && !G.Base->Hidden &&
          all_of(G.Accesses, IsLoneInt) && mayComeFromAnywhere(sourcesOf(Pointers, G.Base)))
        Q.Result.MayBeErrno.push_back(G.Base);
}

/// What holds the pointer that a base was loaded as; null if nothing but a local variable does.
static Expr tableOf(Expr Base) {
  if (Base->Kind != Op::Load)
    return {};
  Expr Table = Base->Operands[0] - constantTerm(Base->Operands[0]);
  bool IsLocal = Table->Kind == Op::Address && !variableAt(Table).IsGlobal &&
                 variableAt(Table).Size == sizeof(void *);
  return IsLocal ? Expr() : Table;
}

/// Whether the optimiser may find that both bases come from one cell, as `rows[0]` and `rows[k]` do
/// in an unrolled loop. What it is told of one would then go for the other too.
static bool mayShareCell(const Group &G, const Group &H) {
  Expr First = tableOf(G.Base), Second = tableOf(H.Base);
  return First && Second && First != Second &&
         (First->Kind != Op::Address || Second->Kind != Op::Address);
}

SmallVector<const Group *> separateGroups(LoopContext &Q, Origins &Pointers,
                                          ArrayRef<Group> Groups) {
  std::map<const Group *, std::optional<Span>> Extents;
  auto Extent = [&](const Group &G) {
    if (!Extents.contains(&G))
      Extents[&G] = G.Base->Varies ? std::nullopt : usedExtentOf(Q, G);
    return Extents[&G];
  };
  auto NoteCost = [&](const Group &G, const Group &H) {
    if (!Q.Result.IfCostly)
      Q.Result.IfCostly =
          between(Reason::CostlyGuard, G, G.culprit(), &G == &H ? G.Accesses[0] : H.culprit());
  };
  SmallPtrSet<const Group *, 8> Claimed, Coinciding;
  auto Claim = [&](const Group &G, const Group &Rival) {
    if (Claimed.insert(&G).second)
      claim(Q, G, Rival, isInspected(G) ? std::nullopt : Extent(G));
  };

  // Sorting many extents at run time takes less code than comparing each with each.
  constexpr size_t MostPairs = 200;
  size_t Pairs =
      count_if(Groups, [](const Group &G) { return G.Base->Kind != Op::Address; }) *
      count_if(Groups, [&](const Group &G) { return G.writes() && G.Base->Kind != Op::Address; });
  for (const Group &G : Groups)
    if (isInspected(G) && G.writes()) {
      Claim(G, G);
      NoteCost(G, G);
    }
  for (auto [Index, G] : enumerate(Groups))
    for (const Group &H : Groups.drop_front(Index + 1)) {
      if ((!G.writes() && !H.writes()) || areApart(Pointers, G.Base, H.Base))
        continue;
      if (bool Rows = G.Base->Varies || H.Base->Varies; Rows || Pairs > MostPairs) {
        Claim(G, H);
        Claim(H, G);
        if (Rows)
          NoteCost(G, H);
        continue;
      }
      std::optional<Span> First = Extent(G), Second = First ? Extent(H) : std::nullopt;
      if (!Second) {
        Q.refuse(First ? between(Reason::PossibleAlias, H, H.culprit(), G.culprit())
                       : between(Reason::PossibleAlias, G, G.culprit(), H.culprit()));
        continue;
      }
      if (needsScan(*First) || needsScan(*Second))
        needsScan(*First) ? NoteCost(G, H) : NoteCost(H, G);
      Expr Apart =
          anyOf({extentsApart(G, *First, H, *Second), mayCoincide(G, H) ? eq(G.Base, H.Base) : 0});
      if (Apart == 0)
        Q.refuse(between(Reason::PossibleAlias, G, G.culprit(), H.culprit()));
      requireApart(Q, G, H, Apart);
      if (mayCoincide(G, H))
        Coinciding.insert({&G, &H});
    }

  auto MayOverlap = [&](const Group &G) { return isInspected(G) || Coinciding.contains(&G); };
  SmallVector<const Group *> Isolated;
  for (const Group &G : Groups)
    if (G.Treatment == Group::Use::Shared && !MayOverlap(G) &&
        none_of(Groups, [&](const Group &H) { return MayOverlap(H) && mayShareCell(G, H); }))
      Isolated.push_back(&G);
  return Isolated;
}

json::Array encodeIsolated(const Region &Where, ArrayRef<const Group *> Groups) {
  json::Array Ways;
  for (const Group *G : Groups) {
    SmallVector<int64_t> Offsets;
    Expr At = G->Base;
    while (At->Kind == Op::Load && At->Value == sizeof(void *)) {
      Int Offset = constantTerm(At->Operands[0]);
      Offsets.push_back(int64_t(Offset));
      At = At->Operands[0] - Offset;
    }
    if (At->Kind == Op::Address && !variableAt(At).Name.empty())
      Ways.push_back(
          json::Array{encodeVariable(Where, variableAt(At)), json::Array(reverse(Offsets))});
  }
  return Ways;
}

} // namespace pcc
