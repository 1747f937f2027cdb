/// Where a loop stands in its source.
#pragma once

namespace pcc {

/// The place of the loop's keyword, if this is one of its branches back. Otherwise null.
inline const llvm::DILocation *startOf(const llvm::Instruction &Branch) {
  if (const llvm::MDNode *Identity = Branch.getMetadata(llvm::LLVMContext::MD_loop))
    for (const llvm::MDOperand &Operand : Identity->operands())
      if (const auto *Place = llvm::dyn_cast_or_null<llvm::DILocation>(Operand.get()))
        return Place;
  return nullptr;
}

/// Null for a loop that the source does not have, as one made of `goto`s.
inline const llvm::DILocation *startOf(const llvm::Loop &L) {
  llvm::SmallVector<llvm::BasicBlock *> Latches;
  L.getLoopLatches(Latches);
  for (const llvm::BasicBlock *Latch : Latches)
    if (const llvm::DILocation *Place = startOf(*Latch->getTerminator()))
      return Place;
  return nullptr;
}

using LineAndColumn = std::pair<int64_t, int64_t>;

/// From a list of pairs, which may be missing.
inline std::set<LineAndColumn> placesIn(const llvm::json::Array *Pairs) {
  std::set<LineAndColumn> Places;
  for (size_t Index = 0; Pairs && Index < Pairs->size(); ++Index)
    if (const llvm::json::Array *Pair = (*Pairs)[Index].getAsArray(); Pair && Pair->size() == 2)
      Places.insert({(*Pair)[0].getAsInteger().value_or(0), (*Pair)[1].getAsInteger().value_or(0)});
  return Places;
}

inline bool isAmong(const llvm::DILocation *Start, const std::set<LineAndColumn> &Places) {
  return Start && Places.contains({Start->getLine(), Start->getColumn()});
}

} // namespace pcc
