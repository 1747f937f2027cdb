#ifndef PCC_FRONTEND_INDEPENDENCE_H
#define PCC_FRONTEND_INDEPENDENCE_H

namespace clang {
class CodeGenOptions;
}

namespace pcc {

/// Tells the vectorizer that a loop which calls `__pcc_independent` needs no dependence checks.
///
/// Unlike `omp simd`, this forces nothing, so no floating-point sum is reordered.
void keepIndependence(clang::CodeGenOptions &Options);

} // namespace pcc

#endif
