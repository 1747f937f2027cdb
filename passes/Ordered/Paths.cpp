#include "Ordered/Paths.h"
#include "Effects/Library.h"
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
static bool mayInline(const Function &Callee, const Function &Caller, bool Predicts) {
  if (Callee.isVarArg() || Callee.hasFnAttribute(Attribute::Naked) ||
      Callee.hasFnAttribute(Attribute::StrictFP) != Caller.hasFnAttribute(Attribute::StrictFP))
    return false;
  // The optimiser will inline it, or drop its body.
  if (Callee.hasAvailableExternallyLinkage())
    return Predicts;
  // `sign` puts its mark there.
  if (!Callee.hasLocalLinkage() &&
      (Callee.hasPrefixData() || Callee.hasPrologueData() ||
       Callee.hasFnAttribute("patchable-function-prefix") || Callee.getAlign().valueOrOne() > 16))
    return false;
  return Callee.getFnAttribute("target-features") == Caller.getFnAttribute("target-features");
}

/// These have a path that allocates nothing, but never take it.
static bool growsContainer(StringRef Symbol) {
  return Symbol.starts_with("_ZNSt") &&
         (Symbol.contains("_M_realloc_") || Symbol.contains("_back_slow_path"));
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
  if (!mayInline(Callee, Caller, Predicts))
    return Kind::Cold;
  const Outline &Hot = of(Callee);
  if (!Recursive.contains(&Callee))
    return Hot.Blocks.empty() ? Kind::Cold : Kind::Inlined;
  return Dares && (is_contained(Open, &Callee) || !(Hot.Blocks.empty() || Hot.HasEffects))
             ? Kind::Called
             : Kind::Cold;
}

Function &HotPaths::calleeOf(CallBase &Call) {
  Function *Model = Library.find(Call, Predicts);
  return Model ? *Model : *Call.getCalledFunction();
}

SmallVector<Function *> HotPaths::targetsOf(CallBase &Call) {
  constexpr size_t MostTargets = 8;
  if (!Pointees) {
    Pointees.emplace();
    for (Function &F : *Call.getModule())
      if (!F.isDeclarationForLinker() && !F.isInterposable() && F.hasAddressTaken() &&
          !(isReplaceable(F) && F.hasFnAttribute(Attribute::NoInline)))
        (*Pointees)[F.getFunctionType()].push_back(&F);
  }
  SmallVector<Function *> Targets = Pointees->lookup(Call.getFunctionType());
  auto PassesAlike = [&](const Function &F) {
    return F.getCallingConv() == Call.getCallingConv() &&
           all_of(F.args(), [&](const Argument &Each) {
             return Each.getParamByValType() == Call.getParamByValType(Each.getArgNo());
           });
  };
  if (Targets.size() > MostTargets)
    return {};
  erase_if(Targets, [&](Function *F) {
    return !PassesAlike(*F) || kindOfCallee(*F, *Call.getFunction()) != Kind::Inlined;
  });
  return Targets;
}

HotPaths &HotPaths::cautious() {
  if (!Cautious)
    Cautious = std::make_unique<HotPaths>(Predicts, /*Dares=*/false);
  return *Cautious;
}

Kind HotPaths::kindOfCall(CallBase &Call) {
  if (Call.isInlineAsm() || Call.hasOperandBundlesOtherThan({}))
    return isa<AssumeInst>(Call) ? Kind::Dropped : Kind::Cold;
  if (auto *Builtin = dyn_cast<IntrinsicInst>(&Call))
    return kindOfIntrinsic(*Builtin, Predicts);
  StringRef Name = Call.getCalledOperand()->getName();
  if (is_contained({"__pcc_open", "__pcc_apart", "__pcc_check_failed"}, Name))
    return Kind::Dropped;
  if (mayBeDeferred(Call)) {
    MetOutput = true;
    return DefersOutput ? Kind::Output : Kind::Cold;
  }
  if (growsContainer(Name))
    return Kind::Cold;
  if (Library.find(Call, Predicts))
    return Kind::Inlined;
  if (Function *Callee = visibleCallee(Call))
    return Callee == Call.getCalledOperand() ? kindOfCallee(*Callee, *Call.getFunction())
                                             : Kind::Cold;
  if (Call.isIndirectCall())
    return Dares && !targetsOf(Call).empty() ? Kind::Dispatched : Kind::Cold;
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
  return isProvedCall(Call) || measuresString(Call) || bytesOfSeed(Call) ? Kind::Plain : Kind::Cold;
}

Kind HotPaths::kindOf(Instruction &I) {
  // Code that is kept small calls libm's `fmax`, which differs on a signalling NaN.
  if (ownLibraryFunction(I) || (isMinOrMax(I) && I.getFunction()->hasMinSize()))
    return Kind::Cold;
  if (auto *Call = dyn_cast<CallBase>(&I)) {
    Kind Is = kindOfCall(*Call);
    return Is != Kind::OfCaller && any_of(Call->args(), namesThreadLocal) ? Kind::Cold : Is;
  }
  if (any_of(I.operands(), namesThreadLocal))
    return Kind::Cold;
  if (const Value *Pointer = getLoadStorePointerOperand(&I)) {
    if (I.isAtomic() && getUnderlyingObject(Pointer)->getName().starts_with("__pcc_"))
      return Kind::Dropped;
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

void HotPaths::addCallee(Outline &To, Function &Callee) {
  const Outline &Own = of(Callee);
  To.Size = SaturatingAdd(To.Size, Own.Size);
  To.LeastSize = SaturatingAdd(To.LeastSize, Own.isWorthASubroutine() ? 0 : Own.LeastSize);
  To.Rounds |= Own.Rounds;
  To.HasEffects |= Own.HasEffects;
  To.IsDaring |= Own.IsDaring;
}

static bool writesGlobal(const Instruction &I) {
  const auto *Store = dyn_cast<StoreInst>(&I);
  return Store && isa<GlobalVariable>(getUnderlyingObject(Store->getPointerOperand()));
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
      if ((!Within || Within->contains(Next)) && Seen.insert(Next).second)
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
      Kind Is = isa<CallBase>(I) || writesGlobal(I) ? kindOf(I) : Kind::Plain;
      Result.HasEffects |= is_contained({Kind::OfCaller, Kind::Draw, Kind::Output}, Is) ||
                           (Is == Kind::Plain && writesGlobal(I));
      Result.IsDaring |= Is == Kind::Called || Is == Kind::Dispatched;
      Result.Rounds |= Is == Kind::Called;
      if (Is == Kind::Inlined)
        addCallee(Result, calleeOf(cast<CallBase>(I)));
      else if (Is == Kind::Dispatched)
        for (Function *Target : targetsOf(cast<CallBase>(I)))
          addCallee(Result, *Target);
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
  Open.push_back(&F);
  Outline Result = trace(F.getEntryBlock(), nullptr);
  Open.pop_back();
  return Known[&F] = Result;
}

HotPaths &HotPaths::withColdOutput() {
  if (!Plainer) {
    Plainer = std::make_unique<HotPaths>(Predicts, Dares);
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
