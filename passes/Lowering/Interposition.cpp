#include "Effects/Library.h"
#include "Lowering/Lowering.h"

using namespace llvm;
using namespace pcc;

static constexpr StringLiteral InlineDefinition = "pcc-inline-definition";

PreservedAnalyses MarkInlineDefinitionsPass::run(Module &M, ModuleAnalysisManager &) {
  if (M.getFunction("__pcc_open"))
    for (Function &F : M)
      if (F.hasAvailableExternallyLinkage() && isReplaceable(F))
        F.addFnAttr(InlineDefinition);
  return PreservedAnalyses::all();
}

static bool isInlineDefinition(const GlobalValue *Callee) {
  return isa<Function>(Callee) && cast<Function>(Callee)->hasFnAttribute(InlineDefinition);
}

/// The last call of `__pcc_open` on each path to the fork.
SmallVector<CallBase *> pcc::opensBefore(CallBase &Fork) {
  SmallVector<CallBase *> Opens;
  SetVector<Instruction *> Seen;
  Seen.insert(&Fork);
  for (unsigned Index = 0; Index < Seen.size(); ++Index) {
    Instruction *I = Seen[Index];
    if (isCallTo(*I, "__pcc_open"))
      Opens.push_back(cast<CallBase>(I));
    else if (I->getPrevNode())
      Seen.insert(I->getPrevNode());
    else
      for (BasicBlock *Before : predecessors(I->getParent()))
        Seen.insert(Before->getTerminator());
  }
  return Opens;
}

void pcc::addToFlags(CallBase &Fork, uint64_t Bits) {
  constexpr unsigned FlagsOperand = 3; // of __pcc_open(site, trips, work, flags)
  for (CallBase *Open : opensBefore(Fork))
    Open->setArgOperand(FlagsOperand,
                        IRBuilder<>(Open).CreateOr(Open->getArgOperand(FlagsOperand), Bits));
}

/// A name for this file's definition that no linker can bind to another.
static Constant *localName(GlobalValue &Callee) {
  std::string Name = (Callee.getName() + ".pcc.own").str();
  GlobalAlias *Known = Callee.getParent()->getNamedAlias(Name);
  return Known ? Known
               : GlobalAlias::create(GlobalValue::InternalLinkage, Name, Callee.getAliaseeObject());
}

static void guard(CallBase &Open, ArrayRef<GlobalValue *> Callees) {
  IRBuilder<> Builder(&Open);
  Value *AreOwn = Builder.getInt1(none_of(Callees, isInlineDefinition));
  for (GlobalValue *Callee : Callees)
    if (!isInlineDefinition(Callee))
      AreOwn = Builder.CreateAnd(Builder.CreateICmpEQ(Callee, localName(*Callee)), AreOwn);
  BasicBlock *Test = Open.getParent();
  Instruction *Then = SplitBlockAndInsertIfThen(AreOwn, &Open, /*Unreachable=*/false);
  PHINode *Run = PHINode::Create(Open.getType(), 2, "", Open.getIterator());
  Open.replaceAllUsesWith(Run);
  Open.moveBefore(Then->getIterator());
  Run->addIncoming(&Open, Then->getParent());
  Run->addIncoming(Constant::getNullValue(Open.getType()), Test);
}

PreservedAnalyses GuardInterpositionPass::run(Module &M, ModuleAnalysisManager &) {
  MapVector<CallBase *, SetVector<GlobalValue *>> Doubts;
  for (Function &Region : M)
    for (CallBase *Fork : forksOf(Region)) {
      SetVector<GlobalValue *> Callees = reachedFrom(Region);
      Callees.remove_if([](GlobalValue *Callee) {
        return !isReplaceable(*Callee) && !isInlineDefinition(Callee);
      });
      if (!Callees.empty())
        for (CallBase *Open : opensBefore(*Fork))
          Doubts[Open].insert_range(Callees);
    }
  for (auto &[Open, Callees] : Doubts)
    guard(*Open, Callees.getArrayRef());
  return Doubts.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}
