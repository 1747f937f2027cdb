#include "Lowering/Reach.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/GlobalAlias.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

SetVector<GlobalValue *> pcc::reachedFrom(Function &Region) {
  SetVector<Constant *> Seen;
  auto AddOperands = [&](User &U) {
    for (Value *Operand : U.operands())
      if (isa<GlobalValue, ConstantExpr, ConstantAggregate>(Operand))
        Seen.insert(cast<Constant>(Operand));
  };
  SetVector<GlobalValue *> Reached;
  Seen.insert(&Region);
  for (unsigned Index = 0; Index < Seen.size(); ++Index) {
    Constant *Next = Seen[Index];
    if (isa<Function, GlobalAlias>(Next) && cast<GlobalValue>(Next)->getValueType()->isFunctionTy())
      Reached.insert(cast<GlobalValue>(Next));
    if (auto *F = dyn_cast<Function>(Next))
      for_each(instructions(F), AddOperands);
    else if (auto *Table = dyn_cast<GlobalVariable>(Next); !Table || Table->isConstant())
      AddOperands(*Next);
  }
  return Reached;
}
