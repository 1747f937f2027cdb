#ifndef PCC_PROFILE_FINGERPRINT_H
#define PCC_PROFILE_FINGERPRINT_H

#include "Locals.h"

namespace pcc::profile {

/// Those of the blocks that the first leads to without an exception. Whether clang emits the others
/// depends on the order in which it meets functions.
llvm::SmallPtrSet<const llvm::BasicBlock *, 16>
ordinaryBlocks(llvm::ArrayRef<llvm::BasicBlock *> Blocks);

/// Hashes these blocks, whatever their lines and whatever lies around them. Constants that could
/// be sizes are appended to `Constants` instead.
pcc_fingerprint fingerprint(const Outline &Code, const Locals &Variables,
                            llvm::ArrayRef<llvm::BasicBlock *> Blocks,
                            std::vector<pcc_constant> &Constants);

} // namespace pcc::profile

#endif
