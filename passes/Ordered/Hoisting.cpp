#include "Ordered/Markers.h"
#include "Ordered/Objects.h"
#include "Ordered/Output.h"

#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace pcc::ordered {

namespace {
struct Write {
  Objects::Place At;
  std::optional<int64_t> Bytes;
  bool MayBePointer;
};
} // namespace

static bool seemsWritten(LoadInst &Load, Objects::Place At, ArrayRef<Write> Writes) {
  auto Bytes = int64_t(Load.getDataLayout().getTypeStoreSize(Load.getType()));
  return any_of(Writes, [&](const Write &Each) {
    if (Each.At.Object != At.Object)
      return false;
    if (Each.At.Varies || At.Varies || !Each.Bytes)
      return Each.MayBePointer || !Load.getType()->isPointerTy();
    return Each.At.Offset < At.Offset + Bytes && At.Offset < Each.At.Offset + *Each.Bytes;
  });
}

static bool isIntegerOperation(const Instruction &I) {
  auto IsFloat = [](const Value *V) { return V->getType()->isFPOrFPVectorTy(); };
  return isa<GetElementPtrInst, CastInst, BinaryOperator, ICmpInst, SelectInst, MinMaxIntrinsic>(
             I) &&
         !IsFloat(&I) && none_of(I.operands(), IsFloat) && isSafeToSpeculativelyExecute(&I);
}

/// Whether a test of a mode or a tag leads to the block. On its other side, an element's address
/// may mean nothing.
static bool followsChoice(const BasicBlock &Block, const DominatorTree &Dominators) {
  for (const DomTreeNode *Node = Dominators.getNode(&Block); Node; Node = Node->getIDom()) {
    const BasicBlock *Before = Node->getBlock()->getSinglePredecessor();
    const Instruction *End = Before ? Before->getTerminator() : nullptr;
    if (!End || End->getNumSuccessors() < 2)
      continue;
    const auto *Test = dyn_cast<ICmpInst>(End->getOperand(0));
    if (isa<SwitchInst>(End) || (Test && Test->isEquality() && isa<Constant>(Test->getOperand(1))))
      return true;
  }
  return false;
}

static void hoistOnce(Iteration &Copy) {
  Function &F = Copy.code();
  BasicBlock &Entry = F.getEntryBlock();
  Objects Names(Copy);
  DominatorTree Dominators(F);
  SmallVector<Write> Writes;
  for (Instruction &I : instructions(F))
    for (const Reach &Each : reachOf(Copy, I))
      if (Each.Writes) {
        const auto *Bytes = dyn_cast<ConstantInt>(Each.Bytes);
        Writes.push_back({Names.placeOf(Each.Pointer),
                          Bytes ? std::optional(Bytes->getSExtValue()) : std::nullopt,
                          I.getOperand(0)->getType()->isPtrOrPtrVectorTy()});
      }

  auto IsInvariant = [&](const Value *V) {
    const auto *I = dyn_cast<Instruction>(V);
    return !I || (I->getParent() == &Entry && !isa<AllocaInst>(I));
  };
  // Twins are erased last, since `Names` knows values by their addresses.
  SmallVector<Instruction *> Twins;
  DenseMap<const Value *, SmallVector<Instruction *, 2>> ByFirstOperand;
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    for (Instruction &I : make_early_inc_range(*Block)) {
      auto *Load = dyn_cast<LoadInst>(&I);
      if (!(Load || isAdmission(I) || isIntegerOperation(I)) || Copy.inputAt(&I) ||
          !all_of(I.operands(), IsInvariant))
        continue;
      if (Load && (isa<AllocaInst>(getUnderlyingObject(Load->getPointerOperand(), 0)) ||
                   seemsWritten(*Load, Names.placeOf(Load->getPointerOperand()), Writes)))
        continue;
      if (Load && Names.placeOf(Load->getPointerOperand()).Varies &&
          followsChoice(*Block, Dominators))
        continue;
      // A flag may hold only under the condition that the instruction leaves behind.
      if (Block != &Entry && !isa<GetElementPtrInst>(I))
        I.dropPoisonGeneratingFlags();
      auto &Earlier = ByFirstOperand[I.getOperand(0)];
      if (auto *Twin = find_if(Earlier, [&](auto *Other) { return Other->isIdenticalTo(&I); });
          Twin != Earlier.end()) {
        I.replaceAllUsesWith(*Twin);
        Twins.push_back(&I);
        continue;
      }
      Earlier.push_back(&I);
      if (Block != &Entry)
        I.moveBefore(Entry.getTerminator()->getIterator());
    }
  for (Instruction *Twin : Twins)
    Twin->eraseFromParent();
}

/// Where a pointer is loaded again after a call, the optimiser carries that to the next iteration.
/// If the load is invariant, only a loop's first iteration can have another value, and it is cold.
static bool settleCarriedPointers(Function &F) {
  BasicBlock &Entry = F.getEntryBlock(), &Header = *Entry.getSingleSuccessor();
  bool HasChanged = false;
  for (PHINode &Carried : Header.phis()) {
    auto *Next =
        dyn_cast<LoadInst>(Carried.getIncomingValue(Carried.getIncomingBlock(0) == &Entry));
    if (!Next || Next->getParent() != &Entry || !Next->getType()->isPointerTy())
      continue;
    Carried.replaceUsesWithIf(Next, [](Use &Each) { return !isCallTo(*Each.getUser(), More); });
    IRBuilder<> Builder(&Header, Header.getFirstInsertionPt());
    leaveIf(Builder, Builder.CreateICmpNE(&Carried, Next));
    HasChanged = true;
  }
  return HasChanged;
}

void hoistInvariants(Iteration &Copy) {
  hoistOnce(Copy);
  if (settleCarriedPointers(Copy.code()))
    hoistOnce(Copy);
}

void closeInnerCounters(Iteration &Copy) {
  if (LoopInfo Loops{DominatorTree(Copy.code())}; (*Loops.begin())->isInnermost())
    return;
  Analyses Known(Copy.code());
  SCEVExpander Expander(Known.Evolution, "last");
  SmallVector<std::pair<PHINode *, Value *>> Closed;
  for (Loop *Inner : Known.top())
    if (BasicBlock *Exit = Inner->getExitBlock(); Exit && Inner->getExitingBlock())
      for (PHINode &Result : Exit->phis()) {
        if (!Known.Evolution.isSCEVable(Result.getType()))
          continue;
        auto *Counter = dyn_cast<PHINode>(Result.getIncomingValue(0));
        if (!Counter || Counter->getParent() != Inner->getHeader())
          continue;
        // Only the distance is expanded, since the start may be a counter of the outer loop.
        Value *First = Counter->getIncomingValueForBlock(Inner->getLoopPreheader());
        const SCEV *Last = Known.Evolution.getSCEVAtScope(Counter, &Known.top());
        const SCEV *Distance = Known.Evolution.getMinusSCEV(Last, Known.Evolution.getSCEV(First));
        Instruction *Before = Inner->getLoopPreheader()->getTerminator();
        if (isa<SCEVCouldNotCompute>(Distance) ||
            !Known.Evolution.isLoopInvariant(Distance, &Known.top()) ||
            !Expander.isSafeToExpandAt(Distance, Before))
          continue;
        Value *Added = Expander.expandCodeFor(Distance, Distance->getType(), Before);
        IRBuilder<> Builder(Before);
        Closed.emplace_back(&Result, First->getType()->isPointerTy()
                                         ? Builder.CreatePtrAdd(First, Added)
                                         : Builder.CreateAdd(First, Added));
      }
  Expander.clear();
  for (auto [Result, Last] : Closed) {
    Result->replaceAllUsesWith(Last);
    Result->eraseFromParent();
  }
}

} // namespace pcc::ordered
