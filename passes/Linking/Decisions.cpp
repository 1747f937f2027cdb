#include "Linking/Decisions.h"
#include "Lowering/OrderLoops.h"
#include "Places.h"

#include "llvm/Support/Path.h"

using namespace llvm;

namespace pcc::linking {

json::Object placed(json::Object Entry, const DILocation &Start) {
  Entry["file"] = toHex(Start.getFilename());
  Entry["line"] = Start.getLine();
  Entry["column"] = Start.getColumn();
  Entry["function"] = json::fixUTF8(Start.getScope()->getSubprogram()->getName().split('.').first);
  return Entry;
}

static void forEachBranchBack(const Module &M,
                              function_ref<void(const Instruction &, const DILocation &)> Visit) {
  for (const Function &F : M)
    for (const BasicBlock &Block : F)
      if (const DILocation *Start = startOf(Block.back()))
        Visit(Block.back(), *Start);
}

LoopEnds::LoopEnds(const Module &M) {
  forEachBranchBack(M, [&](const Instruction &Branch, const DILocation &Start) {
    for (const MDOperand &Operand : Branch.getMetadata(LLVMContext::MD_loop)->operands())
      if (const auto *Place = dyn_cast_or_null<DILocation>(Operand.get()))
        ByStart[{toHex(Start.getFilename()), Start.getLine(), Start.getColumn()}] = Place;
  });
}

json::Object LoopEnds::completed(json::Object Entry) const {
  auto Found = ByStart.find(
      {Entry.getString("file")->str(), *Entry.getInteger("line"), *Entry.getInteger("column")});
  if (Found != ByStart.end())
    Entry["end"] = json::Array{Found->second->getLine(), Found->second->getColumn()};
  return Entry;
}

/// The file and the line of a `__pcc_site`: its only string, and the member after that.
static std::optional<std::pair<StringRef, uint64_t>> placeOf(const GlobalVariable &Site) {
  if (Site.getSection() != "__pcc_sites" || !Site.hasInitializer())
    return std::nullopt;
  const Constant &Members = *Site.getInitializer();
  for (unsigned Index = 0; Index + 1 < Members.getNumOperands(); ++Index)
    if (StringRef Name; Members.getOperand(Index)->getType()->isPointerTy() &&
                        getConstantStringInfo(Members.getOperand(Index), Name))
      if (const auto *Line = dyn_cast<ConstantInt>(Members.getOperand(Index + 1)))
        return {{Name, Line->getZExtValue()}};
  return std::nullopt;
}

/// A loop that was rewritten has a site, and its original stays for when that declines.
static void addRewritten(const Module &M, json::Array &Log) {
  std::map<std::pair<StringRef, uint64_t>, const DILocation *> Starts;
  // Only an outlined region has a dot in its name.
  auto Rank = [](const DILocation &Start) {
    return std::pair(Start.getScope()->getSubprogram()->getName().contains('.'), Start.getColumn());
  };
  forEachBranchBack(M, [&](const Instruction &, const DILocation &Start) {
    const DILocation *&First = Starts[{sys::path::filename(Start.getFilename()), Start.getLine()}];
    if (!First || Rank(Start) < Rank(*First))
      First = &Start;
  });
  for (const GlobalVariable &Each : M.globals())
    if (auto Place = placeOf(Each)) {
      // A label may come before the file's name.
      auto Found = find_if(Starts, [&](const auto &Known) {
        return Known.first.second == Place->second && Place->first.ends_with(Known.first.first);
      });
      Log.push_back(Found != Starts.end()
                        ? placed({}, *Found->second)
                        : json::Object{{"file", toHex(Place->first)}, {"line", Place->second}});
    }
}

json::Array threadedAtCompile(Program &Whole, const File &Home) {
  json::Array Log;
  const json::Object &Terms = Home.Recorded->Header;
  if (!Terms.get("plans"))
    return Log;
  std::unique_ptr<Module> M = Whole.copyOf(Home);
  addRewritten(*M, Log);
  LoopEnds Ends(*M);
  Ordering Done = orThrow(orderLoops(*M, Terms, nullptr));
  for (json::Value &Each : Done.Log)
    if (Each.getAsObject()->get("effects"))
      Log.push_back(Ends.completed(std::move(*Each.getAsObject())));
  copy_if(Done.Recursions, std::back_inserter(Log),
          [](const json::Value &Each) { return !Each.getAsObject()->get("obstacle"); });
  return Log;
}

} // namespace pcc::linking
