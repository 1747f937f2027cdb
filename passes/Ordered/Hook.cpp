#include "Ordered/Hook.h"
#include "Ordered/Descriptors.h"
#include "Ordered/Stage.h"
#include "Ordered/Subroutines.h"

#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace pcc::ordered {
template <typename Row> static Constant *table(Function &Host, const std::vector<Row> &Rows) {
  ArrayRef Bytes(reinterpret_cast<const uint8_t *>(Rows.data()), Rows.size() * sizeof(Row));
  return Record::defineBeside(Host, ConstantDataArray::get(Host.getContext(), Bytes),
                              "__pcc_table");
}

/// The original loop calls whichever definitions were bound, and the stages have copies of some.
static Constant *writeAdmission(const Iteration &Copy, Function &Host) {
  IRBuilder<> Builder(Host.getContext());
  if (Copy.Replaceable.empty() && Copy.Files.empty() && Copy.Modelled.empty())
    return ConstantPointerNull::get(Builder.getPtrTy());
  Function *Admits = Function::createWithDefaultAttr(
      FunctionType::get(Builder.getInt32Ty(), {Builder.getPtrTy()}, false),
      GlobalValue::InternalLinkage, 0, Host.getName() + ".pcc_admits", Host.getParent());
  Admits->setComdat(Host.getComdat());
  Builder.SetInsertPoint(BasicBlock::Create(Host.getContext(), "", Admits));
  Value *AreOurs = Builder.getTrue();
  for (Function *Callee : Copy.Replaceable)
    AreOurs = Builder.CreateAnd(isBoundHere(Builder, *Callee), AreOurs);
  for (auto [Called, Copied] : Copy.Bindings)
    AreOurs =
        Builder.CreateAnd(Builder.CreateICmpEQ(Builder.CreateFreeze(Called), Copied), AreOurs);
  for (Constant *File : Copy.Files)
    AreOurs = Builder.CreateAnd(Builder.CreateIsNotNull(Builder.CreateFreeze(File)), AreOurs);
  for (Constant *Replaced : Copy.Modelled) {
    FunctionCallee Test = libraryFunction(*Host.getParent(), "__pcc_is_glibcs", Builder.getInt1Ty(),
                                          {Builder.getPtrTy()});
    AreOurs = Builder.CreateAnd(Builder.CreateCall(Test, Replaced), AreOurs);
  }
  Builder.CreateRet(Builder.CreateZExt(AreOurs, Builder.getInt32Ty()));
  return Admits;
}

static bool passesSeed(const Instruction &I) {
  return bytesOfState(I) && cast<CallBase>(I).arg_size() == 1;
}

static uint64_t flagsOf(const Slices &Loop, const Terms &Given) {
  uint64_t Flags = (Given.Insists ? __pcc_insists : 0) | (Loop.SetsErrno ? __pcc_sets_errno : 0) |
                   (Loop.Copy.MayComeBack ? __pcc_may_come_back : 0) | Loop.Copy.Flags;
  for (Function *Each : Loop.Copy.Subroutines.All)
    Flags |=
        __pcc_unbounded_calls | (any_of(instructions(*Each), passesSeed) ? __pcc_passes_seeds : 0);
  for (const Instruction *I : Loop.Needs.All)
    Flags |= generatorOf(*I) | (passesSeed(*I) ? __pcc_passes_seeds : 0);
  return Flags;
}

static uint64_t stackUseOf(const Slices &Loop) {
  // Any value may be spilled.
  constexpr uint64_t BytesPerValue = 8;
  uint64_t Bytes = Loop.Needs.All.size() * BytesPerValue;
  for (const Instruction *I : Loop.Needs.All)
    if (const auto *Local = dyn_cast<AllocaInst>(I))
      Bytes += bytesOf(*Local);
  return Bytes;
}

static GlobalVariable *describe(Slices &Loop, Function &Host, const Frame &Layout,
                                const Terms &Given, GlobalVariable *History) {
  using Described = __pcc_ordered_loop;
  Record Whole(Host, sizeof(Described));
  uint64_t Logs = 0, Flags = flagsOf(Loop, Given);
  finishSubroutines(Loop.Copy);
  for (int Number : seq<int>(__pcc_stages)) {
    Written Each = writeStage(Loop, Number, Layout, Host);
    Whole.set(offsetof(Described, __code) + Number * sizeof(__pcc_stage *), Each.Code);
    Logs |= Each.LogsInUse;
    Flags |= Number == __pcc_commit && Each.MayStop ? __pcc_commit_may_stop : 0;
  }
  Written Inspector = writeInspector(Loop, Layout, Host);
  Whole.set(offsetof(Described, __inspector), Inspector.Code);
  Logs |= Inspector.LogsInUse;
  const Tracks &Checks = Loop.tracks();
  Whole.set(offsetof(Described, __site),
            defineSite(Host, Given.Place->getFilename(), Given.Place->getLine()));
  Whole.set(offsetof(Described, __history), History);
  Whole.set(offsetof(Described, __admits), writeAdmission(Loop.Copy, Host));
  Whole.set(offsetof(Described, __tracks), table(Host, Checks.All));
  Whole.set(offsetof(Described, __pairs), table(Host, Checks.Pairs));
  Whole.set(offsetof(Described, __track_count), Checks.All.size());
  Whole.set(offsetof(Described, __pair_count), Checks.Pairs.size());
  Whole.set(offsetof(Described, __window_count), Checks.WindowCount);
  Whole.set(offsetof(Described, __logs_in_use), Logs);
  Whole.set(offsetof(Described, __head_offset), Layout.HeadOffset);
  Whole.set(offsetof(Described, __head_size), Layout.HeadSize);
  Whole.set(offsetof(Described, __stack_use), stackUseOf(Loop));
  Whole.set(offsetof(Described, __flags), Flags);
  return Whole.define("__pcc_ordered", true);
}

/// Outside its life, a variable may share its place with another.
static void extendLife(AllocaInst &Local) {
  for (User *U : make_early_inc_range(Local.users()))
    if (cast<Instruction>(U)->isLifetimeStartOrEnd())
      cast<Instruction>(U)->eraseFromParent();
}

namespace {

/// before -> attempt or restart; attempt -> restart -> header; latch -> header or attempt
class Detour {
public:
  explicit Detour(BasicBlock &Header) : Header(Header), Builder(Header.getContext()) {
    DominatorTree Dominators(*Header.getParent());
    SmallSetVector<BasicBlock *, 2> Inside, Outside;
    for (BasicBlock *From : predecessors(&Header))
      (Dominators.dominates(&Header, From) ? Inside : Outside).insert(From);
    Before = SplitBlockPredecessors(&Header, Outside.getArrayRef(), ".before");
    Latch = SplitBlockPredecessors(&Header, Inside.getArrayRef(), ".again");
    Attempt = BasicBlock::Create(Header.getContext(), "pcc.attempt", Header.getParent());
    Restart = BasicBlock::Create(Header.getContext(), "pcc.restart", Header.getParent(), &Header);
    BranchInst::Create(Restart, Attempt);
    BranchInst::Create(&Header, Restart);
  }

  void add(const Frame &Layout, GlobalVariable *Described, GlobalVariable *History,
           const DILocation *Place) {
    BasicBlock &Entry = Header.getParent()->getEntryBlock();
    AllocaInst *Space = IRBuilder<>(&Entry, Entry.begin())
                            .CreateAlloca(ArrayType::get(Builder.getInt8Ty(), Layout.Size));
    Space->setAlignment(Align(alignof(__pcc_entry)));
    auto PlaceAt = [&](uint64_t Offset) {
      return Builder.CreatePtrAdd(Space, Builder.getInt64(Offset));
    };
    Builder.SetInsertPoint(Attempt->getTerminator());
    for (auto [Given, Offset] : Layout.Offsets)
      Builder.CreateAlignedStore(valueOf(*Given), PlaceAt(Offset), Space->getAlign());
    FunctionCallee RunAhead =
        libraryFunction(*Header.getModule(), "__pcc_run_ahead", Builder.getInt64Ty(),
                        {Builder.getPtrTy(), Builder.getPtrTy()});
    CallInst *Granted = Builder.CreateCall(RunAhead, {Described, Space});
    Granted->setDebugLoc(Place);
    for (auto [Given, Offset] : Layout.Offsets)
      if (Given->Carried)
        handBack(*Given, Builder.CreateAlignedLoad(Given->Carried->getType(), PlaceAt(Offset),
                                                   Space->getAlign()));

    Builder.SetInsertPoint(Before->getTerminator());
    Builder.CreateStore(Builder.getInt64(0), PlaceAt(offsetof(__pcc_entry, __visits)));
    LoadInst *First = Builder.CreateLoad(Granted->getType(), History);
    First->setAtomic(AtomicOrdering::Monotonic);
    divertIfZero(First, Restart);
    PHINode *Left = PHINode::Create(Granted->getType(), 2, "pcc.left", Header.begin());
    Left->addIncoming(merge(Restart, First, Before, Granted, Attempt), Restart);
    Builder.SetInsertPoint(Latch->getTerminator());
    Value *Fewer = Builder.CreateSub(Left, Builder.getInt64(1));
    Left->addIncoming(Fewer, Latch);
    divertIfZero(Fewer, &Header);
  }

private:
  static PHINode *merge(BasicBlock *At, Value *A, BasicBlock *FromA, Value *B, BasicBlock *FromB) {
    PHINode *Merge = PHINode::Create(A->getType(), 2, "", At->begin());
    Merge->addIncoming(A, FromA);
    Merge->addIncoming(B, FromB);
    return Merge;
  }

  Value *valueOf(const Input &Given) {
    if (Given.How == Input::Loaded)
      return Builder.CreateLoad(Given.Inside->getType(), Given.Host);
    if (Given.How == Input::Repeated) {
      auto &Call = *cast<CallBase>(Given.Host);
      // A model's call is in a module of its own.
      FunctionCallee Callee = Header.getModule()->getOrInsertFunction(
          Call.getCalledOperand()->getName(), Call.getFunctionType());
      return Builder.CreateCall(Callee, SmallVector<Value *>(Call.args()));
    }
    if (!isa<PHINode>(Given.Host) || cast<PHINode>(Given.Host)->getParent() != &Header)
      return Given.Host;
    auto &Own = *cast<PHINode>(Given.Host);
    return merge(Attempt, Own.getIncomingValueForBlock(Before), Before,
                 Own.getIncomingValueForBlock(Latch), Latch);
  }

  void handBack(const Input &Given, Value *Now) {
    if (Given.How == Input::Loaded) {
      Builder.CreateStore(Now, Given.Host);
      return;
    }
    auto &Own = *cast<PHINode>(Given.Host);
    int Index = Own.getBasicBlockIndex(Before);
    Own.setIncomingValue(Index, merge(Restart, Own.getIncomingValue(Index), Before, Now, Attempt));
    Own.setIncomingBlock(Index, Restart);
  }

  /// Replaces the branch in front of which the builder stands.
  void divertIfZero(Value *Trips, BasicBlock *Otherwise) {
    Instruction &Old = *Builder.GetInsertPoint();
    Builder
        .CreateCondBr(Builder.CreateIsNull(Trips), Attempt, Otherwise,
                      MDBuilder(Header.getContext()).createUnlikelyBranchWeights())
        ->copyMetadata(Old, {LLVMContext::MD_loop});
    Old.eraseFromParent();
  }

  BasicBlock &Header, *Before, *Latch, *Attempt, *Restart;
  IRBuilder<> Builder;
};

} // namespace

void hook(Slices &Loop, BasicBlock &Header, const Terms &Given) {
  Function &Host = *Header.getParent();
  Frame Layout(Loop);
  Record Past(Host, sizeof(__pcc_history));
  Past.set(offsetof(__pcc_history, __first_trips), Given.FirstTrips);
  GlobalVariable *History = Past.define("__pcc_history", false);
  // After an array of over 2 GB in the program's `.bss`, code could not reach it.
  History->setSection(".data");
  History->setComdat(nullptr);
  GlobalVariable *Described = describe(Loop, Host, Layout, Given, History);
  for (AllocaInst *Local : Loop.Copy.Borrowed)
    extendLife(*Local);
  Detour(Header).add(Layout, Described, History, Given.Place);
}

} // namespace pcc::ordered
