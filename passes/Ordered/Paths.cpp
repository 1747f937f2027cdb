#include "Ordered/Paths.h"
#include "Effects/Library.h"
#include "Ordered/Declining.h"
#include "Ordered/Formatting.h"
#include "Ordered/Markers.h"
#include "Ordered/Output.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace pcc::ordered {

int generatorOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || !Callee->isDeclaration() || !Call->arg_empty())
    return 0;
  return StringSwitch<int>(Callee->getName())
      .Cases({"rand", "random"}, __pcc_draws_random)
      .Cases({"drand48", "lrand48", "mrand48"}, __pcc_draws_rand48)
      .Default(0);
}

bool measuresString(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return isCallTo(I, "strlen") && Call->getCalledFunction() &&
         Call->getCalledFunction()->isDeclaration() && !Call->isNoBuiltin() &&
         Call->getType()->isIntegerTy(64) && Call->arg_size() == 1 &&
         Call->getArgOperand(0)->getType()->isPointerTy();
}

bool isMinOrMax(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && is_contained({Intrinsic::maxnum, Intrinsic::minnum}, Call->getIntrinsicID());
}

bool testsStaticGuard(const Instruction &I) {
  const auto *Load = dyn_cast<LoadInst>(&I);
  return Load && Load->isAtomic() && isa<GlobalVariable>(Load->getPointerOperand()) &&
         Load->getPointerOperand()->getName().starts_with("_ZGV");
}

bool countsOwners(const Instruction &I) {
  const auto *Update = dyn_cast<AtomicRMWInst>(&I);
  bool Adds = Update && Update->getOperation() == AtomicRMWInst::Add;
  return I.isAtomic() && (Adds || isa<LoadInst>(I)) && I.getType()->isIntegerTy() &&
         !I.getOperand(0)->getType()->getPointerAddressSpace() &&
         !isa<GlobalValue>(getUnderlyingObject(I.getOperand(0)));
}

static bool namesThreadLocal(const Value *V) {
  const auto *Known = dyn_cast<Constant>(V);
  return Known && Known->isThreadDependent();
}

static Kind kindOfIntrinsic(IntrinsicInst &Call, bool Predicts) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::threadlocal_address:
    return Kind::OfCaller;
  case Intrinsic::frameaddress:
  case Intrinsic::returnaddress:
  case Intrinsic::addressofreturnaddress:
  case Intrinsic::thread_pointer:
  // Which of two zeros they choose depends on the code around them.
  case Intrinsic::experimental_constrained_maxnum:
  case Intrinsic::experimental_constrained_minnum:
  case Intrinsic::experimental_constrained_powi:
    return Kind::Cold;
  case Intrinsic::objectsize:
    return Predicts ? Kind::Plain : Kind::Cold;
  case Intrinsic::powi: // Saving space changes how it is computed.
    return Call.getFunction()->hasOptSize() || Call.getFunction()->hasOptNone() ? Kind::Cold
                                                                                : Kind::Plain;
  case Intrinsic::stacksave:
  case Intrinsic::stackrestore:
  case Intrinsic::prefetch:
  case Intrinsic::is_constant:
    return Kind::Dropped;
  case Intrinsic::masked_load:
  case Intrinsic::masked_store:
  case Intrinsic::masked_gather:
  case Intrinsic::masked_scatter:
    return Kind::Plain;
  default:
    break;
  }
  if (isa<ConstrainedFPIntrinsic>(Call))
    return Kind::Plain;
  if (auto *Block = dyn_cast<MemIntrinsic>(&Call))
    return Block->isVolatile() ? Kind::Cold : Kind::Plain;
  if (Call.isAssumeLikeIntrinsic() && Call.use_empty())
    return Kind::Dropped;
  return Call.doesNotAccessMemory() && !Call.mayHaveSideEffects() ? Kind::Plain : Kind::Cold;
}

/// Whether its instructions mean the same in the caller.
static bool mayInline(const Function &Callee, const Function &Caller, bool Predicts,
                      bool IsPortable) {
  if (Callee.isVarArg() || Callee.hasFnAttribute(Attribute::Naked) ||
      Callee.hasFnAttribute(Attribute::StrictFP) != Caller.hasFnAttribute(Attribute::StrictFP))
    return false;
  // The optimiser will inline it, or drop its body.
  if (Callee.hasAvailableExternallyLinkage())
    return Predicts;
  // `sign` puts its mark there.
  if (!Callee.hasLocalLinkage() && (Callee.hasPrefixData() || Callee.hasPrologueData() ||
                                    Callee.hasFnAttribute("patchable-function-prefix")))
    return false;
  return IsPortable ||
         Callee.getFnAttribute("target-features") == Caller.getFnAttribute("target-features");
}

/// These have a path that allocates nothing, but never take it.
static bool growsContainer(const Function &F) {
  StringRef Symbol = F.getName();
  return Symbol.starts_with("_ZNSt") &&
         (Symbol.contains("_M_realloc_") || Symbol.contains("_back_slow_path"));
}

const Value *rootOf(const Value *Pointer) {
  constexpr int MostSteps = 32;
  for (int Step = 0; Step < MostSteps; ++Step) {
    Pointer = getUnderlyingObject(Pointer, 0);
    const auto *Load = dyn_cast<LoadInst>(Pointer);
    if (isa<PHINode, SelectInst>(Pointer) && cast<User>(Pointer)->getNumOperands()) {
      Pointer = cast<User>(Pointer)->getOperand(isa<SelectInst>(Pointer));
      continue;
    }
    if (!Load)
      break;
    Pointer = Load->getPointerOperand();
    // Unoptimised code keeps each pointer in a variable.
    if (const auto *Variable = dyn_cast<AllocaInst>(Pointer))
      for (const User *U : Variable->users())
        if (isa<StoreInst>(U) && U->getOperand(0)->getType() == Variable->getAllocatedType() &&
            U->getOperand(0)->getType()->isPointerTy() && U->getOperand(1) == Variable)
          Pointer = U->getOperand(0);
  }
  return Pointer;
}

void copyTarget(const Function &From, Function &To) {
  for (StringRef Name : {"target-cpu", "target-features", "tune-cpu", "denormal-fp-math",
                         "denormal-fp-math-f32", "no-trapping-math", "probe-stack"})
    if (From.hasFnAttribute(Name))
      To.addFnAttr(From.getFnAttribute(Name));
  if (From.hasFnAttribute(Attribute::StrictFP))
    To.addFnAttr(Attribute::StrictFP);
}

/// Whether the array is sure to have been freed when its line runs again, as `alloca`'s is not.
static bool isScoped(const AllocaInst &Array) {
  auto IsFreedBy = [&](const Instruction *Mark) {
    SmallPtrSet<const BasicBlock *, 16> Seen;
    SmallVector<const Instruction *> Pending{Array.getNextNode()};
    while (!Pending.empty()) {
      const Instruction *I = Pending.pop_back_val();
      if (I == &Array || I == Mark)
        return false;
      if (Mark && isCallTo(*I, "llvm.stackrestore.p0") && I->getOperand(0) == Mark)
        continue;
      if (!I->isTerminator())
        Pending.push_back(I->getNextNode());
      else
        for (const BasicBlock *Next : successors(I))
          if (Seen.insert(Next).second)
            Pending.push_back(&Next->front());
    }
    return true;
  };
  return IsFreedBy(nullptr) || any_of(instructions(Array.getFunction()), [&](const Instruction &I) {
           return isCallTo(I, "llvm.stacksave.p0") && IsFreedBy(&I);
         });
}

Kind HotPaths::kindOfCallee(Function &Callee, const Function &Caller) {
  // A model has nothing that depends on its target. The copier checks what it calls.
  bool IsPortable = Bodies.Library.holds(Callee) || Bodies.Library.holds(Caller);
  if ((growsContainer(Callee) && Allowed < Level::Allocating) ||
      !mayInline(Callee, Caller, Predicts, IsPortable))
    return Kind::Cold;
  // A function is so aligned if it holds a threaded loop. The planner has seen its callers in this
  // file, and chosen that level.
  if (!Bodies.isForeign(Callee) && !Callee.hasLocalLinkage() && Callee.getAlign().valueOrOne() > 16)
    return Kind::Cold;
  const Outline &Hot = of(Callee);
  bool Recurses = Recursive.contains(&Callee);
  if (Bodies.isForeign(Callee) && !Bodies.canConfirm(Callee, Hot.Rounds || Recurses))
    return Kind::Cold;
  if (!Recurses)
    return Hot.Blocks.empty() ? Kind::Cold : Kind::Inlined;
  return Allowed >= Level::Daring &&
                 (is_contained(Open, &Callee) || !(Hot.Blocks.empty() || Hot.HasEffects))
             ? Kind::Called
             : Kind::Cold;
}

Function *HotPaths::bodyOf(CallBase &Call) {
  if (Function *Other = Bodies.elsewhere(Call))
    return Other;
  if (Function *Model = Bodies.Library.find(Call))
    return Model;
  Function *Own = visibleCallee(Call);
  return Own == Call.getCalledOperand() ? Own : nullptr;
}

Function &HotPaths::calleeOf(CallBase &Call) { return *bodyOf(Call); }

SmallVector<Function *> HotPaths::targetsOf(CallBase &Call) {
  constexpr size_t MostCandidates = 48, MostTargets = 16;
  SmallVector<Function *> Targets = Bodies.pointeesFor(Call);
  if (Targets.size() > MostCandidates)
    return {};
  erase_if(Targets, [&](Function *F) {
    return !F->isDeclaration() && kindOfCallee(*F, *Call.getFunction()) == Kind::Cold;
  });
  return Targets.size() > MostTargets ? SmallVector<Function *>() : Targets;
}

HotPaths &HotPaths::at(Level Lower) {
  if (Lower == Allowed)
    return *this;
  if (!Below)
    Below = std::make_unique<HotPaths>(Bodies, Predicts, Level(int(Allowed) - 1));
  return Below->at(Lower);
}

Kind HotPaths::kindOfCall(CallBase &Call) {
  if (Call.isInlineAsm() || Call.hasOperandBundlesOtherThan({}))
    return isa<AssumeInst>(Call) ? Kind::Dropped : Kind::Cold;
  if (auto *Builtin = dyn_cast<IntrinsicInst>(&Call))
    return kindOfIntrinsic(*Builtin, Predicts);
  StringRef Name = Call.getCalledOperand()->getName();
  if (usesHeap(Call) || Name.starts_with(RealPrefix))
    return Allowed == Level::Allocating ? Kind::Plain : Kind::Cold;
  if (mayBeDeferred(Call) && !Bodies.elsewhere(Call)) {
    MetOutput = true;
    return DefersOutput ? Kind::Output : Kind::Cold;
  }
  if (Function *Callee = bodyOf(Call))
    return kindOfCallee(*Callee, *Call.getFunction());
  if (visibleCallee(Call))
    return Kind::Cold;
  if (Call.isIndirectCall())
    return Allowed >= Level::Daring && !targetsOf(Call).empty() ? Kind::Dispatched : Kind::Cold;
  if (printsIntoBuffer(Call))
    return Allowed == Level::Allocating ? Kind::Formats : Kind::Cold;
  if (is_contained(
          {"__errno_location", "__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"},
          Name))
    return Kind::OfCaller;
  if (generatorOf(Call))
    return Kind::Draw;
  // The old bytes of a checked `memset` or `memcpy` could not be kept.
  if (isProvedCall(Call) && library::rowOf(Call).Roles.contains('x') &&
      !isa<AllocaInst>(getUnderlyingObject(Call.getArgOperand(0))))
    return Kind::Cold;
  return isProvedCall(Call) || measuresString(Call) || bytesOfState(Call) ? Kind::Plain
                                                                          : Kind::Cold;
}

Kind HotPaths::kindOf(Instruction &I) {
  // Code that is kept small calls libm's `fmax`, which differs on a signalling NaN.
  if (ownLibraryFunction(I) || (isMinOrMax(I) && I.getFunction()->hasMinSize()) ||
      !Bodies.canImport(I))
    return Kind::Cold;
  if (keepsBooks(I) || isIdleTest(I) || resultIfDeclined(I))
    return Kind::Dropped;
  if (auto *Call = dyn_cast<CallBase>(&I)) {
    Kind Is = kindOfCall(*Call);
    return Is != Kind::OfCaller && any_of(Call->args(), namesThreadLocal) ? Kind::Cold : Is;
  }
  if (any_of(I.operands(), namesThreadLocal))
    return Kind::Cold;
  if (countsOwners(I))
    return Allowed == Level::Allocating ? Kind::Plain : Kind::Cold;
  if (const Value *Pointer = getLoadStorePointerOperand(&I)) {
    if (testsStaticGuard(I))
      return Kind::Plain;
    return I.isVolatile() || I.isAtomic() || Pointer->getType()->getPointerAddressSpace()
               ? Kind::Cold
               : Kind::Plain;
  }
  if (auto *Local = dyn_cast<AllocaInst>(&I))
    return Local->isStaticAlloca() || Predicts || isScoped(*Local) ? Kind::Plain : Kind::Cold;
  if (I.isTerminator())
    return isa<BranchInst, SwitchInst, ReturnInst>(I) ? Kind::Plain : Kind::Cold;
  return I.mayReadOrWriteMemory() || I.isEHPad() ? Kind::Cold : Kind::Plain;
}

static void noteWrite(Outline &To, const Value *Pointer) {
  constexpr unsigned MostParameters = 64;
  if (const auto *Parameter = dyn_cast<Argument>(rootOf(Pointer)))
    To.WrittenParameters |= uint64_t(!Parameter->hasByValAttr())
                            << Parameter->getArgNo() % MostParameters;
  else
    To.HasEffects |= isa<GlobalVariable>(rootOf(Pointer));
}

void HotPaths::addCallee(Outline &To, CallBase &Call, Function &Callee) {
  if (Callee.isDeclaration())
    return;
  const Outline &Own = of(Callee);
  if (!recurses(Callee)) {
    To.Size = SaturatingAdd(To.Size, Own.Size);
    To.LeastSize = SaturatingAdd(To.LeastSize, Own.isWorthASubroutine() ? 0 : Own.LeastSize);
  }
  To.Rounds |= Own.Rounds;
  To.HasEffects |= Own.HasEffects;
  To.IsForeign |= Own.IsForeign || Bodies.isForeign(Callee);
  To.Needs = std::max(To.Needs, Own.Needs);
  for (auto [Index, Passed] : enumerate(Call.args()))
    if (Own.writesThrough(Index))
      noteWrite(To, Passed);
}

void HotPaths::addEffects(Outline &To, Instruction &I) {
  if (auto *Store = dyn_cast<StoreInst>(&I))
    noteWrite(To, Store->getPointerOperand());
  if (countsOwners(I))
    To.Needs = Level::Allocating;
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return;
  Kind Is = kindOf(I);
  if (isa<MemIntrinsic>(I) || bytesOfState(I) || Is == Kind::Formats)
    noteWrite(To, Call->getArgOperand(0));
  To.HasEffects |= is_contained({Kind::OfCaller, Kind::Draw, Kind::Output}, Is);
  if (usesHeap(I) || Is == Kind::Formats)
    To.Needs = Level::Allocating;
  else if (Is == Kind::Called || Is == Kind::Dispatched)
    To.Needs = std::max(To.Needs, Level::Daring);
  To.Rounds |= Is == Kind::Called;
  if (Is == Kind::Called || Is == Kind::Inlined)
    addCallee(To, *Call, calleeOf(*Call));
  else if (Is == Kind::Dispatched)
    for (Function *Target : targetsOf(*Call))
      addCallee(To, *Call, *Target);
}

Outline HotPaths::trace(BasicBlock &Start, const Loop *Within) {
  Outline Result;
  SmallPtrSet<BasicBlock *, 32> Seen{&Start}, Passable, Hot;
  SmallVector<BasicBlock *> Pending{&Start}, Ends;
  while (!Pending.empty()) {
    BasicBlock *Block = Pending.pop_back_val();
    auto Cold = find_if(*Block, [&](Instruction &I) { return kindOf(I) == Kind::Cold; });
    if (Cold != Block->end()) {
      if (!Result.Blocker && !Cold->isEHPad() && !isa<UnreachableInst>(*Cold))
        Result.Blocker = &*Cold;
      continue;
    }
    Passable.insert(Block);
    if (Within ? is_contained(successors(Block), &Start) : isa<ReturnInst>(Block->getTerminator()))
      Ends.push_back(Block);
    for (BasicBlock *Next : successors(Block))
      if ((!Within || Within->contains(Next)) && !needsWorkers(*Block, *Next) &&
          Seen.insert(Next).second)
        Pending.push_back(Next);
  }
  while (!Ends.empty())
    if (BasicBlock *Block = Ends.pop_back_val();
        Passable.contains(Block) && Hot.insert(Block).second && Block != &Start)
      append_range(Ends, predecessors(Block));
  if (Hot.empty())
    return Result;

  SmallPtrSet<BasicBlock *, 32> Skipped;
  for (BasicBlock *Block : Hot)
    for (BasicBlock *Next : successors(Block))
      if (!Hot.contains(Next))
        Skipped.insert(Next);
  SmallVector<BasicBlock *> Order;
  for (BasicBlock *Block : post_order_ext(&Start, Skipped))
    Order.push_back(Block);
  Result.Blocks.insert_range(reverse(Order));
  for (BasicBlock *Block : Result.Blocks)
    for (Instruction &I : *Block) {
      Result.Size = SaturatingAdd<uint64_t>(Result.Size, 1);
      Result.Rounds |= I.getType()->isFPOrFPVectorTy() && isa<CallBase, BinaryOperator>(I);
      Result.LeastSize = SaturatingAdd<uint64_t>(Result.LeastSize, 1);
      addEffects(Result, I);
    }
  return Result;
}

const Outline &HotPaths::of(Function &F) {
  constexpr size_t DeepestCalls = 200;
  static const Outline None;
  if (auto Found = Known.find(&F); Found != Known.end())
    return Found->second;
  if (auto *Again = find(Open, &F); Again != Open.end() || Open.size() > DeepestCalls) {
    Recursive.insert(Again, Open.end());
    return None;
  }
  if (Error Damage = F.materialize())
    throw std::runtime_error(toString(std::move(Damage)));
  Open.push_back(&F);
  Outline Result = trace(F.getEntryBlock(), nullptr);
  Open.pop_back();
  return Known[&F] = Result;
}

HotPaths &HotPaths::withColdOutput() {
  if (!Plainer) {
    Plainer = std::make_unique<HotPaths>(Bodies, Predicts, Allowed);
    Plainer->DefersOutput = false;
  }
  return *Plainer;
}

Outline HotPaths::of(const Loop &L) { return trace(*L.getHeader(), &L); }

Obstacle obstacleAt(const Instruction *Blocker) {
  const auto *Call = dyn_cast_or_null<CallBase>(Blocker);
  if (Call && Call->isInlineAsm())
    return {Reason::InlineAsm};
  if (Call)
    return {Reason::UnknownCall, Call->getCalledOperand()->getName()};
  return {Blocker && Blocker->mayReadOrWriteMemory() ? Reason::VolatileAccess : Reason::EarlyExit};
}

} // namespace pcc::ordered
