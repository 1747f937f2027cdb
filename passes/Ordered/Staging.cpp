#include "Ordered/Staging.h"
#include "Ordered/Output.h"

using namespace llvm;

namespace pcc::ordered {

static bool isCheap(const Instruction &I) {
  return I.getType()->isIntOrPtrTy() && !I.isIntDivRem() &&
         isa<GetElementPtrInst, CastInst, BinaryOperator, ICmpInst, SelectInst, MinMaxIntrinsic,
             FreezeInst>(I) &&
         I.getOperand(0)->getType()->isIntOrPtrTy();
}

bool Staging::isCounter(PHINode &Merge, SmallVectorImpl<Instruction *> &Steps) const {
  constexpr size_t MostSteps = 8;
  const Loop *L = Known.Loops.getLoopFor(Merge.getParent());
  if (!L || L->getHeader() != Merge.getParent() || !L->getLoopLatch() ||
      !Merge.getType()->isIntOrPtrTy() ||
      !isFree(Merge.getIncomingValueForBlock(L->getLoopPreheader())))
    return false;
  for (Value *V = Merge.getIncomingValueForBlock(L->getLoopLatch()); V != &Merge;) {
    auto *Step = dyn_cast<Instruction>(V);
    if (!Step || !isCheap(*Step) || Steps.size() == MostSteps)
      return false;
    auto Others = to_vector(make_filter_range(Step->operand_values(),
                                              [&](Value *Operand) { return !isFree(Operand); }));
    if (Others.size() != 1)
      return false;
    Steps.push_back(Step);
    V = Others.front();
  }
  return true;
}

void Staging::findFree() {
  constexpr unsigned MostSteps = 6;
  for (Instruction *I : Needs.All) {
    SmallVector<Instruction *> Steps;
    if (I->getParent()->isEntryBlock()) {
      if (none_of(I->operands(), [&](Value *V) { return !isFree(V); }) && !isa<AllocaInst>(I))
        Free[I] = 0;
    } else if (auto *Merge = dyn_cast<PHINode>(I); Merge && isCounter(*Merge, Steps)) {
      Free[I] = 0;
      for (Instruction *Step : Steps)
        Free[Step] = 1;
    } else if (isCheap(*I) && all_of(I->operands(), [&](Value *V) { return isFree(V); })) {
      unsigned Cost = 1;
      for (Value *Operand : I->operands())
        Cost += Free.lookup(Operand);
      if (Cost <= MostSteps)
        Free.try_emplace(I, Cost);
    }
  }
}

double Staging::weigh(BitVector Slice, const BitVector &Without) const {
  double Cycles = 0;
  for (unsigned Index : Slice.reset(Without).set_bits())
    Cycles += Usual.weigh(*Needs.All[Index]);
  return Cycles;
}

/// A window takes work off the commit, but adds some to each access.
void Staging::chooseWindows(bool IsRegular) {
  // The commit often runs on a core that lacks the cache line.
  constexpr double WorthAWindow = 0.04, CyclesPerLoggedAccess = 8;
  auto Weight = [&](const Group &G) {
    BitVector Reads = Needs.none();
    double Logged = 0;
    for (const Access *A : G.Members) {
      Logged += Usual.of(A->At->getParent()) * CyclesPerLoggedAccess;
      Reads[Needs.numberOf(A->At)] = !A->Writes;
    }
    BitVector After = Needs.descendants(Reads);
    // What only the body may run cannot wait for the commit.
    bool IsNeeded = any_of(
        After.set_bits(), [&](unsigned Index) { return Copy.BodyOnly.contains(Needs.All[Index]); });
    return IsNeeded ? Total : Logged + weigh(After, Needs.none());
  };
  auto MayHaveOne = [](const Group &G) {
    return G.Seems != Group::Other && (G.IsRead || G.Seems != Group::Indirect);
  };
  // Many small groups add up, and the same goes for the members of one array's elements.
  double Together = 0;
  for (const Group &G : Shared.Groups)
    Together += MayHaveOne(G) ? Weight(G) : 0;
  for (const Group &G : Shared.Groups)
    Modes.push_back(!G.IsWritten                                                      ? Unwritten
                    : IsRegular || (MayHaveOne(G) && Together > WorthAWindow * Total) ? Windowed
                                                                                      : Ordered);
}

/// What the head writes must fit a shadow.
bool Staging::mayRunFirst(const BitVector &Slice) const {
  auto Moves = [&](const Access &A) {
    return !A.HasFixedBase || SCEVExprContains(A.Rest, [&](const SCEV *Part) {
      const auto *Steps = dyn_cast<SCEVAddRecExpr>(Part);
      return Steps && Steps->getLoop() == &Known.top();
    });
  };
  return none_of(Slice.set_bits(),
                 [&](unsigned Index) {
                   return isOutput(*Needs.All[Index]) || Copy.BodyOnly.contains(Needs.All[Index]);
                 }) &&
         none_of(Shared.Accesses, [&](const Access &A) {
           return Slice[Needs.numberOf(A.At)] &&
                  (modeOf(A) == Windowed || (A.Writes && Moves(A)) ||
                   (modeOf(A) != Unwritten && !isa<LoadInst, StoreInst>(A.At)));
         });
}

bool Staging::dropWindowsIn(const BitVector &Slice) {
  bool Dropped = false;
  for (const Access &A : Shared.Accesses)
    if (modeOf(A) == Windowed && Slice[Needs.numberOf(A.At)]) {
      Modes[A.Group] = Ordered;
      Dropped = true;
    }
  return Dropped;
}

/// If the head sees the loop's end, no block is begun behind it.
void Staging::moveCheapExits(BitVector &Head, const BitVector &Later, const Dependences &Tied) {
  constexpr double MostCycles = 2;
  for (auto [Index, I] : enumerate(Needs.All)) {
    if (!isCallTo(*I, LeaveIf) || Later[Index] || !Needs.controlOf(I->getParent()).empty())
      continue;
    BitVector Slice = Tied.ancestors(Needs.none().set(Index)).reset(Head);
    if (weigh(Slice, Head) <= MostCycles && none_of(Slice.set_bits(), [&](unsigned Each) {
          return Each != Index && Needs.All[Each]->mayReadOrWriteMemory() &&
                 !isFree(Needs.All[Each]);
        }))
      Head |= Slice;
  }
}

/// What is carried runs in order, and so does either all that it needs or all that needs it.
void Staging::growHead(BitVector &Head, ArrayRef<unsigned> Carriers,
                       const Dependences &Tied) const {
  SmallVector<std::pair<BitVector, BitVector>> Sides;
  BitVector Serial = Head;
  for (unsigned Carrier : Carriers) {
    BitVector Own = Needs.none().set(Carrier);
    auto &[Before, After] = Sides.emplace_back(Tied.ancestors(Own), Tied.descendants(Own));
    Serial |= BitVector(Before) &= After;
  }
  // Whichever stage refills a generator's table also works out the subscripts.
  SmallPtrSet<const Loop *, 4> Refills;
  for (const Access &A : Shared.Accesses)
    if (A.Writes && Serial[Needs.numberOf(A.At)])
      Refills.insert(Known.Loops.getLoopFor(A.At->getParent()));
  Refills.erase(&Known.top());
  for (auto [Index, I] : enumerate(Needs.All))
    if (isCheap(*I) && Refills.contains(Known.Loops.getLoopFor(I->getParent())))
      Serial.set(Index);
  for (bool HasGrown = true; std::exchange(HasGrown, false);)
    for (auto &[Before, After] : Sides)
      if (!Before.subsetOf(Head) && weigh(Before, Serial) < weigh(After, Serial) &&
          mayRunFirst(Before)) {
        Head |= Before;
        Serial |= Before;
        HasGrown = true;
      }
  auto IsInHead = [&](const Value *V) { return !isa<Instruction>(V) || Head[Needs.numberOf(V)]; };
  // Otherwise the body would repeat the head's branches and loops, only to learn their result.
  for (auto [Index, I] : enumerate(Needs.All))
    if (isa<PHINode>(I) && !Head[Index] && !isFree(I) &&
        I->getParent() != Known.top().getHeader() && all_of(I->operands(), IsInHead) &&
        all_of(Needs.branchesFor(*I), IsInHead))
      Head.set(Index);
}

bool Staging::assign() {
  Dependences Tied = Needs;
  SmallVector<unsigned> Carriers;
  BitVector Head = Needs.none(), Output = Needs.none(), Commit = Needs.none();
  for (auto [Index, I] : enumerate(Needs.All)) {
    bool IsCarried = isa<PHINode>(I) && I->getParent() == Known.top().getHeader();
    Head[Index] = generatorOf(*I) || (IsCarried && isFree(I)) ||
                  ((isa<LoadInst>(I) || isAdmission(*I)) && I->getParent()->isEntryBlock());
    Output[Index] = isOutput(*I);
    if (IsCarried)
      Carriers.push_back(Index);
  }
  for (auto [G, Is] : zip(Shared.Groups, Modes))
    if (Is == Ordered) {
      Tied.tie(to_vector(map_range(G.Members, [](const Access *A) { return A->At; })));
      Carriers.push_back(Needs.numberOf(G.Members.front()->At));
    }
  Head = Tied.ancestors(Head);
  if (dropWindowsIn(Head))
    return false;
  if (!mayRunFirst(Head))
    throw Obstacle(Reason::MostlyOrdered);

  growHead(Head, Carriers, Tied);
  for (unsigned Carrier : Carriers)
    Commit[Carrier] = !Head[Carrier];
  Commit = Tied.descendants(Commit);
  Output = Tied.descendants(Output);
  Commit |= Output;
  if (dropWindowsIn(Commit))
    return false;
  moveCheapExits(Head, Commit, Tied);

  for (auto [Index, I] : enumerate(Needs.All)) {
    if (Output[Index] && (isCallTo(*I, LeaveIf) || isCallTo(*I, Keep)))
      throw Obstacle(Reason::EarlyExit);
    // What a stream reserves is checked before the commit.
    if (Commit[Index] && isAdmission(*I))
      throw Obstacle(Reason::MostlyOrdered);
    Stages.push_back(Head[Index]     ? __pcc_head
                     : Output[Index] ? __pcc_output
                     : Commit[Index] ? __pcc_commit
                                     : __pcc_middle);
  }
  for (const Access &A : Shared.Accesses) {
    if (modeOf(A) == Ordered && stageOf(A.At) == __pcc_head)
      Modes[A.Group] = HeadState;
  }
  return true;
}

Staging::Staging(const Iteration &Copy, Analyses &Known, const Memory &Shared,
                 const Dependences &Needs, const Frequencies &Usual, bool IsRegular)
    : Copy(Copy), Known(Known), Shared(Shared), Needs(Needs), Usual(Usual) {
  Total = weigh(Needs.none().flip(), Needs.none());
  findFree();
  chooseWindows(IsRegular);
  while (!assign())
    ;
}

} // namespace pcc::ordered
