#include "Ordered/Frame.h"

using namespace llvm;

namespace pcc::ordered {

Frame::Frame(const Slices &Loop) {
  constexpr uint64_t CacheLine = 64, Word = 8;
  auto Place = [&](auto Belongs) {
    for (const Input &Each : Loop.Copy.Inputs)
      if (Each.Inside && Belongs(Each)) {
        Offsets[&Each] = Size;
        Size += alignTo(Loop.Copy.code().getDataLayout().getTypeStoreSize(Each.Inside->getType()),
                        Word);
      }
  };
  Place([&](const Input &Each) {
    return !Each.Carried &&
           any_of(seq<int>(__pcc_stages), [&](int Stage) { return Loop.runs(Stage, Each.Inside); });
  });
  for (int Stage : {__pcc_head, __pcc_commit, __pcc_output}) {
    auto IsOwn = [&](const Input &Each) {
      return Each.Carried && Loop.Stages.stageOf(Each.Carried) == Stage;
    };
    if (none_of(Loop.Copy.Inputs, IsOwn))
      continue;
    uint64_t Start = Size += CacheLine - Word;
    Place(IsOwn);
    if (Stage == __pcc_head)
      std::tie(HeadOffset, HeadSize) = std::pair(Start, Size - Start);
  }
}

} // namespace pcc::ordered
