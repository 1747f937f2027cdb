/// Makes the record of a compile, in two steps: before ordered loops get their stages, and when
/// clang is about to generate code.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"
#include "llvm/Target/TargetMachine.h"

namespace pcc {

/// `Terms` are those of passes/Lowering/OrderLoops.h. Of their `waiting` loops, the record keeps
/// those that may call another file.
///
/// Never: changes the module.
void startRecord(llvm::Module &M, llvm::json::Object Terms);

/// The object file with its record. Nothing if none was started, or clang must generate this code.
std::optional<llvm::SmallString<0>> finishRecord(llvm::Module &M, llvm::TargetMachine &Target,
                                                 llvm::CodeGenFileType Kind);

} // namespace pcc
