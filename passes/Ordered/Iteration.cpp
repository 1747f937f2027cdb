// Copies the hot paths of a loop. LLVM's inliner would fold operations on constants as it copies.
#include "Ordered/Iteration.h"
#include "Algorithms.h"
#include "Effects/Library.h"
#include "Ordered/Arena.h"
#include "Ordered/Declining.h"
#include "Ordered/Formatting.h"
#include "Ordered/HostVariables.h"
#include "Ordered/Markers.h"
#include "Ordered/Objects.h"
#include "Ordered/Output.h"
#include "Ordered/Positions.h"
#include "Ordered/Subroutines.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc::ordered {

/// Of an iteration's instructions, with callees inlined. Unoptimised code has several times more.
constexpr uint64_t LargestIteration = 6000, LargestUnoptimised = 12000;
/// Of all its subroutines together.
constexpr uint64_t LargestSubroutines = 24000;

/// Whether a cold edge is the test of a loop that has no hot path.
static bool entersColdLoop(BasicBlock &From, BasicBlock &To, const Outline &Hot) {
  SmallPtrSet<BasicBlock *, 1> Outside{Hot.Blocks.front()};
  auto IsColdHeader = [&](BasicBlock *Block) {
    auto Latches = make_filter_range(predecessors(Block), [&](BasicBlock *Before) {
      return Before->getTerminator()->hasMetadata(LLVMContext::MD_loop) &&
             isPotentiallyReachable(Block, Before, &Outside);
    });
    return !Latches.empty() &&
           none_of(Latches, [&](BasicBlock *Latch) { return Hot.Blocks.contains(Latch); });
  };
  BasicBlock *Next = To.getSingleSuccessor();
  return IsColdHeader(&From) || IsColdHeader(&To) || (Next && IsColdHeader(Next));
}

/// Follows a cold call down to its cause. A library function that the user calls is a cause.
static const Instruction *causeOf(HotPaths &Paths, const Instruction *Blocker) {
  SmallPtrSet<const Function *, 8> Seen;
  while (auto *Call = dyn_cast_or_null<CallBase>(const_cast<Instruction *>(Blocker))) {
    Function *Callee = Paths.Bodies.elsewhere(*Call);
    Callee = Callee ? Callee : Call->getCalledFunction();
    if (!Callee || Callee->isDeclaration() || !Seen.insert(Callee).second)
      break;
    auto IsInLibrary = [](const Instruction *I) {
      return I->getDebugLoc() && !libraryHeader(I->getDebugLoc()->getFilename()).empty();
    };
    const Outline &Own = Paths.of(*Callee);
    if (!Own.Blocker || (!IsInLibrary(Call) && (!Own.Blocks.empty() || IsInLibrary(Own.Blocker))))
      break;
    Blocker = Own.Blocker;
  }
  return Blocker;
}

/// The home module may have declared or defined the name of a library function in another way.
static bool meansTheSame(const CallBase &Original, const CallBase &Copy) {
  const Function *Callee = Copy.getCalledFunction();
  return Copy.getCalledOperand() == Original.getCalledOperand() ||
         (Callee && Callee->isDeclarationForLinker() &&
          isProvedCall(Original) == isProvedCall(Copy) &&
          Original.doesNotAccessMemory() == Copy.doesNotAccessMemory());
}

/// Whether a call that the code generator makes for I would reach something of this module's.
static bool impliesOwnSymbol(const Instruction &I) {
  const GlobalValue *Own = I.getModule()->getNamedValue(impliedCallee(I));
  return Own && !Own->isDeclarationForLinker();
}

namespace {

/// What the copiers of an iteration and of its subroutines share.
struct Task {
  HotPaths &Paths;
  const Loop &Source;
  Iteration &Result;
  bool InlinesAll;
  uint64_t Room; ///< For more instructions.
  unsigned AllocationSites = 0;
  MapVector<Function *, Function *> Subroutines = {};
};

class Copier {
public:
  Copier(Task &Whole, Function &Target)
      : Whole(Whole), Paths(Whole.Paths), Source(Whole.Source), Predicts(Paths.Predicts),
        Result(Whole.Result), Target(Target), Builder(Target.getContext()), Entry(newBlock()) {}

  void copySubroutine(Function &Original) {
    BasicBlock *Start = newBlock();
    BranchInst::Create(Start, Entry);
    Builder.SetInsertPoint(Start);
    if (Value *Returned =
            inlineBody(Original, SmallVector<Value *>(make_pointer_range(Target.args()))))
      Builder.CreateRet(Returned);
    else
      Builder.CreateRetVoid();
  }

  void copyLoop(const Outline &Hot) {
    Header = newBlock();
    Latch = newBlock();
    BranchInst::Create(Header, Entry);
    BasicBlock *Start = newBlock(), *End = newBlock();
    BranchInst::Create(Start, Header);
    ReturnInst::Create(Builder.getContext(), End);
    BranchInst *Again = BranchInst::Create(Header, End, Builder.getTrue(), Latch);
    Builder.SetInsertPoint(Start);
    copyBlocks(Hot, HostValues, Latch);
    SmallVector<Value *> Carried;
    for (PHINode &Each : Header->phis())
      Carried.push_back(&Each);
    Builder.SetInsertPoint(Again);
    Again->setCondition(mark(Builder, More, Builder.getInt1Ty(), Carried));
  }

private:
  using ValueMap = DenseMap<const Value *, Value *>;

  Function &host() const { return *Source.getHeader()->getParent(); }
  BasicBlock *newBlock() { return BasicBlock::Create(Builder.getContext(), "", &Target); }

  Input &addInput(Value *Host, Input::Manner How, Type *Of) {
    Value *Inside = IRBuilder<>(Entry->getTerminator()).CreateLoad(Of, Result.code().getArg(0));
    return Result.Inputs.emplace_back(Input{Host, How, Inside});
  }

  PHINode *addCarried(Value *Host, Input::Manner How, Type *Of, Value *Next) {
    Input &First = addInput(Host, How, Of);
    First.Carried = PHINode::Create(Of, 2, "", Header->begin());
    First.Carried->addIncoming(First.Inside, Entry);
    First.Carried->addIncoming(Next, Latch);
    return First.Carried;
  }

  AllocaInst *copyLocal(const AllocaInst &Local) {
    auto *Copy = cast<AllocaInst>(Local.clone());
    Copy->dropUnknownNonDebugMetadata();
    Copy->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    Copy->setDebugLoc({});
    Copy->insertInto(Entry, Entry->begin());
    return Copy;
  }

  /// A scalar that only `-O0` leaves in memory travels by value.
  Value *importScalar(AllocaInst &Local) {
    AllocaInst *Copy = copyLocal(Local);
    if (!isReadBeforeWritten(Local, Source))
      return Copy;
    Type *Of = Local.getAllocatedType();
    Value *First = nullptr;
    if (any_of(Local.users(),
               [&](User *U) { return isa<StoreInst>(U) && Source.contains(cast<Instruction>(U)); }))
      First = addCarried(&Local, Input::Loaded, Of,
                         IRBuilder<>(Latch->getTerminator()).CreateLoad(Of, Copy));
    else
      First = addInput(&Local, Input::Loaded, Of).Inside;
    IRBuilder<>(Header->getTerminator()).CreateStore(First, Copy);
    return Copy;
  }

  /// False unless it is a scalar, or a structure as small as an iterator.
  bool findMembers(Type *Of, uint64_t Offset, SmallVectorImpl<std::pair<uint64_t, Type *>> &Found) {
    constexpr size_t MostMembers = 4; // as in that of a deque
    auto *Whole = dyn_cast<StructType>(Of);
    if (!Whole) {
      Found.emplace_back(Offset, Of);
      return Of->isSingleValueType() && Found.size() <= MostMembers;
    }
    const StructLayout &Layout = *Target.getDataLayout().getStructLayout(Whole);
    return all_of(seq(Whole->getNumElements()), [&](unsigned Index) {
      return findMembers(Whole->getElementType(Index), Offset + Layout.getElementOffset(Index),
                         Found);
    });
  }

  /// The host can load and store only a member that is the whole variable. More are for
  /// predictions.
  Value *importMembers(AllocaInst &Local, ArrayRef<std::pair<uint64_t, Type *>> Members) {
    AllocaInst *Copy = copyLocal(Local);
    IRBuilder<> First(Header->getTerminator()), Last(Latch->getTerminator());
    for (auto [Offset, Of] : Members) {
      Value *Place = Offset ? First.CreatePtrAdd(Copy, First.getInt64(Offset)) : Copy;
      First.CreateStore(addCarried(&Local, Input::Loaded, Of, Last.CreateLoad(Of, Place)), Place);
    }
    return Copy;
  }

  Value *importCounter(AllocaInst &Local) {
    IRBuilder<> Start(Header->getTerminator());
    mark(Start, Holds, Start.getVoidTy(),
         {addInput(&Local, Input::AsIs, Local.getType()).Inside, Start.getInt64(bytesOf(Local))});
    return importMembers(Local, {{0, Local.getAllocatedType()}});
  }

  bool comesFromPrivate(Value *V, unsigned Depth = 0) {
    if (auto *Local = dyn_cast<AllocaInst>(V))
      return isa<AllocaInst>(mapped(Local, HostValues));
    return derivesAddress(V) && Depth < MostSteps &&
           any_of(
               cast<User>(V)->operands(),
               [&](Value *Operand) { return comesFromPrivate(Operand, Depth + 1); });
  }

  Value *import(Value *V) {
    if (auto *Local = dyn_cast<AllocaInst>(V); Local && Local->isStaticAlloca()) {
      if (Local->getAllocatedType()->isSingleValueType() && isAllocaPromotable(Local) &&
          all_of(Local->users(), [&](User *U) {
            return isa<LoadInst, StoreInst>(U) && getLoadStoreType(U) == Local->getAllocatedType();
          }))
        return importScalar(*Local);
      if (isPrivate(*Local, Source, Predicts))
        return copyLocal(*Local);
      // Inlining will show that it is passed by reference and no more.
      if (SmallVector<std::pair<uint64_t, Type *>> Members;
          Predicts && findMembers(Local->getAllocatedType(), 0, Members))
        return importMembers(*Local, Members);
      Result.Borrowed.insert(Local);
      if (isLentCounter(*Local, Source, Paths))
        return importCounter(*Local);
    } else if (auto *I = dyn_cast<Instruction>(V);
               I && Paths.kindOf(*I) == Kind::Plain &&
               (isa<GetElementPtrInst>(I) || (derivesAddress(I) && comesFromPrivate(I)))) {
      // This shows which pointers lead into one object.
      Instruction *Copy = copyOf(*I, HostValues);
      Copy->insertBefore(Entry->getTerminator()->getIterator());
      return Copy;
    }
    return addInput(V, Input::AsIs, V->getType()).Inside;
  }

  Value *mapped(Value *V, ValueMap &Values) {
    if (auto *Fixed = dyn_cast<Constant>(V))
      return Paths.Bodies.import(Fixed);
    if (!isa<Instruction, Argument>(V))
      return V;
    if (Value *Known = Values.lookup(V))
      return Known;
    Value *Imported = import(V);
    return Values[V] = Imported;
  }

  DILocation *placeOf(const Instruction &I) {
    return !Predicts && hasLineTables(host()) ? inlinedAt(I.getDebugLoc(), CallPlace) : nullptr;
  }

  /// What metadata and attributes promise of values need not hold for code that runs ahead.
  Instruction *copyOf(Instruction &I, ValueMap &Values) {
    auto *Invoke = dyn_cast<InvokeInst>(&I);
    Instruction *Copy = Invoke ? createCallMatchingInvoke(Invoke) : I.clone();
    Copy->dropUBImplyingAttrsAndUnknownMetadata();
    Copy->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    Copy->setDebugLoc(placeOf(I));
    if (auto *Call = dyn_cast<CallInst>(Copy)) {
      Call->setTailCallKind(CallInst::TCK_None);
      Call->removeRetAttr(Attribute::Range);
    }
    // Nothing owns the copy yet, and it must not outlive its operands.
    scope_exit Discard([&] { Copy->deleteValue(); });
    for (Use &Operand : Copy->operands())
      Operand = mapped(Operand, Values);
    if (isa<ICmpInst>(I) && Paths.Bodies.Library.holds(*I.getFunction()))
      Copy->setMetadata(AnyOrder, MDNode::get(I.getContext(), {}));
    if (auto *Call = dyn_cast<CallBase>(&I); Call && !meansTheSame(*Call, *cast<CallBase>(Copy)))
      throw obstacleAt(&I);
    Discard.release();
    return Copy;
  }

  SmallVector<Value *> argumentsOf(CallBase &Call, ValueMap &Values) {
    return to_vector(map_range(Call.args(), [&](Value *Each) { return mapped(Each, Values); }));
  }

  Value *inlineBody(Function &Callee, ArrayRef<Value *> Arguments) {
    const Outline &Hot = Paths.of(Callee);
    if (Hot.Blocks.empty())
      throw Obstacle(Reason::AnalysisLimit);
    Definitions &Bodies = Paths.Bodies;
    if (!Bodies.Library.holds(Callee) &&
        Callee.getFnAttribute("target-features") != host().getFnAttribute("target-features"))
      throw Obstacle(Reason::UnknownCall, Callee.getName());
    if (Bodies.isForeign(Callee))
      Result.Files.insert(Bodies.presenceOf(*Callee.getParent()));
    else if (!Bodies.Library.holds(Callee) &&
             (isReplaceable(Callee) ||
              (!Callee.hasExactDefinition() && Hot.Rounds &&
               !(Bodies.Others && Bodies.Others->copiesAgree(Callee.getName())))))
      Result.Replaceable.insert(&Callee);
    ValueMap Own;
    for (auto [Parameter, Passed] : zip(Callee.args(), Arguments)) {
      Value *Given = Passed;
      if (Type *ByValue = Parameter.getParamByValType()) {
        AllocaInst *Copy = IRBuilder<>(Entry, Entry->begin()).CreateAlloca(ByValue);
        Copy->setAlignment(std::max(Copy->getAlign(), Parameter.getParamAlign().valueOrOne()));
        Builder.CreateMemCpy(Copy, {}, Given, {}, Target.getDataLayout().getTypeAllocSize(ByValue));
        Given = Copy;
      }
      Own[&Parameter] = Given;
    }
    BasicBlock *After = newBlock();
    PHINode *Returned = mergeResults(Callee.getReturnType(), After);
    copyBlocks(Hot, Own, After);
    Builder.SetInsertPoint(After);
    return Returned;
  }

  static PHINode *mergeResults(Type *Of, BasicBlock *At) {
    return Of->isVoidTy() ? nullptr : PHINode::Create(Of, 1, "", At);
  }

  Function *subroutineFor(Function &Original) {
    Function *&Own = Whole.Subroutines[&Original];
    if (!Own) {
      Own = Function::createWithDefaultAttr(
          Original.getFunctionType(), GlobalValue::InternalLinkage, 0,
          Original.getName() + ".pcc_subroutine", Target.getParent());
      copyTarget(host(), *Own);
      // An overflow must hit the guard page.
      Own->addFnAttr("probe-stack", "inline-asm");
      Result.Subroutines.All.push_back(Own);
    }
    return Own;
  }

  /// A subroutine cannot write there.
  bool writesSharedMemory(Function &Callee, ArrayRef<Value *> Arguments) {
    return Header && any_of(enumerate(Arguments), [&](auto Passed) {
             return Paths.of(Callee).writesThrough(Passed.index()) &&
                    isa<Argument, GlobalValue>(rootOf(Passed.value()));
           });
  }

  Value *callLibrary(Function &Declared, ArrayRef<Value *> Arguments) {
    CallInst *Call =
        Builder.CreateCall(Declared.getFunctionType(), Paths.Bodies.import(&Declared), Arguments);
    if (!isProvedCall(*Call))
      throw obstacleAt(Call);
    return Call;
  }

  Value *call(Function &Callee, ArrayRef<Value *> Arguments) {
    if (Callee.isDeclaration())
      return callLibrary(Callee, Arguments);
    bool MustInline = writesSharedMemory(Callee, Arguments);
    if (Paths.recurses(Callee) && MustInline)
      throw Obstacle(Reason::PossibleAlias);
    if (!Paths.recurses(Callee) &&
        (Whole.InlinesAll || MustInline || !Paths.of(Callee).isWorthASubroutine()))
      return inlineBody(Callee, Arguments);
    CallInst *Call = Builder.CreateCall(Predicts ? &Callee : subroutineFor(Callee), Arguments);
    Call->setDebugLoc(CallPlace);
    Call->addFnAttr(Attribute::get(Builder.getContext(), SubroutineCall));
    // Scalar evolution counts a loop only if its calls return.
    Call->addFnAttr(Attribute::WillReturn);
    Call->setDoesNotThrow();
    return Call;
  }

  /// Any other target is a cold path.
  Value *dispatch(CallBase &Call, ValueMap &Values) {
    Value *Pointer = mapped(Call.getCalledOperand(), Values);
    SmallVector<Value *> Arguments = argumentsOf(Call, Values);
    SmallVector<Function *> Targets = Paths.targetsOf(Call);
    // The model of `qsort` passes the addresses of copies.
    if (Call.getFunction()->getName() == "pcc.model.qsort" && !Predicts)
      erase_if(Targets, [](const Function *F) {
        return !all_of(F->args(), [](const Argument &Each) { return Each.hasNoCaptureAttr(); });
      });
    if (Targets.empty())
      throw obstacleAt(&Call);
    if (auto *Sure =
            find_if(Targets, [&](Function *F) { return Paths.Bodies.addressOf(*F) == Pointer; });
        Sure != Targets.end())
      return call(**Sure, Arguments);
    Result.MayComeBack = true;
    BasicBlock *After = newBlock();
    PHINode *Returned = mergeResults(Call.getType(), After);
    for (Function *Each : Targets) {
      BasicBlock *Others = After;
      Constant *Address = Paths.Bodies.addressOf(*Each);
      if (Each == Targets.back()) {
        leaveIf(Builder, Builder.CreateICmpNE(Pointer, Address));
      } else {
        BasicBlock *Own = newBlock();
        Builder.CreateCondBr(Builder.CreateICmpEQ(Pointer, Address), Own, Others = newBlock());
        Builder.SetInsertPoint(Own);
      }
      Value *Answer = call(*Each, Arguments);
      if (Returned)
        Returned->addIncoming(Answer, Builder.GetInsertBlock());
      Builder.CreateBr(After);
      Builder.SetInsertPoint(Others);
    }
    return Returned;
  }

  Value *signOf(Value *Order, Value *Length) {
    return Predicts ? Order : mark(Builder, Sign, Builder.getInt32Ty(), {Order, Length});
  }

  Value *copyCall(CallBase &Call, ValueMap &Values) {
    Function &Callee = Paths.calleeOf(Call);
    Definitions &Bodies = Paths.Bodies;
    if (Bodies.isForeign(Callee) && !Callee.hasLocalLinkage() && !isInlineFunction(Callee))
      Result.Bindings.insert(
          {Bodies.import(cast<Constant>(Call.getCalledOperand())), Bodies.addressOf(Callee)});
    if (StringRef Symbol = Call.getCalledOperand()->getName();
        Bodies.Library.holds(Callee) && !Bodies.Library.holds(*Call.getFunction()) &&
        !Symbol.starts_with("_Z") && !isAllocator(Symbol))
      Result.Modelled.insert(Bodies.import(cast<Constant>(Call.getCalledOperand())));
    Value *Answer = call(Callee, argumentsOf(Call, Values));
    bool Compares = Bodies.Library.holds(Callee) && Callee.getName().ends_with("cmp");
    return Compares ? signOf(Answer, Builder.getInt64(0)) : Answer;
  }

  /// An array of variable length gets a fixed one, and needing more is a cold path.
  Value *copyArray(AllocaInst &Array, ValueMap &Values) {
    constexpr uint64_t MostBytes = 1 << 16;
    uint64_t Element = Array.getDataLayout().getTypeAllocSize(Array.getAllocatedType());
    Value *Most = Builder.getInt64(MostBytes / std::max<uint64_t>(Element, 1));
    Value *Count = Builder.CreateZExtOrTrunc(mapped(Array.getArraySize(), Values), Most->getType());
    leaveIf(Builder, Builder.CreateICmpUGT(Count, Most));
    AllocaInst *Copy = copyLocal(Array);
    Copy->setOperand(0, Most);
    return Copy;
  }

  /// The library works on a copy of its state, so that the state is memory like any other.
  Value *copyWithState(Instruction &Draw, ValueMap &Values) {
    Type *Bits = Builder.getIntNTy(8 * bytesOfState(Draw));
    Instruction *Copy = copyOf(Draw, Values);
    Value *Seed = Copy->getOperand(0), *Own = IRBuilder<>(Entry, Entry->begin()).CreateAlloca(Bits);
    Copy->setOperand(0, Own);
    Builder.CreateStore(Builder.CreateAlignedLoad(Bits, Seed, Align(1)), Own);
    Builder.Insert(Copy);
    Builder.CreateAlignedStore(Builder.CreateLoad(Bits, Own), Seed, Align(1));
    return Copy;
  }

  Value *copyAtomic(Instruction &I, ValueMap &Values) {
    Value *Place = mapped(I.getOperand(0), Values);
    mark(Builder, Private, Builder.getVoidTy(), {Place});
    Value *Old = Builder.CreateLoad(I.getType(), Place);
    if (isa<AtomicRMWInst>(I))
      Builder.CreateStore(Builder.CreateAdd(Old, mapped(I.getOperand(1), Values)), Place);
    return Old;
  }

  Value *ofCaller(CallBase &Call) {
    for (Input &Each : Result.Inputs)
      if (Each.How == Input::Repeated && cast<Instruction>(Each.Host)->isIdenticalTo(&Call))
        return Each.Inside;
    return addInput(&Call, Input::Repeated, Call.getType()).Inside;
  }

  Value *copyInstruction(Instruction &I, ValueMap &Values) {
    if (auto *Local = dyn_cast<AllocaInst>(&I))
      return Local->isStaticAlloca() ? copyLocal(*Local) : copyArray(*Local, Values);
    if (!Whole.Room--)
      throw Obstacle(Reason::AnalysisLimit);
    Kind Is = Paths.kindOf(I);
    bool IsReplaced =
        is_contained({Kind::Inlined, Kind::Called, Kind::Formats, Kind::Dispatched}, Is);
    SaveAndRestore InCall(CallPlace, IsReplaced ? placeOf(I) : CallPlace);
    // Within a cycle of calls, the outlines had to suppose the best of one another.
    if (Is == Kind::Cold ||
        (!Header && is_contained({Kind::OfCaller, Kind::Draw, Kind::Output}, Is)))
      throw obstacleAt(&I);
    switch (Is) {
    case Kind::Dropped:
      if (I.isLifetimeStartOrEnd()) // The variable may be reached by no other name.
        mapped(I.getOperand(0), Values);
      if (I.getType()->isVoidTy())
        return nullptr;
      return resultIfDeclined(I) ? resultIfDeclined(I) : Constant::getNullValue(I.getType());
    case Kind::Inlined:
    case Kind::Called:
      return copyCall(cast<CallBase>(I), Values);
    case Kind::Formats:
      return copyFormatting(Builder, cast<CallBase>(I), argumentsOf(cast<CallBase>(I), Values),
                            [&](StringRef Symbol, ArrayRef<Value *> Arguments) {
                              return inlineBody(*Paths.Bodies.Library.find(Symbol, I.getContext()),
                                                Arguments);
                            });
    case Kind::Dispatched:
      return dispatch(cast<CallBase>(I), Values);
    case Kind::OfCaller:
      return ofCaller(cast<CallBase>(I));
    default:
      if (countsOwners(I))
        return copyAtomic(I, Values);
      if (bytesOfState(I))
        return copyWithState(I, Values);
      Instruction *Copy = Builder.Insert(copyOf(I, Values));
      if (I.getModule() != Copy->getModule() && impliesOwnSymbol(*Copy))
        throw obstacleAt(&I);
      if (isa<CallBase>(I) &&
          cast<CallBase>(I).getCalledOperand()->getName().starts_with(RealPrefix))
        markFormatting(*cast<CallBase>(Copy));
      if (isCallTo(I, "memcmp") && !isa<Constant>(I.getOperand(2)))
        return signOf(Copy, Copy->getOperand(2));
      if (isCallTo(I, Obtain))
        Copy->setOperand(3, Builder.getInt32(Whole.AllocationSites++));
      if (auto *Power = dyn_cast<IntrinsicInst>(Copy); Power &&
                                                       Power->getIntrinsicID() == Intrinsic::powi &&
                                                       !isa<Constant>(I.getOperand(1)) && !Predicts)
        Power->addFnAttr(Attribute::get(Builder.getContext(), VariableExponent));
      return Is == Kind::Output ? prepareOutput(*cast<CallInst>(Copy), cast<CallBase>(I)) : Copy;
    }
  }

  void copySwitch(SwitchInst &Switch, Value *Choice, function_ref<BasicBlock *(BasicBlock *)> To) {
    BasicBlock *Default = To(Switch.getDefaultDest());
    Value *Listed = Builder.getFalse();
    SmallVector<std::pair<ConstantInt *, BasicBlock *>> Cases;
    for (auto Case : Switch.cases()) {
      BasicBlock *Next = To(Case.getCaseSuccessor());
      if (Next)
        Cases.emplace_back(Case.getCaseValue(), Next);
      if (bool(Next) != bool(Default))
        Listed = Builder.CreateOr(Builder.CreateICmpEQ(Choice, Case.getCaseValue()), Listed);
    }
    leaveIf(Builder, Default ? Listed : Builder.CreateNot(Listed));
    SwitchInst *Copy = Builder.CreateSwitch(Choice, Default ? Default : Cases.back().second);
    for (auto [Label, Next] : Cases)
      Copy->addCase(Label, Next);
  }

  /// `To` gives null for a cold successor.
  void copyBranch(Instruction &End, ValueMap &Values, function_ref<BasicBlock *(BasicBlock *)> To) {
    if (auto *Switch = dyn_cast<SwitchInst>(&End))
      return copySwitch(*Switch, mapped(Switch->getCondition(), Values), To);
    BasicBlock *First = To(End.getSuccessor(0));
    if (isa<InvokeInst>(End) || End.getNumSuccessors() == 1) {
      Builder.CreateBr(First);
      return;
    }
    BasicBlock *Second = To(End.getSuccessor(1));
    Value *Condition = mapped(cast<BranchInst>(End).getCondition(), Values);
    if (First && Second) {
      Builder.CreateCondBr(Condition, First, Second, End.getMetadata(LLVMContext::MD_prof));
      return;
    }
    leaveIf(Builder, First ? Builder.CreateNot(Condition) : Condition);
    Builder.CreateBr(First ? First : Second);
  }

  /// Goes on from the builder's block. Returns, or the edges back to the start, lead to `End`.
  void copyBlocks(const Outline &Hot, ValueMap &Values, BasicBlock *End) {
    DenseMap<BasicBlock *, BasicBlock *> Copies{{Hot.Blocks.front(), End}}, Originals;
    for (BasicBlock *Block : drop_begin(Hot.Blocks))
      Copies[Block] = newBlock();
    SmallVector<std::pair<PHINode *, PHINode *>> Merges;
    for (BasicBlock *Block : Hot.Blocks) {
      bool IsFirst = Block == Hot.Blocks.front();
      if (!IsFirst)
        Builder.SetInsertPoint(Copies[Block]);
      for (Instruction &I : *Block) {
        Value *Copy = nullptr;
        if (auto *Merge = dyn_cast<PHINode>(&I)) {
          PHINode *New = PHINode::Create(I.getType(), 2, "", Copies[Block]->begin());
          Merges.emplace_back(Merge, New);
          Copy = IsFirst ? addCarried(Merge, Input::AsIs, I.getType(), New) : New;
        } else if (!I.isTerminator() || isa<InvokeInst>(I)) {
          Copy = copyInstruction(I, Values);
        }
        Values[&I] = Copy;
      }
      Originals[Builder.GetInsertBlock()] = Block;
      if (auto *Return = dyn_cast<ReturnInst>(Block->getTerminator())) {
        if (Value *Returned = Return->getReturnValue())
          cast<PHINode>(End->front())
              .addIncoming(mapped(Returned, Values), Builder.GetInsertBlock());
        Builder.CreateBr(End);
        continue;
      }
      copyBranch(*Block->getTerminator(), Values, [&](BasicBlock *Next) {
        BasicBlock *Copy = Copies.lookup(Next);
        if (!Copy && !isa<UnreachableInst>(Next->getTerminator()) && !needsWorkers(*Block, *Next) &&
            (End != Latch || Source.contains(Next))) {
          Result.MayComeBack = true;
          if (!Result.Skipped && entersColdLoop(*Block, *Next, Hot))
            Result.Skipped = obstacleAt(Hot.Blocker);
        }
        return Copy;
      });
    }
    for (auto [Merge, New] : Merges)
      for (BasicBlock *From : predecessors(New->getParent()))
        New->addIncoming(mapped(Merge->getIncomingValueForBlock(Originals[From]), Values), From);
  }

  Task &Whole;
  HotPaths &Paths;
  const Loop &Source;
  bool Predicts;
  DILocation *CallPlace = nullptr; ///< Of the call whose callee is being copied.
  Iteration &Result;
  Function &Target;
  IRBuilder<> Builder;
  BasicBlock *Entry, *Header = nullptr, *Latch = nullptr; ///< A subroutine has only the first.
  ValueMap HostValues;
};

} // namespace

OwnFunctions::~OwnFunctions() {
  auto IsOwn = [&](const User *U) {
    return is_contained(All, cast<Instruction>(U)->getFunction());
  };
  if (All.empty() || !all_of(All, [&](const Function *F) { return all_of(F->users(), IsOwn); }))
    return;
  Module &M = *All.front()->getParent();
  for (Function *F : All)
    F->dropAllReferences();
  for (Function *F : All)
    F->eraseFromParent();
  forgetMarkers(M);
}

void Iteration::Erase::operator()(Function *F) const {
  Module &M = *F->getParent();
  F->eraseFromParent();
  forgetMarkers(M);
}

Iteration::Iteration(HotPaths &Paths, const Loop &Source, bool Predicts) {
  Function &Host = *Source.getHeader()->getParent();
  // The hook must put a block on each edge to the header.
  if (any_of(predecessors(Source.getHeader()), [](BasicBlock *From) {
        return isa<IndirectBrInst, CallBrInst>(From->getTerminator());
      }))
    throw Obstacle(Reason::JumpIntoLoop);
  Outline Hot = Paths.of(Source);
  if (Hot.Blocks.empty())
    throw obstacleAt(causeOf(Paths, Hot.Blocker));
  uint64_t Largest = Predicts || Host.hasOptNone() ? LargestUnoptimised : LargestIteration;
  if (Hot.LeastSize > Largest)
    throw Obstacle(Reason::AnalysisLimit);
  LLVMContext &Context = Host.getContext();
  Code.reset(Function::Create(
      FunctionType::get(Type::getVoidTy(Context), {PointerType::getUnqual(Context)}, false),
      GlobalValue::InternalLinkage, "pcc.iteration", Host.getParent()));
  Task Whole{Paths, Source, *this, Hot.Size <= Largest, 2 * Largest};
  Copier(Whole, *Code).copyLoop(Hot);
  simplify(*this);
  Whole.Subroutines.remove_if([&](auto &Each) {
    if (!Each.second->use_empty())
      return false;
    erase(Subroutines.All, Each.second);
    Each.second->eraseFromParent();
    return true;
  });
  Whole.Room = LargestSubroutines;
  // Copying one may add others.
  for (size_t Next = 0; Next < Whole.Subroutines.size(); ++Next) {
    auto [Original, Own] = Whole.Subroutines.begin()[Next];
    Copier(Whole, *Own).copySubroutine(*Original);
    normaliseSubroutine(*Own);
  }
  spillLocals(*this);
  normalise(*this);
  hoistInvariants(*this);
  if (Predicts || Host.hasOptNone())
    closeInnerCounters(*this);
  separateNodes(*this);
  checkAccesses(*this, Predicts);
  widenSubroutines(*this);
}

SmallVector<Function *> Iteration::functions() const {
  SmallVector<Function *> All{Code.get()};
  append_range(All, Subroutines.All);
  return All;
}

const Input *Iteration::inputAt(const Value *V) const {
  const auto *Load = dyn_cast<LoadInst>(V);
  if (!Load || Load->getPointerOperand() != Code->getArg(0))
    return nullptr;
  return &*find_if(Inputs, [&](const Input &Each) { return Each.Inside == V; });
}

} // namespace pcc::ordered
