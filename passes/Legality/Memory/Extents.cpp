#include "Legality/Memory/Memory.h"

using namespace llvm;

namespace pcc {

namespace {
struct Swept {
  Sweep Over;
  Span Bytes;
};
} // namespace

static std::optional<Span> bytesOf(LoopContext &Q, const Access &A, Depths Kept) {
  std::optional<Span> First = Q.Solve.span(A.Offset, A.Domain, Kept);
  if (First && A.Size->isConstant())
    return Span{First->Low, First->High + A.Size};
  std::optional<Span> End = First ? Q.Solve.span(A.Offset + A.Size, A.Domain, Kept) : std::nullopt;
  return End ? std::optional(Span{First->Low, End->High}) : std::nullopt;
}

/// A condition under which the program makes every varying load in E on its way to A; null if none.
static Expr whenLoaded(LoopContext &Q, Expr E, const Access &A) {
  const DominatorTree &Dominators = Q.Where.dominators();
  BasicBlock *Latest = Q.Where.loop().getHeader();
  SmallVector<Expr> Arms;
  walk(E, [&](Expr Part) {
    if (!Latest || Part->Kind != Op::Load || !Part->Varies)
      return Latest && Part->Varies;
    SmallVector<BasicBlock *> Blocks;
    for (LoadInst *Reader : Q.Values.wholeReadersOf(Part))
      if (Q.Where.loops().getLoopFor(Reader->getParent())->contains(A.At))
        Blocks.push_back(Reader->getParent());
    BasicBlock *Earliest = nullptr;
    for (BasicBlock *Block : Blocks)
      if (Dominators.dominates(Block, A.At->getParent()) &&
          (!Earliest || Dominators.dominates(Block, Earliest)))
        Earliest = Block;
    // A pointer that a condition chooses is loaded in one arm, and A is for that arm alone.
    auto Leads = [&](BasicBlock *Block) {
      return !Q.Solve.possible(allOf({A.Domain, negate(Q.Values.domain(Block))}));
    };
    if (auto *Arm = Earliest ? Blocks.end() : find_if(Blocks, Leads); Arm != Blocks.end())
      Arms.push_back(Q.Values.domain(*Arm));
    else if (!Earliest || Dominators.dominates(Latest, Earliest))
      Latest = Earliest;
    return false;
  });
  return Latest ? allOf({Q.Values.domain(Latest), allOf(Arms)}) : Expr();
}

/// Puts the other counters of A's loops at zero. If it is `Centred`, those with constant trips are
/// at their middle, where a stencil's tests of the border hold.
static Expr atOneIteration(LoopContext &Q, Expr E, const Access &A, Depths Kept, bool Centred) {
  for (const Loop *L = Q.Where.loops().getLoopFor(A.At->getParent()); L && Centred;
       L = L->getParentLoop())
    if (const Count *Known = Q.Values.count(*L);
        !(Kept & depthBit(depthOf(*L))) && Known && Known->Exact &&
        Known->Exiting == L->getHeader() && Known->Trips->isConstant() && Known->Trips->Value > 0)
      E = substitute(E, depthOf(*L), Known->Trips->Value / 2);
  return atFirstIteration(E, ~Kept);
}

/// Visits the `Kept` counters only, at one iteration of the others, and reads nothing that the loop
/// would not read.
static std::optional<Swept> sweepAt(LoopContext &Q, const Access &A, Expr Base, Depths Kept,
                                    bool Centred = false) {
  auto Witness = [&](Expr E) { return atOneIteration(Q, E, A, Kept, Centred); };
  std::optional<Span> Bytes = bytesOf(Q, A, Kept);
  if (!Bytes || (Base->Varies & ~Kept))
    return std::nullopt;
  Expr Loaded = whenLoaded(Q, allOf({eq(Base, Bytes->Low), eq(Base, Bytes->High)}), A);
  if (!Loaded)
    return std::nullopt;

  Swept Result{{}, *Bytes};
  SmallVector<Expr> Given;
  for (const Loop *L = Q.Where.loops().getLoopFor(A.At->getParent()); L; L = L->getParentLoop()) {
    if (!(Kept & depthBit(depthOf(*L))))
      continue;
    const Count *Known = Q.Values.count(*L);
    if (!Known || Q.Values.domain(Known->Exiting) != Q.Values.domain(L->getHeader()))
      return std::nullopt;
    Expr Entered = Witness(Q.Values.domain(L->getLoopPreheader()));
    Expr Trips = depthOf(*L) ? select(Entered, Witness(Known->Trips), 0) : Known->Trips;
    // The second bound of `i < n && i < m` may be read only if the first holds.
    if (Trips->Hidden || (depthOf(*L) && Known->Stays->Kind == Op::And && Known->Trips->Irregular))
      return std::nullopt;
    Result.Over.Nest.insert(Result.Over.Nest.begin(), {L, Trips});
    Given.append(conjuncts(allOf({Entered, Witness(Known->Runs)})));
  }
  SmallVector<Expr> Tests = conjuncts(Witness(Loaded));
  // A test that the inspector can make spares it the data that the loop leaves alone.
  if (Expr Whole = Witness(Q.Values.domain(A.At->getParent()));
      !Whole->Hidden && !Q.Solve.possible(allOf({A.Domain, negate(Whole)})))
    Tests = conjuncts(allOf({Whole, allOf(Tests)}));
  Expr Visited = allOf({allOf(Given), allOf(Tests)});
  if (Visited->Hidden || Q.Solve.possible(allOf({A.Domain, negate(Visited)})))
    return std::nullopt;
  erase_if(Tests, [&](Expr Test) { return is_contained(Given, Test); });
  if (Expr Followed = followsNoNull(Q, allOf({eq(Base, Bytes->Low), eq(Base, Bytes->High)}));
      Followed->Varies)
    Tests.push_back(Followed);
  Result.Over.When = allOf(Tests);
  return Result;
}

/// The sweep with the fewest levels that will do.
static std::optional<Swept> sweep(LoopContext &Q, const Access &A, Expr Base, Depths Least) {
  if (Base->Varies && Base->Hidden)
    return std::nullopt;
  Depths All = depthBit(Q.Where.loops().getLoopDepth(A.At->getParent())) - 1;
  walk(A.Offset + A.Size + Base, [&](Expr Part) {
    if (Part->Kind == Op::Load)
      Least |= Part->Varies;
    return Part->Kind != Op::Load;
  });
  for (bool Centred : {false, true})
    if (std::optional<Swept> Found = sweepAt(Q, A, Base, Least, Centred))
      return Found;
  for (Depths Outer = 1; Outer <= All; Outer = 2 * Outer + 1)
    if (Outer & ~Least)
      if (std::optional<Swept> Found = sweepAt(Q, A, Base, Least | Outer))
        return Found;
  return std::nullopt;
}

static Expr scanFor(LoopContext &Q, const Sweep &Over, Expr Value, bool Greatest) {
  Expr Fixed = 0;
  for (const Term &T : terms(Value))
    if (!T.Atom->Varies)
      Fixed = Fixed + T.Atom * T.Weight;
  // Unscaled, the values keep the width of the data, and the scan is vectorised at that width.
  Int Scale = contentOf(Value - Fixed);
  if (!Scale)
    return Fixed;
  Expr Scanned = binary(Op::FloorDiv, Value - Fixed, Scale);
  Scanned = wrap(Scanned, 64, true);
  auto Known = find_if(Q.Result.Scans, [&](const Scan &S) {
    return S.Value == Scanned && S.Over.visitsSamePoints(Over);
  });
  const Scan &Found =
      Known == Q.Result.Scans.end() ? Q.Result.Scans.emplace_back(Over, Scanned) : *Known;
  Expr Result = temporary(&Found, Greatest, Scanned->LoadDepth);
  // An index so large that its address wraps could be anywhere.
  if (std::max(Scanned->High, -Scanned->Low) > power(62) / Scale)
    Q.require(Greatest ? le(Result, power(62) / Scale) : le(-power(62) / Scale, Result));
  return Result * Scale + Fixed;
}

/// Joins rows that each start where the last one ends, as in a compressed sparse matrix, into one
/// run, which is far quicker to scan.
static void joinRows(LoopContext &Q, Swept &Rows) {
  auto &Nest = Rows.Over.Nest;
  if (Nest.size() != 2 || depthOf(*Nest[1].Of) != 1 || Rows.Over.When != 1)
    return;
  Expr Start = rowStart(Nest[1].Trips);
  auto From = [&](Expr E, Expr First) { return substitute(E, 1, counter(1) + First - Start); };
  if (!Start || ((From(Rows.Bytes.Low, 0)->Varies | From(Rows.Bytes.High, 0)->Varies) & 1))
    return;
  Expr End = substitute(Start, 0, counter(0) + 1);
  Sweep Filled{{Nest[0]}, lt(Start, End)};
  Expr First = scanFor(Q, Filled, Start, false), Last = scanFor(Q, Filled, End, true);
  Rows.Bytes = {From(Rows.Bytes.Low, First), From(Rows.Bytes.High, First)};
  Nest[0].Trips = 1;
  Nest[1].Trips = Last - First;
}

/// The least or greatest, with the terms that all share taken out, as a stencil's ends share most.
static Expr factored(Expr (*Extreme)(ArrayRef<Expr>), ArrayRef<Expr> Ends) {
  Expr Shared = 0;
  for (const Term &T : terms(Ends[0]))
    if (!T.Atom->isConstant() && all_of(Ends, [&](Expr End) {
          return any_of(terms(End),
                        [&](const Term &U) { return U.Atom == T.Atom && U.Weight == T.Weight; });
        }))
      Shared = Shared + T.Atom * T.Weight;
  return Shared + Extreme(to_vector(map_range(Ends, [&](Expr End) { return End - Shared; })));
}

std::optional<Span> extentOf(LoopContext &Q, const Group &G) {
  std::optional<uint64_t> Whole =
      G.Base->Kind == Op::Address ? variableAt(G.Base).Size : std::nullopt;
  SmallVector<Expr> Lows, Highs;
  for (const Access &A : G.Merged) {
    std::optional<Span> Bytes = bytesOf(Q, A, 0);
    if (Whole && (!Bytes || Bytes->Low->Hidden || Bytes->High->Hidden))
      return Span{0, *Whole};
    // An inspector reads ahead, which only a proof of independence makes safe.
    if (!Bytes && Q.isOptimistic())
      return std::nullopt;
    if (!Bytes) {
      std::optional<Swept> Found = sweep(Q, A, G.Base, 0);
      if (!Found)
        return std::nullopt;
      joinRows(Q, *Found);
      Bytes = Span{scanFor(Q, Found->Over, Found->Bytes.Low, false),
                   scanFor(Q, Found->Over, Found->Bytes.High, true)};
    }
    Lows.push_back(Bytes->Low);
    Highs.push_back(Bytes->High);
  }
  if (Whole)
    return Span{maximum({minimum(Lows), 0}), minimum({maximum(Highs), *Whole})};
  return Span{factored(minimum, Lows), factored(maximum, Highs)};
}

std::optional<Span> usedExtentOf(LoopContext &Q, const Group &G) {
  constexpr Int BeyondMemory = power(60);
  std::map<Expr, Group> Sides;
  for (const Access &A : G.Merged)
    Sides.try_emplace(Q.Values.sideOf(A.Domain), G.Base).first->second.Merged.push_back(A);
  SmallVector<Expr> Lows, Highs;
  for (const auto &[Taken, Side] : Sides) {
    std::optional<Span> Extent = extentOf(Q, Side);
    if (!Extent)
      return std::nullopt;
    Lows.push_back(select(Taken, Extent->Low, BeyondMemory));
    Highs.push_back(select(Taken, Extent->High, -BeyondMemory));
  }
  return Span{minimum(Lows), maximum(Highs)};
}

std::optional<Claim> claimOf(LoopContext &Q, const Group &G, const Access &A) {
  if (!A.At)
    return Claim{{}, G.Base + A.Offset, G.Base + A.Offset + A.Size, false, true};
  Depths Own = (A.Offset->Varies | G.Base->Varies | A.Writes) & 1;
  std::optional<Swept> Found = sweep(Q, A, G.Base, Own);
  if (!Found)
    return std::nullopt;
  Expr Low = G.Base + Found->Bytes.Low, High = G.Base + Found->Bytes.High;
  if (A.Writes && !(Low->Varies & High->Varies & 1))
    return std::nullopt;
  return Claim{Found->Over, Low, High, Own && !A.Trusted, A.Writes, G.Owner};
}

bool needsScan(Span Extent) {
  bool Found = false;
  for (Expr End : {Extent.Low, Extent.High})
    walk(End, [&](Expr Part) { return !(Found |= Part->Kind == Op::Temporary); });
  return Found;
}

} // namespace pcc
