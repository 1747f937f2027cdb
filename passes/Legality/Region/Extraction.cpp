#include "Effects/Cleanup.h"
#include "Legality/Region/Region.h"

using namespace llvm;

namespace pcc {

/// Whether clang made this alloca for a value that lives within one statement.
static bool isTemporary(const AllocaInst &Local) {
  StringRef Name = Local.getName().rtrim("0123456789");
  return Name.contains('.') || Name.contains('-') ||
         is_contained({"", "tmp", "coerce", "saved_stack", "retval"}, Name);
}

static bool isNormalEdge(const BasicBlock *To) {
  return !To->isEHPad() && !isAssertionFailure(*To);
}

static bool throwsAtOnce(const BasicBlock *Block) { return any_of(*Block, startsException); }

/// Notes all but the first way out, and leaves only that in `Exits`.
static void noteExits(Variables &Program, SmallVectorImpl<Loop::Edge> &Exits) {
  for (auto [From, To] : drop_begin(Exits)) {
    auto Throw = find_if(*To, startsException);
    Program.refuse(Throw == To->end() ? Obstacle(Reason::EarlyExit, "", To->getTerminator())
                                      : Obstacle(Reason::MayThrow, "", &*Throw));
  }
  Exits.truncate(1);
}

/// The branch on the loop's condition.
static BranchInst *onlyExit(Variables &Program, Loop &Source) {
  DominatorTree &Dominators = Program.dominators(*Source.getHeader()->getParent());
  SmallVector<Loop::Edge> Exits;
  Source.getExitEdges(Exits);
  // What follows an unwinding edge is dropped, and so are the exits that it takes.
  erase_if(Exits, [&](Loop::Edge Exit) {
    for (auto *Node = Dominators[Exit.first]; Node && Source.contains(Node->getBlock());
         Node = Node->getIDom())
      if (Node->getBlock()->isEHPad())
        return true;
    return !isNormalEdge(Exit.second);
  });
  // The program may well end after the loop, so the first way out stays.
  if (SmallVector<Loop::Edge> All = Exits; Program.trust() == Trust::Profile)
    erase_if(Exits, [&](Loop::Edge Exit) {
      return endsProgram(*Exit.second) && any_of(All, [&](Loop::Edge Other) {
               return Dominators.properlyDominates(Other.first, Exit.first);
             });
    });
  if (Program.diagnoses() && !Exits.empty())
    noteExits(Program, Exits);
  for (auto [From, To] : Exits)
    if (throwsAtOnce(To))
      throw Obstacle(Reason::MayThrow, "", &*find_if(*To, startsException));
  if (Exits.empty())
    throw Obstacle(Reason::NotCounted);
  if (Exits.size() > 1)
    throw Obstacle(Reason::EarlyExit, "", Exits.back().second->getTerminator());

  auto *Branch = dyn_cast<BranchInst>(Exits[0].first->getTerminator());
  SmallVector<BasicBlock *> Latches;
  Source.getLoopLatches(Latches);
  if (!Branch || !all_of(Latches, [&](BasicBlock *Latch) {
        return Dominators.properlyDominates(Branch->getParent(), Latch) ||
               (Program.diagnoses() && Branch->getParent() == Latch);
      }))
    throw Obstacle(Reason::NotCounted);
  return Branch;
}

/// Handlers are dropped with the unwinding edges, so a count of failures in one would go unseen.
static void refuseHandlers(const Loop &Source) {
  for (const BasicBlock *Block : Source.blocks())
    for (const Instruction &I : *Block)
      if (isCallTo(I, "__cxa_begin_catch"))
        throw Obstacle(Reason::CaughtException, "", &I);
}

namespace {

/// Says what each value from outside the loop becomes in the new function.
class Importer final : public ValueMaterializer {
public:
  Importer(Variables &Program, Loop &Source, const DIScope *Scope, Instruction *EntryEnd)
      : Program(Program), Source(Source), Scope(Scope), Entry(EntryEnd),
        Outer(*Source.getHeader()->getParent()), Dominators(Program.dominators(Outer)) {}

  Value *materialize(Value *V) override {
    if (auto *Global = dyn_cast<GlobalValue>(V))
      return Program.inWorking(*Global);
    if (!isa<Instruction, Argument>(V))
      return nullptr;
    const Variable *Named = Program.storedAt(V);
    if (auto *Local = dyn_cast<AllocaInst>(V); Local && isPrivate(*Local, Named))
      return Entry.Insert(Local->clone());
    if (Named)
      return Named->StandIn;
    if (Value *Again = recompute(V))
      return Again;
    return Entry.CreateLoad(V->getType(), Program.nameless(V->getType()).StandIn);
  }

  /// Computes V in the entry block from variables that still hold what V was made of, or with
  /// `Loosely` from whatever they hold.
  Value *recompute(Value *V, bool Loosely = false) {
    if (isa<ConstantInt, ConstantFP, ConstantPointerNull>(V))
      return V;
    if (auto *Load = dyn_cast<LoadInst>(V)) {
      const Variable *Holder = Program.storedAt(Load->getPointerOperand());
      if (!Holder || !Load->isSimple() || !isVisible(*Holder) ||
          !(Loosely || isUnchanged(*Load, *Holder)))
        return nullptr;
      if (Value *Fixed = constantIn(*Holder, *Load))
        return Fixed;
      return Entry.CreateLoad(Load->getType(), Holder->StandIn);
    }
    auto *I = dyn_cast<Instruction>(V);
    if (!isa_and_nonnull<CastInst, BinaryOperator, GetElementPtrInst, ICmpInst>(I))
      return nullptr;
    SmallVector<Value *> Operands;
    for (Value *Operand : I->operands())
      if (!Operands.emplace_back(recompute(Operand, Loosely)))
        return nullptr;
    Instruction *Copy = Entry.Insert(I->clone());
    for (auto [Index, Operand] : enumerate(Operands))
      Copy->setOperand(Index, Operand);
    return Copy;
  }

  /// A capture's stand-in, or the value of a variable that only ever holds one constant.
  Value *replacementFor(Instruction &I) {
    auto *Load = dyn_cast<LoadInst>(&I);
    const Variable *Named = Program.storedAt(Load ? Load->getPointerOperand() : &I);
    if (Named && Load)
      return constantIn(*Named, *Load);
    return Named && isa<GetElementPtrInst>(I) ? Named->StandIn : nullptr;
  }

  Value *constantIn(const Variable &V, LoadInst &Load) {
    const StoreInst *Store = V.OnlyStore;
    auto *Fixed = Store ? dyn_cast<ConstantInt>(Store->getOperand(0)) : nullptr;
    return Fixed && Fixed->getType() == Load.getType() && Dominators.dominates(Store, &Load)
               ? Fixed
               : nullptr;
  }

  /// Whether V keeps, from `Since` up to the loop, the value that it had just after `Since`.
  bool isUnchanged(Instruction &Since, const Variable &V) {
    if (V.isThis() && !isa<StoreInst>(Since))
      return true;
    if (V.OnlyStore && Dominators.dominates(V.OnlyStore, &Since))
      return true;
    if (Since.getParent() != Source.getLoopPreheader())
      return false;
    return none_of(
        make_range(std::next(Since.getIterator()), Since.getParent()->end()), [&](Instruction &I) {
          auto *Store = dyn_cast<StoreInst>(&I);
          const Variable *Target = Store ? Program.storedAt(Store->getPointerOperand()) : nullptr;
          return I.mayWriteToMemory() && (!Target || Target == &V);
        });
  }

private:
  bool isPrivate(AllocaInst &Local, const Variable *Named) {
    if (!Local.isStaticAlloca())
      return false;
    if (Named)
      return Source.contains(Named->DeclaredAt);
    return Local.getName() == "cleanup.dest.slot" ||
           (isTemporary(Local) && none_of(Local.users(), [&](User *U) {
              // Copies that await remapping are among its users.
              BasicBlock *Block = cast<Instruction>(U)->getParent();
              return Block->getParent() == &Outer &&
                     Dominators.properlyDominates(Block, Source.getHeader());
            }));
  }

  bool isVisible(const Variable &V) {
    if (V.IsGlobal) // A static local may be out of scope, and other threads do not share the rest.
      return !V.StandIn->isThreadLocal() && !StringRef(V.Name).contains('.') &&
             !StringRef(V.Name).starts_with("_ZZ");
    return V.isThis() || (!V.Name.empty() && Program.lookUp(Outer, V.Name, Scope) == V.Debug);
  }

  Variables &Program;
  Loop &Source;
  const DIScope *Scope;
  IRBuilder<> Entry;
  Function &Outer;
  DominatorTree &Dominators;
};

} // namespace

/// For `for (k = a; k < b; ...)` around the loop: k < b, and k >= a.
static void noteSurroundings(Importer &Import, const Loop &Outer, Extraction &Result) {
  auto *Branch = dyn_cast<BranchInst>(Outer.getHeader()->getTerminator());
  auto *Test =
      Branch && Branch->isConditional() ? dyn_cast<ICmpInst>(Branch->getCondition()) : nullptr;
  auto *Holds = cast_or_null<ICmpInst>(Test ? Import.recompute(Test, true) : nullptr);
  if (!Holds || Holds->isEquality() || !Outer.contains(Branch->getSuccessor(0)))
    return;
  Instruction *End = Result.Body->getEntryBlock().getTerminator();
  Result.Surroundings.push_back(observe(Holds, End));
  const Value *Counter = getLoadStorePointerOperand(Test->getOperand(0));
  if (BasicBlock *Before = Outer.getLoopPreheader())
    for (Instruction &I : *Before)
      if (auto *Store = dyn_cast<StoreInst>(&I);
          Store && Store->getPointerOperand() == Counter &&
          Store->getValueOperand()->getType() == Test->getOperand(0)->getType())
        if (Value *First = Import.recompute(Store->getValueOperand(), true))
          Result.Surroundings.push_back(
              observe(new ICmpInst(End->getIterator(), Holds->getNonStrictPredicate(), First,
                                   Holds->getOperand(0)),
                      End));
}

Extraction extract(Variables &Program, Loop &Source) {
  BasicBlock *Header = Source.getHeader();
  if (Program.trust() == Trust::Promise)
    refuseHandlers(Source);
  BranchInst *Condition = onlyExit(Program, Source);
  BasicBlock *Exit = Condition->getSuccessor(Source.contains(Condition->getSuccessor(0)));
  if (isa<PHINode>(Header->front()) || !Condition->getDebugLoc())
    throw Obstacle(Reason::NotCounted);

  LLVMContext &Context = Header->getContext();
  Function *Body = Function::Create(FunctionType::get(Type::getVoidTy(Context), false),
                                    GlobalValue::InternalLinkage, "pcc.region", Program.working());
  if (Header->getParent()->hasFnAttribute(Attribute::StrictFP))
    Body->addFnAttr(Attribute::StrictFP);
  Extraction Result;
  Result.Body = Body;
  Result.SourceExit = Exit;
  Result.Scope = Condition->getDebugLoc()->getScope();
  auto NewBlock = [&] { return BasicBlock::Create(Context, "", Body); };
  BasicBlock *Entry = NewBlock(), *Latch = NewBlock(), *Done = NewBlock(), *Never = NewBlock();
  ReturnInst::Create(Context, Done);
  new UnreachableInst(Context, Never);

  SmallSetVector<BasicBlock *, 16> Blocks(Source.block_begin(), Source.block_end());
  ValueToValueMapTy Copies;
  for (BasicBlock *Block : Source.blocks())
    for (BasicBlock *Next : successors(Block))
      if (isAssertionFailure(*Next))
        Blocks.insert(Next);
      else if (!Source.contains(Next))
        Copies[Next] = Next == Exit ? Done : Never;
  for (BasicBlock *Block : Blocks)
    Copies[Block] = CloneBasicBlock(Block, Copies, "", Body);
  auto *NewHeader = cast<BasicBlock>(Copies[Header]);
  Copies[Header] = Latch;
  BranchInst::Create(NewHeader, Latch);
  Importer Import(Program, Source, Result.Scope, BranchInst::Create(NewHeader, Entry));

  for (BasicBlock *Block : Blocks)
    for (Instruction &I : *Block) {
      auto *Copy = cast<Instruction>(Copies[&I]);
      Copy->dropDbgRecords();
      RemapInstruction(Copy, Copies, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals, nullptr,
                       &Import);
      if (auto *Merge = dyn_cast<PHINode>(Copy))
        Merge->replaceIncomingBlockWith(Latch, NewHeader);
    }
  for (BasicBlock *Block : Blocks)
    for (Instruction &I : *Block)
      if (Value *Known = Import.replacementFor(I))
        Copies[&I]->replaceAllUsesWith(Known);

  // Knowing that `j` starts at `i + 1` turns many a guard into a proof, or into a refusal.
  if (BasicBlock *Before = Source.getLoopPreheader())
    for (Instruction &I : *Before)
      if (auto *Store = dyn_cast<StoreInst>(&I))
        if (const Variable *V = Program.storedAt(Store->getPointerOperand());
            V && Import.isUnchanged(I, *V))
          if (Value *First = Import.recompute(Store->getValueOperand()))
            Result.FirstValues[V->StandIn] = observe(First, Entry->getTerminator());
  for (const Loop *Outer = Source.getParentLoop(); Outer; Outer = Outer->getParentLoop())
    noteSurroundings(Import, *Outer, Result);
  return Result;
}

} // namespace pcc
