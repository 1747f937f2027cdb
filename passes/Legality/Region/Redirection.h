#pragma once

#include "Legality/Region/Region.h"

namespace pcc {

/// Whether RedirectPass can hand a thread's copy of the global V to every callee that names it.
///
/// That pass clones functions along the direct calls of unoptimised IR, so it would miss a call
/// that only the region's inlining has made direct.
bool canRedirect(const Region &Where, const Variable &V);

} // namespace pcc
