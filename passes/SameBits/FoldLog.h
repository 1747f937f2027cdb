#pragma once

#include "SameBits/Operations.h"

namespace pcc {

/// `file:line:column`, the same in the plain and the threaded compile.
std::string placeOf(const llvm::DILocation &At);

/// Whether the static or the dynamic linker may choose another definition than this one, so that a
/// call that is not inlined may run another file's copy.
bool isSharedDefinition(const llvm::Function &F);

/// What became of a module's operations. irgraph/compiler/folds.py reads and compares two logs.
class FoldLog {
public:
  /// Notes the operations and regions that clang emitted.
  void addSource(llvm::Module &M);
  bool hasOperations() const { return !Operations.empty(); }
  /// Whether the source has functions both with and without fused multiply-add.
  bool hasMixedTargets() const { return MixedTargets; }
  /// Notes the calls of shared definitions that the optimiser has left.
  void addKeptCalls(llvm::Module &M);
  void addInlinedCalls(const llvm::DILocation *At);
  void addFold(llvm::Function &F, const llvm::DILocation &At, llvm::StringRef Kind,
               const Outcome &Folded);
  void addSurvivor(llvm::Function &F, const llvm::DILocation &At, llvm::StringRef Kind,
                   llvm::StringRef Form);

  llvm::Error write(llvm::StringRef Path) const;
  /// Reads as much as the questions below need.
  static llvm::Expected<FoldLog> read(llvm::StringRef Path);

  bool inlines(const llvm::DILocation &Call) const { return InlinedCalls.contains(placeOf(Call)); }
  bool keeps(const llvm::DILocation &Call, const llvm::Function &Callee) const;
  bool keepsAny(const llvm::Function &Callee) const;
  /// Whether the logged compile rounded this multiply-add's product wherever `F` would run it.
  bool roundsProduct(llvm::Function &F, const llvm::DILocation &At) const;

private:
  /// One copy of an operation. A region counts as part of the function that forks it.
  struct Fact {
    std::string Place, Kind, Text;
    bool Deviates;
    std::vector<std::string> Calls;  ///< Through which it was inlined, innermost first.
    std::set<std::string> Functions; ///< Where those that hold it and the calls are defined.
    std::set<std::string> Regions;   ///< Places of the forks that it runs under.
    auto operator<=>(const Fact &) const = default;
  };

  static void addInContexts(Fact Partial, const llvm::DILocation *At, llvm::Function &F,
                            std::set<Fact> &Facts);

  std::set<std::string> Operations, InlinedCalls;
  std::set<std::pair<std::string, std::string>> Regions; ///< Fork, and the function around it.
  std::set<std::string> Shared, MayDiffer;               ///< Symbols: see `isSharedDefinition`.
  std::set<std::vector<std::string>> KeptCalls;          ///< Symbol and place, if it has one.
  bool MixedTargets = false;
  std::set<Fact> Folds, Survivors;
  llvm::DenseSet<const llvm::DILocation *> SeenCalls;
  llvm::DenseSet<std::tuple<const llvm::DIFile *, unsigned, unsigned>> SeenPlaces;
};

/// The fold log knows operations by their source positions, and a `nodebug` function has none.
/// This positions each instruction of such a function by the function's name and its own number.
void inventPositions(llvm::Module &M);

/// Undoes that, so that the debug information is what clang would have written.
void removeInventedPositions(llvm::Module &M);

} // namespace pcc
