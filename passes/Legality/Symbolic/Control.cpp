/// The evaluator's treatment of branches and loops.

#include "Legality/Symbolic/Evaluator.h"

using namespace llvm;

namespace pcc {

static constexpr unsigned LargestCondition = 200;

Expr Evaluator::compared(ICmpInst &Compare) {
  Value *Left = Compare.getOperand(0), *Right = Compare.getOperand(1);
  Type *Of = Left->getType();
  if (!Of->isIntOrPtrTy() || Of->getScalarSizeInBits() > 64)
    return {};
  // Pointers that may be ordered lie in one object, and so on one side of 2^63.
  bool Signed = Compare.isSigned() || Of->isPointerTy();
  if (Compare.isEquality())
    Signed |= Of->isIntegerTy(64) || (symbol(Left).FitsSigned && symbol(Right).FitsSigned);
  Expr A = number(Left, Signed, Compare.getParent(), InSubscript);
  Expr B = number(Right, Signed, Compare.getParent(), InSubscript);
  if (Compare.isEquality())
    return Compare.getPredicate() == ICmpInst::ICMP_EQ ? eq(A, B) : negate(eq(A, B));
  if (ICmpInst::isGT(Compare.getPredicate()) || ICmpInst::isGE(Compare.getPredicate()))
    std::swap(A, B);
  return Compare.isStrictPredicate() ? lt(A, B) : le(A, B);
}

Expr Evaluator::condition(Value *V) {
  if (auto *Fixed = dyn_cast<ConstantInt>(V))
    return Fixed->isOne();
  auto *I = dyn_cast<Instruction>(V);
  if (const Loop *L = I ? Where.loops().getLoopFor(I->getParent()) : nullptr)
    count(*L);
  if (Expr Known = Conditions.lookup(V))
    return Known;

  auto Either = [](Expr Test, Expr Then, Expr Else) {
    if (Then->isConstant())
      return Then->Value ? anyOf({Test, Else}) : allOf({negate(Test), Else});
    if (Else->isConstant())
      return Else->Value ? anyOf({negate(Test), Then}) : allOf({Test, Then});
    return anyOf({allOf({Test, Then}), allOf({negate(Test), Else})});
  };
  Expr Result;
  if (auto *Compare = dyn_cast<ICmpInst>(V)) {
    Result = compared(*Compare);
  } else if (auto *Flag = dyn_cast<TruncInst>(V); Flag && Flag->getSrcTy()->isIntegerTy(8)) {
    Result = negate(eq(wrap(symbol(Flag->getOperand(0)).Value, 1, false), 0));
  } else if (I && I->isBitwiseLogicOp()) {
    Expr A = condition(I->getOperand(0)), B = condition(I->getOperand(1));
    Result = I->getOpcode() == Instruction::And  ? allOf({A, B})
             : I->getOpcode() == Instruction::Or ? anyOf({A, B})
                                                 : Either(A, negate(B), B);
  } else if (auto *Phi = dyn_cast<PHINode>(V);
             Phi && !Where.loops().isLoopHeader(Phi->getParent())) {
    // Clang lists the short-circuit arms first, so going backwards keeps the order of the tests.
    for (unsigned Index : reverse(seq(Phi->getNumIncomingValues()))) {
      BasicBlock *From = Phi->getIncomingBlock(Index);
      Expr Arm = afterLoops(condition(Phi->getIncomingValue(Index)), From, Phi->getParent());
      Result = Arm && Result ? Either(arrival(From, Phi->getParent()), Arm, Result) : Arm;
      if (!Arm)
        break;
    }
  }
  if (!Result || Result->Size > LargestCondition)
    Result = lt(0, unknown(V, I ? I->getParent() : nullptr, 0, 1));
  return Conditions.try_emplace(V, Result).first->second;
}

Expr Evaluator::afterLoops(Expr E, BasicBlock *From, BasicBlock *To) {
  for (const Loop *L = Where.loops().getLoopFor(From); L && !L->contains(To);
       L = L->getParentLoop()) {
    Depths Own = depthBit(depthOf(*L));
    if (!(E->Varies & Own))
      continue;
    const Count *Known = count(*L);
    if (E->Irregular & Own)
      return {};
    Expr Last = unknown(L, L->getLoopPreheader(), 0, MostTrips);
    if (Known)
      Last = Known->Exact ? Known->Trips : minimum({Known->Trips, Last});
    E = substitute(E, depthOf(*L), Last);
  }
  return E;
}

/// The first iteration at which one comparison fails, before clamping at zero; null if unknown.
Expr Evaluator::tripsUntil(Expr Test, const Loop &L, bool OnlyWayOut) {
  if (Test->Kind != Op::NonNegative && Test->Kind != Op::NonZero)
    return {};
  Expr Gap = Test->Operands[0];
  Expr Slope = slope(Gap, depthOf(L));
  if (!Slope || Slope == 0)
    return {};
  Expr First = substitute(Gap, depthOf(L), 0);
  Expr Before = known(L.getLoopPreheader());

  if (Test->Kind == Op::NonNegative) {
    if (Slope->High >= 0 &&
        (Slope->isConstant() || !ensureWithin(nullptr, Slope, -power(100), -1, Before, true)))
      return {};
    return binary(Op::FloorDiv, First, Slope * -1) + 1;
  }
  if (!Slope->isConstant())
    return {};
  if (Slope->Value > 0)
    First = First * -1;
  Expr Trips = binary(Op::FloorDiv, First, magnitude(Slope->Value));
  // An inner counter that cannot wrap, in a loop with no other exit, must meet its bound.
  if (depthOf(L) && OnlyWayOut && Counting[&L].empty() && First->Varies)
    return Trips;
  Expr Meets = allOf({le(0, First), eq(binary(Op::Rem, First, magnitude(Slope->Value)), 0)});
  if (!Solve.possible(allOf({Before, negate(Meets)})))
    return Trips;
  if (Meets->Varies || Meets->Hidden || Meets == 0 || (depthOf(L) && !OnlyWayOut))
    return {};
  assume({Meets, false, nullptr}, Before);
  return Trips;
}

std::optional<Count> Evaluator::countAt(const Loop &L, BasicBlock *Exiting) {
  auto *Branch = dyn_cast<BranchInst>(Exiting->getTerminator());
  if (!Branch || Where.loops().getLoopFor(Exiting) != &L ||
      !Where.dominators().dominates(Exiting, L.getLoopLatch()))
    return std::nullopt;
  SaveAndRestore Mode(InSubscript, true);
  Expr Stays = condition(Branch->getCondition());
  if (!L.contains(Branch->getSuccessor(0)))
    Stays = negate(Stays);

  Expr Own = counter(depthOf(L));
  SmallVector<Expr> Limits, Runs, Fixed, Others;
  bool ReadsStepLate = false;
  for (Expr Test : conjuncts(Stays)) {
    if (!(Test->Varies & Own->Varies)) {
      Fixed.push_back(Test);
      Runs.push_back(Test);
    } else if (Expr Limit = Others.empty()
                                ? tripsUntil(Test, L, L.getExitingBlock() && Test == Stays)
                                : Expr()) {
      Limits.push_back(Limit);
      Expr Slope = slope(Test->Operands[0], depthOf(L));
      Runs.push_back(Test->Kind == Op::NonNegative && Slope->isConstant() ? Test : lt(Own, Limit));
      ReadsStepLate |= depthOf(L) && !isReadOnEntry(Slope, L);
    } else {
      Others.push_back(Test);
    }
    // What follows a test of data is not safe to evaluate without it.
    if (!Others.empty() && !(Test->Varies & Own->Varies)) {
      Others.push_back(Runs.pop_back_val());
      Fixed.pop_back();
    }
  }
  bool Exact = Others.empty() && L.getExitingBlock();
  if (Limits.empty() || (ReadsStepLate && !Exact))
    return std::nullopt;
  // Only a first iteration reads such a step, so whether there is one must not depend on it.
  if (ReadsStepLate) {
    Fixed = {substitute(Stays, depthOf(L), 0)};
    Runs = {Fixed[0], lt(Own, maximum({minimum(Limits), 1}))};
  }
  return Count{select(allOf(Fixed), maximum({minimum(Limits), 0}), 0),
               allOf(Runs),
               Stays,
               allOf(Others),
               Exiting,
               Exact};
}

const Count *Evaluator::count(const Loop &L) {
  if (L.getParentLoop())
    count(*L.getParentLoop());
  auto Known = Counts.find(&L);
  if (Known != Counts.end() || Counting.contains(&L))
    return Known != Counts.end() && Known->second ? &*Known->second : nullptr;
  if (Doubts.contains(L.getHeader())) {
    Counts[&L];
    return nullptr;
  }

  Counting[&L];
  std::optional<Count> Result;
  SmallVector<BasicBlock *> Exiting;
  L.getExitingBlocks(Exiting);
  for (BasicBlock *Block : Exiting)
    if ((Result = countAt(L, Block)))
      break;
  SmallVector<Hope> Hopes = std::move(Counting[&L]);
  // The hopes are linear in the counter, so they hold throughout if they hold up to the exit.
  for (const Hope &H : Hopes)
    if (!Result || !ensureWithin(H.Subject, H.Value, H.Least, H.Greatest,
                                 allOf({relevantTo(H.Value, known(L.getLoopPreheader())),
                                        le(counter(depthOf(L)), Result->Trips)}),
                                 true)) {
      Doubts.insert(L.getHeader());
      throw StartAgain();
    }
  Counting.erase(&L);
  if (!L.getParentLoop())
    CountAssumptions = Assumptions.size();
  std::optional<Count> &Stored = Counts[&L] = Result;
  return Stored ? &*Stored : nullptr;
}

Expr rowStart(Expr Trips) {
  Expr Start;
  walk(Trips, [&](Expr Part) {
    if (Part->Kind == Op::Load && Part->Varies == 1 &&
        Trips == maximum({0, substitute(Part, 0, counter(0) + 1) - Part}))
      Start = Part;
    return Part->Kind != Op::Load;
  });
  return Start;
}

const Count &Evaluator::outermost() {
  const Count *Top = count(Where.loop());
  if (Top && !Top->Exact && Top->Also->Varies)
    throw Obstacle(Reason::EarlyExit, "", Top->Exiting->getTerminator());
  if (!Top || !Top->Exact)
    throw Obstacle(Reason::NotCounted);
  return *Top;
}

/// As much of a block's domain as can be had while loops around it are still being counted.
Expr Evaluator::known(BasicBlock *Block) {
  for (const Loop *L = Where.loops().getLoopFor(Block); L; L = L->getParentLoop())
    if (Counting.contains(L))
      return known(L->getLoopPreheader());
  if (!Where.loop().contains(Block) || !Growing.empty())
    return 1;
  const Count *Top = count(Where.loop());
  // The condition runs once more than the body.
  Expr Bound = !Top                                                ? 1
               : Where.dominators().dominates(Block, Top->Exiting) ? le(counter(0), Top->Trips)
                                                                   : Top->Runs;
  return allOf({Bound, domain(Block)});
}

Expr Evaluator::edge(BasicBlock *From, BasicBlock *To) {
  const Loop *L = Where.loops().getLoopFor(From);
  if (!L->contains(To))
    return lt(0, unknown(&*find(From->getTerminator()->operands(), To), To, 0, 1));
  if (const Count *Known = count(*L); Known && Known->Exiting == From)
    return allOf({depthOf(*L) ? Known->Runs : 1, Known->Also});

  SaveAndRestore Mode(InSubscript, false);
  if (auto *Branch = dyn_cast<BranchInst>(From->getTerminator())) {
    if (all_equal(successors(From)))
      return 1;
    Expr Test = condition(Branch->getCondition());
    return Branch->getSuccessor(0) == To ? Test : negate(Test);
  }
  auto *Switch = cast<SwitchInst>(From->getTerminator());
  // The solver must weigh each case of a selector that varies, in every pair of iterations.
  constexpr unsigned MostCases = 32, MostVaryingCases = 8;
  Expr Selector;
  if (Switch->getNumCases() <= MostCases &&
      Switch->getCondition()->getType()->getIntegerBitWidth() <= 64)
    Selector = number(Switch->getCondition(), true, From);
  if (!Selector || (Selector->Varies && Switch->getNumCases() > MostVaryingCases))
    return lt(0, unknown(&*find(Switch->operands(), To), From, 0, 1));
  bool Default = Switch->getDefaultDest() == To;
  SmallVector<Expr> Cases;
  for (const auto &Case : Switch->cases())
    if ((Case.getCaseSuccessor() == To) != Default)
      Cases.push_back(eq(Selector, Case.getCaseValue()->getSExtValue()));
  return Default ? negate(anyOf(Cases)) : anyOf(Cases);
}

/// The nearest dominator that is in no loop which the block is not in.
BasicBlock *Evaluator::anchor(BasicBlock *Block) const {
  auto *Node = Where.dominators()[Block]->getIDom();
  for (const Loop *L; (L = Where.loops().getLoopFor(Node->getBlock())) && !L->contains(Block);)
    Node = Node->getIDom();
  return Node->getBlock();
}

/// Whether every path from `From` comes to `To` within the same iteration of To's loop.
static bool alwaysReaches(BasicBlock *From, BasicBlock *To, const Loop &L) {
  SmallSetVector<BasicBlock *, 16> Seen;
  Seen.insert(From);
  for (unsigned Index = 0; Index < Seen.size(); ++Index)
    for (BasicBlock *Next : successors(Seen[Index])) {
      if (Next == L.getHeader() || !L.contains(Next))
        return false;
      if (Next != To)
        Seen.insert(Next);
    }
  return true;
}

/// When a block that is no header runs, given that its anchor did.
Expr Evaluator::passage(BasicBlock *Block) {
  if (alwaysReaches(anchor(Block), Block, *Where.loops().getLoopFor(Block)))
    return 1;
  SmallVector<Expr> Ways;
  for (BasicBlock *From : predecessors(Block))
    Ways.push_back(arrival(From, Block));
  Expr Any = anyOf(Ways);
  return Any->Size > LargestCondition ? lt(0, unknown(Block, Block, 0, 1)) : Any;
}

Expr Evaluator::arrival(BasicBlock *From, BasicBlock *Merge) {
  SmallVector<Expr> Tests{edge(From, Merge)};
  if (Where.loops().getLoopFor(From)->contains(Merge))
    for (BasicBlock *Block = From, *Start = anchor(Merge); Block != Start; Block = anchor(Block))
      Tests.push_back(passage(Block));
  std::reverse(Tests.begin(), Tests.end());
  return allOf(Tests);
}

Expr Evaluator::domain(BasicBlock *Block) {
  const Loop *L = Where.loops().getLoopFor(Block);
  if (!L || Block == Where.loop().getHeader())
    return 1;
  const Count *Known = count(*L);
  if (Expr Cached = Domains.lookup(Block))
    return Cached;

  Expr Result, Own = counter(depthOf(*L));
  if (Block == L->getHeader()) {
    Expr NotLeftYet = anyOf({le(Own, 0), lt(0, unknown(Block, Block, 0, 1))});
    Result = allOf({domain(L->getLoopPreheader()), Known ? le(Own, Known->Trips) : 1,
                    Known && Known->Exact ? 1 : NotLeftYet});
  } else {
    SmallVector<Expr> Tests = conjuncts(domain(anchor(Block)));
    if (Known && Block->getSinglePredecessor() == Known->Exiting)
      erase(Tests, le(Own, Known->Trips));
    Tests.push_back(passage(Block));
    Result = allOf(Tests);
  }
  return Domains[Block] = Result;
}

} // namespace pcc
