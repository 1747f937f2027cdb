#include "Effects/Cleanup.h"
#include "Legality/Scalars/Flow.h"
#include "Legality/Threading.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace pcc {

std::optional<StringRef> accumulation(Instruction &I, const Value *Accumulator, unsigned Bits) {
  if (count(I.operands(), Accumulator) != 1 || I.getType()->isVectorTy())
    return std::nullopt;
  auto If = [](bool Holds, StringRef Combiner) {
    return Holds ? std::optional(Combiner) : std::nullopt;
  };
  bool First = I.getOperand(0) == Accumulator;
  switch (I.getOpcode()) {
  case Instruction::Add:
  case Instruction::FAdd:
    return "add";
  case Instruction::Sub:
  case Instruction::FSub:
    return If(First, "add");
  case Instruction::Mul:
  case Instruction::FMul:
    return "mul";
  case Instruction::And:
    return "and";
  case Instruction::Or:
    return "or";
  case Instruction::Xor:
    return "xor";
  case Instruction::Trunc:
  case Instruction::SExt:
  case Instruction::ZExt:
  case Instruction::FPExt:
  case Instruction::FPTrunc:
    return If(I.getType()->getScalarSizeInBits() >= Bits, "");
  default:
    return If(match(&I, m_Intrinsic<Intrinsic::fmuladd>()) && I.getOperand(2) == Accumulator,
              "add");
  }
}

static bool isScalarMath(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call && isMathCall(*Call) &&
         none_of(Call->args(), [](const Use &U) { return U->getType()->isPointerTy(); });
}

/// Whether nothing is written on any path from First to Second.
static bool quietBetween(const Instruction &First, const Instruction &Second) {
  constexpr unsigned MostSteps = 500;
  SmallSetVector<const Instruction *, 32> Seen;
  Seen.insert(&Second);
  for (unsigned Index = 0; Index < Seen.size(); ++Index) {
    const Instruction *I = Seen[Index];
    if (I == &First)
      continue;
    if (Index > MostSteps || I->getParent()->isEntryBlock() ||
        (I->mayWriteToMemory() && !isObservation(I) && !isScalarMath(*I)))
      return false;
    if (I->getPrevNode())
      Seen.insert(I->getPrevNode());
    else
      for (const BasicBlock *Before : predecessors(I->getParent()))
        Seen.insert(Before->getTerminator());
  }
  return true;
}

/// Whether `Later` computes once more what `Earlier` did.
static bool repeats(const Value *Earlier, const Value *Later, unsigned Depth = 12) {
  if (Earlier == Later)
    return true;
  const auto *A = dyn_cast<Instruction>(Earlier), *B = dyn_cast<Instruction>(Later);
  if (!Depth || !A || !B || !A->isSameOperationAs(B) || isa<PHINode, AllocaInst>(A))
    return false;
  if (isa<LoadInst>(A) ? !quietBetween(*A, *B) : A->mayReadOrWriteMemory() && !isScalarMath(*A))
    return false;
  return all_of(zip(A->operands(), B->operands()), [&](auto Pair) {
    return repeats(std::get<0>(Pair), std::get<1>(Pair), Depth - 1);
  });
}

namespace {

/// `if (x <Predicate> accumulator) accumulator = x;` in any spelling.
struct Contest {
  CmpInst::Predicate Predicate;
  BasicBlock *Merge, *Won, *Lost; ///< The last two are Merge's predecessors.
};

/// Everything that is computed from a slot's old value.
class Web {
public:
  Web(LoopContext &Q, const Slot &S)
      : Q(Q), S(S), Cell(S.Entering->getType()), Bits(Cell->getScalarSizeInBits()) {}

  std::optional<Scalar> classify();

private:
  bool follow(Instruction &I, Value *From);
  bool followContest(CmpInst &Compare, Value *From);
  bool followShortCircuit(BranchInst &Branch);
  bool followExtreme(IntrinsicInst &Call, Value *From);
  bool combineBy(StringRef Found);
  bool isLinear();
  bool mayRunMoreOften(BasicBlock &Arm, const Value *Repeated);
  bool isReadAnyway(LoadInst &Load);
  bool isInBounds(LoadInst &Load);
  Value *unextended(Value *V);
  std::optional<Scalar> extremum();
  std::optional<SmallVector<const Slot *>> companions();
  std::optional<Scalar> logical();
  [[noreturn]] void refuseToReorder();
  void excludeNegativeZero();

  LoopContext &Q;
  const Slot &S;
  Type *Cell;
  unsigned Bits;

  SmallSetVector<Value *, 16> Members;
  /// Inputs of phis that are not members, and yet are accounted for.
  SmallSetVector<std::pair<PHINode *, BasicBlock *>, 4> Explained;
  SmallVector<Contest> Contests;
  StringRef Combiner;
  std::optional<bool> Unsigned;
  bool Logical = false, OrderMatters = false;
};

} // namespace

bool Web::combineBy(StringRef Found) {
  if (Combiner.empty())
    Combiner = Found;
  return Found.empty() || Found == Combiner;
}

/// V before C promoted it from the slot's type.
Value *Web::unextended(Value *V) {
  return isa<SExtInst, ZExtInst>(V) && cast<CastInst>(V)->getSrcTy() == Cell
             ? cast<CastInst>(V)->getOperand(0)
             : V;
}

bool Web::isInBounds(LoadInst &Load) {
  Symbol Address = Q.Values.symbol(Load.getPointerOperand());
  if (Address.Base->Kind != Op::Address || !variableAt(Address.Base).Size)
    return false;
  Expr Offset = Address.Value - Address.Base;
  Expr Last = Int(*variableAt(Address.Base).Size) -
              Load.getDataLayout().getTypeStoreSize(Load.getType()).getKnownMinValue();
  // The arm's own condition is the accumulator, about which the solver knows nothing.
  return !Q.Solve.possible(allOf({relevantTo(Offset, Q.Values.instances(Load.getParent())),
                                  anyOf({lt(Offset, 0), lt(Last, Offset)})}));
}

/// Whether the way to the load's block touches the same bytes.
bool Web::isReadAnyway(LoadInst &Load) {
  Expr Address = Q.Values.symbol(Load.getPointerOperand()).Value;
  for (auto *Node = Q.Where.dominators()[Load.getParent()]->getIDom(); Node->getIDom();
       Node = Node->getIDom())
    for (Instruction &I : *Node->getBlock())
      if (Value *Pointer = getLoadStorePointerOperand(&I);
          Pointer && getLoadStoreType(&I) == Load.getType() &&
          Q.Where.loops().getLoopFor(I.getParent())->contains(&Load) &&
          Q.Values.symbol(Pointer).Value == Address)
        return true;
  return false;
}

/// A thread's part starts from the old value, so it takes arms that the serial loop would skip.
bool Web::mayRunMoreOften(BasicBlock &Arm, const Value *Repeated) {
  SmallSetVector<const Value *, 16> Again;
  Again.insert(Repeated);
  for (unsigned Index = 0; Index < Again.size(); ++Index)
    if (const auto *I = dyn_cast_or_null<Instruction>(Again[Index]); I && I->getParent() == &Arm)
      Again.insert(I->value_op_begin(), I->value_op_end());
  return all_of(drop_end(Arm), [&](Instruction &I) {
    if (Again.contains(&I) || isa<PHINode>(I))
      return true;
    if (auto *Load = dyn_cast<LoadInst>(&I))
      return isInBounds(*Load) || isReadAnyway(*Load);
    // Floating-point arithmetic would raise flags.
    return isSafeToSpeculativelyExecute(&I) &&
           (Q.ReorderFloats || !isa<BinaryOperator>(I) || !I.getType()->isFloatingPointTy());
  });
}

bool Web::followContest(CmpInst &Compare, Value *From) {
  auto *Branch = Compare.hasOneUse() ? dyn_cast<BranchInst>(Compare.user_back()) : nullptr;
  if (!Branch || Compare.isEquality())
    return false;
  bool AccumulatorFirst = Compare.getOperand(0) == From;
  Value *Rival = Compare.getOperand(AccumulatorFirst);
  CmpInst::Predicate Predicate =
      AccumulatorFirst ? Compare.getSwappedPredicate() : Compare.getPredicate();
  if (From->getType() != Cell) {
    if (unextended(From) == From || unextended(Rival) == Rival ||
        isa<ZExtInst>(From) != isa<ZExtInst>(Rival))
      return false;
    if (isa<ZExtInst>(From))
      Predicate = ICmpInst::getUnsignedPredicate(Predicate);
  }

  BasicBlock *Fork = Branch->getParent(), *Ends[2], *Merges[2];
  for (unsigned Side : {0, 1}) {
    BasicBlock *Arm = Branch->getSuccessor(Side);
    Ends[Side] = Arm->getSinglePredecessor() ? Arm : Fork;
    Merges[Side] = Arm->getSinglePredecessor() ? Arm->getSingleSuccessor() : Arm;
  }
  if (!Merges[0] || Merges[0] != Merges[1] || Ends[0] == Ends[1] ||
      Q.Where.loops().isLoopHeader(Merges[0]) ||
      Q.Where.loops().getLoopFor(Merges[0]) != Q.Where.loops().getLoopFor(Fork))
    return false;
  for (PHINode &Phi : Merges[0]->phis())
    for (unsigned Side : {0, 1}) {
      Value *Winner = Phi.getIncomingValueForBlock(Ends[Side]);
      if (unextended(Phi.getIncomingValueForBlock(Ends[1 - Side])) != unextended(From) ||
          !repeats(unextended(Rival), unextended(Winner)))
        continue;
      if (any_of(Ends,
                 [&](BasicBlock *Arm) { return Arm != Fork && !mayRunMoreOften(*Arm, Winner); }))
        return false;
      if (Side)
        Predicate = CmpInst::getInversePredicate(Predicate);
      Contests.push_back({Predicate, Merges[0], Ends[Side], Ends[1 - Side]});
      Explained.insert({&Phi, Ends[Side]});
      if (Unsigned.value_or(CmpInst::isUnsigned(Predicate)) != CmpInst::isUnsigned(Predicate))
        return false;
      Unsigned = CmpInst::isUnsigned(Predicate);
      if (isa<ICmpInst>(Compare))
        return combineBy(ICmpInst::isGT(Predicate) || ICmpInst::isGE(Predicate) ? "max" : "min");
      CmpInst::Predicate Ordered = CmpInst::getOrderedPredicate(Predicate);
      if (Ordered < CmpInst::FCMP_OGT || Ordered > CmpInst::FCMP_OLE)
        return false;
      // `m > x ? m : x` takes a NaN, and then drops it for whatever comes next.
      OrderMatters |= Ordered != Predicate;
      Contests.back().Predicate = Ordered;
      return combineBy(Ordered <= CmpInst::FCMP_OGE ? "max" : "min");
    }
  return false;
}

bool Web::followShortCircuit(BranchInst &Branch) {
  for (unsigned Side : {0, 1}) {
    BasicBlock *Arm = Branch.getSuccessor(Side), *Merge = Branch.getSuccessor(1 - Side);
    if (Arm->getSingleSuccessor() != Merge || !Arm->getSinglePredecessor() ||
        !Merge->hasNPredecessors(2) || !hasSingleElement(Merge->phis()))
      continue;
    PHINode &Phi = *Merge->phis().begin();
    if (Phi.getIncomingValueForBlock(Branch.getParent()) !=
        ConstantInt::getBool(Phi.getContext(), Side))
      return false;
    Members.insert(&Phi);
    Explained.insert({&Phi, Arm});
    return mayRunMoreOften(*Arm, nullptr) && combineBy(Side ? "or" : "and");
  }
  return false;
}

bool Web::followExtreme(IntrinsicInst &Call, Value *From) {
  Intrinsic::ID Which = Call.getIntrinsicID();
  if (Call.getType() != Cell ||
      !is_contained({Intrinsic::maxnum, Intrinsic::minnum, Intrinsic::smax, Intrinsic::smin,
                     Intrinsic::umax, Intrinsic::umin},
                    Which))
    return false;
  bool IsUnsigned = Which == Intrinsic::umax || Which == Intrinsic::umin;
  if (Unsigned.value_or(IsUnsigned) != IsUnsigned)
    return false;
  Unsigned = IsUnsigned;
  // fmax may return either of two zeros, unless they cannot differ in sign.
  OrderMatters |= Cell->isFloatingPointTy() &&
                  !match(Call.getArgOperand(Call.getArgOperand(0) == From), m_FAbs(m_Value()));
  // Under -Oz it is a call of libm's, where a signalling NaN wipes out the maximum so far.
  OrderMatters |=
      Cell->isFloatingPointTy() && Q.Where.source().getHeader()->getParent()->hasMinSize();
  Members.insert(&Call);
  return combineBy(
      is_contained({Intrinsic::maxnum, Intrinsic::smax, Intrinsic::umax}, Which) ? "max" : "min");
}

bool Web::follow(Instruction &I, Value *From) {
  if (&I == S.Leaving || &I == S.Entering)
    return true;
  if (isa<PHINode>(I)) {
    Members.insert(&I);
    return I.getParent() != S.Entering->getParent();
  }
  if (match(&I, m_SpecificICmp(ICmpInst::ICMP_NE, m_Specific(From), m_Zero())) ||
      (isa<TruncInst>(I) && I.getType()->isIntegerTy(1))) {
    Members.insert(&I);
    return Logical = true;
  }
  if (auto *Compare = dyn_cast<CmpInst>(&I))
    return followContest(*Compare, From);
  if (auto *Branch = dyn_cast<BranchInst>(&I))
    return followShortCircuit(*Branch);
  if (auto Found = accumulation(I, From, From->getType()->isIntegerTy(1) ? 1 : Bits)) {
    Members.insert(&I);
    OrderMatters |= Cell->isFloatingPointTy();
    return combineBy(*Found);
  }
  return isa<IntrinsicInst>(I) && followExtreme(cast<IntrinsicInst>(I), From);
}

/// Whether each member takes the old value in exactly once, on every path.
bool Web::isLinear() {
  auto IsMember = [&](Value *V) { return Members.contains(V); };
  for (Value *Member : drop_begin(Members)) {
    auto *Phi = dyn_cast<PHINode>(Member);
    if (!Phi) {
      if (count_if(cast<User>(Member)->operands(), IsMember) != 1)
        return false;
      continue;
    }
    for (auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks())) {
      if (Explained.contains({Phi, From})) {
        if (IsMember(Incoming))
          return false;
      } else if (auto *Absorbing = dyn_cast<ConstantInt>(Incoming);
                 Absorbing && Absorbing->getBitWidth() == 1) {
        if (!combineBy(Absorbing->isOne() ? "or" : "and"))
          return false;
      } else if (!IsMember(Incoming)) {
        return false;
      }
    }
  }
  return IsMember(S.next());
}

std::optional<Scalar> Web::logical() {
  // Any `and` or `or` of a truth value is one, if it is made a truth value again before it is kept.
  auto IsTruth = [&](Value *V) {
    return V->getType() != Cell || isa<PHINode>(V) ||
           (isa<ZExtInst>(V) && cast<ZExtInst>(V)->getSrcTy()->isIntegerTy(1));
  };
  bool Normalised = IsTruth(S.next()) && all_of(drop_begin(Members), [&](Value *Member) {
                      auto *Phi = dyn_cast<PHINode>(Member);
                      return !Phi || all_of(Phi->incoming_values(), IsTruth);
                    });
  if (!Normalised || (Combiner != "and" && Combiner != "or"))
    return std::nullopt;
  Value *Start = S.Entering->getIncomingValue(0);
  Expr First = Q.Values.symbol(Start).Value;
  Q.require(allOf({le(0, First), le(First, 1)}));
  return Scalar{Scalar::Role::Reduction, {&S}, Combiner};
}

/// The slots that change with the extremum. Nothing if anything else depends on who wins.
std::optional<SmallVector<const Slot *>> Web::companions() {
  SmallSetVector<PHINode *, 4> Affected;
  for (const Contest &C : Contests)
    for (PHINode &Phi : C.Merge->phis())
      if (!Explained.contains({&Phi, C.Won}) &&
          Phi.getIncomingValueForBlock(C.Won) != Phi.getIncomingValueForBlock(C.Lost))
        Affected.insert(&Phi);
  SmallVector<const Slot *> Found;
  for (const Slot &Other : Q.Where.slots()) {
    Flow Old(Q, Other);
    // The counter flows into `best_at` too, but is read besides.
    if (&Other == &S || !Old.isWriteOnly() ||
        none_of(Affected, [&](PHINode *Phi) { return Old.carries(Phi); }))
      continue;
    if (!Old.carries(Other.next()) || !Old.isInStepWith(Flow(Q, S)))
      return std::nullopt;
    Affected.remove_if([&](PHINode *Phi) { return Old.carries(Phi); });
    Found.push_back(&Other);
  }
  return Affected.empty() ? std::optional(Found) : std::nullopt;
}

void Web::refuseToReorder() {
  Obstacle Why(Reason::OrderedReduction, S.Of->Name);
  Why.addPlace(S.FirstWrite);
  throw Why;
}

/// The absolute values that `fmax` is given cannot be -0.0, but the value that it starts from can.
void Web::excludeNegativeZero() {
  if (auto *Start = dyn_cast<ConstantFP>(S.Entering->getIncomingValue(0))) {
    if (Start->getValue().isNegZero())
      refuseToReorder();
    return;
  }
  Expr Pattern = load(address(S.Of, false) + S.Offset, S.Size, /*Signed=*/true);
  Q.require(lt(leastOf(Bits, /*Signed=*/true), Pattern));
}

std::optional<Scalar> Web::extremum() {
  auto Others = companions();
  if (!Others)
    return std::nullopt;
  Scalar Result{Scalar::Role::Reduction, {&S}, Combiner};
  Result.Unsigned = Cell->isIntegerTy() && Unsigned.value_or(false);
  if (Contests.empty() || (Others->empty() && Cell->isIntegerTy()))
    return Result;
  if (!all_equal(map_range(Contests, [](const Contest &C) { return C.Predicate; })) ||
      any_of(Members, IsaPred<CallBase>))
    return std::nullopt;

  bool Strict = CmpInst::isStrictPredicate(Contests[0].Predicate);
  if (!Strict && Others->empty()) {
    // Only the sign of a zero tells the first of equal values from the last.
    if (!Q.ReorderFloats)
      refuseToReorder();
    Strict = true;
  }
  if (!Strict) {
    auto *Witness = find_if(*Others, [&](const Slot *Other) {
      return (Result.Unwritten = Flow(Q, *Other).neverStored()).has_value();
    });
    if (Witness == Others->end())
      return std::nullopt;
    std::iter_swap(Others->begin(), Witness);
  }
  Result.Is = Scalar::Role::Extremum;
  Result.Operator = StringRef(Combiner == "max" ? ">=" : "<=").drop_back(Strict);
  append_range(Result.Slots, *Others);
  return Result;
}

std::optional<Scalar> Web::classify() {
  if (!Cell->isFloatTy() && !Cell->isDoubleTy() && !(Cell->isIntegerTy() && Bits <= 64))
    return std::nullopt;
  Members.insert(S.Entering);
  for (unsigned Index = 0; Index < Members.size(); ++Index)
    for (User *U : Members[Index]->users())
      if (!follow(*cast<Instruction>(U), Members[Index]))
        return std::nullopt;
  if (!isLinear() || Combiner.empty())
    return std::nullopt;
  if (Logical)
    return logical();

  std::optional<Scalar> Result = Scalar{Scalar::Role::Reduction, {&S}, Combiner};
  if (Combiner == "min" || Combiner == "max")
    Result = extremum();
  if (Result && OrderMatters && !Q.ReorderFloats)
    refuseToReorder();
  if (Result && Cell->isFloatingPointTy() && !Q.ReorderFloats && any_of(Members, IsaPred<CallBase>))
    excludeNegativeZero();
  return Result;
}

std::optional<Scalar> asReduction(LoopContext &Q, const Slot &S) { return Web(Q, S).classify(); }

} // namespace pcc
