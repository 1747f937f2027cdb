/// What the functions of a module may do, as plain data that can be saved and loaded.
///
/// Functions and globals go by their `programWideName`. Paths that unwind or that end the program
/// are left out. Profiles store the saved form, and irgraph/facts/summaries.py reads it.

#pragma once

#include "Reasons.h"

namespace pcc {

struct CallTarget {
  std::optional<std::string> Name; ///< None for a call through a pointer.
  bool Visible;                    ///< Whether it has a `visibleCallee`.
};

struct Loan {
  std::string Function;
  uint64_t Parameter;
};
/// The parameters that an address is passed as; none if it may be kept in memory.
using PassedTo = std::optional<std::vector<Loan>>;

/// Something that no thread may do.
struct Hazard {
  Reason Code;
  std::string Subject;
};

/// A read or a write of any part of an object.
struct MemoryUse {
  /// `Callee` stands for that function's uses of globals and of unknown memory. Copies of them in
  /// each caller would take quadratic room on a chain of calls.
  enum Kind { Parameter, Global, Unknown, Callee } Of;
  uint64_t Number;  ///< Of a parameter.
  std::string Name; ///< Of a global or a callee.
  bool Writes;

  auto operator<=>(const MemoryUse &) const = default;
};

/// All that one call does, with the functions below it.
struct CallEffects {
  std::vector<MemoryUse> Uses;
  bool SetsErrno = false;
  std::optional<Hazard> Problem; ///< With one, the rest is incomplete.
};

struct FunctionSummary {
  /// What its own body does, from `summarise`.
  std::vector<CallTarget> Calls;
  std::optional<Hazard> Problem;
  std::vector<std::string> Overwrites;     ///< Globals that it writes at a fixed place.
  std::map<std::string, PassedTo> Globals; ///< All that it names, constants aside.
  std::vector<PassedTo> Parameters;
  bool Replaceable = false; ///< The linker may take another definition.

  /// From `Callees`, and only on demand, since that has to simplify every body below it.
  std::optional<CallEffects> Effects;
};

struct SummaryIndex {
  std::map<std::string, FunctionSummary> Functions;
  std::vector<std::string> Kept;      ///< Globals whose address is in an initialiser.
  std::vector<std::string> Addressed; ///< Functions whose address is taken.

  /// The uses of `Call`, with each callee among them replaced by those that it stands for.
  llvm::SmallVector<const MemoryUse *> allUses(const CallEffects &Call) const;

  /// As JSON text.
  std::string save() const;
  static llvm::Expected<SummaryIndex> load(llvm::StringRef Text);
};

/// Requires: clang's IR before any pass.
SummaryIndex summarise(llvm::Module &M);

/// Prints each function's summary with its effects, once they have been saved and loaded again.
struct SummaryPrinterPass : llvm::PassInfoMixin<SummaryPrinterPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// The saved forms, which verdicts use too. LLVM finds these functions by their name.
llvm::json::Value toJSON(const CallTarget &Target);
llvm::json::Value toJSON(const Loan &Lent);
llvm::json::Value toJSON(const FunctionSummary &Summary);

/// Where an address goes within one function of unoptimised IR.
class AddressEscapes {
public:
  AddressEscapes(const llvm::Value &Address, const llvm::Function &Within);

  /// The stores that put it in a plain local pointer.
  llvm::ArrayRef<const llvm::StoreInst *> assignments() const { return Assignments; }
  PassedTo loans() const;

private:
  void follow(const llvm::Use &U, bool MayReturn);

  llvm::SmallSetVector<const llvm::Value *, 16> Derived;
  llvm::SmallSetVector<std::pair<const llvm::Function *, unsigned>, 4> Borrowers;
  llvm::SmallVector<const llvm::StoreInst *> Assignments;
  bool Kept = false;
};

/// The symbol, with a mark of its file if other files may have their own of that name.
std::string programWideName(const llvm::GlobalValue &Global);

CallTarget targetOf(const llvm::CallBase &Call);

} // namespace pcc
