/// Threads for loops with ordered effects. docs/internals/ordered.md explains the scheme.
#pragma once

namespace pcc {

namespace ordered {
class Definitions;
class HotPaths;
} // namespace ordered

/// Predicts on unoptimised IR what `OrderLoopsPass` will make of loops.
class OrderedSurveyor {
public:
  explicit OrderedSurveyor(llvm::Module &M);
  ~OrderedSurveyor();

  /// An obstacle, or the loop's effects and costs. In the end, the module is as it was.
  llvm::json::Object survey(const llvm::Loop &Source);

private:
  std::unique_ptr<ordered::Definitions> Bodies;
  std::unique_ptr<ordered::HotPaths> Paths;
};

} // namespace pcc
