#pragma once

#include "Ordered/Staging.h"

namespace pcc::ordered {

/// The run-time checks on which running ahead depends: pcc_ordered.h says what each part means.
///
/// Promises: any two accesses that could leave their serial order, one of them a write, are proved
///           apart, or share a window, or their tracks are a pair.
struct Tracks {
  /// `Runs` says whether some stage performs an access.
  Tracks(const Iteration &Copy, const Memory &Shared, const Staging &Stages,
         const Dependences &Needs, bool SetsErrno, llvm::function_ref<bool(const Access &)> Runs);

  std::vector<__pcc_track> All;
  std::vector<__pcc_pair> Pairs;
  llvm::MapVector<const Access *, unsigned> Numbers; ///< Of the accesses that have a track.
  llvm::DenseMap<const Access *, unsigned> Windows;
  unsigned WindowCount = 0;
};

} // namespace pcc::ordered
