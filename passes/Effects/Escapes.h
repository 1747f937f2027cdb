#pragma once

#include "Effects/Summaries.h"

namespace pcc {

/// Where an address goes within one function of unoptimised IR.
class AddressEscapes {
public:
  AddressEscapes(const llvm::Value &Address, const llvm::Function &Within);

  /// The stores that put it in a plain local pointer.
  llvm::ArrayRef<const llvm::StoreInst *> assignments() const { return Assignments; }
  PassedTo loans() const;

private:
  void follow(const llvm::Use &U, bool MayReturn);

  llvm::SmallSetVector<const llvm::Value *, 16> Derived;
  llvm::SmallSetVector<std::pair<const llvm::Function *, unsigned>, 4> Borrowers;
  llvm::SmallVector<const llvm::StoreInst *> Assignments;
  bool Kept = false;
};

/// The symbol, with a mark of its file if other files may have their own of that name.
std::string programWideName(const llvm::GlobalValue &Global);

CallTarget targetOf(const llvm::CallBase &Call);

} // namespace pcc
