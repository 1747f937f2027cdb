#include "Lowering/Lowering.h"

#include "../../cpp/runtime/threads/pcc_region.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc {

/// The function of this module that an instruction runs, if any.
static Function *targetOf(Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return nullptr;
  Value *Target = isFork(*Call) ? Call->getArgOperand(RegionOperand) : Call->getCalledOperand();
  auto *F = dyn_cast<Function>(Target->stripPointerCastsAndAliases());
  return F && !F->isDeclaration() && !F->isInterposable() ? F : nullptr;
}

static GlobalVariable *globalNamedBy(CallBase &Marker) {
  StringRef Symbol;
  getConstantStringInfo(Marker.getArgOperand(0), Symbol);
  GlobalVariable *Global = Marker.getModule()->getNamedGlobal(Symbol);
  if (!Global)
    Marker.getContext().emitError("pcc lost track of the variable " + Symbol);
  return Global;
}

static Function *cloneWithParameter(Function &F, Type *Added) {
  SmallVector<Type *> Parameters(F.getFunctionType()->params());
  Parameters.push_back(Added);
  Function *Clone =
      Function::Create(FunctionType::get(F.getReturnType(), Parameters, F.isVarArg()),
                       GlobalValue::InternalLinkage, F.getName() + ".private", F.getParent());
  ValueToValueMapTy Copies;
  for (auto [Old, New] : zip(F.args(), Clone->args()))
    Copies[&Old] = &New;
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Clone, &F, Copies, CloneFunctionChangeType::LocalChangesOnly, Returns);
  Clone->setLinkage(GlobalValue::InternalLinkage);
  Clone->setComdat(nullptr);
  // `const` and `pure` spoke of a function that reached the memory by its name.
  Clone->removeFnAttr(Attribute::Memory);
  return Clone;
}

/// A clone runs only within a region, where its own loops find the threads taken. Their forks would
/// still capture the copy, and so hide from the optimiser that it overlaps nothing.
static void keepLoopsSerial(Function &Clone) {
  constexpr unsigned FlagsOperand = 3;
  SmallVector<CallBase *> Opens;
  for (Instruction &I : instructions(Clone))
    // Where rounding depends on the blocks, even a single thread must run them.
    if (isCallTo(I, "__pcc_open") &&
        computeKnownBits(I.getOperand(FlagsOperand), I.getDataLayout()).Zero.getZExtValue() &
            __pcc_fixed)
      Opens.push_back(cast<CallBase>(&I));
  for (CallBase *Open : Opens) {
    replaceAndRecursivelySimplify(Open, Constant::getNullValue(Open->getType()));
    Open->eraseFromParent();
  }
  if (!Opens.empty())
    removeUnreachableBlocks(Clone);
}

static void callClone(CallBase &Call, Function &Clone, Value *Copy) {
  SmallVector<Value *> Arguments(Call.args());
  FunctionCallee Callee(&Clone);
  if (isFork(Call)) {
    auto *Count = cast<ConstantInt>(Arguments[CountOperand]);
    Arguments[CountOperand] = ConstantInt::get(Count->getType(), Count->getZExtValue() + 1);
    Arguments[RegionOperand] = &Clone;
    Callee = {Call.getFunctionType(), Call.getCalledOperand()};
  } else {
    // A callee that read its variable arguments would have kept the loop serial.
    Arguments.resize(Clone.arg_size() - 1);
  }
  Arguments.push_back(Copy);
  SmallVector<AttributeSet> Attributes;
  for (unsigned Index : seq(Arguments.size() - 1))
    Attributes.push_back(Call.getParamAttributes(Index));

  IRBuilder<> Builder(&Call);
  CallBase *New = nullptr;
  if (auto *Invoke = dyn_cast<InvokeInst>(&Call))
    New = Builder.CreateInvoke(Callee, Invoke->getNormalDest(), Invoke->getUnwindDest(), Arguments);
  else
    New = Builder.CreateCall(Callee, Arguments);
  New->setAttributes(AttributeList::get(Call.getContext(), Call.getAttributes().getFnAttrs(),
                                        Call.getRetAttributes(), Attributes));
  New->removeFnAttr(Attribute::Memory);
  New->setCallingConv(Call.getCallingConv());
  New->copyIRFlags(&Call);
  New->copyMetadata(Call);
  Call.replaceAllUsesWith(New);
  Call.eraseFromParent();
}

/// The instructions from the marker to the end of its block of iterations.
static SmallVector<Instruction *> scopeOf(CallBase &Marker) {
  DominatorTree Dominators(*Marker.getFunction());
  LoopInfo Loops(Dominators);
  const Loop *Blocks = Loops.getLoopFor(Marker.getParent());
  SmallVector<Instruction *> Scope;
  for (Instruction &I : instructions(Marker.getFunction()))
    if (Dominators.dominates(&Marker, &I) && Dominators.isReachableFromEntry(I.getParent()) &&
        (!Blocks || Blocks->contains(&I)))
      Scope.push_back(&I);
  return Scope;
}

static SetVector<Function *> reachedFrom(ArrayRef<Instruction *> Scope) {
  SetVector<Function *> Reached;
  auto Note = [&](Instruction &I) {
    if (Function *F = targetOf(I))
      Reached.insert(F);
  };
  for (Instruction *I : Scope)
    Note(*I);
  for (unsigned Index = 0; Index < Reached.size(); ++Index)
    for_each(instructions(Reached[Index]), Note);
  return Reached;
}

static void redirect(CallBase &Marker, GlobalVariable &Global) {
  for (Function *F : reachedFrom(scopeOf(Marker)))
    convertUsersOfConstantsToInstructions(&Global, F);
  convertUsersOfConstantsToInstructions(&Global, Marker.getFunction());
  SmallVector<Instruction *> Scope = scopeOf(Marker);
  SetVector<Function *> Reached = reachedFrom(Scope);

  MapVector<Function *, Function *> Clones;
  auto NeedsCopy = [&](Instruction &I) {
    return is_contained(I.operands(), &Global) || Clones.contains(targetOf(I));
  };
  for (size_t Before = -1; std::exchange(Before, Clones.size()) != Clones.size();)
    for (Function *F : reverse(Reached))
      if (!Clones.contains(F) && any_of(instructions(F), NeedsCopy))
        Clones[F] = cloneWithParameter(*F, Global.getType());

  auto Rewrite = [&](Instruction &I, Value *Copy) {
    I.replaceUsesOfWith(&Global, Copy);
    if (Function *Clone = Clones.lookup(targetOf(I)))
      callClone(cast<CallBase>(I), *Clone, Copy);
  };
  for (Instruction *I : Scope)
    Rewrite(*I, Marker.getArgOperand(2));
  for (Function *Clone : make_second_range(Clones)) {
    keepLoopsSerial(*Clone);
    for (Instruction &I : make_early_inc_range(instructions(Clone)))
      Rewrite(I, Clone->getArg(Clone->arg_size() - 1));
  }
  // Such a loop's region, and what only it called, is now dead.
  for (size_t Before = -1; std::exchange(Before, Clones.size()) != Clones.size();)
    Clones.remove_if([](auto &Entry) {
      bool Unused = Entry.second->use_empty();
      if (Unused)
        Entry.second->eraseFromParent();
      return Unused;
    });
}

/// One whose callees hold no other, so that no marker is ever cloned.
static CallBase *innermost(Function &Markers) {
  for (User *U : Markers.users()) {
    SetVector<Function *> Reached = reachedFrom(scopeOf(*cast<CallBase>(U)));
    if (none_of(Markers.users(), [&](User *Other) {
          return Reached.contains(cast<CallBase>(Other)->getFunction());
        }))
      return cast<CallBase>(U);
  }
  return nullptr;
}

PreservedAnalyses RedirectPass::run(Module &M, ModuleAnalysisManager &) {
  Function *Addresses = M.getFunction("__pcc_address_of");
  Function *Markers = M.getFunction("__pcc_redirect");
  if (!Addresses && !Markers)
    return PreservedAnalyses::all();
  if (Addresses)
    for (User *U : make_early_inc_range(Addresses->users()))
      if (GlobalVariable *Global = globalNamedBy(*cast<CallBase>(U))) {
        U->replaceAllUsesWith(Global);
        cast<CallBase>(U)->eraseFromParent();
      }
  while (Markers && !Markers->use_empty()) {
    CallBase *Marker = innermost(*Markers);
    GlobalVariable *Global = Marker ? globalNamedBy(*Marker) : nullptr;
    if (!Global || M.getDataLayout().getTypeAllocSize(Global->getValueType()) !=
                       cast<ConstantInt>(Marker->getArgOperand(1))->getZExtValue()) {
      M.getContext().emitError("pcc cannot give a loop's callees their own copy of a variable");
      break;
    }
    redirect(*Marker, *Global);
    Marker->eraseFromParent();
  }
  // The linker wants a hidden symbol defined even if nothing uses it.
  for (Function *Declared : {Addresses, Markers})
    if (Declared && Declared->use_empty())
      Declared->eraseFromParent();
  return PreservedAnalyses::none();
}

} // namespace pcc
