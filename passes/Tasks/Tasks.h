/// Threads for the independent calls of recursive functions. docs/internals/tasks.md explains how.
#pragma once

namespace pcc {

/// Predicts what `Recursions` will make of the functions that call themselves and are defined on
/// one of those lines.
///
/// Requires: clang's IR before any pass, with debug information.
/// Promises: records as irgraph/facts/recursions.py defines them.
/// Never:    bears on legality, which is decided anew on the final IR.
llvm::json::Array surveyRecursions(llvm::Module &M, const std::set<int64_t> &Lines);

/// Gives threads to the recursions that irgraph/emit/ordered.py has listed.
///
/// Requires: source positions, and that no optimisation follows, at a link either.
/// Promises: the program does what it did, bit for bit. A function that is turned down, and the
///           code of one that is not, stay as they were.
class Recursions {
public:
  /// Copies the functions, so it must come before they are changed in other ways.
  Recursions(llvm::ArrayRef<llvm::Function *> Hosts, const llvm::json::Array *Plans);
  ~Recursions();

  /// Sends the hosts' calls to the gates, so it must come after the hosts have been copied.
  void connect();
  bool hasChosen() const { return !Chosen.empty(); }

  llvm::json::Array Log; ///< What became of each function.

private:
  struct Accepted;
  llvm::json::Object accept(llvm::Function &F, const llvm::json::Object &Plan);

  llvm::SmallVector<llvm::Function *> Hosts;
  std::vector<std::unique_ptr<Accepted>> Chosen;
};

} // namespace pcc
