#include "Ordered/Memory.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/Analysis/AliasAnalysis.h"

#include <numeric>

using namespace llvm;

namespace pcc::ordered {

/// Offsets and sizes under this cannot overflow when they are added.
constexpr unsigned SmallBits = 48;

static std::optional<int64_t> smallConstant(const SCEV *S) {
  const auto *Known = dyn_cast<SCEVConstant>(S);
  return Known && Known->getAPInt().isSignedIntN(SmallBits)
             ? std::optional(Known->getAPInt().getSExtValue())
             : std::nullopt;
}

int64_t constantPart(const SCEV *S) {
  if (isa<SCEVAddRecExpr, SCEVAddExpr>(S))
    return std::accumulate(S->operands().begin(),
                           isa<SCEVAddExpr>(S) ? S->operands().end() : S->operands().begin() + 1,
                           int64_t(0),
                           [](int64_t Sum, const SCEV *Term) { return Sum + constantPart(Term); });
  return smallConstant(S).value_or(0);
}

static uint64_t strideOf(const SCEV *S, ScalarEvolution &Evolution) {
  if (std::optional<int64_t> Known = smallConstant(S))
    return std::abs(*Known);
  if (isa<SCEVMulExpr>(S) && smallConstant(S->operands().front()))
    return strideOf(S->operands().front(), Evolution);
  if (!isa<SCEVAddRecExpr, SCEVAddExpr>(S))
    return uint64_t(1) << std::min(Evolution.getMinTrailingZeros(S), SmallBits);
  uint64_t Stride = 0;
  for (const SCEV *Term : S->operands())
    Stride = std::gcd(Stride, strideOf(Term, Evolution));
  return Stride;
}

static std::optional<int64_t> sizeOf(const Access &A) {
  const auto *Bytes = dyn_cast_or_null<ConstantInt>(A.Bytes);
  return Bytes && Bytes->getValue().isIntN(SmallBits) ? std::optional(Bytes->getSExtValue())
                                                      : std::nullopt;
}

static SmallVector<const Value *, 1> rootsOf(const Iteration &Copy, const Value *Pointer) {
  SmallVector<const Value *, 1> Inside, Roots;
  getUnderlyingObjects(Pointer, Inside, nullptr, 0);
  for (const Value *Each : Inside)
    if (const Input *Given = Copy.inputAt(Each); Given && Given->How == Input::AsIs)
      getUnderlyingObjects(Given->Host, Roots, nullptr, 0);
    else
      Roots.push_back(Each);
  // Two files may know one variable by different names.
  auto MayBeAlias = [&](const Value *Root) {
    const auto *Global = dyn_cast<GlobalVariable>(Root);
    return Global && Global->isDeclaration() && !Global->isConstant() && !Copy.Files.empty();
  };
  if (!all_of(Roots, isIdentifiedObject) || any_of(Roots, MayBeAlias))
    Roots.clear();
  return Roots;
}

static void describe(Access &A, Analyses &Known) {
  ScalarEvolution &Evolution = Known.Evolution;
  const SCEV *Address = Evolution.getSCEV(A.Pointer),
             *Offset = Evolution.removePointerBase(Address);
  A.Base = Evolution.getPointerBase(Address);
  A.HasFixedBase = Evolution.isLoopInvariant(A.Base, &Known.top());
  A.Offset = constantPart(Offset);
  A.Rest = Evolution.getMinusSCEV(Offset, Evolution.getConstant(Offset->getType(), A.Offset, true));
  A.Stride = strideOf(A.Rest, Evolution);
  // An index of 32 bits has a range too, but one that says nothing.
  constexpr unsigned TellingBits = 31;
  ConstantRange Range = Evolution.getSignedRange(Offset);
  if (auto Size = sizeOf(A); Size && Range.getMinSignedBits() <= TellingBits)
    A.Bounds = {Range.getSignedMin().getSExtValue(), Range.getSignedMax().getSExtValue() + *Size};
}

/// If they have the same base: they lie in different ranges, or are different members of elements.
static bool offsetsAreApart(const Access &A, const Access &B) {
  if (A.Bounds && B.Bounds &&
      (A.Bounds->second <= B.Bounds->first || B.Bounds->second <= A.Bounds->first))
    return true;
  auto Stride = int64_t(std::gcd(A.Stride, B.Stride));
  auto SizeA = sizeOf(A), SizeB = sizeOf(B);
  if (!Stride || !SizeA || !SizeB)
    return false;
  int64_t Distance = mod(B.Offset - A.Offset, Stride);
  return *SizeA <= Distance && Distance + *SizeB <= Stride;
}

bool areApart(const Access &A, const Access &B) {
  if (A.Base == B.Base && (A.HasFixedBase || (A.IsInOwnNode && B.IsInOwnNode)))
    return offsetsAreApart(A, B);
  return !A.Roots.empty() && !B.Roots.empty() &&
         none_of(A.Roots, [&](const Value *Root) { return is_contained(B.Roots, Root); });
}

bool meetOnlyInOneTrip(const Access &A, const Access &B, const Loop &Top) {
  auto IsInner = [&](const Loop *L) { return L->contains(A.At) || L->contains(B.At); };
  const auto *Steps = dyn_cast<SCEVAddRecExpr>(A.Rest);
  if (A.Base != B.Base || !A.HasFixedBase || A.Rest != B.Rest || !Steps ||
      Steps->getLoop() != &Top || !Steps->isAffine() || any_of(Top, IsInner))
    return false;
  auto Step = smallConstant(Steps->getOperand(1)), SizeA = sizeOf(A), SizeB = sizeOf(B);
  return Step && SizeA && SizeB &&
         std::max(A.Offset + *SizeA, B.Offset + *SizeB) - std::min(A.Offset, B.Offset) <=
             std::abs(*Step);
}

static bool seemToMeet(const Access &A, const Access &B) {
  // Further apart, two offsets are more likely those of two members than of one array.
  constexpr int64_t Near = 256;
  if (offsetsAreApart(A, B))
    return false;
  if ((A.Bounds && B.Bounds) || A.Rest == B.Rest)
    return true;
  for (auto [Cell, Other] : {std::pair(&A, &B), std::pair(&B, &A)})
    if (Cell->isCell())
      return std::abs(Cell->Offset - Other->Offset) < sizeOf(*Other).value_or(Near);
  return std::abs(A.Offset - B.Offset) < Near ||
         (isa<SCEVAddRecExpr>(A.Rest) && isa<SCEVAddRecExpr>(B.Rest));
}

namespace {

/// What an address varies with.
struct Motion {
  Motion(const SCEV *Address, Analyses &Known) { add(Address, Known); }

  void add(const SCEV *Address, Analyses &Known) {
    SCEVExprContains(Address, [&](const SCEV *Part) {
      if (const auto *Steps = dyn_cast<SCEVAddRecExpr>(Part))
        (Steps->getLoop() == &Known.top() ? WithCounter : WithInnerCounter) = true;
      else if (Known.Evolution.isLoopInvariant(Part, &Known.top()))
        return false;
      else if (const auto *Unknown = dyn_cast<SCEVUnknown>(Part))
        add(Unknown->getValue(), Known);
      MayRepeat |= isa<SCEVUDivExpr, SCEVMinMaxExpr>(Part);
      return false;
    });
  }

  /// The rest of a vectorized or unrolled loop starts at a merge. Scalar evolution also gives up on
  /// shifts and masks, and on inner counters that do not just add.
  void add(Value *V, Analyses &Known) {
    auto *I = cast<Instruction>(V);
    bool IsMerge = isa<PHINode>(I) && I->getParent() != Known.top().getHeader();
    bool IsPlainMerge = IsMerge && !Known.Loops.isLoopHeader(I->getParent());
    if (!Merges.insert(I).second)
      return;
    if (IsPlainMerge) {
      for (Value *Each : I->operands())
        add(Known.Evolution.getSCEV(Each), Known);
      return;
    }
    Data.push_back(V);
    Repeats &= isSameInEachTrip(*I, Known);
  }

  /// Whether inner counters and constants alone decide it.
  static bool isSameInEachTrip(Instruction &Start, Analyses &Known) {
    SmallSetVector<Value *, 16> Sources;
    Sources.insert(&Start);
    for (size_t Next = 0; Next < Sources.size(); ++Next) {
      auto *I = dyn_cast<Instruction>(Sources[Next]);
      if (!I || !Known.top().contains(I))
        continue;
      if (I->mayReadFromMemory() || (isa<PHINode>(I) && I->getParent() == Known.top().getHeader()))
        return false;
      Sources.insert_range(I->operand_values());
    }
    return true;
  }

  bool Repeats = true; ///< All its `Data` is like that.
  SmallPtrSet<const Value *, 2> Merges;
  bool WithCounter = false, WithInnerCounter = false, MayRepeat = false;
  SmallVector<Value *, 2> Data;
};

} // namespace

/// Where the first iteration of each inner loop is.
static const SCEV *startOfRow(const SCEV *S, const Loop &Top) {
  for (const SCEVAddRecExpr *Steps = nullptr;
       (Steps = dyn_cast<SCEVAddRecExpr>(S)) && Steps->getLoop() != &Top;)
    S = Steps->getStart();
  return S;
}

static bool staysInIteration(const Access &Write, const Access &Read, Analyses &Known) {
  const SCEV *Row = startOfRow(Write.Rest, Known.top());
  const auto *Steps = dyn_cast<SCEVAddRecExpr>(Row);
  const auto *Others = dyn_cast<SCEVAddRecExpr>(startOfRow(Read.Rest, Known.top()));
  if (!Steps || !Others)
    return Read.Rest == Write.Rest && Read.Offset == Write.Offset;
  auto Step = smallConstant(Steps->getStepRecurrence(Known.Evolution));
  // The inner loops of one row may start at different places in it.
  return Steps == Others && (!Step || std::abs(Write.Offset - Read.Offset) < std::abs(*Step));
}

static bool hasOwnRow(const Access &A, Analyses &Known) {
  ScalarEvolution &Evolution = Known.Evolution;
  Motion Varies(Evolution.getSCEV(A.Pointer), Known);
  auto IsOwn = [&](Value *V) {
    auto *Load = dyn_cast<LoadInst>(V);
    if (!Load)
      return isa<PHINode>(V) && cast<PHINode>(V)->getParent() == Known.top().getHeader();
    Motion Cell(Evolution.getSCEV(Load->getPointerOperand()), Known);
    return Cell.WithCounter && !Cell.WithInnerCounter && Cell.Data.empty();
  };
  return !Varies.Data.empty() && all_of(Varies.Data, IsOwn) &&
         (!A.HasFixedBase || Varies.WithInnerCounter);
}

static Group::Pattern patternOf(const Group &G, Analyses &Known, bool IsRewound) {
  if (any_of(G.Members, [](const Access *A) { return !isa<LoadInst, StoreInst>(A->At); }))
    return Group::Other;
  if (IsRewound && G.Members.front()->Writes)
    return Group::Scratch;
  auto MotionOf = [&](const Access *A) {
    return Motion(Known.Evolution.getSCEV(A->Pointer), Known);
  };
  if (all_of(G.Members, [&](const Access *A) {
        Motion Varies = MotionOf(A);
        return Varies.WithCounter && !Varies.MayRepeat && Varies.Data.empty();
      })) {
    for (const Access *Write : G.Members)
      for (const Access *Read : G.Members)
        if (Write->Writes && !Read->Writes && !offsetsAreApart(*Write, *Read) &&
            !staysInIteration(*Write, *Read, Known))
          return Group::Other;
    return Group::Moving;
  }
  if (all_of(G.Members, [&](const Access *A) { return hasOwnRow(*A, Known); }))
    return Group::Indirect;
  const Access &First = *G.Members.front();
  Motion Varies = MotionOf(&First);
  auto Follows = [&](const Access *A) {
    return A->Writes || !First.isCell() || any_of(G.Members, [&](const Access *Write) {
             return Write->Writes && Known.Dominators.dominates(Write->At, A->At);
           });
  };
  return First.Writes && !Varies.WithCounter && Varies.Repeats && all_of(G.Members, Follows)
             ? Group::Scratch
             : Group::Other;
}

static bool isConstant(const Access &A) {
  return !A.Writes && !A.Roots.empty() && all_of(A.Roots, [](const Value *Root) {
    const auto *Global = dyn_cast<GlobalVariable>(Root);
    return Global && Global->isConstant();
  });
}

static bool isInOwnNode(const Access &A, const Iteration &Copy) {
  const auto *Base = dyn_cast<SCEVUnknown>(A.Base);
  auto Found = Copy.Nodes.find(Base ? Base->getValue() : nullptr);
  return Found != Copy.Nodes.end() && A.Bounds && Found->second.Low <= A.Bounds->first &&
         A.Bounds->second <= Found->second.High;
}

/// A reverse post-order may put the body of a loop that is tested at its top behind its exit.
static void listBlocks(const Loop *Around, ArrayRef<BasicBlock *> Order, const LoopInfo &Loops,
                       SmallVectorImpl<BasicBlock *> &Listed) {
  for (BasicBlock *Block : Order)
    if (const Loop *Own = Loops.getLoopFor(Block); Own == Around)
      Listed.push_back(Block);
    else if (Own && Own->getParentLoop() == Around && Own->getHeader() == Block)
      listBlocks(Own, Order, Loops, Listed);
}

Memory::Memory(const Iteration &Copy, Analyses &Known, const Locals &Own) {
  Objects Names(Copy);
  SmallVector<BasicBlock *> Blocks;
  listBlocks(nullptr, to_vector(ReversePostOrderTraversal(&Copy.code())), Known.Loops, Blocks);
  for (BasicBlock *Block : Blocks)
    for (Instruction &I : *Block)
      for (const Reach &Each : reachOf(Copy, I)) {
        if (Own.holds(Each.Pointer))
          continue;
        Access A{};
        static_cast<Reach &>(A) = Each;
        A.At = &I;
        A.Object = Names.placeOf(Each.Pointer).Object;
        A.Roots = rootsOf(Copy, A.Pointer);
        if (!isConstant(A))
          describe(Accesses.emplace_back(A), Known);
      }

  for (Access &A : Accesses)
    A.IsInOwnNode = isInOwnNode(A, Copy);

  const BasicBlock *Entry = &Copy.code().getEntryBlock();
  IntEqClasses Meeting(Accesses.size());
  for (auto [Index, A] : enumerate(Accesses))
    for (auto [Other, B] : enumerate(Accesses))
      if (A.Writes && A.Object == B.Object && B.At->getParent() != Entry &&
          (Names.isRewound(A.Object) || seemToMeet(A, B)))
        Meeting.join(Index, Other);
  Meeting.compress();
  Groups.resize(Meeting.getNumClasses());
  for (auto [Index, A] : enumerate(Accesses)) {
    Group &G = Groups[A.Group = Meeting[Index]];
    G.Members.push_back(&A);
    (A.Writes ? G.IsWritten : G.IsRead) = true;
  }
  for (Group &G : Groups)
    if (G.IsWritten)
      G.Seems = patternOf(G, Known, Names.isRewound(G.Members.front()->Object));
}

} // namespace pcc::ordered
