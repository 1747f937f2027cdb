#include "Effects/Callees.h"
#include "Legality/Region/Cleanup.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace pcc {

/// Instructions that inlining may add to one function.
static constexpr unsigned InlineBudget = 12'000;

void collectGlobals(Value *V, GlobalSet &Found) {
  if (auto *Global = dyn_cast<GlobalVariable>(V))
    Found.insert(Global);
  else if (isa<ConstantExpr, ConstantAggregate, GlobalAlias>(V))
    for (Value *Operand : cast<User>(V)->operands())
      collectGlobals(Operand, Found);
}

static SmallVector<CallBase *> visibleCalls(Function &F) {
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && visibleCallee(*Call))
      Calls.push_back(Call);
  return Calls;
}

Function &Callees::flattened(Function &F) {
  State &Progress = States[&F];
  if (Progress == State::Flattening)
    Progress = State::Recursive;
  if (Progress != State::Untouched)
    return F;
  Progress = State::Flattening;
  dropAbnormalPaths(F, Optimistic);
  tidy(F);
  flatten(F);
  if (Progress == State::Flattening)
    Progress = State::Flat;
  return F;
}

SmallSetVector<Function *, 8> Callees::reachableFrom(Function &F) {
  SmallSetVector<Function *, 8> Reached;
  Reached.insert(&F);
  for (unsigned Index = 0; Index < Reached.size(); ++Index)
    for (CallBase *Call : visibleCalls(flattened(*Reached[Index])))
      Reached.insert(visibleCallee(*Call));
  return Reached;
}

GlobalSet Callees::flatten(Function &F) {
  GlobalSet Named;
  SmallPtrSet<Function *, 8> Scanned;
  unsigned Spent = 0;
  // A call through a pointer may become direct once its caller is inlined.
  constexpr int Rounds = 3;
  for (int Round = 0; Round < Rounds; ++Round) {
    bool Changed = false;
    for (CallBase *Call : visibleCalls(F)) {
      Function &Callee = flattened(*visibleCallee(*Call));
      unsigned Size = Callee.getInstructionCount();
      if (States[&Callee] != State::Flat || Spent + Size > InlineBudget)
        continue;
      if (Scanned.insert(&Callee).second)
        for (Instruction &I : instructions(Callee))
          for (Value *Operand : I.operands())
            collectGlobals(Operand, Named);
      Call->setCalledFunction(&Callee);
      InlineFunctionInfo Info;
      if (InlineFunction(*Call, Info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false)
              .isSuccess()) {
        Spent += Size;
        Changed = true;
      }
    }
    if (!Changed)
      break;
    tidy(F);
  }
  return Named;
}

bool Callees::extendSummary(Function &F) {
  Summary &Known = Summaries[&F];
  if (Known.Problem)
    return false;
  auto Before = std::pair(Known.Objects.size(), Known.SetsErrno);
  try {
    for (Instruction &I : instructions(F)) {
      if (auto *Local = dyn_cast<AllocaInst>(&I); Local && !Local->isStaticAlloca())
        throw Obstacle(Reason::LargeFrame);
      Behaviour Does = behaviour(I);
      Known.SetsErrno |= Does.SetsErrno;
      for (const Touch &T : Does.Touches) {
        SmallVector<const Value *> Objects;
        if (T.Pointer)
          getUnderlyingObjects(T.Pointer, Objects, nullptr, /*MaxLookup=*/0);
        else
          Objects.push_back(nullptr);
        for (const Value *Object : Objects)
          if (!isa_and_nonnull<AllocaInst>(Object))
            Known.Objects.insert({isa_and_nonnull<Argument, GlobalVariable>(Object)
                                      ? const_cast<Value *>(Object)
                                      : nullptr,
                                  T.Writes});
      }
    }
  } catch (const Obstacle &Problem) {
    Known.Problem = Problem;
    return true;
  }
  return Before != std::pair(Known.Objects.size(), Known.SetsErrno);
}

void Callees::summarise(Function &Root) {
  SmallVector<Function *> Fresh;
  for (Function *F : reachableFrom(Root))
    if (Summaries.try_emplace(F).second)
      Fresh.push_back(F);
  for (bool Changed = true; Changed;) {
    Changed = false;
    for (Function *F : reverse(Fresh))
      Changed |= extendSummary(*F);
  }
}

/// It counts as writing the variables whose address it gets, so that their values are not trusted.
static Behaviour optimisticBehaviour(CallBase &Call) {
  Behaviour Result{{}, /*SetsErrno=*/true};
  for (auto [Index, Given] : enumerate(Call.args()))
    if (Given->getType()->isPointerTy() && !isa<Function, ConstantPointerNull>(Given))
      Result.Touches.push_back(
          {Given, nullptr,
           !Call.isByValArgument(Index) && isa<GlobalVariable>(getUnderlyingObject(Given, 0))});
  return Result;
}

/// The module's own definition of the library function that code generation may call for I.
static Function *ownLibraryFunction(Instruction &I) {
  StringRef Name = I.getOpcode() == Instruction::FRem ? "fmod" : "";
  if (const auto *Builtin = dyn_cast<IntrinsicInst>(&I)) {
    Name = Intrinsic::getBaseName(Builtin->getIntrinsicID()).drop_front(strlen("llvm."));
    Name =
        StringSwitch<StringRef>(Name).Case("maxnum", "fmax").Case("minnum", "fmin").Default(Name);
  }
  Type *Real = I.getType()->getScalarType();
  if (Name.empty() || !(Real->isFloatingPointTy() || isa<MemIntrinsic>(I)))
    return nullptr;
  StringRef Suffix = Real->isFloatTy() ? "f" : Real->isX86_FP80Ty() ? "l" : "";
  Function *Own = I.getModule()->getFunction((Name + Suffix).str());
  return Own && !Own->isDeclarationForLinker() ? Own : nullptr;
}

Behaviour Callees::behaviour(Instruction &I) {
  if (Function *Own = ownLibraryFunction(I)) {
    if (!Summaries.contains(Own))
      summarise(*Own);
    auto IsState = [](std::pair<Value *, int> Touched) {
      auto *Table = dyn_cast_or_null<GlobalVariable>(Touched.first);
      return !isa_and_nonnull<Argument>(Touched.first) && !(Table && Table->isConstant());
    };
    if (Summaries[Own].Problem || any_of(Summaries[Own].Objects, IsState))
      throw Obstacle(Reason::UnknownCall, Own->getName(), &I);
  }
  auto *Call = dyn_cast<CallBase>(&I);
  Function *Callee = Call ? visibleCallee(*Call) : nullptr;
  if (!Callee)
    return Optimistic && Call && isOpenCall(*Call) ? optimisticBehaviour(*Call) : behaviourOf(I);
  if (!Summaries.contains(Callee))
    summarise(*Callee);
  const Summary &Known = Summaries[Callee];
  if (Known.Problem)
    throw Obstacle(Known.Problem->Code, Known.Problem->Subject, &I);
  Behaviour Result{{}, Known.SetsErrno};
  for (auto [Object, Writes] : Known.Objects) {
    auto *Parameter = dyn_cast_or_null<Argument>(Object);
    Result.Touches.push_back({Parameter ? Call->getArgOperand(Parameter->getArgNo()) : Object,
                              nullptr, Writes && !(Parameter && Parameter->hasByValAttr())});
  }
  return Result;
}

uint64_t Callees::frameBytes(Function &F) {
  uint64_t Total = 0;
  for (Function *Below : reachableFrom(F))
    for (Instruction &I : Below->getEntryBlock())
      if (auto *Local = dyn_cast<AllocaInst>(&I); Local && Local->isStaticAlloca())
        Total += Local->getAllocationSize(F.getDataLayout())->getKnownMinValue();
  return Total;
}

} // namespace pcc
