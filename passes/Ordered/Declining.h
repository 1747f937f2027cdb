/// A threaded loop inside a copy finds the workers taken, so only its original is copied.
#pragma once

namespace pcc::ordered {

/// Whether it reads or writes the run-time library's state, or only reports to that.
bool keepsBooks(const llvm::Instruction &I);

/// Whether it is a part of the tests in front of a threaded loop, which then decide nothing.
bool isIdleTest(const llvm::Instruction &I);

/// What the instruction yields while another loop has the workers. Null unless it asks for them.
llvm::Constant *resultIfDeclined(const llvm::Instruction &I);

/// Whether the edge is taken only by a loop that has been granted the workers.
bool needsWorkers(const llvm::BasicBlock &From, const llvm::BasicBlock &To);

} // namespace pcc::ordered
