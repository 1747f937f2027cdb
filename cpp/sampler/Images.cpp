#include "Images.h"

#include <fstream>
#include <sstream>
#include <sys/auxv.h>

using namespace llvm;

namespace pcc::sampler {

static std::unique_ptr<MemoryBuffer> contentsOf(const std::string &Path, uint64_t MappedSize) {
  // The kernel gives every process the same code for its clocks.
  if (Path == "[vdso]")
    return MemoryBuffer::getMemBufferCopy(
        {std::bit_cast<const char *>(getauxval(AT_SYSINFO_EHDR)), MappedSize});
  auto Read = MemoryBuffer::getFile(Path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  return Read ? std::move(*Read) : nullptr;
}

Image::Image(std::string Path, uint64_t MappedSize)
    : Path(std::move(Path)), Bytes(contentsOf(this->Path, MappedSize)) {
  if (!Bytes || !Bytes->getBuffer().starts_with("\177ELF\2\1"))
    return;
  if (auto Parsed = expectedToOptional(object::ELF64LEObjectFile::create(*Bytes)))
    Object.emplace(std::move(*Parsed));
  else
    return;
  Context = DWARFContext::create(*Object, DWARFContext::ProcessDebugRelocations::Ignore, nullptr,
                                 "", consumeError, consumeError);
  if (auto Table = expectedToOptional(Context->getEHFrame()))
    for (const dwarf::FrameEntry &Entry : **Table)
      if (const auto *Function = dyn_cast<dwarf::FDE>(&Entry))
        Functions[Function->getInitialLocation()] = Function;
}

uint64_t Image::addressAt(uint64_t FileOffset) const {
  if (auto Segments =
          Object ? expectedToOptional(Object->getELFFile().program_headers()) : std::nullopt)
    for (const auto &Each : *Segments)
      if (Each.p_type == PT_LOAD && FileOffset - Each.p_offset < Each.p_filesz)
        return FileOffset - Each.p_offset + Each.p_vaddr;
  return FileOffset;
}

const dwarf::UnwindRow *Image::ruleAt(uint64_t Address) {
  auto Next = Functions.upper_bound(Address);
  if (Next == Functions.begin())
    return nullptr;
  auto [Start, Function] = *std::prev(Next);
  if (Address - Start >= Function->getAddressRange())
    return nullptr;
  auto [Known, IsNew] = Rules.try_emplace(Function);
  std::vector<dwarf::UnwindRow> &Rows = Known->second;
  if (auto Table = IsNew ? expectedToOptional(dwarf::createUnwindTable(Function)) : std::nullopt)
    Rows.assign(Table->begin(), Table->end());
  auto Later = partition_point(Rows, [&](const auto &Row) { return Row.getAddress() <= Address; });
  return Later == Rows.begin() ? nullptr : &*std::prev(Later);
}

void AddressSpace::read(pid_t Thread, Images &Known) {
  ByEnd.clear();
  std::ifstream List("/proc/" + std::to_string(Thread) + "/maps");
  for (std::string Line; std::getline(List, Line);) {
    std::istringstream Fields(Line);
    uint64_t Start = 0, End = 0, Offset = 0;
    std::string Rights, Ignored, Path;
    (Fields >> std::hex >> Start).ignore() >> End >> Rights >> Offset >> Ignored >> Ignored;
    std::getline(Fields >> std::ws, Path);
    if (StringRef(Rights).contains('x'))
      ByEnd[End] = {Start, Offset, &Known.try_emplace(Path, Path, End - Start).first->second};
  }
}

std::optional<Frame> AddressSpace::find(uint64_t Address, pid_t Thread, Images &Known) {
  for (bool IsFresh : {false, true}) {
    if (IsFresh)
      read(Thread, Known);
    if (auto Found = ByEnd.upper_bound(Address);
        Found != ByEnd.end() && Found->second.Start <= Address) {
      auto [Start, Offset, File] = Found->second;
      return Frame{File, File->addressAt(Address - Start + Offset)};
    }
  }
  return std::nullopt;
}

} // namespace pcc::sampler
