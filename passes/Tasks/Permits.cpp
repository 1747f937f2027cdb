#include "Tasks/Permits.h"
#include "Effects/Library.h"
#include "Ordered/Ranges.h"
#include "Ordered/Stage.h"
#include "Tasks/Copies.h"
#include "runtime/tasks/pcc_tasks.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;
using pcc::ordered::asNumber;
using pcc::ordered::ifRarely;

namespace pcc::tasks {

static Value *bytesOf(const Instruction &At, Type *Of) {
  return ConstantInt::get(Type::getInt64Ty(At.getContext()),
                          At.getDataLayout().getTypeStoreSize(Of));
}

SmallVector<Touched, 2> touchesOf(Instruction &I) {
  SmallVector<Touched, 2> Found;
  auto *Call = dyn_cast<CallBase>(&I);
  if (isLibraryCall(I) || isCallTo(I, "__pcc_divide"))
    return Found;
  if (Call && Call->getCalledFunction() && !Call->getCalledFunction()->isDeclarationForLinker()) {
    for (Use &Given : Call->args())
      if (Type *Copied = Call->getParamByValType(Given.getOperandNo()))
        Found.push_back({&Given, bytesOf(I, Copied), __pcc_reads});
    return Found;
  }
  if (Call && Call->getIntrinsicID() == Intrinsic::masked_load)
    return {{&I.getOperandUse(0), bytesOf(I, I.getType()), __pcc_reads}};
  if (Call && Call->getIntrinsicID() == Intrinsic::masked_store)
    return {
        {&I.getOperandUse(1), bytesOf(I, I.getOperand(0)->getType()), __pcc_reads | __pcc_writes}};
  for (const Touch &Each : behaviourOf(I).Touches) {
    // A pointer that it returns might lead into a strand's view of a board.
    if (!Each.Bytes || (Call && I.getType()->isPointerTy() && !I.use_empty()))
      throw Obstacle(Reason::UnknownCall, Call->getCalledOperand()->getName(), &I);
    auto Operands = reverse(I.operands());
    Use *Address = &*find_if(Operands, [&](const Use &Operand) {
      return Operand == Each.Pointer &&
             none_of(Found, [&](const Touched &Other) { return Other.Address == &Operand; });
    });
    // A library function might leave some bytes as they are.
    int Writes = Call && !isa<MemIntrinsic>(I) ? __pcc_reads | __pcc_writes : __pcc_writes;
    Found.push_back({Address, Each.Bytes, Each.Writes ? Writes : __pcc_reads});
  }
  return Found;
}

static SmallVector<const Value *, 4> objectsOf(const Value *Address) {
  SmallVector<const Value *, 4> Objects;
  getUnderlyingObjects(Address, Objects, nullptr, /*MaxLookup=*/0);
  return Objects;
}

static bool isVariable(const Value *Object) {
  return isa<AllocaInst>(Object) ||
         (isa<Argument>(Object) && cast<Argument>(Object)->hasByValAttr());
}

bool writesOutside(Instruction &I) {
  return any_of(touchesOf(I), [](const Touched &Each) {
    return Each.Kind != __pcc_reads && !all_of(objectsOf(*Each.Address), isVariable);
  });
}

/// The load of `*p += x`, if nothing else uses the old or the new value.
static LoadInst *loadOfAddition(Instruction &I) {
  auto *Store = dyn_cast<StoreInst>(&I);
  auto *Sum = Store ? dyn_cast<BinaryOperator>(Store->getValueOperand()) : nullptr;
  if (!Sum || !Sum->hasOneUse() || !Sum->getType()->isIntegerTy() ||
      !is_contained({8U, 16U, 32U, 64U}, Sum->getType()->getIntegerBitWidth()))
    return nullptr;
  unsigned Sides = Sum->getOpcode() == Instruction::Add ? 2 : Sum->getOpcode() == Instruction::Sub;
  for (unsigned Side : seq(Sides))
    if (auto *Old = dyn_cast<LoadInst>(Sum->getOperand(Side));
        Old && Old->hasOneUse() && Old->getParent() == I.getParent() &&
        Old->getPointerOperand() == Store->getPointerOperand() &&
        none_of(make_range(Old->getIterator(), I.getIterator()),
                std::mem_fn(&Instruction::mayWriteToMemory)))
      return Old;
  return nullptr;
}

bool isAddition(Instruction &I) { return loadOfAddition(I); }

/// The size of the elements that the address counts in, as far as the IR shows.
static uint64_t strideOf(const Touched &Access, const DataLayout &Layout) {
  for (const Value *Address = *Access.Address; const auto *Step = dyn_cast<GEPOperator>(Address);
       Address = Step->getPointerOperand())
    for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step); ++Index)
      if (!isa<Constant>(Index.getOperand()) && Index.getSequentialElementStride(Layout) > 1)
        return Index.getSequentialElementStride(Layout);
  auto *User = cast<Instruction>(Access.Address->getUser());
  return isa<LoadInst, StoreInst>(User)
             ? Layout.getTypeStoreSize(getLoadStoreType(User)->getScalarType())
             : 1;
}

namespace {

/// One test, for one access or for all that a loop makes to one array.
struct Check {
  Instruction *Before;
  Value *Array; ///< Null if it is not at hand.
  int Kind;
  uint64_t Stride;
  SmallVector<Use *, 2> Addresses;
  const SCEV *Low = nullptr, *High = nullptr; ///< For a loop.
  Value *Start = nullptr, *Bytes = nullptr;
  unsigned Track = 0;
  /// If a loop's step is no constant, the range is the first trip's, and goes on by their product.
  const SCEV *Trips = nullptr, *Step = nullptr;
  Value *Product = nullptr; ///< With whether it overflows.
};

class Guard {
public:
  Guard(Function &F, const SharedVariables &Shared, const SmallPtrSetImpl<Function *> &Switching)
      : F(F), Known(F), Shared(Shared), Switching(Switching), Builder(F.getContext()) {
    for (Loop *L : SmallVector<Loop *>(Known.Loops.begin(), Known.Loops.end()))
      simplifyLoop(L, &Known.Dominators, &Known.Loops, &Known.Evolution, nullptr, nullptr, false);
  }

  void plan(uint64_t Flags, bool Speculates, unsigned &TrackCount) {
    SmallVector<Touched> Wanted;
    for (Instruction &I : instructions(F))
      for (const Touched &Each : touchesOf(I))
        if (needsPermit(*Each.Address))
          Wanted.push_back(Each);
        else if (Speculates && Each.Kind != __pcc_reads)
          LocalWrites.push_back(Each);
    if (!(Flags & __pcc_tasks_claim))
      Wanted.clear();
    // Writes come first, since a loop's check of a write also serves a read of the same bytes.
    DenseSet<Use *> Done;
    for (bool Writes : {true, false})
      for (const Touched &Each : Wanted)
        if ((Each.Kind != __pcc_reads) == Writes && planForLoop(Each))
          Done.insert(Each.Address);
    planSingly(Wanted, Done, Flags & __pcc_tasks_shift);
    expandRanges();
    numberTracks(TrackCount);
    for (Loop *L : Known.Loops.getLoopsInPreorder())
      if (mayGoOnForLong(*L))
        Endless.emplace_back(L->getHeader(), isLight(*L));
  }

  /// A shifted access also waits for its shift, and loses the forwarding of stores to loads.
  unsigned slowdown() const {
    constexpr double TripsPerLoop = 4, PerCall = 40, PerCheck = 10;
    auto Weight = [&](const Instruction &I) {
      return std::pow(TripsPerLoop, Known.Loops.getLoopDepth(I.getParent()));
    };
    double Work = 0, Tests = 0;
    for (const Instruction &I : instructions(F)) {
      const auto *Call = dyn_cast<CallInst>(&I);
      bool CallsOther = Call && !isa<IntrinsicInst>(I) && Call->getCalledFunction() != &F;
      Work += Weight(I) * (CallsOther ? PerCall : 1);
    }
    for (const Check &Each : Checks)
      Tests += Weight(*Each.Before) * PerCheck;
    return unsigned(1 + Tests / Work);
  }

  void emit(bool Shifts) {
    for (auto [Header, IsLight] : Endless)
      addPulse(*Header, IsLight);
    for (const Touched &Each : LocalWrites)
      keepInside(Each);
    for (const Check &Each : Checks)
      emit(Each, Shifts || Each.Kind == __pcc_adds);
  }

private:
  bool needsPermit(const Value *Address) const {
    return !all_of(objectsOf(Address), [&](const Value *Object) {
      const auto *Global = dyn_cast<GlobalVariable>(Object);
      return Global ? Global->isConstant() : isVariable(Object) && !Shared.contains(Object);
    });
  }

  bool maySwitch(const Loop &L) const {
    return any_of(L.blocks(), [&](BasicBlock *Block) {
      return any_of(*Block, [&](Instruction &I) {
        return isCallTo(I, "__pcc_spawn") ||
               (isa<CallInst>(I) && Switching.contains(cast<CallInst>(I).getCalledFunction()));
      });
    });
  }

  Value *arrayOf(Value *Address, const Instruction &At) {
    const auto *Base =
        dyn_cast<SCEVUnknown>(Known.Evolution.getPointerBase(Known.Evolution.getSCEV(Address)));
    // An array may start inside a global or an object.
    for (auto *Step = dyn_cast<GEPOperator>(Address); Step;
         Step = dyn_cast<GEPOperator>(Step->getPointerOperand()))
      if (Value *Start = Step->getPointerOperand();
          !Step->hasAllConstantIndices() &&
          isa<GlobalVariable, Argument>(Start->stripInBoundsConstantOffsets()) &&
          Known.Dominators.dominates(Start, &At))
        return Start;
    auto Objects = objectsOf(Address);
    Value *Array = Objects.size() == 1 ? const_cast<Value *>(Objects.front())
                   : Base              ? Base->getValue()
                                       : nullptr;
    return Array && Known.Dominators.dominates(Array, &At) ? Array : nullptr;
  }

  /// The difference, if it is a small constant.
  std::optional<int64_t> distance(const SCEV *A, const SCEV *B) {
    constexpr int64_t Near = 256;
    std::optional<APInt> Found = Known.Evolution.computeConstantDifference(A, B);
    return Found && Found->abs().ule(Near) ? Found->trySExtValue() : std::nullopt;
  }

  /// A loop's writes count as reads too, since the marks of a board are made before any of them.
  bool planForLoop(const Touched &Access) {
    auto &I = *cast<Instruction>(Access.Address->getUser());
    Loop *L = Known.Loops.getLoopFor(I.getParent());
    if (!L || !dominatesLatches(Known.Dominators, I.getParent(), *L) || maySwitch(*L) ||
        isCounter(I))
      return false;
    // All that a write's range holds has to be saved.
    auto Range = ordered::rangeIn(*L, *Access.Address, Access.Bytes,
                                  /*Exact=*/Access.Kind != __pcc_reads, Expander);
    if (!Range)
      return false;
    auto [Low, High, Trips, Step] = *Range;
    Instruction *Before = L->getLoopPreheader()->getTerminator();
    int Kind = Access.Kind | __pcc_reads;
    for (Check &Other : Checks) {
      auto Below = Other.Before == Before && Other.Step == Step && Other.Trips == Trips
                       ? distance(Low, Other.Low)
                       : std::nullopt;
      auto Above = Below ? distance(High, Other.High) : std::nullopt;
      if (!Above || (Other.Kind != Kind && (*Below < 0 || *Above > 0)))
        continue;
      Other.Low = *Below < 0 ? Low : Other.Low;
      Other.High = *Above > 0 ? High : Other.High;
      Other.Addresses.push_back(Access.Address);
      return true;
    }
    Checks.push_back({Before,
                      arrayOf(*Access.Address, *Before),
                      Kind,
                      strideOf(Access, F.getDataLayout()),
                      {Access.Address},
                      Low,
                      High,
                      nullptr,
                      nullptr,
                      0,
                      Trips,
                      Step});
    return true;
  }

  /// Whether it is a part of an addition to one place throughout its loop.
  bool isCounter(Instruction &I) {
    Instruction *Store = &I;
    for (int Step = 0; Step < 2 && Store->hasOneUse(); ++Step)
      Store = Store->user_back();
    LoadInst *Old = loadOfAddition(*Store);
    return Old && (Old == &I || Store == &I) &&
           Known.Loops.getLoopFor(I.getParent())->isLoopInvariant(Old->getPointerOperand());
  }

  void planSingly(ArrayRef<Touched> Wanted, DenseSet<Use *> &Done, bool Shifts) {
    auto Add = [&](const Touched &Access, Instruction &Before, int Kind) {
      Checks.push_back({&Before,
                        arrayOf(*Access.Address, Before),
                        Kind,
                        strideOf(Access, F.getDataLayout()),
                        {Access.Address},
                        nullptr,
                        nullptr,
                        *Access.Address,
                        Access.Bytes});
      Done.insert(Access.Address);
    };
    for (const Touched &Each : Wanted)
      if (LoadInst *Old = loadOfAddition(*cast<Instruction>(Each.Address->getUser()));
          Old && !Done.contains(Each.Address) && !Done.contains(&Old->getOperandUse(0))) {
        Add(Each, *Old, __pcc_adds);
        Checks.back().Addresses.push_back(&Old->getOperandUse(0));
        Done.insert(&Old->getOperandUse(0));
      }
    for (const Touched &Each : Wanted)
      if (!Done.contains(Each.Address) && !joinsEarlier(Each, Shifts))
        Add(Each, *cast<Instruction>(Each.Address->getUser()), Each.Kind);
  }

  /// The start and length of all trips' range. A length that overflows is one that no permit has.
  static std::pair<Value *, Value *> extended(IRBuilderBase &Builder, Value *Start, Value *Bytes,
                                              Value *Product) {
    constexpr uint64_t TooLong = uint64_t(1) << 62;
    Value *Span =
        Builder.CreateSelect(Builder.CreateExtractValue(Product, 1), Builder.getInt64(TooLong),
                             Builder.CreateExtractValue(Product, 0));
    return {Builder.CreateAdd(
                Start, Builder.CreateBinaryIntrinsic(Intrinsic::smin, Span, Builder.getInt64(0))),
            Builder.CreateAdd(
                Bytes, Builder.CreateBinaryIntrinsic(Intrinsic::abs, Span, Builder.getFalse()))};
  }

  /// Lets the check of an earlier access in the block take in the bytes next to its own.
  bool joinsEarlier(const Touched &Access, bool Shifts) {
    auto &I = *cast<Instruction>(Access.Address->getUser());
    const auto *Bytes = dyn_cast<ConstantInt>(Access.Bytes);
    // A board's marks must come in the order of the accesses.
    if (!Bytes || Shifts)
      return false;
    for (Check &Other : reverse(Checks)) {
      if (Other.Low || Other.Kind == __pcc_adds || Other.Before->getParent() != I.getParent() ||
          any_of(make_range(Other.Before->getIterator(), I.getIterator()),
                 [](Instruction &Between) {
                   return isa<CallInst>(Between) && !isa<IntrinsicInst>(Between);
                 }))
        return false;
      auto Offset =
          distance(Known.Evolution.getSCEV(*Access.Address), Known.Evolution.getSCEV(Other.Start));
      auto Size = int64_t(fixedSize(Other));
      if (!Size || !Offset || *Offset < 0 || *Offset > Size)
        continue;
      int64_t End = *Offset + Bytes->getSExtValue();
      if (Other.Kind != Access.Kind && (*Offset || End != Size))
        continue;
      Other.Kind |= Access.Kind;
      Other.Bytes = Builder.getInt64(std::max(Size, End));
      return true;
    }
    return false;
  }

  void expandRanges() {
    for (Check &Each : Checks)
      if (Each.Low) {
        Each.Start = Expander.expandCodeFor(Each.Low, nullptr, Each.Before);
        Each.Bytes = Expander.expandCodeFor(Known.Evolution.getMinusSCEV(Each.High, Each.Low),
                                            nullptr, Each.Before);
        if (Each.Step) {
          Value *Trips = Expander.expandCodeFor(Each.Trips, nullptr, Each.Before);
          Value *Step = Expander.expandCodeFor(Each.Step, nullptr, Each.Before);
          Builder.SetInsertPoint(Each.Before);
          Each.Product = Builder.CreateBinaryIntrinsic(Intrinsic::smul_with_overflow, Trips, Step);
        }
      }
    Expander.clear();
  }

  static uint64_t fixedSize(const Check &Each) {
    const auto *Bytes = dyn_cast<ConstantInt>(Each.Bytes);
    return Bytes && !Each.Step ? Bytes->getZExtValue() : 0;
  }

  /// Single accesses share a track, and so a permit, if they are alike and in the same array.
  void numberTracks(unsigned &TrackCount) {
    std::map<std::tuple<const void *, int, uint64_t>, unsigned> Numbers;
    for (Check &Each : Checks) {
      const void *Key = Each.Array && !Each.Low && Each.Kind != __pcc_adds
                            ? static_cast<void *>(Each.Array)
                            : &Each;
      auto [Found, IsNew] = Numbers.try_emplace({Key, Each.Kind, fixedSize(Each)}, TrackCount);
      TrackCount += IsNew;
      Each.Track = Found->second;
    }
    if (TrackCount > __pcc_most_permits)
      throw Obstacle(Reason::UnknownCall, F.getSubprogram() ? F.getSubprogram()->getName() : "");
  }

  static bool isLight(const Loop &L) {
    return L.isInnermost() && none_of(L.blocks(), [](BasicBlock *Block) {
             return any_of(*Block, [](Instruction &I) {
               const Function *Callee =
                   isa<CallInst>(I) ? cast<CallInst>(I).getCalledFunction() : nullptr;
               return Callee && !Callee->isDeclaration();
             });
           });
  }

  /// Each call that closes a cycle polls.
  bool alwaysRecurses(const Loop &L) {
    return any_of(F.users(), [&](User *Call) {
      BasicBlock *Block = cast<Instruction>(Call)->getParent();
      return L.contains(Block) && dominatesLatches(Known.Dominators, Block, L);
    });
  }

  /// Such a loop ends by a fault at the latest.
  bool walksMemory(const Loop &L) {
    auto Walks = [&](Instruction &I) {
      Value *Address = getLoadStorePointerOperand(&I);
      const auto *Walk =
          Address ? dyn_cast<SCEVAddRecExpr>(Known.Evolution.getSCEV(Address)) : nullptr;
      return Walk && Walk->getLoop() == &L && isa<SCEVConstant>(Walk->getOperand(1)) &&
             Walk->isAffine();
    };
    return any_of(L.blocks(), [&](BasicBlock *Block) {
      return dominatesLatches(Known.Dominators, Block, L) && any_of(*Block, Walks);
    });
  }

  bool mayGoOnForLong(const Loop &L) {
    constexpr unsigned FewTripsInBits = 6, TripsInBits = 24;
    const auto *Most = dyn_cast<SCEVConstant>(Known.Evolution.getConstantMaxBackedgeTakenCount(&L));
    if (Most && Most->getAPInt().getActiveBits() <= (isLight(L) ? TripsInBits : FewTripsInBits))
      return false;
    return isLight(L) ? !walksMemory(L) : !alwaysRecurses(L);
  }

  void addPulse(BasicBlock &Header, bool IsLight) {
    constexpr unsigned LightTrips = 1 << 16, HeavyTrips = 64;
    Constant *Period = Builder.getInt32(IsLight ? LightTrips : HeavyTrips);
    PHINode *Left = PHINode::Create(Period->getType(), 2, "pcc.left", Header.begin());
    Builder.SetInsertPoint(Header.getFirstInsertionPt());
    Value *Fewer = Builder.CreateSub(Left, Builder.getInt32(1));
    Instruction *Rarely = ifRarely(Builder, Builder.CreateIsNull(Fewer));
    PHINode *Next = Builder.CreatePHI(Period->getType(), 2);
    Next->addIncoming(Fewer, &Header);
    Next->addIncoming(Period, Rarely->getParent());
    Builder.SetInsertPoint(Rarely);
    callLibrary(Builder, "__pcc_pulse")->setCallingConv(CallingConv::PreserveMost);
    DominatorTree Dominators(F);
    for (BasicBlock *From : predecessors(&Header))
      Left->addIncoming(Dominators.dominates(&Header, From) ? static_cast<Value *>(Next) : Period,
                        From);
  }

  void keepInside(const Touched &Access) {
    auto Objects = objectsOf(*Access.Address);
    auto *Local =
        Objects.size() == 1 ? dyn_cast<AllocaInst>(const_cast<Value *>(Objects[0])) : nullptr;
    if (!Local ||
        (Access.Address->get()->stripInBoundsConstantOffsets() == Local &&
         isa<Constant>(Access.Bytes)) ||
        Local->hasMetadata(LLVMContext::MD_nosanitize))
      return;
    if (!Local->isStaticAlloca() && getUnderlyingObject(*Access.Address, 0) != Local)
      return;
    Builder.SetInsertPoint(cast<Instruction>(Access.Address->getUser()));
    Value *Size = Builder.CreateMul(
        asNumber(Builder, Local->getArraySize()),
        Builder.getInt64(F.getDataLayout().getTypeAllocSize(Local->getAllocatedType())));
    leaveIf(Builder, ordered::liesOutside(Builder, *Access.Address, Access.Bytes, Local, Size));
  }

  /// The shift goes to the start of the array, where it does not delay a subscript.
  Value *shifted(Value *Address, Value *Shift) {
    auto *Step = dyn_cast<GetElementPtrInst>(Address);
    if (!Step)
      return Builder.CreatePtrAdd(Address, Shift);
    return Builder.CreateGEP(Step->getSourceElementType(),
                             shifted(Step->getPointerOperand(), Shift),
                             SmallVector<Value *>(Step->indices()));
  }

  void emit(const Check &Each, bool Shifts) {
    Builder.SetInsertPoint(Each.Before);
    auto Member = [&](uint64_t Offset) {
      return Builder.CreateLoad(
          Builder.getInt64Ty(),
          Builder.CreateInBoundsPtrAdd(
              permitsOf(F), Builder.getInt64(Each.Track * sizeof(__pcc_permit) + Offset)));
    };
    Value *Start = asNumber(Builder, Each.Start), *Bytes = asNumber(Builder, Each.Bytes);
    Value *Offset = Builder.CreateSub(Start, Member(offsetof(__pcc_permit, __low)));
    Value *Room = Member(offsetof(__pcc_permit, __room));
    // The first and the last trip's bytes enclose the others'.
    if (Each.Product)
      Offset = Builder.CreateBinaryIntrinsic(
          Intrinsic::umax, Offset,
          Builder.CreateAdd(Offset, Builder.CreateExtractValue(Each.Product, 0)));
    Value *Misses = Builder.CreateICmpUGE(Offset, Room);
    if (Each.Product)
      Misses = Builder.CreateOr(Builder.CreateExtractValue(Each.Product, 1), Misses);
    if (!fixedSize(Each))
      Misses =
          Builder.CreateOr(Misses, Builder.CreateICmpUGT(Bytes, Builder.CreateSub(Room, Offset)));
    IRBuilder<> Rarely(ifRarely(Builder, Misses));
    if (Each.Product)
      std::tie(Start, Bytes) = extended(Rarely, Start, Bytes, Each.Product);
    __pcc_access How{__pcc_u16(Each.Track), __pcc_u8(Each.Kind), fixedSize(Each) != 0,
                     __pcc_u32(Each.Stride)};
    callLibrary(Rarely, "__pcc_ask_permit", nullptr,
                {permitsOf(F), Rarely.getInt64(bit_cast<uint64_t>(How)), Start, Bytes,
                 Each.Array ? asNumber(Rarely, Each.Array) : Rarely.getInt64(0)})
        ->setCallingConv(CallingConv::PreserveMost);
    if (!Shifts)
      return;
    Value *Shift = Member(offsetof(__pcc_permit, __shift));
    for (Use *Address : Each.Addresses) {
      Builder.SetInsertPoint(cast<Instruction>(Address->getUser()));
      Address->set(shifted(*Address, Shift));
    }
  }

  Function &F;
  ordered::Analyses Known;
  SCEVExpander Expander{Known.Evolution, "pcc.range", /*PreserveLCSSA=*/false};
  const SharedVariables &Shared;
  const SmallPtrSetImpl<Function *> &Switching;
  IRBuilder<> Builder;
  std::vector<Check> Checks;
  SmallVector<Touched> LocalWrites;
  SmallVector<std::pair<BasicBlock *, bool>> Endless;
};

} // namespace

void leaveAtMixedZeros(Function &Copy) {
  for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(Copy))))
    if (IRBuilder<> Builder(I); ordered::mayTie(*I))
      leaveIf(Builder, ordered::isTie(Builder, *I));
}

unsigned Guards::add(Function &Copy, const SharedVariables &Shared,
                     const SmallPtrSetImpl<Function *> &Switching) {
  Guard Tests(Copy, Shared, Switching);
  Tests.plan(Flags, Speculates, TrackCount);
  unsigned Slowdown = Flags & __pcc_tasks_shift ? Tests.slowdown() : 1;
  Tests.emit(Flags & __pcc_tasks_shift);
  leaveAtMixedZeros(Copy);
  return Slowdown;
}

} // namespace pcc::tasks
