#include "Effects/Library.h"
#include "Legality/Obstacle.h"
#include "Legality/Region/Cleanup.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pcc {

bool isReplaceable(const GlobalValue &Callee) {
  // In C++ all definitions of an inline function or a template must be the same.
  if (Callee.hasAvailableExternallyLinkage())
    return !Callee.getName().starts_with("_Z");
  return Callee.hasExternalLinkage() && !Callee.isDSOLocal() && !Callee.isDeclaration();
}

Function *visibleCallee(const CallBase &Call) {
  auto *Named = dyn_cast<GlobalValue>(Call.getCalledOperand());
  if (!Named || Named->isInterposable())
    return nullptr;
  auto *Alias = dyn_cast<GlobalAlias>(Named);
  auto *F = dyn_cast<Function>(Alias ? Alias->getAliasee() : Named);
  if (!F || F->isDeclaration() || F->isInterposable() ||
      F->getFunctionType() != Call.getFunctionType())
    return nullptr;
  // A replaceable function that clang may never inline is a hook, like a weak one.
  return isReplaceable(*Named) && F->hasFnAttribute(Attribute::NoInline) ? nullptr : F;
}

bool startsException(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return false;
  StringRef Name = Call->getCalledOperand()->getName();
  return Name == "__cxa_allocate_exception" || Name == "__cxa_rethrow" ||
         (Name.starts_with("_Z") && Name.contains("__throw_"));
}

bool failsAssertion(const CallBase &Call) {
  // A test harness may define its own, which throws or jumps back.
  const Function *F = Call.getCalledFunction();
  return F && F->isDeclaration() &&
         (F->getName() == "__assert_fail" ||
          F->getName().starts_with("_ZSt21__glibcxx_assert_fail"));
}

bool isReentrantCall(const CallBase &Call) {
  static const StringSet<> Reentrant = {"malloc", "calloc",       "realloc", "aligned_alloc",
                                        "free",   "strlen",       "strcmp",  "strncmp",
                                        "strcpy", "__strcpy_chk", "memchr"};
  const Function *F = Call.getCalledFunction();
  return F && F->isDeclaration() && Reentrant.contains(F->getName());
}

/// The plain name of the function, if this is a block call.
static StringRef blockFunction(const CallBase &Call) {
  const Function *F = Call.getCalledFunction();
  StringRef Name = F && F->isDeclaration() ? F->getName() : "";
  bool Checked = Name.starts_with("__") && Name.consume_back("_chk") && Name.consume_front("__");
  // C reserves the checked form of mempcpy, but not its plain name.
  if (!is_contained({"memcpy", "memmove", "memset", Checked ? "mempcpy" : "memcmp"}, Name) ||
      Call.arg_size() != 3U + Checked || (!Checked && Call.isNoBuiltin()))
    return "";
  Type *Second = Call.getArgOperand(1)->getType();
  bool Fits = Call.getArgOperand(0)->getType()->isPointerTy() &&
              (Name == "memset" ? Second->isIntegerTy(32) : Second->isPointerTy()) &&
              Call.getArgOperand(2)->getType()->isIntegerTy(64) &&
              Call.getType()->isPointerTy() == (Name != "memcmp");
  return Fits ? Name : "";
}

bool isBlockCall(const CallBase &Call) { return !blockFunction(Call).empty(); }

void dropSizeCheck(CallInst &Call) {
  StringRef Name = blockFunction(Call);
  if (Name.empty() || Call.arg_size() == 3)
    return;
  IRBuilder<> Builder(&Call);
  Value *To = Call.getArgOperand(0), *From = Call.getArgOperand(1), *Size = Call.getArgOperand(2);
  if (Name == "memset")
    Builder.CreateMemSet(To, Builder.CreateTrunc(From, Builder.getInt8Ty()), Size, {});
  else if (Name == "memmove")
    Builder.CreateMemMove(To, {}, From, {}, Size);
  else
    Builder.CreateMemCpy(To, {}, From, {}, Size);
  Call.replaceAllUsesWith(Name == "mempcpy" ? Builder.CreateInBoundsPtrAdd(To, Size) : To);
  Call.eraseFromParent();
}

bool isOpenCall(const CallBase &Call) {
  return !isa<IntrinsicInst>(Call) && !Call.isInlineAsm() && !startsException(Call) &&
         !isMathCall(Call) && !isBlockCall(Call) && !isObservation(&Call) &&
         Call.getCalledOperand()->getName() != "__errno_location";
}

static Value *bytes(const Instruction &At, Type *Of) {
  return ConstantInt::get(Type::getInt64Ty(At.getContext()),
                          At.getDataLayout().getTypeStoreSize(Of).getKnownMinValue());
}

static Behaviour mathBehaviour(CallBase &Call) {
  Behaviour Result{{}, !Call.doesNotAccessMemory()};
  for (auto [Index, Argument] : enumerate(Call.args()))
    if (Call.isByValArgument(Index))
      Result.Touches.push_back({Argument, bytes(Call, Call.getParamByValType(Index)), false});
    else if (Argument->getType()->isPointerTy())
      Result.Touches.push_back({Argument, bytes(Call, storedByMathCall(Call)), true});
  return Result;
}

static bool isHarmless(const IntrinsicInst &Call) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::frameaddress:
  case Intrinsic::returnaddress:
  case Intrinsic::addressofreturnaddress:
  case Intrinsic::thread_pointer:
    return false;
  case Intrinsic::prefetch:
  case Intrinsic::stacksave:
  case Intrinsic::stackrestore:
    return true;
  default:
    return Call.isAssumeLikeIntrinsic() || isa<ConstrainedFPIntrinsic>(Call) ||
           (Call.doesNotAccessMemory() && !Call.mayHaveSideEffects());
  }
}

/// The function that the user's loop calls, when I lies somewhere inside it.
static StringRef outermostCallee(const Instruction &I) {
  StringRef Name;
  for (const DILocation *At = I.getDebugLoc(); At && At->getInlinedAt(); At = At->getInlinedAt())
    Name = At->getScope()->getSubprogram()->getName();
  return Name;
}

static Behaviour callBehaviour(CallBase &Call) {
  if (Call.isInlineAsm())
    throw Obstacle(Reason::InlineAsm, "", &Call);
  if (startsException(Call))
    throw Obstacle(Reason::MayThrow, outermostCallee(Call), &Call);
  if (isMathCall(Call))
    return mathBehaviour(Call);
  if (auto *Block = dyn_cast<MemIntrinsic>(&Call); Block && Block->isVolatile())
    throw Obstacle(Reason::VolatileAccess, "", &Call);

  StringRef Name =
      isa<GlobalValue>(Call.getCalledOperand()) ? Call.getCalledOperand()->getName() : StringRef();
  StringRef Library = blockFunction(Call);
  auto Part = [&](unsigned Index, bool Writes) {
    return Touch{Call.getArgOperand(Index), Call.getArgOperand(2), Writes};
  };
  if (isa<MemSetInst>(Call) || Library == "memset")
    return {{Part(0, true)}};
  if (Library == "memcmp")
    return {{Part(0, false), Part(1, false)}};
  if (isa<MemTransferInst>(Call) || !Library.empty())
    return {{Part(1, false), Part(0, true)}};

  if (auto *Builtin = dyn_cast<IntrinsicInst>(&Call)) {
    if (Builtin->getIntrinsicID() == Intrinsic::threadlocal_address)
      throw Obstacle(Reason::ThreadLocal, Call.getArgOperand(0)->getName(), &Call);
    if (isHarmless(*Builtin))
      return {};
  }
  if (isObservation(&Call))
    return {};
  if (Name == "__errno_location")
    throw Obstacle(Reason::ThreadLocal, "errno", &Call);
  throw Obstacle(Call.onlyReadsMemory() ? Reason::AttributeOnlyCall : Reason::UnknownCall, Name,
                 &Call);
}

Behaviour behaviourOf(Instruction &I) {
  if (auto *Call = dyn_cast<CallBase>(&I))
    return callBehaviour(*Call);
  if (I.isVolatile() || I.isAtomic())
    throw Obstacle(Reason::VolatileAccess, "", &I);
  if (Value *Pointer = getLoadStorePointerOperand(&I)) {
    // Other address spaces are segments, which differ between threads.
    if (Pointer->getType()->getPointerAddressSpace())
      throw Obstacle(Reason::ThreadLocal, "", &I);
    return {{{Pointer, bytes(I, getLoadStoreType(&I)), isa<StoreInst>(I)}}};
  }
  if (I.mayReadOrWriteMemory() || isa<IndirectBrInst>(I))
    throw Obstacle(Reason::UnknownCall, I.getOpcodeName(), &I);
  return {};
}

} // namespace pcc
