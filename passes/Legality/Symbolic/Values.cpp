/// The evaluator's treatment of integers and pointers.

#include "Legality/Symbolic/Evaluator.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"

using namespace llvm;

namespace pcc {

/// Beyond this an expression is more likely a hash than a subscript.
static constexpr unsigned LargestExpression = 150;

static unsigned bitsOf(const Value *V) {
  return V->getType()->isPointerTy() ? 64 : V->getType()->getIntegerBitWidth();
}

static bool isModelled(const Value *V) { return V->getType()->isIntOrPtrTy() && bitsOf(V) <= 64; }

Expr Evaluator::unknown(const void *Tag, const BasicBlock *At, Int Low, Int High) const {
  unsigned Depth = At ? Where.loops().getLoopDepth(At) : 0;
  return opaque(Tag, depthBit(std::max(Depth, 1U)) - 1, Low, High);
}

Symbol Evaluator::unknownValue(Value *V) {
  auto *I = dyn_cast<Instruction>(V);
  unsigned Bits = isModelled(V) ? bitsOf(V) : 64;
  Expr Any = unknown(V, I ? I->getParent() : nullptr, leastOf(Bits, true), greatestOf(Bits, true));
  if (!V->getType()->isPointerTy())
    return {Any, true};
  // A pointer that wanders still stays in the object that it started in.
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(V, Objects, nullptr, /*MaxLookup=*/0);
  if (Objects.size() == 1 && Objects[0] != V)
    if (Expr Base = symbol(const_cast<Value *>(Objects[0])).Base; !Base->Varies)
      return {Base + Any, true, false, Base};
  return {Any, true, false, Any};
}

Symbol Evaluator::symbol(Value *V) {
  // Counting comes first, so that what it supposes about wrapping is what gets remembered.
  if (auto *I = dyn_cast<Instruction>(V))
    if (const Loop *L = Where.loops().getLoopFor(I->getParent()))
      count(*L);
  if (auto Known = Symbols.find(V); Known != Symbols.end())
    return Known->second;
  Symbol Result = isModelled(V) ? evaluate(V) : Symbol();
  if (!Result.Value || Result.Value->Size > LargestExpression)
    Result = unknownValue(V);
  return Symbols.try_emplace(V, Result).first->second;
}

static Symbol chosen(Expr Test, const Symbol &Then, const Symbol &Else) {
  Symbol Result{{}, Then.FitsSigned && Else.FitsSigned, Then.FitsUnsigned && Else.FitsUnsigned};
  if (Then.Base) {
    Expr Offset = select(Test, Then.Value - Then.Base, Else.Value - Else.Base);
    Result.Base = select(Test, Then.Base, Else.Base);
    Result.Value = Result.Base + Offset;
  } else {
    Result.Value = select(Test, Then.Value, Else.Value);
  }
  return Result;
}

Symbol Evaluator::evaluate(Value *V) {
  if (auto *Fixed = dyn_cast<ConstantInt>(V))
    return {Fixed->getSExtValue(), true};
  if (isa<ConstantPointerNull>(V))
    return {0, true, true, 0};
  if (V->getType()->isIntegerTy(1))
    return {select(condition(V), 1, 0), false, true};
  if (auto *Global = dyn_cast<GlobalVariable>(V)) {
    const Variable &Named = Where.program().standingFor(*Global);
    Expr Start = address(&Named, Named.Name.empty());
    return {Start, true, true, Start};
  }
  if (auto *Step = dyn_cast<GEPOperator>(V)) {
    Symbol From = symbol(Step->getPointerOperand());
    Expr Offset = offsetOf(*Step);
    if (!Offset)
      return {};
    return {From.Value + Offset, true, false, From.Base};
  }
  if (auto *Load = dyn_cast<LoadInst>(V))
    return loaded(*Load);
  if (auto *Operation = dyn_cast<BinaryOperator>(V))
    return arithmetic(*Operation);
  if (auto *Cast = dyn_cast<CastInst>(V))
    return converted(*Cast);
  if (auto *Call = dyn_cast<CallBase>(V))
    return intrinsic(*Call);
  if (isa<PHINode>(V))
    return merged(*cast<PHINode>(V));
  if (auto *Choice = dyn_cast<SelectInst>(V)) {
    Symbol Then = symbol(Choice->getTrueValue()), Else = symbol(Choice->getFalseValue());
    return chosen(condition(Choice->getCondition()), Then, Else);
  }
  return {};
}

Expr Evaluator::offsetOf(GEPOperator &Step) {
  const DataLayout &Layout = Where.function().getDataLayout();
  auto *I = dyn_cast<Instruction>(&Step);
  Expr Offset = 0;
  for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step); ++Index) {
    Value *Operand = Index.getOperand();
    if (!isModelled(Operand))
      return {};
    if (StructType *Record = Index.getStructTypeOrNull()) {
      unsigned Field = cast<ConstantInt>(Operand)->getZExtValue();
      Offset = Offset + Layout.getStructLayout(Record)->getElementOffset(Field).getFixedValue();
      continue;
    }
    SaveAndRestore Mode(InSubscript, true);
    BasicBlock *At = I ? I->getParent() : nullptr;
    Expr Raw = symbol(Operand).Value;
    // An unsigned subscript past 2^63 is outside every array, so data needs no check for that.
    bool FromData = bitsOf(Operand) == 64 && Raw->Irregular && !symbol(Operand).FitsSigned &&
                    number(Operand, false, At) == Raw;
    Expr Subscript = FromData ? Raw : number(Operand, true, At, true);
    Offset = Offset + Subscript * Index.getSequentialElementStride(Layout).getFixedValue();
  }
  return Offset;
}

/// Memory has no signedness, so take the one that needs no conversion where the value is used.
static bool isUsedUnsigned(const Value &V, unsigned Hops = 2) {
  return any_of(V.users(), [&](const User *U) {
    if (const auto *Compare = dyn_cast<ICmpInst>(U))
      return Compare->isUnsigned();
    return isa<ZExtInst>(U) ||
           (Hops &&
            (isa<PHINode>(U) || (isa<OverflowingBinaryOperator>(U) &&
                                 !cast<OverflowingBinaryOperator>(U)->hasNoSignedWrap())) &&
            isUsedUnsigned(*U, Hops - 1));
  });
}

Symbol Evaluator::loaded(LoadInst &Load) {
  if (Doubts.contains(&Load) || !isPowerOf2_32(bitsOf(&Load)) || bitsOf(&Load) < 8)
    return {};
  Expr Address = symbol(Load.getPointerOperand()).Value;
  bool Wanders = false;
  walk(Address, [&](Expr Part) { return !(Wanders |= Part->Kind == Op::Opaque); });
  if (Wanders)
    return {};

  bool IsPointer = Load.getType()->isPointerTy();
  // One reading for each invariant address keeps all its uses related.
  bool Unsigned = !IsPointer && (Address->Varies || bitsOf(&Load) < 64) &&
                  (Address->Kind == Op::Address && variableAt(Address).Size == bitsOf(&Load) / 8
                       ? variableAt(Address).IsUnsigned
                       : isUsedUnsigned(Load));
  Readers[Address].push_back(&Load);
  if (Where.loop().contains(&Load))
    Trusted.insert(&Load);
  Expr Contents = load(Address, bitsOf(&Load) / 8, !Unsigned);
  return {Contents, !Unsigned, Unsigned, IsPointer ? Contents : Expr()};
}

static Expr boundedProduct(Expr A, Expr B) {
  auto Reach = [](Expr E) {
    return std::max({largestWeight(E), magnitude(constantTerm(E)), Int(1)});
  };
  if (Reach(A) > power(64) / Reach(B) || terms(A).size() * terms(B).size() > LargestExpression)
    return {};
  return A * B;
}

Symbol Evaluator::arithmetic(BinaryOperator &I) {
  if (!isa<OverflowingBinaryOperator>(I))
    return quotient(I);
  bool Signed = I.hasNoSignedWrap(), Unsigned = !Signed && I.hasNoUnsignedWrap();
  auto Operand = [&](unsigned Index) {
    return Signed || Unsigned ? number(I.getOperand(Index), Signed, I.getParent(), InSubscript)
                              : symbol(I.getOperand(Index)).Value;
  };
  Expr A = Operand(0), B = Operand(1);
  switch (I.getOpcode()) {
  case Instruction::Add:
    return {A + B, Signed, Unsigned};
  case Instruction::Sub:
    return {A - B, Signed, Unsigned};
  case Instruction::Mul:
    return {boundedProduct(A, B), Signed, Unsigned};
  default:
    // The processor takes a count that is too large modulo the width; C leaves it undefined.
    return {boundedProduct(A, binary(Op::Shl, 1, B))};
  }
}

Symbol Evaluator::quotient(BinaryOperator &I) {
  bool Signed =
      !is_contained({Instruction::UDiv, Instruction::URem, Instruction::LShr}, I.getOpcode());
  if (auto *Mask = dyn_cast<ConstantInt>(I.getOperand(1));
      Mask && I.getOpcode() == Instruction::And && Mask->getValue().isMask()) {
    SaveAndRestore Mode(InSubscript, false);
    return {wrap(symbol(I.getOperand(0)).Value, Mask->getValue().countr_one(), false), false, true};
  }
  // A difference of pointers, or half a size, is as regular as what it is made of.
  bool Regular = InSubscript && I.isIntDivRem() && isa<ConstantInt>(I.getOperand(1)) &&
                 (I.getOpcode() == Instruction::SDiv || I.getOpcode() == Instruction::UDiv);
  Expr A = number(I.getOperand(0), Signed, I.getParent(), Regular);
  Expr B = number(I.getOperand(1), Signed, I.getParent());
  auto Result = [&](Op Kind, Expr By) { return Symbol{binary(Kind, A, By), Signed, !Signed}; };
  switch (I.getOpcode()) {
  case Instruction::SDiv:
    return Result(I.isExact() ? Op::FloorDiv : Op::Div, B);
  case Instruction::UDiv:
    return Result(Op::FloorDiv, B);
  case Instruction::SRem:
  case Instruction::URem:
    return Result(Op::Rem, B);
  case Instruction::AShr:
  case Instruction::LShr:
    return Result(Op::FloorDiv, binary(Op::Shl, 1, B));
  case Instruction::And:
    return Result(Op::BitAnd, B);
  case Instruction::Or:
    return Result(Op::BitOr, B);
  default:
    return Result(Op::BitXor, B);
  }
}

Symbol Evaluator::converted(CastInst &I) {
  Value *From = I.getOperand(0);
  if (!isModelled(From))
    return {};
  switch (I.getOpcode()) {
  case Instruction::SExt:
    return {number(From, true, I.getParent(), InSubscript), true};
  case Instruction::ZExt:
    return {number(From, false, I.getParent(), InSubscript), true, true};
  case Instruction::Trunc:
  case Instruction::PtrToInt:
    return {symbol(From).Value};
  default:
    return {};
  }
}

Symbol Evaluator::intrinsic(CallBase &Call) {
  if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(&Call)) {
    bool Signed = Extreme->isSigned();
    Expr A = number(Extreme->getLHS(), Signed, Call.getParent());
    Expr B = number(Extreme->getRHS(), Signed, Call.getParent());
    return {ICmpInst::isLT(Extreme->getPredicate()) ? minimum({A, B}) : maximum({A, B}), Signed,
            !Signed};
  }
  if (Call.getIntrinsicID() == Intrinsic::abs) {
    Expr A = number(Call.getArgOperand(0), true, Call.getParent());
    return {maximum({A, A * -1, 0}), cast<Constant>(Call.getArgOperand(1))->isOneValue(), true};
  }
  return {};
}

Symbol Evaluator::merged(PHINode &Phi) {
  BasicBlock *Block = Phi.getParent();
  if (const Loop *L = Where.loops().getLoopFor(Block); L && L->getHeader() == Block) {
    Symbol Step = growth(Phi);
    if (!Step.Value)
      return {};
    Value *Start = Phi.getIncomingValueForBlock(L->getLoopPreheader());
    Symbol First = symbol(Start);
    if (Step.FitsSigned)
      First.Value = number(Start, true, L->getLoopPreheader(), InSubscript);
    return {First.Value + Step.Value * counter(depthOf(*L)), Step.FitsSigned, false, First.Base};
  }

  Symbol Result;
  for (auto [Incoming, From] : zip(Phi.incoming_values(), Phi.blocks())) {
    Symbol Arm = symbol(Incoming);
    Arm.Value = afterLoops(Arm.Value, From, Block);
    if (!Arm.Value || (Arm.Base && afterLoops(Arm.Base, From, Block) != Arm.Base))
      return {};
    Result = Result.Value ? chosen(arrival(From, Block), Arm, Result) : Arm;
  }
  return Result;
}

Symbol Evaluator::growth(PHINode &Phi) {
  if (auto Known = Growths.find(&Phi); Known != Growths.end())
    return Known->second;
  if (!Growing.insert(&Phi).second) {
    Circular.insert(&Phi);
    return {};
  }
  const Loop &L = *Where.loops().getLoopFor(Phi.getParent());
  DenseMap<Value *, Symbol> Done;
  Symbol Step = isModelled(&Phi) && bitsOf(&Phi) > 1
                    ? growthTo(Phi.getIncomingValueForBlock(L.getLoopLatch()), Phi, Done)
                    : Symbol();
  Growing.erase(&Phi);
  if (Step.Value && (Step.Value->Varies >> depthOf(L) || Circular.contains(&Phi)))
    Step = {};
  return Growths[&Phi] = Step;
}

Symbol Evaluator::growthTo(Value *V, PHINode &Phi, DenseMap<Value *, Symbol> &Done) {
  if (V == &Phi)
    return {0, true};
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !Where.loops().getLoopFor(Phi.getParent())->contains(I) || !isModelled(I) ||
      bitsOf(I) < bitsOf(&Phi))
    return {};
  if (auto [Known, Fresh] = Done.try_emplace(V); !Fresh)
    return Known->second;
  Symbol Result = growthThrough(*I, Phi, Done);
  return Done[V] = Result;
}

Symbol Evaluator::growthThrough(Instruction &I, PHINode &Phi, DenseMap<Value *, Symbol> &Done) {
  if (auto *Step = dyn_cast<GEPOperator>(&I)) {
    Symbol Before = growthTo(Step->getPointerOperand(), Phi, Done);
    Expr Offset = Before.Value ? offsetOf(*Step) : Expr();
    return Offset ? Symbol{Before.Value + Offset, true} : Symbol();
  }
  if (isa<TruncInst, SExtInst, ZExtInst>(I))
    return {growthTo(I.getOperand(0), Phi, Done).Value};
  if (I.getOpcode() == Instruction::Add || I.getOpcode() == Instruction::Sub) {
    bool Adds = I.getOpcode() == Instruction::Add;
    for (unsigned Side = 0; Side <= Adds; ++Side)
      if (Symbol Before = growthTo(I.getOperand(Side), Phi, Done); Before.Value) {
        Value *Other = I.getOperand(1 - Side);
        Expr Amount = I.hasNoSignedWrap() ? number(Other, true, I.getParent(), InSubscript)
                                          : symbol(Other).Value;
        return {Before.Value + Amount * (Adds ? 1 : -1), Before.FitsSigned && I.hasNoSignedWrap()};
      }
    return {};
  }

  auto *Merge = dyn_cast<PHINode>(&I);
  if (!Merge || Merge->getParent() == Phi.getParent())
    return {};
  if (const Loop *Inner = Where.loops().getLoopFor(I.getParent());
      Inner->getHeader() == I.getParent()) {
    Symbol Before = growthTo(Merge->getIncomingValueForBlock(Inner->getLoopPreheader()), Phi, Done);
    Symbol Each = Before.Value ? growth(*Merge) : Symbol();
    if (!Each.Value)
      return {};
    return {Before.Value + Each.Value * counter(depthOf(*Inner)),
            Before.FitsSigned && Each.FitsSigned};
  }
  Symbol Result{{}, true};
  for (auto [Incoming, From] : zip(Merge->incoming_values(), Merge->blocks())) {
    Symbol Arm = growthTo(Incoming, Phi, Done);
    Expr Amount = Arm.Value ? afterLoops(Arm.Value, From, I.getParent()) : Expr();
    if (!Amount || (Result.Value && Result.Value != Amount))
      return {};
    Result = {Amount, Result.FitsSigned && Arm.FitsSigned};
  }
  return Result;
}

Expr Evaluator::number(Value *V, bool Signed, BasicBlock *At, bool Subscript) {
  SaveAndRestore Mode(InSubscript, Subscript);
  Symbol S = symbol(V);
  if ((Signed ? S.FitsSigned : S.FitsUnsigned) || !isModelled(V))
    return S.Value;
  Expr E = S.Value;
  if (E->Kind == Op::Load && 8 * E->Value == bitsOf(V) && (E->Varies || bitsOf(V) < 32))
    return load(E->Operands[0], E->Value, Signed);
  return fit(V, E, Signed, At);
}

Expr Evaluator::fit(Value *V, Expr E, bool Signed, BasicBlock *At) {
  unsigned Bits = bitsOf(V);
  Expr Wrapped = wrap(E, Bits, Signed);
  if (Wrapped->Kind != Op::Wrap || !At || E->Kind == Op::Opaque || largestWeight(E) >= power(24))
    return Wrapped;
  Int Least = leastOf(Bits, Signed), Greatest = greatestOf(Bits, Signed);
  const Loop *L = Where.loops().getLoopFor(At);
  if (auto Open = Counting.find(L); InSubscript && Open != Counting.end() &&
                                    (E->Varies & ~E->Irregular & depthBit(depthOf(*L)))) {
    Open->second.push_back({V, E, Least, Greatest});
    return E;
  }
  Expr Domain = relevantTo(E, known(At));
  if (InSubscript && Bits >= 32)
    return ensureWithin(V, E, Least, Greatest, Domain, false) ? E : Wrapped;
  return Solve.possible(allOf({Domain, anyOf({lt(E, Least), lt(Greatest, E)})})) ? Wrapped : E;
}

/// That no value in the condition is hugely negative, as no size, stride or offset is.
static Expr plausible(Expr Condition) {
  SmallVector<Expr> Limits;
  walk(Condition, [&](Expr Part) {
    if (Part->Kind == Op::Load)
      Limits.push_back(le(Part->Low / 2, Part));
    return Part->Kind != Op::Load;
  });
  return allOf(Limits);
}

/// Proves the bounds or assumes them. Unless told to insist, it assumes nothing that only short
/// loops satisfy.
bool Evaluator::ensureWithin(Value *Subject, Expr E, Int Least, Int Greatest, Expr Domain,
                             bool Insist) {
  bool MayFall = Solve.possible(allOf({Domain, lt(E, Least)}));
  bool MayRise = Solve.possible(allOf({Domain, lt(Greatest, E)}));
  if (!MayFall && !MayRise)
    return true;
  std::optional<Span> Range = Solve.span(E, Domain);
  if (!Range)
    return false;
  Expr Holds =
      allOf({MayFall ? le(Least, Range->Low) : 1, MayRise ? le(Range->High, Greatest) : 1});
  constexpr Int LongLoop = 1000;
  auto Top = Counts.find(&Where.loop());
  Expr Long = Insist || Top == Counts.end() || !Top->second || Top->second->Trips->High < LongLoop
                  ? 1
                  : le(LongLoop, Top->second->Trips);
  if (Holds->Hidden || !Solve.possible(allOf({Holds, Long, plausible(Holds)})))
    return false;
  assume({Holds, Greatest >= power(62), Subject}, Domain);
  return true;
}

void Evaluator::assume(Assumption Assumed, Expr Domain) {
  // A step may well be zero on the side of a condition that skips its loop.
  if (!Assumed.Subject)
    Assumed.Condition = anyOf({Assumed.Condition, negate(knownSideOf(Domain))});
  Assumptions.push_back(Assumed);
  Solve.assume(Assumed.Condition);
}

} // namespace pcc
