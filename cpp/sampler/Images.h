/// The executables and libraries of a sampled process, as far as unwinding needs them.
#pragma once

#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/DebugInfo/DWARF/DWARFDebugFrame.h"
#include "llvm/Object/ELFObjectFile.h"

#include <unordered_map>

namespace pcc::sampler {

/// One file of code. Its addresses are those of the link, before any relocation.
class Image {
public:
  /// A file that cannot be read has no rules, and its offsets serve as addresses.
  Image(std::string Path, uint64_t MappedSize);

  uint64_t addressAt(uint64_t FileOffset) const;
  /// How to find the caller's registers, by `.eh_frame`. Null if that does not say.
  const llvm::dwarf::UnwindRow *ruleAt(uint64_t Address);

  const std::string Path;

private:
  std::unique_ptr<llvm::MemoryBuffer> Bytes;
  std::optional<llvm::object::ELF64LEObjectFile> Object;
  std::unique_ptr<llvm::DWARFContext> Context;
  std::map<uint64_t, const llvm::dwarf::FDE *> Functions;
  std::unordered_map<const llvm::dwarf::FDE *, std::vector<llvm::dwarf::UnwindRow>> Rules;
};

using Images = std::map<std::string, Image>;

struct Frame {
  Image *File;
  uint64_t Address;
  auto operator<=>(const Frame &) const = default;
};

/// Where a process has its code.
class AddressSpace {
public:
  /// Reads the mappings again if none holds the address.
  std::optional<Frame> find(uint64_t Address, pid_t Thread, Images &Known);

private:
  struct Mapping {
    uint64_t Start, Offset;
    Image *File;
  };
  void read(pid_t Thread, Images &Known);
  std::map<uint64_t, Mapping> ByEnd;
};

} // namespace pcc::sampler
