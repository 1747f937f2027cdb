// What a stage does around its accesses: bounds, allowed ranges and old bytes.
#include "Ordered/Stage.h"

using namespace llvm;

namespace pcc::ordered {

Value *leavesSpan(IRBuilderBase &Builder, Value *Pointer, Value *Bytes, Value *Span) {
  Value *Low = asNumber(Builder, Pointer), *High = Builder.CreateAdd(Low, asNumber(Builder, Bytes));
  auto Edge = [&](uint64_t Offset) {
    return Builder.CreateLoad(Low->getType(), Builder.CreatePtrAdd(Span, Builder.getInt64(Offset)));
  };
  Value *Under = Builder.CreateICmpSLT(Low, Edge(offsetof(__pcc_span, __low)));
  return Builder.CreateOr(Under, Builder.CreateICmpSGT(High, Edge(offsetof(__pcc_span, __high))));
}

static void requireAllowed(Stage &Into, Instruction *Before, Value *Pointer, Value *Bytes,
                           unsigned Track) {
  IRBuilder<> Builder(Before);
  uint64_t Allowed = offsetof(__pcc_block, __allowed) + Track * sizeof(__pcc_span);
  Builder.SetInsertPoint(
      ifRarely(Builder, leavesSpan(Builder, Pointer, Bytes, Into.field(Builder, Allowed))));
  Value *Low = asNumber(Builder, Pointer), *High = Builder.CreateAdd(Low, asNumber(Builder, Bytes));
  FunctionCallee Allow =
      libraryFunction(*Into.Code.getParent(), "__pcc_allow", Builder.getInt32Ty(),
                      {Builder.getPtrTy(), Builder.getInt32Ty(), Low->getType(), Low->getType()});
  Value *Answer =
      Builder.CreateCall(Allow, {Into.Code.getArg(0), Builder.getInt32(Track), Low, High});
  leaveIf(Builder, Builder.CreateIsNull(Answer), __pcc_refused);
}

static void useShadow(Stage &Into, const Access &A, unsigned Track) {
  Instruction *Copy = Into.copyOf(A.At);
  Value *Real = Into.valueOf(A.Pointer);
  requireAllowed(Into, Copy, Real, A.Bytes, Track);
  IRBuilder<> Builder(Copy);
  Value *Shift = Into.load(Builder, offsetof(__pcc_block, __shifts) + Track * sizeof(__pcc_i64));
  Copy->setOperand(
      A.Writes ? StoreInst::getPointerOperandIndex() : 0,
      Builder.CreateIntToPtr(Builder.CreateAdd(asNumber(Builder, Real), Shift), Real->getType()));
}

static void keepOldBytes(Stage &Into, const Access &A, Value *Log) {
  constexpr uint64_t Word = 8;
  IRBuilder<> Builder(Into.copyOf(A.At));
  uint64_t Bytes = cast<ConstantInt>(A.Bytes)->getZExtValue(), Padded = alignTo(Bytes, Word);
  uint64_t Used = usedField(logBetween(Into.Number, Into.Number));
  Value *Start = Into.load(Builder, Used), *Pointer = Into.valueOf(A.Pointer);
  if (auto *Store = dyn_cast<StoreInst>(Into.copyOf(A.At)))
    Pointer = Store->getPointerOperand();
  Value *End = Builder.CreateAdd(Start, Builder.getInt64(Padded + sizeof(__pcc_overwritten)));
  leaveIf(Builder, Builder.CreateICmpUGT(End, Builder.getInt64(__pcc_log_bytes)), __pcc_full);
  auto Put = [&](Value *V, uint64_t Offset) {
    Value *Place = Builder.CreatePtrAdd(Builder.CreatePtrAdd(Log, Start), Builder.getInt64(Offset));
    Builder.CreateAlignedStore(V, Place, Align(1));
  };
  Put(Builder.CreateAlignedLoad(bitsFor(Builder.getContext(), Bytes), Pointer, Align(1)), 0);
  Put(Pointer, Padded + offsetof(__pcc_overwritten, __address));
  Put(Builder.getInt64(Bytes), Padded + offsetof(__pcc_overwritten, __size));
  // A fault must find the entry whole, and the write behind it.
  Builder.CreateFence(AtomicOrdering::SequentiallyConsistent, SyncScope::SingleThread);
  Into.store(Builder, Used, End);
  Builder.CreateFence(AtomicOrdering::SequentiallyConsistent, SyncScope::SingleThread);
}

/// Whether the iteration may still stop once I has run.
static bool mayStopAfter(const Stage &Into, const Instruction &I) {
  auto Stops = [](const Instruction &Each) { return isCallTo(Each, LeaveIf); };
  if (any_of(make_range(I.getIterator(), I.getParent()->end()), Stops))
    return true;
  df_iterator_default_set<const BasicBlock *> Seen;
  Seen.insert(Into.Header);
  return any_of(successors(I.getParent()), [&](const BasicBlock *Next) {
    return any_of(depth_first_ext(Next, Seen),
                  [&](const BasicBlock *Block) { return any_of(*Block, Stops); });
  });
}

static void keepAllOldBytes(Stage &Into) {
  SmallVector<const Access *> Writes;
  for (const Access &A : Into.Loop.Shared.Accesses)
    if (const Instruction *Copy = Into.copyOf(A.At);
        Copy && A.Writes && (Into.Number == __pcc_head || mayStopAfter(Into, *Copy)))
      Writes.push_back(&A);
  if (Writes.empty())
    return;
  int Number = logBetween(Into.Number, Into.Number);
  Into.LogsInUse |= 1U << Number;
  Value *Log = Into.pointerAtEntry(logField(Number));
  for (const Access *A : Writes)
    keepOldBytes(Into, *A, Log);
  if (IRBuilder<> Builder(Into.Start); Into.Number == __pcc_commit)
    Into.store(Builder, usedField(Number), Builder.getInt64(0));
}

Value *liesOutside(IRBuilderBase &Builder, Value *Pointer, Value *Bytes, Value *Start,
                   Value *Size) {
  Value *Offset = Builder.CreateSub(asNumber(Builder, Pointer), asNumber(Builder, Start));
  Bytes = asNumber(Builder, Bytes);
  Value *Beyond = Builder.CreateICmpUGT(Offset, Builder.CreateSub(Size, Bytes));
  Value *IsTooLarge = Builder.CreateICmpUGT(Bytes, Size);
  return IsTooLarge == Builder.getFalse() ? Beyond : Builder.CreateOr(Beyond, IsTooLarge);
}

/// What runs ahead may have any subscript, and must not overwrite the stack.
static void boundLocal(Stage &Into, Instruction &I, const Reach &Write) {
  Slices &Loop = Into.Loop;
  ScalarEvolution &Evolution = Loop.Known.Evolution;
  SmallVector<const Value *> Variables;
  getUnderlyingObjects(Write.Pointer, Variables, nullptr, 0);
  IRBuilder<> Builder(Into.copyOf(&I));
  Value *Outside = nullptr;
  for (const Value *Each : make_filter_range(Variables, IsaPred<AllocaInst>)) {
    const auto &Local = *cast<AllocaInst>(Each);
    uint64_t Size = bytesOf(Local);
    const SCEV *Address = Evolution.getSCEV(Write.Pointer);
    if (const auto *Base = dyn_cast<SCEVUnknown>(Evolution.getPointerBase(Address));
        Base && Base->getValue() == &Local) {
      APInt Last = Evolution.getUnsignedRangeMax(Evolution.removePointerBase(Address));
      APInt Most = Evolution.getUnsignedRangeMax(Evolution.getSCEV(Write.Bytes));
      if (Last.ule(Size) && Most.ule(Size - Last.getZExtValue()))
        return;
    }
    Value *Misses = liesOutside(Builder, Into.valueOf(Write.Pointer), Into.valueOf(Write.Bytes),
                                Into.copyOf(&Local), Builder.getInt64(Size));
    Outside = Outside ? Builder.CreateAnd(Outside, Misses) : Misses;
  }
  leaveIf(Builder, Outside ? Outside : Builder.getTrue());
}

void guardAccesses(Stage &Into) {
  const Tracks &Checks = Into.Loop.tracks();
  for (Instruction *I : Into.Loop.Needs.All)
    if (Into.runsAhead() && Into.copyOf(I))
      for (const Reach &Each : reachOf(Into.Loop.Copy, *I))
        if (Each.Writes && Into.Loop.Own.holds(Each.Pointer))
          boundLocal(Into, *I, Each);
  for (auto [A, Number] : Checks.Numbers)
    if (Into.Number == __pcc_head && Checks.All[Number].__kind == __pcc_shadowed)
      useShadow(Into, *A, Number);
  for (CallInst *Late : markersIn(Into.Code, Touched)) {
    requireAllowed(Into, Late, Late->getArgOperand(0), Late->getArgOperand(1),
                   cast<ConstantInt>(Late->getArgOperand(2))->getZExtValue());
    Late->eraseFromParent();
  }
  if (Into.Number != __pcc_middle)
    keepAllOldBytes(Into);
}

} // namespace pcc::ordered
