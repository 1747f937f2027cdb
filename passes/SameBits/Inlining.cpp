#include "SameBits/SameBits.h"

using namespace llvm;
using namespace pcc;

// In the inliner's units.
static constexpr unsigned InstructionCost = 5, CallCost = 25, WorkTestCost = 40;
// Each inlined copy gets a region of its own to be compiled.
static constexpr unsigned MostCallers = 16;
// Beyond this the inliner would take no function, unless a discount were too high.
static constexpr unsigned LargestHelper = 1000;

static unsigned costOf(const BasicBlock &Block) {
  unsigned Cost = 0;
  for (const Instruction &I : Block)
    if (const auto *Call = dyn_cast<CallBase>(&I); Call && !isa<IntrinsicInst>(Call))
      Cost += CallCost + (InstructionCost * (1 + Call->arg_size()));
    else if (!isa<CastInst, PHINode>(I))
      Cost += InstructionCost;
  return Cost;
}

PreservedAnalyses DiscountRegionsPass::run(Function &F, FunctionAnalysisManager &FAM) {
  SmallVector<std::pair<CallBase *, unsigned>> Discounts;
  SmallPtrSet<const BasicBlock *, 32> Discounted;
  for (Instruction &I : instructions(F)) {
    if (!isCallTo(I, "__pcc_open"))
      continue;
    auto *Open = cast<CallBase>(&I);
    SmallVector<BasicBlock *> Blocks;
    FAM.getResult<DominatorTreeAnalysis>(F).getDescendants(Open->getParent(), Blocks);
    unsigned Discount = WorkTestCost;
    for (const BasicBlock *Block : Blocks)
      Discount += costOf(*Block);
    // Where the work is known to be large, the call also dominates the original loop.
    bool IsOptional = none_of(
        Blocks, [](const BasicBlock *Block) { return isa<ReturnInst>(Block->getTerminator()); });
    if (!IsOptional || F.hasNUsesOrMore(MostCallers + 1))
      Discount = 0;
    else
      Discounted.insert_range(Blocks);
    Discounts.emplace_back(Open, Discount);
  }
  if (Discounts.empty())
    return PreservedAnalyses::all();
  unsigned Rest = 0;
  for (const BasicBlock &Block : F)
    Rest += Discounted.contains(&Block) ? 0 : costOf(Block);
  for (auto [Open, Discount] : Discounts)
    Open->addFnAttr(Attribute::get(F.getContext(), "call-threshold-bonus",
                                   std::to_string(Rest > LargestHelper ? 0 : Discount)));
  return PreservedAnalyses::all();
}
