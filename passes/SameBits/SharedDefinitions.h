/// Functions of which a call that is not inlined may run another file's copy.

#ifndef PCC_SAMEBITS_SHAREDDEFINITIONS_H
#define PCC_SAMEBITS_SHAREDDEFINITIONS_H

#include "llvm/IR/Module.h"

namespace pcc {

/// Whether the static or the dynamic linker may choose another definition than this one.
bool isSharedDefinition(const llvm::Function &F);

/// Those whose other copies may act differently, so that it matters which calls are inlined. An
/// inline function's copies differ by their files' options: in what they fuse, and in the
/// instructions that they need. The second counts only where a region has changed its size.
///
/// Requires: ClaimForksPass, and IR straight from clang.
llvm::SmallVector<llvm::Function *> definitionsThatMayDiffer(llvm::Module &M);

} // namespace pcc

#endif
