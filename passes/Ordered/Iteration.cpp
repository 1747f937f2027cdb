// Copies the hot paths of a loop. LLVM's inliner would fold operations on constants as it copies.
#include "Ordered/Iteration.h"
#include "Effects/Library.h"
#include "Ordered/Markers.h"
#include "Ordered/Output.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc::ordered {

/// Of an iteration's instructions, with callees inlined. Unoptimised code has several times more.
constexpr uint64_t LargestIteration = 6000, LargestUnoptimised = 12000;

/// Whether a path from the loop's header reaches one of the `Uses` before any that `Renews`.
static bool isLiveAtHeader(const Loop &L, const SmallPtrSetImpl<const Instruction *> &Uses,
                           function_ref<bool(const Instruction &)> Renews) {
  DenseMap<const BasicBlock *, const Instruction *> Firsts;
  for (const Instruction *Use : Uses)
    if (const Instruction *&First = Firsts[Use->getParent()]; !First || Use->comesBefore(First))
      First = Use;
  SmallPtrSet<const BasicBlock *, 32> Seen;
  SmallVector<const BasicBlock *> Pending{L.getHeader()};
  while (!Pending.empty()) {
    const BasicBlock *Block = Pending.pop_back_val();
    if (!Seen.insert(Block).second)
      continue;
    if (const Instruction *First = Firsts.lookup(Block); !First)
      append_range(Pending, successors(Block));
    else if (!Renews(*First))
      return true;
  }
  return false;
}

static bool derivesAddress(const Value *V) {
  return isa<GetElementPtrInst, CastInst, BinaryOperator>(V);
}

/// From a variable to an address that the copy can work out again.
constexpr unsigned MostSteps = 8;

/// Whether the address may live on in a value or in memory that does not show where it came from.
static bool hides(const Use &Address) {
  const auto *I = cast<Instruction>(Address.getUser());
  if (const auto *Call = dyn_cast<CallBase>(I))
    return !Call->getType()->isVoidTy() && Call->isArgOperand(&Address) &&
           !Call->doesNotCapture(Call->getArgOperandNo(&Address));
  return isa<StoreInst>(I) ? Address.getOperandNo() == 0 : !isa<LoadInst, ICmpInst>(I);
}

static bool startsLife(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && Call->getIntrinsicID() == Intrinsic::lifetime_start;
}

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

namespace {

class Copier {
public:
  Copier(HotPaths &Paths, const Loop &Source, bool Predicts, Iteration &Result)
      : Paths(Paths), Source(Source), Predicts(Predicts), Result(Result),
        Builder(Source.getHeader()->getContext()), Entry(newBlock()), Header(newBlock()),
        Latch(newBlock()) {}

  void copyLoop(const Outline &Hot) {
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

  BasicBlock *newBlock() { return BasicBlock::Create(Builder.getContext(), "", &Result.code()); }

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
    Copy->setDebugLoc({});
    Copy->insertInto(Entry, Entry->begin());
    return Copy;
  }

  /// Whether no iteration can see what was in the variable when it began.
  bool isPrivate(AllocaInst &Local) {
    SmallPtrSet<const Instruction *, 16> Uses;
    SmallVector<std::pair<const Value *, unsigned>> Addresses{{&Local, 0}};
    for (SmallPtrSet<const Value *, 16> Seen; !Addresses.empty();) {
      auto [Address, Steps] = Addresses.pop_back_val();
      for (const Use &Operand : Address->uses()) {
        const auto *I = cast<Instruction>(Operand.getUser());
        bool Derives = derivesAddress(I);
        // The optimiser may have moved it out of the loop, and the loop may still rely on it.
        if (!Source.contains(I) && !Predicts && (Derives ? Steps >= MostSteps : hides(Operand)))
          return false;
        if (Derives && Seen.insert(I).second)
          Addresses.emplace_back(I, Steps + 1);
        else if (!Derives && Address->getType()->isPointerTy() && !isa<ICmpInst>(I))
          Uses.insert(I);
      }
    }
    if (!Predicts)
      return any_of(Uses, [&](auto *I) { return startsLife(*I) && Source.contains(I); }) &&
             !isLiveAtHeader(Source, Uses, startsLife);
    auto Declarations = findDVRDeclares(&Local);
    return Declarations.empty() ? all_of(Uses, [&](auto *I) { return Source.contains(I); })
                                : Source.contains(Declarations.front()->getParent());
  }

  /// A scalar that only `-O0` leaves in memory travels by value.
  Value *importScalar(AllocaInst &Local) {
    AllocaInst *Copy = copyLocal(Local);
    SmallPtrSet<const Instruction *, 16> Uses;
    for (User *U : Local.users())
      Uses.insert(cast<Instruction>(U));
    if (!isLiveAtHeader(Source, Uses, IsaPred<StoreInst>))
      return Copy;
    Type *Of = Local.getAllocatedType();
    Value *First = nullptr;
    if (any_of(Uses, [&](auto *I) { return isa<StoreInst>(I) && Source.contains(I); }))
      First = addCarried(&Local, Input::Loaded, Of,
                         IRBuilder<>(Latch->getTerminator()).CreateLoad(Of, Copy));
    else
      First = addInput(&Local, Input::Loaded, Of).Inside;
    IRBuilder<>(Header->getTerminator()).CreateStore(First, Copy);
    return Copy;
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
      if (isPrivate(*Local))
        return copyLocal(*Local);
      // Inlining will show that it is passed by reference and no more.
      if (Predicts && Local->getAllocatedType()->isSingleValueType())
        return importScalar(*Local);
      Result.Borrowed.insert(Local);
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
    if (!isa<Instruction, Argument>(V))
      return V;
    if (Value *Known = Values.lookup(V))
      return Known;
    Value *Imported = import(V);
    return Values[V] = Imported;
  }

  /// What metadata and attributes promise of values need not hold for code that runs ahead.
  Instruction *copyOf(Instruction &I, ValueMap &Values) {
    auto *Invoke = dyn_cast<InvokeInst>(&I);
    Instruction *Copy = Invoke ? createCallMatchingInvoke(Invoke) : I.clone();
    Copy->dropUBImplyingAttrsAndUnknownMetadata();
    Copy->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    Copy->setDebugLoc({});
    if (auto *Call = dyn_cast<CallInst>(Copy)) {
      Call->setTailCallKind(CallInst::TCK_None);
      Call->removeRetAttr(Attribute::Range);
    }
    for (Use &Operand : Copy->operands())
      Operand = mapped(Operand, Values);
    return Copy;
  }

  Value *inlineCall(CallBase &Call, ValueMap &Values) {
    Function &Callee = *Call.getCalledFunction();
    const Outline &Hot = Paths.of(Callee);
    if (isReplaceable(Callee) || (!Callee.hasExactDefinition() && Hot.Rounds))
      Result.Replaceable.insert(&Callee);
    ValueMap Own;
    for (auto [Parameter, Passed] : zip(Callee.args(), Call.args())) {
      Value *Given = mapped(Passed, Values);
      if (Type *ByValue = Parameter.getParamByValType()) {
        AllocaInst *Copy = IRBuilder<>(Entry, Entry->begin()).CreateAlloca(ByValue);
        Copy->setAlignment(std::max(Copy->getAlign(), Parameter.getParamAlign().valueOrOne()));
        Builder.CreateMemCpy(Copy, {}, Given, {}, Call.getDataLayout().getTypeAllocSize(ByValue));
        Given = Copy;
      }
      Own[&Parameter] = Given;
    }
    BasicBlock *After = newBlock();
    PHINode *Returned =
        Call.getType()->isVoidTy() ? nullptr : PHINode::Create(Call.getType(), 1, "", After);
    copyBlocks(Hot, Own, After);
    Builder.SetInsertPoint(After);
    return Returned;
  }

  Value *ofCaller(CallBase &Call) {
    for (Input &Each : Result.Inputs)
      if (Each.How == Input::Repeated && cast<Instruction>(Each.Host)->isIdenticalTo(&Call))
        return Each.Inside;
    return addInput(&Call, Input::Repeated, Call.getType()).Inside;
  }

  Value *copyInstruction(Instruction &I, ValueMap &Values) {
    if (auto *Local = dyn_cast<AllocaInst>(&I))
      return copyLocal(*Local);
    switch (Kind Is = Paths.kindOf(I)) {
    case Kind::Dropped:
      if (I.isLifetimeStartOrEnd()) // The variable may be reached by no other name.
        mapped(I.getOperand(0), Values);
      if (I.getType()->isVoidTy())
        return nullptr;
      // The threads are taken, so every loop inside is refused them.
      return isa<LoadInst>(I) && I.getOperand(0)->getName() == "__pcc_holder"
                 ? ConstantInt::get(I.getType(), 1)
                 : Constant::getNullValue(I.getType());
    case Kind::Inlined:
      return inlineCall(cast<CallBase>(I), Values);
    case Kind::OfCaller:
      return ofCaller(cast<CallBase>(I));
    default:
      Instruction *Copy = Builder.Insert(copyOf(I, Values));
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
        if (!Copy && !isa<UnreachableInst>(Next->getTerminator()) &&
            (End != Latch || Source.contains(Next))) {
          Result.MayComeBack = true;
          Result.SkipsLoop |= entersColdLoop(*Block, *Next, Hot);
        }
        return Copy;
      });
    }
    for (auto [Merge, New] : Merges)
      for (BasicBlock *From : predecessors(New->getParent()))
        New->addIncoming(mapped(Merge->getIncomingValueForBlock(Originals[From]), Values), From);
  }

  HotPaths &Paths;
  const Loop &Source;
  bool Predicts;
  Iteration &Result;
  IRBuilder<> Builder;
  BasicBlock *Entry, *Header, *Latch;
  ValueMap HostValues;
};

} // namespace

void Iteration::Erase::operator()(Function *F) const {
  Module &M = *F->getParent();
  F->eraseFromParent();
  forgetMarkers(M);
}

Iteration::Iteration(HotPaths &Paths, const Loop &Source, bool Predicts) {
  Function &Host = *Source.getHeader()->getParent();
  if (Host.hasFnAttribute(Attribute::StrictFP))
    throw Obstacle(Reason::FenvPragma);
  Outline Hot = Paths.of(Source);
  if (Hot.Blocks.empty())
    throw obstacleAt(Hot.Blocker);
  if (Hot.Size > (Predicts || Host.hasOptNone() ? LargestUnoptimised : LargestIteration))
    throw Obstacle(Reason::AnalysisLimit);
  LLVMContext &Context = Host.getContext();
  Code.reset(Function::Create(
      FunctionType::get(Type::getVoidTy(Context), {PointerType::getUnqual(Context)}, false),
      GlobalValue::InternalLinkage, "pcc.iteration", Host.getParent()));
  Copier(Paths, Source, Predicts, *this).copyLoop(Hot);
  normalise(*this);
  hoistInvariants(*this);
}

const Input *Iteration::inputAt(const Value *V) const {
  const auto *Load = dyn_cast<LoadInst>(V);
  if (!Load || Load->getPointerOperand() != Code->getArg(0))
    return nullptr;
  return &*find_if(Inputs, [&](const Input &Each) { return Each.Inside == V; });
}

} // namespace pcc::ordered
