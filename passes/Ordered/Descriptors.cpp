#include "Ordered/Descriptors.h"

#include "llvm/IR/StructuralHash.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace pcc::ordered {

GlobalVariable *defineSite(Function &Host, StringRef File, unsigned Line) {
  Record Site(Host, sizeof(__pcc_site));
  Constant *Name = ConstantDataArray::getString(Host.getContext(), sys::path::filename(File));
  Site.set(offsetof(__pcc_site, __file), Record::defineBeside(Host, Name, "__pcc_file"));
  Site.set(offsetof(__pcc_site, __line), Line);
  GlobalVariable *Global = Site.define("__pcc_ordered_site", false);
  Global->setSection("__pcc_sites");
  return Global;
}

/// Puts in front of the function's code a number that stands for its body and its target.
static ConstantInt *sign(Function &F) {
  // It is the last of as many words as keep the code aligned.
  SmallVector<uint64_t> Words(std::max<uint64_t>(2, F.getAlign().valueOrOne().value() / 8));
  if (!F.hasPrefixData()) {
    Words.back() = StructuralHash(F, /*DetailedHash=*/true) ^
                   xxh3_64bits(F.getFnAttribute("target-features").getValueAsString());
    F.setPrefixData(ConstantDataArray::get(F.getContext(), Words));
  }
  return cast<ConstantInt>(F.getPrefixData()->getAggregateElement(Words.size() - 1));
}

Value *isBoundHere(IRBuilderBase &Builder, Function &F) {
  ConstantInt *Signature = sign(F);
  Value *Place =
      Builder.CreatePtrAdd(Builder.CreateFreeze(&F), Builder.getInt64(-sizeof(uint64_t)));
  Value *Found =
      Builder.CreateAlignedLoad(Signature->getType(), Place, Align(1), /*isVolatile=*/true);
  return Builder.CreateICmpEQ(Found, Signature);
}

} // namespace pcc::ordered
