#ifndef PCC_LEGALITY_SCALARS_H
#define PCC_LEGALITY_SCALARS_H

#include "Threading.h"

namespace pcc {

/// Gives every slot a role under which iterations do not depend on it, or throws an obstacle.
void classifyScalars(Inquiry &Q);

} // namespace pcc

#endif
