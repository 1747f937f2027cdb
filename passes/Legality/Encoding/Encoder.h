#pragma once

#include "Legality/Threading.h"

namespace pcc {

/// Orders a plan's checks so that each reads only what the serial loop would, and writes the plan
/// as irgraph/facts/reading.py reads it. Throws an obstacle if a check cannot be made.
llvm::json::Object encodeThreading(LoopContext &Q);

/// The file's name is in hexadecimal, as it need not be text.
llvm::json::Value encodePlace(const llvm::DILocation &Place);

llvm::json::Value encodeObstacle(const Obstacle &Why);
llvm::json::Value encodeVariable(const Region &Where, const Variable &V);

} // namespace pcc
