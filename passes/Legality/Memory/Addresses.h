#ifndef PCC_LEGALITY_ADDRESSES_H
#define PCC_LEGALITY_ADDRESSES_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/JSON.h"

namespace pcc {

/// Where an address goes within one function of unoptimised IR.
class AddressEscapes {
public:
  AddressEscapes(const llvm::Value &Address, const llvm::Function &Within);

  /// The stores that put it in a plain local pointer.
  llvm::ArrayRef<const llvm::StoreInst *> assignments() const { return Assignments; }
  /// The functions and parameters that it is lent to; null if it may be kept in memory.
  llvm::json::Value encode() const;

private:
  void follow(const llvm::Use &U, bool MayReturn);

  llvm::SmallSetVector<const llvm::Value *, 16> Derived;
  llvm::SmallSetVector<std::pair<const llvm::Function *, unsigned>, 4> PassedTo;
  llvm::SmallVector<const llvm::StoreInst *> Assignments;
  bool Kept = false;
};

/// The symbol, with a mark of its file if other files may have their own of that name.
std::string programWideName(const llvm::GlobalValue &Global);

/// The name of what a call runs, null if it goes through a pointer, and whether legality sees it.
llvm::json::Value encodeTarget(const llvm::CallBase &Call);

} // namespace pcc

#endif
