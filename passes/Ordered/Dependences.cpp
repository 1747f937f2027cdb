#include "Ordered/Dependences.h"
#include "Ordered/Markers.h"

using namespace llvm;

namespace pcc::ordered {

bool mayBeSkipped(const Value &V) {
  const auto *I = dyn_cast<Instruction>(&V);
  const auto *Call = dyn_cast<IntrinsicInst>(&V);
  return I && I->hasOneUse() && isa<SelectInst>(I->user_back()) &&
         (I->getOpcode() == Instruction::FDiv ||
          (Call && Call->getIntrinsicID() == Intrinsic::sqrt));
}

Dependences::Dependences(const Iteration &Copy, Analyses &Known, const Locals &Own)
    : Copy(&Copy), Own(&Own), Header(Known.top().getHeader()) {
  for (BasicBlock *Block : ReversePostOrderTraversal(&Copy.code())) {
    for (Instruction &I : *Block) {
      Numbers[&I] = All.size();
      All.push_back(&I);
      for (const Reach &Each : reachOf(Copy, I))
        if (Each.Writes && Own.holds(Each.Pointer))
          LocalWrites[Own.familyOf(Each.Pointer)].push_back(&I);
    }
    if (Block == Known.top().getLoopLatch())
      continue;
    const DomTreeNode *Meet = Known.PostDominators.getNode(Block)->getIDom();
    for (BasicBlock *Next : successors(Block))
      for (const DomTreeNode *Node = Known.PostDominators.getNode(Next); Node != Meet;
           Node = Node->getIDom())
        Control[Node->getBlock()].push_back(Block->getTerminator());
  }
  Before.resize(All.size());
  After.resize(All.size());
  for (Instruction *I : All) {
    if (isCallTo(*I, More))
      continue;
    for (Value *Operand : I->operands())
      if (isa<Instruction>(Operand))
        add(Operand, I);
    for (Instruction *Branch : branchesFor(*I))
      add(Branch, I);
    for (Instruction *Write : writesFor(*I))
      add(Write, I);
    if (mayBeSkipped(*I))
      add(I->user_back(), I);
  }
}

ArrayRef<Instruction *> Dependences::controlOf(const BasicBlock *Block) const {
  auto Found = Control.find(Block);
  return Found == Control.end() ? ArrayRef<Instruction *>() : Found->second;
}

SmallVector<Instruction *> Dependences::branchesFor(const Instruction &I) const {
  SmallVector<Instruction *> Branches(controlOf(I.getParent()));
  if (const auto *Merge = dyn_cast<PHINode>(&I); Merge && I.getParent() != Header)
    for (BasicBlock *From : Merge->blocks()) {
      append_range(Branches, controlOf(From));
      if (From->getTerminator()->getNumSuccessors() > 1)
        Branches.push_back(From->getTerminator());
    }
  return Branches;
}

SmallVector<Instruction *> Dependences::writesFor(Instruction &I) const {
  SmallVector<Instruction *> Writes;
  for (const Reach &Each : reachOf(*Copy, I))
    if (!Each.Writes && Own->holds(Each.Pointer))
      append_range(Writes, LocalWrites.lookup(Own->familyOf(Each.Pointer)));
  return Writes;
}

void Dependences::add(const Value *First, const Value *Then) {
  Before[numberOf(Then)].push_back(numberOf(First));
  After[numberOf(First)].push_back(numberOf(Then));
}

void Dependences::tie(ArrayRef<Instruction *> Members) {
  for (Instruction *Member : Members) {
    add(Member, Members.front());
    add(Members.front(), Member);
  }
}

BitVector Dependences::closure(BitVector Set, const Edges &Next) {
  SmallVector<unsigned> Pending(Set.set_bits());
  while (!Pending.empty())
    for (unsigned Each : Next[Pending.pop_back_val()])
      if (!Set.test(Each)) {
        Set.set(Each);
        Pending.push_back(Each);
      }
  return Set;
}

} // namespace pcc::ordered
