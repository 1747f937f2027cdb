#include "Ordered/Subroutines.h"
#include "Ordered/Arena.h"
#include "Ordered/Stage.h"

using namespace llvm;

namespace pcc::ordered {

constexpr StringLiteral SetsErrno = "pcc-sets-errno";

bool callsSubroutine(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call && Call->getAttributes().hasFnAttr(SubroutineCall);
}

bool subroutineSetsErrno(const Instruction &I) {
  return callsSubroutine(I) && cast<CallBase>(I).hasFnAttr(SetsErrno);
}

namespace {

class Confiner {
public:
  explicit Confiner(Function &F) : F(F), Block(F.getArg(0)), Builder(F.getContext()) {}

  void confine(uint64_t Flags) {
    for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
      guardOperation(*I, /*RunsAhead=*/true);
    lowerArena(F, Block, __pcc_middle, Flags);
    addPolls();
    BasicBlock *Stop = BasicBlock::Create(Builder.getContext(), "", &F);
    Builder.SetInsertPoint(Stop);
    store(offsetof(__pcc_block, __cause), Builder.CreatePHI(Builder.getInt32Ty(), 1));
    if (F.getReturnType()->isVoidTy())
      Builder.CreateRetVoid();
    else
      Builder.CreateRet(Constant::getNullValue(F.getReturnType()));
    lowerStops(*Stop);
  }

private:
  Value *field(uint64_t Offset) { return Builder.CreatePtrAdd(Block, Builder.getInt64(Offset)); }
  Value *load(uint64_t Offset) { return Builder.CreateLoad(Builder.getInt64Ty(), field(Offset)); }
  void store(uint64_t Offset, Value *V) { Builder.CreateStore(V, field(Offset)); }

  /// The hulls of a block are not stored while it polls from here, so it may be doomed and never be
  /// told. That is why polls run out.
  void spendFuel(Instruction *Before, int64_t Charge) {
    constexpr int64_t MostPolls = 1 << 12;
    Builder.SetInsertPoint(Before);
    Value *Left = Builder.CreateSub(load(offsetof(__pcc_block, __fuel)), Builder.getInt64(Charge));
    store(offsetof(__pcc_block, __fuel), Left);
    Builder.SetInsertPoint(ifRarely(Builder, Builder.CreateIsNeg(Left)));
    store(offsetof(__pcc_block, __fuel), Builder.getInt64(Tank));
    Value *Polls = Builder.CreateAdd(load(offsetof(__pcc_block, __polls)), Builder.getInt64(1));
    store(offsetof(__pcc_block, __polls), Polls);
    leaveIf(Builder, Builder.CreateICmpSGT(Polls, Builder.getInt64(MostPolls)), __pcc_full);
    poll(Builder, Block);
  }

  /// An innermost loop counts in a register, and pays for many trips at once.
  void addPolls() {
    constexpr int64_t TripsPerCharge = 256;
    SmallVector<std::pair<BasicBlock *, PHINode *>> Headers;
    LoopInfo Loops{DominatorTree(F)};
    for (Loop *L : Loops.getLoopsInPreorder()) {
      BasicBlock *Header = L->getHeader();
      Headers.emplace_back(Header, nullptr);
      if (!L->isInnermost())
        continue;
      PHINode *Trips = PHINode::Create(Builder.getInt8Ty(), 2, "", Header->begin());
      Builder.SetInsertPoint(Header->getFirstInsertionPt());
      Value *Next = Builder.CreateAdd(Trips, Builder.getInt8(1));
      for (BasicBlock *From : predecessors(Header))
        Trips->addIncoming(L->contains(From) ? Next : Builder.getInt8(1), From);
      Headers.back().second = Trips;
    }
    for (auto [Header, Trips] : Headers) {
      Builder.SetInsertPoint(Header->getFirstInsertionPt());
      if (Trips)
        spendFuel(ifRarely(Builder, Builder.CreateIsNull(Trips)), TripsPerCharge);
      else
        spendFuel(&*Builder.GetInsertPoint(), 1);
    }
    spendFuel(F.getEntryBlock().getTerminator(), 1);
  }

  Function &F;
  Value *Block;
  IRBuilder<> Builder;
};

} // namespace

/// The same body with one more parameter, for which its calls pass null.
static Function *takingBlock(Iteration &Copy, Function &Old, bool MayFail) {
  Constant *Null = ConstantPointerNull::get(PointerType::getUnqual(Old.getContext()));
  SmallVector<Type *> Parameters{Null->getType()};
  append_range(Parameters, Old.getFunctionType()->params());
  Function *New = Function::Create(FunctionType::get(Old.getReturnType(), Parameters, false),
                                   GlobalValue::InternalLinkage, "", Old.getParent());
  New->takeName(&Old);
  New->setAttributes(Old.getAttributes());
  New->addFnAttr(SubroutineCall);
  New->splice(New->begin(), &Old);
  for (auto [Before, Now] : zip(Old.args(), drop_begin(New->args())))
    Before.replaceAllUsesWith(&Now);
  for (User *U : make_early_inc_range(Old.users())) {
    auto &Call = *cast<CallInst>(U);
    SmallVector<Value *> Operands{Null};
    append_range(Operands, Call.args());
    CallInst *Wider = CallInst::Create(New, Operands, "", Call.getIterator());
    Wider->setAttributes(Call.getAttributes());
    if (MayFail)
      Wider->addFnAttr(Attribute::get(Old.getContext(), SetsErrno));
    Copy.BodyOnly.erase(&Call);
    Copy.BodyOnly.insert(Wider);
    if (Copy.InArena.erase(&Call))
      Copy.InArena.insert(Wider);
    Call.replaceAllUsesWith(Wider);
    Call.eraseFromParent();
  }
  Old.eraseFromParent();
  return New;
}

void widenSubroutines(Iteration &Copy) {
  bool MayFail = any_of(Copy.Subroutines.All, [](Function *F) {
    return any_of(instructions(F), [](Instruction &I) { return setsErrno(I); });
  });
  for (Function *&F : Copy.Subroutines.All)
    F = takingBlock(Copy, *F, MayFail);
}

void finishSubroutines(Iteration &Copy) {
  for (Function *F : Copy.Subroutines.All)
    Confiner(*F).confine(Copy.Flags);
}

} // namespace pcc::ordered
