#include "Linking/Exports.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"

using namespace llvm;
using namespace llvm::object;

namespace pcc::linking {

constexpr StringLiteral Prefix = "__pcc_of.";

std::string exportName(const Record &Of, StringRef Symbol) {
  return (Prefix + Of.Digest + "." + Symbol).str();
}

StringMap<Location> exportableIn(const ObjectFile &Elf) {
  // A new symbol finds its section by name. The linker may drop that of an inline function.
  StringMap<unsigned> Namesakes;
  for (SectionRef Section : Elf.sections())
    ++Namesakes[orThrow(Section.getName())];
  StringMap<Location> Places{{"", {".text", 0}}};
  for (SymbolRef Symbol : Elf.symbols()) {
    section_iterator Section = orThrow(Symbol.getSection());
    if (Section == Elf.section_end() ||
        !is_contained({ELF::STT_FUNC, ELF::STT_OBJECT}, ELFSymbolRef(Symbol).getELFType()))
      continue;
    StringRef Name = orThrow(Section->getName());
    if (Namesakes[Name] == 1 && !(ELFSectionRef(*Section).getFlags() & ELF::SHF_GROUP))
      Places.try_emplace(orThrow(Symbol.getName()), Location{Name, orThrow(Symbol.getValue())});
  }
  return Places;
}

static std::unique_ptr<ObjectFile> present(const File &Of) {
  return orThrow(ObjectFile::createELFObjectFile(
      Of.Replacement.empty() ? Of.Bytes : MemoryBufferRef(Of.Replacement, "")));
}

static std::string withExports(const File &Old, const std::set<std::string> &Names) {
  std::unique_ptr<ObjectFile> Elf = present(Old);
  StringMap<Location> Places = exportableIn(*Elf);
  objcopy::ConfigManager Config;
  for (StringRef Name : Names) {
    auto Found = Places.find(Name.drop_front(Prefix.size()).split('.').second);
    if (Found == Places.end())
      throw std::runtime_error("an object has lost the symbol for " + Name.str());
    Config.Common.SymbolsToAdd.push_back(
        {Name,
         Found->second.Section,
         Found->second.Offset,
         {objcopy::SymbolFlag::Global, objcopy::SymbolFlag::Hidden}});
  }
  std::string Bytes;
  raw_string_ostream Out(Bytes);
  orThrow(objcopy::executeObjcopyOnBinary(Config, *Elf, Out));
  return Bytes;
}

void addExports(Inputs &All) {
  std::map<std::string, std::set<std::string>> ByDigest;
  for (const File &Each : All.Files)
    if (!Each.Replacement.empty())
      forEachGlobal(*present(Each), [&](StringRef Name, uint32_t) {
        if (Name.starts_with(Prefix))
          ByDigest[Name.drop_front(Prefix.size()).split('.').first.str()].insert(Name.str());
      });
  for (File &Each : All.Files)
    if (auto Wanted = Each.Recorded && Each.IsLoaded ? ByDigest.extract(Each.Recorded->Digest)
                                                     : decltype(ByDigest)::node_type())
      Each.Replacement = withExports(Each, Wanted.mapped());
}

} // namespace pcc::linking
