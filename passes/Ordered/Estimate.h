#pragma once

#include "Ordered/Slices.h"

namespace pcc::ordered {

/// What threads may gain. Where costs come from data it is hopeful, since the clock has the last
/// word.
struct Estimate {
  explicit Estimate(Slices &Loop);

  double Cycles = 0;      ///< Of an iteration of the original loop.
  double Overhead = 0;    ///< What logs and windows add to them.
  double SerialShare = 1; ///< Of the stages' time.
  bool IsGuessed;
  bool MayOverflow = false; ///< One iteration may fill a log or a window.
};

/// In the words of the report.
llvm::json::Array effectsOf(const Slices &Loop);

} // namespace pcc::ordered
