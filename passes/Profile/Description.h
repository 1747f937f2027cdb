#pragma once

#include "Flattening.h"
#include "Repeats.h"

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
  /// Flattens the module's helpers. Summaries and fingerprints are of the code as it was.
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
  llvm::DenseMap<const llvm::Function *, pcc_fingerprint> OfHelpers;
  Inlined Parts;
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

/// Those of the blocks that the first leads to without an exception. Whether clang emits the others
/// depends on the order in which it meets functions.
llvm::SmallPtrSet<const llvm::BasicBlock *, 16>
ordinaryBlocks(llvm::ArrayRef<llvm::BasicBlock *> Blocks);

/// Hashes these blocks, whatever their lines and whatever lies around them. Constants that could
/// be sizes are appended to `Constants` instead.
pcc_fingerprint fingerprint(const Outline &Code, const Locals &Variables,
                            llvm::ArrayRef<llvm::BasicBlock *> Blocks,
                            std::vector<pcc_constant> &Constants);

// Puts calls to the run-time library into functions. cpp/runtime/profiler defines each hook.
/// What a module's functions share.
struct UnitState {
  Description Unit;
  llvm::GlobalVariable *Registration;
  /// Instrumented for certain, and reached by direct calls alone, so no address need be compared.
  llvm::SmallPtrSet<const llvm::Value *, 16> Enclosed;
};

llvm::CallInst *hook(llvm::IRBuilder<> &Builder, const llvm::Twine &Name,
                     llvm::ArrayRef<llvm::Value *> Arguments, llvm::Type *Result = nullptr);

void addHooks(UnitState &Shared, Described &Function);

} // namespace pcc::profile
