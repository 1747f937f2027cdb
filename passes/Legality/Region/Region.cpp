#include "Legality/Region/Region.h"
#include "Effects/Cleanup.h"
#include "Legality/Diagnosis/Diagnosis.h"
#include "Legality/Symbolic/Symbolic.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace pcc {

/// Until slots are lifted, assertions are what a loop's observations of truth values stand for.
static bool hasAssertion(const Loop &L) {
  return any_of(L.blocks(), [](const BasicBlock *Block) {
    return any_of(*Block, [](const Instruction &I) {
      return isObservation(&I) && I.getOperand(0)->getType()->isIntegerTy(1);
    });
  });
}

static bool testsForNull(const Instruction &I) {
  return isa<ICmpInst>(I) && any_of(I.operands(), IsaPred<ConstantPointerNull>);
}

Region::Region(Variables &Program, Loop &Source) : Program(Program), Source(Source) {
  Extraction Copy = extract(Program, Source);
  Body.reset(Copy.Body);
  SourceExit = Copy.SourceExit;
  Scope = Copy.Scope;
  FirstValues = std::move(Copy.FirstValues);
  Surroundings = Copy.Surroundings;

  dropAbnormalPaths(*Body, Program.trust());
  tidy(*Body);
  NamedByCallees = Program.callees().flatten(*Body);
  if (Program.diagnoses()) {
    noteHazards(Program, *Body);
    dropDeadEnds(*Body);
    tidy(*Body);
  }
  vet();
  normalise();
  AssertsPointers = hasAssertion(loop()) && any_of(instructions(*Body), testsForNull);
  liftSlots();
  // A local std::map or std::string hands its own address to its nodes, or to its successor.
  if (Program.trust() != Trust::Promise && Program.findings().Obstacles.empty())
    refuseLeakedLocals(*this);
  formLCSSARecursively(loop(), Dominators, &Loops, nullptr);
}

void Region::vet() {
  // A check that throws is the cause; the allocation on the way to it is not.
  for (Instruction &I : instructions(*Body))
    if (startsException(I) && !Program.diagnoses())
      behaviourOf(I);
  uint64_t Frame = 0;
  for (BasicBlock *Block : ReversePostOrderTraversal(Body.get()))
    for (Instruction &I : *Block) {
      Behaviour Does = Program.callees().behaviour(I);
      SetsErrno |= Does.SetsErrno;
      if (auto *Local = dyn_cast<AllocaInst>(&I); Local && Local->isStaticAlloca())
        Frame += Local->getAllocationSize(I.getDataLayout())->getKnownMinValue();
      if (auto *Call = dyn_cast<CallBase>(&I); Call && visibleCallee(*Call)) {
        Frame += Program.callees().frameBytes(*visibleCallee(*Call));
        for (const Touch &T : Does.Touches)
          if (T.Pointer)
            collectGlobals(T.Pointer, NamedByCallees);
      }
    }
  if (Frame > LargestFrame)
    Program.refuse(Reason::LargeFrame);
}

void Region::normalise() {
  Dominators.recalculate(*Body);
  Loops.analyze(Dominators);
  if (Loops.getTopLevelLoops().size() != 1)
    throw Obstacle(Reason::NotCounted);
  ReversePostOrderTraversal<const Function *> Order(Body.get());
  if (containsIrreducibleCFG<const BasicBlock *>(Order, Loops))
    throw Obstacle(Reason::AnalysisLimit);
  simplifyLoop(&loop(), &Dominators, &Loops, nullptr, nullptr, nullptr, /*PreserveLCSSA=*/false);
  for (Loop *L : Loops.getLoopsInPreorder())
    if (!L->isLoopSimplifyForm() || L->getLoopDepth() >= DepthLimit)
      throw Obstacle(Reason::AnalysisLimit);
  // If the body folded away its way back, what remains is some inner loop.
  if (loop().getLoopPreheader() != &Body->getEntryBlock() || !loop().getExitingBlock() ||
      Body->size() != loop().getNumBlocks() + 2)
    throw Obstacle(Reason::NotCounted);
}

namespace {
/// The loads and stores of one variable, by offset.
struct Usage {
  std::map<int64_t, SmallVector<Instruction *>> Cells;
  bool Written = false, Irregular = false;
};
} // namespace

static MapVector<GlobalVariable *, Usage> usages(Loop &L) {
  MapVector<GlobalVariable *, Usage> Result;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      for (Use &Operand : I.operands()) {
        APInt Offset(64, 0);
        Value *Root = Operand;
        if (Root->getType()->isPointerTy())
          Root = Root->stripAndAccumulateConstantOffsets(I.getDataLayout(), Offset, true);
        auto *Global = dyn_cast<GlobalVariable>(Root);
        auto *Step = dyn_cast<GetElementPtrInst>(&I);
        if (Global && Step && Step->hasAllConstantIndices())
          continue;
        if (Global && (isa<LoadInst>(I) || (isa<StoreInst>(I) && Operand.getOperandNo() == 1))) {
          Result[Global].Cells[Offset.getSExtValue()].push_back(&I);
          Result[Global].Written |= isa<StoreInst>(I);
          continue;
        }
        GlobalSet Others;
        collectGlobals(Root, Others);
        for (GlobalVariable *Other : Others)
          Result[Other].Irregular = true;
      }
  return Result;
}

static uint64_t bytesOf(Instruction *Access) {
  return Access->getDataLayout().getTypeStoreSize(getLoadStoreType(Access)).getKnownMinValue();
}

static bool splitsIntoCells(const Usage &Uses, uint64_t Size) {
  int64_t End = 0;
  for (const auto &[Offset, Accesses] : Uses.Cells) {
    if (Offset < End || !all_equal(map_range(Accesses, getLoadStoreType)))
      return false;
    End = Offset + int64_t(bytesOf(Accesses[0]));
  }
  return uint64_t(End) <= Size;
}

void Region::liftSlots() {
  BasicBlock *Entry = &Body->getEntryBlock(), *Header = loop().getHeader();
  Instruction *IterationEnd = loop().getLoopLatch()->getTerminator();
  IRBuilder<> Before(Entry->getTerminator());
  SmallVector<AllocaInst *> Registers;
  SmallVector<std::pair<Instruction *, Value *>> Starts;
  for (auto &[Global, Uses] : usages(loop())) {
    const Variable &V = Program.standingFor(*Global);
    if (!Uses.Written || Uses.Irregular || V.Name.empty() || calleeNames(V) || !V.Size ||
        *V.Size > LargestCopiedVariable || !splitsIntoCells(Uses, *V.Size))
      continue;
    for (auto &[Offset, Accesses] : Uses.Cells) {
      auto *Write = find_if(Accesses, IsaPred<StoreInst>);
      if (Write == Accesses.end())
        continue;
      Type *Cell = getLoadStoreType(*Write);
      AllocaInst *Register = Registers.emplace_back(Before.CreateAlloca(Cell));
      for (Instruction *Access : Accesses)
        Access->setOperand(isa<StoreInst>(Access), Register);

      auto *Known = cast_or_null<CallInst>(Offset ? nullptr : FirstValues.lookup(Global));
      Value *First = Known ? Known->getArgOperand(0) : nullptr;
      if (!First || First->getType() != Cell)
        First = Before.CreateLoad(Cell, Before.CreatePtrAdd(Global, Before.getInt64(Offset)));
      // A placeholder, since promotion would fold a phi whose two inputs agree.
      auto *Start = new FreezeInst(PoisonValue::get(Cell), "", Header->getFirstInsertionPt());
      new StoreInst(Start, Register, std::next(Start->getIterator()));
      Starts.emplace_back(Start, First);
      Value *Last = new LoadInst(Cell, Register, "", IterationEnd->getIterator());
      Slots.push_back({&V, uint64_t(Offset), bytesOf(*Write), nullptr, observe(Last, IterationEnd),
                       (*Write)->getDebugLoc()});
    }
  }
  PromoteMemToReg(Registers, Dominators);
  for (auto [S, Start] : zip(Slots, Starts)) {
    S.Entering = PHINode::Create(Start.first->getType(), 2, "", Header->begin());
    Start.first->replaceAllUsesWith(S.Entering);
    Start.first->eraseFromParent();
    S.Entering->addIncoming(Start.second, Entry);
  }
  for (Slot &S : Slots)
    S.Entering->addIncoming(S.next(), IterationEnd->getParent());
}

bool Region::calleeNames(const Variable &V) const {
  // A load from a constant table of pointers folds to the variable, and leaves no other trace.
  return NamedByCallees.contains(V.StandIn) || V.InInitialiser;
}

bool Region::isReadAfter(const Variable &V) const {
  return Program.isReadAfter(V, SourceExit,
                             [&](const BasicBlock *Block) { return Source.contains(Block); });
}

bool Region::isReadAtNextEntry(const Variable &V) const {
  return Program.isReadAfter(V, SourceExit, [](const BasicBlock *) { return false; });
}

bool Region::hides(const Variable &Global) const {
  const DIGlobalVariable *Declared = declarationOf(*Global.StandIn);
  StringRef Name = Declared ? Declared->getName() : StringRef(Global.Name);
  return Program.lookUp(*Source.getHeader()->getParent(), Name, Scope);
}

} // namespace pcc
