#include "Outline.h"
#include "Legality/Legality.h"

using namespace llvm;

namespace pcc::profile {

Outline::Outline(Function &F) : F(F), Dominators(F), Nest(Dominators) {
  Loops.reserve(Nest.getLoopsInPreorder().size());
  SmallVector<BasicBlock *> Reachable;
  for (BasicBlock &Block : F)
    if (Dominators.isReachableFromEntry(&Block))
      Reachable.push_back(&Block);
  place(Reachable, nullptr, nullptr);
}

void Outline::place(ArrayRef<BasicBlock *> Members, Loop *Level, const SourceLoop *Around) {
  for (BasicBlock *Block : Members) {
    Loop *Child = Nest.getLoopFor(Block);
    if (Child == Level) {
      Blocks.push_back(Block);
      Innermost[Block] = Around;
      continue;
    }
    if (Child->getHeader() != Block || Child->getParentLoop() != Level)
      continue;
    auto Inside = filter_to_vector(Members, [&](BasicBlock *B) { return Child->contains(B); });
    const DILocation *Start = startOf(*Child);
    unsigned Depth = Around ? Around->Depth + 1 : 1;
    if (!Start || Depth > DEEPEST_IN_FUNCTION) {
      place(Inside, Child, Around);
      continue;
    }
    // Clang names the block that follows the condition. A loop with none starts with its body.
    auto *Body = find_if(Inside, [&](BasicBlock *B) {
      return (B->getName().starts_with("for.body") || B->getName().starts_with("while.body")) &&
             Nest.getLoopFor(B) == Child && dominatesLatches(Dominators, B, *Child);
    });
    pcc_range Range{uint32_t(Blocks.size()), uint32_t(Inside.size())};
    Loops.push_back({Child, Start, Body == Inside.end() ? Block : *Body, Depth, Around, Range});
    place(Inside, Child, &Loops.back());
  }
}

bool Outline::runsOnceIn(const SourceLoop &L, const Instruction &I) const {
  return Nest.getLoopFor(I.getParent()) == L.IR &&
         dominatesLatches(Dominators, I.getParent(), *L.IR);
}

} // namespace pcc::profile
