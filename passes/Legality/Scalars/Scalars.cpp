#include "Legality/Scalars/Flow.h"
#include "Legality/Threading.h"

using namespace llvm;

namespace pcc {

static Obstacle about(const Slot &S, Reason Code, const Instruction *Read = nullptr) {
  Obstacle Why(Code, S.Of->Name);
  Why.addPlace(S.FirstWrite);
  if (Read)
    Why.addPlace(Read->getDebugLoc());
  return Why;
}

/// Whether E loads from memory that only a guard keeps the loop from writing.
static bool readsSharedMemory(Expr E) {
  bool Found = false;
  walk(E, [&](Expr Part) {
    if (Part->Kind == Op::Load) {
      Expr Object = Part->Operands[0] - constantTerm(Part->Operands[0]);
      Found |= Object->Kind != Op::Address || variableAt(Object).Escapes;
    }
    return !Found;
  });
  return Found;
}

bool mayDropLastValue(LoopContext &Q, const Variable &V, ArrayRef<Expr> Grounds) {
  if (Q.Where.isReadAfter(V))
    return false;
  if (!Q.Where.isReadAtNextEntry(V) ||
      (Q.Values.assumptions().empty() && none_of(Grounds, readsSharedMemory)))
    return true;
  // The proof is void at an entry whose guard fails, where the serial loop may read that value.
  Q.Result.DropsOnTrust = true;
  return !Q.GuardMayFail;
}

/// Whether the last iteration writes the slot, at least under a guard.
static bool isWrittenLast(LoopContext &Q, Flow &Old) {
  Expr Regular = without(Old.surelyWritten(), [](Expr Test) { return Test->Irregular; }, false);
  Expr Trips = Q.Values.outermost().Trips;
  Expr Holds = substitute(Regular, 0, Trips - 1);
  if (!Q.Solve.possible(allOf({le(2, Trips), negate(Holds)})))
    return true;
  // `if (i == target)` is better served by finding out which iteration wrote.
  if (Regular->Varies && Old.neverStored())
    return false;
  constexpr Int LongLoop = 16;
  if (Holds->Hidden || !Q.worthGuarding(Holds, LongLoop))
    return false;
  Q.require(Holds);
  return true;
}

/// Groups slots that only some iterations write around a witness that is written with them.
static void findLastWriters(LoopContext &Q, SmallVector<const Slot *> Pending) {
  size_t First = Q.Result.Scalars.size();
  erase_if(Pending, [&](const Slot *S) {
    std::optional<Int> Unwritten = Flow(Q, *S).neverStored();
    if (Unwritten)
      Q.Result.Scalars.push_back(
          {.Is = Scalar::Role::LastWritten, .Slots = {S}, .Unwritten = Unwritten});
    return Unwritten.has_value();
  });
  for (const Slot *S : Pending) {
    auto Groups = drop_begin(Q.Result.Scalars, First);
    auto Group = find_if(
        Groups, [&](const Scalar &G) { return Flow(Q, *S).isInStepWith(Flow(Q, *G.Slots[0])); });
    if (Group == Groups.end())
      Q.refuse(about(*S, Reason::LastValue));
    else
      Group->Slots.push_back(S);
  }
}

void classifyScalars(LoopContext &Q) {
  // Reductions go first: their companions would pass for private, and counts for inductions.
  SmallPtrSet<const Slot *, 8> Placed;
  if (Q.Walked) {
    Placed.insert(Q.Walked->Cursor);
    Q.Result.Scalars.push_back({.Is = Scalar::Role::Cursor, .Slots = {Q.Walked->Cursor}});
  }
  for (const Slot &S : Q.Where.slots())
    try {
      if (std::optional<Scalar> Found = asReduction(Q, S)) {
        for (const Slot *Member : Found->Slots)
          if (!Placed.insert(Member).second)
            throw about(*Member, Reason::CarriedScalar);
        Q.Result.Scalars.push_back(*Found);
      }
    } catch (const Obstacle &Why) {
      Q.refuse(Why);
      Placed.insert(&S);
    }

  SmallVector<const Slot *> SometimesWritten;
  for (const Slot &S : Q.Where.slots()) {
    if (Placed.contains(&S))
      continue;
    Flow Old(Q, S);
    Instruction *Read = Old.exposedRead();
    if (Read) {
      if (Expr Step = Q.Values.step(*S.Entering)) {
        Q.Result.Scalars.push_back({.Is = Scalar::Role::Induction, .Slots = {&S}, .Step = Step});
        continue;
      }
      Expr Guard = Old.guardAgainstReads();
      if (!Guard) {
        Q.refuse(
            about(S, Old.isReadShown() ? Reason::CarriedScalar : Reason::MaybeUnwritten, Read));
        continue;
      }
      Q.require(Guard);
    }
    // When that guard fails at a later entry, the loop itself reads what this one leaves.
    bool Live = Read || !mayDropLastValue(Q, *S.Of, Old.grounds());
    if (!Live || isWrittenLast(Q, Old))
      Q.Result.Scalars.push_back({.Is = Scalar::Role::Private, .Slots = {&S}, .KeepLast = Live});
    else
      SometimesWritten.push_back(&S);
  }
  findLastWriters(Q, SometimesWritten);
}

} // namespace pcc
