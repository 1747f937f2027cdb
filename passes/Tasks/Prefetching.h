/// Prefetches what a recursion's next calls will read.
#pragma once

namespace pcc::tasks {

/// If a loop of recursive calls advances a pointer by a variable stride, as a transform's
/// decimation does, each scattered read through it prefetches for the calls that follow. The tests
/// in a copy put such reads so far apart that the processor would not overlap their cache misses.
void prefetchForSiblings(llvm::Function &Leaf);

} // namespace pcc::tasks
