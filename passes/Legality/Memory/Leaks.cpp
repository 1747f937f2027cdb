#include "Legality/Region/Region.h"

using namespace llvm;

namespace pcc {

static SmallVector<const Value *> objectsOf(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return Objects;
}

static bool isDistance(const Instruction &I) {
  return I.getOpcode() == Instruction::Sub && all_of(I.operands(), IsaPred<PtrToIntInst>);
}

/// Where a stack lies within its page is random even in a serial program.
static bool isAlignment(const Instruction &I) {
  const auto *Mask = dyn_cast<ConstantInt>(I.getOperand(I.isBinaryOp()));
  return (I.getOpcode() == Instruction::And || I.getOpcode() == Instruction::URem) && Mask &&
         Mask->getValue().ule(PageBytes);
}

namespace {

/// Follows the addresses of locals through the region, the calls left in it, and other locals.
class LeakFinder {
public:
  explicit LeakFinder(const Region &Where);
  void run();

private:
  void follow(const Use &U);
  void followCall(const CallBase &Call, const Use &U);
  void keepIn(const Value *Pointer, Type *Cell, const Instruction &At);
  bool mayHold(const Value *Pointer, Type *Cell) const;
  void followMemory(const Instruction &I);

  const Region &Where;
  SmallVector<const Instruction *> Code;
  SmallSetVector<const Value *, 16> Derived;
  /// Locals that hold a derived value, and its type.
  SmallSetVector<std::pair<const Value *, Type *>, 4> Holders;
};

} // namespace

LeakFinder::LeakFinder(const Region &Where) : Where(Where) {
  SmallSetVector<Function *, 8> Functions;
  Functions.insert(&Where.function());
  for (Instruction &I : instructions(Where.function()))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && visibleCallee(*Call))
      Functions.insert_range(Where.program().callees().reachableFrom(*visibleCallee(*Call)));
  for (Function *F : Functions)
    append_range(Code, make_pointer_range(instructions(F)));
  Derived.insert_range(make_filter_range(Code, IsaPred<AllocaInst>));
}

void LeakFinder::keepIn(const Value *Pointer, Type *Cell, const Instruction &At) {
  for (const Value *Object : objectsOf(Pointer)) {
    if (!isa<AllocaInst>(Object))
      throw Obstacle(Reason::LocalAddress, "", &At);
    Holders.insert({Object, Cell});
  }
}

bool LeakFinder::mayHold(const Value *Pointer, Type *Cell) const {
  return Derived.contains(Pointer) && any_of(objectsOf(Pointer), [&](const Value *Object) {
           return !isa<AllocaInst>(Object) || Holders.contains({Object, Cell});
         });
}

void LeakFinder::followMemory(const Instruction &I) {
  for (Type *Cell : to_vector(make_second_range(Holders))) {
    if (isa<LoadInst>(I) && I.getType() == Cell && mayHold(I.getOperand(0), Cell))
      Derived.insert(&I);
    if (const auto *Copy = dyn_cast<MemTransferInst>(&I);
        Copy && mayHold(Copy->getRawSource(), Cell))
      keepIn(Copy->getRawDest(), Cell, I);
  }
}

void LeakFinder::followCall(const CallBase &Call, const Use &U) {
  if (const Function *Callee = visibleCallee(Call)) {
    if (U.getOperandNo() < Callee->arg_size())
      Derived.insert(Callee->getArg(U.getOperandNo()));
  } else if (!U->getType()->isPointerTy() || (!isOpenCall(Call) && Call.getType()->isPointerTy())) {
    Derived.insert(&Call);
  }
}

void LeakFinder::follow(const Use &U) {
  const auto *Reader = cast<Instruction>(U.getUser());
  auto IsKept = [&](const Slot &S) { return S.Leaving == Reader && Where.isReadAfter(*S.Of); };
  if ((isa<ICmpInst>(Reader) && U->getType()->isIntegerTy()) || any_of(Where.slots(), IsKept))
    throw Obstacle(Reason::LocalAddress, "", Reader);
  if (const auto *Store = dyn_cast<StoreInst>(Reader)) {
    if (U == Store->getValueOperand())
      keepIn(Store->getPointerOperand(), U->getType(), *Store);
  } else if (const auto *Call = dyn_cast<CallBase>(Reader)) {
    followCall(*Call, U);
  } else if (isa<ReturnInst>(Reader)) {
    for (const Instruction *I : Code)
      if (isa<CallBase>(I) && visibleCallee(*cast<CallBase>(I)) == Reader->getFunction())
        Derived.insert(I);
  } else if (!isa<LoadInst, ICmpInst>(Reader) && !isDistance(*Reader) && !isAlignment(*Reader)) {
    Derived.insert(Reader);
  }
}

void LeakFinder::run() {
  unsigned Followed = 0;
  for (size_t Held = 0; Followed < Derived.size() || Held < Holders.size();) {
    while (Followed < Derived.size())
      for (const Use &U : Derived[Followed++]->uses())
        follow(U);
    Held = Holders.size();
    for (const Instruction *I : Code)
      followMemory(*I);
    // The distance between two addresses in one stack is the same on every stack.
    if (Followed == Derived.size() && Held == Holders.size())
      for (const Instruction *I : Code)
        if (isDistance(*I) &&
            Derived.contains(I->getOperand(0)) != Derived.contains(I->getOperand(1)))
          Derived.insert(I);
  }
}

void refuseLeakedLocals(const Region &Where) { LeakFinder(Where).run(); }

} // namespace pcc
