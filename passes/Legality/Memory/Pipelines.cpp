#include "Legality/Memory/Pipelines.h"
#include "Legality/Cost.h"
#include "Legality/Memory/Memory.h"
#include "Places.h"

using namespace llvm;

namespace pcc {

constexpr Int LongestLag = 8;

static bool startsAt(const Loop &L, const DILocation &Place) {
  const DILocation *Own = startOf(L);
  return Own && !Own->getInlinedAt() && Own->getLine() == Place.getLine() &&
         Own->getColumn() == Place.getColumn() &&
         Own->getSubprogramLinkageName() == Place.getSubprogramLinkageName();
}

const Loop *findColumns(LoopContext &Q, ColumnFilter Wanted) {
  constexpr Int GuessedTrips = 32;
  const Loop &Rows = Q.Where.loop();
  if (Rows.isInnermost() || none_of(make_pointee_range(Q.Where.source()), Wanted))
    return nullptr;
  Cost Estimate(Q, GuessedTrips);
  auto CyclesOf = [&](const Loop *L) {
    return (Estimate.trips(*L) * Estimate.iteration(*L))->Value;
  };
  const Loop *Costliest = *std::ranges::max_element(Rows, {}, CyclesOf);
  const DILocation *Start = startOf(*Costliest);
  if (!Start)
    return nullptr;
  auto IsThere = [&](const Loop *L) { return startsAt(*L, *Start); };
  auto Source = find_if(Q.Where.source(), IsThere);
  // The threaded copy counts each test of the source's condition. A loop with several ways back may
  // have been split in two, and then its counter counts something else.
  if (Source == Q.Where.source().end() || !Wanted(**Source) || !(*Source)->getLoopLatch() ||
      count_if(Q.Where.source().getLoopsInPreorder(), IsThere) != 1 ||
      count_if(Rows.getLoopsInPreorder(), IsThere) != 1)
    return nullptr;
  return Costliest;
}

namespace {

/// An access, and the column that its row is at.
struct Timed {
  Access Of;
  Expr Column;
};

class Orderer {
public:
  Orderer(LoopContext &Q, Pipeline &Plan) : Q(Q), Plan(Plan) {
    for (BasicBlock *Block : ReversePostOrderTraversal(&Q.Where.function())) {
      if (Block == Plan.Columns.getHeader())
        break;
      Early.insert(Block);
    }
  }

  /// `SameBase` says when an instance of G and a primed one of H have the same base.
  bool order(const Group &G, const Group &H, Expr SameBase) {
    Group Both = G;
    if (&G != &H) {
      append_range(Both.Accesses, H.Accesses);
      append_range(Both.Merged, H.Merged);
    }
    SmallVector<Subscripts, 2> Layouts{Subscripts(Both)};
    if (std::optional<Subscripts> Rows = Subscripts::byDeclaredRows(Q.Values, Both))
      Layouts.insert(Rows->hidesStrides() ? Layouts.end() : Layouts.begin(), *Rows);
    std::vector<Timed> Later = timed(H);
    for (const Timed &A : timed(G))
      for (const Timed &B : Later)
        if ((A.Of.Writes || B.Of.Writes) && none_of(Layouts, [&](const Subscripts &Layout) {
              return order(A, B, Layout, SameBase);
            }))
          return false;
    return true;
  }

private:
  /// What comes before the columns waits for the first, and what follows for one past the last.
  Expr columnOf(BasicBlock *Block) const {
    if (Plan.Columns.contains(Block))
      return counter(1);
    if (Early.contains(Block))
      return 0;
    const Count *Known = Q.Values.count(Plan.Columns);
    if (Known && Known->Exact && Known->Exiting == Plan.Columns.getHeader() &&
        Q.Where.dominators().dominates(Plan.Columns.getHeader(), Block))
      return maximum({Known->Trips, 0});
    return opaque(&Plan, depthBit(0), 0, MostTrips);
  }

  /// Accesses are joined only within a column. Slots never overlap what stays in memory.
  std::vector<Timed> timed(const Group &G) const {
    std::map<Expr, std::vector<Access>> ByColumn;
    for (const Access &A : G.Accesses)
      if (A.At)
        ByColumn[columnOf(A.At->getParent())].push_back(A);
    std::vector<Timed> Result;
    for (const auto &[Column, Accesses] : ByColumn)
      for (const Access &A : merged(Accesses))
        Result.push_back({A, Column});
    return Result;
  }

  /// For A in one row and B in a later one.
  bool order(const Timed &A, const Timed &B, const Subscripts &Layout, Expr SameBase) {
    if (!mayShareBytes(A.Of.Offset, A.Of.Size, prime(B.Of.Offset), prime(B.Of.Size)))
      return true;
    Expr Rows = counter(Primed) - counter(0);
    Expr Both = allOf({domainOf(A.Of), prime(domainOf(B.Of)), le(1, Rows), SameBase});
    Expr Meet = allOf({Both, Layout.meet(A.Of, B.Of)});
    auto MayOvertake = [&](Int Lag) {
      return Q.Solve.possible(allOf({Meet, lt(prime(B.Column) + Rows * Lag, A.Column)}));
    };
    Int Lag = Plan.Lag;
    if (MayOvertake(Lag)) {
      if (MayOvertake(LongestLag))
        return false;
      for (++Lag; MayOvertake(Lag);)
        ++Lag;
    }
    Expr InRow = guardAgainst(Q, Both, Layout.stray(A.Of, B.Of), A.Of, B.Of);
    if (!InRow)
      return false;
    Q.require(InRow);
    Plan.Lag = Lag;
    Plan.Repeats = Plan.Repeats || (A.Of.Writes && B.Of.Writes && A.Column == counter(1) &&
                                    B.Column == counter(1) && Q.Solve.possible(Meet));
    return true;
  }

  LoopContext &Q;
  Pipeline &Plan;
  /// No row runs one of these blocks after a column.
  SmallPtrSet<const BasicBlock *, 16> Early;
};

} // namespace

bool orderByLag(LoopContext &Q, Pipeline &Plan, Group &G) {
  if (!Orderer(Q, Plan).order(G, G, 1))
    return false;
  G.IsPipelined = true;
  return true;
}

/// How many rows after G's the base of H comes from the same cell; empty if not a small constant.
static std::optional<Int> distanceInTable(const Group &G, const Group &H) {
  constexpr Int Farthest = 1 << 10;
  auto CellOf = [](Expr Base) {
    return Base->Kind == Op::Load && Base->Varies == depthBit(0) ? Base->Operands[0] : Expr();
  };
  Expr First = CellOf(G.Base), Second = CellOf(H.Base);
  Expr Step = First && Second ? slope(First, 0) : Expr();
  if (!Step || !Step->isConstant() || !Step->Value || !(First - Second)->isConstant() ||
      (First - Step * counter(0))->Varies)
    return std::nullopt;
  Int Gap = (First - Second)->Value;
  if (Gap % Step->Value || magnitude(Gap / Step->Value) > Farthest)
    return std::nullopt;
  return Gap / Step->Value;
}

bool orderTablesByLag(LoopContext &Q, Pipeline &Plan, MutableArrayRef<Group> Groups) {
  // Iterations own the numbers below this, and each table the next stretch of them.
  constexpr Int OwnersPerTable = 4 * MostTrips, MostTables = 256;
  Orderer Rows(Q, Plan);
  Int Tables = 0;
  for (Group &First : Groups) {
    if (First.Owner || !First.writes())
      continue;
    SmallVector<std::pair<Group *, Int>> Table;
    for (Group &G : Groups)
      if (std::optional<Int> Distance = distanceInTable(First, G); Distance && !G.Owner)
        Table.emplace_back(&G, *Distance);
    if (Table.size() < 2)
      continue;
    if (++Tables > MostTables)
      return false;
    for (auto [G, Behind] : Table) {
      G->Owner = counter(0) - Behind + Tables * OwnersPerTable;
      G->IsPipelined = true;
    }
    for (const Group *G : make_first_range(Table))
      for (const Group *H : make_first_range(Table))
        if (G != H && !Rows.order(*G, *H, eq(G->Owner, prime(H->Owner))))
          return false;
  }
  return true;
}

/// Whether the loop computes with the value, and does not only pass it on.
static bool isUsedIn(const Loop &L, const PHINode &Carried) {
  SmallSetVector<const Value *, 8> Copies;
  Copies.insert(&Carried);
  for (size_t Next = 0; Next < Copies.size(); ++Next)
    for (const User *U : Copies[Next]->users())
      if (L.contains(cast<Instruction>(U))) {
        if (!isa<PHINode>(U))
          return true;
        Copies.insert(U);
      }
  return false;
}

/// Whether no scalar links a row's columns but their counter, and those that gather a result.
static bool keepsScalarsInCells(LoopContext &Q, const Loop &Columns) {
  SmallPtrSet<const Value *, 4> Results;
  for (const Scalar &S : Q.Result.Scalars) {
    // Where rounding depends on how the blocks are cut, they must not depend on the threads.
    bool Rounds = Q.ReorderFloats && S.Slots[0]->Entering->getType()->isFloatingPointTy();
    if ((S.Is == Scalar::Role::Extremum || S.Is == Scalar::Role::Reduction) && !Rounds)
      Results.insert(S.Slots[0]->Entering);
    else if (S.Is != Scalar::Role::Induction && (S.Is != Scalar::Role::Private || S.KeepLast))
      return false;
  }
  return count_if(Columns.getHeader()->phis(), [&](const PHINode &Carried) {
           return !Results.contains(Carried.getIncomingValueForBlock(Columns.getLoopPreheader())) &&
                  isUsedIn(Columns, Carried);
         }) == 1;
}

bool mayRunInTiles(LoopContext &Q, const Pipeline &Plan, ArrayRef<Group> Groups) {
  const Count *Known = Q.Values.count(Plan.Columns);
  if (Plan.Lag || !Known || !Known->Exact || Known->Trips->Varies ||
      Known->Exiting != Plan.Columns.getHeader() || !keepsScalarsInCells(Q, Plan.Columns))
    return false;
  // A row's first cell fills the scratch space that it reads. So does each, if all are alike.
  SmallVector<Expr> InNest = conjuncts(allOf({Q.Values.outermost().Runs, Known->Runs}));
  auto IsFixed = [](Expr E) { return !(E->Varies & (depthBit(0) | depthBit(1))); };
  auto IsSameInEachCell = [&](const Access &A) {
    return IsFixed(A.Offset) && IsFixed(A.Size) && all_of(conjuncts(A.Domain), [&](Expr Test) {
             return IsFixed(Test) || is_contained(InNest, Test);
           });
  };
  return all_of(Groups, [&](const Group &G) {
    return G.Treatment != Group::Use::Copied || all_of(G.Accesses, IsSameInEachCell);
  });
}

bool leavesRoom(LoopContext &Q, const Pipeline &Plan) {
  constexpr Int ColumnsPerLag = 4;
  const Count *Known = Q.Values.count(Plan.Columns);
  return !Known || Known->Trips->High >= ColumnsPerLag * (Plan.Lag + 1);
}

} // namespace pcc
