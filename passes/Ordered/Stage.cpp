#include "Ordered/Stage.h"
#include "Ordered/Arena.h"
#include "Ordered/Windows.h"

#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc::ordered {

AllocaInst *Stage::variable(Value *First) {
  BasicBlock &Entry = Code.getEntryBlock();
  IRBuilder<> Builder(&Entry, Entry.begin());
  AllocaInst *Variable = Variables.emplace_back(Builder.CreateAlloca(First->getType()));
  if (auto *Loaded = dyn_cast<Instruction>(First))
    Builder.SetInsertPoint(std::next(Loaded->getIterator()));
  Builder.CreateStore(First, Variable);
  return Variable;
}

void Stage::promoteVariables() {
  DominatorTree Dominators(Code);
  PromoteMemToReg(Variables, Dominators);
  Variables.clear();
}

FunctionCallee libraryFunction(Module &M, StringRef Name, Type *Result,
                               ArrayRef<Type *> Parameters) {
  FunctionCallee Callee = M.getOrInsertFunction(Name, FunctionType::get(Result, Parameters, false));
  auto &Declared = *cast<Function>(Callee.getCallee());
  Declared.setVisibility(GlobalValue::HiddenVisibility);
  Declared.setDoesNotThrow();
  return Callee;
}

Instruction *ifRarely(IRBuilderBase &Builder, Value *Condition) {
  BasicBlock::iterator Next = Builder.GetInsertPoint();
  Instruction *End = SplitBlockAndInsertIfThen(
      Condition, Next, false, MDBuilder(Builder.getContext()).createUnlikelyBranchWeights());
  Builder.SetInsertPoint(Next);
  return End;
}

Value *asNumber(IRBuilderBase &Builder, Value *V) {
  return V->getType()->isPointerTy() ? Builder.CreatePtrToInt(V, Builder.getInt64Ty())
                                     : Builder.CreateZExtOrTrunc(V, Builder.getInt64Ty());
}

Type *bitsFor(LLVMContext &Context, uint64_t Bytes) {
  constexpr uint64_t Word = 8;
  if (Bytes > Word && Bytes % Word == 0)
    return FixedVectorType::get(Type::getInt64Ty(Context), Bytes / Word);
  return Type::getIntNTy(Context, 8 * Bytes);
}

void poll(IRBuilderBase &Builder, Value *Block) {
  FunctionCallee MayGoOn =
      libraryFunction(*Builder.GetInsertBlock()->getModule(), "__pcc_may_go_on",
                      Builder.getInt32Ty(), {Builder.getPtrTy()});
  cast<Function>(MayGoOn.getCallee())->setCallingConv(CallingConv::PreserveMost);
  CallInst *Answer = Builder.CreateCall(MayGoOn, {Block});
  Answer->setCallingConv(CallingConv::PreserveMost);
  leaveIf(Builder, Builder.CreateIsNull(Answer), __pcc_refused);
}

void lowerStops(BasicBlock &Stop) {
  for (CallInst *Marker : markersIn(*Stop.getParent(), LeaveIf)) {
    IRBuilder<> Builder(Marker);
    Instruction *End = ifRarely(Builder, Marker->getArgOperand(0));
    End->setSuccessor(0, &Stop);
    cast<PHINode>(Stop.front()).addIncoming(Marker->getArgOperand(1), End->getParent());
    Marker->eraseFromParent();
  }
  EliminateUnreachableBlocks(*Stop.getParent());
}

static void tidyUp(Function &Code) {
  for (BasicBlock *Block : post_order(&Code))
    for (Instruction &I : make_early_inc_range(reverse(*Block)))
      if (isInstructionTriviallyDead(&I))
        I.eraseFromParent();
  for (BasicBlock &Block : make_early_inc_range(Code))
    MergeBlockIntoPredecessor(&Block);
}

static Function &declareStage(Function &Host, StringRef Suffix) {
  LLVMContext &Context = Host.getContext();
  Function *Code = Function::createWithDefaultAttr(
      FunctionType::get(Type::getInt32Ty(Context), {PointerType::getUnqual(Context)}, false),
      GlobalValue::InternalLinkage, 0, Host.getName() + Suffix, Host.getParent());
  copyTarget(Host, *Code);
  Code->setComdat(Host.getComdat());
  return *Code;
}

static Written finish(Stage &Into) {
  bool MayStop = !markersIn(Into.Code, LeaveIf).empty();
  lowerStops(*Into.Stop);
  for (StringRef Name : {Reads, Holds})
    for (CallInst *Marker : markersIn(Into.Code, Name))
      Marker->eraseFromParent();
  Into.promoteVariables();
  tidyUp(Into.Code);
  if (Into.Number == __pcc_head)
    skipCounting(Into);
  return {&Into.Code, Into.LogsInUse, MayStop};
}

Written writeStage(Slices &Loop, int Number, const Frame &Layout, Function &Host) {
  static constexpr const char *Names[] = {".pcc_head", ".pcc_body", ".pcc_commit", ".pcc_output"};
  if (Number > __pcc_middle && Loop.isEmpty(Number))
    return {};
  Stage Into(Loop, Number, declareStage(Host, Names[Number]));
  copySlice(Into, Layout);
  Into.promoteVariables();
  if (Number == __pcc_middle && Loop.Regular) {
    // The inspector has shown that these iterations all run, and that none of them stops.
    for (CallInst *Marker : markersIn(Into.Code, LeaveIf))
      Marker->eraseFromParent();
    moveScratch(Into);
    moveErrors(Into);
    return finish(Into);
  }
  Windows Buffered(Into);
  recordHulls(Into);
  Buffered.redirect();
  guardOperations(Into);
  lowerArena(Into.Code, Into.Code.getArg(0), Number, Loop.Copy.Flags);
  guardAccesses(Into);
  return finish(Into);
}

Written writeInspector(Slices &Loop, const Frame &Layout, Function &Host) {
  if (!Loop.Regular)
    return {};
  Stage Into(Loop, __pcc_middle, declareStage(Host, ".pcc_inspector"));
  Into.IsInspector = true;
  copySlice(Into, Layout);
  Into.promoteVariables();
  reportSteps(Into);
  guardOperations(Into);
  // The library lists the accesses in the log that a body has no use for.
  Into.LogsInUse |= 1U << logBetween(__pcc_middle, __pcc_middle);
  return finish(Into);
}

} // namespace pcc::ordered
