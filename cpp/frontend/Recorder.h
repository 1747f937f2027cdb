/// Has the user's own compile put a record into its object: see passes/Records/Record.h.
#pragma once

#include "clang/Frontend/CompilerInstance.h"

namespace llvm {
class PassBuilder;
class TargetMachine;
} // namespace llvm

namespace pcc {

/// Call before any code is generated. Returns false if this compile can have no record: its IR is
/// not final when the record is made, or ordered loops are not for such a build. If `Folder` is not
/// empty, it gets a copy of the object, named by a digest of the source's name.
bool prepareRecord(clang::CompilerInstance &CI, llvm::StringRef Folder);

/// The terms of passes/Lowering/OrderLoops.h for a listing of loops, with no plans.
llvm::json::Object recordTerms(const llvm::json::Object &Listing, bool Forced);
void setRecordTerms(llvm::StringRef Text);

void registerRecordPasses(llvm::PassBuilder &Builder);
/// Returns false if clang is to generate the code.
bool writeRecorded(llvm::Module &M, llvm::TargetMachine &Target, llvm::CodeGenFileType Kind,
                   llvm::raw_ostream &Out);

} // namespace pcc
