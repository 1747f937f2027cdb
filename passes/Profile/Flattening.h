/// Inlines the small functions of C++ libraries into each other, before they are instrumented.
///
/// In unoptimised IR, one operation of Eigen or of the standard library is hundreds of calls, which
/// pass their values through the stack. Recording all that costs a thousand times the operation.
///
/// A *helper* is an inline function or a template that is the system's, or has no loop.
///
/// Promises: each access to memory that outlives a helper's call stays, with its position, unless
/// it
///           only fills a temporary that nothing reads.
/// Never:    changes a function that holds one of the user's loops.
#pragma once

namespace pcc::profile {

/// Those of the functions that may change, callees first.
std::vector<llvm::Function *> helpersOf(llvm::Module &M);

/// For each helper, those that were inlined into it. They hold others in turn.
using Inlined = llvm::DenseMap<const llvm::Function *, llvm::SmallSetVector<llvm::Function *, 4>>;

Inlined flatten(llvm::ArrayRef<llvm::Function *> Helpers);

} // namespace pcc::profile
