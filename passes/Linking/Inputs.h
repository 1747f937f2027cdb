/// The objects that a link reads, and which of them the linker will probably use.
#pragma once

#include "Records/Record.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ELFObjectFile.h"

namespace pcc::linking {

/// An object or an archive on the linker's command line.
struct Input {
  std::string Path;
  bool IsWhole; ///< All members are linked, as under `--whole-archive`.
};

/// An object, which may be a member of an archive.
struct File {
  size_t Input;
  llvm::MemoryBufferRef Bytes;
  std::unique_ptr<llvm::object::ObjectFile> Elf = nullptr; ///< Null for anything else.
  std::optional<Record> Recorded = std::nullopt;
  bool IsLoaded = false;
  std::string Replacement = ""; ///< What to link in its place, if not empty.
};

struct Definer {
  File *In;
  bool IsWeak;
};

class Inputs {
public:
  /// Throws if a file cannot be read.
  explicit Inputs(llvm::ArrayRef<Input> Given);

  /// In the order of the link, but with the loaded and the strong first.
  llvm::ArrayRef<Definer> definersOf(llvm::StringRef Symbol) const;
  /// Whether a file that is not among the `Files` may define it.
  bool mayHaveOtherDefiner(llvm::StringRef Symbol) const {
    return HasBitcode || Unread.contains(Symbol);
  }
  /// The bytes of each input that has a file with a replacement.
  std::map<size_t, std::string> substitutes() const;

  std::deque<File> Files;

private:
  void addArchive(size_t Number, llvm::MemoryBufferRef Bytes, bool IsWhole);
  void add(File &New);
  void load(File &Needed);

  std::vector<std::unique_ptr<llvm::MemoryBuffer>> Buffers;
  std::map<size_t, std::unique_ptr<llvm::object::Archive>> Archives;
  llvm::StringMap<llvm::SmallVector<Definer, 1>> Definers;
  llvm::StringSet<> Unread; ///< What the archives without records define.
  bool HasBitcode = false;
};

template <typename Result> Result orThrow(llvm::Expected<Result> Maybe) {
  if (!Maybe)
    throw std::runtime_error(toString(Maybe.takeError()));
  return std::move(*Maybe);
}

inline void orThrow(llvm::Error Maybe) {
  if (Maybe)
    throw std::runtime_error(toString(std::move(Maybe)));
}

/// Calls `Visit` with the name and the `SymbolRef` flags of each global symbol.
void forEachGlobal(const llvm::object::ObjectFile &Elf,
                   llvm::function_ref<void(llvm::StringRef, uint32_t)> Visit);

} // namespace pcc::linking
