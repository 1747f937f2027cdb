/// Functions of the C and C++ libraries whose accesses only running them tells.
#pragma once

#include "IRUtils.h"

namespace pcc::ordered {

/// The bodies of cpp/models, which stages hold in place of the libraries' own.
class Models {
public:
  /// Null unless the call is to the library's function.
  llvm::Function *find(const llvm::CallBase &Call);
  /// Null if that function has no model.
  llvm::Function *find(llvm::StringRef Symbol, llvm::LLVMContext &Context);
  bool holds(const llvm::GlobalValue &Any) const { return Any.getParent() == Bodies.get(); }

private:
  std::unique_ptr<llvm::Module> Bodies;
};

/// With this in front of a name, a model calls the library's function on memory in the arena.
constexpr llvm::StringLiteral RealPrefix = "pcc.real.";

/// The run-time library checks whose these are, all at once.
bool isAllocator(llvm::StringRef Symbol);

/// The bytes behind its argument, if I calls a library function whose whole state is there: one of
/// the C library's generators, or libstdc++'s choice of a hash table's size. Otherwise 0.
uint64_t bytesOfState(const llvm::Instruction &I);

} // namespace pcc::ordered
