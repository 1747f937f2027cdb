#include "Linking/Inputs.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ArchiveWriter.h"

using namespace llvm;
using namespace llvm::object;

namespace pcc::linking {

void forEachGlobal(const ObjectFile &Elf, function_ref<void(StringRef, uint32_t)> Visit) {
  for (SymbolRef Symbol : Elf.symbols())
    if (uint32_t Flags = orThrow(Symbol.getFlags()); Flags & SymbolRef::SF_Global)
      Visit(orThrow(Symbol.getName()), Flags);
}

void Inputs::add(File &New) {
  file_magic Kind = identify_magic(New.Bytes.getBuffer());
  HasBitcode |= Kind == file_magic::bitcode;
  if (Kind != file_magic::elf_relocatable)
    return;
  New.Elf = orThrow(ObjectFile::createELFObjectFile(New.Bytes));
  for (SectionRef Section : New.Elf->sections())
    if (orThrow(Section.getName()) == RecordSection)
      New.Recorded = Record::read(New.Bytes.getBuffer(), orThrow(Section.getContents()));
  forEachGlobal(*New.Elf, [&](StringRef Name, uint32_t Flags) {
    if (!(Flags & SymbolRef::SF_Undefined))
      Definers[Name].push_back({&New, bool(Flags & SymbolRef::SF_Weak)});
  });
}

void Inputs::addArchive(size_t Number, MemoryBufferRef Bytes, bool IsWhole) {
  Archive &Whole = *(Archives[Number] = orThrow(Archive::create(Bytes)));
  if (!Whole.isThin() && !mayHoldRecord(Bytes.getBuffer()) && Whole.hasSymbolTable()) {
    for (const Archive::Symbol &Each : Whole.symbols())
      Unread.insert(Each.getName());
    return;
  }
  Error Damage = Error::success();
  for (const Archive::Child &Member : Whole.children(Damage))
    add(Files.emplace_back(
        File{.Input = Number, .Bytes = orThrow(Member.getMemoryBufferRef()), .IsLoaded = IsWhole}));
  orThrow(std::move(Damage));
}

/// As if all archives were one group. The stages check at run time what that may get wrong.
void Inputs::load(File &Needed) {
  for (SmallVector<File *> Pending{&Needed}; !Pending.empty();)
    if (const File *Next = Pending.pop_back_val(); Next->Elf)
      forEachGlobal(*Next->Elf, [&](StringRef Name, uint32_t Flags) {
        ArrayRef<Definer> Known = definersOf(Name);
        if (Flags & SymbolRef::SF_Undefined && !(Flags & SymbolRef::SF_Weak) && !Known.empty() &&
            none_of(Known, [](Definer Each) { return Each.In->IsLoaded; }))
          Pending.emplace_back(Known.front().In)->IsLoaded = true;
      });
}

Inputs::Inputs(ArrayRef<Input> Given) {
  for (auto [Number, Each] : enumerate(Given)) {
    MemoryBufferRef Bytes = *Buffers.emplace_back(orThrow(errorOrToExpected(
        MemoryBuffer::getFile(Each.Path, /*IsText=*/false, /*RequiresNullTerminator=*/false))));
    if (identify_magic(Bytes.getBuffer()) == file_magic::archive)
      addArchive(Number, Bytes, Each.IsWhole);
    else
      add(Files.emplace_back(File{.Input = Number, .Bytes = Bytes, .IsLoaded = true}));
  }
  for (File *First : to_vector(make_pointer_range(
           make_filter_range(Files, [](const File &Each) { return Each.IsLoaded; }))))
    load(*First);
  for (auto &Entry : Definers)
    stable_sort(Entry.second, [](Definer A, Definer B) {
      return std::pair(!A.In->IsLoaded, A.IsWeak) < std::pair(!B.In->IsLoaded, B.IsWeak);
    });
}

ArrayRef<Definer> Inputs::definersOf(StringRef Symbol) const {
  auto Found = Definers.find(Symbol);
  return Found == Definers.end() ? ArrayRef<Definer>() : Found->second;
}

std::map<size_t, std::string> Inputs::substitutes() const {
  std::map<size_t, std::string> Changed;
  for (const File &Each : Files)
    if (!Each.Replacement.empty())
      Changed[Each.Input] = Each.Replacement;
  for (auto &[Number, Bytes] : Changed) {
    if (!Archives.contains(Number))
      continue;
    std::vector<NewArchiveMember> Members;
    for (const File &Each : Files)
      if (Each.Input == Number)
        Members.emplace_back(
            Each.Replacement.empty()
                ? Each.Bytes
                : MemoryBufferRef(Each.Replacement, Each.Bytes.getBufferIdentifier()));
    Bytes = orThrow(writeArchiveToBuffer(Members, SymtabWritingMode::NormalSymtab, Archive::K_GNU,
                                         /*Deterministic=*/true, /*Thin=*/false))
                ->getBuffer();
  }
  return Changed;
}

} // namespace pcc::linking
