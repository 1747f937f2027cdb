/// Functions of the C and C++ libraries whose accesses only running them tells.
#pragma once

#include "IRUtils.h"

namespace pcc::ordered {

/// Bodies that stages hold in place of the libraries' own. They are no part of the program.
class Models {
public:
  /// Null unless the call is to the library's function, and the body would give the same result.
  /// Unoptimised IR does not show how results are used, hence `Predicts`.
  llvm::Function *find(const llvm::CallBase &Call, bool Predicts);

private:
  llvm::StringMap<std::unique_ptr<llvm::Module>> Parsed;
};

/// The bytes behind its argument, if I calls one of the C library's generators whose whole state is
/// there. Otherwise 0.
uint64_t bytesOfSeed(const llvm::Instruction &I);

} // namespace pcc::ordered
