#include "Records/Record.h"
#include "Records/Backend.h"

#include "llvm/Support/Compression.h"
#include "llvm/Support/MD5.h"
#include "llvm/Support/ScopedPrinter.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace pcc {

// irgraph/driver/linking.py looks for the second form.
constexpr StringLiteral Magic = "\177pcc record 1", WithLoops = "\177pcc record 1 with loops";
constexpr size_t DigestSize = 32;

/// Of all but the place where the digest itself is kept.
static std::string digestOf(StringRef Object, size_t Place) {
  XXH128_hash_t Parts[] = {xxh3_128bits(arrayRefFromStringRef(Object.take_front(Place))),
                           xxh3_128bits(arrayRefFromStringRef(Object.substr(Place + DigestSize)))};
  return MD5::hash({reinterpret_cast<const uint8_t *>(Parts), sizeof Parts}).digest().str().str();
}

bool hasOwnAssembly(const Module &M) {
  return any_of(split(M.getModuleInlineAsm(), '\n'), [](StringRef Line) {
    return !Line.empty() && !(Line.consume_front(".globl ") &&
                              all_of(Line, [](char C) { return isAlnum(C) || C == '_'; }));
  });
}

bool mayHoldRecord(StringRef Bytes) {
  return memmem(Bytes.data(), Bytes.size(), Magic.data(), Magic.size());
}

std::optional<Record> Record::read(StringRef Object, StringRef Section) {
  auto [Start, Rest] = Section.split('\n');
  StringRef Digest = Rest.take_front(DigestSize);
  if ((Start != Magic && Start != WithLoops) || Digest.size() != DigestSize ||
      Digest != digestOf(Object, Digest.data() - Object.data()))
    return std::nullopt;
  auto [Text, Packed] = Rest.drop_front(DigestSize).split('\n');
  std::optional<json::Value> Parsed = expectedToOptional(json::parse(Text));
  json::Object *Header = Parsed ? Parsed->getAsObject() : nullptr;
  if (!Header || Header->getInteger("llvm") != LLVM_VERSION_MAJOR)
    return std::nullopt;
  return Record{Digest.str(), std::move(*Header), Packed};
}

Expected<SmallVector<uint8_t, 0>> Record::bitcode() const {
  SmallVector<uint8_t, 0> Bytes;
  if (Error Failure = compression::zstd::decompress(arrayRefFromStringRef(Packed), Bytes,
                                                    Header.getInteger("size").value_or(0)))
    return Failure;
  return Bytes;
}

SmallString<0> emitWithRecord(Module &M, TargetMachine &Target, json::Object Header,
                              StringRef Bitcode) {
  SmallVector<uint8_t> Packed;
  compression::zstd::compress(arrayRefFromStringRef(Bitcode), Packed,
                              compression::zstd::BestSpeedCompression);
  Header["llvm"] = LLVM_VERSION_MAJOR;
  Header["size"] = Bitcode.size();
  std::string Start = ((Header.get("wanted") ? WithLoops : Magic) + "\n").str();
  std::string Whole = Start + std::string(DigestSize, '?') +
                      to_string(json::Value(std::move(Header))) + "\n" + toStringRef(Packed).str();
  Constant *Data = ConstantDataArray::getString(M.getContext(), Whole, /*AddNull=*/false);
  auto *Holder = new GlobalVariable(M, Data->getType(), /*isConstant=*/true,
                                    GlobalValue::PrivateLinkage, Data, "pcc.record");
  Holder->setSection(RecordSection);
  Holder->setAlignment(Align(1));
  Holder->setCodeModel(CodeModel::Small);
  Holder->setMetadata(LLVMContext::MD_exclude, MDNode::get(M.getContext(), {}));

  SmallString<0> Object = emitObject(M, Target);
  if (const void *Found = memmem(Object.data(), Object.size(), Whole.data(), Whole.size())) {
    size_t Place = static_cast<const char *>(Found) - Object.data() + Start.size();
    copy(digestOf(Object, Place), Object.begin() + Place);
  }
  return Object;
}

} // namespace pcc
