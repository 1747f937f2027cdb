#pragma once

#include "Ordered/Estimate.h"

namespace pcc::ordered {

struct Judgement {
  llvm::json::Object Record;              ///< As irgraph/facts reads it.
  std::unique_ptr<Slices> Loop = nullptr; ///< Null unless it is to get threads.
  double Cycles = 0;
  bool MayOverflow = false;
};

/// With `Insists`, any loop is accepted that leaves the body something to do.
Judgement judge(HotPaths &Paths, const llvm::Loop &Source, bool Predicts, bool Insists);

} // namespace pcc::ordered
