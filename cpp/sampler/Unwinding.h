/// Walks the stack of a stopped thread of another process.
#pragma once

#include "Images.h"

#include <sys/user.h>

namespace pcc::sampler {

/// From the innermost frame outwards. Each caller's address lies inside its call, and is listed
/// only once, so that a deep recursion makes a short list.
std::vector<Frame> unwind(pid_t Thread, const user_regs_struct &Stopped, AddressSpace &Space,
                          Images &Known);

} // namespace pcc::sampler
