/// Samples the call stacks of a command and of all that it starts, through `ptrace`.
///
/// That needs no privilege, no `perf_event_open` and no code in the program, and it reaches static
/// programs and threads that block every signal. docs/internals/sampler.md has the method.
#pragma once

#include "Images.h"

namespace pcc::sampler {

struct Sample {
  pid_t Process;
  int64_t Nanoseconds; ///< The thread's processor time since its last sample.
  bool IsWaiting;      ///< For another thread.
  std::vector<Frame> Frames;
};

struct Recording {
  int Refusal = 0; ///< The `errno` if the child could not be traced. It is then left waiting.
  int Status = 0;  ///< As from `waitpid`.
  Images Files;
  std::vector<Sample> Samples; ///< In the order of time.
};

/// `Child` must wait for a byte on the pipe `Gate`, and then call `exec`. Returns when it has
/// ended. Processes that outlive it go on untraced. Signals that are sent to stop us go to the
/// child.
Recording record(pid_t Child, int Gate);

} // namespace pcc::sampler
