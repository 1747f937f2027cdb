/// A loop *waits* for the link if it may call another file. A record lists the places of those.
#pragma once

#include "Places.h"

namespace pcc {

/// Visits each copy of the loops that start at these places, from the outside in.
inline void
forEachLoopAmong(llvm::Module &M, const std::set<LineAndColumn> &Places,
                 llvm::function_ref<void(const llvm::Loop &, const llvm::DILocation &)> Visit) {
  using namespace llvm;
  for (Function &F : M) {
    if (F.isDeclarationForLinker() || none_of(F, [&](const BasicBlock &Block) {
          return isAmong(startOf(*Block.getTerminator()), Places);
        }))
      continue;
    LoopInfo Loops{DominatorTree(F)};
    for (const Loop *L : Loops.getLoopsInPreorder())
      if (const DILocation *Start = startOf(*L); isAmong(Start, Places))
        Visit(*L, *Start);
  }
}

} // namespace pcc
