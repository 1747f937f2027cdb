/// The functions and source positions of a program, a library or an object.
#pragma once

#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/Object/ELFObjectFile.h"

namespace pcc::sampler {

struct Symbol {
  uint64_t Address, Size;
  llvm::StringRef Name;
  llvm::StringRef Source; ///< Of a local symbol: the base name of its source.
  bool IsWeak;
};

/// An object's sections all start at 0, so each is given addresses of its own.
class CodeFile {
public:
  /// A file that is missing or is no ELF file has nothing in it.
  explicit CodeFile(const std::string &Path);

  /// From the innermost inlined function outwards. Empty without debug information.
  llvm::DIInliningInfo placesAt(uint64_t Address);

  std::vector<llvm::StringRef> Sources; ///< Base names, as the symbol table has them.
  std::vector<Symbol> Functions;

private:
  llvm::object::OwningBinary<llvm::object::ObjectFile> Opened;
  std::unique_ptr<llvm::DWARFContext> Context;
};

} // namespace pcc::sampler
