#include "Tasks/Splitting.h"
#include "Ordered/Stage.h"
#include "Tasks/Copies.h"

#include "llvm/Analysis/CaptureTracking.h"

using namespace llvm;

namespace pcc::tasks {

static Value *at(IRBuilderBase &Builder, Value *Start, uint64_t Offset) {
  return Builder.CreateInBoundsPtrAdd(Start, Builder.getInt64(Offset));
}

// Records and logs hold values of any type at the alignment of a word.
static Value *loadAt(IRBuilderBase &Builder, Type *Of, Value *Start, uint64_t Offset) {
  return Builder.CreateAlignedLoad(Of, at(Builder, Start, Offset), Align(sizeof(uint64_t)));
}
static void storeAt(IRBuilderBase &Builder, Value *Stored, Value *Start, uint64_t Offset) {
  Builder.CreateAlignedStore(Stored, at(Builder, Start, Offset), Align(sizeof(uint64_t)));
}
static uint64_t roomFor(Type *Of, const DataLayout &Layout) {
  return Of->isVoidTy() ? 0 : alignTo(Layout.getTypeAllocSize(Of), sizeof(uint64_t));
}

CallRecord::CallRecord(const Function &Original) : Type(Original.getFunctionType()) {
  constexpr size_t MostHints = 6;
  for (const Argument &Each : Original.args()) {
    auto &Hints = Each.getType()->isPointerTy() ? Pointers : Integers;
    if (Each.getType()->isIntOrPtrTy() && Hints.size() < MostHints)
      Hints.push_back(Each.getArgNo());
  }
  Size = (Pointers.size() + Integers.size()) * sizeof(uint64_t);
  for (llvm::Type *Each : Type->params()) {
    Offsets.push_back(Size);
    Size += roomFor(Each, Original.getDataLayout());
  }
  Offsets.push_back(Size);
  Size = alignTo(Size + roomFor(Type->getReturnType(), Original.getDataLayout()), Alignment);
}

void CallRecord::fill(IRBuilderBase &Builder, Value *Record, ArrayRef<Value *> Arguments) const {
  for (auto [Index, Number] : enumerate(concat<const unsigned>(Pointers, Integers))) {
    Value *Hint = Arguments[Number];
    storeAt(Builder,
            Index < Pointers.size() ? Hint : Builder.CreateSExtOrTrunc(Hint, Builder.getInt64Ty()),
            Record, Index * sizeof(uint64_t));
  }
  for (unsigned Number : seq(Type->getNumParams()))
    storeAt(Builder, Arguments[Number], Record, Offsets[Number]);
}

SmallVector<Value *> CallRecord::arguments(IRBuilderBase &Builder, Value *Record) const {
  SmallVector<Value *> Found;
  for (auto [Each, Offset] : zip(Type->params(), Offsets))
    Found.push_back(loadAt(Builder, Each, Record, Offset));
  return Found;
}

Value *CallRecord::loadResult(IRBuilderBase &Builder, Value *Record) const {
  return loadAt(Builder, Type->getReturnType(), Record, Offsets.back());
}

void CallRecord::storeResult(IRBuilderBase &Builder, Value *Record, Value *Result) const {
  if (!Result->getType()->isVoidTy())
    storeAt(Builder, Result, Record, Offsets.back());
}

/// Whether its address may be kept, or come back as a call's result.
static bool mayEscape(const Value &Variable) {
  struct : CaptureTracker {
    void tooManyUses() override { Escapes = true; }
    bool shouldExplore(const Use *Given) override {
      const auto *Call = dyn_cast<CallBase>(Given->getUser());
      Escapes |= Call && Call->isArgOperand(Given) && !Call->doesNotCapture(Given->getOperandNo());
      return !Escapes;
    }
    Action captured(const Use *, UseCaptureInfo) override {
      Escapes = true;
      return Stop;
    }
    bool Escapes = false;
  } Tracker;
  PointerMayBeCaptured(&Variable, &Tracker);
  return Tracker.Escapes;
}

static bool mayBeDeferred(const Instruction &I) {
  if (ordered::mayBeSkipped(I) ||
      any_of(I.operands(), [](const Value *V) { return ordered::mayBeSkipped(*V); }))
    return false;
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Call->doesNotAccessMemory() && !Call->mayHaveSideEffects() &&
           none_of(Call->args(), IsaPred<MetadataAsValue>);
  return isa<PHINode, BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, FreezeInst,
             GetElementPtrInst, ExtractValueInst, InsertValueInst, ExtractElementInst,
             InsertElementInst, ShuffleVectorInst>(I);
}

namespace {

/// Where a function's recursive calls are, and which values wait for their results.
struct Flow {
  Flow(Function &F, const Function &Callee) {
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallInst>(&I); Call && Call->getCalledFunction() == &Callee) {
        Calls.insert(Call);
        LastCalls[Call->getParent()] = Call;
      }
    for (Instruction *Call : Calls)
      for (BasicBlock *Before : predecessors(Call->getParent()))
        LeadToCalls.insert_range(inverse_depth_first(Before));
    for (Instruction *Call : Calls)
      if (!Call->use_empty())
        Deferred.insert(Call);
    for (size_t Next = 0; Next < Deferred.size(); ++Next)
      for (User *Each : Deferred[Next]->users())
        if (auto *I = cast<Instruction>(Each); precedesCall(*I) && mayBeDeferred(*I))
          Deferred.insert(I);
  }

  bool precedesCall(const Instruction &I) const {
    const Instruction *Last = LastCalls.lookup(I.getParent());
    return LeadToCalls.contains(I.getParent()) || (Last && (&I == Last || I.comesBefore(Last)));
  }
  bool isDeferred(Value *Any) const {
    return isa<Instruction>(Any) && Deferred.contains(cast<Instruction>(Any));
  }
  /// Whether the calls so far must be joined in front of it.
  bool joins(Instruction &I) const {
    if (const auto *Call = dyn_cast<IntrinsicInst>(&I);
        Call && Call->getIntrinsicID() == Intrinsic::stackrestore)
      return true;
    return isCallTo(I, "__pcc_task_free") ||
           ((Calls.contains(&I) || !isDeferred(&I)) &&
            any_of(I.operands(), [&](Value *Operand) { return isDeferred(Operand); }));
  }

  SetVector<Instruction *> Calls, Deferred;
  DenseMap<const BasicBlock *, Instruction *> LastCalls;
  SmallPtrSet<const BasicBlock *, 16> LeadToCalls; ///< Those whose ends do.
};

class Splitter {
public:
  Splitter(Function &F, Function &Leaf, const CallRecord &Layout)
      : F(F), Leaf(Leaf), Layout(Layout), Known(F, Leaf), Builder(F.getContext()) {}

  Split run() {
    findShared();
    // Where to join is decided first, since the rest takes the operands away.
    SmallVector<Instruction *> Joins;
    for (Instruction &I : instructions(F))
      if (Known.precedesCall(I) && Known.joins(I))
        Joins.push_back(&I);
    findExits(Joins);
    startJoins();
    for (Instruction *Before : Joins) {
      Builder.SetInsertPoint(Before);
      join();
    }
    readFromSlots();
    for (Instruction *Each : Known.Deferred)
      if (auto *Merge = dyn_cast<PHINode>(Each))
        deferMerge(*Merge);
      else if (!Known.Calls.contains(Each))
        defer(*Each);
    for (Instruction *Call : Known.Calls)
      spawn(*cast<CallInst>(Call));
    finish();
    return Result;
  }

private:
  /// Each entry of the log starts with its kind, and its size is a multiple of this.
  static constexpr uint64_t Header = CallRecord::Alignment.value();
  static constexpr uint64_t LargestLent = 2048, EntriesInLog = 64, LeastLog = 4096;

  /// The size of what a call may get a copy of: a variable that only callees read, and only through
  /// such parameters, or an argument by value.
  uint64_t lentBytes(const CallInst &Call, unsigned Number) const {
    if (Type *Copied = Call.getParamByValType(Number))
      return F.getDataLayout().getTypeAllocSize(Copied);
    const auto *Local = dyn_cast<AllocaInst>(Call.getArgOperand(Number));
    if (!Local || !Local->isStaticAlloca() || Local->getAlign() > CallRecord::Alignment ||
        mayEscape(*Local))
      return 0;
    for (const Use &Given : Call.args())
      if (Given->getType()->isPointerTy() && !Call.onlyReadsMemory(Given.getOperandNo()) &&
          mayLeadTo(Given, Local))
        return 0;
    uint64_t Bytes = *Local->getAllocationSize(F.getDataLayout());
    return Bytes <= LargestLent ? Bytes : 0;
  }

  static bool mayLeadTo(const Value *Pointer, const Value *Object) {
    SmallVector<const Value *> Objects;
    getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
    return is_contained(Objects, Object);
  }

  void findShared() {
    for (Instruction *Call : Known.Calls)
      for (const Use &Given : cast<CallInst>(Call)->args())
        Lent[&Given] = lentBytes(*cast<CallInst>(Call), Given.getOperandNo());
    auto Note = [&](Value &Variable) {
      bool IsPassed = any_of(Lent, [&](auto Each) {
        return !Each.second && Each.first->get()->getType()->isPointerTy() &&
               mayLeadTo(*Each.first, &Variable);
      });
      if (IsPassed || mayEscape(Variable))
        Result.Shared.insert(&Variable);
    };
    for (Argument &Each : F.args())
      if (Each.hasByValAttr())
        Note(Each);
    // A call may use a variable after the place where its life ended.
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (isa<AllocaInst>(I))
        Note(I);
      else if (I.isLifetimeStartOrEnd())
        I.eraseFromParent();
  }

  /// The places from which no further call is made.
  void findExits(SmallVector<Instruction *> &Joins) {
    for (BasicBlock *Block : SmallVector<BasicBlock *>(make_pointer_range(F))) {
      if (!Known.LeadToCalls.contains(Block)) {
        if (Instruction *Last = Known.LastCalls.lookup(Block))
          Joins.push_back(Last->getNextNode());
        continue;
      }
      for (BasicBlock *Next : SmallSetVector<BasicBlock *, 4>(succ_begin(Block), succ_end(Block)))
        if (!Known.precedesCall(Next->front()))
          Joins.push_back(SplitBlockPredecessors(Next, Block, ".join")->getTerminator());
    }
  }

  AllocaInst *variable(Type *Of) {
    AllocaInst *New = IRBuilder<>(&F.getEntryBlock().front()).CreateAlloca(Of);
    New->setAlignment(CallRecord::Alignment);
    New->setMetadata(LLVMContext::MD_nosanitize, MDNode::get(F.getContext(), {}));
    return New;
  }

  /// joins(log, used, slots): waits for the calls, and then runs each entry of the log.
  void startJoins() {
    Log = variable(Builder.getInt8Ty());
    Slots = variable(Builder.getInt8Ty());
    Used = variable(Builder.getInt64Ty());
    IRBuilder<>(Log->getNextNode()).CreateStore(Builder.getInt64(0), Used);
    Type *Pointer = Builder.getPtrTy();
    Function *Joins = Result.Joins = functionBeside(
        Leaf, FunctionType::get(Builder.getVoidTy(), {Pointer, Pointer, Pointer}, false), ".joins");
    auto NewBlock = [&] { return BasicBlock::Create(F.getContext(), "", Joins); };
    BasicBlock *Start = NewBlock(), *Test = NewBlock(), *Dispatch = NewBlock(), *End = NewBlock();
    IRBuilder<> Inside(Start);
    callLibrary(Inside, "__pcc_join");
    Value *Limit = Inside.CreatePtrAdd(Joins->getArg(0),
                                       loadAt(Inside, Inside.getInt64Ty(), Joins->getArg(1), 0));
    storeAt(Inside, Inside.getInt64(0), Joins->getArg(1), 0);
    Inside.CreateBr(Test);
    Inside.SetInsertPoint(Test);
    Entry = Inside.CreatePHI(Pointer, 2);
    Entry->addIncoming(Joins->getArg(0), Start);
    Inside.CreateCondBr(Inside.CreateICmpEQ(Entry, Limit), End, Dispatch);
    Inside.SetInsertPoint(Dispatch);
    Kinds = Inside.CreateSwitch(loadAt(Inside, Inside.getInt64Ty(), Entry, 0), End);
    Inside.SetInsertPoint(End);
    Inside.CreateRetVoid();
  }

  void join() { Builder.CreateCall(Result.Joins, {Log, Used, Slots}); }

  /// A merge has a second slot, which its predecessors fill.
  uint64_t slotOf(Value *Deferred, bool IsIncoming = false) {
    auto [Found, IsNew] = SlotOffsets.try_emplace({Deferred, IsIncoming}, SlotBytes);
    SlotBytes += IsNew ? roomFor(Deferred->getType(), F.getDataLayout()) : 0;
    return Found->second;
  }

  /// Those that are not deferred themselves come after a join.
  void readFromSlots() {
    for (Instruction *Each : Known.Deferred) {
      DenseMap<Instruction *, Value *> Loaded;
      for (Use &Operand : make_early_inc_range(Each->uses())) {
        auto *User = cast<Instruction>(Operand.getUser());
        if (Known.isDeferred(User) && !Known.Calls.contains(User))
          continue;
        if (auto *Merge = dyn_cast<PHINode>(User))
          User = Merge->getIncomingBlock(Operand)->getTerminator();
        Builder.SetInsertPoint(User);
        Value *&Read = Loaded[User];
        Read = Read ? Read : loadAt(Builder, Each->getType(), Slots, slotOf(Each));
        Operand.set(Read);
      }
    }
  }

  /// Adds an entry with that many bytes after its header, and returns their place. `Replay` is left
  /// in the code for that kind of entry.
  Value *append(uint64_t Bytes, IRBuilder<> &Replay) {
    uint64_t Size = Header + alignTo(Bytes, Header);
    LargestEntry = std::max(LargestEntry, Size);
    ConstantInt *Kind = Builder.getInt64(Kinds->getNumCases());
    BasicBlock *Case = BasicBlock::Create(F.getContext(), "", Result.Joins);
    Kinds->addCase(Kind, Case);
    Replay.SetInsertPoint(Case);
    Entry->addIncoming(at(Replay, Entry, Size), Case);
    Replay.SetInsertPoint(Replay.CreateBr(Entry->getParent()));

    Value *Wanted =
        Builder.CreateAdd(loadAt(Builder, Builder.getInt64Ty(), Used, 0), Builder.getInt64(Size));
    auto *IsFull = cast<Instruction>(Builder.CreateICmpUGT(Wanted, Wanted));
    Overflows.push_back(IsFull);
    Instruction *Rarely = ordered::ifRarely(Builder, IsFull);
    IRBuilder<>(Rarely).CreateCall(Result.Joins, {Log, Used, Slots});
    Value *Offset = loadAt(Builder, Builder.getInt64Ty(), Used, 0);
    storeAt(Builder, Builder.CreateAdd(Offset, Builder.getInt64(Size)), Used, 0);
    Value *Start = Builder.CreateInBoundsPtrAdd(Log, Offset);
    storeAt(Builder, Kind, Start, 0);
    return at(Builder, Start, Header);
  }

  /// Logs those of the values that are known now. Returns them all as the replay has them.
  SmallVector<Value *> log(ArrayRef<Value *> Values, IRBuilder<> &Replay) {
    auto RoomFor = [&](Value *Each) {
      return isa<Constant>(Each) || Known.isDeferred(Each)
                 ? 0
                 : roomFor(Each->getType(), F.getDataLayout());
    };
    Value *Place = append(sum_of(map_range(Values, RoomFor), uint64_t(0)), Replay);
    SmallVector<Value *> Replayed;
    for (uint64_t Offset = 0; Value *Each : Values) {
      if (Known.isDeferred(Each)) {
        Replayed.push_back(loadAt(Replay, Each->getType(), replaySlots(), slotOf(Each)));
      } else if (isa<Constant>(Each)) {
        Replayed.push_back(Each);
      } else {
        storeAt(Builder, Each, Place, Offset);
        Replayed.push_back(loadAt(Replay, Each->getType(), Entry, Header + Offset));
        Offset += RoomFor(Each);
      }
    }
    return Replayed;
  }

  Value *replaySlots() const { return Result.Joins->getArg(2); }

  void defer(Instruction &I) {
    IRBuilder<> Replay(F.getContext());
    Builder.SetInsertPoint(&I);
    SmallVector<Value *> Operands = log(SmallVector<Value *>(I.operands()), Replay);
    Instruction *Later = Replay.Insert(I.clone());
    Later->setDebugLoc(DebugLoc());
    Later->dropUnknownNonDebugMetadata();
    for (auto [Operand, Given] : zip(Later->operands(), Operands))
      Operand.set(Given);
    storeAt(Replay, Later, replaySlots(), slotOf(&I));
  }

  void deferMerge(PHINode &Merge) {
    IRBuilder<> Replay(F.getContext());
    for (unsigned Index : seq(Merge.getNumIncomingValues())) {
      Builder.SetInsertPoint(Merge.getIncomingBlock(Index)->getTerminator());
      Value *Given = log(Merge.getIncomingValue(Index), Replay).front();
      storeAt(Replay, Given, replaySlots(), slotOf(&Merge, /*IsIncoming=*/true));
    }
    Builder.SetInsertPoint(Merge.getParent()->getFirstInsertionPt());
    log({}, Replay);
    storeAt(Replay, loadAt(Replay, Merge.getType(), replaySlots(), slotOf(&Merge, true)),
            replaySlots(), slotOf(&Merge));
  }

  void spawn(CallInst &Call) {
    IRBuilder<> Replay(F.getContext());
    Builder.SetInsertPoint(&Call);
    uint64_t Bytes = Layout.Size;
    for (const Use &Given : Call.args())
      Bytes += alignTo(Lent.lookup(&Given), Header);
    Value *Record = append(Bytes, Replay);
    SmallVector<Value *> Arguments(Call.args());
    for (uint64_t Offset = Layout.Size; const Use &Given : Call.args())
      if (uint64_t Size = Lent.lookup(&Given)) {
        Value *Copy = Arguments[Given.getOperandNo()] = at(Builder, Record, Offset);
        Builder.CreateMemCpy(Copy, CallRecord::Alignment, Given, {}, Size);
        Offset += alignTo(Size, Header);
      }
    Layout.fill(Builder, Record, Arguments);
    callLibrary(Builder, "__pcc_spawn", nullptr, Record);
    if (Known.isDeferred(&Call))
      storeAt(Replay, Layout.loadResult(Replay, at(Replay, Entry, Header)), replaySlots(),
              slotOf(&Call));
  }

  void finish() {
    SetVector<Instruction *> Old = Known.Deferred;
    Old.insert_range(Known.Calls);
    for (Instruction *I : Old)
      I->dropAllReferences();
    for (Instruction *I : Old)
      I->eraseFromParent();
    uint64_t LogBytes = std::max(LeastLog, EntriesInLog * std::min(LargestEntry, LeastLog / 8));
    LogBytes = std::max(LogBytes, 2 * LargestEntry);
    Log->setAllocatedType(ArrayType::get(Builder.getInt8Ty(), LogBytes));
    Slots->setAllocatedType(ArrayType::get(Builder.getInt8Ty(), SlotBytes));
    for (Instruction *IsFull : Overflows)
      IsFull->setOperand(1, Builder.getInt64(LogBytes));
    // Its frame must outlast the calls that it has spawned.
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallInst>(&I))
        Call->setTailCall(false);
  }

  Function &F, &Leaf;
  const CallRecord &Layout;
  Flow Known;
  IRBuilder<> Builder;
  Split Result{&F, nullptr, {}};
  DenseMap<const Use *, uint64_t> Lent;
  AllocaInst *Log = nullptr, *Used = nullptr, *Slots = nullptr;
  PHINode *Entry = nullptr; ///< The one that is being replayed.
  SwitchInst *Kinds = nullptr;
  DenseMap<std::pair<Value *, unsigned>, uint64_t> SlotOffsets;
  uint64_t SlotBytes = 0, LargestEntry = 0;
  SmallVector<Instruction *> Overflows;
};

} // namespace

bool hasParallelCalls(Function &Leaf, bool Predicts) {
  Flow Known(Leaf, Leaf);
  auto Joins = [&](Instruction &I) {
    auto GoesOn = [&](BasicBlock *Next) { return Known.precedesCall(Next->front()); };
    bool MayGo = Predicts && !Known.Calls.contains(&I) && !isLibraryCall(I) &&
                 (!I.isTerminator() || all_of(successors(&I), GoesOn));
    return !MayGo && Known.joins(I);
  };
  auto Returns = [](Instruction &Call) {
    return any_of(depth_first(Call.getParent()),
                  [](BasicBlock *Block) { return isa<ReturnInst>(Block->getTerminator()); });
  };
  SetVector<Instruction *> Reached;
  for (Instruction *Call : Known.Calls)
    Reached.insert(Call->getNextNode());
  for (size_t Next = 0; Next < Reached.size(); ++Next) {
    Instruction &I = *Reached[Next];
    if (Joins(I))
      continue;
    if (Known.Calls.contains(&I) && Returns(I))
      return true;
    if (!I.isTerminator())
      Reached.insert(I.getNextNode());
    else
      for (BasicBlock *Block : successors(&I))
        Reached.insert(&Block->front());
  }
  return false;
}

bool mayBacktrack(Function &Leaf) {
  Flow Known(Leaf, Leaf);
  LoopInfo Loops{DominatorTree(Leaf)};
  return any_of(instructions(Leaf), [&](Instruction &I) {
    const Loop *Around = Loops.getLoopFor(I.getParent());
    if (!Known.precedesCall(I) || Known.Calls.contains(&I) ||
        (Around && none_of(Known.Calls, [&](Instruction *Call) { return Around->contains(Call); })))
      return false;
    const Function *Callee = isa<CallInst>(I) ? cast<CallInst>(I).getCalledFunction() : nullptr;
    return (Callee && !Callee->isDeclaration()) ||
           (writesOutside(I) && !(isAddition(I) && isa<Constant>(getLoadStorePointerOperand(&I))));
  });
}

Instruction *findMessage(Function &Leaf) {
  Flow Known(Leaf, Leaf);
  auto IsFixed = [&](const Value *Base) {
    const auto *Parameter = dyn_cast<Argument>(Base);
    return isa<GlobalVariable>(Base) ||
           (Parameter && !Parameter->hasByValAttr() && all_of(Known.Calls, [&](Instruction *Call) {
              return Call->getOperand(Parameter->getArgNo()) == Parameter;
            }));
  };
  struct Cell {
    Instruction *Store = nullptr;
    int Stores = 0, PlainLoads = 0;
    bool IsSetForCalls = false;
  };
  MapVector<std::pair<Value *, int64_t>, Cell> Cells;
  for (Instruction &I : instructions(Leaf)) {
    Value *Address = getLoadStorePointerOperand(&I);
    int64_t Offset = 0;
    Value *Base =
        Address ? GetPointerBaseWithConstantOffset(Address, Offset, I.getDataLayout()) : nullptr;
    if (!Base || !IsFixed(Base))
      continue;
    Cell &Used = Cells[{Base, Offset}];
    Used.PlainLoads += isa<LoadInst>(I) ? 1 : -int(isAddition(I));
    if (isa<StoreInst>(I)) {
      Used.Store = &I;
      ++Used.Stores;
      Used.IsSetForCalls |= Known.precedesCall(I);
    }
  }
  // What is set on the way to a call and set again elsewhere may be a part of a board.
  for (const Cell &Each : make_second_range(Cells))
    if (Each.Store && Each.PlainLoads > 0 && !(Each.IsSetForCalls && Each.Stores > 1))
      return Each.Store;
  return nullptr;
}

Split split(Function &Leaf, const CallRecord &Layout) {
  ValueToValueMapTy Mapped;
  Function *Code = CloneFunction(&Leaf, Mapped);
  Code->setName(Leaf.getName() + ".split");
  return Splitter(*Code, Leaf, Layout).run();
}

} // namespace pcc::tasks
