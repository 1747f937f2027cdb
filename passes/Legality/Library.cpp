#include "Library.h"
#include "Cleanup.h"
#include "Obstacle.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pcc {

Function *visibleCallee(const CallBase &Call) {
  Value *Target = Call.getCalledOperand();
  if (auto *Alias = dyn_cast<GlobalAlias>(Target); Alias && !Alias->isInterposable())
    Target = Alias->getAliasee();
  auto *F = dyn_cast<Function>(Target);
  if (!F || F->isDeclaration() || F->isInterposable() ||
      F->getFunctionType() != Call.getFunctionType())
    return nullptr;
  return F;
}

bool startsException(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return false;
  StringRef Name = Call->getCalledOperand()->getName();
  return Name == "__cxa_allocate_exception" || Name == "__cxa_rethrow" ||
         (Name.starts_with("_Z") && Name.contains("__throw_"));
}

/// Whether `Name` is one of `Family`, or its float or long double form.
static bool inFamily(StringRef Name, const StringSet<> &Family) {
  return Family.contains(Name) ||
         ((Name.ends_with("f") || Name.ends_with("l")) && Family.contains(Name.drop_back()));
}

bool isMathCall(const CallBase &Call) {
  // Only names that C reserves, so that no other file defines them. lgamma writes a global.
  static const StringSet<> Math = {
      "acos",      "acosh",     "asin",     "asinh",    "atan",     "atan2",    "atanh",
      "cbrt",      "ceil",      "copysign", "cos",      "cosh",     "erf",      "erfc",
      "exp",       "exp10",     "exp2",     "expm1",    "fabs",     "fdim",     "floor",
      "fma",       "fmax",      "fmin",     "fmod",     "hypot",    "ilogb",    "ldexp",
      "llrint",    "llround",   "log",      "log10",    "log1p",    "log2",     "logb",
      "lrint",     "lround",    "pow",      "rint",     "round",    "scalbln",  "scalbn",
      "sin",       "sinh",      "sqrt",     "tan",      "tanh",     "tgamma",   "trunc",
      "nearbyint", "nextafter", "cabs",     "cacos",    "cacosh",   "carg",     "casin",
      "casinh",    "catan",     "catanh",   "ccos",     "ccosh",    "cexp",     "cimag",
      "clog",      "conj",      "cpow",     "cproj",    "creal",    "csin",     "csinh",
      "csqrt",     "ctan",      "ctanh",    "abs",      "labs",     "llabs",    "remainder",
      "__mulsc3",  "__muldc3",  "__mulxc3", "__divsc3", "__divdc3", "__divxc3", "frexp",
      "modf",      "remquo",    "sincos"};
  const Function *F = Call.getCalledFunction();
  return F && F->isDeclaration() && inFamily(F->getName(), Math);
}

bool isReentrantCall(const CallBase &Call) {
  static const StringSet<> Reentrant = {"malloc", "calloc", "realloc", "aligned_alloc", "free",
                                        "strlen", "strcmp", "strncmp", "strcpy",        "memchr"};
  const Function *F = Call.getCalledFunction();
  return F && F->isDeclaration() && Reentrant.contains(F->getName());
}

static bool isBlockCall(const CallBase &Call) {
  const Function *F = Call.getCalledFunction();
  return F && F->isDeclaration() && Call.arg_size() == 3 &&
         Call.getArgOperand(0)->getType()->isPointerTy() &&
         is_contained({"memcpy", "memmove", "memset", "memcmp"}, F->getName());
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
  static const StringSet<> Integer = {"frexp", "remquo"}, Real = {"modf", "sincos"};
  StringRef Name = Call.getCalledFunction()->getName();
  Behaviour Result{{}, !Call.doesNotAccessMemory()};
  for (auto [Index, Argument] : enumerate(Call.args())) {
    if (!Argument->getType()->isPointerTy())
      continue;
    if (Call.isByValArgument(Index))
      Result.Touches.push_back({Argument, bytes(Call, Call.getParamByValType(Index)), false});
    else if (inFamily(Name, Integer))
      Result.Touches.push_back({Argument, bytes(Call, Type::getInt32Ty(Call.getContext())), true});
    else if (inFamily(Name, Real))
      Result.Touches.push_back({Argument, bytes(Call, Call.getArgOperand(0)->getType()), true});
    else
      throw Obstacle("unknown-call", Name, &Call);
  }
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
    throw Obstacle("inline-asm", "", &Call);
  if (startsException(Call))
    throw Obstacle("may-throw", outermostCallee(Call), &Call);
  if (isMathCall(Call))
    return mathBehaviour(Call);
  if (auto *Block = dyn_cast<MemIntrinsic>(&Call); Block && Block->isVolatile())
    throw Obstacle("volatile-access", "", &Call);

  StringRef Name =
      isa<GlobalValue>(Call.getCalledOperand()) ? Call.getCalledOperand()->getName() : StringRef();
  bool Library = isBlockCall(Call);
  auto Part = [&](unsigned Index, bool Writes) {
    return Touch{Call.getArgOperand(Index), Call.getArgOperand(2), Writes};
  };
  if (isa<MemTransferInst>(Call) || (Library && (Name == "memcpy" || Name == "memmove")))
    return {{Part(1, false), Part(0, true)}};
  if (isa<MemSetInst>(Call) || (Library && Name == "memset"))
    return {{Part(0, true)}};
  if (Library && Name == "memcmp")
    return {{Part(0, false), Part(1, false)}};

  if (auto *Builtin = dyn_cast<IntrinsicInst>(&Call)) {
    if (Builtin->getIntrinsicID() == Intrinsic::threadlocal_address)
      throw Obstacle("thread-local", Call.getArgOperand(0)->getName(), &Call);
    if (isHarmless(*Builtin))
      return {};
  }
  if (isObservation(&Call))
    return {};
  if (Name == "__errno_location")
    throw Obstacle("thread-local", "errno", &Call);
  throw Obstacle(Call.onlyReadsMemory() ? "attribute-only-call" : "unknown-call", Name, &Call);
}

Behaviour behaviourOf(Instruction &I) {
  if (auto *Call = dyn_cast<CallBase>(&I))
    return callBehaviour(*Call);
  if (I.isVolatile() || I.isAtomic())
    throw Obstacle("volatile-access", "", &I);
  if (Value *Pointer = getLoadStorePointerOperand(&I)) {
    // Other address spaces are segments, which differ between threads.
    if (Pointer->getType()->getPointerAddressSpace())
      throw Obstacle("thread-local", "", &I);
    return {{{Pointer, bytes(I, getLoadStoreType(&I)), isa<StoreInst>(I)}}};
  }
  if (I.mayReadOrWriteMemory() || isa<IndirectBrInst>(I))
    throw Obstacle("unknown-call", I.getOpcodeName(), &I);
  return {};
}

} // namespace pcc
