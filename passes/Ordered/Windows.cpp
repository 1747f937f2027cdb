#include "Ordered/Windows.h"

#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace pcc::ordered {

constexpr int64_t CacheLine = 64;

static uint64_t originField(unsigned Window) {
  return offsetof(__pcc_block, __origins) + Window * sizeof(__pcc_i64);
}

static int64_t bytesOf(const Access &A) { return cast<ConstantInt>(A.Bytes)->getSExtValue(); }

/// The window lies around the address, which keeps its place in a cache line.
static Value *originAround(IRBuilderBase &Builder, Value *Address) {
  return Builder.CreateAnd(Builder.CreateSub(Address, Builder.getInt64(__pcc_window_bytes / 2)),
                           -CacheLine);
}

static bool isScratch(const Slices &Loop, const Access &A) {
  return Loop.Shared.Groups[A.Group].Seems == Group::Scratch;
}

/// Whether no write of the same block can have put the bytes that it reads in its window.
static bool readsOldBytes(const Slices &Loop, const Access &Read) {
  const auto &Windows = Loop.tracks().Windows;
  return !Read.Writes && !isScratch(Loop, Read) && all_of(Windows, [&](const auto &Other) {
    const Access &Write = *Other.first;
    return !Write.Writes || Other.second != Windows.lookup(&Read) || areApart(Read, Write) ||
           (Loop.Needs.numberOf(Read.At) < Loop.Needs.numberOf(Write.At) &&
            meetOnlyInOneTrip(Read, Write, Loop.Known.top()));
  });
}

Windows::Windows(Stage &Into) : Into(Into) {
  const Tracks &Checks = Into.Loop.tracks();
  if (Into.Number != __pcc_middle || !Checks.WindowCount)
    return;
  Start = Into.pointerAtEntry(offsetof(__pcc_block, __windows));
  All.resize(Checks.WindowCount);
  for (const Access &A : Into.Loop.Shared.Accesses)
    if (Checks.Windows.contains(&A) && !readsOldBytes(Into.Loop, A))
      All[Checks.Windows.lookup(&A)].Members.push_back(&A);
  Analyses Known(Into.Code);
  for (auto [Number, Own] : enumerate(All))
    place(Number, Own, Known);
}

Value *Windows::byteAt(IRBuilderBase &Builder, unsigned Number, Value *Offset) const {
  return Builder.CreatePtrAdd(Builder.CreatePtrAdd(Start, Offset),
                              Builder.getInt64(uint64_t(Number) * __pcc_window_stride));
}

void Windows::place(unsigned Number, Window &Own, Analyses &Known) {
  constexpr int64_t Room = __pcc_window_bytes / 2 - CacheLine, LargestPart = Room / 1024;
  ScalarEvolution &Evolution = Known.Evolution;
  auto AddressOf = [&](const Access *A) { return Evolution.getSCEV(Into.valueOf(A->Pointer)); };
  auto Small = [&](const SCEV *S) {
    const auto *Known = dyn_cast<SCEVConstant>(S);
    return Known && Known->getAPInt().abs().ule(LargestPart)
               ? std::optional(Known->getAPInt().getSExtValue())
               : std::nullopt;
  };
  const auto *First = dyn_cast<SCEVAddRecExpr>(AddressOf(Own.Members.front()));
  if (!First || First->getLoop() != &Known.top() || !First->isAffine())
    return;
  std::optional<int64_t> Step = Small(First->getOperand(1));
  SCEVExpander Expander(Evolution, "window");
  if (!Step || !Expander.isSafeToExpandAt(First->getStart(), Into.entryEnd()))
    return;
  SmallVector<std::pair<int64_t, int64_t>> Parts;
  for (const Access *A : Own.Members) {
    std::optional<int64_t> Offset = Small(Evolution.getMinusSCEV(AddressOf(A), First));
    if (!Offset || bytesOf(*A) > LargestPart)
      return;
    Parts.emplace_back(*Offset, *Offset + bytesOf(*A));
  }
  SmallVector<int64_t> Starts(make_first_range(Parts));
  sort(Parts);
  int64_t Low = Parts.front().first, High = Low;
  bool HasGap = false;
  for (auto [From, To] : Parts) {
    HasGap |= From > High;
    High = std::max(High, To);
  }

  IRBuilder<> Builder(Into.entryEnd());
  Value *Lowest = Builder.CreateAdd(
      asNumber(Builder,
               Expander.expandCodeFor(First->getStart(), First->getType(), Into.entryEnd())),
      Builder.getInt64(Low));
  Own.Origin = originAround(Builder, Lowest);
  Into.store(Builder, originField(Number), Own.Origin);
  Own.Step = *Step;
  for (auto [A, From] : zip(Own.Members, Starts))
    Own.Offsets[A] =
        Builder.CreateAdd(Builder.CreateSub(Lowest, Own.Origin), Builder.getInt64(From - Low));
  // The library runs the block again with the trips that fit, so they need not run now.
  Value *Trips = Into.load(Builder, offsetof(__pcc_block, __trips));
  Value *Fitting = Builder.getInt64((Room - (High - Low)) / std::abs(*Step));
  Value *Overflows = Builder.CreateICmpSGT(Trips, Fitting);
  Into.store(Builder, offsetof(__pcc_block, __done),
             Builder.CreateSelect(Overflows, Fitting, Builder.getInt64(0)));
  leaveIf(Builder, Overflows, __pcc_full);

  Own.IsDense =
      !HasGap && High - Low == std::abs(*Step) && all_of(Own.Members, [&](const Access *A) {
        return A->Writes &&
               dominatesLatches(Known.Dominators, Into.copyOf(A->At)->getParent(), Known.top());
      });
  if (!Own.IsDense)
    return;
  Builder.SetInsertPoint(Known.top().getExitBlock()->getTerminator());
  Value *Bytes = Builder.CreateMul(Trips, Builder.getInt64(std::abs(*Step)));
  if (*Step < 0)
    Lowest = Builder.CreateSub(Builder.CreateSub(Lowest, Builder.getInt64(*Step)), Bytes);
  Value *Offset = Builder.CreateAdd(Builder.CreateSub(Lowest, Own.Origin),
                                    Builder.getInt64(__pcc_mask_distance));
  Builder.CreateMemSet(byteAt(Builder, Number, Offset), Builder.getInt8(0xFF), Bytes, {});
}

static Value *checkedOffset(Stage &Into, IRBuilder<> &Builder, unsigned Window, Value *Address,
                            uint64_t Bytes) {
  Value *Offset = Builder.CreateSub(Address, Into.load(Builder, originField(Window)));
  BasicBlock *Inside = Builder.GetInsertBlock();
  IRBuilder<> Outside(ifRarely(
      Builder, Builder.CreateICmpUGT(Offset, Builder.getInt64(__pcc_window_bytes - Bytes))));
  leaveIf(Outside, Outside.CreateIsNotNull(Into.load(Outside, originField(Window))), __pcc_full);
  Value *Chosen = originAround(Outside, Address);
  Into.store(Outside, originField(Window), Chosen);
  PHINode *Result = Builder.CreatePHI(Offset->getType(), 2);
  Result->addIncoming(Offset, Inside);
  Result->addIncoming(Outside.CreateSub(Address, Chosen), Outside.GetInsertBlock());
  return Result;
}

void Windows::redirect(unsigned Number, const Window &Own, const Access &A) {
  Instruction *Copy = Into.copyOf(A.At);
  IRBuilder<> Builder(Copy);
  Value *Real = getLoadStorePointerOperand(Copy), *Address = asNumber(Builder, Real);
  // Past an exit the program's own counter may wrap, but the block's cannot.
  Value *Offset = Own.Origin
                      ? Builder.CreateAdd(Own.Offsets.lookup(&A),
                                          Builder.CreateMul(Into.Done, Builder.getInt64(Own.Step)))
                      : checkedOffset(Into, Builder, Number, Address, bytesOf(A));
  Value *Data = byteAt(Builder, Number, Offset);
  Value *MaskPlace = Builder.CreatePtrAdd(Data, Builder.getInt64(__pcc_mask_distance));
  Type *Bits = bitsFor(Copy->getContext(), bytesOf(A));
  auto Load = [&](Type *T, Value *From) { return Builder.CreateAlignedLoad(T, From, Align(1)); };
  if (A.Writes) {
    if (!Own.IsDense)
      Builder.CreateAlignedStore(Constant::getAllOnesValue(Bits), MaskPlace, Align(1));
  } else if (isScratch(Into.Loop, A)) {
    Type *Whole = Builder.getIntNTy(8 * bytesOf(A));
    leaveIf(Builder, Builder.CreateICmpNE(Load(Whole, MaskPlace), Constant::getAllOnesValue(Whole)),
            __pcc_conflict);
  } else {
    Value *Mask = Load(Bits, MaskPlace), *Written = Builder.CreateAnd(Load(Bits, Data), Mask);
    Value *Rest = Builder.CreateAnd(Load(Bits, Real), Builder.CreateNot(Mask));
    Builder.CreateAlignedStore(Builder.CreateOr(Written, Rest), Data, Align(1));
  }
  Copy->setOperand(A.Writes ? StoreInst::getPointerOperandIndex() : 0, Data);
  setLoadStoreAlignment(Copy, Align(1));
}

void Windows::redirect() {
  for (auto [Number, Own] : enumerate(All))
    for (const Access *A : Own.Members)
      redirect(Number, Own, *A);
}

void moveScratch(Stage &Into) {
  SmallDenseMap<unsigned, Value *> Shifts;
  Value *Start = Into.pointerAtEntry(offsetof(__pcc_block, __windows));
  for (const Access *A : Into.Loop.Regular->Inspected) {
    Instruction *Copy = Into.copyOf(A->At);
    if (!Copy || !isScratch(Into.Loop, *A))
      continue;
    uint64_t Number = Into.Loop.tracks().Windows.lookup(A);
    IRBuilder<> Builder(Into.entryEnd());
    Value *&Shift = Shifts[Number];
    if (!Shift)
      Shift = Builder.CreateSub(Builder.CreateAdd(asNumber(Builder, Start),
                                                  Builder.getInt64(Number * __pcc_window_stride)),
                                Into.load(Builder, originField(Number)));
    Builder.SetInsertPoint(Copy);
    Value *Real = getLoadStorePointerOperand(Copy);
    Copy->setOperand(
        A->Writes ? StoreInst::getPointerOperandIndex() : 0,
        Builder.CreateIntToPtr(Builder.CreateAdd(asNumber(Builder, Real), Shift), Real->getType()));
    setLoadStoreAlignment(Copy, std::min(getLoadStoreAlignment(Copy), Align(CacheLine)));
  }
}

} // namespace pcc::ordered
