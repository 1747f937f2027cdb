#include "Bodies.h"

#include "Effects/Cleanup.h"
#include "Effects/Library.h"

#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc::peg {

BasicBlock *testOf(const Loop &L) {
  for (BasicBlock *Block : {L.getHeader(), L.getLoopLatch()})
    if (Block && L.isLoopExiting(Block))
      return Block;
  return nullptr;
}

bool alwaysRuns(const Body &B, const BasicBlock *Block, const Loop *L) {
  if (L)
    return dominatesLatches(B.Dominators, Block, *L);
  return all_of(B.Order, [&](const BasicBlock *Last) {
    return !isa<ReturnInst>(Last->getTerminator()) || B.Dominators.dominates(Block, Last);
  });
}

std::string Body::nameOf(const Value *Storage) const {
  if (const auto *Global = dyn_cast<GlobalVariable>(Storage)) {
    const DIGlobalVariable *Declared = declarationOf(*Global);
    return (Declared ? Declared->getName() : Global->getName()).str();
  }
  return Names.lookup(Storage);
}

static void readDeclarations(Body &B) {
  for (Instruction &I : instructions(*B.F))
    for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
      if (Value *Storage = Record.hasArgList() ? nullptr : Record.getVariableLocationOp(0);
          Storage && !isa<Constant>(Storage)) {
        B.Names.try_emplace(Storage, Record.getVariable()->getName().str());
        if (Record.isDbgDeclare())
          B.DeclaredIn[Storage] = I.getParent();
      }
}

bool isLibraryFunction(const Function &F) {
  StringRef Name = F.getName();
  return Name.consume_front("_Z") &&
         (Name.ltrim("NKR").starts_with("St") || Name.ltrim("NKR").starts_with("9__gnu_cxx"));
}

static bool isLibraryAccessor(const Function &F) {
  constexpr unsigned MostInstructions = 40;
  return isLibraryFunction(F) && F.size() == 1 && F.getInstructionCount() <= MostInstructions;
}

/// An iterator is a pointer in a struct; this makes it a pointer.
static void unwrapSingleMembers(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Member = dyn_cast<GetElementPtrInst>(&I);
    auto *Local = Member ? dyn_cast<AllocaInst>(Member->getPointerOperand()) : nullptr;
    if (!Local || !Member->hasAllZeroIndices())
      continue;
    Type *Held = Local->getAllocatedType();
    if (Held->isStructTy() && Held->getStructNumElements() == 1)
      Local->setAllocatedType(Held = Held->getStructElementType(0));
    if (Held->isPointerTy()) {
      Member->replaceAllUsesWith(Local);
      Member->eraseFromParent();
    }
  }
}

/// `v[i]` and `++it` of the C++ library are accesses to their user, not calls.
static void inlineAccessors(Function &F) {
  constexpr int Rounds = 4;
  SmallVector<AllocaInst *> Temporaries;
  for (int Round = 0; Round < Rounds; ++Round) {
    SmallVector<CallInst *> Calls;
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallInst>(&I))
        if (Function *Callee = visibleCallee(*Call);
            Callee && Callee != &F && isLibraryAccessor(*Callee))
          Calls.push_back(Call);
    for (CallInst *Call : Calls) {
      InlineFunctionInfo Inlined;
      InlineFunction(*Call, Inlined, false, nullptr, /*InsertLifetime=*/false);
      append_range(Temporaries, Inlined.StaticAllocas);
    }
  }
  if (Temporaries.empty())
    return;
  erase_if(Temporaries, [](AllocaInst *Local) { return !isAllocaPromotable(Local); });
  DominatorTree Dominators(F);
  PromoteMemToReg(Temporaries, Dominators);
  unwrapSingleMembers(F);
}

/// Optimised IR carries variables round loops in registers, where they would have no accesses.
static void demoteRegisters(Body &B) {
  if (none_of(B.Loops.getLoopsInPreorder(),
              [](Loop *L) { return isa<PHINode>(L->getHeader()->front()); }))
    return;
  for (BasicBlock &Block : *B.F)
    while (auto *Phi = dyn_cast<PHINode>(&Block.front())) {
      std::string Name = B.nameOf(Phi);
      B.Names.erase(Phi);
      if (AllocaInst *Slot = DemotePHIToStack(Phi))
        B.Names[Slot] = Name;
    }
}

/// Reverse post-order, with a loop's body before its exit and `then` before `else`.
static void orderBlocks(Body &B) {
  SmallPtrSet<BasicBlock *, 32> Seen;
  std::vector<std::pair<BasicBlock *, bool>> Pending{{&B.F->getEntryBlock(), false}};
  while (!Pending.empty()) {
    auto [Block, Finished] = Pending.back();
    Pending.pop_back();
    if (Finished)
      B.Order.push_back(Block);
    if (Finished || !Seen.insert(Block).second)
      continue;
    Pending.emplace_back(Block, true);
    const Loop *L = B.Loops.getLoopFor(Block);
    for (bool Leaves : {false, true})
      for (BasicBlock *Next : successors(Block))
        if ((L && !L->contains(Next)) == Leaves)
          Pending.emplace_back(Next, false);
  }
  std::reverse(B.Order.begin(), B.Order.end());
}

static Type *plainType(const Value *Storage) {
  Type *Held = nullptr;
  if (const auto *Local = dyn_cast<AllocaInst>(Storage))
    Held = Local->getAllocatedType();
  else if (const auto *Global = dyn_cast<GlobalVariable>(Storage))
    Held = Global->getValueType();
  bool Plain = Held && Held->isIntOrPtrTy() && all_of(Storage->users(), [&](const User *U) {
                 const auto *Store = dyn_cast<StoreInst>(U);
                 return getLoadStorePointerOperand(U) == Storage && getLoadStoreType(U) == Held &&
                        !(Store && Store->getValueOperand() == Storage);
               });
  return Plain ? Held : nullptr;
}

/// Promotes a shadow of each variable, so that the original's accesses stay.
static void followVariables(Body &B) {
  MapVector<Value *, AllocaInst *> Shadows;
  for (const Reference &R : B.References)
    if (R.Writes && !R.Bytes)
      Shadows.insert({R.Pointer->get(), nullptr});
  SmallVector<AllocaInst *> Made;
  for (auto &[Storage, Shadow] : Shadows)
    if (Type *Held = plainType(Storage)) {
      IRBuilder<> Builder(&B.F->getEntryBlock().front());
      Made.push_back(Shadow = Builder.CreateAlloca(Held));
      if (isa<GlobalVariable>(Storage))
        Builder.CreateStore(Builder.CreateLoad(Held, Storage), Shadow);
    }
  for (const Reference &R : B.References)
    if (AllocaInst *Shadow = R.Pointer && !R.Bytes ? Shadows.lookup(R.Pointer->get()) : nullptr) {
      IRBuilder<> Builder(R.At);
      if (R.Writes)
        Builder.CreateStore(R.At->getOperand(0), Shadow);
      else
        R.At->replaceAllUsesWith(Builder.CreateLoad(R.At->getType(), Shadow));
    }
  PromoteMemToReg(Made, B.Dominators);
}

static bool isInvariant(const Value *V, const Loop &L, int Depth = 6) {
  const auto *I = dyn_cast<Instruction>(V);
  if (!I || !L.contains(I))
    return true;
  return Depth && !isa<PHINode, CallBase>(I) &&
         all_of(I->operands(), [&](Value *Part) { return isInvariant(Part, L, Depth - 1); });
}

SmallVector<const Value *> stepsTo(const Value *V, const Loop &L) {
  SmallVector<const Value *> Steps;
  while (const auto *I = dyn_cast<Instruction>(V)) {
    Steps.push_back(I);
    if (isa<PHINode>(I) && I->getParent() == L.getHeader())
      return Steps;
    bool Adds = I->getOpcode() == Instruction::Add;
    if (!Adds && I->getOpcode() != Instruction::Sub && !isa<GetElementPtrInst, CastInst>(I))
      break;
    V = I->getOperand(Adds && isInvariant(I->getOperand(0), L));
    if (count_if(I->operands(), [&](Value *Part) { return !isInvariant(Part, L); }) != 1)
      break;
  }
  return {};
}

static const PHINode *steppedFrom(const Value *V, const Loop &L) {
  SmallVector<const Value *> Steps = stepsTo(V, L);
  return Steps.empty() ? nullptr : cast<PHINode>(Steps.back());
}

static void findSteppedVariables(Body &B) {
  for (const Reference &R : B.References) {
    const Loop *L = B.Loops.getLoopFor(R.At->getParent());
    if (!isa<StoreInst>(R.At) || !L || !L->getLoopLatch())
      continue;
    const PHINode *Phi = steppedFrom(R.At->getOperand(0), *L);
    if (!Phi || Phi->getIncomingValueForBlock(L->getLoopLatch()) != R.At->getOperand(0) ||
        R.Updates != Combiner::Sum)
      continue;
    const auto *Test =
        testOf(*L) ? dyn_cast<ICmpInst>(testOf(*L)->getTerminator()->getOperand(0)) : nullptr;
    bool Counts =
        Test && any_of(Test->operands(), [&](Value *V) { return steppedFrom(V, *L) == Phi; });
    B.Stepped[{L, R.Pointer->get()}] = Counts ? Peg::Role::Counter : Peg::Role::Induction;
  }
}

static bool isFixedParameter(const Value *Storage) {
  return isa<AllocaInst>(Storage) && all_of(Storage->users(), [](const User *U) {
           return isa<LoadInst>(U) || (isa<StoreInst>(U) && isa<Argument>(U->getOperand(0)) &&
                                       cast<Instruction>(U)->getParent()->isEntryBlock());
         });
}

static void markImplied(Body &B) {
  DenseMap<const Value *, bool> Fixed;
  for (Reference &R : B.References) {
    if (!R.Pointer)
      continue;
    auto [Known, IsNew] = Fixed.try_emplace(R.Pointer->get());
    if (IsNew)
      Known->second = isFixedParameter(R.Pointer->get());
    R.Implied = Known->second;
    if (isa<LoadInst>(R.At) && R.Updates == Combiner::None)
      for (const Loop *L = B.Loops.getLoopFor(R.At->getParent()); L; L = L->getParentLoop())
        if (auto Found = B.Stepped.find({L, R.Pointer->get()}); Found != B.Stepped.end())
          R.Implied |= Found->second == Peg::Role::Counter;
  }
}

std::unique_ptr<Body> readBody(Function &F) {
  auto B = std::make_unique<Body>();
  B->F = &F;
  readDeclarations(*B);
  dropAbnormalPaths(F);
  inlineAccessors(F);
  B->Dominators.recalculate(F);
  B->Loops.analyze(B->Dominators);
  demoteRegisters(*B);
  orderBlocks(*B);
  cutIntoUnits(*B);
  markUpdates(*B);
  followVariables(*B);
  findSteppedVariables(*B);
  markImplied(*B);
  return B;
}

} // namespace pcc::peg
