/// Legality for the Clang plugin, which loads the pass plugin only if it has a loop to ask about.

#pragma once

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"

namespace pcc {

/// Picks a loop by the place of its keyword.
using PlaceFilter = llvm::function_ref<bool(const llvm::DILocation &)>;

/// Needs no analysis of the function. The place at which a loop ends may be picked too.
inline bool holdsLoop(const llvm::Function &F, PlaceFilter Wanted) {
  for (const llvm::BasicBlock &Block : F)
    if (const auto *Identity = Block.getTerminator()->getMetadata(llvm::LLVMContext::MD_loop))
      for (const llvm::MDOperand &Operand : Identity->operands())
        if (const auto *At = llvm::dyn_cast_or_null<llvm::DILocation>(Operand.get());
            At && Wanted(*At))
          return true;
  return false;
}

} // namespace pcc

/// Sets `Surveys` to what `pcc::surveyLoops` says of the wanted loops, with their bounds heeded.
extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT void
pccSurveyLoops(llvm::Module &M, pcc::PlaceFilter Wanted, llvm::json::Array &Surveys);

/// Sets `Verdicts` to what `pcc::judgeLoops` says of these functions. `MathFunctions` are the
/// functions that only <math.h> has declared.
extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT void
pccJudgeLoops(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Functions,
              const llvm::StringSet<> &MathFunctions, bool ReordersFloats,
              llvm::json::Array &Verdicts);
