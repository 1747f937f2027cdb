/// Where the bodies of a loop's callees come from, and how its own module names what they use.
#pragma once

#include "Ordered/Models.h"

namespace pcc::ordered {

/// Whether the program may hold several copies of it, which mean the same.
inline bool isInlineFunction(const llvm::Function &F) {
  return F.hasLinkOnceODRLinkage() || F.hasWeakODRLinkage();
}

/// The rest of the program, as a link knows it. Its modules share the loop's context.
class OtherFiles {
public:
  virtual ~OtherFiles() = default;

  /// The definition that the linker will probably choose, or null. The stages check that.
  virtual llvm::Function *definitionOf(llvm::StringRef Symbol) = 0;
  /// Definitions and declarations.
  virtual llvm::SmallVector<llvm::Function *> addressTaken() = 0;
  /// A proof that all the copies of an inline function which could be chosen are the same.
  virtual bool copiesAgree(llvm::StringRef Symbol) = 0;
  /// A symbol that the link can give to this very definition. Empty if it cannot.
  virtual std::string exportedName(const llvm::GlobalValue &Defined) = 0;
  /// Likewise, one that is defined if the linker has used this file.
  virtual std::string exportedName(const llvm::Module &File) = 0;
};

/// A definition is *foreign* if it is another file's. The *home* module holds the loop.
///
/// Promises: the declarations that it adds to the home module go with it, unless they are used.
///           Those for foreign code are weak, and so pull nothing more out of an archive.
class Definitions {
public:
  explicit Definitions(llvm::Module &Home, OtherFiles *Others = nullptr)
      : Others(Others), Home(Home) {}
  Definitions(const Definitions &) = delete;
  Definitions &operator=(const Definitions &) = delete;
  ~Definitions();

  bool isForeign(const llvm::GlobalValue &Any) const {
    return Any.getParent() != &Home && !Library.holds(Any);
  }
  /// The body in another module of the program, for a call of a mere declaration.
  llvm::Function *elsewhere(const llvm::CallBase &Call);
  /// What a call through a pointer may lead to: definitions, and functions of libm.
  llvm::SmallVector<llvm::Function *> pointeesFor(const llvm::CallBase &Call);
  /// Whether a stage can tell that this foreign function is the one that the program calls.
  bool canConfirm(const llvm::Function &Foreign, bool Rounds);

  /// Whether `import` can stand for each operand, a callee aside.
  bool canImport(const llvm::Instruction &I);
  /// The same constant in the home module. Throws an obstacle if a name means another thing there.
  llvm::Constant *import(llvm::Constant *Any);
  /// The address of this very body, in the home module.
  llvm::Constant *addressOf(llvm::Function &Defined);
  /// Null at run time unless the program holds the file.
  llvm::Constant *presenceOf(const llvm::Module &File);

  Models Library;
  OtherFiles *const Others;

private:
  struct Pointee {
    llvm::Function *Body;
    llvm::SmallVector<int64_t, 1> Slots; ///< In tables of virtual functions.
  };
  llvm::Function *resolve(llvm::Function &Declared);
  void addPointee(llvm::Function &Taken);
  bool canName(const llvm::GlobalValue &Foreign);
  llvm::GlobalValue *importGlobal(llvm::GlobalValue &Other);
  llvm::GlobalValue *declare(const llvm::GlobalValue &Like, llvm::StringRef Name, bool IsExport);

  llvm::Module &Home;
  std::optional<llvm::DenseMap<llvm::FunctionType *, llvm::SmallVector<Pointee>>> Pointees;
  llvm::ValueToValueMapTy Imported;
  llvm::SmallVector<llvm::WeakVH> Added;
};

} // namespace pcc::ordered
