#include "Ordered/Regularity.h"
#include "Ordered/Output.h"
#include "Ordered/Slices.h"

using namespace llvm;

namespace pcc::ordered {

/// Anything narrower would soon wrap.
static bool isWide(const Type *T) {
  return T->isPointerTy() || T->isIntegerTy(32) || T->isIntegerTy(64);
}

unsigned bitsKeptBy(const Instruction &Mask) {
  constexpr unsigned FewestBits = 31;
  const auto *Kept =
      Mask.getOpcode() == Instruction::And ? dyn_cast<ConstantInt>(Mask.getOperand(1)) : nullptr;
  unsigned Bits = Kept && Kept->getValue().isMask() ? Kept->getValue().countr_one() : 0;
  return Bits >= FewestBits ? Bits : 0;
}

/// As in a triangular nest, or at a filter's edge. The result would change in nearly every
/// iteration.
static bool comparesCounters(Value *A, Value *B, Analyses &Known) {
  if (A->getType()->isPointerTy())
    return false;
  ScalarEvolution &Evolution = Known.Evolution;
  bool HasOuter = false, HasInner = false;
  bool HasAddress = SCEVExprContains(
      Evolution.getMinusSCEV(Evolution.getSCEV(A), Evolution.getSCEV(B)), [&](const SCEV *Part) {
        if (const auto *Steps = dyn_cast<SCEVAddRecExpr>(Part))
          (Steps->getLoop() == &Known.top() ? HasOuter : HasInner) = true;
        return isa<SCEVPtrToIntExpr>(Part);
      });
  return HasOuter && HasInner && !HasAddress;
}

/// For an instruction with a linear operand, and none that is worse.
Regularity::Kind Regularity::resultOf(Instruction &I, Analyses &Known) const {
  auto IsLinear = [&](const Value *V) { return kindOf(V) == Linear; };
  if (isa<ICmpInst, MinMaxIntrinsic>(I) &&
      comparesCounters(I.getOperand(0), I.getOperand(1), Known))
    return Any;
  if (isa<ICmpInst>(I))
    return Same;
  auto OnlyIf = [&](bool Holds) { return Holds && isWide(I.getType()) ? Linear : Any; };
  switch (I.getOpcode()) {
  case Instruction::GetElementPtr:
    return OnlyIf(all_of(drop_begin(I.operands()), [&](const Value *Index) {
      return !IsLinear(Index) || Index->getType()->isIntegerTy(64);
    }));
  case Instruction::Or:
    return OnlyIf(cast<PossiblyDisjointInst>(I).isDisjoint());
  case Instruction::Xor:
    return OnlyIf(I.getOperand(1) == Constant::getAllOnesValue(I.getType()));
  case Instruction::And:
    return OnlyIf(bitsKeptBy(I));
  case Instruction::Mul:
    return OnlyIf(count_if(I.operands(), IsLinear) == 1);
  case Instruction::Shl:
    return OnlyIf(!IsLinear(I.getOperand(1)));
  case Instruction::AShr:
  case Instruction::LShr:
    return OnlyIf(!IsLinear(I.getOperand(1)) && I.isExact());
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
    return OnlyIf(!I.getType()->isIntegerTy(32) && !I.getOperand(0)->getType()->isIntegerTy(32));
  default:
    return OnlyIf(isa<AddOperator, SubOperator, PHINode, SelectInst, FreezeInst, TruncInst,
                      SExtInst, ZExtInst, MinMaxIntrinsic>(I));
  }
}

static bool isCounter(PHINode &Carried, Analyses &Known) {
  const auto *Steps = isWide(Carried.getType())
                          ? dyn_cast<SCEVAddRecExpr>(Known.Evolution.getSCEV(&Carried))
                          : nullptr;
  return Steps && Steps->getLoop() == &Known.top() && Steps->isAffine() &&
         !SCEVExprContains(Steps->getOperand(1), IsaPred<SCEVUDivExpr>);
}

/// Whether the inspector and each body get the same result from the same operands.
static bool isRepeatable(const Instruction &I) {
  if (isa<FPMathOperator>(I))
    return !isa<CallBase>(I) && !I.getFastMathFlags().any();
  return !isa<AllocaInst, CallBase>(I) || isa<IntrinsicInst>(I) || isCallTo(I, LeaveIf);
}

void Regularity::classify(Analyses &Known, const Memory &Shared, const Dependences &Needs) {
  for (const Access &A : Shared.Accesses)
    if (Shared.Groups[A.Group].IsWritten)
      Kinds[A.At] = Any;
  for (Instruction *I : Needs.All)
    if (!isRepeatable(*I))
      Kinds[I] = Any;
  for (PHINode &Carried : Known.top().getHeader()->phis())
    Kinds[&Carried] = isCounter(Carried, Known) ? Linear : Any;
  for (bool Changed = true; std::exchange(Changed, false);)
    for (Instruction *I : Needs.All) {
      Kind Worst = Same;
      for (const Value *Operand : I->operands())
        Worst = std::max(Worst, kindOf(Operand));
      if (Worst == Linear)
        Worst = resultOf(*I, Known);
      for (const Instruction *Branch : Needs.branchesFor(*I))
        Worst = std::max(Worst, kindOf(Branch));
      if (Worst > kindOf(I)) {
        Kinds[I] = Worst;
        Changed = true;
      }
    }
}

/// Whether it does nothing that a body could not do in place, and never stops by itself.
static bool isPlain(const Instruction &I) {
  return !isOutput(I) && !isAdmission(I) && !generatorOf(I) && !bytesOfState(I) && !usesHeap(I) &&
         !mayTie(I) && !isCallTo(I, Holds) && !isCallTo(I, Keep);
}

/// The parts of a subscript that count the iterations.
static SmallPtrSet<const SCEV *, 2> countersIn(const Access &A, const Loop &Top) {
  SmallPtrSet<const SCEV *, 2> Counters;
  SCEVExprContains(A.Rest, [&](const SCEV *Part) {
    if (isa<SCEVAddRecExpr>(Part) && cast<SCEVAddRecExpr>(Part)->getLoop() == &Top)
      Counters.insert(Part);
    return false;
  });
  return Counters;
}

/// A guess that each iteration has its own elements: it reads only where it also writes.
bool Regularity::seemsToMove(const Group &G, const Loop &Top) const {
  return G.Seems == Group::Moving || all_of(G.Members, [&](const Access *A) {
           return kindOf(A->Pointer) == Linear && any_of(G.Members, [&](const Access *Write) {
                    return Write->Writes && Write->Offset == A->Offset &&
                           countersIn(*Write, Top) == countersIn(*A, Top);
                  });
         });
}

std::optional<Regularity> Regularity::of(const Iteration &Copy, Analyses &Known,
                                         const Memory &Shared, const Dependences &Needs) {
  const Loop &Top = Known.top();
  auto Moved = make_filter_range(
      Shared.Groups, [](const Group &G) { return G.IsWritten && G.Seems != Group::Scratch; });
  if (Top.isInnermost() || Moved.empty() || Copy.Flags || !Copy.BodyOnly.empty() ||
      !Copy.InArena.empty() || !all_of(instructions(Copy.code()), isPlain) ||
      !all_of(Top.getHeader()->phis(), [&](PHINode &P) { return isCounter(P, Known); }))
    return std::nullopt;
  Regularity Found;
  Found.classify(Known, Shared, Needs);
  if (!all_of(Moved, [&](const Group &G) { return Found.seemsToMove(G, Top); }))
    return std::nullopt;
  Found.Slice = Needs.none();
  for (CallInst *Exit : markersIn(Copy.code(), LeaveIf))
    Found.Slice.set(Needs.numberOf(Exit));
  for (const Access &A : Shared.Accesses) {
    if (!A.Writes && all_of(Shared.Accesses, [&](const Access &Other) {
          return !Other.Writes || (Other.Group != A.Group && areApart(A, Other));
        }))
      continue;
    if (!isa<LoadInst, StoreInst>(A.At))
      return std::nullopt;
    Found.Inspected.push_back(&A);
    if (isa<Instruction>(A.Pointer))
      Found.Slice.set(Needs.numberOf(A.Pointer));
    for (const Instruction *Branch : Needs.controlOf(A.At->getParent()))
      Found.Slice.set(Needs.numberOf(Branch));
  }
  Found.Slice = Needs.ancestors(Found.Slice);
  if (any_of(Found.Slice.set_bits(),
             [&](unsigned Index) { return Found.kindOf(Needs.All[Index]) == Any; }))
    return std::nullopt;
  return Found;
}

} // namespace pcc::ordered
