#include "Legality/Scalars/Flow.h"

using namespace llvm;

namespace pcc {

Flow::Flow(LoopContext &Q, const Slot &S) : Q(Q), S(S) {
  Carriers.insert(S.Entering);
  for (unsigned Index = 0; Index < Carriers.size(); ++Index)
    for (const User *U : Carriers[Index]->users())
      if (const auto *Phi = dyn_cast<PHINode>(U);
          Phi && Phi->getParent() != S.Entering->getParent())
        Carriers.insert(Phi);
}

SmallVector<Use *> Flow::readers() const {
  SmallVector<Use *> Result;
  for (const Value *Carrier : Carriers)
    for (Use &U : const_cast<Value *>(Carrier)->uses())
      if (!isa<PHINode>(U.getUser()) && U.getUser() != S.Leaving)
        Result.push_back(&U);
  return Result;
}

SmallVector<Flow::Write> Flow::writes() const {
  SmallVector<Write> Result;
  for (const Value *Carrier : drop_begin(Carriers)) {
    auto *Phi = cast<PHINode>(const_cast<Value *>(Carrier));
    for (auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks()))
      if (!carries(Incoming))
        Result.push_back({Incoming, From});
  }
  return Result;
}

bool Flow::isInStepWith(const Flow &Other) const {
  SmallSetVector<std::pair<Value *, Value *>, 8> Pairs;
  Pairs.insert({S.next(), Other.S.next()});
  for (unsigned Index = 0; Index < Pairs.size(); ++Index) {
    auto [Ours, Theirs] = Pairs[Index];
    if (carries(Ours) != Other.carries(Theirs))
      return false;
    if (!carries(Ours))
      continue;
    auto *A = cast<PHINode>(Ours), *B = cast<PHINode>(Theirs);
    if (A->getParent() != B->getParent())
      return false;
    if (A != S.Entering)
      for (BasicBlock *From : A->blocks())
        Pairs.insert({A->getIncomingValueForBlock(From), B->getIncomingValueForBlock(From)});
  }
  return true;
}

Expr Flow::overwritten(Value *V) {
  if (!carries(V) || V == S.Entering)
    return !carries(V);
  // Round a cycle, suppose the worst.
  if (auto [Known, Fresh] = Overwritten.try_emplace(V, 0); !Fresh)
    return Known->second;
  Expr Result = overwrittenAt(*cast<PHINode>(V));
  constexpr unsigned LargestCondition = 400;
  return Overwritten[V] = Result->Size > LargestCondition ? 0 : Result;
}

Expr Flow::overwrittenAt(PHINode &Phi) {
  BasicBlock *Block = Phi.getParent();
  const LoopInfo &Loops = Q.Where.loops();
  auto Regular = [](Expr Condition, Depths At) {
    return without(Condition, [&](Expr Test) { return Test->Irregular & At; }, false);
  };
  if (const Loop *L = Loops.getLoopFor(Block); L->getHeader() == Block) {
    Expr Own = counter(depthOf(*L));
    Expr Before = overwritten(Phi.getIncomingValueForBlock(L->getLoopPreheader()));
    // By induction over the inner loop, unless a copy of the old value comes back into the slot.
    Overwritten[&Phi] = Before;
    Expr Again = overwritten(Phi.getIncomingValueForBlock(L->getLoopLatch()));
    Expr Previous = substitute(Regular(Again, Own->Varies), depthOf(*L), Own - 1);
    Restored |= Q.Solve.possible(allOf({Before, negate(Previous), lt(0, Own)}));
    return anyOf({Before, allOf({lt(0, Own), Previous})});
  }

  SmallVector<Expr> Arms;
  for (auto [Incoming, From] : zip(Phi.incoming_values(), Phi.blocks())) {
    Depths Left = ~(depthBit(Loops.getLoopDepth(Block)) - 1);
    Expr Arm = Regular(overwritten(Incoming), Left);
    Expr After = Q.Values.afterLoops(Arm, From, Block);
    Arms.push_back(After ? After
                         : without(Arm, [&](Expr Test) { return Test->Varies & Left; }, false));
  }
  if (all_equal(Arms))
    return Arms[0];
  for (auto [Arm, From] : zip(Arms, Phi.blocks()))
    Arm = anyOf({negate(Q.Values.arrival(From, Block)), Arm});
  return allOf(Arms);
}

static BasicBlock *blockOf(const Use &Read) {
  return cast<Instruction>(Read.getUser())->getParent();
}

bool Flow::isExposed(Use &Read) {
  return Q.Solve.possible(allOf({Q.Values.instances(blockOf(Read)), negate(overwritten(Read))}));
}

Instruction *Flow::exposedRead() {
  for (Use *U : readers()) {
    auto *Reader = cast<Instruction>(U->getUser());
    if (U->get() == S.Entering)
      return Reader;
  }
  // Headers first, so that the blocks inside a loop see what holds on entering it.
  for (const Loop *L : Q.Where.loops().getLoopsInPreorder())
    for (PHINode &Phi : L->getHeader()->phis())
      overwritten(&Phi);
  for (Use *U : readers())
    if (isExposed(*U))
      return cast<Instruction>(U->getUser());
  return Restored ? S.Leaving : nullptr;
}

Expr Flow::guardAgainstReads() {
  if (Restored || any_of(readers(), [&](Use *U) { return U->get() == S.Entering; }))
    return {};
  constexpr Int LongLoop = 16;
  SmallVector<Expr> Guards;
  for (Use *U : readers()) {
    if (!isExposed(*U))
      continue;
    // Data may go either way, and no guard can tell which.
    Expr Written = without(overwritten(*U), [](Expr Test) { return !isAffine(Test); }, false);
    Expr Reads = relevantTo(0, Q.Values.instances(blockOf(*U)));
    Guards.push_back(Written == 0 ? 0 : negate(Q.Solve.whenever(Reads, negate(Written))));
    if (Guards.back()->Hidden || !Q.worthGuarding(allOf(Guards), LongLoop, Reads))
      return {};
  }
  return allOf(Guards);
}

bool Flow::isReadShown() {
  const LoopInfo &Loops = Q.Where.loops();
  auto DependsOnData = [&](BasicBlock *Block) { return !isAffine(Q.Values.domain(Block)); };
  SmallVector<Write> Writes = writes();
  if (none_of(Writes, [&](const Write &W) { return DependsOnData(W.From); }))
    return true;
  return any_of(readers(), [&](Use *U) {
    Value *Seen = U->get();
    while (Seen != S.Entering && Loops.isLoopHeader(cast<PHINode>(Seen)->getParent())) {
      auto *Phi = cast<PHINode>(Seen);
      Seen = Phi->getIncomingValueForBlock(Loops.getLoopFor(Phi->getParent())->getLoopPreheader());
      if (!carries(Seen))
        return false;
    }
    return Seen == S.Entering || (Writes.size() == 1 && Loops.getLoopDepth(Writes[0].From) == 1 &&
                                  !DependsOnData(blockOf(*U)) && isExposed(*U));
  });
}

SmallVector<Expr> Flow::grounds() {
  SmallVector<Expr> Result;
  for (Use *U : readers())
    Result.append({Q.Values.domain(blockOf(*U)), overwritten(*U)});
  return Result;
}

/// Arithmetic yields no signalling NaN, but the optimiser may reduce `x * y` to an operand.
static bool isNeverSignalling(const Value *V, unsigned Depth = 4) {
  if (const auto *Number = dyn_cast<ConstantFP>(V))
    return !Number->isNaN();
  if (isa<SIToFPInst, UIToFPInst>(V))
    return true;
  if (const auto *Call = dyn_cast<CallBase>(V))
    return library::rowOf(*Call).has(library::Quiet) &&
           (isa<IntrinsicInst>(Call) || (isMathCall(*Call) && !Call->getType()->isX86_FP80Ty()));
  if (!Depth || !isa<BinaryOperator, FPExtInst, FPTruncInst>(V))
    return false;
  auto Changes = [](const Value *Operand) {
    const auto *Number = dyn_cast<ConstantFP>(Operand);
    return Number && Number->getValue().isFiniteNonZero() && !Number->isExactlyValue(1) &&
           !Number->isExactlyValue(-1);
  };
  auto Operands = cast<User>(V)->operand_values();
  return any_of(Operands, Changes) ||
         all_of(Operands, [&](const Value *Each) { return isNeverSignalling(Each, Depth - 1); });
}

/// Under fast math the optimiser may cancel any operation, and need not keep a NaN.
static bool hasFastMath(const Region &Where) {
  const Function &Owner = *Where.source().getHeader()->getParent();
  return Owner.getFnAttribute("no-nans-fp-math").getValueAsBool() ||
         any_of(instructions(Where.function()), [](const Instruction &I) {
           return isa<FPMathOperator>(I) && (I.hasNoNaNs() || I.hasAllowReassoc());
         });
}

std::optional<Int> Flow::neverStored() {
  Type *Cell = S.Entering->getType();
  if (S.Size > 8 || !carries(S.next()))
    return std::nullopt;
  if ((Cell->isFloatTy() || Cell->isDoubleTy()) && !hasFastMath(Q.Where) &&
      all_of(writes(), [](const Write &W) { return isNeverSignalling(W.Stored); }))
    return APFloat::getSNaN(Cell->getFltSemantics()).bitcastToAPInt().getSExtValue();
  if (!Cell->isIntegerTy())
    return std::nullopt;
  unsigned Bits = 8 * S.Size;
  for (Int Candidate : {Int(0), Int(1), Int(-1), leastOf(Bits, true), greatestOf(Bits, true)})
    if (none_of(writes(), [&](const Write &W) {
          Expr Stored = Q.Values.number(W.Stored, true, W.From);
          return Q.Solve.possible(
              allOf({relevantTo(Stored, Q.Values.instances(W.From)), eq(Stored, Candidate)}));
        }))
      return Candidate;
  return std::nullopt;
}

} // namespace pcc
