#ifndef PCC_PROFILE_DESCRIPTION_H
#define PCC_PROFILE_DESCRIPTION_H

#include "Repeats.h"

#include "llvm/ADT/StringMap.h"

namespace pcc::profile {

struct Site {
  llvm::Instruction *At;
  Effect Does;
  uint32_t Call; ///< Among the function's, or PCC_NONE.
  bool IsRepeat;
  const SourceLoop *SteadyIn; ///< If set, it is recorded once in each entry of that loop.
};

/// One function's IR beside its record. Sites and blocks are in the record's order.
struct Described {
  explicit Described(llvm::Function &F) : Code(F), Variables(findLocals(Code)) {}

  Outline Code;
  Locals Variables;
  std::vector<Site> Sites;
  pcc_function Record{};
  uint32_t Index = 0;
};

bool canInstrument(const llvm::Function &F);
bool isSystemHeader(llvm::StringRef Path);

/// Builds a pcc_unit.
class Description {
public:
  explicit Description(llvm::Module &M);

  std::unique_ptr<Described> addFunction(llvm::Function &F);
  uint32_t addGlobal(const llvm::GlobalVariable &Global);
  void addFile(llvm::StringRef Path);

  /// Of a local, or of the objects that a call allocates.
  uint32_t storageOf(const llvm::Value *Origin) const { return StorageNumbers.at(Origin); }
  std::string bytes();

private:
  uint32_t addText(llvm::StringRef Name);
  pcc_place place(const llvm::DILocation *At);
  void addStorage(const llvm::Value *Origin, pcc_storage Storage);
  void addBlock(Described &Function, Invariants &Steady, llvm::BasicBlock &Block,
                bool IsExceptional);
  void addLoops(Described &Function, llvm::ArrayRef<uint32_t> FirstSites);
  void addLocals(Described &Function);

  Overlaps Memory;
  pcc_unit_counts Counts{};
  std::vector<pcc_function> Functions;
  std::vector<pcc_loop> Loops;
  std::vector<pcc_constant> Constants;
  std::vector<pcc_block> Blocks;
  std::vector<pcc_site> Sites;
  std::vector<pcc_storage> Storages;
  std::vector<pcc_scalar_edge> ScalarEdges;
  std::vector<pcc_file> Files;
  std::vector<char> Text;
  llvm::StringMap<uint32_t> Offsets;
  llvm::DenseMap<const llvm::Value *, uint32_t> StorageNumbers;
};

} // namespace pcc::profile

#endif
