#ifndef PCC_LEGALITY_LEGALITY_H
#define PCC_LEGALITY_LEGALITY_H

#include "llvm/IR/PassManager.h"
#include "llvm/Support/JSON.h"

namespace pcc {

/// Decides for each loop of these functions whether its iterations may run concurrently.
///
/// Requires: clang's IR before any pass, with debug information and value names.
/// Promises: "proved" holds for every input, and "guarded" whenever its checks pass. Anything else
///           has an obstacle. irgraph/analysis/verdicts.py defines the result.
/// Never:    edits the module, chooses among legal loops or reads a profile.
llvm::json::Array judgeLoops(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Functions,
                             bool ReorderFloats);

/// `opt -passes='print<loop-legality>'`, or `print<loop-legality;fp-reductions>`.
class LegalityPrinterPass : public llvm::PassInfoMixin<LegalityPrinterPass> {
public:
  LegalityPrinterPass(llvm::raw_ostream &OS, bool ReorderFloats)
      : OS(OS), ReorderFloats(ReorderFloats) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }

private:
  llvm::raw_ostream &OS;
  bool ReorderFloats;
};

} // namespace pcc

#endif
