#ifndef PCC_SAMEBITS_PIPELINE_H
#define PCC_SAMEBITS_PIPELINE_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace pcc {

/// Adds to clang's pipeline what keeps the bits of outlined loops. `opt` also gets the pipeline
/// `pcc-carry-constants`. See docs/internals/same-bits.md.
void registerFoldingPasses(llvm::PassBuilder &Builder);

} // namespace pcc

#endif
