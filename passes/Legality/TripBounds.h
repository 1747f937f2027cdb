#pragma once

namespace pcc {

/// What a whole file shows of how often its loops run. A region cannot, since it holds one loop.
///
/// Requires: unoptimised IR with debug information.
/// Promises: the bounds hold for a program that keeps its subscripts within their arrays.
/// Never:    edits the module, or bears on legality.
class TripBounds {
public:
  /// The symbol of a loop's function, and the line and column of its keyword.
  using Place = std::tuple<llvm::StringRef, unsigned, unsigned>;
  /// The loops around one call that surely have several iterations.
  using Callers = llvm::SmallVector<Place, 2>;
  static constexpr double Unlimited = std::numeric_limits<double>::infinity();

  struct Bound {
    double Trips = Unlimited;   ///< The most in one entry.
    double Entries = Unlimited; ///< The most in one run of the program.
    /// One for each way into the loop's function; empty unless all ways lead through such loops.
    llvm::SmallVector<Callers, 0> CalledFrom = {};
  };

  explicit TripBounds(const llvm::Module &Original) : Original(Original) {}

  /// `L` is a loop of the module, or a copy of one. The first call analyses the module.
  Bound of(const llvm::Loop &L);

private:
  void analyse();

  const llvm::Module &Original;
  llvm::DenseMap<Place, Bound> Bounds;
};

} // namespace pcc
