/// The data by which generated code describes itself to the run-time library.
#pragma once

#include "runtime/threads/pcc_region.h"

namespace pcc::ordered {

/// A C structure of the run-time library, zero but for the members that are set.
class Record {
public:
  Record(llvm::Function &Host, uint64_t Size) : Host(Host), Size(Size) {}

  void set(uint64_t Offset, llvm::Constant *Member) { Members[Offset] = Member; }
  void set(uint64_t Offset, uint64_t Member) {
    set(Offset, llvm::ConstantInt::get(llvm::Type::getInt64Ty(Host.getContext()), Member));
  }
  llvm::GlobalVariable *define(const llvm::Twine &Name, bool IsConstant) const {
    llvm::SmallVector<llvm::Constant *> Words;
    for (uint64_t Offset = 0; Offset < Size; Offset += sizeof(__pcc_i64)) {
      llvm::Constant *Member = Members.lookup(Offset);
      Words.push_back(
          Member ? Member : llvm::ConstantInt::get(llvm::Type::getInt64Ty(Host.getContext()), 0));
    }
    return defineBeside(Host, llvm::ConstantStruct::getAnon(Words), Name, IsConstant);
  }

  /// If the linker drops this copy of an inline function, its data goes with it.
  static llvm::GlobalVariable *defineBeside(llvm::Function &Host, llvm::Constant *Value,
                                            const llvm::Twine &Name, bool IsConstant = true) {
    auto *Global = new llvm::GlobalVariable(*Host.getParent(), Value->getType(), IsConstant,
                                            llvm::GlobalValue::InternalLinkage, Value, Name);
    Global->setAlignment(llvm::Align(alignof(__pcc_site)));
    Global->setComdat(Host.getComdat());
    return Global;
  }

private:
  llvm::Function &Host;
  uint64_t Size;
  llvm::DenseMap<uint64_t, llvm::Constant *> Members;
};

/// The `__pcc_site` under which PCC_STATS counts.
llvm::GlobalVariable *defineSite(llvm::Function &Host, llvm::StringRef File, unsigned Line);

/// Whether the function's name is bound to a copy with this very body. It signs the function.
llvm::Value *isBoundHere(llvm::IRBuilderBase &Builder, llvm::Function &F);

} // namespace pcc::ordered
