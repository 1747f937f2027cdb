#include "SameBits/Operations.h"
#include "Effects/LibraryTable.h"

#include "SameBits/SameBits.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace pcc;

static bool hasFusedMultiplyAdd(const Function &F, const Type *T) {
  if (!T->getScalarType()->isFloatTy() && !T->getScalarType()->isDoubleTy())
    return false;
  return any_of(split(F.getFnAttribute("target-features").getValueAsString(), ','),
                [](StringRef Feature) { return Feature == "+fma" || Feature == "+fma4"; });
}

bool pcc::dependsOnTarget(const Instruction &I) {
  if (I.getOpcode() == Instruction::FAdd || I.getOpcode() == Instruction::FSub)
    return I.hasAllowContract();
  return match(&I, m_CombineOr(m_Intrinsic<Intrinsic::fmuladd>(),
                               m_Intrinsic<Intrinsic::experimental_constrained_fmuladd>()));
}

bool pcc::mixesTargets(const Module &M) {
  bool Seen[2] = {};
  for (const Function &F : M)
    if (!F.isDeclaration() && F.hasFnAttribute("target-features"))
      Seen[hasFusedMultiplyAdd(F, Type::getDoubleTy(M.getContext()))] = true;
  return Seen[false] && Seen[true];
}

StringRef pcc::operationKind(const Value *V) {
  const auto *I = dyn_cast_or_null<Instruction>(V);
  if (!I || !I->getType()->isFPOrFPVectorTy() || !I->getParent())
    return "";
  if (I->getOpcode() == Instruction::FAdd || I->getOpcode() == Instruction::FSub)
    return I->hasAllowContract() && hasFusedMultiplyAdd(*I->getFunction(), I->getType()) ? "add"
                                                                                         : "";
  const auto *Call = dyn_cast<CallInst>(I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || !Callee->isDeclaration() || Call->arg_empty())
    return "";
  if (Callee->getIntrinsicID() == Intrinsic::fmuladd) // by far the commonest
    return "fmuladd";
  if (Callee->getIntrinsicID() == Intrinsic::experimental_constrained_fmuladd)
    return "strict";
  if (is_contained({Intrinsic::maxnum, Intrinsic::minnum}, Callee->getIntrinsicID()))
    return "extremum";
  if (I->getType()->isVectorTy() && !Callee->isIntrinsic())
    return "vector";
  if (Callee->getIntrinsicID() == Intrinsic::powi)
    return "powi";
  const library::Row &Row = library::rowOf(*Call);
  return Row.has(library::Inexact) ? Row.Name : "";
}

SmallVector<Value *, 3> pcc::operationInputs(Instruction &Operation) {
  if (auto *Strict = dyn_cast<ConstrainedFPIntrinsic>(&Operation))
    return SmallVector<Value *, 3>(Strict->arg_begin(),
                                   Strict->arg_begin() + Strict->getNonMetadataArgCount());
  auto *Call = dyn_cast<CallInst>(&Operation);
  return SmallVector<Value *, 3>(Call ? Call->args() : Operation.operands());
}

static const APFloat *laneOf(const Value *V, unsigned Lane) {
  const auto *Known = dyn_cast_or_null<Constant>(V);
  if (Known && Known->getType()->isVectorTy())
    Known = Known->getAggregateElement(Lane);
  const auto *Number = dyn_cast_or_null<ConstantFP>(Known);
  return Number ? &Number->getValueAPF() : nullptr;
}

static std::string bitsOf(const APFloat *Number) {
  return Number ? toString(Number->bitcastToAPInt(), 16, /*Signed=*/false) : "_";
}

/// Whether the operation was folded on at least one path, as in `sin(c ? 1.0 : x)`.
static bool isConstantSomewhere(const Value *Result) {
  auto IsNumber = [](const Value *V) { return V->getType()->isFPOrFPVectorTy() && laneOf(V, 0); };
  if (isa_and_nonnull<PHINode, SelectInst>(Result))
    return any_of(cast<Instruction>(Result)->operand_values(), IsNumber);
  return Result && IsNumber(Result);
}

/// LLVM rounds a product of constants by itself, but fuses it if the addend is a constant too.
/// It does both whatever the target would have done.
static std::optional<Outcome> multiplyAddOutcome(const APFloat &Left, const APFloat &Right,
                                                 const APFloat *Addend, const APFloat *Result,
                                                 bool TargetFuses) {
  constexpr auto Nearest = APFloat::rmNearestTiesToEven;
  APFloat Product = Left;
  if (!(Product.multiply(Right, Nearest) & APFloat::opInexact))
    return std::nullopt;
  bool WasFused = false;
  if (Addend && Result) {
    APFloat Fused = Left;
    Fused.fusedMultiplyAdd(Right, *Addend, Nearest);
    if (Fused.bitwiseIsEqual(Product + *Addend))
      return std::nullopt;
    WasFused = Fused.bitwiseIsEqual(*Result);
  }
  StringRef How = WasFused ? StringLiteral("fused") : RoundedProduct;
  return Outcome{(How + " " + bitsOf(&Product)).str(), WasFused != TargetFuses};
}

static std::optional<Outcome> laneOutcome(StringRef Kind, ArrayRef<const APFloat *> Inputs,
                                          const Value *Result, unsigned Lane, bool TargetFuses) {
  auto Equals = [](const APFloat *Number, double Wanted) {
    return Number && Number->isExactlyValue(Wanted);
  };
  if (Kind == "strict")
    return std::nullopt;
  if (Kind == "add")
    return isConstantSomewhere(Result) ? std::optional(Outcome{"constant", false}) : std::nullopt;
  // LLVM orders the two zeros, but the processor returns one of them by its place.
  if (Kind == "extremum" && !(Inputs[0] && Inputs[1] && Inputs[0]->isZero() &&
                              Inputs[0]->bitwiseIsEqual(neg(*Inputs[1]))))
    return std::nullopt;
  if (Kind == "fmuladd") {
    if (Inputs[0] && Inputs[1])
      return multiplyAddOutcome(*Inputs[0], *Inputs[1], Inputs[2], laneOf(Result, Lane),
                                TargetFuses);
    if (!isConstantSomewhere(Result))
      return std::nullopt;
    return Outcome{"folded on some path", true};
  }
  if (Kind == "pow" && (Equals(Inputs[0], 1) || Equals(Inputs[1], 0) || Equals(Inputs[1], 1)))
    return std::nullopt;
  // With one of two inputs known, a call that nothing replaced was merely dead.
  bool Rewritten = Result && any_of(Inputs, identity());
  if (!Rewritten && !all_of(Inputs, identity()) && !isConstantSomewhere(Result))
    return std::nullopt;
  return Outcome{join(map_range(Inputs, bitsOf), " "), true};
}

std::vector<Outcome> pcc::foldOutcomes(StringRef Kind, ArrayRef<Value *> Inputs, Value *Result,
                                       const Function &F) {
  const Value *Typed = Result ? Result : Inputs.front();
  size_t Needed = Kind == "fmuladd" ? 3 : Kind == "pow" || Kind == "extremum" ? 2 : 1;
  if (!Typed || isa<UndefValue>(Typed) || Inputs.size() < Needed)
    return {};
  const auto *Vector = dyn_cast<FixedVectorType>(Typed->getType());
  bool TargetFuses = hasFusedMultiplyAdd(F, Typed->getType());
  std::vector<Outcome> Outcomes;
  for (unsigned Lane : seq(Vector ? Vector->getNumElements() : 1)) {
    auto Numbers = to_vector(map_range(Inputs, [&](const Value *V) { return laneOf(V, Lane); }));
    if (auto Found = laneOutcome(Kind, Numbers, Result, Lane, TargetFuses))
      Outcomes.push_back(std::move(*Found));
  }
  return Outcomes;
}

Outcome pcc::roundProduct(Instruction &MultiplyAdd) {
  IRBuilder<> Builder(&MultiplyAdd);
  Value *Product = Builder.CreateFMul(MultiplyAdd.getOperand(0), MultiplyAdd.getOperand(1));
  MultiplyAdd.replaceAllUsesWith(Builder.CreateFAdd(Product, MultiplyAdd.getOperand(2)));
  MultiplyAdd.eraseFromParent();
  return {RoundedProduct.str(), true};
}

/// Instruction selection fuses a product that has no other use and lies in the sum's block.
static std::string contractedForm(Instruction &Sum) {
  for (Value *Term : Sum.operands()) {
    match(Term, m_OneUse(m_FNeg(m_Value(Term))));
    auto *Product = dyn_cast<Instruction>(Term);
    if (!Product || Product->getOpcode() != Instruction::FMul || !Product->hasAllowContract() ||
        !Product->hasOneUse() || Product->getParent() != Sum.getParent())
      continue;
    const DebugLoc &At = Product->getDebugLoc();
    return At ? formatv("fused {0}:{1}", At.getLine(), At.getCol()).str() : "fused";
  }
  return "";
}

/// Whether the value is computed from a phi, as all are that change from iteration to iteration.
static bool varies(Value *V) {
  SmallVector<Value *> Pending{V};
  SmallPtrSet<Value *, 16> Seen;
  while (!Pending.empty()) {
    auto *I = dyn_cast<Instruction>(Pending.pop_back_val());
    if (isa_and_nonnull<PHINode>(I))
      return true;
    if (I && Seen.insert(I).second)
      append_range(Pending, I->operand_values());
  }
  return false;
}

static bool linkerMayFold(Instruction &Operation, StringRef Kind) {
  auto Inputs = operationInputs(Operation);
  if (Kind == "add")
    return !contractedForm(Operation).empty();
  if (Kind == "pow")
    return none_of(Inputs, varies) ||
           any_of(Inputs, [](Value *V) { return !isa<Constant>(V) && !varies(V); });
  if (Kind == "fmuladd" && hasFusedMultiplyAdd(*Operation.getFunction(), Operation.getType()))
    Inputs.pop_back();
  return none_of(Inputs, varies);
}

/// Of two zeros, x86 returns the first operand, unless the second is a constant.
static bool tiesWithConstant(Instruction &Extremum) {
  Value *Variable = Extremum.getOperand(0), *Fixed = Extremum.getOperand(1);
  return match(Fixed, m_AnyZeroFP()) &&
         !(match(Fixed, m_PosZeroFP()) && match(Variable, m_FAbs(m_Value())));
}

std::string pcc::survivorForm(Instruction &Operation, const Setting &In) {
  StringRef Kind = operationKind(&Operation);
  if (Kind == "extremum")
    return tiesWithConstant(Operation) ? "zero" : "";
  bool Retargeted =
      In.MixesTargets && hasFusedMultiplyAdd(*Operation.getFunction(), Operation.getType());
  if (Kind == "strict")
    return Retargeted ? "fused" : "";
  bool IsLibraryCall = Kind != "add" && Kind != "fmuladd";
  // Before a link nothing is vectorised yet, and code generation calls the library for intrinsics.
  if (In.HasVectorLibrary && IsLibraryCall && (In.BeforeLink || Operation.getType()->isVectorTy()))
    return "vector";
  if (In.BeforeLink && !forksOf(*Operation.getFunction()).empty() && linkerMayFold(Operation, Kind))
    return "open";
  if (Kind == "fmuladd" && Retargeted)
    return "fused";
  return Kind == "add" ? contractedForm(Operation) : "";
}
