#include "Ordered/Declining.h"
#include "IRUtils.h"
#include "runtime/threads/pcc_region.h"

#include "llvm/Analysis/InstructionSimplify.h"

using namespace llvm;

namespace pcc::ordered {

bool keepsBooks(const Instruction &I) {
  const Value *Pointer = isa<AtomicRMWInst>(I) ? I.getOperand(0) : getLoadStorePointerOperand(&I);
  const auto *State = Pointer ? dyn_cast<GlobalVariable>(getUnderlyingObject(Pointer)) : nullptr;
  // C++ mangles the name of a static.
  return State ? I.isAtomic() && State->getName().contains("__pcc_")
               : isCallTo(I, "__pcc_check_failed");
}

/// The blocks of a floating-point reduction decide its rounding, on one thread too.
static bool opensFixedBlocks(const Instruction &I) {
  return isCallTo(I, "__pcc_open") &&
         !(computeKnownBits(I.getOperand(3), I.getDataLayout()).Zero.getZExtValue() & __pcc_fixed);
}

bool isIdleTest(const Instruction &I) {
  return (isCallTo(I, "__pcc_apart") || isCallTo(I, "__pcc_divide")) &&
         none_of(instructions(*I.getFunction()), opensFixedBlocks);
}

Constant *resultIfDeclined(const Instruction &I) {
  if (isa<LoadInst, AtomicRMWInst>(I) && keepsBooks(I))
    return ConstantInt::get(I.getType(), I.getOperand(0)->getName() == "__pcc_holder");
  bool MayRefuse = isCallTo(I, "__pcc_open") && !opensFixedBlocks(I);
  return MayRefuse || isCallTo(I, "__pcc_may_reorder") || isCallTo(I, "__pcc_may_offload")
             ? Constant::getNullValue(I.getType())
             : nullptr;
}

static Value *simplifiedIfDeclined(Value *V, unsigned Depth) {
  auto *I = dyn_cast<Instruction>(V);
  if (Constant *Known = I ? resultIfDeclined(*I) : nullptr)
    return Known;
  if (!Depth || !isa_and_nonnull<ICmpInst, SelectInst, BinaryOperator>(I))
    return V;
  SmallVector<Value *, 3> Operands;
  for (Value *Each : I->operands())
    Operands.push_back(simplifiedIfDeclined(Each, Depth - 1));
  Value *Simpler = equal(Operands, I->operand_values())
                       ? nullptr
                       : simplifyInstructionWithOperands(I, Operands, I->getDataLayout());
  return Simpler ? Simpler : V;
}

bool needsWorkers(const BasicBlock &From, const BasicBlock &To) {
  constexpr unsigned Depth = 3;
  const auto *Branch = dyn_cast<BranchInst>(From.getTerminator());
  if (!Branch || !Branch->isConditional() || isa<Constant>(Branch->getCondition()))
    return false;
  const auto *Holds = dyn_cast<ConstantInt>(simplifiedIfDeclined(Branch->getCondition(), Depth));
  return Holds && Branch->getSuccessor(Holds->isZero()) != &To;
}

} // namespace pcc::ordered
