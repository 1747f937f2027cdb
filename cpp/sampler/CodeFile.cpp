#include "CodeFile.h"

using namespace llvm;

namespace pcc::sampler {
namespace {

constexpr unsigned SectionBits = 32;

struct Layout : LoadedObjectInfoHelper<Layout> {
  uint64_t getSectionLoadAddress(const object::SectionRef &Section) const override {
    bool IsMoved = Section.getObject()->isRelocatableObject() && Section.isText();
    return IsMoved ? Section.getIndex() << SectionBits : 0;
  }
};

} // namespace

CodeFile::CodeFile(const std::string &Path) {
  auto Read = expectedToOptional(object::ObjectFile::createObjectFile(Path));
  if (!Read || !Read->getBinary()->isELF())
    return;
  Opened = std::move(*Read);
  const auto &File = cast<object::ELFObjectFileBase>(*Opened.getBinary());
  for (const auto &Table : {File.symbols(), File.getDynamicSymbolIterators()})
    for (object::ELFSymbolRef Each : Table) {
      StringRef Name = expectedToOptional(Each.getName()).value_or("");
      if (Each.getELFType() == ELF::STT_FILE)
        Sources.push_back(Name);
      auto Section = expectedToOptional(Each.getSection()).value_or(File.section_end());
      if (Each.getELFType() != ELF::STT_FUNC || !Each.getSize() || Section == File.section_end())
        continue;
      uint64_t Address = expectedToOptional(Each.getAddress()).value_or(0);
      // A linker lists hidden symbols among the local ones.
      bool IsLocal = Each.getBinding() == ELF::STB_LOCAL && !Each.getOther() && !Sources.empty();
      Functions.push_back({Address + Layout().getSectionLoadAddress(*Section), Each.getSize(), Name,
                           IsLocal ? Sources.back() : "", Each.getBinding() == ELF::STB_WEAK});
    }
}

DIInliningInfo CodeFile::placesAt(uint64_t Address) {
  constexpr uint64_t FurthestBack = 512;
  const object::ObjectFile *File = Opened.getBinary();
  if (!File)
    return {};
  if (Layout Sections; !Context)
    Context = DWARFContext::create(*File, DWARFContext::ProcessDebugRelocations::Process, &Sections,
                                   "", consumeError, consumeError);
  uint64_t Section =
      File->isRelocatableObject() ? Address >> SectionBits : object::SectionedAddress::UndefSection;
  DILineInfoSpecifier Wanted(DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath);
  // The optimiser gives line 0 to code that it made or merged, which is nearly always part of the
  // same loop as the code before it.
  for (uint64_t Back = 0; Back < FurthestBack; ++Back) {
    DIInliningInfo Chain = Context->getInliningInfoForAddress({Address - Back, Section}, Wanted);
    if (!Chain.getNumberOfFrames() || Chain.getFrame(0).Line)
      return Chain;
  }
  return {};
}

} // namespace pcc::sampler
