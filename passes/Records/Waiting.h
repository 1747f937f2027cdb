/// A loop *waits* for the link if it may call another file. A record lists the places of those.
#pragma once

#include "Algorithms.h"

namespace pcc {

/// Visits each copy of the loops that start at these places, from the outside in.
inline void
forEachLoopAmong(llvm::Module &M, const std::set<LineAndColumn> &Places,
                 llvm::function_ref<void(const llvm::Loop &, const llvm::DILocation &)> Visit) {
  using namespace llvm;
  auto IsWanted = [&](const DILocation &At) { return isAmong(&At, Places); };
  for (Function &F : M) {
    if (F.isDeclarationForLinker() || !holdsLoopAt(F, IsWanted))
      continue;
    LoopInfo Loops{DominatorTree(F)};
    for (const Loop *L : Loops.getLoopsInPreorder())
      for (const DILocation *Start : placesOf(*L))
        if (IsWanted(*Start))
          Visit(*L, *Start);
  }
}

} // namespace pcc
