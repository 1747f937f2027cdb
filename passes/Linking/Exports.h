/// An *export* is a hidden symbol that the link adds to an object, for stages in another. It names
/// one definition of that very object, even a static one.
#pragma once

#include "Linking/Inputs.h"

namespace pcc::linking {

struct Location {
  llvm::StringRef Section;
  uint64_t Offset;
};
/// The symbols that can be exported. The empty name stands for the file itself.
llvm::StringMap<Location> exportableIn(const llvm::object::ObjectFile &Elf);

std::string exportName(const Record &Of, llvm::StringRef Symbol);

/// Gives each file the exports that the replacements ask for.
void addExports(Inputs &All);

} // namespace pcc::linking
