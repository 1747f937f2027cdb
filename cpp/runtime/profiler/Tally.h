/// Adds up what runs say about the loops of one unit.

#pragma once

#include "Run.h"

#include <set>
#include <string>

namespace pcc {

class LoopTally {
public:
  void add(const pcc_dependence &Dependence);
  /// Valid until more is added.
  const pcc_loop_summary &summary();

  pcc_loop_summary Totals{};
  std::set<std::pair<uint32_t, uint32_t>> Callees;
  std::set<std::string> Unseen;

private:
  std::vector<pcc_dependence> Dependences;
  std::vector<pcc_item> CalleeList;
  std::vector<const char *> UnseenList;
};

/// `Loops` has a tally for each loop of the unit.
void tallyLoops(const Run &Counted, uint32_t Unit, std::span<LoopTally> Loops);

/// Estimated for instrumented code, and measured for the rest.
double cyclesOf(const Run &Counted);

} // namespace pcc
