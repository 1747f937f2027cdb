/// Legality for the Clang plugin, which loads the pass plugin only if it has a loop to ask about.

#pragma once

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"

/// Sets `Verdicts` to what `pcc::judgeLoops` says of these functions. `MathFunctions` are the
/// functions that only <math.h> has declared.
extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT void
pccJudgeLoops(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Functions,
              const llvm::StringSet<> &MathFunctions, bool ReordersFloats,
              llvm::json::Array &Verdicts);
