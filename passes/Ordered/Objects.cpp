#include "Ordered/Objects.h"
#include "Effects/Library.h"
#include "Ordered/Formatting.h"
#include "Ordered/Markers.h"
#include "Ordered/Subroutines.h"

using namespace llvm;

namespace pcc::ordered {

static bool isKnown(Instruction &I) {
  return isa<LoadInst, StoreInst, MemIntrinsic>(I) ||
         (isa<CallBase>(I) && !isa<IntrinsicInst>(I) && isProvedCall(cast<CallBase>(I)));
}

static SmallVector<Reach, 2> wholeReachOf(const Iteration &Copy, Instruction &I) {
  if (isCallTo(I, Keep)) {
    bool IsString = cast<ConstantInt>(I.getOperand(2))->isOne();
    return {{I.getOperand(0), IsString ? nullptr : I.getOperand(1), false}};
  }
  if (isCallTo(I, Reads) || isCallTo(I, Holds))
    return {{I.getOperand(0), I.getOperand(1), false}};
  if (testsStaticGuard(I))
    return {};
  if (uint64_t Seed = bytesOfState(I)) {
    Value *Bytes = ConstantInt::get(Type::getInt64Ty(I.getContext()), Seed);
    return {{I.getOperand(0), Bytes, false}, {I.getOperand(0), Bytes, true}};
  }
  SmallVector<Reach, 2> Result;
  if (!isKnown(I) || Copy.inputAt(&I))
    return Result;
  for (const Touch &Each : behaviourOf(I).Touches) {
    if (!Each.Bytes)
      throw obstacleAt(&I);
    Result.push_back({Each.Pointer, Each.Bytes, Each.Writes});
  }
  return Result;
}

SmallVector<Reach, 2> reachOf(const Iteration &Copy, Instruction &I) {
  SmallVector<Reach, 2> All = wholeReachOf(Copy, I);
  erase_if(All, [&](const Reach &Each) { return Copy.InArena.contains(Each.Pointer); });
  return All;
}

bool setsErrno(Instruction &I) {
  return subroutineSetsErrno(I) || formats(I) ||
         (isa<CallBase>(I) && isKnown(I) && behaviourOf(I).SetsErrno);
}

uint64_t bytesOf(const AllocaInst &Local) {
  return Local.getAllocationSize(Local.getDataLayout()).value_or(TypeSize::getZero());
}

Objects::Objects(const Iteration &Copy) : Copy(Copy) {
  for (BasicBlock *Block : ReversePostOrderTraversal(&Copy.code()))
    for (Instruction &I : *Block) {
      auto *Start = isa<StoreInst>(I) ? dyn_cast<LoadInst>(I.getOperand(0)) : nullptr;
      if (!Start || !Start->getType()->isPointerTy() || Copy.inputAt(Start))
        continue;
      Place Cursor = placeOf(I.getOperand(1)), Beside = placeOf(Start->getPointerOperand());
      if (Cursor.Object != Beside.Object || Cursor.Varies || Beside.Varies)
        continue;
      unsigned Object = placeOf(Start).Object;
      if (Pointees.try_emplace({Cursor.Object, Cursor.Offset, false}, Object).second)
        Rewound.insert(Object);
    }
}

Objects::Place Objects::placeOf(const Value *Pointer) {
  int64_t Offset = 0;
  bool Varies = false;
  for (const GEPOperator *Step = nullptr; (Step = dyn_cast<GEPOperator>(Pointer));
       Pointer = Step->getPointerOperand()) {
    SmallMapVector<Value *, APInt, 4> Indices;
    APInt Constant(64, 0);
    Varies |= !Step->collectOffset(Copy.code().getDataLayout(), 64, Indices, Constant) ||
              !Indices.empty();
    Offset += Constant.getSExtValue();
  }
  Place Base = placeOfBase(Pointer);
  return {Base.Object, Offset, Varies || Base.Varies};
}

Objects::Place Objects::placeOfBase(const Value *Base) {
  // A pointer that leads back to itself, as a list's does, is an object of its own.
  auto [Known, IsNew] = Bases.try_emplace(Base, Place{Count, 0, false});
  Place Result = Known->second;
  if (!IsNew)
    return Result;
  ++Count;
  if (const auto *Load = dyn_cast<LoadInst>(Base); Load && !Copy.inputAt(Load)) {
    Place Cell = placeOf(Load->getPointerOperand());
    Result.Object =
        Pointees.try_emplace({Cell.Object, Cell.Offset, Cell.Varies}, Result.Object).first->second;
  } else if (isa<PHINode, SelectInst>(Base)) {
    SmallVector<const Value *> Sources;
    getUnderlyingObjects(Base, Sources, nullptr, 0);
    SmallVector<unsigned> Each;
    for (const Value *Source : Sources)
      if (!isa<UndefValue, ConstantPointerNull>(Source))
        Each.push_back(placeOfBase(Source).Object);
    if (!Each.empty() && all_equal(Each))
      Result = {Each.front(), 0, true};
  }
  return Bases[Base] = Result;
}

} // namespace pcc::ordered
