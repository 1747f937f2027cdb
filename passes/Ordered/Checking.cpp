#include "Ordered/Arena.h"
#include "Ordered/Formatting.h"
#include "Ordered/Output.h"
#include "Ordered/Provenance.h"
#include "Ordered/Ranges.h"
#include "Ordered/Stage.h"
#include "Ordered/Subroutines.h"

using namespace llvm;

namespace pcc::ordered {

/// Whether the access lies within one variable whatever happens.
static bool isInBounds(const Reach &Access, const DataLayout &Layout) {
  int64_t Offset = 0;
  const Value *Base = GetPointerBaseWithConstantOffset(Access.Pointer, Offset, Layout);
  const auto *Bytes = dyn_cast_or_null<ConstantInt>(Access.Bytes);
  if (!Bytes || !(isa<AllocaInst>(Base) || isCallTo(*Base, Spilled)))
    return false;
  uint64_t Size = isa<AllocaInst>(Base)
                      ? bytesOf(*cast<AllocaInst>(Base))
                      : cast<ConstantInt>(cast<User>(Base)->getOperand(1))->getZExtValue();
  return uint64_t(Offset) <= Size && Bytes->getValue().ule(Size - Offset);
}

/// Whether it is likely to be a position within an array, and not the name of an object.
static bool isPosition(const Value *Pointer) {
  if (const auto *Merge = dyn_cast<PHINode>(Pointer))
    return any_of(Merge->incoming_values(), IsaPred<GEPOperator>);
  return isa<GEPOperator>(Pointer);
}

namespace {

class Checker {
public:
  explicit Checker(Iteration &Copy)
      : Copy(Copy), Pointers(Copy), Builder(Copy.code().getContext()) {}

  void check(bool Predicts) {
    SmallVector<Instruction *> All;
    for (Function *F : Copy.functions())
      append_range(All, make_pointer_range(instructions(F)));
    for (Instruction *I : All)
      survey(*I);
    // In unoptimised IR, temporaries seem to go on to the next iteration.
    for (Instruction *I : Predicts ? ArrayRef<Instruction *>() : All)
      hideVariables(*I);
    for (Instruction *I : All)
      visit(*I);
    Copy.InArena = std::move(InArena);
    for (StoreInst *Each : Pointers.Publishing)
      if (isFitForAddress(Each->getValueOperand()->getType()))
        Copy.Publishing.insert(Each);
    Instruction *End = markersIn(Copy.code(), More).front();
    Builder.SetInsertPoint(End);
    for (auto [Pointer, Bytes] : FixedReads)
      Copy.BodyOnly.insert(mark(Builder, Reads, Builder.getVoidTy(), {Pointer, Bytes}));
    if (Obtains)
      callHeap(EndTrip, {});
  }

private:
  /// Accesses of one basic block that lie at fixed distances share a marker.
  struct Run {
    CallInst *Marker;
    Value *First;
    int64_t Start, Low, High;
  };

  bool isInIteration(const Instruction &I) const { return I.getFunction() == &Copy.code(); }

  void survey(Instruction &I) {
    Obtains |= isCallTo(I, Obtain);
    Copy.Flags |= usesHeap(I) ? __pcc_uses_heap | __pcc_has_arena : 0;
    Copy.Flags |= isCallTo(I, Spilled) ? __pcc_has_arena : 0;
    if (auto *Store = dyn_cast<StoreInst>(&I);
        Store && Pointers.showsVariable(Store->getValueOperand()))
      Holders.insert_range(sourcesOf(Store->getPointerOperand()));
    Copy.Flags |= formats(I) ? __pcc_formats : 0;
    for (const Reach &Each : reachOf(Copy, I))
      if (Each.Writes)
        Written.insert_range(sourcesOf(Each.Pointer));
    if (callsSubroutine(I))
      for (auto [Parameter, Passed] :
           zip(cast<CallBase>(I).getCalledFunction()->args(), cast<CallBase>(I).args()))
        if (!isInIteration(I) && Passed->getType()->isPointerTy())
          for (Value *Source : make_filter_range(sourcesOf(Passed), IsaPred<Argument>))
            Alike.unionSets(&Parameter, Source);
  }

  void callHeap(StringRef Name, ArrayRef<Value *> Operands) {
    SmallVector<Value *> All{ConstantPointerNull::get(Builder.getPtrTy())};
    append_range(All, Operands);
    CallInst *Call =
        Builder.CreateCall(libraryFunction(*Copy.code().getParent(), Name, Builder.getVoidTy(),
                                           SmallVector<Type *>(All.size(), Builder.getPtrTy())),
                           All);
    Call->addFnAttr(Attribute::WillReturn);
    Copy.BodyOnly.insert(Call);
  }

  /// A variable has another address on each thread, which the program must not see.
  void hideVariables(Instruction &I) {
    auto IsShared = [&](Value *To) { return !Pointers.mayBeInArena(To) && !isOnStack(To); };
    auto *Store = dyn_cast<StoreInst>(&I);
    bool IsSeen = Store ? IsShared(Store->getPointerOperand())
                        : isOutput(I) || (isa<PHINode>(I) && I.getParent() == Header);
    if (IsSeen && any_of(I.operands(), [&](Value *V) { return Pointers.showsVariable(V); }))
      throw Obstacle(Reason::LocalAddress);
    if (auto *Transfer = dyn_cast<MemTransferInst>(&I);
        Transfer && IsShared(Transfer->getRawDest()) &&
        any_of(sourcesOf(Transfer->getRawSource()), [&](Value *V) { return Holders.contains(V); }))
      throw Obstacle(Reason::LocalAddress);
    if (Store && IsSeen && !Holders.empty())
      testStoredWord(*Store);
  }

  /// Only its value tells whether a word from the arena is a variable's address.
  void testStoredWord(StoreInst &Store) {
    Value *Word = Store.getValueOperand();
    if (Pointers.mayBeInArena(Word) && Word->getType()->isIntOrPtrTy() &&
        Store.getDataLayout().getTypeSizeInBits(Word->getType()) == 64) {
      Builder.SetInsertPoint(&Store);
      Copy.BodyOnly.insert(mark(Builder, Shows, Builder.getVoidTy(),
                                {Builder.CreateBitOrPointerCast(Word, Builder.getPtrTy())}));
    }
  }

  /// Blocks lie in another order than the real allocator would give them, as a set of pointers
  /// could show.
  void checkComparison(ICmpInst &Test) {
    if (!Obtains || !Test.isRelational() || Test.hasMetadata(AnyOrder))
      return;
    SmallVector<Value *, 2> Sides;
    for (Value *Side : Test.operands())
      Sides.push_back(isa<PtrToIntInst>(Side) ? cast<User>(Side)->getOperand(0) : Side);
    if (all_of(Sides, [](Value *V) { return V->getType()->isPointerTy() && !isPosition(V); }) &&
        any_of(Sides, [&](Value *V) { return Pointers.mayBeInArena(V); }) &&
        none_of(Sides, isOnStack))
      callHeap(Compare, Sides);
  }

  void visit(Instruction &I) {
    Builder.SetInsertPoint(&I);
    if (std::exchange(Block, I.getParent()) != I.getParent() ||
        (isa<CallBase>(I) && !isa<IntrinsicInst>(I)))
      Runs.clear();
    if (callsSubroutine(I) || isCallTo(I, Spilled) || isCallTo(I, Holds) || formats(I) ||
        (usesHeap(I) && !isCallTo(I, Release)))
      Copy.BodyOnly.insert(&I);
    if (isCallTo(I, Release) && Pointers.mayBeInArena(I.getOperand(1)))
      InArena.insert(I.getOperand(1));
    if (isCallTo(I, Private)) {
      if (!Pointers.mayBeInArena(I.getOperand(0)))
        throw Obstacle(Reason::VolatileAccess);
      addOwnership({I.getOperand(0), nullptr, false});
      I.eraseFromParent();
      return;
    }
    if (auto *Test = dyn_cast<ICmpInst>(&I))
      checkComparison(*Test);
    for (const Reach &Each : reachOf(Copy, I)) {
      bool MayBeInArena = Pointers.mayBeInArena(Each.Pointer);
      if (isInIteration(I) && !MayBeInArena)
        continue;
      if (isInIteration(I))
        InArena.insert(Each.Pointer);
      Copy.BodyOnly.insert(&I);
      if (isInBounds(Each, I.getDataLayout()))
        continue;
      if (isOnStack(Each.Pointer))
        boundLocal(Each);
      else if (Each.Writes && !MayBeInArena && !sourcesOf(Each.Pointer).empty())
        throw Obstacle(Reason::PossibleAlias);
      else if (Each.Writes || (!Each.Bytes && Pointers.mayBeElsewhere(Each.Pointer)))
        addOwnership(Each);
      else if (Pointers.mayBeElsewhere(Each.Pointer) && !isFixedRead(Each))
        addStray(Each, MayBeInArena);
    }
  }

  void boundLocal(const Reach &Access) {
    Value *Outside = Builder.getInt1(Access.Writes);
    for (Value *Each : Access.Writes ? sourcesOf(Access.Pointer) : SmallVector<Value *, 2>())
      Outside = Builder.CreateAnd(liesOutside(Builder, Access.Pointer, Access.Bytes, Each,
                                              Builder.getInt64(bytesOf(*cast<AllocaInst>(Each)))),
                                  Outside);
    leaveIf(Builder, Outside);
  }

  /// One marker in the iteration can stand for all reads of a global variable.
  bool isFixedRead(const Reach &Read) {
    SmallVector<Value *, 2> Sources = sourcesOf(Read.Pointer);
    if (Sources.empty() || !all_of(Sources, IsaPred<GlobalVariable>))
      return false;
    for (Value *Each : Sources) {
      auto *Global = cast<GlobalVariable>(Each);
      Type *Of = Global->getValueType();
      // The size in a mere declaration may be wrong or missing.
      bool IsWhole = !Written.contains(Global) && !Global->isDeclaration() &&
                     !Global->isInterposable() && Of->isSized();
      if (Global->isConstant())
        continue;
      if (IsWhole)
        FixedReads.insert({Global, Builder.getInt64(Global->getDataLayout().getTypeAllocSize(Of))});
      else if (isa<Constant>(Read.Pointer) && isa<Constant>(Read.Bytes))
        FixedReads.insert({Read.Pointer, Read.Bytes});
      else
        return false;
    }
    return true;
  }

  /// Pointers that seem to lead into one object share a class.
  unsigned classOf(const Reach &Access, DenseMap<const Value *, unsigned> &Known, unsigned Count) {
    const Value *Leader = Alike.getOrInsertLeaderValue(getUnderlyingObject(Access.Pointer, 0));
    return Known.try_emplace(Leader, Known.size() % Count).first->second;
  }

  void addOwnership(const Reach &Access) {
    unsigned Class = __pcc_classes + classOf(Access, WriteClasses, __pcc_write_classes);
    addMarker(Owns, Access, {Builder.getInt32(Class)});
  }

  void addStray(const Reach &Read, bool MayBeInArena) {
    unsigned Class = classOf(Read, Classes, __pcc_classes);
    addMarker(Strays, Read, {Builder.getInt32(Class), Builder.getInt1(MayBeInArena)});
    Copy.Flags |= __pcc_has_strays;
  }

  void addMarker(StringRef Name, const Reach &Access, ArrayRef<Value *> Details) {
    constexpr unsigned NearBits = 16;
    Copy.Flags |= Name == Owns ? __pcc_has_arena : 0;
    Value *Bytes = Access.Bytes ? asNumber(Builder, Access.Bytes) : Builder.getInt64(1);
    int64_t Low = 0;
    Value *Base =
        GetPointerBaseWithConstantOffset(Access.Pointer, Low, Copy.code().getDataLayout());
    auto *Size = dyn_cast<ConstantInt>(Bytes);
    bool MayShare = Size && Size->getValue().isIntN(NearBits) && isInt<NearBits>(Low);
    int64_t High = MayShare ? Low + Size->getSExtValue() : 0;
    if (auto Found = Runs.find({Base, Name}); MayShare && Found != Runs.end()) {
      Run &Own = Found->second;
      IRBuilder<> Before(Own.Marker);
      if (Low < Own.Low)
        Own.Marker->setOperand(
            0, Before.CreatePtrAdd(Own.First, Before.getInt64((Own.Low = Low) - Own.Start)));
      Own.High = std::max(Own.High, High);
      Own.Marker->setOperand(1, Before.getInt64(Own.High - Own.Low));
      return;
    }
    SmallVector<Value *> Operands{Access.Pointer, Bytes};
    append_range(Operands, Details);
    CallInst *Marker = mark(Builder, Name, Builder.getVoidTy(), Operands);
    Copy.BodyOnly.insert(Marker);
    if (MayShare)
      Runs[{Base, Name}] = {Marker, Access.Pointer, Low, Low, High};
  }

  Iteration &Copy;
  const BasicBlock *Header = Copy.code().getEntryBlock().getSingleSuccessor();
  Provenance Pointers;
  IRBuilder<> Builder;
  const BasicBlock *Block = nullptr; ///< Of the `Runs`.
  bool Obtains = false;
  DenseSet<const Value *> InArena, Written;
  DenseSet<const Value *> Holders; ///< Objects into which a variable's address is stored.
  EquivalenceClasses<const Value *> Alike;
  DenseMap<const Value *, unsigned> Classes, WriteClasses;
  DenseMap<std::pair<const Value *, StringRef>, Run> Runs;
  SmallSetVector<std::pair<Value *, Value *>, 4> FixedReads;
};

} // namespace

/// One marker in front of an inner loop stands for all its trips, unless blocks come or go there.
static void hoistMarkers(Function &F, bool IsIteration) {
  SmallVector<CallInst *> Markers = markersIn(F, Owns);
  append_range(Markers, markersIn(F, Strays));
  if (Markers.empty())
    return;
  Analyses Known(F);
  SCEVExpander Expander(Known.Evolution, "pcc.range", /*PreserveLCSSA=*/IsIteration);
  for (CallInst *Marker : Markers) {
    const Loop *L = Known.Loops.getLoopFor(Marker->getParent());
    if (!L || (IsIteration && L->isOutermost()) ||
        !dominatesLatches(Known.Dominators, Marker->getParent(), *L) ||
        any_of(L->blocks(), [](BasicBlock *Block) {
          return any_of(*Block, [](Instruction &I) { return usesHeap(I) || callsSubroutine(I); });
        }))
      continue;
    auto Range =
        rangeIn(*L, Marker->getOperand(0), Marker->getOperand(1), /*Exact=*/true, Expander);
    if (!Range)
      continue;
    Instruction *Before = L->getLoopPreheader()->getTerminator();
    Value *Low = Expander.expandCodeFor(Range->Low, nullptr, Before);
    Marker->setOperand(1,
                       Expander.expandCodeFor(Known.Evolution.getMinusSCEV(Range->High, Range->Low),
                                              nullptr, Before));
    Marker->setOperand(0,
                       IRBuilder<>(Before).CreateIntToPtr(Low, Marker->getOperand(0)->getType()));
    Marker->moveBefore(Before->getIterator());
  }
}

void checkAccesses(Iteration &Copy, bool Predicts) {
  Checker(Copy).check(Predicts);
  for (Function *F : Predicts ? SmallVector<Function *>() : Copy.functions())
    hoistMarkers(*F, F == &Copy.code());
}

} // namespace pcc::ordered
