#include "Tasks/Gate.h"
#include "Ordered/Descriptors.h"
#include "Ordered/Stage.h"
#include "runtime/tasks/pcc_tasks.h"

#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace pcc::tasks {

/// An empty function that is called just as `Like` is.
static Function *twinOf(Function &Like, const Twine &Suffix) {
  Function *Twin = functionBeside(Like, Like.getFunctionType(), Suffix);
  LLVMContext &Context = Like.getContext();
  Twin->setCallingConv(Like.getCallingConv());
  Twin->setAttributes(Like.getAttributes().removeFnAttributes(Context).addFnAttributes(
      Context, AttrBuilder(Context, Twin->getAttributes().getFnAttrs())));
  BasicBlock::Create(Context, "", Twin);
  return Twin;
}

static SmallVector<Value *> argumentsOf(Function &F) {
  return SmallVector<Value *>(make_pointer_range(F.args()));
}

static void returnValue(IRBuilderBase &Builder, Value *Result) {
  if (Builder.getCurrentFunctionReturnType()->isVoidTy())
    Builder.CreateRetVoid();
  else
    Builder.CreateRet(Result);
}

/// Ends the builder's block with a jump to a twin of its function.
static void forward(IRBuilderBase &Builder, Function &Callee) {
  CallInst *Call =
      callAsDeclared(Builder, Callee, argumentsOf(*Builder.GetInsertBlock()->getParent()));
  Call->setTailCall(none_of(Callee.args(), std::mem_fn(&Argument::hasByValAttr)));
  returnValue(Builder, Call);
}

/// Leaves the builder where the condition holds, and returns the block for when it does not.
static BasicBlock *branch(IRBuilderBase &Builder, Value *Condition, BasicBlock *Else = nullptr) {
  Function *F = Builder.GetInsertBlock()->getParent();
  BasicBlock *Then = BasicBlock::Create(F->getContext(), "", F);
  Else = Else ? Else : BasicBlock::Create(F->getContext(), "", F);
  Builder.CreateCondBr(Condition, Then, Else);
  Builder.SetInsertPoint(Then);
  return Else;
}

static Value *loadRelaxed(IRBuilderBase &Builder, Type *Of, Value *Place) {
  LoadInst *Load = Builder.CreateLoad(Of, Place);
  Load->setAtomic(AtomicOrdering::Monotonic);
  return Load;
}

static Value *isSet(IRBuilderBase &Builder, Type *Of, StringRef Name) {
  GlobalVariable *Flag = Builder.GetInsertBlock()->getModule()->getOrInsertGlobal(Name, Of);
  Flag->setVisibility(GlobalValue::HiddenVisibility);
  return Builder.CreateIsNotNull(loadRelaxed(Builder, Of, Flag));
}

static Value *wantsAttention(IRBuilderBase &Builder) {
  return isSet(Builder, Builder.getInt32Ty(), "__pcc_attention");
}

/// If the function starts with a little integer arithmetic that may lead straight to its end, a
/// twin with just that, which otherwise calls the function. Half of all calls may end so, and would
/// save the registers that the copy's tests need.
static Function *baseCaseOf(Function &Leaf) {
  constexpr size_t MostInstructions = 8;
  auto IsPlain = [](const BasicBlock &Block) {
    return Block.size() <= MostInstructions && all_of(Block, [](const Instruction &I) {
             return isa<PHINode, BranchInst, ReturnInst>(I) ||
                    (isa<BinaryOperator, ICmpInst, SExtInst, ZExtInst, TruncInst>(I) &&
                     I.getType()->isIntegerTy());
           });
  };
  auto Ends = [&](const BasicBlock *Block) {
    return isa<ReturnInst>(Block->getTerminator()) && IsPlain(*Block);
  };
  BasicBlock &Entry = Leaf.getEntryBlock();
  if (!IsPlain(Entry) || succ_size(&Entry) != 2 || count_if(successors(&Entry), Ends) != 1 ||
      any_of(Leaf.args(), std::mem_fn(&Argument::hasByValAttr)))
    return nullptr;
  ValueToValueMapTy Mapped;
  Function *Short = CloneFunction(&Leaf, Mapped);
  Instruction *Test = Short->getEntryBlock().getTerminator();
  unsigned Side = Ends(Test->getSuccessor(0));
  IRBuilder<> Builder(BasicBlock::Create(Leaf.getContext(), "", Short));
  Test->getSuccessor(Side)->removePredecessor(Test->getParent());
  Test->setSuccessor(Side, Builder.GetInsertBlock());
  stripDebugInfo(*Short);
  forward(Builder, Leaf);
  EliminateUnreachableBlocks(*Short);
  return Short;
}

void addPolls(Copies &Copied, Function &Leaf, Function &Splits) {
  SmallVector<CallInst *> Calls;
  for (User *Each : Leaf.users())
    Calls.push_back(cast<CallInst>(Each));
  // The recursion of a callee may be as long, and must notice that the attempt has ended.
  for (Value *Each : Copied.Recursive)
    if (auto *Call = cast_or_null<CallInst>(Each); Call && Call->getCalledFunction() != &Leaf) {
      IRBuilder<> Builder(Call);
      IRBuilder<> Rarely(ordered::ifRarely(Builder, wantsAttention(Builder)));
      callLibrary(Rarely, "__pcc_pulse")->setCallingConv(CallingConv::PreserveMost);
    }

  Function *Asks = twinOf(Leaf, ".asks");
  IRBuilder<> Builder(&Asks->getEntryBlock());
  BasicBlock *Whole = branch(Builder, Builder.CreateIsNotNull(callLibrary(
                                          Builder, "__pcc_should_split", Builder.getInt32Ty())));
  forward(Builder, Splits);
  Builder.SetInsertPoint(Whole);
  forward(Builder, Leaf);

  Function *Short = baseCaseOf(Leaf);
  for (CallInst *Call : Calls) {
    Builder.SetInsertPoint(Call);
    Instruction *Rarely = nullptr, *Usually = nullptr;
    SplitBlockAndInsertIfThenElse(wantsAttention(Builder), Call->getIterator(), &Rarely, &Usually,
                                  MDBuilder(Leaf.getContext()).createUnlikelyBranchWeights());
    auto *Asking = cast<CallInst>(Call->clone());
    Asking->setCalledFunction(Asks);
    Asking->insertBefore(Rarely->getIterator());
    if (!Call->use_empty()) {
      PHINode *Result = PHINode::Create(Call->getType(), 2, "", Call->getIterator());
      Call->replaceAllUsesWith(Result);
      Result->addIncoming(Asking, Rarely->getParent());
      Result->addIncoming(Call, Usually->getParent());
    }
    Call->moveBefore(Usually->getIterator());
    if (InlineFunctionInfo Inlined; Short) {
      Call->setCalledFunction(Short);
      InlineFunction(*Call, Inlined);
    }
  }
  if (Short)
    Short->eraseFromParent();
}

static Function *writeTask(Function &Leaf, Function &Splits, const CallRecord &Layout) {
  IRBuilder<> Builder(Leaf.getContext());
  Type *Pointer = Builder.getPtrTy();
  Function *Task = functionBeside(
      Leaf, FunctionType::get(Builder.getVoidTy(), {Pointer, Pointer, Builder.getInt32Ty()}, false),
      ".run");
  Builder.SetInsertPoint(BasicBlock::Create(Leaf.getContext(), "", Task));
  SmallVector<Value *> Arguments = Layout.arguments(Builder, Task->getArg(0));
  Arguments.push_back(Task->getArg(1));
  Value *Callee = Builder.CreateSelect(Builder.CreateIsNull(Task->getArg(2)), &Leaf, &Splits);
  CallInst *Call = callAsDeclared(Builder, Leaf, Arguments);
  Call->setCalledOperand(Callee);
  Layout.storeResult(Builder, Task->getArg(0), Call);
  Builder.CreateRetVoid();
  return Task;
}

static Constant *writeAdmission(Function &Leaf, const Copies &Copied) {
  IRBuilder<> Builder(Leaf.getContext());
  if (Copied.Replaceable.empty())
    return ConstantPointerNull::get(Builder.getPtrTy());
  Function *Admits =
      functionBeside(Leaf, FunctionType::get(Builder.getInt32Ty(), false), ".admits");
  Builder.SetInsertPoint(BasicBlock::Create(Leaf.getContext(), "", Admits));
  Value *AreOurs = Builder.getTrue();
  for (Function *Each : Copied.Replaceable)
    AreOurs = Builder.CreateAnd(ordered::isBoundHere(Builder, *Each), AreOurs);
  Builder.CreateRet(Builder.CreateZExt(AreOurs, Builder.getInt32Ty()));
  return Admits;
}

GlobalVariable *describe(Function &Leaf, GlobalVariable &Site, Copies &Copied, Function &Splits,
                         const CallRecord &Layout, uint64_t Flags) {
  // Each level that is split has such a frame, beside those that the serial program has.
  constexpr uint64_t SplitLevels = 64;
  uint64_t Frame = 0;
  for (Instruction &I : Splits.getEntryBlock())
    if (auto *Local = dyn_cast<AllocaInst>(&I);
        Local && Local->hasMetadata(LLVMContext::MD_nosanitize))
      Frame += *Local->getAllocationSize(Splits.getDataLayout());
  ordered::Record Whole(Leaf, sizeof(__pcc_recursion));
  Whole.set(offsetof(__pcc_recursion, __site), &Site);
  Whole.set(offsetof(__pcc_recursion, __run), writeTask(Leaf, Splits, Layout));
  Whole.set(offsetof(__pcc_recursion, __admits), writeAdmission(Leaf, Copied));
  Whole.set(offsetof(__pcc_recursion, __pointers), Layout.Pointers.size());
  Whole.set(offsetof(__pcc_recursion, __integers), Layout.Integers.size());
  Whole.set(offsetof(__pcc_recursion, __stack_use), SplitLevels * Frame);
  Whole.set(offsetof(__pcc_recursion, __flags), Flags);
  GlobalVariable *Described = Whole.define("__pcc_recursion", false);
  Described->setAlignment(Align(offsetof(__pcc_recursion, __until_visit)));
  return Described;
}

static Function *writeVisit(Function &Original, GlobalVariable &Described,
                            const CallRecord &Layout) {
  Function *Visit = twinOf(Original, ".pcc_visit");
  IRBuilder<> Builder(&Visit->getEntryBlock());
  AllocaInst *Record = Builder.CreateAlloca(ArrayType::get(Builder.getInt8Ty(), Layout.Size + 1));
  Record->setAlignment(CallRecord::Alignment);
  Layout.fill(Builder, Record, argumentsOf(*Visit));
  Value *Start =
      callLibrary(Builder, "__pcc_begin_call", Builder.getInt64Ty(), {&Described, Record});
  BasicBlock *Unmade = branch(Builder, Builder.CreateICmpEQ(Start, Builder.getInt64(__pcc_made)));
  returnValue(Builder,
              Visit->getReturnType()->isVoidTy() ? nullptr : Layout.loadResult(Builder, Record));
  Builder.SetInsertPoint(Unmade);
  BasicBlock *Timed = branch(Builder, Builder.CreateICmpEQ(Start, Builder.getInt64(__pcc_untimed)));
  forward(Builder, Original);
  Builder.SetInsertPoint(Timed);
  Value *Result = callAsDeclared(Builder, Original, argumentsOf(*Visit));
  callLibrary(Builder, "__pcc_end_call", nullptr, {&Described, Start});
  returnValue(Builder, Result);
  return Visit;
}

/// Leaves the builder where a visit is due, and returns the block for when none is. Only the thread
/// that counts writes anything.
static BasicBlock *countDown(IRBuilderBase &Builder, GlobalVariable &Described, Value *Counter) {
  Type *Word = Builder.getInt64Ty();
  Value *Own = Builder.CreateIntrinsic(Intrinsic::thread_pointer, Builder.getPtrTy(), {});
  BasicBlock *Others =
      branch(Builder, Builder.CreateICmpEQ(Counter, Builder.CreatePtrToInt(Own, Word)));
  Value *Count =
      Builder.CreatePtrAdd(&Described, Builder.getInt64(offsetof(__pcc_recursion, __until_visit)));
  Value *Left = Builder.CreateSub(Builder.CreateLoad(Word, Count), Builder.getInt64(1));
  Builder.CreateStore(Left, Count);
  BasicBlock *Direct = branch(Builder, Builder.CreateIsNeg(Left));
  BasicBlock *Visits = Builder.GetInsertBlock();
  Builder.SetInsertPoint(Others);
  Builder.CreateCondBr(Builder.CreateIsNull(Counter), Visits, Direct);
  Builder.SetInsertPoint(Visits);
  return Direct;
}

static Function *writeGate(Function &Original, GlobalVariable &Described, Function &Visit,
                           bool IsSort) {
  Function *Gate = twinOf(Original, ".pcc_gate");
  IRBuilder<> Builder(&Gate->getEntryBlock());
  Type *Word = Builder.getInt64Ty();
  Value *Counter = loadRelaxed(Builder, Word, &Described);
  BasicBlock *Direct = nullptr;
  if (IsSort) {
    Value *Bytes = Builder.CreatePtrDiff(Builder.getInt8Ty(), Gate->getArg(1), Gate->getArg(0));
    Direct = branch(Builder, Builder.CreateICmpUGE(Bytes, Counter));
  } else {
    Direct = countDown(Builder, Described, Counter);
  }
  branch(Builder, Builder.CreateNot(isSet(Builder, Word, "__pcc_holder")), Direct);
  forward(Builder, Visit);
  Builder.SetInsertPoint(Direct);
  forward(Builder, Original);
  return Gate;
}

void addGate(Function &Original, GlobalVariable &Described, const CallRecord &Layout,
             const SmallPtrSetImpl<Function *> &Outside, bool IsSort) {
  Function *Gate = writeGate(Original, Described, *writeVisit(Original, Described, Layout), IsSort);
  bool TakesName = Original.hasExternalLinkage() && Original.isDSOLocal() &&
                   !Original.hasComdat() && !Original.hasSection() && !Original.hasPrefixData();
  Original.replaceUsesWithIf(Gate, [&](Use &Each) {
    auto *Call = dyn_cast<CallBase>(Each.getUser());
    return Call && Call->isCallee(&Each) ? Outside.contains(Call->getFunction()) : TakesName;
  });
  if (!TakesName)
    return;
  Gate->setLinkage(GlobalValue::ExternalLinkage);
  Gate->setVisibility(Original.getVisibility());
  Gate->setUnnamedAddr(Original.getUnnamedAddr());
  Gate->setAlignment(Original.getAlign());
  Gate->takeName(&Original);
  Original.setName(Gate->getName() + ".pcc_serial");
  Original.setLinkage(GlobalValue::InternalLinkage);
}

} // namespace pcc::tasks
