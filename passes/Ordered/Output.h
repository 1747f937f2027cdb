/// The library calls that the output stage may hold.
#pragma once

namespace pcc::ordered {

/// Whether all that the call does is to write to a stream, and read what its arguments point to.
bool isOutput(const llvm::CallBase &Call);

/// Makes such a call fit to run after later iterations have: the bytes that it reads are kept where
/// it stands, and the iteration leaves unless the stream is a plain file.
void prepareOutput(llvm::CallInst &Call);

} // namespace pcc::ordered
