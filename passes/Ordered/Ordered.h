/// Threads for loops with ordered effects. docs/internals/ordered.md explains the scheme.
#pragma once

namespace pcc {

namespace ordered {
class HotPaths;
}

/// Predicts on unoptimised IR what `OrderLoopsPass` will make of loops.
class OrderedSurveyor {
public:
  OrderedSurveyor();
  ~OrderedSurveyor();

  /// An obstacle, or the loop's effects and costs. The module is left as it was.
  llvm::json::Object survey(const llvm::Loop &Source);

private:
  std::unique_ptr<ordered::HotPaths> Paths;
};

/// Gives stages to the loops that `-pcc-ordered-plans` lists, and logs what became of each.
///
/// Requires: source positions, and that no optimisation follows, at a link either.
/// Promises: the program does what it did, bit for bit. A loop that is turned down stays as it was.
struct OrderLoopsPass : llvm::PassInfoMixin<OrderLoopsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pcc
