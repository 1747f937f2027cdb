#include "Description.h"
#include "Profile.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

static cl::opt<std::string> Directory("pcc-profile-dir", cl::value_desc("folder"),
                                      cl::desc("Instrument, to write profiles into this folder"));

namespace pcc::profile {
namespace {

constexpr StringLiteral RegistrationName = "__pccprof_registration";

/// Calls the run-time library; cpp/profiler defines each hook.
CallInst *hook(IRBuilder<> &Builder, const Twine &Name, ArrayRef<Value *> Arguments,
               Type *Result = nullptr) {
  auto Types = map_to_vector(Arguments, [](Value *V) { return V->getType(); });
  FunctionCallee Callee = Builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      ("__pccprof_" + Name).str(),
      FunctionType::get(Result ? Result : Builder.getVoidTy(), Types, /*isVarArg=*/false));
  auto *Declaration = cast<Function>(Callee.getCallee());
  Declaration->setDoesNotThrow();
  Declaration->addFnAttr(Attribute::NonLazyBind);
  if (none_of(Types, [](Type *T) { return T->isPointerTy(); }) && !Arguments.empty())
    Declaration->setOnlyAccessesInaccessibleMemory();
  return Builder.CreateCall(Callee, Arguments);
}

/// What a module's functions share.
struct UnitState {
  Description Unit;
  GlobalVariable *Registration;
  /// Instrumented for certain, and reached by direct calls alone, so no address need be compared.
  SmallPtrSet<const Value *, 16> Enclosed;
};

class FunctionInstrumenter {
public:
  FunctionInstrumenter(UnitState &Shared, Described &Function)
      : Shared(Shared), Function(Function), Code(Function.Code), Builder(Code.F.getContext()) {}

  void run() {
    // Each step inserts after what the earlier ones put before the same instruction.
    SmallVector<Instruction *> Starts;
    for (BasicBlock *Block : Code.Blocks)
      Starts.push_back(&*Block->getFirstNonPHIOrDbgOrAlloca());
    enter(Starts.front());
    for (auto [Index, Start] : enumerate(Starts))
      startBlock(Index, Start);
    for (const auto &[Object, Variable] : Function.Variables)
      if (Variable.InShadow)
        declare(Object, Variable.Birth);
    for (BasicBlock *Block : Code.Blocks)
      if (Instruction *Exit = Block->getTerminator(); isa<ReturnInst>(Exit)) {
        CallInst *Tail = Block->getTerminatingMustTailCall();
        Builder.SetInsertPoint(Tail ? Tail : Exit);
        hook(Builder, "leave", {Interrupted});
      }
    for (auto [Index, S] : enumerate(Function.Sites))
      record(Index, S);
    // Hooks have effects, whatever the source declared.
    Code.F.removeFnAttr(Attribute::Memory);
    Code.F.removeFnAttr(Attribute::Speculatable);
  }

private:
  Value *word(size_t Index) {
    return Builder.CreateConstInBoundsGEP1_64(Builder.getInt64Ty(), Words, Index);
  }

  Value *integer(Value *V) {
    return V->getType()->isPointerTy() ? Builder.CreatePtrToInt(V, Builder.getInt64Ty())
                                       : Builder.CreateZExtOrTrunc(V, Builder.getInt64Ty());
  }

  Value *siteWord(uint64_t Index, unsigned Depth) {
    return Builder.CreateAdd(FirstSite, Builder.getInt64(Index << ZONE_BITS | 2 * Depth));
  }

  Value *identity(Value *Callee) {
    return Shared.Enclosed.contains(Callee) ? ConstantPointerNull::get(Builder.getPtrTy()) : Callee;
  }

  void addTo(size_t Index, Value *Amount) {
    Value *Counter = word(Index);
    Builder.CreateStore(Builder.CreateAdd(Builder.CreateLoad(Amount->getType(), Counter), Amount),
                        Counter);
  }

  void enter(Instruction *Start) {
    Builder.SetInsertPoint(Start);
    Value *Activation =
        hook(Builder, "enter",
             {Shared.Registration, Builder.getInt32(Function.Index), identity(&Code.F)},
             StructType::get(Builder.getPtrTy(), Builder.getPtrTy()));
    Words = Builder.CreateExtractValue(Activation, 0);
    Interrupted = Builder.CreateExtractValue(Activation, 1);
    FirstSite = Builder.CreateLoad(Builder.getInt64Ty(), Words);
  }

  void startBlock(size_t Index, Instruction *Start) {
    BasicBlock *Block = Start->getParent();
    Builder.SetInsertPoint(Start);
    if (Block->isLandingPad())
      hook(Builder, "returned", {});
    if (const SourceLoop *L = Code.loopOf(Block); L && L->IR->getHeader() == Block) {
      PHINode *Enters = PHINode::Create(Builder.getInt64Ty(), 2, "enters", Block->begin());
      for (BasicBlock *From : predecessors(Block))
        Enters->addIncoming(Builder.getInt64(!L->IR->contains(From)), From);
      hook(Builder, "iterate",
           {siteWord(0, L->Depth), Enters,
            word(word_of_loop(&Function.Record, L - Code.Loops.data())),
            word(word_of_block(find(Code.Blocks, L->Body) - Code.Blocks.begin()))});
    }
    addTo(word_of_block(Index), Builder.getInt64(1));
  }

  void declare(Value *Object, Instruction *Birth) {
    Builder.SetInsertPoint(Birth);
    auto *Slot = dyn_cast<AllocaInst>(Object);
    Type *Element = Slot ? Slot->getAllocatedType() : cast<Argument>(Object)->getParamByValType();
    Value *Size = Builder.getInt64(Birth->getDataLayout().getTypeAllocSize(Element));
    if (Slot)
      Size = Builder.CreateMul(Size, integer(Slot->getArraySize()));
    hook(Builder, "declare",
         {FirstSite, integer(Object), Size, Shared.Registration, storage(Object)});
  }

  Value *storage(Value *Origin) { return Builder.getInt32(Shared.Unit.storageOf(Origin)); }

  bool needsShadow(Value *Pointer) const {
    if (auto Found = Function.Variables.find(Pointer); Found != Function.Variables.end())
      return Found->second.InShadow;
    const auto *Global = dyn_cast<GlobalVariable>(getUnderlyingObject(Pointer));
    return !Global || !Global->isConstant();
  }

  void touch(Value *Word, const Site &S, const Touch &T) {
    StringRef Verb = T.Writes ? "write" : "read";
    auto *Fixed = dyn_cast<ConstantInt>(T.Bytes);
    if (Fixed && Fixed->getValue().isPowerOf2() && Fixed->getValue().ule(8)) {
      hook(Builder, Verb + Twine(Fixed->getZExtValue()), {Word, integer(T.Pointer)});
      return;
    }
    hook(Builder, Verb, {Word, integer(T.Pointer), integer(T.Bytes)});
    constexpr unsigned BytesPerCycleLog2 = 5;
    if (!Fixed)
      addTo(word_of_call(&Function.Record, S.Call) + offsetof(CallCounters, cycles) / 8,
            Builder.CreateLShr(integer(T.Bytes), BytesPerCycleLog2));
  }

  void record(size_t Index, const Site &S) {
    auto Touches =
        filter_to_vector(S.Does.Touches, [&](const Touch &T) { return needsShadow(T.Pointer); });
    if (S.IsRepeat || (Touches.empty() && !S.Does.Calls))
      return;
    Builder.SetInsertPoint(S.At);
    Value *Word = siteWord(Index, Code.depthOf(S.At->getParent()));
    for (const Touch &T : Touches)
      touch(Word, S, T);
    if (!S.Does.Strings.empty())
      hook(Builder, "compare_strings", {Word, S.Does.Strings.front(), S.Does.Strings.back()});
    if (S.Does.Calls)
      recordCall(Word, S, *cast<CallBase>(S.At));
  }

  void moveAfter(CallBase &Call) {
    auto *Invoke = dyn_cast<InvokeInst>(&Call);
    if (!Invoke)
      return Builder.SetInsertPoint(Call.getNextNode());
    BasicBlock *Next = Invoke->getNormalDest();
    if (!Next->getSinglePredecessor())
      Next = SplitEdge(Invoke->getParent(), Next);
    Builder.SetInsertPoint(Next->getFirstInsertionPt());
  }

  void recordCall(Value *Word, const Site &S, CallBase &Call) {
    const Effect &Does = S.Does;
    if (Does.Frees && Does.Factors.empty())
      hook(Builder, "release", {Word, integer(Does.Frees)});
    Value *Target = identity(Call.getCalledOperand());
    hook(Builder, "call", {Word, word(word_of_call(&Function.Record, S.Call)), Target});
    if (Does.EndsProcess)
      hook(Builder, "flush", {});
    Call.removeFnAttr(Attribute::Memory);
    if (llvm::Function *Callee = Call.getCalledFunction())
      Callee->removeFnAttr(Attribute::Memory);
    if (Call.isMustTailCall() || isa<ConstantPointerNull>(Target))
      return;
    moveAfter(Call);
    hook(Builder, "returned", {});
    if (!Does.Factors.empty())
      recordAllocation(Word, Does, Call);
  }

  void recordAllocation(Value *Word, const Effect &Does, CallBase &Call) {
    Value *Size = integer(Does.Factors.front()), *Address = &Call;
    for (Value *Factor : drop_begin(Does.Factors))
      Size = Builder.CreateMul(Size, integer(Factor));
    if (Does.Receiver)
      Address = Builder.CreateSelect(Builder.CreateIsNull(&Call),
                                     Builder.CreateLoad(Builder.getInt64Ty(), Does.Receiver),
                                     Builder.getInt64(0));
    SmallVector<Value *> Arguments{Word, integer(Address), Size, Shared.Registration,
                                   storage(&Call)};
    if (Does.Frees)
      Arguments.push_back(integer(Does.Frees));
    hook(Builder, Does.Frees ? "reallocated" : "allocated", Arguments);
  }

  UnitState &Shared;
  Described &Function;
  const Outline &Code;
  IRBuilder<> Builder;
  Value *Words = nullptr, *Interrupted = nullptr, *FirstSite = nullptr;
};

void collectIncludes(DIMacroNodeArray Macros, SetVector<const DIFile *> &Files) {
  for (const DIMacroNode *Node : Macros)
    if (const auto *Included = dyn_cast<DIMacroFile>(Node)) {
      Files.insert(Included->getFile());
      collectIncludes(Included->getElements(), Files);
    }
}

/// `-fdebug-macro` is passed only to learn the headers.
void recordFiles(Module &M, Description &Unit) {
  SetVector<const DIFile *> Files;
  for (DICompileUnit *Compiled : M.debug_compile_units()) {
    collectIncludes(Compiled->getMacros(), Files);
    Compiled->replaceMacros({});
  }
  Unit.addFile(M.getSourceFileName());
  for (const DIFile *File : Files) {
    SmallString<128> Path(File->getFilename());
    sys::path::make_absolute(File->getDirectory(), Path);
    if (!isSystemHeader(Path) && sys::fs::exists(Path))
      Unit.addFile(Path);
  }
}

GlobalVariable *addData(Module &M, Constant *Value, bool IsConstant = true) {
  auto *Data = new GlobalVariable(M, Value->getType(), IsConstant, GlobalValue::PrivateLinkage,
                                  Value, "pccprof.data");
  Data->setAlignment(Align(8));
  return Data;
}

SmallVector<Constant *> globalExtents(Module &M, Description &Unit) {
  IRBuilder<> Builder(M.getContext());
  SmallVector<Constant *> Extents;
  for (GlobalVariable &Global : M.globals())
    if (!Global.isDeclarationForLinker() && !Global.isConstant() && !Global.isThreadLocal() &&
        !Global.getAddressSpace() && !Global.getName().starts_with("llvm."))
      Extents.push_back(ConstantStruct::getAnon(
          {&Global, Builder.getInt64(M.getDataLayout().getTypeAllocSize(Global.getValueType())),
           Builder.getInt64(Unit.addGlobal(Global))}));
  return Extents;
}

void registerAtStart(Module &M, UnitState &Shared, size_t LargestFrame) {
  LLVMContext &Context = M.getContext();
  IRBuilder<> Builder(Context);
  SmallVector<Constant *> Extents = globalExtents(M, Shared.Unit);
  Type *Words = ArrayType::get(Builder.getInt64Ty(), LargestFrame);
  Shared.Registration->replaceInitializer(ConstantStruct::getAnon(
      {ConstantPointerNull::get(Builder.getPtrTy()), Builder.getInt64(PROFILE_VERSION),
       addData(M, ConstantDataArray::getString(Context, Shared.Unit.bytes(), /*AddNull=*/false)),
       addData(M, ConstantDataArray::getString(Context, Directory)),
       addData(M, ConstantStruct::getAnon(Context, Extents)), Builder.getInt64(Extents.size()),
       addData(M, Constant::getNullValue(Words), /*IsConstant=*/false)}));
  Shared.Registration->setLinkage(GlobalValue::InternalLinkage);
  Shared.Registration->setAlignment(Align(8));

  Function *Constructor = createSanitizerCtor(M, "pccprof.register");
  Builder.SetInsertPoint(Constructor->getEntryBlock().getTerminator());
  hook(Builder, "register", {Shared.Registration});
  appendToGlobalCtors(M, Constructor, /*Priority=*/1);
}

void instrument(Module &M) {
  UnitState Shared{Description(M), nullptr, {}};
  recordFiles(M, Shared.Unit);
  // Instrumenting one function changes the attributes that describing another would read.
  std::vector<std::unique_ptr<Described>> Functions;
  for (Function &F : M)
    if (canInstrument(F))
      Functions.push_back(Shared.Unit.addFunction(F));

  for (const auto &Each : Functions) {
    Function &F = Each->Code.F;
    // Once it has grown it may not be inlined, and the other copy may be plain or missing.
    if (F.hasAvailableExternallyLinkage() && !F.hasAddressTaken())
      F.setLinkage(GlobalValue::InternalLinkage);
    if (F.hasLocalLinkage() && !F.hasAddressTaken())
      Shared.Enclosed.insert(&F);
  }
  Shared.Registration = new GlobalVariable(M, Type::getInt8Ty(M.getContext()), false,
                                           GlobalValue::ExternalLinkage, nullptr, RegistrationName);
  size_t LargestFrame = 1;
  for (const auto &Each : Functions) {
    FunctionInstrumenter(Shared, *Each).run();
    LargestFrame = std::max(LargestFrame, word_of_call(&Each->Record, Each->Record.calls));
  }
  registerAtStart(M, Shared, LargestFrame);
}

} // namespace
} // namespace pcc::profile

PreservedAnalyses pcc::InstrumentForProfilePass::run(Module &M, ModuleAnalysisManager &) {
  if (Directory.empty() || M.getNamedGlobal(profile::RegistrationName))
    return PreservedAnalyses::all();
  const Triple &Target = M.getTargetTriple();
  if (Target.getArch() != Triple::x86_64 || !Target.isOSLinux() || Target.isX32()) {
    M.getContext().emitError("-fml-profile-generate does not support the target " + Target.str());
    return PreservedAnalyses::all();
  }
  profile::instrument(M);
  return PreservedAnalyses::none();
}
