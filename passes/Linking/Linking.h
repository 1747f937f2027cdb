/// Threads the loops whose callees lie in other files. docs/internals/linking.md explains how.
#pragma once

#include "Linking/Inputs.h"

namespace pcc::linking {

/// Keeps what became of a file, under the digest of its object.
struct Cache {
  std::function<std::string(llvm::StringRef)> Load; ///< Empty if there is nothing.
  std::function<void(llvm::StringRef, llvm::StringRef)> Store;
};

struct Result {
  /// By the number of an input: the bytes to link in its place.
  std::map<size_t, std::string> Substitutes;
  /// For each file that was judged: its `source`, its `loops` as Decisions.h has them, and whether
  /// that work was `cached`. If asked, each file with a record has the loops that were `compiled`
  /// with threads.
  llvm::json::Array Files;
};

struct Request {
  std::vector<std::string> Wrapped; ///< As by `--wrap`.
  bool IsPlain;                     ///< Otherwise no input may be replaced.
  bool IsOpen;    ///< The link is not all that decides which copy of an inline function runs.
  bool Describes; ///< The result lists the loops that were compiled with threads.
};

/// Promises: with the substitutes, the link gives a program that does the same, however the linker
///           resolves symbols. It throws if anything fails.
/// Never:    reads a source, or runs anything that a record names.
Result threadAcrossFiles(llvm::ArrayRef<Input> Given, Request Asked, const Cache &Kept);

} // namespace pcc::linking
