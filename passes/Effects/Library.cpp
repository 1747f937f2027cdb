#include "Effects/Library.h"
#include "Effects/Cleanup.h"
#include "Obstacle.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace pcc {

bool isReplaceable(const GlobalValue &Callee) {
  // In C++ all definitions of an inline function or a template must be the same.
  if (Callee.hasAvailableExternallyLinkage())
    return !Callee.getName().starts_with("_Z");
  return Callee.hasExternalLinkage() && !Callee.isDSOLocal() && !Callee.isDeclaration();
}

static constexpr StringLiteral HiddenMark = "pcc-hidden";

void hideBody(Function &F) { F.addFnAttr(HiddenMark); }

Function *visibleCallee(const CallBase &Call) {
  auto *Named = dyn_cast<GlobalValue>(Call.getCalledOperand());
  if (!Named || Named->isInterposable())
    return nullptr;
  auto *Alias = dyn_cast<GlobalAlias>(Named);
  auto *F = dyn_cast<Function>(Alias ? Alias->getAliasee() : Named);
  if (!F || F->isDeclaration() || F->isInterposable() || F->hasFnAttribute(HiddenMark) ||
      F->getFunctionType() != Call.getFunctionType())
    return nullptr;
  // A replaceable function that clang may never inline is a hook, like a weak one.
  return isReplaceable(*Named) && F->hasFnAttribute(Attribute::NoInline) ? nullptr : F;
}

std::string impliedCallee(const Instruction &I) {
  StringRef Name = I.getOpcode() == Instruction::FRem ? "fmod" : "";
  if (const auto *Builtin = dyn_cast<IntrinsicInst>(&I)) {
    Name = Intrinsic::getBaseName(Builtin->getIntrinsicID()).drop_front(strlen("llvm."));
    Name =
        StringSwitch<StringRef>(Name).Case("maxnum", "fmax").Case("minnum", "fmin").Default(Name);
  }
  Type *Real = I.getType()->getScalarType();
  if (Name.empty() || !(Real->isFloatingPointTy() || isa<MemIntrinsic>(I)))
    return "";
  StringRef Suffix = Real->isFloatTy() ? "f" : Real->isX86_FP80Ty() ? "l" : "";
  return (Name + Suffix).str();
}

Function *ownLibraryFunction(Instruction &I) {
  std::string Name = impliedCallee(I);
  Function *Own = Name.empty() ? nullptr : I.getModule()->getFunction(Name);
  return Own && !Own->isDeclarationForLinker() ? Own : nullptr;
}

bool startsException(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return false;
  StringRef Name = Call->getCalledOperand()->getName();
  return library::rowOf(Name).has(library::Throws) ||
         (Name.starts_with("_Z") && Name.contains("__throw_"));
}

bool failsAssertion(const CallBase &Call) {
  // A test harness may define its own, which throws or jumps back.
  return Call.getCalledFunction() && library::rowOf(Call).has(library::Asserts);
}

void dropSizeCheck(CallInst &Call) {
  StringRef Name = library::rowOf(Call).Name;
  if (!library::rowOf(Call).Roles.ends_with("nx") || !Name.starts_with("__mem") ||
      !isProvedCall(Call))
    return;
  IRBuilder<> Builder(&Call);
  Value *To = Call.getArgOperand(0), *From = Call.getArgOperand(1), *Size = Call.getArgOperand(2);
  if (Name == "__memset_chk")
    Builder.CreateMemSet(To, Builder.CreateTrunc(From, Builder.getInt8Ty()), Size, {});
  else if (Name == "__memmove_chk")
    Builder.CreateMemMove(To, {}, From, {}, Size);
  else
    Builder.CreateMemCpy(To, {}, From, {}, Size);
  Call.replaceAllUsesWith(Name == "__mempcpy_chk" ? Builder.CreateInBoundsPtrAdd(To, Size) : To);
  Call.eraseFromParent();
}

void expandDivision(CallInst &Call) {
  IRBuilder<> Builder(&Call);
  Value *Quotient = Builder.CreateSDiv(Call.getArgOperand(0), Call.getArgOperand(1));
  Value *Remainder = Builder.CreateSRem(Call.getArgOperand(0), Call.getArgOperand(1));
  // Two `int`s come back in one register, so the result takes its type by way of memory.
  BasicBlock &Entry = Call.getFunction()->getEntryBlock();
  Value *Pair = IRBuilder<>(&Entry, Entry.begin()).CreateAlloca(Call.getType());
  Builder.CreateStore(Quotient, Pair);
  Builder.CreateStore(Remainder, Builder.CreateConstGEP1_32(Quotient->getType(), Pair, 1));
  Call.replaceAllUsesWith(Builder.CreateLoad(Call.getType(), Pair));
  Call.eraseFromParent();
}

bool isOpenCall(const CallBase &Call) {
  return !isa<IntrinsicInst>(Call) && !Call.isInlineAsm() && !startsException(Call) &&
         !isProvedCall(Call) && !isObservation(&Call) &&
         Call.getCalledOperand()->getName() != "__errno_location";
}

static Value *bytes(const Instruction &At, Type *Of) {
  return ConstantInt::get(Type::getInt64Ty(At.getContext()),
                          At.getDataLayout().getTypeStoreSize(Of).getKnownMinValue());
}

/// What the callee's row of the table says that it does.
static Behaviour libraryBehaviour(CallBase &Call) {
  const library::Row &Row = library::rowOf(Call);
  Behaviour Result{{}, Row.Errno != library::Keeps && !Call.doesNotAccessMemory()};
  for (auto [Index, Argument] : enumerate(Call.args()))
    if (Call.isByValArgument(Index))
      Result.Touches.push_back({Argument, bytes(Call, Call.getParamByValType(Index)), false});
  size_t Count = Row.Roles.find('n');
  for (StringRef Roles : {"r", "wof"})
    for (auto [Role, Letter, Argument] : zip(Row.Roles, Row.Prototype.drop_front(), Call.args())) {
      if (!Roles.contains(Role))
        continue;
      Value *Bytes = Count == StringRef::npos ? nullptr : Call.getArgOperand(Count);
      if (isUpper(Letter))
        Bytes = bytes(Call, library::typeOf(Letter, Row, Call.getContext()));
      // A string literal, as in `nan("")`, has no known length here, but cannot change.
      if (auto *Text = dyn_cast<GlobalVariable>(Argument); Bytes || !Text || !Text->isConstant())
        Result.Touches.push_back({Argument, Bytes, Role != 'r'});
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

/// Whether the assembly is a comment, a barrier around a value, or one instruction of arithmetic on
/// registers. Its constraints alone would not tell it from `rdtsc`.
static bool isHarmlessAssembly(const CallBase &Call) {
  static const Regex Harmless(
      "^[ \t]*(#[^\n]*|v?(add|sub|mul|div|sqrt|min|max|fn?m(add|sub)[123]{3})"
      "[ps][sd]([ \t,]+[$][0-9])+)?$");
  const auto &Code = *cast<InlineAsm>(Call.getCalledOperand());
  for (auto [Index, Given] : enumerate(Call.args()))
    if (Call.getParamElementType(Index) && !isa<AllocaInst>(Given))
      return false;
  return isa<CallInst>(Call) && Harmless.match(Code.getAsmString()) &&
         !Code.getConstraintString().contains("{memory}");
}

/// The function that the user's loop calls, when I lies somewhere inside it.
static StringRef outermostCallee(const Instruction &I) {
  StringRef Name;
  for (const DILocation *At = I.getDebugLoc(); At && At->getInlinedAt(); At = At->getInlinedAt())
    Name = At->getScope()->getSubprogram()->getName();
  return Name;
}

static Behaviour callBehaviour(CallBase &Call) {
  if (Call.isInlineAsm()) {
    if (!isHarmlessAssembly(Call))
      throw Obstacle(Reason::InlineAsm, "", &Call);
    return {};
  }
  if (startsException(Call))
    throw Obstacle(Reason::MayThrow, outermostCallee(Call), &Call);
  if (auto *Block = dyn_cast<MemIntrinsic>(&Call); Block && Block->isVolatile())
    throw Obstacle(Reason::VolatileAccess, "", &Call);
  if (isa<MemSetInst, MemTransferInst>(Call) || isProvedCall(Call))
    return libraryBehaviour(Call);
  if (auto *Builtin = dyn_cast<IntrinsicInst>(&Call)) {
    if (Builtin->getIntrinsicID() == Intrinsic::threadlocal_address)
      throw Obstacle(Reason::ThreadLocal, Call.getArgOperand(0)->getName(), &Call);
    if (isHarmless(*Builtin))
      return {};
  }
  if (isObservation(&Call))
    return {};
  StringRef Name =
      isa<GlobalValue>(Call.getCalledOperand()) ? Call.getCalledOperand()->getName() : StringRef();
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
