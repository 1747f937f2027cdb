/// Output through libstdc++'s `std::ostream`.
#pragma once

namespace pcc::ordered {

/// Whether it calls a function that only writes to its first argument, a stream, and returns that.
bool isInsertion(const llvm::CallBase &Call);

/// Keeps the bytes that such a call reads. Returns the call that now stands in its place.
llvm::CallInst &prepareInsertion(llvm::CallInst &Call);

} // namespace pcc::ordered
