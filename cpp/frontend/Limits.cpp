// Tells, in time linear in the source, that a file is too large to analyse, or would read
// differently in the threaded compile.
#include "Sites.h"

using namespace clang;

namespace pcc {

static constexpr size_t MostMebibytes = 32;
static constexpr unsigned MostDepth = 16, MostLoops = 1000;

static bool isStream(FileEntryRef File) {
  StringRef Name = File.getName();
  return File.isNamedPipe() || Name == "/dev/stdin" || Name.starts_with("/dev/fd/") ||
         Name.starts_with("/proc/self/fd/");
}

std::optional<std::string> passedLimit(const Unit &U) {
  if (U.Seen.isFull())
    return "it has over " + std::to_string(Trace::MostTokens / 1000000) + " million tokens";
  if (U.SM.getBufferData(U.SM.getMainFileID()).size() > MostMebibytes << 20)
    return "it is larger than " + std::to_string(MostMebibytes) + " MiB";
  for (const auto &[File, Content] : llvm::make_range(U.SM.fileinfo_begin(), U.SM.fileinfo_end()))
    if (isStream(File))
      return "it reads the stream " + File.getName().str();
  // It would embed the threaded copy.
  for (FileEntryRef File : U.Seen.Embedded)
    if (U.SM.translateFile(File).isValid())
      return "it both compiles and embeds " + File.getName().str();
  return std::nullopt;
}

std::optional<std::string> passedLimit(const FunctionDecl &Function,
                                       llvm::function_ref<bool(const Stmt &)> IsLoop) {
  auto Having = [&](const std::string &What) {
    return "'" + Function.getNameAsString() + "' has " + What;
  };
  unsigned Loops = 0;
  SmallVector<std::pair<const Stmt *, unsigned>> Pending{{Function.getBody(), 0}};
  while (!Pending.empty()) {
    auto [S, Depth] = Pending.pop_back_val();
    if (!S)
      continue;
    if (IsLoop(*S)) {
      if (++Depth > MostDepth)
        return Having("loops nested over " + std::to_string(MostDepth) + " deep");
      if (++Loops > MostLoops)
        return Having("over " + std::to_string(MostLoops) + " loops");
    }
    for (const Stmt *Child : S->children())
      Pending.emplace_back(Child, Depth);
  }
  return std::nullopt;
}

} // namespace pcc
