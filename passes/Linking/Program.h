#pragma once

#include "Linking/Exports.h"
#include "Ordered/Definitions.h"

namespace pcc::linking {

/// The IR of all records. A function's body is read when it is first needed.
class Program {
public:
  /// With `IsOpen`, something but the `Inputs` may define an inline function that they use.
  Program(Inputs &All, bool IsOpen) : All(All), IsOpen(IsOpen) {}

  /// A module of the caller's own, with all its bodies.
  std::unique_ptr<llvm::Module> copyOf(const File &Recorded);
  llvm::Module &moduleOf(const File &Recorded);
  const File &fileOf(const llvm::Module &Known) const { return *Owners.at(&Known); }
  bool canExport(const File &Recorded, llvm::StringRef Symbol);

  Inputs &All;
  const bool IsOpen;
  llvm::LLVMContext Context;

private:
  struct Contents {
    llvm::SmallVector<uint8_t, 0> Bitcode;
    std::unique_ptr<llvm::Module> Lazy;
    llvm::StringMap<Location> Exportable;
  };
  llvm::MemoryBufferRef bitcodeOf(const File &Recorded);

  std::map<const File *, Contents> Read;
  llvm::DenseMap<const llvm::Module *, const File *> Owners;
};

/// The program as one file's loops see it.
///
/// Promises: if `answerTo` gives the same for all that was `Asked`, so does every other member.
class View : public ordered::OtherFiles {
public:
  View(Program &Whole, const File &Home) : Whole(Whole), Home(Home) {}

  /// From the symbol tables and the headers of records alone.
  bool hasAnythingWanted() const;
  /// The symbols that the file uses, and that another file's record defines.
  llvm::json::Array seenSymbols() const;
  std::string answerTo(llvm::StringRef Question) const;

  llvm::Function *definitionOf(llvm::StringRef Symbol) override;
  llvm::SmallVector<llvm::Function *> addressTaken() override;
  bool copiesAgree(llvm::StringRef Symbol) override;
  std::string exportedName(const llvm::GlobalValue &Defined) override;
  std::string exportedName(const llvm::Module &Known) override;

  std::set<std::string> Asked;

private:
  bool isUsable(const File &Other) const;
  const File *definerOf(llvm::StringRef Symbol) const;
  llvm::SmallVector<const File *> filesWithPointees() const;
  bool knowsAllCopies(llvm::StringRef Symbol) const;

  Program &Whole;
  const File &Home;
  llvm::StringMap<bool> Agreements;
};

} // namespace pcc::linking
