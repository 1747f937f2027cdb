/// The survey of recursions, for the Clang plugin, which loads the pass plugin to ask.
#pragma once

#include "llvm/IR/Module.h"

#include <set>

/// Whether `pcc::surveyRecursions` finds any function with no obstacle.
extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT bool pccMayHaveTasks(llvm::Module &M,
                                                                  const std::set<int64_t> &Lines);
