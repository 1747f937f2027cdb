// Copies a stage's instructions, with a log in place of each value from an earlier stage.
#include "Ordered/Stage.h"

using namespace llvm;

namespace pcc::ordered {
namespace {

struct Log {
  Value *Start;
  AllocaInst *Cursor;
  uint64_t Slack = 0;                      ///< The bytes of all its writes together.
  SmallPtrSet<const Loop *, 4> Loops = {}; ///< In which it is written.
};

class SliceCopier {
public:
  SliceCopier(Stage &Into, const Frame &Layout)
      : Into(Into), Loop(Into.Loop), Layout(Layout), Top(Loop.Known.top()),
        Builder(Into.Code.getContext()) {
    if (Into.IsInspector) {
      for (const Access *A : Loop.Regular->Inspected)
        if (Loop.runs(Into.Number, A->At) &&
            (Loop.tracks().Numbers.contains(A) || Loop.tracks().Windows.contains(A)))
          Recorded[A->At].push_back(A);
    } else if (!Loop.Regular || Into.Number != __pcc_middle) {
      for (auto [A, Number] : Loop.tracks().Numbers)
        if (__pcc_track Track = Loop.tracks().All[Number];
            Track.__stage == Into.Number && Track.__kind != __pcc_shadowed)
          Recorded[A->At].push_back(A);
    }
  }

  void copy() {
    BasicBlock &Entry = Loop.Copy.code().getEntryBlock();
    for (BasicBlock *Block : depth_first(&Entry))
      Blocks[Block] = newBlock();
    Into.Header = Blocks[Top.getHeader()];
    Builder.SetInsertPoint(Blocks[&Entry]);
    FrameStart = Into.pointerAtEntry(offsetof(__pcc_block, __frame));
    Trips = Into.load(Builder, offsetof(__pcc_block, __trips));
    for (BasicBlock *Block : ReversePostOrderTraversal(&Entry))
      if (Block == &Entry || Top.contains(Block))
        copyBlock(*Block);
    Builder.SetInsertPoint(Blocks[Top.getExitBlock()]);
    finish();
  }

private:
  BasicBlock *newBlock() { return BasicBlock::Create(Builder.getContext(), "", &Into.Code); }
  uint64_t bytesOf(Type *T) const { return Into.Code.getDataLayout().getTypeStoreSize(T); }

  Value *cell(Type *T) {
    BasicBlock &Entry = Into.Code.getEntryBlock();
    return IRBuilder<>(&Entry, Entry.begin()).CreateAlloca(T);
  }

  Log &log(int From, int To) {
    int Number = logBetween(From, To);
    auto [Found, IsNew] = Logs.try_emplace(Number);
    if (IsNew) {
      Found->second.Start = Into.pointerAtEntry(logField(Number));
      Found->second.Cursor = Into.variable(Found->second.Start);
      Into.LogsInUse |= 1U << Number;
    }
    return Found->second;
  }

  /// Returns where the cursor was.
  Value *advance(Log &Own, Value *Bytes) {
    Value *Here = Builder.CreateLoad(Builder.getPtrTy(), Own.Cursor);
    Builder.CreateStore(Builder.CreatePtrAdd(Here, Bytes), Own.Cursor);
    return Here;
  }

  Value *read(Log &Own, Type *T) {
    return Builder.CreateAlignedLoad(T, advance(Own, Builder.getInt64(bytesOf(T))), Align(1));
  }

  void write(Log &Own, Value *V, const BasicBlock *Original) {
    uint64_t Bytes = bytesOf(V->getType());
    Builder.CreateAlignedStore(V, advance(Own, Builder.getInt64(Bytes)), Align(1));
    Own.Slack += Bytes;
    for (const llvm::Loop *L = Loop.Known.Loops.getLoopFor(Original); L; L = L->getParentLoop())
      Own.Loops.insert(L);
  }

  Value *used(Log &Own) {
    return Builder.CreatePtrDiff(Builder.getInt8Ty(),
                                 Builder.CreateLoad(Builder.getPtrTy(), Own.Cursor), Own.Start);
  }

  void touch(const Instruction &I, Value *DynamicBytes) {
    for (const Access *A : Recorded.lookup(&I))
      Into.Touches.emplace_back(
          A,
          mark(Builder, Touched, Builder.getVoidTy(),
               {Into.valueOf(A->Pointer),
                A->Bytes ? Builder.CreateZExtOrTrunc(Into.valueOf(A->Bytes), Builder.getInt64Ty())
                         : DynamicBytes,
                Builder.getInt32(Loop.tracks().Numbers.lookup(A))}));
  }

  /// The log gets a length, the bytes and a zero. They take at most half of it.
  void keepBytes(Instruction &I) {
    Value *From = Into.valueOf(I.getOperand(0)), *Length = Into.valueOf(I.getOperand(1));
    Value *Seen = Length;
    if (I.getOperand(2) == Builder.getTrue()) {
      FunctionCallee Find = Into.Code.getParent()->getOrInsertFunction(
          "memchr", From->getType(), From->getType(), Builder.getInt32Ty(), Length->getType());
      Value *Most =
          Builder.CreateBinaryIntrinsic(Intrinsic::umin, Length, Builder.getInt64(__pcc_log_bytes));
      Value *Zero = Builder.CreateCall(Find, {From, Builder.getInt32(0), Most});
      Value *Ends = Builder.CreateIsNotNull(Zero);
      Length =
          Builder.CreateSelect(Ends, Builder.CreatePtrDiff(Builder.getInt8Ty(), Zero, From), Most);
      Seen = Builder.CreateAdd(Length, Builder.CreateZExt(Ends, Length->getType()));
    }
    touch(I, Seen);
    Log &Own = log(Into.Number, __pcc_output);
    Value *Filled = Builder.CreateBinaryIntrinsic(Intrinsic::uadd_sat, used(Own), Length);
    leaveIf(Builder, Builder.CreateICmpUGT(Filled, Builder.getInt64(__pcc_log_bytes / 2)),
            __pcc_full);
    write(Own, Length, I.getParent());
    Builder.CreateMemCpy(advance(Own, Length), {}, From, {}, Length);
    write(Own, Builder.getInt8(0), I.getParent());
  }

  Value *readKept(Log &Own) {
    return advance(Own, Builder.CreateAdd(read(Own, Builder.getInt64Ty()), Builder.getInt64(1)));
  }

  /// The head moves its own values on before the other stages run. They read no further carried
  /// value, unless it is one that only cold paths change.
  Value *placeOf(const Input &Given) {
    uint64_t Offset = Layout.Offsets.lookup(&Given);
    if (!Given.Carried || Loop.Stages.stageOf(Given.Carried) != __pcc_head ||
        Into.Number == __pcc_head)
      return Builder.CreatePtrAdd(FrameStart, Builder.getInt64(Offset));
    return Builder.CreatePtrAdd(Into.pointerAtEntry(offsetof(__pcc_block, __entering)),
                                Builder.getInt64(Offset - Layout.HeadOffset));
  }

  /// A hoisted load may have left a test for null behind.
  void avoidNull(LoadInst &Load) {
    constexpr uint64_t NullPage = 4096;
    Builder.SetInsertPoint(&Load);
    Value *Pointer = Load.getPointerOperand();
    Value *IsNull = Builder.CreateICmpULT(Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty()),
                                          Builder.getInt64(NullPage));
    Value *Zeros = cell(Load.getType());
    Builder.CreateStore(Constant::getNullValue(Load.getType()), Zeros);
    Load.setOperand(0, Builder.CreateSelect(IsNull, Zeros, Pointer));
    Load.setAlignment(Align(1));
    Builder.SetInsertPoint(Load.getParent());
  }

  Instruction *copyInstruction(Instruction &I) {
    if (const Input *Given = Loop.Copy.inputAt(&I))
      return Builder.CreateAlignedLoad(I.getType(), placeOf(*Given), Align(8));
    Instruction *Copy = Builder.Insert(I.clone());
    for (Use &Operand : Copy->operands())
      Operand = Into.valueOf(Operand);
    if (auto *Load = dyn_cast<LoadInst>(Copy); Load && I.getParent()->isEntryBlock())
      avoidNull(*Load);
    return Copy;
  }

  void copyValue(Instruction &I) {
    int From = Loop.Stages.stageOf(&I);
    bool IsKept = isCallTo(I, Keep);
    if (Into.runs(&I) && IsKept)
      return keepBytes(I);
    touch(I, nullptr);
    if (Into.runs(&I) && !isa<PHINode>(I))
      Into.Values[&I] = Into.Copies[&I] = copyInstruction(I);
    if (Loop.reads(Into.Number, &I))
      Into.Values[&I] =
          IsKept ? readKept(log(From, Into.Number)) : read(log(From, Into.Number), I.getType());
    if (From != Into.Number)
      return;
    for (int To : seq<int>(From + 1, __pcc_stages))
      if (Loop.reads(To, &I))
        write(log(From, To), Into.valueOf(&I), I.getParent());
    if (Loop.isUnused(&I) && Into.runs(&I))
      Builder.CreateStore(Into.valueOf(&I), cell(I.getType()), /*isVolatile=*/true);
  }

  void copyEnd(BasicBlock &Block) {
    Instruction &End = *Block.getTerminator();
    if (&Block == Top.getLoopLatch()) {
      Next = Builder.CreateAdd(Into.Done, Builder.getInt64(1), "", true, true);
      Builder.CreateCondBr(Builder.CreateICmpNE(Next, Trips), Into.Header,
                           Blocks[Top.getExitBlock()]);
    } else if (const SparseLoop *Sparse = sparseAt(Block);
               HasEffects.contains(Sparse) && Sparse->skips(&Block) && End.getNumSuccessors() > 1) {
      auto [With, Without] = Sparse->Ways.lookup(cast<BranchInst>(&End));
      Builder.CreateCondBr(
          Builder.CreateSelect(HasEffects[Sparse], Builder.getInt1(With), Builder.getInt1(Without)),
          Blocks[End.getSuccessor(0)], Blocks[End.getSuccessor(1)]);
    } else if (Into.runs(&End)) {
      Instruction *Copy = Builder.Insert(End.clone());
      for (Use &Operand : Copy->operands())
        Operand =
            isa<BasicBlock>(Operand) ? Blocks[cast<BasicBlock>(Operand)] : Into.valueOf(Operand);
    } else {
      Builder.CreateBr(Blocks[Loop.Known.PostDominators.getNode(&Block)->getIDom()->getBlock()]);
    }
  }

  /// Each trip with effects logs true and their operands. The loop's end logs false.
  void logSparse(BasicBlock &Block) {
    const BasicBlock *Before = Block.getSinglePredecessor();
    if (const SparseLoop *Ended = Before ? sparseAt(*Before) : nullptr;
        Ended && Into.Number == __pcc_middle && !Ended->Of->contains(&Block))
      write(log(__pcc_middle, Ended->Stage), Builder.getFalse(), &Block);
    const SparseLoop *Sparse = sparseAt(Block);
    if (!Sparse || (Into.Number != __pcc_middle && Into.Number != Sparse->Stage))
      return;
    Log &Own = log(__pcc_middle, Sparse->Stage);
    if (&Block == Sparse->Of->getHeader() && Into.Number == Sparse->Stage)
      HasEffects[Sparse] = read(Own, Builder.getInt1Ty());
    if (&Block != Sparse->Effects)
      return;
    if (Into.Number == __pcc_middle)
      write(Own, Builder.getTrue(), &Block);
    for (Instruction *I : Sparse->Needed)
      if (Into.Number == __pcc_middle)
        write(Own, Into.valueOf(I), &Block);
      else
        Into.Values[I] = read(Own, I->getType());
  }

  const SparseLoop *sparseAt(const BasicBlock &Block) const {
    return Loop.sparse(Loop.Known.Loops.getLoopFor(&Block));
  }

  void copyBlock(BasicBlock &Block) {
    Builder.SetInsertPoint(Blocks[&Block]);
    for (PHINode &Merge : Block.phis())
      if (Into.runs(&Merge))
        Into.Values[&Merge] = Into.Copies[&Merge] = Builder.CreatePHI(Merge.getType(), 2);
    if (&Block == Top.getHeader()) {
      Into.Done = Builder.CreatePHI(Builder.getInt64Ty(), 2);
      Into.store(Builder, offsetof(__pcc_block, __done), Into.Done);
      Into.Start = &Into.Header->back();
    }
    logSparse(Block);
    for (Instruction &I : drop_end(Block))
      copyValue(I);
    copyEnd(Block);
  }

  void fillMerges() {
    for (auto [Block, Copy] : Blocks)
      for (const PHINode &Merge : Block->phis())
        if (auto *New = cast_or_null<PHINode>(Into.copyOf(&Merge)))
          for (auto [Incoming, From] : zip(Merge.incoming_values(), Merge.blocks()))
            New->addIncoming(Into.valueOf(Incoming), Blocks.lookup(From));
    Into.Done->addIncoming(Builder.getInt64(0), &Into.Code.getEntryBlock());
    Into.Done->addIncoming(Next, Blocks[Top.getLoopLatch()]);
  }

  void storeCarried(bool AfterLast) {
    for (const Input &Each : Loop.Copy.Inputs)
      if (Each.Carried && Loop.Stages.stageOf(Each.Carried) == Into.Number) {
        Value *V =
            AfterLast ? Each.Carried->getIncomingValueForBlock(Top.getLoopLatch()) : Each.Carried;
        Builder.CreateAlignedStore(Into.valueOf(V), placeOf(Each), Align(8));
      }
  }

  /// From one loop's header to the next, each write happens at most once.
  void checkRoom(Log &Own) {
    for (const llvm::Loop *L : Top.getLoopsInPreorder()) {
      if (!Own.Loops.contains(L))
        continue;
      Builder.SetInsertPoint(Into.entryEnd());
      Value *Limit = Builder.CreatePtrAdd(Own.Start, Builder.getInt64(__pcc_log_bytes - Own.Slack));
      BasicBlock *Header = Blocks[L->getHeader()];
      Builder.SetInsertPoint(L == &Top ? std::next(Into.Start->getIterator())
                                       : Header->getFirstInsertionPt());
      leaveIf(Builder,
              Builder.CreateICmpUGT(Builder.CreateLoad(Builder.getPtrTy(), Own.Cursor), Limit),
              __pcc_full);
    }
  }

  void finish() {
    fillMerges();
    storeCarried(/*AfterLast=*/true);
    BasicBlock *Finished = Builder.GetInsertBlock();
    Into.Return = newBlock();
    for (auto &[Number, Own] : Logs)
      if (Own.Slack)
        Into.store(Builder, usedField(Number), used(Own));
    Builder.CreateBr(Into.Return);
    Builder.SetInsertPoint(Into.Stop = newBlock());
    PHINode *Why = Builder.CreatePHI(Builder.getInt32Ty(), 1);
    if (Into.Number != __pcc_head)
      storeCarried(/*AfterLast=*/false);
    Builder.CreateBr(Into.Return);

    Builder.SetInsertPoint(Into.Return);
    PHINode *Cause = Builder.CreatePHI(Builder.getInt32Ty(), 2);
    Cause->addIncoming(Builder.getInt32(__pcc_finished), Finished);
    Cause->addIncoming(Why, Into.Stop);
    Builder.CreateRet(Cause);
    for (auto &[Number, Own] : Logs)
      checkRoom(Own);
  }

  Stage &Into;
  Slices &Loop;
  const Frame &Layout;
  const llvm::Loop &Top;
  IRBuilder<> Builder;
  MapVector<const BasicBlock *, BasicBlock *> Blocks;
  std::map<int, Log> Logs;
  DenseMap<const SparseLoop *, Value *> HasEffects; ///< In the trip at hand.
  DenseMap<const Instruction *, SmallVector<const Access *, 1>> Recorded;
  Value *FrameStart = nullptr, *Trips = nullptr, *Next = nullptr;
};

} // namespace

void copySlice(Stage &Into, const Frame &Layout) { SliceCopier(Into, Layout).copy(); }

} // namespace pcc::ordered
