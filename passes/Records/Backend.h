/// Generates code as clang does, at a compile and again at a link.
#pragma once

#include "llvm/Target/TargetMachine.h"

namespace pcc {

/// What clang has set, as plain numbers and names. Nothing if a setting names a file.
std::optional<llvm::json::Object> describeBackend(const llvm::TargetMachine &Target);
llvm::Expected<std::unique_ptr<llvm::TargetMachine>> makeBackend(const llvm::json::Object &Settings,
                                                                 const llvm::Module &M);
/// The settings that bear on rounding, for comparison.
std::string arithmeticOf(const llvm::json::Object &Settings);

/// Drops positions that neither debug information, a file of remarks nor a profile needs. They
/// would only slow the code generator.
void dropSparePlaces(llvm::Module &M);

llvm::SmallString<0> emitObject(llvm::Module &M, llvm::TargetMachine &Target);

} // namespace pcc
