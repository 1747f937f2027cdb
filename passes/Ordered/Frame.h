#pragma once

#include "Ordered/Slices.h"

namespace pcc::ordered {

/// Where the host and the stages keep a loop's inputs. Each stage's carried values lie apart from
/// the rest, so that no cache line is written by two threads.
struct Frame {
  explicit Frame(const Slices &Loop);

  llvm::MapVector<const Input *, uint64_t> Offsets;
  uint64_t HeadOffset = 0, HeadSize = 0, Size = sizeof(__pcc_entry);
};

} // namespace pcc::ordered
