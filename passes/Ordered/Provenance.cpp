#include "Ordered/Provenance.h"
#include "Ordered/Markers.h"
#include "Ordered/Subroutines.h"

using namespace llvm;

namespace pcc::ordered {

SmallVector<Value *, 2> sourcesOf(const Value *Pointer) {
  SmallVector<const Value *> All;
  getUnderlyingObjects(Pointer, All, nullptr, 0);
  SmallVector<Value *, 2> Sources;
  for (const Value *Each : All)
    if (!isa<ConstantPointerNull, UndefValue>(Each))
      Sources.push_back(const_cast<Value *>(Each));
  return Sources;
}

bool isOnStack(const Value *Pointer) { return any_of(sourcesOf(Pointer), IsaPred<AllocaInst>); }

Provenance::Provenance(const Iteration &Copy) : Copy(Copy), Names(Copy) {
  auto StartsArena = [&](const Instruction &I) {
    // A prediction has no copies of subroutines, which may allocate.
    return isCallTo(I, Obtain) || isCallTo(I, Spilled) ||
           (callsSubroutine(I) && Copy.Subroutines.All.empty() && I.getType()->isPointerTy());
  };
  auto Functions = Copy.functions();
  if (none_of(Functions, [&](Function *F) { return any_of(instructions(F), StartsArena); }))
    return;
  Loops.analyze(DominatorTree(Copy.code()));
  SmallVector<BasicBlock *> Blocks;
  for (Function *F : Functions)
    append_range(Blocks, ReversePostOrderTraversal(F));
  for (auto [Index, Block] : enumerate(Blocks))
    Order[Block] = Index;
  do
    for (BasicBlock *Block : Blocks)
      for (Instruction &I : *Block)
        visit(I);
  while (std::exchange(HasChanged, false));
}

unsigned Provenance::of(const Value *V) const {
  if (isa<ConstantPointerNull, UndefValue>(V))
    return 0;
  return isa<Instruction, Argument>(V) && !Order.empty() ? Known.lookup(V) : Elsewhere;
}

void Provenance::add(const Value *V, unsigned More) {
  unsigned &Own = Known[V];
  HasChanged |= More & ~Own;
  Own |= More;
}

bool Provenance::mayHoldAddress(const Value *Pointer) const {
  return mayBeInArena(Pointer) ||
         (!Holders.empty() &&
          any_of(sourcesOf(Pointer), [&](const Value *Each) { return Holders.contains(Each); }));
}

void Provenance::storeAddressAt(const Value *Pointer) {
  for (const Value *Each : sourcesOf(Pointer))
    HasChanged |= isa<AllocaInst>(Each) && Holders.insert(Each).second;
}

bool isFitForAddress(const Type *Of) {
  return !Of->isFPOrFPVectorTy() && !Of->isIntOrIntVectorTy(16) && !Of->isIntegerTy(32);
}

/// Whether the load may read what the store wrote in the same iteration.
bool Provenance::mayFollow(const LoadInst &Load, const StoreInst &Store) {
  if (Names.placeOf(Load.getPointerOperand()).Object !=
      Names.placeOf(Store.getPointerOperand()).Object)
    return false;
  const Loop *Inner = Loops.getLoopFor(Store.getParent());
  while (Inner->getLoopDepth() > 2)
    Inner = Inner->getParentLoop();
  bool Repeats = Inner->getLoopDepth() == 2;
  if (!(Repeats && Inner->contains(&Load)) &&
      (Load.getParent() == Store.getParent() ? Load.comesBefore(&Store)
                                             : Order[Load.getParent()] < Order[Store.getParent()]))
    return false;
  const DataLayout &Layout = Load.getDataLayout();
  int64_t Read = 0, Written = 0;
  const Value *Base = GetPointerBaseWithConstantOffset(Store.getPointerOperand(), Written, Layout);
  if (Base != GetPointerBaseWithConstantOffset(Load.getPointerOperand(), Read, Layout) ||
      (Repeats && isa<Instruction>(Base) && Inner->contains(cast<Instruction>(Base))))
    return isFitForAddress(Store.getValueOperand()->getType());
  return Read < Written + int64_t(Layout.getTypeStoreSize(Store.getValueOperand()->getType())) &&
         Written < Read + int64_t(Layout.getTypeStoreSize(Load.getType()));
}

void Provenance::visitCall(CallBase &Call) {
  if (isCallTo(Call, Spilled))
    return add(&Call, InArena | OfVariable);
  if (isCallTo(Call, Obtain))
    return add(&Call, InArena);
  if (auto *Transfer = dyn_cast<MemTransferInst>(&Call);
      Transfer && mayHoldAddress(Transfer->getRawSource()))
    return storeAddressAt(Transfer->getRawDest());
  Function *Callee = Call.getCalledFunction();
  if (!is_contained(Copy.Subroutines.All, Callee))
    return add(&Call, Anywhere);
  for (auto [Parameter, Passed] : zip(Callee->args(), Call.args()))
    add(&Parameter, of(Passed));
  add(&Call, Known.lookup(Callee));
}

void Provenance::visit(Instruction &I) {
  bool IsInIteration = I.getFunction() == &Copy.code();
  // What is worked out in front of the loop belongs to no iteration.
  if (IsInIteration && I.getParent()->isEntryBlock())
    return add(&I, Elsewhere);
  if (auto *Load = dyn_cast<LoadInst>(&I)) {
    auto Feeds = [&](const StoreInst *Store) { return mayFollow(*Load, *Store); };
    bool MayBeAddress =
        mayHoldAddress(Load->getPointerOperand()) || (IsInIteration && any_of(Publishing, Feeds));
    return add(Load, MayBeAddress ? Anywhere : Elsewhere);
  }
  if (auto *Store = dyn_cast<StoreInst>(&I)) {
    Value *Pointer = Store->getPointerOperand(), *Stored = Store->getValueOperand();
    if (!mayBeInArena(Stored) || mayBeInArena(Pointer))
      return;
    storeAddressAt(Pointer);
    if (IsInIteration && !isOnStack(Pointer))
      HasChanged |= Publishing.insert(Store);
    return;
  }
  if (isCallTo(I, Spilled) || isCallTo(I, Obtain) || isa<MemTransferInst>(I) || callsSubroutine(I))
    return visitCall(cast<CallBase>(I));
  if (auto *Return = dyn_cast<ReturnInst>(&I); Return && Return->getReturnValue())
    return add(I.getFunction(), of(Return->getReturnValue()));
  // What the last iteration left is in the program's memory by now.
  bool IsCarried =
      isa<PHINode>(I) && I.getParent() == Copy.code().getEntryBlock().getSingleSuccessor();
  bool IsDistance =
      I.getOpcode() == Instruction::Sub && all_of(I.operands(), IsaPred<PtrToIntOperator>);
  bool Rounds = I.getType()->isFPOrFPVectorTy() && isa<BinaryOperator, CallBase>(I);
  if (isa<IntToPtrInst>(I))
    add(&I, Anywhere);
  if (IsCarried || IsDistance || Rounds || isa<CmpInst, AllocaInst>(I) || usesHeap(I) ||
      isCallTo(I, Keep) ||
      (isa<CallBase>(I) && !isa<IntrinsicInst>(I) && !I.getType()->isPointerTy()))
    return add(&I, Elsewhere);
  if (auto *Step = dyn_cast<GetElementPtrInst>(&I);
      Step && !isa<ConstantPointerNull>(Step->getPointerOperand()))
    return add(&I, of(Step->getPointerOperand()));
  unsigned All = isa<PHINode, SelectInst, FreezeInst>(I) ? 0 : Elsewhere;
  for (Value *Operand : drop_begin(I.operands(), isa<SelectInst>(I)))
    All |= of(Operand);
  add(&I, All);
}

} // namespace pcc::ordered
