#include "Ordered/Judging.h"
#include "Ordered/Ordered.h"

using namespace llvm;

namespace pcc::ordered {

/// Whether it only looks something up, as by name in a list. Such loops are many and short.
static bool isLookUp(const Slices &Loop, const Estimate &Cost) {
  constexpr double MostCycles = 100;
  return Cost.Cycles < MostCycles && Cost.IsGuessed && Loop.isEmpty(__pcc_commit) &&
         Loop.isEmpty(__pcc_output) &&
         none_of(Loop.Shared.Accesses, std::mem_fn(&Access::Writes)) &&
         none_of(Loop.Needs.All, IsaPred<FPMathOperator>);
}

/// Whether it is a program's outer step, which only guesses at trip counts could make look
/// parallel.
static bool isMostlySerialCode(const Slices &Loop) {
  constexpr ptrdiff_t Much = 1000;
  auto Count = [&](int Stage) {
    return count_if(Loop.Needs.All, [&](Instruction *I) { return Loop.runs(Stage, I); });
  };
  return Count(__pcc_head) + Count(__pcc_commit) > std::max(Much, Count(__pcc_middle));
}

static std::optional<Reason> whyNot(const Slices &Loop, const Estimate &Cost, bool Insists) {
  // Counting down in the original costs a cycle, and so does the head's own loop.
  constexpr double LeastCycles = 16, MostSerial = 0.5, HardlyParallel = 0.9, MostOverhead = 0.6;
  if (Cost.SerialShare > (Insists ? HardlyParallel : MostSerial) ||
      (!Insists && isMostlySerialCode(Loop)))
    return Reason::MostlyOrdered;
  if (!Insists && (Cost.Cycles < LeastCycles || Cost.Overhead > MostOverhead * Cost.Cycles ||
                   isLookUp(Loop, Cost)))
    return Reason::CheapIterations;
  return std::nullopt;
}

/// Output that no stage can hold may be rare enough for a cold path.
static std::unique_ptr<Slices> slice(HotPaths &Paths, const Loop &Source, bool Predicts) {
  Paths.MetOutput = false;
  try {
    return std::make_unique<Slices>(Paths, Source, Predicts);
  } catch (const Obstacle &) {
    if (!Paths.MetOutput || Paths.withColdOutput().of(Source).Blocks.empty())
      throw;
  }
  return std::make_unique<Slices>(Paths.withColdOutput(), Source, Predicts);
}

static Judgement judgeOnce(HotPaths &Paths, const Loop &Source, bool Predicts, bool Insists) {
  try {
    auto Loop = slice(Paths, Source, Predicts);
    if (Loop->Copy.Skipped && !Insists)
      throw Obstacle(*Loop->Copy.Skipped);
    Estimate Cost(*Loop);
    if (std::optional<Reason> Why = whyNot(*Loop, Cost, Insists))
      return {
          json::Object{{"obstacle", *Why}, {"subject", ""}, {"serial_share", Cost.SerialShare}}};
    json::Object Record{{"effects", effectsOf(*Loop)},
                        {"serial_share", Cost.SerialShare},
                        {"iteration_cycles", Cost.Cycles},
                        {"guessed", Cost.IsGuessed}};
    return {std::move(Record), std::move(Loop), Cost.Cycles, Cost.MayOverflow};
  } catch (const Obstacle &Why) {
    json::Object Record{{"obstacle", Why.Code},
                        {"subject", json::isUTF8(Why.Subject) ? Why.Subject : ""}};
    if (Why.Code == Reason::MostlyOrdered)
      Record["serial_share"] = 1.0;
    return {std::move(Record)};
  }
}

/// A call that no stage can hold after all may still be a rare one.
Judgement judge(HotPaths &Paths, const Loop &Source, bool Predicts, bool Insists) {
  Judgement Found = judgeOnce(Paths, Source, Predicts, Insists);
  if (Found.Loop || Paths.of(Source).Needs == Level::Cautious)
    return Found;
  HotPaths &Lower = Paths.at(Level(int(Paths.of(Source).Needs) - 1));
  return Lower.of(Source).Blocks.empty() ? std::move(Found)
                                         : judge(Lower, Source, Predicts, Insists);
}

} // namespace pcc::ordered

pcc::OrderedSurveyor::OrderedSurveyor(Module &M)
    : Bodies(std::make_unique<ordered::Definitions>(M)),
      Paths(std::make_unique<ordered::HotPaths>(*Bodies, /*Predicts=*/true)) {}
pcc::OrderedSurveyor::~OrderedSurveyor() = default;

json::Object pcc::OrderedSurveyor::survey(const Loop &Source) {
  return ordered::judge(*Paths, Source, /*Predicts=*/true, /*Insists=*/false).Record;
}
