#include "Ordered/Subroutines.h"
#include "Ordered/Stage.h"

#include "llvm/ADT/EquivalenceClasses.h"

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

static SmallVector<Value *, 2> sourcesOf(const Value *Pointer) {
  SmallVector<const Value *> All;
  getUnderlyingObjects(Pointer, All, nullptr, 0);
  SmallVector<Value *, 2> Sources;
  for (const Value *Each : All)
    if (!isa<ConstantPointerNull, UndefValue>(Each))
      Sources.push_back(const_cast<Value *>(Each));
  return Sources;
}

static bool mayBeLocal(const Value *V) {
  return V->getType()->isPointerTy() && any_of(sourcesOf(V), IsaPred<AllocaInst>);
}

SmallVector<Reach, 2> localsPassedBy(CallBase &Call) {
  SmallVector<Reach, 2> Result;
  Value *Unknown = ConstantInt::get(Type::getInt64Ty(Call.getContext()), 0);
  for (Use &Passed : make_filter_range(Call.args(), mayBeLocal)) {
    Result.push_back({Passed, Unknown, false});
    if (!Call.getAttributes().hasParamAttr(Passed.getOperandNo(), Attribute::ReadOnly))
      Result.push_back({Passed, Unknown, true});
  }
  return Result;
}

static SmallVector<CallInst *> callsIn(Function &F) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (callsSubroutine(I))
      Calls.push_back(cast<CallInst>(&I));
  return Calls;
}

static Argument *parameterFor(const Use &Passed) {
  return cast<CallBase>(Passed.getUser())->getCalledFunction()->getArg(Passed.getOperandNo());
}

static bool isDistance(const User *U) {
  return isa<ICmpInst>(U) || (isa<SubOperator>(U) && all_of(U->operands(), IsaPred<PtrToIntInst>));
}

namespace {

/// Each subroutine is replaced by one that also takes the `CallState`, and the variable that lies
/// behind each parameter through which it writes.
class Confiner {
public:
  explicit Confiner(Iteration &Copy) : Copy(Copy), Builder(Copy.code().getContext()) {}

  void confine() {
    SmallVector<Function *> Old(Copy.Subroutines.All);
    for (Function *F : Old)
      findWrites(*F);
    findReads();
    for (Function *F : Old)
      declareWider(*F);
    for (Function *F : Old)
      rewrite(*F);
    for (CallInst *Call : callsIn(Copy.code()))
      rewriteOutermost(*Call);
    for (Function *F : Old)
      F->eraseFromParent();
    Copy.Subroutines.All.erase(Copy.Subroutines.All.begin(),
                               Copy.Subroutines.All.begin() + Old.size());
  }

private:
  struct Variable {
    Value *Start, *Size;
  };
  /// Reads of one block that lie at fixed distances.
  struct Run {
    Instruction *First;
    int64_t Low, High;
  };
  static constexpr int64_t Tank = 1 << 16, Far = int64_t(1) << 61;

  void requireWritable(Value *Pointer) {
    for (Value *Source : sourcesOf(Pointer)) {
      auto *Parameter = dyn_cast<Argument>(Source);
      if (!Parameter && !isa<AllocaInst>(Source))
        throw Obstacle(Reason::PossibleAlias);
      if (Parameter && Written.insert(Parameter).second)
        for (User *Call : Parameter->getParent()->users())
          if (cast<CallBase>(Call)->getFunction() != &Copy.code())
            requireWritable(Call->getOperand(Parameter->getArgNo()));
    }
  }

  void findWrites(Function &F) {
    for (Instruction &I : instructions(F)) {
      MayFail |= setsErrno(I);
      if (!callsSubroutine(I))
        for (const Reach &Each : reachOf(Copy, I))
          if (Each.Writes)
            requireWritable(Each.Pointer);
    }
  }

  bool isPrivateOrConstant(const Value *Source) const {
    const auto *Global = dyn_cast<GlobalVariable>(Source);
    return isa<AllocaInst>(Source) || Written.contains(Source) || (Global && Global->isConstant());
  }

  /// Pointers that seem to lead into one object share a hull.
  void findReads() {
    for (Function *F : Copy.Subroutines.All)
      for (CallInst *Call : callsIn(*F))
        for (Use &Passed : Call->args())
          if (Passed->getType()->isPointerTy())
            for (Value *Source : sourcesOf(Passed))
              if (!isPrivateOrConstant(Source))
                Alike.unionSets(parameterFor(Passed), Source);
    for (Function *F : Copy.Subroutines.All)
      for (Instruction &I : instructions(*F))
        if (!callsSubroutine(I))
          for (const Reach &Each : reachOf(Copy, I))
            if (!Each.Writes)
              addRead(I, Each);
  }

  void addRead(Instruction &I, const Reach &Read) {
    constexpr unsigned MostHulls = 24;
    auto Sources = sourcesOf(Read.Pointer);
    erase_if(Sources, [&](const Value *Source) { return isPrivateOrConstant(Source); });
    if (Sources.empty())
      return;
    if (isa<Constant>(Read.Pointer) && isa<Constant>(Read.Bytes)) {
      FixedReads.insert({Read.Pointer, Read.Bytes});
      return;
    }
    const Value *Leader = Alike.getOrInsertLeaderValue(Sources.front());
    unsigned Hull = HullOf.try_emplace(Leader, HullOf.size() % MostHulls).first->second;
    HullCount = std::max(HullCount, Hull + 1);
    OtherReads[I.getFunction()].push_back({&I, Read, Hull});
  }

  /// Whether the address is only followed and compared.
  bool staysInCall(Value *Address, SmallPtrSetImpl<const Value *> &Seen) {
    return !Seen.insert(Address).second || all_of(Address->uses(), [&](Use &Each) {
      auto &I = *cast<Instruction>(Each.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst>(I))
        return I.getType()->isPointerTy() && staysInCall(&I, Seen);
      if (callsSubroutine(I))
        return staysInCall(parameterFor(Each), Seen);
      if (isa<PtrToIntInst>(I))
        return all_of(I.users(), isDistance);
      if (isa<StoreInst>(I))
        return Each.getOperandNo() == StoreInst::getPointerOperandIndex();
      return isa<LoadInst, ICmpInst>(I) ||
             (!I.getType()->isPointerTy() && !reachOf(Copy, I).empty());
    });
  }

  void declareWider(Function &F) {
    SmallVector<Type *> Parameters{Builder.getPtrTy()};
    append_range(Parameters, F.getFunctionType()->params());
    for (Argument &Each : F.args())
      if (Written.contains(&Each))
        Parameters.append({Builder.getPtrTy(), Builder.getInt64Ty()});
    Function *New = Function::Create(FunctionType::get(F.getReturnType(), Parameters, false),
                                     GlobalValue::InternalLinkage, "", F.getParent());
    New->takeName(&F);
    New->setAttributes(F.getAttributes());
    Copy.Subroutines.All.push_back(Wider[&F] = New);
    Argument *Next = New->arg_begin() + 1 + F.arg_size();
    for (Argument &Each : F.args())
      if (Written.contains(&Each)) {
        Behind[&Each] = {Next, Next + 1};
        Next += 2;
      }
    for (User *Call : F.users())
      if (cast<CallBase>(Call)->getFunction() == &Copy.code())
        vetOutermost(*cast<CallBase>(Call));
  }

  void vetOutermost(CallBase &Call) {
    for (Use &Passed : Call.args()) {
      SmallPtrSet<const Value *, 16> Seen;
      if (Written.contains(parameterFor(Passed)) && !all_of(sourcesOf(Passed), IsaPred<AllocaInst>))
        throw Obstacle(Reason::PossibleAlias);
      if (mayBeLocal(Passed) && !staysInCall(parameterFor(Passed), Seen))
        throw Obstacle(Reason::LocalAddress);
    }
  }

  Variable variableOf(Value *Source) {
    if (auto *Local = dyn_cast<AllocaInst>(Source))
      return {Local, Builder.getInt64(bytesOf(*Local))};
    return Behind.at(Source);
  }

  Value *field(uint64_t Offset) { return Builder.CreatePtrAdd(State, Builder.getInt64(Offset)); }
  Value *load(uint64_t Offset) { return Builder.CreateLoad(Builder.getInt64Ty(), field(Offset)); }
  void store(uint64_t Offset, Value *V) { Builder.CreateStore(V, field(Offset)); }
  static uint64_t edgeOf(unsigned Hull, bool IsHigh) {
    return sizeof(CallState) + Hull * sizeof(__pcc_span) +
           (IsHigh ? offsetof(__pcc_span, __high) : offsetof(__pcc_span, __low));
  }

  /// Leaves the builder behind the new call.
  void rewriteCall(CallInst &Call) {
    SmallVector<Value *> Operands{State};
    append_range(Operands, Call.args());
    SmallVector<unsigned> OnlyRead;
    for (Use &Passed : Call.args()) {
      if (!Written.contains(parameterFor(Passed))) {
        if (Passed->getType()->isPointerTy())
          OnlyRead.push_back(Passed.getOperandNo() + 1);
        continue;
      }
      // Several mostly lead into one variable, as the ends of a range do. If not, the write stops.
      auto Sources = sourcesOf(Passed);
      Variable Bounds =
          Sources.empty() ? Variable{Passed, Builder.getInt64(0)} : variableOf(Sources.front());
      Operands.append({Bounds.Start, Bounds.Size});
    }
    Builder.SetInsertPoint(&Call);
    CallInst *New = Builder.CreateCall(Wider.at(Call.getCalledFunction()), Operands);
    New->setAttributes(Call.getAttributes());
    for (unsigned Index : OnlyRead)
      New->addParamAttr(Index, Attribute::ReadOnly);
    if (MayFail)
      New->addFnAttr(Attribute::get(Builder.getContext(), SetsErrno));
    Call.replaceAllUsesWith(New);
    Call.eraseFromParent();
    Builder.SetInsertPoint(New->getNextNode());
    Value *Cause = Builder.CreateTrunc(load(offsetof(CallState, Cause)), Builder.getInt32Ty());
    mark(Builder, LeaveIf, Builder.getVoidTy(), {Builder.CreateIsNotNull(Cause), Cause});
  }

  void rewriteOutermost(CallInst &Call) {
    BasicBlock &Entry = Copy.code().getEntryBlock();
    State = IRBuilder<>(&Entry, Entry.begin())
                .CreateAlloca(ArrayType::get(Builder.getInt64Ty(),
                                             edgeOf(HullCount, false) / sizeof(int64_t)));
    Builder.SetInsertPoint(&Call);
    store(offsetof(CallState, Cause), Builder.getInt64(__pcc_finished));
    store(offsetof(CallState, Fuel), Builder.getInt64(Tank));
    store(offsetof(CallState, Polls), Builder.getInt64(0));
    for (unsigned Hull : seq(HullCount))
      for (bool IsHigh : {false, true})
        store(edgeOf(Hull, IsHigh), Builder.getInt64(IsHigh ? -Far : Far));
    rewriteCall(Call);
    for (auto [Pointer, Bytes] : FixedReads)
      mark(Builder, Reads, Builder.getVoidTy(), {Pointer, Bytes});
    for (unsigned Hull : seq(HullCount))
      mark(Builder, Reads, Builder.getVoidTy(),
           {Builder.CreateLoad(Builder.getPtrTy(), field(edgeOf(Hull, false))),
            Builder.CreateSub(load(edgeOf(Hull, true)), load(edgeOf(Hull, false)))});
  }

  void widenHull(unsigned Hull, Value *Pointer, Value *Low, Value *High) {
    for (bool IsHigh : {false, true}) {
      Value *Edge = Builder.CreateAdd(Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty()),
                                      IsHigh ? High : Low);
      store(edgeOf(Hull, IsHigh),
            Builder.CreateBinaryIntrinsic(IsHigh ? Intrinsic::smax : Intrinsic::smin,
                                          load(edgeOf(Hull, IsHigh)), Edge));
    }
  }

  void recordReads(Function &F) {
    MapVector<std::tuple<BasicBlock *, Value *, unsigned>, Run> Runs;
    for (auto [I, Read, Hull] : OtherReads.lookup(&F)) {
      if (!isa<LoadInst>(I)) {
        Builder.SetInsertPoint(I);
        widenHull(Hull, Read.Pointer, Builder.getInt64(0),
                  Builder.CreateZExtOrTrunc(Read.Bytes, Builder.getInt64Ty()));
        continue;
      }
      int64_t Low = 0;
      Value *Base = GetPointerBaseWithConstantOffset(Read.Pointer, Low, F.getDataLayout());
      int64_t High = Low + cast<ConstantInt>(Read.Bytes)->getSExtValue();
      Run &Own = Runs.try_emplace({I->getParent(), Base, Hull}, Run{I, Low, High}).first->second;
      Own = {Own.First, std::min(Own.Low, Low), std::max(Own.High, High)};
    }
    for (auto [Key, Own] : Runs) {
      Builder.SetInsertPoint(Own.First);
      widenHull(std::get<2>(Key), std::get<1>(Key), Builder.getInt64(Own.Low),
                Builder.getInt64(Own.High));
    }
  }

  void boundWrite(Instruction &I, const Reach &Write) {
    int64_t Offset = 0;
    const auto *Local = dyn_cast<AllocaInst>(
        GetPointerBaseWithConstantOffset(Write.Pointer, Offset, I.getDataLayout()));
    if (const auto *Bytes = dyn_cast<ConstantInt>(Write.Bytes);
        Local && Bytes && uint64_t(Offset) <= bytesOf(*Local) &&
        Bytes->getValue().ule(bytesOf(*Local) - Offset))
      return;
    Builder.SetInsertPoint(&I);
    Value *Outside = Builder.getTrue();
    for (Value *Source : sourcesOf(Write.Pointer)) {
      auto [Start, Size] = variableOf(Source);
      Outside =
          Builder.CreateAnd(liesOutside(Builder, Write.Pointer, Write.Bytes, Start, Size), Outside);
    }
    leaveIf(Builder, Outside);
  }

  /// The hulls of a block are not stored while it polls from here, so it may be doomed and never be
  /// told. That is why polls run out.
  void spendFuel(Instruction *Before, int64_t Charge) {
    constexpr int64_t MostPolls = 1 << 12;
    Builder.SetInsertPoint(Before);
    Value *Left = Builder.CreateSub(load(offsetof(CallState, Fuel)), Builder.getInt64(Charge));
    store(offsetof(CallState, Fuel), Left);
    Builder.SetInsertPoint(ifRarely(Builder, Builder.CreateIsNeg(Left)));
    store(offsetof(CallState, Fuel), Builder.getInt64(Tank));
    Value *Polls = Builder.CreateAdd(load(offsetof(CallState, Polls)), Builder.getInt64(1));
    store(offsetof(CallState, Polls), Polls);
    leaveIf(Builder, Builder.CreateICmpSGT(Polls, Builder.getInt64(MostPolls)), __pcc_full);
    poll(Builder, Builder.CreateLoad(Builder.getPtrTy(), field(offsetof(CallState, Block))));
  }

  /// An innermost loop counts in a register, and pays for many trips at once.
  void addPolls(Function &F) {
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

  void rewrite(Function &F) {
    Function &New = *Wider.at(&F);
    State = New.getArg(0);
    SmallVector<Instruction *> All(make_pointer_range(instructions(F)));
    New.splice(New.begin(), &F);
    recordReads(F);
    for (Instruction *I : All) {
      if (callsSubroutine(*I)) {
        rewriteCall(*cast<CallInst>(I));
        continue;
      }
      for (const Reach &Each : reachOf(Copy, *I))
        if (Each.Writes)
          boundWrite(*I, Each);
      guardOperation(*I, /*RunsAhead=*/true);
    }
    addPolls(New);
    for (Argument &Each : F.args())
      Each.replaceAllUsesWith(New.getArg(Each.getArgNo() + 1));

    BasicBlock *Stop = BasicBlock::Create(Builder.getContext(), "", &New);
    Builder.SetInsertPoint(Stop);
    store(offsetof(CallState, Cause),
          Builder.CreateZExt(Builder.CreatePHI(Builder.getInt32Ty(), 1), Builder.getInt64Ty()));
    if (New.getReturnType()->isVoidTy())
      Builder.CreateRetVoid();
    else
      Builder.CreateRet(Constant::getNullValue(New.getReturnType()));
    lowerStops(*Stop);
  }

  Iteration &Copy;
  IRBuilder<> Builder;
  Value *State = nullptr; ///< In the function that is being rewritten.
  SmallPtrSet<const Value *, 8> Written;
  DenseMap<const Value *, Variable> Behind;
  DenseMap<const Function *, Function *> Wider;
  EquivalenceClasses<const Value *> Alike;
  DenseMap<const Value *, unsigned> HullOf;
  unsigned HullCount = 0;
  SmallSetVector<std::pair<Value *, Value *>, 4> FixedReads;
  DenseMap<const Function *, SmallVector<std::tuple<Instruction *, Reach, unsigned>>> OtherReads;
  bool MayFail = false;
};

} // namespace

void confineSubroutines(Iteration &Copy) { Confiner(Copy).confine(); }

} // namespace pcc::ordered
