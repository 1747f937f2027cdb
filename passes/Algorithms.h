/// The loop of a standard algorithm, such as `std::transform`, is known by the place of its call.
#pragma once

#include "Places.h"

namespace pcc {

using PlaceList = llvm::SmallVector<const llvm::DILocation *, 1>;

/// The end of the path of one of libstdc++'s or libc++'s headers. Empty for any other file.
inline llvm::StringRef libraryHeader(llvm::StringRef Path) {
  return Path.substr(std::min(Path.rfind("/c++/"), Path.rfind("/g++-v")));
}

/// Whether it lies in one of the library's headers for <algorithm> or <numeric>.
inline bool isInAlgorithm(const llvm::DILocation &Place) {
  llvm::StringRef Header = libraryHeader(Place.getFilename());
  return Header.contains("algo") || Header.contains("numeric") || Header.ends_with("ranges_util.h");
}

/// Follows the algorithms' frames outwards: through inlined calls, and then through real ones.
inline void addOutermostCalls(const llvm::DILocation *At, const llvm::Function &Holder,
                              llvm::SmallPtrSetImpl<const llvm::Function *> &Seen,
                              PlaceList &Found) {
  while (At && isInAlgorithm(*At))
    At = At->getInlinedAt();
  if (At)
    Found.push_back(At);
  else if (Seen.insert(&Holder).second)
    for (const llvm::User *U : Holder.users())
      if (const auto *Call = llvm::dyn_cast<llvm::CallBase>(U); Call && Call->getDebugLoc())
        addOutermostCalls(Call->getDebugLoc(), *Call->getFunction(), Seen, Found);
}

/// The places that stand for a loop of `Holder` which starts at `Start`, if that is not null.
/// There are several only if calls share a copy of an algorithm.
inline PlaceList placesOf(const llvm::DILocation *Start, const llvm::Function &Holder) {
  PlaceList Found;
  if (llvm::SmallPtrSet<const llvm::Function *, 4> Seen; Start)
    addOutermostCalls(Start, Holder, Seen, Found);
  return Found;
}

inline PlaceList placesOf(const llvm::Loop &L) {
  const llvm::DILocation *Start = startOf(L);
  // Where the optimiser has copied a first test of the body, the branch back has no place.
  for (const llvm::BasicBlock *Latch : llvm::predecessors(L.getHeader()))
    if (const auto *Before = Latch->getSinglePredecessor();
        !Start && Before && L.contains(Latch) && L.isLoopExiting(Before) &&
        llvm::none_of(L, [&](const llvm::Loop *Inner) { return Inner->contains(Before); }))
      Start = startOf(*Before->getTerminator());
  return placesOf(Start, *L.getHeader()->getParent());
}

/// Whether one of the function's loops has a wanted place. It needs no analysis of the function.
inline bool holdsLoopAt(const llvm::Function &F,
                        llvm::function_ref<bool(const llvm::DILocation &)> Wanted) {
  return llvm::any_of(F, [&](const llvm::BasicBlock &Block) {
    PlaceList Own = placesOf(startOf(*Block.getTerminator()), F);
    return llvm::any_of(llvm::make_pointee_range(Own), Wanted);
  });
}

} // namespace pcc
