#include "Addresses.h"

#include "Effects/Library.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"

using namespace llvm;

namespace pcc::peg {

static constexpr unsigned MostNesting = 200, MostTerms = 24, MostFactors = 5, MostFrames = 2000;

/// The stride of a subscript that picks one of the records that a changing pointer may point to.
static constexpr int64_t AnyRecord = std::numeric_limits<int64_t>::max();

Program::Program(const Module &Original) : Copy(CloneModule(Original)) {}

const Body &Program::body(Function &F) {
  std::unique_ptr<Body> &Known = Bodies[&F];
  if (!Known)
    Known = readBody(F);
  return *Known;
}

Evaluator::Evaluator(Program &Whole, const Body &Code, const Loop *Scope,
                     const std::set<const Value *> &Changing)
    : Whole(Whole), Scope(Scope), Changing(Changing), Top{&Code} {}

const Frame *Evaluator::enter(const Frame &From, CallBase &Call) {
  if (auto Known = Frames.find({&From, &Call}); Known != Frames.end())
    return &Known->second;
  Function *Callee = visibleCallee(Call);
  if (!Callee || Frames.size() >= MostFrames)
    return nullptr;
  for (const Frame *Active = &From; Active; Active = Active->Caller)
    if (Active->Code->F == Callee)
      return nullptr;
  unsigned Loops = From.Loops + From.Code->Loops.getLoopDepth(Call.getParent());
  return &(Frames[{&From, &Call}] = {&Whole.body(*Callee), &From, &Call, Loops});
}

bool Evaluator::isInside(Instance V) const {
  auto [In, Outermost] = V;
  for (; In && In->Caller; In = In->Caller)
    Outermost = In->Call;
  const auto *I = dyn_cast<Instruction>(Outermost);
  return I && (!Scope || Scope->contains(I));
}

bool Evaluator::varies(const Address &A) const {
  return any_of(make_second_range(A.Subscripts), [&](const Polynomial &P) {
    return P.mentions([&](unsigned Number) { return symbol(Number).Varies; });
  });
}

unsigned Evaluator::addSymbol(Symbol New) {
  Symbols.push_back(std::move(New));
  return 2 * (Symbols.size() - 1);
}

unsigned Evaluator::iteration(const Frame &In, const Loop &L) {
  Instance Key{&In, L.getHeader()->getTerminator()};
  if (auto Known = Iterations.find(Key); Known != Iterations.end())
    return Known->second;
  unsigned Number = addSymbol({Symbol::Iteration, isInside(Key), In.Loops + L.getLoopDepth()});
  Uncounted.emplace_back(&In, &L);
  return Iterations[Key] = Number;
}

void Evaluator::countTrips() {
  while (!Uncounted.empty()) {
    auto [In, L] = Uncounted.pop_back_val();
    unsigned Number = iteration(*In, *L);
    Symbols[Number / 2].Trips = trips(*In, *L, Number);
  }
}

std::optional<Polynomial> Evaluator::trips(const Frame &In, const Loop &L, unsigned Iteration) {
  const auto *Branch = testOf(L) ? dyn_cast<BranchInst>(testOf(L)->getTerminator()) : nullptr;
  const auto *Test = Branch ? dyn_cast<ICmpInst>(Branch->getOperand(0)) : nullptr;
  if (!Test)
    return std::nullopt;
  auto Side = [&](unsigned Index) {
    Value *V = Test->getOperand(Index);
    if (!V->getType()->isPointerTy())
      return number(In, V);
    // A pointer counts the elements from its base, which is a symbol of its own.
    Address Base = pointer(In, V);
    Polynomial Elements;
    auto First = Base.Subscripts.lower_bound({Base.Loads, 0});
    for (const auto &[Dimension, Subscript] : make_range(First, Base.Subscripts.end()))
      Elements = Elements + Subscript;
    Base.Subscripts.erase(First, Base.Subscripts.end());
    return Elements + fixed(Base);
  };
  CmpInst::Predicate Stays =
      L.contains(Branch->getSuccessor(0)) ? Test->getPredicate() : Test->getInversePredicate();
  Polynomial Gap = Side(1) - Side(0);
  int Direction = Gap.slope(Iteration).sign();
  if (Direction > 0)
    Gap = 0 - Gap;
  Polynomial Step = 0 - Gap.slope(Iteration);
  if (!Direction || Step == 0 || Stays == CmpInst::ICMP_EQ)
    return std::nullopt;
  Gap = Gap + Step * Polynomial::symbol(Iteration) + CmpInst::isNonStrictPredicate(Stays);
  // A bound must be known on entry: a symbol of this loop or a deeper one cannot be in it.
  if (Gap.mentions([&](unsigned Number) {
        const Symbol &S = symbol(Number);
        return S.Is == Symbol::Iteration ? S.Level >= symbol(Iteration).Level : S.Varies;
      }))
    return std::nullopt;
  if (Gap.constant() && Step.constant() > 0)
    Gap = divideCeilSigned(*Gap.constant(), *Step.constant());
  return Gap + (testOf(L) == L.getLoopLatch());
}

std::optional<std::pair<const Frame *, Value *>> Evaluator::across(const Frame &In, Value *V) {
  if (auto *Parameter = dyn_cast<Argument>(V); Parameter && In.Call && !Parameter->hasByValAttr())
    return {{In.Caller, In.Call->getArgOperand(Parameter->getArgNo())}};
  auto *Call = dyn_cast<CallBase>(V);
  if (const Frame *Callee = Call ? enter(In, *Call) : nullptr)
    if (auto *Return = dyn_cast<ReturnInst>(Callee->Code->Order.back()->getTerminator()))
      return {{Callee, Return->getReturnValue()}};
  return std::nullopt;
}

/// The values of a phi in a loop's header: on entry, and from the previous iteration.
static std::pair<Value *, Value *> endsOf(const PHINode *Phi, const LoopInfo &Loops) {
  if (!Phi || !Loops.isLoopHeader(Phi->getParent()) || Phi->getNumIncomingValues() != 2)
    return {};
  bool Latch = Loops.getLoopFor(Phi->getParent())->contains(Phi->getIncomingBlock(1));
  return {Phi->getIncomingValue(!Latch), Phi->getIncomingValue(Latch)};
}

Polynomial Evaluator::opaque(const Frame &In, Value *V) {
  Symbol New{Symbol::Computed, isInside({&In, V})};
  if (isa<BinaryOperator, SelectInst, CmpInst>(V) && Nesting < MostNesting) {
    New.Varies = false;
    for (Value *Operand : cast<Instruction>(V)->operand_values())
      number(In, Operand).mentions([&](unsigned Number) {
        New.Varies |= symbol(Number).Varies;
        if (symbol(Number).Varies && symbol(Number).Is == Symbol::Loaded)
          New.Is = Symbol::Loaded;
        return false;
      });
  }
  return Polynomial::symbol(addSymbol(New));
}

Polynomial Evaluator::loaded(const Frame &In, LoadInst &Load) {
  Address From = pointer(In, Load.getPointerOperand());
  if (isInside({&In, &Load})) {
    if (varies(From) || Changing.contains(&Load))
      return Polynomial::symbol(addSymbol({Symbol::Loaded, true}));
    Trusted.emplace_back(&Load, From);
  }
  return fixed(From);
}

Polynomial Evaluator::fixed(const Address &Key) {
  auto [Known, IsNew] = Contents.try_emplace(Key);
  if (IsNew)
    Known->second = addSymbol({Symbol::Loaded, false});
  return Polynomial::symbol(Known->second);
}

/// Evaluates a phi's next value with `Own` standing for the phi, if it moves by fixed steps.
template <typename Result, typename Evaluate>
static std::optional<Result> nextValue(const Frame &In, const Value *Phi, Value *Next,
                                       std::map<Instance, Result> &Known, const Result &Own,
                                       Evaluate ValueOf) {
  SmallVector<const Value *> Steps =
      stepsTo(Next, *In.Code->Loops.getLoopFor(cast<PHINode>(Phi)->getParent()));
  if (Steps.empty() || Steps.back() != Phi)
    return std::nullopt;
  Known[{&In, Phi}] = Own;
  Result Found = ValueOf(Next);
  for (const Value *Step : Steps)
    Known.erase({&In, Step});
  return Found;
}

std::optional<Polynomial> Evaluator::arithmetic(const Frame &In, Value *V) {
  if (auto *Constant = dyn_cast<ConstantInt>(V))
    return Constant->getValue().trySExtValue();
  if (auto Other = across(In, V))
    return number(*Other->first, Other->second);
  if (auto *Load = dyn_cast<LoadInst>(V))
    return loaded(In, *Load);
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !I->getType()->isIntegerTy())
    return std::nullopt;
  if (auto [First, Next] = endsOf(dyn_cast<PHINode>(I), In.Code->Loops); First) {
    auto Step = nextValue(In, I, Next, Numbers, {0}, [&](Value *X) { return number(In, X); });
    if (!Step)
      return std::nullopt;
    unsigned Round = iteration(In, *In.Code->Loops.getLoopFor(I->getParent()));
    return number(In, First) + *Step * Polynomial::symbol(Round);
  }
  auto Operand = [&](unsigned Index) { return number(In, I->getOperand(Index)); };
  switch (I->getOpcode()) {
  case Instruction::SExt:
  case Instruction::ZExt:
  case Instruction::Trunc:
  case Instruction::Freeze:
    return Operand(0);
  case Instruction::Or:
    if (!cast<PossiblyDisjointInst>(I)->isDisjoint())
      break;
    [[fallthrough]];
  case Instruction::Add:
    return Operand(0) + Operand(1);
  case Instruction::Sub:
    return Operand(0) - Operand(1);
  case Instruction::Mul:
    return Operand(0) * Operand(1);
  case Instruction::Shl:
    if (auto Bits = Operand(1).constant(); Bits >= 0 && Bits < 62)
      return Operand(0) * (int64_t(1) << *Bits);
  }
  return std::nullopt;
}

Polynomial Evaluator::number(const Frame &In, Value *V) {
  if (auto Known = Numbers.find({&In, V}); Known != Numbers.end())
    return Known->second;
  SaveAndRestore Deeper(Nesting, Nesting + 1);
  std::optional<Polynomial> Result = Nesting < MostNesting ? arithmetic(In, V) : std::nullopt;
  if (!Result || Result->Terms.size() > MostTerms ||
      any_of(Result->Terms, [](auto &Term) { return Term.first.size() > MostFactors; }))
    Result = opaque(In, V);
  return Numbers[{&In, V}] = *Result;
}

/// Constant subscripts of a global are folded into one offset; this takes them apart again.
static Address cellOfGlobal(const GlobalVariable &Global, int64_t Offset) {
  const DataLayout &Layout = Global.getDataLayout();
  Address Result{{nullptr, &Global}};
  for (Type *T = Global.getValueType(); T->isSized();) {
    if (auto *Record = dyn_cast<StructType>(T); Record && Record->getNumElements() && Offset >= 0) {
      unsigned Field = Layout.getStructLayout(Record)->getElementContainingOffset(Offset);
      int64_t Start = Layout.getStructLayout(Record)->getElementOffset(Field);
      Result.Subscripts[{0, 0}].add({}, Start);
      Offset -= Start;
      T = Record->getElementType(Field);
    } else if (T->isArrayTy() && Layout.getTypeAllocSize(T->getArrayElementType())) {
      T = T->getArrayElementType();
      int64_t Stride = Layout.getTypeAllocSize(T);
      Result.Subscripts[{0, Stride}].add({}, Offset / Stride);
      Offset %= Stride;
    } else {
      break;
    }
  }
  return Result;
}

/// Adds `Index` elements of `Stride` bytes. Optimised IR counts constant offsets in bytes.
static void advance(Address &A, int64_t Stride, Polynomial Index) {
  if (auto Finest = A.Subscripts.lower_bound({A.Loads, 1});
      Stride == 1 && Finest != A.Subscripts.end())
    if (auto Elements = Index.dividedBy(Finest->first.second)) {
      Stride = Finest->first.second;
      Index = *Elements;
    }
  Polynomial &Subscript = A.Subscripts[{A.Loads, Stride}];
  Subscript = Subscript + Index;
}

std::optional<Address> Evaluator::derivedPointer(const Frame &In, Value *V) {
  const DataLayout &Layout = In.Code->F->getDataLayout();
  if (isa<Constant>(V) && V->getType()->isPointerTy()) {
    APInt Offset(Layout.getIndexTypeSizeInBits(V->getType()), 0);
    const Value *Base = V->stripAndAccumulateConstantOffsets(Layout, Offset, true);
    const auto *Global = dyn_cast<GlobalVariable>(Base);
    return Global ? cellOfGlobal(*Global, Offset.getSExtValue()) : Address{{nullptr, Base}};
  }
  if (auto Other = across(In, V))
    return pointer(*Other->first, Other->second);
  if (auto *Load = dyn_cast<LoadInst>(V)) {
    // Different cells are taken to point to different rows.
    Address Row = pointer(In, Load->getPointerOperand());
    ++Row.Loads;
    if (Changing.contains(Load))
      advance(Row, AnyRecord, Polynomial::symbol(addSymbol({Symbol::Loaded, true})));
    else if (isInside({&In, Load}))
      Trusted.emplace_back(Load, pointer(In, Load->getPointerOperand()));
    return Row;
  }
  if (auto *Element = dyn_cast<GetElementPtrInst>(V)) {
    Address Result = pointer(In, Element->getPointerOperand());
    for (auto Step = gep_type_begin(Element); Step != gep_type_end(Element); ++Step) {
      Polynomial Index = number(In, Step.getOperand());
      if (StructType *Record = Step.getStructTypeOrNull())
        advance(Result, 0,
                int64_t(Layout.getStructLayout(Record)->getElementOffset(
                    Index.constant().value_or(0))));
      else
        advance(Result, Step.getSequentialElementStride(Layout).getKnownMinValue(), Index);
    }
    return Result;
  }
  auto *Phi = dyn_cast<PHINode>(V);
  if (auto [First, Next] = endsOf(Phi, In.Code->Loops); First) {
    auto Stepped =
        nextValue(In, Phi, Next, Pointers, {{&In, Phi}}, [&](Value *X) { return pointer(In, X); });
    Address Result = pointer(In, First);
    if (!Stepped) {
      // Such as a node of a list: some record among those that the first one leads to.
      advance(Result, AnyRecord,
              Polynomial::symbol(addSymbol({Symbol::Loaded, isInside({&In, Phi})})));
      return Result;
    }
    unsigned Round = iteration(In, *In.Code->Loops.getLoopFor(Phi->getParent()));
    for (const auto &[Dimension, Step] : Stepped->Subscripts)
      advance(Result, Dimension.second, Step * Polynomial::symbol(Round));
    return Result;
  }
  return std::nullopt;
}

Address Evaluator::pointer(const Frame &In, Value *V) {
  if (auto Known = Pointers.find({&In, V}); Known != Pointers.end())
    return Known->second;
  SaveAndRestore Deeper(Nesting, Nesting + 1);
  std::optional<Address> Result = Nesting < MostNesting ? derivedPointer(In, V) : std::nullopt;
  return Pointers[{&In, V}] = Result.value_or(Address{{&In, V}});
}

Address Evaluator::address(const Frame &In, const Reference &R) {
  Address Result = pointer(In, R.Pointer->get());
  if (!R.Bytes) {
    if (isa<LoadInst, StoreInst>(R.At))
      Result.Subscripts[{Result.Loads,
                         R.At->getDataLayout().getTypeAllocSize(getLoadStoreType(R.At))}];
    return Result;
  }
  // A block of bytes is a loop over its elements, and covers their fields.
  Polynomial Bytes = number(In, R.Bytes->get());
  Result.Subscripts.erase({Result.Loads, 0});
  auto Finest = Result.Subscripts.lower_bound({Result.Loads, 1});
  if (Finest == Result.Subscripts.end())
    return Result;
  if (auto Elements = Bytes.dividedBy(Finest->first.second); Elements && *Elements != 1) {
    unsigned Level = In.Loops + In.Code->Loops.getLoopDepth(R.At->getParent()) + 1;
    Finest->second =
        Finest->second + Polynomial::symbol(addSymbol({Symbol::Iteration, true, Level, Elements}));
  }
  return Result;
}

} // namespace pcc::peg
