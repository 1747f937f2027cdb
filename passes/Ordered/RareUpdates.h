#pragma once

#include "Ordered/Iteration.h"

namespace pcc::ordered {

/// Makes a cold path of replacing a carried value, where much of the work lies between that value
/// and the test for replacing it. So it is with the best element in `std::min_element`, whose key
/// is worked out again for each comparison. In random order, n elements set about ln n records.
void leaveAtRareUpdates(Iteration &Copy);

} // namespace pcc::ordered
