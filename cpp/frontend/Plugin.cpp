// `-plugin-arg-pcc-sites out=FILE` lists the loops. `regions` prepares the compile of an overlay,
// and `dormant` keeps the user's OpenMP pragmas off in it. `news=FD`, `answers=FD` and
// `mailbox=FD`, with `memory=BYTES`, `seconds=N`, `screen=PLUGIN` and `fp-reductions`, are for the
// user's own compile, and so are `record`, `forced` and `copies=DIR`: see ForkedAnalysis.h.
// `first=HEADER` has an `-include` read ahead of the user's options. `lone-nests` adds the trees of
// single loops to either listing. `annotate` adds what `irgraph annotate` needs to that of `out`.
#include "ForkedAnalysis.h"

#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace pcc {
namespace {

void complain(DiagnosticsEngine &Diagnostics, const Twine &Message) {
  Diagnostics.Report(Diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "pcc-sites: %0"))
      << Message.str();
}

/// Moves the directives for some `-include` options in front of those for `-D` and the other
/// `-include`s, whose macros and pragmas would change the meaning of the headers.
void includeFirst(Preprocessor &PP, ArrayRef<std::string> Headers) {
  constexpr StringRef Marker = "# 1 \"<command line>\" 1\n";
  std::string Text = PP.getPredefines();
  size_t Start = Text.find(Marker);
  for (const std::string &Header : llvm::reverse(Headers)) {
    std::string Directive = "#include \"" + Header + "\"\n";
    if (size_t Old = Text.rfind(Directive); Start < Old && Old != std::string::npos)
      Text.erase(Old, Directive.size()).insert(Start + Marker.size(), Directive);
  }
  PP.setPredefines(std::move(Text));
}

class SiteWriter : public ASTConsumer {
public:
  SiteWriter(CompilerInstance &CI, std::string Path, bool LoneNests, bool Annotates)
      : PP(CI.getPreprocessor()), Path(std::move(Path)), Seen(&startTrace(CI)),
        LoneNests(LoneNests), Annotates(Annotates) {}

  void HandleTranslationUnit(ASTContext &AST) override {
    if (AST.getDiagnostics().hasErrorOccurred())
      return;
    Unit U(AST, PP, *Seen);
    U.LoneNests = LoneNests;
    llvm::Error Failure = llvm::writeToOutput(Path, [&](raw_ostream &Out) {
      Out << json::Value(Annotates ? listSitesForAnnotate(U) : listSites(U)) << '\n';
      return llvm::Error::success();
    });
    if (Failure)
      complain(AST.getDiagnostics(), "cannot write " + toString(std::move(Failure)));
  }

private:
  Preprocessor &PP;
  std::string Path;
  const Trace *Seen;
  bool LoneNests, Annotates;
};

class SitesAction : public PluginASTAction {
  // Code generation may free the AST when it is done.
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const CompilerInstance &CI, const std::vector<std::string> &Arguments) override {
    for (StringRef Argument : Arguments) {
      if (Argument.consume_front("out="))
        Path = Argument;
      else if (Argument.consume_front("news="))
        Argument.getAsInteger(10, Fork.Driver.NewsPipe);
      else if (Argument.consume_front("answers="))
        Argument.getAsInteger(10, Fork.Driver.AnswerPipe);
      else if (Argument.consume_front("mailbox="))
        Argument.getAsInteger(10, Fork.Driver.Mailbox);
      else if (Argument.consume_front("seconds="))
        Argument.getAsInteger(10, Fork.MostSeconds);
      else if (Argument.consume_front("memory="))
        Argument.getAsInteger(10, Fork.MostBytes);
      else if (Argument.consume_front("screen="))
        Fork.Screener = Argument;
      else if (Argument.consume_front("first="))
        FirstHeaders.emplace_back(Argument);
      else if (Argument.consume_front("copies="))
        Fork.Copies = Argument;
      else if (Argument == "record")
        Fork.Records = true;
      else if (Argument == "forced")
        Fork.Forced = true;
      else if (Argument == "fp-reductions")
        Fork.ReordersFloats = true;
      else if (Argument == "lone-nests")
        Fork.LoneNests = true;
      else if (Argument == "annotate")
        Annotates = true;
      else if (Argument == "regions")
        CompilesRegions = true;
      else if (Argument == "dormant")
        SilencesOpenMP = true;
      else
        complain(CI.getDiagnostics(), "unknown argument '" + Argument + "'");
    }
    return true;
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &CI, StringRef) override {
    acceptMarks(CI.getPreprocessor());
    if (SilencesOpenMP)
      silenceOpenMPPragmas(CI.getPreprocessor(), CI.getLangOpts());
    if (CompilesRegions) {
      includeFirst(CI.getPreprocessor(), FirstHeaders);
      addRegionPragma(CI.getPreprocessor());
    }
    if (Fork.Driver.Mailbox >= 0)
      return analyseInFork(CI, Fork);
    if (Path.empty())
      return std::make_unique<ASTConsumer>();
    return std::make_unique<SiteWriter>(CI, Path, Fork.LoneNests, Annotates);
  }

  std::string Path;
  std::vector<std::string> FirstHeaders;
  ForkOptions Fork;
  bool Annotates = false, CompilesRegions = false, SilencesOpenMP = false;
};

const FrontendPluginRegistry::Add<SitesAction> Registration("pcc-sites", "list source loops");

} // namespace
} // namespace pcc
