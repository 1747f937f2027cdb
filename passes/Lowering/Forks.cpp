#include "Lowering/Lowering.h"

#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace pcc;

static constexpr StringLiteral ForkName = "__pcc_fork_call";
// __pcc_run_phase(site, task, ..., stack use)
static constexpr unsigned TaskOperand = 1;

bool pcc::isFork(const CallBase &Call) { return isCallTo(Call, ForkName); }

SmallVector<CallBase *> pcc::forksOf(Function &F) {
  SmallVector<CallBase *> Forks;
  for (Use &U : F.uses())
    if (auto *Call = dyn_cast<CallBase>(U.getUser());
        Call && U.getOperandNo() == RegionOperand && isFork(*Call))
      Forks.push_back(Call);
  return Forks;
}

SetVector<GlobalValue *> pcc::reachedFrom(Function &Region) {
  SetVector<Constant *> Seen;
  auto AddOperands = [&](User &U) {
    for (Value *Operand : U.operands())
      if (isa<GlobalValue, ConstantExpr, ConstantAggregate>(Operand))
        Seen.insert(cast<Constant>(Operand));
  };
  SetVector<GlobalValue *> Reached;
  Seen.insert(&Region);
  for (unsigned Index = 0; Index < Seen.size(); ++Index) {
    Constant *Next = Seen[Index];
    if (isa<Function, GlobalAlias>(Next) && cast<GlobalValue>(Next)->getValueType()->isFunctionTy())
      Reached.insert(cast<GlobalValue>(Next));
    if (auto *F = dyn_cast<Function>(Next))
      for_each(instructions(F), AddOperands);
    else if (auto *Table = dyn_cast<GlobalVariable>(Next); !Table || Table->isConstant())
      AddOperands(*Next);
  }
  return Reached;
}

SmallVector<CallBase *> pcc::callsOf(Module &M, StringRef Name) {
  SmallVector<CallBase *> Calls;
  if (Function *Callee = M.getFunction(Name))
    for (User *U : Callee->users())
      if (auto *Call = dyn_cast<CallBase>(U))
        Calls.push_back(Call);
  return Calls;
}

// The linker wants a symbol defined once it has a visibility, even if nothing uses it.
static void eraseIfUnused(Module &M, StringRef Name) {
  if (Function *F = M.getFunction(Name); F && F->use_empty())
    F->eraseFromParent();
}

static CallBase *findEntry(Function &Region) {
  for (Instruction &I : instructions(Region)) {
    auto *Call = dyn_cast<CallBase>(&I);
    Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (isCallTo(I, "__pcc_enter"))
      return Call;
    // Under -g, clang puts the region's body in a second function with the same first parameters.
    if (Callee && Callee->getName().contains(".omp_outlined_debug__"))
      return findEntry(*Callee);
  }
  return nullptr;
}

static CallBase *findLaunch(CallBase &Fork, const DominatorTree &Dominators) {
  for (DomTreeNode *Node = Dominators.getNode(Fork.getParent()); Node; Node = Node->getIDom())
    for (Instruction &I : *Node->getBlock())
      if (isCallTo(I, "__pcc_launch"))
        return cast<CallBase>(&I);
  return nullptr;
}

/// It has libomp's signature, and like that says which arguments reach the region, so that the
/// optimiser follows them.
static Function *declareFork(Function &OpenMP) {
  Module &M = *OpenMP.getParent();
  auto *Fork = cast<Function>(
      M.getOrInsertFunction(ForkName, OpenMP.getFunctionType(), OpenMP.getAttributes())
          .getCallee());
  MDNode *Callback =
      MDBuilder(M.getContext()).createCallbackEncoding(RegionOperand, {-1, -1}, true);
  Fork->setMetadata(LLVMContext::MD_callback, MDNode::get(M.getContext(), Callback));
  return Fork;
}

/// Only a pragma or a profile lets a region call what the analysis cannot see.
static bool mayThrow(Function &Body) {
  SmallSetVector<Function *, 16> Reached;
  Reached.insert(&Body);
  for (size_t Next = 0; Next < Reached.size(); ++Next)
    for (Instruction &I : instructions(Reached[Next])) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (!Call || Call->doesNotThrow() ||
          Call->getCalledOperand()->getName().starts_with("__pcc_"))
        continue;
      Function *Callee = Call->getCalledFunction();
      if (!Callee || Callee->isDeclaration())
        return true;
      Reached.insert(Callee);
    }
  return false;
}

/// In C++, a region ends the program if an exception leaves it. Where none can, the handler would
/// only make a file that has no exceptions of its own need the C++ library.
static void dropHandlers(Function &Body) {
  for (BasicBlock &Block : Body)
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator()))
      changeToCall(Invoke);
  removeUnreachableBlocks(Body);
  Body.setPersonalityFn(nullptr);
}

static void tellStackUse(CallBase &Call, Value &Code, FunctionAnalysisManager &FAM) {
  Use &Told = Call.getArgOperandUse(Call.arg_size() - 1);
  auto &F = cast<Function>(Code);
  Told.set(ConstantInt::get(Told->getType(), stackUse(F, FAM.getResult<TargetLibraryAnalysis>(F))));
}

PreservedAnalyses ClaimForksPass::run(Module &M, ModuleAnalysisManager &MAM) {
  if (!M.getFunction("__pcc_enter") && !M.getFunction("__pcc_run_phase"))
    return PreservedAnalyses::all();
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  SmallVector<std::pair<CallBase *, CallBase *>> Launched;
  for (CallBase *Fork : callsOf(M, "__kmpc_fork_call")) {
    auto *Region = dyn_cast<Function>(Fork->getArgOperand(RegionOperand));
    CallBase *Entry = Region ? findEntry(*Region) : nullptr;
    if (!Entry)
      continue;
    Function &Caller = *Fork->getFunction(), &Body = *Entry->getFunction();
    // A fork that has no launch cannot be reached.
    if (CallBase *Launch = findLaunch(*Fork, FAM.getResult<DominatorTreeAnalysis>(Caller))) {
      Fork->setArgOperand(RunOperand, Launch->getArgOperand(0));
      Launched.emplace_back(Launch, Fork);
    } else if (FAM.getResult<DominatorTreeAnalysis>(Caller).isReachableFromEntry(
                   Fork->getParent())) {
      continue;
    }
    Fork->setCalledFunction(declareFork(*Fork->getCalledFunction()));
    // The run-time library reaches the member by other ways too.
    for (Function *F : {Region, &Body})
      F->removeParamAttr(0, Attribute::NoAlias);
    Entry->replaceAllUsesWith(Body.getArg(0));
    Entry->eraseFromParent();
    if (Body.hasPersonalityFn() && !Caller.hasPersonalityFn() && !mayThrow(Body))
      dropHandlers(Body);
    FAM.invalidate(Body, PreservedAnalyses::none());
  }
  if (!callsOf(M, "__pcc_enter").empty())
    M.getContext().emitError("pcc cannot find the fork of one of its regions");
  for (auto [Launch, Fork] : Launched)
    tellStackUse(*Launch, *Fork->getArgOperand(RegionOperand), FAM);
  for (CallBase *Phase : callsOf(M, "__pcc_run_phase"))
    tellStackUse(*Phase, *Phase->getArgOperand(TaskOperand), FAM);
  for (StringRef Name : {"__pcc_enter", "__kmpc_fork_call", "__clang_call_terminate"})
    eraseIfUnused(M, Name);
  return PreservedAnalyses::none();
}

/// A `__pcc_body` that unpacks the captures and calls the region.
static Function *defineBody(Function &Region, StructType *Captures) {
  LLVMContext &Context = Region.getContext();
  Type *Pointer = PointerType::getUnqual(Context);
  Function *Body = Function::createWithDefaultAttr(
      FunctionType::get(Type::getVoidTy(Context), {Pointer, Pointer}, false),
      GlobalValue::InternalLinkage, 0, Region.getName() + ".start", Region.getParent());
  Body->setDoesNotThrow();
  IRBuilder<> Builder(BasicBlock::Create(Context, "", Body));
  SmallVector<Value *> Arguments(FirstCaptureParameter, Body->getArg(0));
  for (auto [Number, Field] : enumerate(Captures->elements()))
    Arguments.push_back(
        Builder.CreateLoad(Field, Builder.CreateStructGEP(Captures, Body->getArg(1), Number)));
  Builder.CreateCall(&Region, Arguments)->setIsNoInline();
  Builder.CreateRetVoid();
  return Body;
}

static void lower(CallBase &Fork) {
  auto &Region = *cast<Function>(Fork.getArgOperand(RegionOperand));
  auto *Captures = StructType::get(
      Fork.getContext(), Region.getFunctionType()->params().drop_front(FirstCaptureParameter));
  BasicBlock &Start = Fork.getFunction()->getEntryBlock();
  AllocaInst *Packed = IRBuilder<>(&Start, Start.begin()).CreateAlloca(Captures);

  IRBuilder<> Builder(&Fork);
  Builder.CreateLifetimeStart(Packed);
  for (auto [Number, Captured] : enumerate(drop_begin(Fork.args(), FirstCaptureOperand)))
    Builder.CreateStore(Captured, Builder.CreateStructGEP(Captures, Packed, Number));
  Type *Pointer = Builder.getPtrTy();
  FunctionCallee Lowered = Fork.getModule()->getOrInsertFunction("__pcc_fork", Builder.getVoidTy(),
                                                                 Pointer, Pointer, Pointer);
  cast<Function>(Lowered.getCallee())->setVisibility(GlobalValue::HiddenVisibility);
  Builder
      .CreateCall(Lowered, {Fork.getArgOperand(RunOperand), defineBody(Region, Captures), Packed})
      ->setDoesNotThrow();
  Builder.CreateLifetimeEnd(Packed);
  Fork.eraseFromParent();
}

void pcc::bindCalleesAtLoad(Module &M) {
  if (M.getPICLevel() == PICLevel::NotPIC || M.getPIELevel() != PIELevel::Default)
    return;
  if (!M.getRtLibUseGOT())
    M.setRtLibUseGOT();
  TargetLibraryInfoImpl Library(M.getTargetTriple());
  for (Function &F : M)
    if (LibFunc Known; F.isDeclaration() && TargetLibraryInfo(Library).getLibFunc(F, Known))
      F.addFnAttr(Attribute::NonLazyBind);
}

PreservedAnalyses LowerForksPass::run(Module &M, ModuleAnalysisManager &) {
  if (!M.getFunction(ForkName))
    return PreservedAnalyses::all();
  for (CallBase *Fork : callsOf(M, ForkName))
    lower(isa<InvokeInst>(Fork) ? *changeToCall(cast<InvokeInst>(Fork)) : *Fork);
  eraseIfUnused(M, ForkName);
  bindCalleesAtLoad(M);
  return PreservedAnalyses::none();
}
