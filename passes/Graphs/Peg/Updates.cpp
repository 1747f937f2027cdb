/// Finds statements with the shape of a reduction: `x = x op y` and `if (y > x) x = y`.

#include "Bodies.h"

using namespace llvm;

namespace pcc::peg {

using Loads = SmallVector<const Value *, 2>;

static const Value *uncast(const Value *V) {
  while (const auto *Cast = dyn_cast<CastInst>(V))
    V = Cast->getOperand(0);
  return V;
}

/// Whether two values are the same expression in the source.
static bool alike(const Value *A, const Value *B, int Depth = 16) {
  const auto *Left = dyn_cast<Instruction>(A), *Right = dyn_cast<Instruction>(B);
  return A == B || (Depth && Left && Right && !isa<AllocaInst, PHINode>(Left) &&
                    Left->isSameOperationAs(Right) &&
                    equal(Left->operand_values(), Right->operand_values(),
                          [&](auto *X, auto *Y) { return alike(X, Y, Depth - 1); }));
}

static bool loadsFrom(const Value *V, const Value *Pointer) {
  const auto *Load = dyn_cast<LoadInst>(V);
  return Load && alike(Load->getPointerOperand(), Pointer);
}

/// The operator of an instruction, and the operands that may be the running value.
static std::pair<Combiner, SmallVector<unsigned, 2>> combinerOf(const Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::Add:
  case Instruction::FAdd:
    return {Combiner::Sum, {0, 1}};
  case Instruction::Sub:
  case Instruction::FSub:
  case Instruction::GetElementPtr:
    return {Combiner::Sum, {0}};
  case Instruction::Mul:
  case Instruction::FMul:
    return {Combiner::Product, {0, 1}};
  case Instruction::And:
    return {Combiner::And, {0, 1}};
  case Instruction::Or:
    return {Combiner::Or, {0, 1}};
  case Instruction::Xor:
    return {Combiner::Xor, {0, 1}};
  }
  const auto *Call = dyn_cast<CallInst>(&I);
  StringRef Name = Call ? Call->getCalledOperand()->getName() : "";
  if (Name.starts_with("llvm.fmuladd"))
    return {Combiner::Sum, {2}};
  if (Call && Call->arg_size() == 2 &&
      (isa<MinMaxIntrinsic>(Call) || Name.starts_with("llvm.maxnum") ||
       Name.starts_with("llvm.minnum") || is_contained({"fmax", "fmin", "fmaxf", "fminf"}, Name)))
    return {Combiner::Choice, {0, 1}};
  return {Combiner::None, {}};
}

static const Value *runningValue(const Value *V, const Value *Pointer, Combiner Wanted,
                                 int &Budget) {
  const auto *I = dyn_cast<Instruction>(uncast(V));
  if (!I || --Budget < 0)
    return nullptr;
  if (loadsFrom(I, Pointer))
    return I;
  if (auto [Found, Operands] = combinerOf(*I); Found == Wanted)
    for (unsigned Index : Operands)
      if (const Value *Load = runningValue(I->getOperand(Index), Pointer, Wanted, Budget))
        return Load;
  return nullptr;
}

/// The comparison that decides whether control reaches a block, or by which way.
static const CmpInst *deciding(const Body &B, const BasicBlock *Block) {
  const DomTreeNode *Above = B.Dominators.getNode(Block)->getIDom();
  const auto *Branch = Above ? dyn_cast<BranchInst>(Above->getBlock()->getTerminator()) : nullptr;
  return Branch ? dyn_cast<CmpInst>(Branch->getOperand(0)) : nullptr;
}

static Loads loadsOfChoice(const Body &B, const StoreInst &Store) {
  const Value *Stored = uncast(Store.getValueOperand()), *Pointer = Store.getPointerOperand();
  const auto *Merge = isa<PHINode, SelectInst>(Stored) ? cast<Instruction>(Stored) : nullptr;
  const CmpInst *Test = isa<SelectInst>(Stored)
                            ? dyn_cast<CmpInst>(Merge->getOperand(0))
                            : deciding(B, (Merge ? Merge : &Store)->getParent());
  if (!Test)
    return {};
  for (unsigned Side : {0, 1}) {
    const Value *Old = uncast(Test->getOperand(Side)), *New = uncast(Test->getOperand(1 - Side));
    auto IsNew = [&](const Value *V) { return alike(uncast(V), New); };
    bool Logical = Merge && Merge->getType()->isIntegerTy(1);
    if (!loadsFrom(Old, Pointer) ||
        !(Logical || (Merge ? any_of(Merge->operand_values(), IsNew) : IsNew(Stored))))
      continue;
    Loads Found{Old};
    if (Merge)
      for (const Value *Arm : Merge->operand_values())
        if (loadsFrom(uncast(Arm), Pointer))
          Found.push_back(uncast(Arm));
    return Found;
  }
  return {};
}

void markUpdates(Body &B) {
  DenseMap<const Value *, Combiner> Marks;
  for (const Reference &R : B.References) {
    const auto *Store = dyn_cast<StoreInst>(R.At);
    if (!Store)
      continue;
    const auto *Stored = dyn_cast<Instruction>(uncast(Store->getValueOperand()));
    Combiner Kind = Stored ? combinerOf(*Stored).first : Combiner::None;
    int Budget = 64;
    Loads Found;
    if (const Value *Load = Kind == Combiner::None
                                ? nullptr
                                : runningValue(Stored, Store->getPointerOperand(), Kind, Budget)) {
      Found = {Load};
    } else {
      Found = loadsOfChoice(B, *Store);
      Kind = Combiner::Choice;
    }
    for (const Value *Load : Found)
      Marks[Load] = Marks[Store] = Kind;
  }
  for (Reference &R : B.References) {
    R.Updates = Marks.lookup(R.At);
    const Value *Running = isa<StoreInst>(R.At) ? R.At->getOperand(0) : R.At;
    R.Leaks = R.Updates != Combiner::None && R.Updates != Combiner::Choice &&
              count_if(Running->users(), [](const User *U) { return !isa<StoreInst>(U); }) >
                  isa<LoadInst>(R.At);
    // `b[i] = sum += a[i]`, but not a copy into a variable, which optimised IR makes at an exit.
    R.Leaks |= R.Updates != Combiner::None && any_of(Running->users(), [&](const User *U) {
                 return U != R.At && isa<StoreInst>(U) && !isa<AllocaInst>(U->getOperand(1));
               });
  }
}

} // namespace pcc::peg
