#include "Lowering/Lowering.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

using namespace llvm;
using namespace pcc;

/// Whether the only way in is a branch that `__builtin_expect` has called unlikely.
static bool isUnlikely(BasicBlock &Block) {
  constexpr uint64_t Odds = 100;
  BasicBlock *Before = Block.getSinglePredecessor();
  auto *Branch = Before ? dyn_cast<BranchInst>(Before->getTerminator()) : nullptr;
  uint64_t Taken = 0, Other = 0;
  if (!Branch || !Branch->isConditional() || !extractBranchWeights(*Branch, Taken, Other))
    return false;
  return Branch->getSuccessor(0) == &Block ? Taken * Odds < Other : Other * Odds < Taken;
}

/// The blocks behind the quick test, or behind the work test. None if neither is left.
static SmallVector<BasicBlock *> attemptAround(BasicBlock &Open, const DominatorTree &Dominators) {
  auto IsHeader = [&](BasicBlock *Block) {
    return any_of(predecessors(Block),
                  [&](auto *From) { return Dominators.dominates(Block, From); });
  };
  SmallVector<BasicBlock *> Attempt, Blocks;
  Dominators.getDescendants(&Open, Blocks);
  // Where the work is known to be large, a refusal too stays among these blocks.
  if (any_of(successors(&Open), [&](auto *Next) { return !Dominators.dominates(&Open, Next); }))
    Attempt = Blocks;
  // One more loop would be the original, behind an unlikely branch of the user's.
  auto OwnLoops = count_if(Blocks, IsHeader);
  for (DomTreeNode *Node = Dominators.getNode(&Open); Node; Node = Node->getIDom()) {
    if (!isUnlikely(*Node->getBlock()))
      continue;
    Dominators.getDescendants(Node->getBlock(), Blocks);
    if (count_if(Blocks, IsHeader) > OwnLoops)
      break;
    Attempt = Blocks;
  }
  erase_if(Attempt, [](BasicBlock *Block) { return isa<ReturnInst>(Block->getTerminator()); });
  return Attempt;
}

/// As `nest`, the one argument takes no register in which the caller gets its own.
static void spareRegisters(Function &Attempt) {
  auto *Call = cast<CallBase>(Attempt.user_back());
  Attempt.removeFnAttr(Attribute::AlwaysInline);
  Attempt.addFnAttr(Attribute::NoInline);
  Attempt.setCallingConv(CallingConv::PreserveMost);
  Call->setCallingConv(CallingConv::PreserveMost);
  if (Attempt.arg_size() == 1) {
    Attempt.addParamAttr(0, Attribute::Nest);
    Call->addParamAttr(0, Attribute::Nest);
  }
}

/// Code that runs once before thousands of iterations is not worth the back end's time. Arithmetic
/// of the user's may have been moved there, and must be rounded as anywhere else.
static void compileQuickly(Function &Attempt) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(Attempt, BackEdges);
  if (BackEdges.empty() && !Attempt.hasOptSize() &&
      !Attempt.hasFnAttribute(Attribute::OptimizeForDebugging) &&
      none_of(instructions(Attempt), IsaPred<FPMathOperator>))
    Attempt.addFnAttr(Attribute::OptimizeNone);
}

PreservedAnalyses OutlineAttemptsPass::run(Module &M, ModuleAnalysisManager &) {
  SmallVector<CallBase *> Opens = callsOf(M, "__pcc_open");
  SmallPtrSet<Function *, 16> Outlined;
  for (CallBase *Open : Opens) {
    Function &Owner = *Open->getFunction();
    if (Outlined.contains(&Owner) || Owner.hasOptNone() || Owner.callsFunctionThatReturnsTwice())
      continue;
    DominatorTree Dominators(Owner);
    SmallVector<BasicBlock *> Blocks = attemptAround(*Open->getParent(), Dominators);
    if (Blocks.empty())
      continue;
    CodeExtractor Extractor(Blocks, &Dominators, /*AggregateArgs=*/true);
    if (Function *Attempt = Extractor.extractCodeRegion(CodeExtractorAnalysisCache(Owner))) {
      spareRegisters(*Attempt);
      compileQuickly(*Attempt);
      Outlined.insert(Attempt);
    }
  }
  return Opens.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}
