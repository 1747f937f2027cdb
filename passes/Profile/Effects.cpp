#include "Effects.h"
#include "Legality/Obstacle.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pcc::profile {

static Touch whole(const Instruction &At, Value *Pointer, Type *Of, bool Writes) {
  uint64_t Size = At.getDataLayout().getTypeStoreSize(Of).getKnownMinValue();
  return {Pointer, ConstantInt::get(Type::getInt64Ty(At.getContext()), Size), Writes};
}

static Effect opaque(StringRef What) { return {.Kind = PCC_OPAQUE, .Name = What.str()}; }

/// Variable arguments lie in stack memory that no instrumented store has written.
static bool isVariableArgument(Value *Pointer) {
  SmallVector<const Value *, 2> Bases;
  getUnderlyingObjects(Pointer, Bases);
  return any_of(Bases, [](const Value *Base) {
    return isa<LoadInst>(Base) && (Base->getName().starts_with("overflow_arg_area") ||
                                   Base->getName().starts_with("reg_save_area"));
  });
}

static Effect accessEffect(Instruction &I) {
  Effect Result = I.isAtomic()     ? opaque("an atomic operation")
                  : I.isVolatile() ? opaque("a volatile access")
                                   : Effect();
  if (Value *Pointer = getLoadStorePointerOperand(&I))
    Result.Touches = {whole(I, Pointer, getLoadStoreType(&I), isa<StoreInst>(I))};
  else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I))
    for (bool Writes : {false, true})
      Result.Touches.push_back(whole(I, I.getOperand(0), I.getOperand(1)->getType(), Writes));
  else if (!I.isAtomic())
    return opaque(I.getOpcodeName());
  return Result;
}

/// Operator new and delete in their standard forms, all of which take the size or address first.
static bool isStandardOperator(StringRef Name, StringRef Single, StringRef Array) {
  if (!Name.consume_front(Single) && !Name.consume_front(Array))
    return false;
  for (StringRef Parameter : {"m", "St11align_val_t", "RKSt9nothrow_t"})
    Name.consume_front(Parameter);
  return Name.empty();
}

/// The kinds of the result and the arguments. Old C may call a function with no prototype.
static std::string shapeOf(const CallBase &Call) {
  std::string Shape(1, Call.getType()->isPointerTy() ? 'p' : '-');
  for (const Value *Argument : Call.args())
    Shape += Argument->getType()->isPointerTy()   ? 'p'
             : Argument->getType()->isIntegerTy() ? 'i'
                                                  : '?';
  return Shape;
}

static std::optional<Effect> heapEffect(CallBase &Call, StringRef Name) {
  std::string Shape = shapeOf(Call);
  Effect Result{.Kind = PCC_KNOWN_CALL, .Name = Name.str(), .Calls = true};
  auto Argument = [&](unsigned Index) { return Call.getArgOperand(Index); };
  if (isStandardOperator(Name, "_Znwm", "_Znam") && Shape.starts_with("pi")) {
    Result.Name = Name.starts_with("_Znw") ? "new" : "new[]";
    Result.Factors = {Argument(0)};
  } else if ((Name == "malloc" && Shape == "pi") || (Name == "calloc" && Shape == "pii")) {
    Result.Factors.append(Call.arg_begin(), Call.arg_end());
  } else if ((Name == "aligned_alloc" || Name == "memalign") && Shape == "pii") {
    Result.Factors = {Argument(1)};
  } else if (Name == "posix_memalign" && Shape == "-pii" && Call.getType()->isIntegerTy()) {
    Result.Factors = {Argument(2)};
    Result.Receiver = Argument(0);
    Result.Touches = {whole(Call, Argument(0), Argument(0)->getType(), true)};
  } else if ((Name == "realloc" && Shape == "ppi") || (Name == "reallocarray" && Shape == "ppii")) {
    Result.Factors.append(Call.arg_begin() + 1, Call.arg_end());
    Result.Frees = Argument(0);
  } else if ((Name == "free" || isStandardOperator(Name, "_ZdlPv", "_ZdaPv")) &&
             Shape.starts_with("-p")) {
    Result.Frees = Argument(0);
  } else {
    return std::nullopt;
  }
  return Result;
}

/// Legality trusts the profile to see what each of `isReentrantCall` does with its arguments.
static std::optional<Effect> stringEffect(CallBase &Call, StringRef Name) {
  static const StringMap<StringRef> Parameters = {
      {"strlen", "p"}, {"strcmp", "pp"}, {"strncmp", "ppi"}, {"strcpy", "pp"}, {"memchr", "pii"}};
  // The hook has no use for the last argument of _FORTIFY_SOURCE's form.
  if (Name == "__strcpy_chk" && shapeOf(Call) == "pppi")
    return Effect{.Kind = PCC_KNOWN_CALL, .TextHook = "strcpy", .Calls = true};
  auto Found = Parameters.find(Name);
  if (Found == Parameters.end() || shapeOf(Call).substr(1) != Found->second)
    return std::nullopt;
  return Effect{.Kind = PCC_KNOWN_CALL, .TextHook = Found->first(), .Calls = true};
}

static std::optional<Effect> intrinsicEffect(IntrinsicInst &Call) {
  constexpr uint64_t ArgumentListSize = 24;
  Value *ListSize = ConstantInt::get(Type::getInt64Ty(Call.getContext()), ArgumentListSize);
  switch (Call.getIntrinsicID()) {
  case Intrinsic::threadlocal_address:
  case Intrinsic::fake_use:
  case Intrinsic::vaend:
    return Effect();
  case Intrinsic::vastart:
    return Effect{.Touches = {{Call.getArgOperand(0), ListSize, true}}};
  case Intrinsic::vacopy:
    return Effect{.Touches = {{Call.getArgOperand(1), ListSize, false},
                              {Call.getArgOperand(0), ListSize, true}}};
  default:
    return std::nullopt;
  }
}

static std::optional<Effect> libraryEffect(CallBase &Call, const Function &Callee) {
  if (auto *Builtin = dyn_cast<IntrinsicInst>(&Call))
    if (auto Special = intrinsicEffect(*Builtin))
      return Special;
  if (auto Heap = Call.isMustTailCall() ? std::nullopt : heapEffect(Call, Callee.getName()))
    return Heap;
  if (auto Text = stringEffect(Call, Callee.getName()))
    return Text;
  try {
    return Effect{.Kind = PCC_KNOWN_CALL, .Touches = behaviourOf(Call).Touches};
  } catch (const Obstacle &) {
    return Callee.isIntrinsic() ? std::optional(opaque(Callee.getName())) : std::nullopt;
  }
}

static Effect callEffect(CallBase &Call) {
  static const StringSet<> Final = {"_exit", "_Exit",  "quick_exit", "execl",   "execle", "execlp",
                                    "execv", "execve", "execvp",     "execvpe", "fexecve"};
  if (Call.isInlineAsm())
    return opaque("inline assembly");
  const auto *Callee = dyn_cast<Function>(Call.getCalledOperand());
  bool IsExternal = Callee && Callee->isDeclaration();
  if (auto Known = IsExternal ? libraryEffect(Call, *Callee) : std::nullopt)
    return *Known;
  StringRef Name = isa<GlobalValue>(Call.getCalledOperand()) ? Call.getCalledOperand()->getName()
                                                             : "an indirect call";
  Effect Result{.Kind = PCC_CALL, .Name = Name.str(), .Calls = true};
  Result.EndsProcess = IsExternal && Final.contains(Name);
  for (auto [Index, Argument] : enumerate(Call.args()))
    if (Call.isByValArgument(Index))
      Result.Touches.push_back(whole(Call, Argument, Call.getParamByValType(Index), false));
  return Result;
}

std::optional<Effect> effectOf(Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call && !I.mayReadOrWriteMemory())
    return std::nullopt;
  Effect Result = Call ? callEffect(*Call) : accessEffect(I);
  if (any_of(Result.Touches, [](const Touch &T) {
        return !T.Bytes || T.Pointer->getType()->getPointerAddressSpace();
      }))
    return opaque("an access that cannot be located");
  if (Call && !Result.Calls && Result.Kind != PCC_OPAQUE && Result.Touches.empty())
    return std::nullopt;
  erase_if(Result.Touches, [](const Touch &T) { return isVariableArgument(T.Pointer); });
  return Result;
}

} // namespace pcc::profile
