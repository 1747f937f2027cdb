#pragma once

#include "Verdicts.h"

namespace pcc {

/// Predicts for each wanted loop whether passes/Ordered will take it, once it is optimised.
///
/// Requires: clang's IR before any pass, with debug information.
/// Promises: records as irgraph/facts/surveys.py defines them. With `HeedsBounds`, a loop that
///           the file's constants leave too little work is turned down before it is analysed.
/// Never:    bears on legality, which passes/Ordered decides anew on the final IR.
llvm::json::Array surveyLoops(llvm::Module &M, PlaceFilter Wanted, bool HeedsBounds);

/// `opt -passes='print<ordered-survey>'`, for every loop, whatever its bounds.
struct SurveyPrinterPass : llvm::PassInfoMixin<SurveyPrinterPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pcc
