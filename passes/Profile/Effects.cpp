#include "Effects.h"
#include "Obstacle.h"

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

static std::optional<Effect> heapEffect(CallBase &Call, const library::Row &Row) {
  StringRef Name = Row.Name.starts_with("_Znw")   ? "new"
                   : Row.Name.starts_with("_Zna") ? "new[]"
                                                  : Row.Name;
  Effect Result{.Kind = PCC_KNOWN_CALL, .Name = Name.str(), .Calls = true};
  for (auto [Role, Argument] : zip(Row.Roles, Call.args()))
    if (Role == 's')
      Result.Factors.push_back(Argument);
    else if (Role == 'f')
      Result.Frees = Argument;
    else if (Role == 'o')
      Result.Receiver = Argument;
  if (Result.Receiver)
    Result.Touches = {whole(Call, Result.Receiver, Result.Receiver->getType(), true)};
  bool Fits = Result.Receiver          ? Call.getType()->isIntegerTy()
              : Result.Factors.empty() ? bool(Result.Frees)
                                       : Call.getType()->isPointerTy();
  return Fits && !Call.isMustTailCall() ? std::optional(Result) : std::nullopt;
}

/// Legality trusts the profile to see what each of `isReentrantCall` does with its arguments.
static std::optional<Effect> tableEffect(CallBase &Call) {
  const library::Row &Row = library::rowOf(Call);
  if (!library::hasArgumentsOfRow(Call))
    return std::nullopt;
  if (!Row.has(library::Hooked))
    return heapEffect(Call, Row);
  StringRef Hook = Row.Name.ltrim('_');
  Hook.consume_back("_chk");
  return Effect{.Kind = PCC_KNOWN_CALL, .TextHook = Hook, .Calls = true};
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
  if (auto Listed = tableEffect(Call))
    return Listed;
  try {
    return Effect{.Kind = PCC_KNOWN_CALL, .Touches = behaviourOf(Call).Touches};
  } catch (const Obstacle &) {
    return Callee.isIntrinsic() ? std::optional(opaque(Callee.getName())) : std::nullopt;
  }
}

static Effect callEffect(CallBase &Call) {
  if (Call.isInlineAsm())
    return opaque("inline assembly");
  const auto *Callee = dyn_cast<Function>(Call.getCalledOperand());
  bool IsExternal = Callee && Callee->isDeclaration();
  if (auto Known = IsExternal ? libraryEffect(Call, *Callee) : std::nullopt)
    return *Known;
  StringRef Name = isa<GlobalValue>(Call.getCalledOperand()) ? Call.getCalledOperand()->getName()
                                                             : "an indirect call";
  Effect Result{.Kind = PCC_CALL, .Name = Name.str(), .Calls = true};
  Result.EndsProcess = library::rowOf(Call).has(library::Abrupt);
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
