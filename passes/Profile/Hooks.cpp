#include "Description.h"

using namespace llvm;

namespace pcc::profile {

CallInst *hook(IRBuilder<> &Builder, const Twine &Name, ArrayRef<Value *> Arguments, Type *Result) {
  auto Types = map_to_vector(Arguments, [](Value *V) { return V->getType(); });
  FunctionCallee Callee = Builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      ("__pccprof_" + Name).str(),
      FunctionType::get(Result ? Result : Builder.getVoidTy(), Types, /*isVarArg=*/false));
  auto *Declaration = cast<Function>(Callee.getCallee());
  Declaration->setDoesNotThrow();
  Declaration->addFnAttr(Attribute::NonLazyBind);
  if (none_of(Types, [](Type *T) { return T->isPointerTy(); }) && !Arguments.empty())
    Declaration->setOnlyAccessesInaccessibleMemory();
  return Builder.CreateCall(Callee, Arguments);
}

namespace {

class FunctionInstrumenter {
public:
  FunctionInstrumenter(UnitState &Shared, Described &Function)
      : Shared(Shared), Function(Function), Code(Function.Code), Builder(Code.F.getContext()) {}

  void run() {
    // Each step inserts after what the earlier ones put before the same instruction.
    SmallVector<Instruction *> Starts;
    for (BasicBlock *Block : Code.Blocks)
      Starts.push_back(&*Block->getFirstNonPHIOrDbgOrAlloca());
    enter(Starts.front());
    for (auto [Index, Start] : enumerate(Starts))
      startBlock(Index, Start);
    for (const auto &[Object, Variable] : Function.Variables)
      if (Variable.InShadow)
        declare(Object, Variable.Birth);
    for (BasicBlock *Block : Code.Blocks)
      if (Instruction *Exit = Block->getTerminator(); isa<ReturnInst>(Exit)) {
        CallInst *Tail = Block->getTerminatingMustTailCall();
        Builder.SetInsertPoint(Tail ? Tail : Exit);
        hook(Builder, "leave", {Interrupted});
      }
    for (auto [Index, S] : enumerate(Function.Sites))
      record(Index, S);
    for (const auto &[Group, Indices] : SteadyLoads)
      recordOncePerEntry(*Group.second, Group.first, Indices);
    // Hooks have effects, whatever the source declared.
    Code.F.removeFnAttr(Attribute::Memory);
    Code.F.removeFnAttr(Attribute::Speculatable);
  }

private:
  Value *word(size_t Index) {
    return Builder.CreateConstInBoundsGEP1_64(Builder.getInt64Ty(), Words, Index);
  }

  Value *integer(Value *V) {
    return V->getType()->isPointerTy() ? Builder.CreatePtrToInt(V, Builder.getInt64Ty())
                                       : Builder.CreateZExtOrTrunc(V, Builder.getInt64Ty());
  }

  Value *siteWord(uint64_t Index, unsigned Depth) {
    return Builder.CreateAdd(FirstSite, Builder.getInt64(Index << ZONE_BITS | 2 * Depth));
  }

  Value *identity(Value *Callee) {
    return Shared.Enclosed.contains(Callee) ? ConstantPointerNull::get(Builder.getPtrTy()) : Callee;
  }

  void addTo(size_t Index, Value *Amount) {
    Value *Counter = word(Index);
    Builder.CreateStore(Builder.CreateAdd(Builder.CreateLoad(Amount->getType(), Counter), Amount),
                        Counter);
  }

  void enter(Instruction *Start) {
    Builder.SetInsertPoint(Start);
    Value *Activation =
        hook(Builder, "enter",
             {Shared.Registration, Builder.getInt32(Function.Index), identity(&Code.F)},
             StructType::get(Builder.getPtrTy(), Builder.getPtrTy()));
    Words = Builder.CreateExtractValue(Activation, 0);
    Interrupted = Builder.CreateExtractValue(Activation, 1);
    FirstSite = Builder.CreateLoad(Builder.getInt64Ty(), Words);
  }

  void startBlock(size_t Index, Instruction *Start) {
    BasicBlock *Block = Start->getParent();
    Builder.SetInsertPoint(Start);
    if (Block->isLandingPad())
      hook(Builder, "returned", {});
    if (const SourceLoop *L = Code.loopOf(Block); L && L->IR->getHeader() == Block) {
      PHINode *Enters = PHINode::Create(Builder.getInt64Ty(), 2, "enters", Block->begin());
      for (BasicBlock *From : predecessors(Block))
        Enters->addIncoming(Builder.getInt64(!L->IR->contains(From)), From);
      Entering[L] = Enters;
      hook(Builder, "iterate",
           {siteWord(0, L->Depth), Enters,
            word(word_of_loop(&Function.Record, L - Code.Loops.data())),
            word(word_of_block(find(Code.Blocks, L->Body) - Code.Blocks.begin()))});
    }
    addTo(word_of_block(Index), Builder.getInt64(1));
  }

  /// To whole cells of shadow. An empty object of one byte would make all the page's cells narrow.
  void pad(AllocaInst &Slot) {
    const Align Cell(8);
    uint64_t Size = Slot.getDataLayout().getTypeAllocSize(Slot.getAllocatedType());
    if (!isAligned(Cell, Size))
      Slot.setAllocatedType(ArrayType::get(Builder.getInt8Ty(), alignTo(Size, Cell)));
    Slot.setAlignment(std::max(Slot.getAlign(), Cell));
  }

  void declare(Value *Object, Instruction *Birth) {
    Builder.SetInsertPoint(Birth);
    auto *Slot = dyn_cast<AllocaInst>(Object);
    if (Slot && !Slot->isArrayAllocation())
      pad(*Slot);
    Type *Element = Slot ? Slot->getAllocatedType() : cast<Argument>(Object)->getParamByValType();
    Value *Size = Builder.getInt64(Birth->getDataLayout().getTypeAllocSize(Element));
    if (Slot)
      Size = Builder.CreateMul(Size, integer(Slot->getArraySize()));
    hook(Builder, "declare",
         {FirstSite, integer(Object), Size, Shared.Registration, storage(Object)});
  }

  Value *storage(Value *Origin) { return Builder.getInt32(Shared.Unit.storageOf(Origin)); }

  bool needsShadow(Value *Pointer) const {
    if (auto Found = Function.Variables.find(Pointer); Found != Function.Variables.end())
      return Found->second.InShadow;
    const auto *Global = dyn_cast<GlobalVariable>(getUnderlyingObject(Pointer));
    return !Global || !Global->isConstant();
  }

  void touch(Value *Word, const Site &S, const Touch &T) {
    StringRef Verb = T.Writes ? "write" : "read";
    auto *Fixed = dyn_cast<ConstantInt>(T.Bytes);
    if (Fixed && Fixed->getValue().isPowerOf2() && Fixed->getValue().ule(8)) {
      hook(Builder, Verb + Twine(Fixed->getZExtValue()), {Word, integer(T.Pointer)});
      return;
    }
    hook(Builder, Verb, {Word, integer(T.Pointer), integer(T.Bytes)});
    constexpr unsigned BytesPerCycleLog2 = 5;
    if (!Fixed)
      addTo(word_of_call(&Function.Record, S.Call) + offsetof(CallCounters, cycles) / 8,
            Builder.CreateLShr(integer(T.Bytes), BytesPerCycleLog2));
  }

  void record(size_t Index, const Site &S) {
    auto Touches =
        filter_to_vector(S.Does.Touches, [&](const Touch &T) { return needsShadow(T.Pointer); });
    if (S.IsRepeat || (Touches.empty() && !S.Does.Calls))
      return;
    if (S.SteadyIn) {
      SteadyLoads[{S.At->getParent(), S.SteadyIn}].push_back(Index);
      return;
    }
    Builder.SetInsertPoint(S.At);
    Value *Word = siteWord(Index, Code.depthOf(S.At->getParent()));
    for (const Touch &T : Touches)
      touch(Word, S, T);
    if (!S.Does.TextHook.empty()) {
      SmallVector<Value *> Arguments{Word};
      const auto &Call = cast<CallBase>(*S.At);
      bool IsChecked = Call.getCalledOperand()->getName().ends_with("_chk");
      for (Value *Given : drop_end(Call.args(), IsChecked))
        Arguments.push_back(Given->getType()->isPointerTy() ? Given : integer(Given));
      hook(Builder, S.Does.TextHook, Arguments);
    }
    if (S.Does.Calls)
      recordCall(Word, S, *cast<CallBase>(S.At));
  }

  /// Nothing in the loop writes what these load, so their hooks can wait for the block's end.
  void recordOncePerEntry(const SourceLoop &L, BasicBlock *Block, ArrayRef<size_t> Indices) {
    Builder.SetInsertPoint(Code.F.getEntryBlock().begin());
    Value *IsDue = Builder.CreateAlloca(Builder.getInt64Ty());
    Builder.SetInsertPoint(L.IR->getHeader()->getFirstInsertionPt());
    Builder.CreateStore(
        Builder.CreateOr(Builder.CreateFreeze(Builder.CreateLoad(Builder.getInt64Ty(), IsDue)),
                         Entering[&L]),
        IsDue);
    // An earlier group may have split the block.
    Instruction *End = Ends.try_emplace(Block, Block->getTerminator()).first->second;
    Builder.SetInsertPoint(End);
    Value *Due = Builder.CreateIsNotNull(Builder.CreateLoad(Builder.getInt64Ty(), IsDue));
    Builder.SetInsertPoint(SplitBlockAndInsertIfThen(Due, End, /*Unreachable=*/false));
    Builder.CreateStore(Builder.getInt64(0), IsDue);
    for (size_t Index : Indices) {
      const Site &S = Function.Sites[Index];
      touch(siteWord(Index, Code.depthOf(Block)), S, S.Does.Touches.front());
    }
  }

  void moveAfter(CallBase &Call) {
    auto *Invoke = dyn_cast<InvokeInst>(&Call);
    if (!Invoke)
      return Builder.SetInsertPoint(Call.getNextNode());
    BasicBlock *Next = Invoke->getNormalDest();
    if (!Next->getSinglePredecessor())
      Next = SplitEdge(Invoke->getParent(), Next);
    Builder.SetInsertPoint(Next->getFirstInsertionPt());
  }

  void recordCall(Value *Word, const Site &S, CallBase &Call) {
    const Effect &Does = S.Does;
    if (Does.Frees && Does.Factors.empty())
      hook(Builder, "release", {Word, integer(Does.Frees)});
    Value *Target = identity(Call.getCalledOperand());
    hook(Builder, "call", {Word, word(word_of_call(&Function.Record, S.Call)), Target});
    if (Does.EndsProcess)
      hook(Builder, "flush", {});
    Call.removeFnAttr(Attribute::Memory);
    if (llvm::Function *Callee = Call.getCalledFunction())
      Callee->removeFnAttr(Attribute::Memory);
    if (Call.isMustTailCall() || isa<ConstantPointerNull>(Target))
      return;
    moveAfter(Call);
    hook(Builder, "returned", {});
    if (!Does.Factors.empty())
      recordAllocation(Word, Does, Call);
  }

  void recordAllocation(Value *Word, const Effect &Does, CallBase &Call) {
    Value *Size = integer(Does.Factors.front()), *Address = &Call;
    for (Value *Factor : drop_begin(Does.Factors))
      Size = Builder.CreateMul(Size, integer(Factor));
    if (Does.Receiver)
      Address = Builder.CreateSelect(Builder.CreateIsNull(&Call),
                                     Builder.CreateLoad(Builder.getInt64Ty(), Does.Receiver),
                                     Builder.getInt64(0));
    SmallVector<Value *> Arguments{Word, integer(Address), Size, Shared.Registration,
                                   storage(&Call)};
    if (Does.Frees)
      Arguments.push_back(integer(Does.Frees));
    hook(Builder, Does.Frees ? "reallocated" : "allocated", Arguments);
  }

  UnitState &Shared;
  Described &Function;
  const Outline &Code;
  IRBuilder<> Builder;
  Value *Words = nullptr, *Interrupted = nullptr, *FirstSite = nullptr;
  DenseMap<const SourceLoop *, Value *> Entering;
  MapVector<std::pair<BasicBlock *, const SourceLoop *>, SmallVector<size_t>> SteadyLoads;
  DenseMap<BasicBlock *, Instruction *> Ends;
};

} // namespace

void addHooks(UnitState &Shared, Described &Function) {
  FunctionInstrumenter(Shared, Function).run();
}

} // namespace pcc::profile
