// Records the hull of each track at the least cost: once for a loop whose addresses advance evenly,
// and once for all arrays that share their subscripts.
#include "Ordered/Gathers.h"
#include "Ordered/Walks.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace pcc::ordered {
namespace {

enum Side { Low, High };

/// An offset that one side of a hull must reach, and where it is known.
struct Probe {
  Instruction *At;
  const SCEV *Varying;
  int64_t Constant;
};

/// The probes of one side of one track, for the accesses that count from one base.
struct Bound {
  unsigned Track;
  Side Of;
  Value *Base;
  SmallVector<Probe> Probes = {};
  AllocaInst *Extreme = nullptr;
  SmallVector<AllocaInst *, 1> Lanes = {}; ///< A gather's further extremes, as vectors.
  int64_t Scale = 1, Bias = 0; ///< From the extreme of the probes to that of the offsets.
  bool IsGather = false;       ///< Then the extreme is the greatest subscript, read as unsigned.
};

class Recorder {
public:
  explicit Recorder(Stage &Into)
      : Into(Into), Known(Into.Code), Evolution(Known.Evolution), Expander(Evolution, "hull"),
        Builder(Into.Code.getContext()) {
    Expander.disableCanonicalMode();
  }

  void record() {
    SmallVector<CallInst *> Markers;
    for (BasicBlock *Block : ReversePostOrderTraversal(&Into.Code))
      for (Instruction &I : *Block)
        if (isCallTo(I, Touched))
          Markers.push_back(cast<CallInst>(&I));
    for (CallInst *Marker : Markers)
      collect(*Marker);
    for (Bound &Each : Bounds)
      accumulate(Each);
    SmallVector<std::pair<Instruction *, Value *>> Polls;
    if (Into.runsAhead())
      Polls = findPolls();
    Expander.clear();
    storeHulls(Into.Return->getTerminator());
    addPolls(Polls);
    // The commit's own markers also say where an address must be allowed.
    if (Into.runsAhead())
      for (CallInst *Marker : Markers)
        Marker->eraseFromParent();
  }

private:
  const SCEV *backedges(const Loop &L) {
    const SCEV *Count = L.getLoopLatch() && L.getExitingBlock() == L.getLoopLatch()
                            ? Evolution.getBackedgeTakenCount(&L)
                            : Evolution.getCouldNotCompute();
    if (isa<SCEVCouldNotCompute>(Count) || Count->getType()->getIntegerBitWidth() > 64)
      return nullptr;
    return Evolution.getNoopOrZeroExtend(Count, Builder.getInt64Ty());
  }

  /// An unrolled loop's count is a quotient, which its step would only multiply again.
  const SCEV *distance(const SCEV *Step, const SCEV *Count) {
    const auto *Quotient = dyn_cast<SCEVUDivExpr>(Count);
    const auto *Divisor = Quotient ? dyn_cast<SCEVConstant>(Quotient->getRHS()) : nullptr;
    const auto *Known = dyn_cast<SCEVConstant>(Step);
    if (!Divisor || !Known || !Divisor->getAPInt().isPowerOf2())
      return Evolution.getMulExpr(Step, Count);
    unsigned Shift = Divisor->getAPInt().logBase2();
    if (Known->getAPInt().countr_zero() < Shift ||
        Evolution.getMinTrailingZeros(Quotient->getLHS()) < Shift)
      return Evolution.getMulExpr(Step, Count);
    return Evolution.getMulExpr(Evolution.getConstant(Known->getAPInt().ashr(Shift)),
                                Quotient->getLHS());
  }

  /// The values, before the loop, of which one is the offset's extreme in it. Empty if unknown.
  SmallVector<const SCEV *, 2> extremesOver(const Loop &L, const SCEV *Offset, Side Of) {
    if (Evolution.isLoopInvariant(Offset, &L))
      return {Offset};
    const auto *Steps = dyn_cast<SCEVAddRecExpr>(Offset);
    const SCEV *Count = backedges(L);
    if (!Steps || Steps->getLoop() != &L || !Steps->isAffine() || !Count)
      return {};
    const SCEV *Step = Steps->getStepRecurrence(Evolution), *First = Steps->getStart();
    const SCEV *Last = Evolution.getAddExpr(First, distance(Step, Count));
    if (Evolution.isKnownNonNegative(Step) || Evolution.isKnownNonPositive(Step))
      return {Evolution.isKnownNonNegative(Step) == (Of == Low) ? First : Last};
    return {First, Last};
  }

  /// Past an exit a count or a step may be anything, and their product may wrap. Such a block is
  /// dropped, but its hull must still show which part of a window to clear.
  bool mayMissWrites(const Bound &Of, const Loop &L, const SCEV *Offset) {
    if (Into.Loop.tracks().All[Of.Track].__window < 0 || Evolution.isLoopInvariant(Offset, &L))
      return false;
    constexpr unsigned StepBits = 24;
    const SCEV *Step = cast<SCEVAddRecExpr>(Offset)->getStepRecurrence(Evolution);
    // An innermost loop's count is tested before it starts, and a block has few trips.
    return Evolution.getSignedRange(Step).getMinSignedBits() > StepBits ||
           !(L.isInnermost() || L.isOutermost() || Evolution.getSmallConstantMaxTripCount(&L));
  }

  /// Outside a test of a counter, the hull could take in a neighbour that the access never reaches.
  bool dependsOnCounter(const BasicBlock *Block, const Loop &L) {
    auto IsCounter = [&](Value *V) {
      return Evolution.isSCEVable(V->getType()) &&
             Evolution.containsAddRecurrence(Evolution.getSCEV(V));
    };
    SmallSetVector<Value *, 8> Tests;
    for (const DomTreeNode *Node = Known.Dominators.getNode(Block);
         Node->getBlock() != L.getHeader();)
      if (Instruction *End = (Node = Node->getIDom())->getBlock()->getTerminator();
          End->getNumSuccessors() > 1 && !Known.PostDominators.dominates(Block, End->getParent()) &&
          Known.Loops.getLoopFor(End->getParent()) == &L)
        Tests.insert(End->getOperand(0));
    for (size_t Next = 0; Next < Tests.size(); ++Next) {
      auto *Test = dyn_cast<Instruction>(Tests[Next]);
      if (Test && isa<ICmpInst>(Test) ? any_of(Test->operands(), IsCounter)
                                      : IsCounter(Tests[Next]))
        return true;
      if (Test && isa<BinaryOperator, SelectInst, FreezeInst>(Test) &&
          Test->getType()->isIntegerTy(1))
        Tests.insert_range(Test->operand_values());
    }
    return false;
  }

  /// Returns false if the offset must be probed inside the loop.
  bool addOutside(Bound &To, const SCEV *Offset, BasicBlock *Block, const Loop &L) {
    // Only an exact hull shows which part of a window to clear, wherever the stage has stopped.
    bool MayBeWider = Into.runsAhead() && Into.Loop.tracks().All[To.Track].__window < 0;
    if (!dominatesLatches(Known.Dominators, Block, L) &&
        (!MayBeWider || L.isOutermost() || dependsOnCounter(Block, L)))
      return false;
    Instruction *Before = L.getLoopPreheader()->getTerminator();
    SmallVector<std::pair<Instruction *, const SCEV *>, 2> Places;
    for (const SCEV *Extreme : extremesOver(L, Offset, To.Of))
      Places.emplace_back(Before, Extreme);
    if (!Places.empty() && mayMissWrites(To, L, Offset))
      return false;
    if (auto Walk = Places.empty() && MayBeWider ? endsOfWalk(Offset, L, Known) : std::nullopt) {
      if (To.Of == Low)
        Places.emplace_back(Before, Walk->First);
      for (auto [Exit, Last] : To.Of == High ? Walk->Lasts : decltype(Walk->Lasts)())
        Places.emplace_back(&*Exit->getFirstInsertionPt(), Last);
    }
    if (Places.empty() || !all_of(Places, [&](auto Each) {
          return Expander.isSafeToExpandAt(Each.second, Each.first);
        }))
      return false;
    for (auto [At, Extreme] : Places)
      add(To, Extreme, At);
    return true;
  }

  void add(Bound &To, const SCEV *Offset, Instruction *At) {
    if (const Loop *L = Known.Loops.getLoopFor(At->getParent());
        L && L->getLoopPreheader() && addOutside(To, Offset, At->getParent(), *L))
      return;
    int64_t Constant = constantPart(Offset);
    const SCEV *Varying =
        Evolution.getMinusSCEV(Offset, Evolution.getConstant(Offset->getType(), Constant, true));
    auto *Twin = find_if(To.Probes, [&](const Probe &Other) {
      return Other.At->getParent() == At->getParent() && Other.Varying == Varying;
    });
    if (Twin == To.Probes.end()) {
      To.Probes.push_back({At, Varying, Constant});
      return;
    }
    Twin->At = At->comesBefore(Twin->At) ? At : Twin->At;
    Twin->Constant =
        To.Of == Low ? std::min(Twin->Constant, Constant) : std::max(Twin->Constant, Constant);
  }

  void collect(CallInst &Marker) {
    unsigned Track = cast<ConstantInt>(Marker.getArgOperand(2))->getZExtValue();
    const SCEV *Address = Evolution.getSCEV(Marker.getArgOperand(0));
    const SCEV *Offset = Evolution.removePointerBase(Address);
    const SCEV *Bytes = Evolution.getSCEV(Marker.getArgOperand(1));
    const auto *Root = dyn_cast<SCEVUnknown>(Evolution.getPointerBase(Address));
    Value *Base =
        Root && Evolution.isLoopInvariant(Root, &Known.top()) ? Root->getValue() : nullptr;
    Builder.SetInsertPoint(&Marker);
    if (!Base) {
      Offset =
          Evolution.getSCEV(Builder.CreatePtrToInt(Marker.getArgOperand(0), Builder.getInt64Ty()));
    }
    if (!Expander.isSafeToExpand(Offset) || !Expander.isSafeToExpand(Bytes) ||
        SCEVExprContains(Offset, [&](const SCEV *Part) { return isSpent(Part, Marker); })) {
      Base = nullptr;
      Offset = Evolution.getUnknown(
          Builder.CreatePtrToInt(Marker.getArgOperand(0), Builder.getInt64Ty()));
      Bytes = Evolution.getUnknown(Marker.getArgOperand(1));
    }
    for (Side Of : {Low, High}) {
      auto Found = find_if(Bounds, [&](const Bound &Each) {
        return Each.Track == Track && Each.Of == Of && Each.Base == Base;
      });
      add(Found == Bounds.end() ? Bounds.emplace_back(Bound{Track, Of, Base}) : *Found,
          Of == Low ? Offset : Evolution.getAddExpr(Offset, Bytes), &Marker);
    }
  }

  /// Whether it is the counter of a loop that has ended.
  static bool isSpent(const SCEV *S, const Instruction &At) {
    const auto *Steps = dyn_cast<SCEVAddRecExpr>(S);
    return Steps && !Steps->getLoop()->contains(&At);
  }

  static Intrinsic::ID wider(Side Of) { return Of == Low ? Intrinsic::smin : Intrinsic::smax; }

  /// If all probes are small subscripts of one array, they are compared as they are.
  static void factor(Bound &Own) {
    constexpr int64_t LargestScale = 256;
    Own.Bias = Own.Probes.front().Constant;
    for (Probe &Each : Own.Probes)
      Each.Constant -= Own.Bias;
    auto ScaleOf = [](const Probe &Each) -> int64_t {
      const auto *Product = dyn_cast<SCEVMulExpr>(Each.Varying);
      if (!Product || Product->getNumOperands() != 2 || Each.Constant)
        return 1;
      const auto *Scale = dyn_cast<SCEVConstant>(Product->getOperand(0));
      const auto *Subscript = dyn_cast<SCEVIntegralCastExpr>(Product->getOperand(1));
      bool IsSmall = Scale && Scale->getAPInt().ule(LargestScale) && Subscript &&
                     Subscript->getOperand()->getType()->getScalarSizeInBits() <= 32;
      return IsSmall ? Scale->getAPInt().getSExtValue() : 1;
    };
    if (!all_equal(map_range(Own.Probes, ScaleOf)) ||
        (Own.Scale = ScaleOf(Own.Probes.front())) == 1)
      return;
    for (Probe &Each : Own.Probes)
      Each.Varying = cast<SCEVMulExpr>(Each.Varying)->getOperand(1);
  }

  /// Subscripts from a table are hardly ever negative, so the hull may as well start at element 0.
  /// One comparison then serves both of its sides.
  bool isGather(const Bound &Own) {
    return Into.runsAhead() && !Into.Loop.tracks().All[Own.Track].__writes && Own.Base &&
           Own.Scale > 1 && all_of(Own.Probes, [&](const Probe &Each) {
             return loadOfSubscript(Each.Varying) &&
                    Known.Loops.getLoopDepth(Each.At->getParent()) > 1;
           });
  }

  Value *extremeOf(const Bound &Own) {
    Value *Found = Builder.CreateLoad(Builder.getInt64Ty(), Own.Extreme);
    if (!Own.IsGather)
      return Found;
    for (AllocaInst *Each : Own.Lanes) {
      Value *Greatest =
          Builder.CreateIntMaxReduce(Builder.CreateLoad(Each->getAllocatedType(), Each));
      Found = Builder.CreateBinaryIntrinsic(Intrinsic::umax, Found,
                                            Builder.CreateSExt(Greatest, Found->getType()));
    }
    return Builder.CreateSelect(Builder.CreateIsNeg(Found),
                                Builder.getInt64(Own.Of == Low ? INT32_MIN : INT32_MAX),
                                Own.Of == Low ? Builder.getInt64(0) : Found);
  }

  void widen(AllocaInst *Extreme, Intrinsic::ID How, Value *Offset) {
    Value *Old = Builder.CreateLoad(Offset->getType(), Extreme);
    Builder.CreateStore(Builder.CreateBinaryIntrinsic(How, Old, Offset), Extreme);
  }

  /// Compares neighbouring subscripts at once. Returns those that need no probe of their own.
  SmallPtrSet<const LoadInst *, 8> accumulateRuns(Bound &Own) {
    SmallPtrSet<const LoadInst *, 8> Covered;
    auto Loads =
        map_to_vector(Own.Probes, [](auto &Each) { return loadOfSubscript(Each.Varying); });
    for (const Run &Each : runsAmong(Loads, Into, Evolution)) {
      Value *Subscripts = Each.reload(Builder);
      auto *Found = find_if(Own.Lanes, [&](const AllocaInst *Lanes) {
        return Lanes->getAllocatedType() == Subscripts->getType();
      });
      if (Found == Own.Lanes.end())
        Found =
            &Own.Lanes.emplace_back(Into.variable(Constant::getNullValue(Subscripts->getType())));
      widen(*Found, Intrinsic::umax, Subscripts);
      Covered.insert_range(Each.Loads);
    }
    return Covered;
  }

  /// The loops that share a row, as an unrolled one and its remainder do, need only one probe for
  /// its start.
  void joinRowStarts(SmallVectorImpl<Probe> &Probes) {
    constexpr unsigned RowBits = 48;
    for (Probe *Start = Probes.begin(); Start != Probes.end(); ++Start)
      for (Probe *Other = Probes.end();
           isa<SCEVPtrToIntExpr>(Start->Varying) && --Other != Start;) {
        Instruction *Both = Known.Dominators.findNearestCommonDominator(Start->At, Other->At);
        const SCEV *Behind = Evolution.getMinusSCEV(Other->Varying, Start->Varying);
        if (Other->Constant < Start->Constant ||
            !Evolution.getUnsignedRangeMax(Behind).isIntN(RowBits) ||
            Known.Loops.getLoopFor(Other->At->getParent()) !=
                Known.Loops.getLoopFor(Start->At->getParent()) ||
            !Expander.isSafeToExpandAt(Start->Varying, Both))
          continue;
        Start->At = Both;
        Probes.erase(Other);
      }
  }

  void accumulate(Bound &Own) {
    // Beyond any address, with room to scale it.
    constexpr int64_t Far = int64_t(1) << 54;
    if (!Own.Base && Own.Of == Low && Into.runsAhead() &&
        !Into.Loop.tracks().All[Own.Track].__writes)
      joinRowStarts(Own.Probes);
    factor(Own);
    Own.IsGather = isGather(Own);
    // Even if the stage stops between two accesses, a window's hull must hold the earlier one.
    auto Covers = [](const Probe &A, const Probe &B) {
      return A.At->getParent() == B.At->getParent() && !B.At->comesBefore(A.At) &&
             A.Varying == B.Varying && A.Constant == B.Constant;
    };
    for (const Bound &Other : Bounds)
      if (Other.Extreme && Other.IsGather == Own.IsGather && (Own.IsGather || Other.Of == Own.Of) &&
          equal(Other.Probes, Own.Probes, Covers)) {
        Own.Extreme = Other.Extreme;
        Own.Lanes = Other.Lanes;
        return;
      }
    Own.Extreme = Into.variable(Builder.getInt64(Own.IsGather ? 0 : Own.Of == Low ? Far : -Far));
    auto Covered = Own.IsGather ? accumulateRuns(Own) : SmallPtrSet<const LoadInst *, 8>();
    for (const Probe &Each : Own.Probes) {
      if (Covered.contains(loadOfSubscript(Each.Varying)))
        continue;
      Value *Offset = Expander.expandCodeFor(Each.Varying, Builder.getInt64Ty(), Each.At);
      Builder.SetInsertPoint(Each.At);
      widen(Own.Extreme, Own.IsGather ? Intrinsic::umax : wider(Own.Of),
            Builder.CreateAdd(Offset, Builder.getInt64(Each.Constant)));
    }
  }

  void storeHulls(Instruction *Before) {
    Builder.SetInsertPoint(Before);
    MapVector<uint64_t, Value *> Fields;
    for (const Bound &Each : Bounds) {
      Value *Edge = extremeOf(Each);
      Edge = Builder.CreateAdd(Builder.CreateMul(Edge, Builder.getInt64(Each.Scale)),
                               Builder.getInt64(Each.Bias));
      if (Each.Base)
        Edge = Builder.CreateAdd(Edge, Builder.CreatePtrToInt(Each.Base, Edge->getType()));
      Value *&Field =
          Fields[offsetof(__pcc_block, __hulls) + Each.Track * sizeof(__pcc_span) +
                 (Each.Of == Low ? offsetof(__pcc_span, __low) : offsetof(__pcc_span, __high))];
      Field = Field ? Builder.CreateBinaryIntrinsic(wider(Each.Of), Field, Edge) : Edge;
    }
    for (auto [Offset, Edge] : Fields)
      Into.store(Builder, Offset, Edge);
  }

  /// Where to take how much fuel. A counted innermost loop pays in advance, and stays as it is.
  SmallVector<std::pair<Instruction *, Value *>> findPolls() {
    constexpr unsigned ShortLoop = 1024;
    constexpr uint64_t MostCharged = uint64_t(1) << 32;
    SmallVector<std::pair<Instruction *, Value *>> Polls;
    auto Nest = Known.top().getLoopsInPreorder();
    for (Loop *L : drop_begin(Nest)) {
      if (unsigned Most = Evolution.getSmallConstantMaxTripCount(L); Most && Most <= ShortLoop)
        continue;
      const SCEV *Count = L->isInnermost() && L->getLoopPreheader() ? backedges(*L) : nullptr;
      Instruction *Before = Count ? L->getLoopPreheader()->getTerminator() : nullptr;
      if (!Count || !Expander.isSafeToExpandAt(Count, Before)) {
        Polls.emplace_back(&*L->getHeader()->getFirstInsertionPt(), Builder.getInt64(1));
        continue;
      }
      APInt Most = Evolution.getUnsignedRangeMax(Evolution.applyLoopGuards(Count, L));
      if (Most.ult(ShortLoop))
        continue;
      if (Most.ugt(MostCharged))
        Count = Evolution.getUMinExpr(Count, Evolution.getConstant(Count->getType(), MostCharged));
      Polls.emplace_back(Before, Expander.expandCodeFor(Count, Count->getType(), Before));
    }
    return Polls;
  }

  /// The head is meant to be cheap, so it gets its fuel once.
  void addPolls(ArrayRef<std::pair<Instruction *, Value *>> Polls) {
    constexpr int64_t Longest = 1 << 26;
    Value *Tank = Builder.getInt64(Into.Number == __pcc_head ? Longest : 1 << 16);
    AllocaInst *Fuel = Into.variable(Tank);
    for (auto [Before, Charge] : Polls) {
      Builder.SetInsertPoint(Before);
      Value *Left = Builder.CreateSub(Builder.CreateLoad(Tank->getType(), Fuel), Charge);
      Builder.CreateStore(Left, Fuel);
      if (Into.Number == __pcc_head) {
        leaveIf(Builder, Builder.CreateIsNeg(Left), __pcc_full);
        continue;
      }
      storeHulls(ifRarely(Builder, Builder.CreateIsNeg(Left)));
      leaveIf(Builder, Builder.CreateICmpSLT(Left, Builder.getInt64(-Longest)), __pcc_full);
      poll(Builder, Into.Code.getArg(0));
      Builder.CreateStore(Tank, Fuel);
    }
  }

  Stage &Into;
  Analyses Known;
  ScalarEvolution &Evolution;
  SCEVExpander Expander;
  IRBuilder<> Builder;
  std::deque<Bound> Bounds;
};

} // namespace

void recordHulls(Stage &Into) { Recorder(Into).record(); }

} // namespace pcc::ordered
