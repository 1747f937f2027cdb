#include "Ordered/Containers.h"
#include "Ordered/Markers.h"
#include "Ordered/Objects.h"

#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc::ordered {

using Cell = std::pair<unsigned, int64_t>;

/// Whether the address seems the same in all iterations.
static bool isFixed(const Value *Address, Objects &Names, const std::set<Cell> &Written) {
  const auto *I = dyn_cast<Instruction>(Address);
  if (isa_and_nonnull<LoadInst>(I))
    if (Objects::Place At = Names.placeOf(I->getOperand(0));
        Written.contains({At.Object, At.Offset}))
      return false;
  return !I || (isa<GetElementPtrInst, LoadInst, CastInst>(I) &&
                all_of(I->operands(), [&](Value *Each) { return isFixed(Each, Names, Written); }));
}

/// Turns each branch to a block that ends in `unreachable` into a stop.
static void pruneDeadEnds(Function &F) {
  for (bool Changed = true; std::exchange(Changed, false); EliminateUnreachableBlocks(F))
    for (BasicBlock &Block : F) {
      auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
      auto IsDead = [](BasicBlock *Next) { return isa<UnreachableInst>(Next->getTerminator()); };
      if (none_of(successors(&Block), IsDead))
        continue;
      if (!Branch || Block.isEntryBlock())
        throw Obstacle(Reason::MostlyOrdered);
      Changed = true;
      if (all_of(Branch->successors(), IsDead)) {
        changeToUnreachable(Branch);
        continue;
      }
      IRBuilder<> Builder(Branch);
      bool IsFirstDead = IsDead(Branch->getSuccessor(0));
      Value *Condition = Branch->getCondition();
      leaveIf(Builder, IsFirstDead ? Condition : Builder.CreateNot(Condition));
      Branch->setCondition(Builder.getInt1(!IsFirstDead));
      ConstantFoldTerminator(&Block);
    }
}

static bool isNewBlock(const Value *V) {
  auto IsObtained = [](const Value *Each) { return isCallTo(*Each, Obtain); };
  const auto *Merge = dyn_cast<PHINode>(V);
  return !Merge
             ? IsObtained(V)
             : any_of(Merge->operands(), IsObtained) && all_of(Merge->operands(), [&](Value *Each) {
                 return IsObtained(Each) || isa<ConstantPointerNull>(Each);
               });
}

bool leaveSharedGrowth(Iteration &Copy) {
  Function &F = Copy.code();
  if (markersIn(F, Release).empty())
    return false;
  Objects Names(Copy);
  std::set<Cell> Written;
  SmallVector<StoreInst *> OfNewBlocks;
  for (Instruction &I : instructions(F))
    if (auto *Store = dyn_cast<StoreInst>(&I)) {
      Objects::Place At = Names.placeOf(Store->getPointerOperand());
      Written.insert({At.Object, At.Offset});
      if (isNewBlock(Store->getValueOperand()))
        OfNewBlocks.push_back(Store);
    }
  DominatorTree Dominators(F);
  const BasicBlock *Latch = markersIn(F, More).front()->getParent();
  SmallSetVector<BasicBlock *, 4> Growing;
  for (StoreInst *Store : OfNewBlocks)
    if (isFixed(Store->getPointerOperand(), Names, Written) &&
        !Dominators.dominates(Store->getParent(), Latch))
      Growing.insert(Store->getParent());
  if (Growing.empty())
    return false;
  for (BasicBlock *Block : Growing)
    changeToUnreachable(Block->getTerminator());
  // The loops that move the old elements lead only there.
  SmallPtrSet<const BasicBlock *, 32> Alive(from_range, inverse_depth_first(Latch));
  for (BasicBlock &Block : F)
    if (!Alive.contains(&Block) && !isa<ReturnInst, UnreachableInst>(Block.getTerminator()))
      changeToUnreachable(Block.getTerminator());
  pruneDeadEnds(F);
  return Copy.MayComeBack = true;
}

/// Whether the phis behind a conditional store get the same value on both ways, when the old value
/// equals the new.
static bool keepsMerges(BasicBlock &After, BasicBlock &Skipping, LoadInst &Old, StoreInst &New) {
  return all_of(After.phis(), [&](PHINode &Merge) {
    Value *Without = Merge.getIncomingValueForBlock(&Skipping);
    return Merge.getIncomingValueForBlock(New.getParent()) ==
           (Without == &Old ? New.getValueOperand() : Without);
  });
}

void storeUnconditionally(Function &F) {
  using namespace PatternMatch;
  for (BasicBlock &Block : F) {
    BasicBlock *Before = Block.getSinglePredecessor();
    auto *Branch = Before ? dyn_cast<BranchInst>(Before->getTerminator()) : nullptr;
    auto *Store = dyn_cast_or_null<StoreInst>(Block.getTerminator()->getPrevNode());
    if (!Store || !Branch || !Branch->isConditional() ||
        !Store->getValueOperand()->getType()->isPointerTy() ||
        !all_of(drop_end(Block, 2), IsaPred<GetElementPtrInst>) ||
        !is_contained(Branch->successors(), Block.getSingleSuccessor()))
      continue;
    Value *Old = nullptr;
    auto New = m_Specific(Store->getValueOperand());
    auto Differs = Branch->getSuccessor(0) == &Block ? CmpInst::ICMP_NE : CmpInst::ICMP_EQ;
    auto Distance = m_Sub(m_PtrToInt(m_Value(Old)), m_PtrToInt(New));
    if (!match(
            Branch->getCondition(),
            m_CombineOr(m_c_SpecificICmp(Differs, m_Value(Old), New),
                        m_SpecificICmp(Differs, m_Exact(m_SDiv(Distance, m_Value())), m_Zero()))))
      continue;
    auto *Load = dyn_cast<LoadInst>(Old);
    int64_t Read = 0, Written = 0;
    if (Load && Load->getParent() == Before &&
        GetPointerBaseWithConstantOffset(Load->getPointerOperand(), Read, F.getDataLayout()) ==
            GetPointerBaseWithConstantOffset(Store->getPointerOperand(), Written,
                                             F.getDataLayout()) &&
        Read == Written &&
        none_of(make_range(Load->getIterator(), Before->end()),
                [](Instruction &I) { return I.mayWriteToMemory(); }) &&
        keepsMerges(*Block.getSingleSuccessor(), *Before, *Load, *Store))
      Branch->setCondition(ConstantInt::getBool(F.getContext(), Differs == CmpInst::ICMP_NE));
  }
}

} // namespace pcc::ordered
