#include "Graphs/PerfoGraph/PerfoGraph.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SROA.h"

using namespace llvm;
using namespace pcc;

static bool startsAt(const Loop &L, unsigned Line, unsigned Column) {
  DebugLoc Start = L.getStartLoc();
  return Start && Start.getLine() == Line && Start.getCol() == Column;
}

LoopGraphs::LoopGraphs(const Module &Original) : Copy(CloneModule(Original)) {}

const LoopInfo &LoopGraphs::clean(Function &F) {
  std::unique_ptr<LoopInfo> &Loops = Cleaned[&F];
  if (Loops)
    return *Loops;
  FunctionAnalysisManager FAM;
  FAM.registerPass([] { return AssumptionAnalysis(); });
  FAM.registerPass([] { return DominatorTreeAnalysis(); });
  FAM.registerPass([] { return PassInstrumentationAnalysis(); });
  FAM.registerPass([] { return TargetIRAnalysis(); });
  FAM.registerPass([] { return TargetLibraryAnalysis(); });
  FunctionPassManager Passes;
  Passes.addPass(SROAPass(SROAOptions::PreserveCFG));
  Passes.addPass(EarlyCSEPass());
  Passes.run(F, FAM);
  for (BasicBlock &Block : make_early_inc_range(F))
    MergeBlockIntoPredecessor(&Block);
  Loops = std::make_unique<LoopInfo>(DominatorTree(F));
  return *Loops;
}

Expected<PerfoGraph> LoopGraphs::build(StringRef Symbol, unsigned Line, unsigned Column,
                                       unsigned CalleeInstructions) {
  Function *Holder = Copy->getFunction(Symbol);
  if (!Holder || Holder->isDeclaration())
    return createStringError("the module does not define " + Symbol);
  const LoopInfo &Loops = clean(*Holder);
  auto Candidates = Loops.getLoopsInPreorder();
  auto *Found = find_if(Candidates, [&](const Loop *L) { return startsAt(*L, Line, Column); });
  if (Found == Candidates.end())
    return createStringError("no loop of " + Symbol + " starts at column " + Twine(Column));

  std::vector<GraphPart> Parts{{{}, &Loops, 1 - int((*Found)->getLoopDepth())}};
  for (const BasicBlock &Block : *Holder)
    if ((*Found)->contains(&Block))
      Parts.front().Blocks.push_back(&Block);

  SmallPtrSet<const Function *, 8> Seen{Holder};
  for (size_t Next = 0; Next < Parts.size(); ++Next) {
    const GraphPart Caller = Parts[Next];
    for (const BasicBlock *Block : Caller.Blocks)
      for (const Instruction &I : *Block) {
        const auto *Call = dyn_cast<CallBase>(&I);
        Function *Callee = Call ? Call->getCalledFunction() : nullptr;
        if (!Callee || Callee->isDeclaration() || !Seen.insert(Callee).second)
          continue;
        const LoopInfo &CalleeLoops = clean(*Callee);
        if (Callee->getInstructionCount() > CalleeInstructions)
          continue;
        CalleeInstructions -= Callee->getInstructionCount();
        auto Blocks = make_pointer_range(*Callee);
        int Depth = int(Caller.Loops->getLoopDepth(Block)) + Caller.Shift;
        Parts.push_back({{Blocks.begin(), Blocks.end()}, &CalleeLoops, Depth});
      }
  }
  return buildPerfoGraph(Parts);
}
