/// One profile file, checked so that every index in it can be followed.

#pragma once

#include "format.h"

#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace pcc {

/// Says what is wrong with a file, as the end of a sentence about it.
struct BadProfile : std::runtime_error {
  using runtime_error::runtime_error;
};

/// An 8-aligned copy.
std::vector<uint64_t> asWords(std::string_view Bytes);

/// Views the unit at the start of `Words` and drops it from them. Throws BadProfile.
pcc_unit takeUnit(std::span<const uint64_t> &Words);

struct Frame : RunFrame {
  const pcc_function *Function;
  uint32_t FirstSite;
  std::span<const uint64_t> Blocks;
  std::span<const RunLoop> Loops;
  std::span<const RunCall> Calls;
};

class Run {
public:
  /// Throws BadProfile.
  explicit Run(std::string_view Bytes);
  Run(const Run &) = delete;

  const Frame &frameOf(uint32_t Site) const;
  /// The site's unit, and its index there.
  pcc_item site(uint32_t Number) const;
  pcc_item storage(uint32_t Number) const;

  bool Exhausted;
  std::vector<pcc_unit> Units;
  std::vector<std::string_view> UnitBytes;
  std::vector<const char *> RanMuted;
  std::vector<Frame> Frames;
  std::span<const RunEdge> Edges;

private:
  void takeFrame(std::span<const uint64_t> &Rest);

  std::vector<uint64_t> Words;
  std::vector<uint32_t> FirstStorages;
  uint32_t NextSite = 1, NextStorage = 1;
};

} // namespace pcc
