#include "Legality/Cost.h"
#include "Effects/Cleanup.h"

using namespace llvm;

namespace pcc {

static unsigned callQuarterCycles(const CallBase &Call) {
  if (isObservation(&Call))
    return 0;
  if (const auto *Block = dyn_cast<MemIntrinsic>(&Call)) {
    const auto *Bytes = dyn_cast<ConstantInt>(Block->getLength());
    return Bytes ? Bytes->getLimitedValue(1 << 20) / 8 + 1 : 100;
  }
  if (visibleCallee(Call))
    return 800;
  if (unsigned Listed = library::rowOf(Call).Cost)
    return Listed;
  return isa<IntrinsicInst>(Call) || Call.isInlineAsm() ? 3 : 100;
}

unsigned quarterCycles(const Instruction &I) {
  if (const auto *Call = dyn_cast<CallBase>(&I))
    return callQuarterCycles(*Call);
  if (isa<PHINode, CastInst, GetElementPtrInst>(I) || I.isTerminator())
    return 0;
  if (I.isIntDivRem())
    return isa<Constant>(I.getOperand(1)) ? 4 : 32;
  if (I.getOpcode() == Instruction::FDiv)
    return 16;
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return !isa<GlobalVariable>(Load->getPointerOperand());
  return isa<StoreInst>(I) || I.getType()->isFPOrFPVectorTy() ? 2 : 1;
}

Expr Cost::trips(const Loop &L) {
  const Count *Known = Q.Values.count(L);
  if (!Known)
    return Guess;
  if (Known->Trips->Irregular) {
    Expr Start = rowStart(Known->Trips), Rows = Q.Values.outermost().Trips;
    // If every iteration reads its row's bounds, the first and the last give the average.
    if (!Start || !AtRunTime || !Known->Exact || Start->Hidden ||
        Q.Values.domain(L.getLoopPreheader()) != 1)
      return Guess;
    Expr Entries = substitute(Start, 0, Rows) - substitute(Start, 0, 0);
    return minimum({maximum({binary(Op::FloorDiv, Entries, Rows), 1}), power(24)});
  }
  Expr Typical = Known->Trips;
  for (const Loop *Outer = L.getParentLoop(); Outer; Outer = Outer->getParentLoop())
    if (const Count *Around = Q.Values.count(*Outer); Typical->Varies & depthBit(depthOf(*Outer)))
      Typical = substitute(Typical, depthOf(*Outer),
                           Around ? binary(Op::FloorDiv, Around->Trips, 2) : Guess / 2);
  if (Typical->Varies || Typical->Hidden || (!AtRunTime && !Typical->isConstant()))
    return Guess;
  if (AtRunTime)
    Typical = AtRunTime(Typical);
  return minimum({Typical, Known->Exact ? power(24) * (depthOf(L) ? 1 : power(24)) : Guess});
}

/// A nest of large constant counts has more cycles than any weight may be.
static Expr capped(Expr Cycles) {
  return Cycles->isConstant() || largestWeight(Cycles) > power(48) ? minimum({Cycles, power(48)})
                                                                   : Cycles;
}

/// Of one iteration, less the loops inside.
static Int ownCycles(LoopContext &Q, const Loop &L) {
  Int Quarters = 0;
  for (const BasicBlock *Block : L.blocks())
    if (Q.Where.loops().getLoopFor(Block) == &L)
      for (const Instruction &I : *Block)
        Quarters += quarterCycles(I);
  // A floating-point recurrence waits for each result before it starts the next.
  constexpr Int Latency = 4;
  bool Chained = depthOf(L) && any_of(L.getHeader()->phis(), [](const PHINode &Phi) {
                   return Phi.getType()->isFloatingPointTy();
                 });
  return std::max((Quarters + 3) / 4, Chained ? Latency : 1);
}

Expr Cost::iteration(const Loop &L) {
  Expr Total = ownCycles(Q, L);
  for (const Loop *Inner : L)
    Total = capped(Total + trips(*Inner) * iteration(*Inner));
  return Total;
}

/// Whether `quarterCycles` can only guess.
static bool hasUnknownCost(const Instruction &I) {
  if (const auto *Block = dyn_cast<MemIntrinsic>(&I))
    return !isa<ConstantInt>(Block->getLength());
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call && !isObservation(Call) && (visibleCallee(*Call) || isOpenCall(*Call));
}

/// The estimate of `L`, which copies `Source`, with every trip count at its greatest.
static double mostCycles(LoopContext &Q, const Loop &L, const Loop &Source) {
  double Trips = Q.Where.program().bounds().of(Source).Trips;
  if (const Count *Known = Q.Values.count(L))
    Trips = std::min(Trips, double(Known->Trips->High));
  // The bounds count back edges, and a loop that is left further down has begun one more trip.
  Trips += L.getExitingBlock() != L.getHeader();
  if (Trips <= 0)
    return 0;
  if (any_of(L.blocks(), [](const BasicBlock *Block) { return any_of(*Block, hasUnknownCost); }))
    return TripBounds::Unlimited;
  auto Cycles = double(ownCycles(Q, L));
  for (const Loop *Inner : L)
    Cycles += mostCycles(Q, *Inner, *Inner);
  return Trips * Cycles;
}

double addMostCycles(LoopContext &Q, json::Object &Shape) {
  double Cycles = mostCycles(Q, Q.Where.loop(), Q.Where.source());
  if (Cycles < TripBounds::Unlimited)
    Shape["most_cycles"] = Cycles;
  return Cycles;
}

/// Whether the loop's calls can lead back to its function.
static bool isInRecursion(const Loop &Source) {
  const Function *Own = Source.getHeader()->getParent();
  SmallSetVector<const Function *, 16> Reached;
  auto Note = [&](const BasicBlock &Block) {
    for (const Instruction &I : Block)
      if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        Reached.insert(Call->getCalledFunction());
  };
  for_each(make_pointee_range(Source.blocks()), Note);
  for (size_t Next = 0; Next < Reached.size() && !Reached.contains(Own); ++Next)
    for_each(*Reached[Next], Note);
  return Reached.contains(Own);
}

/// Whether the estimate at run time still guesses at a call's cost or at an inner loop's trips.
static bool isGuessed(LoopContext &Q) {
  auto With = [&](Int Guess) {
    return Cost(Q, Guess, [](Expr Trips) { return Trips; }).iteration(Q.Where.loop());
  };
  // Nearly all entries of a loop that calls its own function are tiny, and timing them would cost
  // more than threads gain at the top.
  if (any_of(instructions(Q.Where.function()), hasUnknownCost))
    return !isInRecursion(Q.Where.source());
  return With(32) != With(64);
}

bool repaysWorkers(double Cycles) {
  // As in cpp/runtime/threads/runtime.h. Cache misses and page faults can multiply an estimate.
  constexpr double LeastPerProgram = 2000000, Misses = 8;
  return !(Cycles * Misses < LeastPerProgram);
}

void addLimits(LoopContext &Q, json::Object &Shape) {
  TripBounds::Bound Whole = Q.Where.program().bounds().of(Q.Where.source());
  double Cycles = addMostCycles(Q, Shape);
  if (Cycles < LeastCyclesPerEntry)
    Shape["too_small"] = "entry";
  else if (!repaysWorkers(Cycles * Whole.Entries))
    Shape["too_small"] = "program";
  Shape["guessed"] = isGuessed(Q);
  json::Array Ways;
  for (const TripBounds::Callers &Around : Whole.CalledFrom) {
    json::Array Loops;
    for (auto [Function, Line, Column] : Around)
      Loops.push_back(json::Array{Function.str(), Line, Column});
    Ways.push_back(std::move(Loops));
  }
  if (!Ways.empty())
    Shape["called_from"] = std::move(Ways);
}

Expr Cost::points(const Sweep &Over) {
  Expr Total = 1;
  for (const Sweep::Level &Level : Over.Nest)
    Total = capped(Total * trips(*Level.Of));
  return Total;
}

SmallSetVector<const Scan *, 4> scansInUse(const Threading &Plan) {
  SmallSetVector<const Scan *, 4> Used;
  auto Note = [&](Expr E) {
    walk(E, [&](Expr Part) {
      if (Part->Kind == Op::Temporary)
        Used.insert(static_cast<const Scan *>(Part->Tag));
      return true;
    });
  };
  for_each(Plan.Requirements, Note);
  for (const Claim &C : Plan.Claims) {
    Note(C.Low);
    Note(C.High);
  }
  return Used;
}

/// Whether each row has a pointer and a length of its own. Such rows cannot be joined, and most are
/// too short for vectors or threads.
static bool scansRaggedRows(const Scan &S) {
  return S.Value->Kind == Op::Load && S.Over.Nest.size() > 1 &&
         S.Over.Nest.back().Trips->Irregular &&
         any_of(terms(S.Value->Operands[0]), [](const Term &T) {
           return T.Weight == 1 && T.Atom->Kind == Op::Load && T.Atom->Varies;
         });
}

Expr Cost::inspection() {
  // Writes are stored and sorted; a read is looked up near the one before it.
  constexpr Int CyclesPerWrite = 20, CyclesPerRead = 4, CyclesPerRaggedEntry = 2;
  Expr Total = 0;
  for (const Scan *S : scansInUse(Q.Result))
    if (scansRaggedRows(*S))
      Total = Total + points(S->Over) * CyclesPerRaggedEntry;
    else // A run of plain indices is scanned with vector instructions.
      Total = Total + binary(Op::FloorDiv, points(S->Over),
                             S->Value->Kind == Op::Load && S->Over.When == 1 ? 2 : 1);
  for (const Claim &C : Q.Result.Claims)
    Total = Total + points(C.Over) * (C.Writes ? CyclesPerWrite : CyclesPerRead);
  return Total;
}

Expr Cost::overhead() {
  constexpr Int BytesPerCycle = 2;
  Expr Total = inspection();
  for (const Buffer &B : Q.Result.Buffers)
    if (Expr Bytes = B.High - B.Low; B.Element || B.CopyIn)
      Total = Total + (Bytes->isConstant() ? std::max<Int>(Bytes->Value, 0) / BytesPerCycle : 0);
  return Total;
}

} // namespace pcc
