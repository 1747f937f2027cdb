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

static Kind kindOfIntrinsic(IntrinsicInst &Call) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::threadlocal_address:
    return Kind::OfCaller;
  case Intrinsic::frameaddress:
  case Intrinsic::returnaddress:
  case Intrinsic::addressofreturnaddress:
  case Intrinsic::thread_pointer:
  case Intrinsic::objectsize:
  case Intrinsic::powi: // A constant exponent changes how it is computed.
    return Kind::Cold;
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
  if (auto *Block = dyn_cast<MemIntrinsic>(&Call))
    return Block->isVolatile() ? Kind::Cold : Kind::Plain;
  if (Call.isAssumeLikeIntrinsic() && Call.use_empty())
    return Kind::Dropped;
  return Call.doesNotAccessMemory() && !Call.mayHaveSideEffects() ? Kind::Plain : Kind::Cold;
}

/// Whether its instructions mean the same in the caller.
static bool mayInline(const Function &Callee, const Function &Caller, bool Predicts) {
  if (Callee.isVarArg() || Callee.hasFnAttribute(Attribute::Naked) ||
      Callee.hasFnAttribute(Attribute::StrictFP) ||
      (Callee.hasAvailableExternallyLinkage() && !Predicts))
    return false;
  // `sign` puts its mark there.
  if (!Callee.hasLocalLinkage() && (Callee.hasPrefixData() || Callee.hasPrologueData() ||
                                    Callee.hasFnAttribute("patchable-function-prefix")))
    return false;
  return Callee.getFnAttribute("target-features") == Caller.getFnAttribute("target-features");
}

/// These have a path that allocates nothing, but never take it.
static bool growsContainer(StringRef Symbol) {
  return Symbol.starts_with("_ZNSt") &&
         (Symbol.contains("_M_realloc_") || Symbol.contains("_back_slow_path"));
}

Kind HotPaths::kindOfCall(CallBase &Call) {
  if (Call.isInlineAsm() || Call.isStrictFP() || Call.hasOperandBundlesOtherThan({}))
    return isa<AssumeInst>(Call) ? Kind::Dropped : Kind::Cold;
  if (auto *Builtin = dyn_cast<IntrinsicInst>(&Call))
    return kindOfIntrinsic(*Builtin);
  StringRef Name = Call.getCalledOperand()->getName();
  if (is_contained({"__pcc_open", "__pcc_apart", "__pcc_check_failed"}, Name))
    return Kind::Dropped;
  if (mayBeDeferred(Call)) {
    MetOutput = true;
    return DefersOutput ? Kind::Output : Kind::Cold;
  }
  if (growsContainer(Name))
    return Kind::Cold;
  if (Function *Callee = visibleCallee(Call))
    return Callee == Call.getCalledOperand() && mayInline(*Callee, *Call.getFunction(), Predicts) &&
                   !of(*Callee).Blocks.empty()
               ? Kind::Inlined
               : Kind::Cold;
  if (is_contained(
          {"__errno_location", "__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"},
          Name))
    return Kind::OfCaller;
  if (generatorOf(Call))
    return Kind::Draw;
  if (measuresString(Call))
    return Kind::Plain;
  // Only the source shows whether one of the extra names is libm's.
  return isProvedCall(Call) && library::rowOf(Call).From != library::Extra ? Kind::Plain
                                                                           : Kind::Cold;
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
    return Local->isStaticAlloca() ? Kind::Plain : Kind::Cold;
  if (I.isTerminator())
    return isa<BranchInst, SwitchInst, ReturnInst>(I) ? Kind::Plain : Kind::Cold;
  return I.mayReadOrWriteMemory() || I.isEHPad() ? Kind::Cold : Kind::Plain;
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
      if (isa<CallBase>(I) && kindOf(I) == Kind::Inlined) {
        const Outline &Callee = of(*cast<CallBase>(I).getCalledFunction());
        Result.Size = SaturatingAdd(Result.Size, Callee.Size);
        Result.Rounds |= Callee.Rounds;
      }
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
  return Known[&F] = Recursive.contains(&F) ? None : Result;
}

HotPaths &HotPaths::withColdOutput() {
  if (!Plainer) {
    Plainer = std::make_unique<HotPaths>(Predicts);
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
