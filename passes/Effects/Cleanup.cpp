#include "Effects/Cleanup.h"
#include "Effects/Library.h"
#include "IRUtils.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc {

static constexpr StringLiteral ObserverName = "pcc.observe", AssertionMark = "pcc-assertion";

CallInst *observe(Value *V, Instruction *Before) {
  IRBuilder<> Builder(Before);
  FunctionType *Signature = FunctionType::get(Builder.getVoidTy(), /*isVarArg=*/true);
  return Builder.CreateCall(Before->getModule()->getOrInsertFunction(ObserverName, Signature), V);
}

bool isObservation(const Value *V) { return isCallTo(*V, ObserverName); }

bool isAssertionFailure(const BasicBlock &Block) {
  if (isa<UnreachableInst>(Block.front()))
    return true;
  const auto *Call = dyn_cast<CallInst>(&Block.front());
  if (!Call || !isa<UnreachableInst>(Call->getNextNode()))
    return false;
  return failsAssertion(*Call);
}

static bool endsProgramWithin(const BasicBlock &Block, unsigned Steps) {
  if (isAssertionFailure(Block))
    return true;
  if (!Steps)
    return false;
  for (const Instruction &I : Block) {
    const auto *Call = dyn_cast<CallBase>(&I);
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (!Callee)
      continue;
    if (Callee->isDeclaration()
            ? library::rowOf(*Call).has(library::Exits)
            : !Callee->isInterposable() && endsProgramWithin(Callee->getEntryBlock(), Steps / 4))
      return true;
  }
  auto Ways = make_filter_range(successors(&Block), [](auto *Next) { return !Next->isEHPad(); });
  return !Ways.empty() &&
         all_of(Ways, [&](const BasicBlock *Next) { return endsProgramWithin(*Next, Steps - 1); });
}

bool endsProgram(const BasicBlock &Block) {
  constexpr unsigned MostSteps = 8;
  return endsProgramWithin(Block, MostSteps);
}

void dropDeadEnds(Function &F) {
  df_iterator_default_set<BasicBlock *> Returning;
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock &Block : F)
    if (isa<ReturnInst>(Block.getTerminator()))
      for (BasicBlock *Earlier : inverse_depth_first_ext(&Block, Returning))
        Blocks.push_back(Earlier);
  auto Returns = [&](BasicBlock *Block) { return Returning.contains(Block); };
  for (BasicBlock *Block : Blocks) {
    Instruction *Fork = Block->getTerminator();
    if (!isa<BranchInst, SwitchInst>(Fork) || all_of(successors(Block), Returns))
      continue;
    observe(Fork->getOperand(0), Fork);
    BasicBlock *Kept = *find_if(successors(Block), Returns);
    for (unsigned Index : seq(Fork->getNumSuccessors())) {
      if (Returns(Fork->getSuccessor(Index)))
        continue;
      Fork->getSuccessor(Index)->removePredecessor(Block);
      Fork->setSuccessor(Index, Kept);
      for (PHINode &Merge : Kept->phis())
        Merge.addIncoming(Merge.getIncomingValueForBlock(Block), Block);
    }
    ConstantFoldTerminator(Block);
  }
  EliminateUnreachableBlocks(F);
}

void dropAbnormalPaths(Function &F, Trust In) {
  // A handler may keep what the function was given.
  if (any_of(instructions(F), [](Instruction &I) { return isCallTo(I, "__cxa_begin_catch"); }))
    for (Argument &Parameter : F.args())
      observe(&Parameter, F.getEntryBlock().getTerminator());
  for (BasicBlock &Block : F) {
    for (Instruction &I : Block)
      I.dropDbgRecords();
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator()))
      changeToCall(Invoke);
    auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
    if (!Branch || !Branch->isConditional())
      continue;
    for (unsigned Side : {0, 1})
      if ((In == Trust::Profile ? endsProgram : isAssertionFailure)(*Branch->getSuccessor(Side))) {
        CallInst *Trace = observe(Branch->getCondition(), Branch);
        // The C++ library's own checks are left out: they fail only on undefined behaviour, and
        // stand in front of every subscript of a vector.
        if (isCallTo(Branch->getSuccessor(Side)->front(), "__assert_fail"))
          Trace->addFnAttr(Attribute::get(F.getContext(), AssertionMark, utostr(Side)));
        Branch->setCondition(ConstantInt::getBool(F.getContext(), Side));
        ConstantFoldTerminator(&Block);
        break;
      }
  }
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (auto *Call = dyn_cast<CallInst>(&I))
      (isDivision(*Call) ? expandDivision : dropSizeCheck)(*Call);
  EliminateUnreachableBlocks(F);
  if (In == Trust::Promise)
    dropDeadEnds(F);
  F.setPersonalityFn(nullptr);
}

bool hadAssertion(const Function &F) {
  SmallSetVector<const Function *, 8> Reached;
  Reached.insert(&F);
  for (unsigned Index = 0; Index < Reached.size(); ++Index)
    for (const Instruction &I : instructions(Reached[Index]))
      if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction()) {
        if (Call->hasFnAttr(AssertionMark))
          return true;
        Reached.insert(Call->getCalledFunction());
      }
  return false;
}

/// std::min and std::max return a reference; this makes them choose between values.
static Value *loadBeforeMerge(LoadInst &Load) {
  auto *Address = dyn_cast<PHINode>(Load.getPointerOperand());
  if (!Address || !Load.isSimple() || Address->getParent() != Load.getParent() ||
      !Address->hasOneUse())
    return nullptr;
  if (any_of(make_range(Address->getIterator(), Load.getIterator()),
             [](Instruction &I) { return I.mayHaveSideEffects(); }) ||
      any_of(Address->blocks(), [](BasicBlock *From) { return !From->getSingleSuccessor(); }))
    return nullptr;
  PHINode *Merged = PHINode::Create(Load.getType(), 2, "", Address->getIterator());
  for (auto [Pointer, From] : zip(Address->incoming_values(), Address->blocks())) {
    Instruction *Early = Load.clone();
    Early->setOperand(0, Pointer);
    Early->insertBefore(From->getTerminator()->getIterator());
    Merged->addIncoming(Early, From);
  }
  return Merged;
}

/// Whether the pointer is one of a few variables, all of which may be read wherever it is known.
static bool choosesVariable(const Value &Pointer, const DominatorTree &Dominators, int Depth = 3) {
  const auto *Choice = dyn_cast<PHINode>(&Pointer);
  if (!Choice || !Depth || Choice->getNumIncomingValues() != 2 ||
      Choice->getIncomingBlock(0) == Choice->getIncomingBlock(1))
    return false;
  return all_of(Choice->incoming_values(), [&](const Value *Each) {
    if (const auto *Variable = dyn_cast<AllocaInst>(Each))
      return Variable->isStaticAlloca() && Variable->getAllocatedType()->isIntegerTy();
    return choosesVariable(*Each, Dominators, Depth - 1) &&
           Dominators.properlyDominates(cast<PHINode>(Each)->getParent(), Choice->getParent());
  });
}

/// Where such calls nest, as in std::clamp, the load reads all the variables and chooses a value.
static Value *loadEither(LoadInst &Load, Value *Pointer) {
  IRBuilder<> Builder(&Load);
  auto *Choice = dyn_cast<PHINode>(Pointer);
  if (!Choice)
    return Builder.CreateLoad(Load.getType(), Pointer);
  PHINode *IsFirst = PHINode::Create(Builder.getInt1Ty(), 2, "", Choice->getIterator());
  for (BasicBlock *From : Choice->blocks())
    IsFirst->addIncoming(Builder.getInt1(From == Choice->getIncomingBlock(0)), From);
  Value *First = loadEither(Load, Choice->getIncomingValue(0));
  Value *Second = loadEither(Load, Choice->getIncomingValue(1));
  return Builder.CreateSelect(IsFirst, First, Second);
}

static bool loadChosenVariables(Function &F) {
  std::optional<DominatorTree> Dominators;
  bool Changed = false;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Load = dyn_cast<LoadInst>(&I);
    if (!Load || !Load->isSimple() || !Load->getType()->isIntegerTy() ||
        !isa<PHINode>(Load->getPointerOperand()))
      continue;
    if (!choosesVariable(*Load->getPointerOperand(),
                         Dominators ? *Dominators : Dominators.emplace(F)))
      continue;
    Load->replaceAllUsesWith(loadEither(*Load, Load->getPointerOperand()));
    RecursivelyDeleteTriviallyDeadInstructions(Load);
    Changed = true;
  }
  return Changed;
}

static Value *simplified(Instruction &I) {
  if (auto *Hint = dyn_cast<IntrinsicInst>(&I); Hint && Hint->getIntrinsicID() == Intrinsic::expect)
    return Hint->getArgOperand(0);
  if (auto *Load = dyn_cast<LoadInst>(&I))
    if (Value *Merged = loadBeforeMerge(*Load))
      return Merged;
  // The user's program reads an uninitialised variable as some value, not as the most useful one.
  return simplifyInstruction(&I, SimplifyQuery(I.getDataLayout()).getWithoutUndef());
}

/// Whether I stands for an assertion that cannot fail. Its mark has the value that passes.
static bool isSettledAssertion(const Instruction &I) {
  const auto *Known = isObservation(&I) ? dyn_cast<ConstantInt>(I.getOperand(0)) : nullptr;
  return Known && cast<CallBase>(I).getFnAttr(AssertionMark).getValueAsString() ==
                      (Known->isZero() ? "0" : "1");
}

static bool simplify(Function &F) {
  bool Changed = false;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (Value *Simpler = I.use_empty() ? nullptr : simplified(I)) {
      I.replaceAllUsesWith(Simpler);
      Changed = true;
    }
  }
  for (BasicBlock &Block : F)
    for (Instruction &I : make_early_inc_range(reverse(Block)))
      if (isInstructionTriviallyDead(&I) || isSettledAssertion(I)) {
        I.eraseFromParent();
        Changed = true;
      }
  for (BasicBlock &Block : F)
    Changed |= ConstantFoldTerminator(&Block);
  Changed |= EliminateUnreachableBlocks(F);
  for (BasicBlock &Block : make_early_inc_range(F))
    Changed |= MergeBlockIntoPredecessor(&Block);
  return Changed || loadChosenVariables(F);
}

void tidy(Function &F) {
  FunctionAnalysisManager Analyses;
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([] { return TargetIRAnalysis(); });
  Analyses.registerPass([] { return AssumptionAnalysis(); });
  Analyses.registerPass([] { return DominatorTreeAnalysis(); });
  constexpr int Rounds = 8;
  for (int Round = 0; Round < Rounds; ++Round) {
    SROAPass(SROAOptions::PreserveCFG).run(F, Analyses);
    Analyses.clear();
    if (!simplify(F))
      break;
  }
}

} // namespace pcc
