/// A *record* is the section of an object that lets a link thread loops across files. It holds the
/// object's optimised IR, and what is needed to generate code from that again. Linkers drop it.
/// docs/internals/linking.md gives the format.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/Target/TargetMachine.h"

namespace pcc {

constexpr llvm::StringLiteral RecordSection = ".pcc.record";

struct Record {
  std::string Digest; ///< Of the whole object, in hexadecimal.
  llvm::json::Object Header;
  llvm::StringRef Packed;

  /// Nothing unless this version of pcc wrote the section, and the object has not changed since.
  static std::optional<Record> read(llvm::StringRef Object, llvm::StringRef Section);
  llvm::Expected<llvm::SmallVector<uint8_t, 0>> bitcode() const;
};

/// Whether text at file level may rename or define symbols behind the IR's back, which rules a
/// record out. `<iostream>` only declares one.
bool hasOwnAssembly(const llvm::Module &M);

/// Whether any object in these bytes may have a record.
bool mayHoldRecord(llvm::StringRef Bytes);

/// The module's object file, with a record of the bitcode.
llvm::SmallString<0> emitWithRecord(llvm::Module &M, llvm::TargetMachine &Target,
                                    llvm::json::Object Header, llvm::StringRef Bitcode);

} // namespace pcc
