#include "ForkedAnalysis.h"
#include "Recorder.h"

#include "clang/CodeGen/ModuleBuilder.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/ScopedPrinter.h"

#include <csignal>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace clang;

namespace pcc {
namespace {

/// Clang's handlers would delete the real compile's output and report a crash.
void leaveCompileAlone(CompilerInstance &CI) {
  for (int Signal = 1; Signal < NSIG; ++Signal)
    signal(Signal, SIG_DFL);
  auto Quit = [](void *, const char *, bool) { _exit(1); };
  llvm::remove_fatal_error_handler();
  llvm::install_fatal_error_handler(Quit);
  int Nowhere = open("/dev/null", O_RDWR);
  for (int Stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(Nowhere, Stream);
  prctl(PR_SET_PDEATHSIG, SIGKILL); // A stopped compile leaves nothing running.
  rlimit NoCoreFile{0, 0};
  setrlimit(RLIMIT_CORE, &NoCoreFile);
}

/// Returns nothing in a new copy of the compile. The compile gets its exit status, or -1.
std::optional<int> forkAndWait(CompilerInstance &CI) {
  auto *Before = signal(SIGCHLD, SIG_DFL); // If it is ignored, the status is lost.
  pid_t Copy = fork();
  if (Copy == 0) {
    leaveCompileAlone(CI);
    return std::nullopt;
  }
  int Status = 0;
  bool HasEnded = Copy > 0 && llvm::sys::RetryAfterSignal(-1, waitpid, Copy, &Status, 0) == Copy;
  signal(SIGCHLD, Before);
  return HasEnded && WIFEXITED(Status) ? WEXITSTATUS(Status) : -1;
}

/// After an error, clang would delete the real compile's output.
struct ExitOnError : DiagnosticConsumer {
  void HandleDiagnostic(DiagnosticsEngine::Level Level, const Diagnostic &) override {
    if (Level >= DiagnosticsEngine::Error)
      _exit(1);
  }
};

void imposeLimits(const ForkOptions &Options) {
  // The user's command may have the timer's signal blocked.
  sigset_t None;
  sigemptyset(&None);
  sigprocmask(SIG_SETMASK, &None, nullptr);
  alarm(Options.MostSeconds);
  rlimit Memory;
  getrlimit(RLIMIT_DATA, &Memory);
  if (Options.MostBytes)
    Memory.rlim_cur = std::min<rlim_t>(Memory.rlim_cur, Options.MostBytes);
  setrlimit(RLIMIT_DATA, &Memory);
}

void keepEveryVariable(CodeGenOptions &Options) {
  if (!Options.hasReducedDebugInfo())
    Options.setDebugInfo(llvm::codegenoptions::DebugInfoConstructor);
  if (!Options.DwarfVersion)
    Options.DwarfVersion = 5;
  Options.DebugColumnInfo = true;
  Options.DiscardValueNames = false;
  Options.DisableLLVMPasses = true;
  Options.DisableO0ImplyOptNone = true;
  Options.DisableLifetimeMarkers = true;
  Options.DebugPrefixMap.clear();
  Options.DebugCompilationDir.clear();
}

/// Records what the parser tells code generation, to tell it to a second code generator later.
class ForkedAnalysis : public ASTConsumer {
public:
  ForkedAnalysis(CompilerInstance &CI, ForkOptions Options)
      : CI(CI), Options(std::move(Options)), Seen(startTrace(CI)) {}

  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    Events.emplace_back([Group](ASTConsumer &Next) { Next.HandleTopLevelDecl(Group); });
    return true;
  }
  void HandleInlineFunctionDefinition(FunctionDecl *D) override {
    record(&ASTConsumer::HandleInlineFunctionDefinition, D);
  }
  void HandleTagDeclDefinition(TagDecl *D) override {
    record(&ASTConsumer::HandleTagDeclDefinition, D);
  }
  void HandleTagDeclRequiredDefinition(const TagDecl *D) override {
    record(&ASTConsumer::HandleTagDeclRequiredDefinition, D);
  }
  void CompleteTentativeDefinition(VarDecl *D) override {
    record(&ASTConsumer::CompleteTentativeDefinition, D);
  }
  void CompleteExternalDeclaration(DeclaratorDecl *D) override {
    record(&ASTConsumer::CompleteExternalDeclaration, D);
  }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *D) override {
    record(&ASTConsumer::HandleCXXStaticMemberVarInstantiation, D);
  }
  void HandleVTable(CXXRecordDecl *D) override { record(&ASTConsumer::HandleVTable, D); }

  void HandleTranslationUnit(ASTContext &AST) override {
    Options.Driver.clear();
    // The text of a precompiled header or a module has not passed the trace.
    News What = AST.getDiagnostics().hasErrorOccurred() ? News::Nothing
                : AST.getExternalSource()               ? News::Listed
                                                        : analyseApart(AST);
    Answer Heard = Options.Driver.tell(What);
    for (; Heard == Answer::OptimiseCopy || Heard == Answer::CompileCopy;
         Heard = Options.Driver.tell(News::CopyEnded)) {
      std::optional<int> Status = hasPlaces() ? forkAndWait(CI) : -1;
      if (!Status) {
        goOnAsCopy(Heard == Answer::CompileCopy);
        return;
      }
      if (*Status != 0)
        Options.Driver.clear();
    }
    if (Heard == Answer::UseMailbox && Options.Driver.takeCode())
      CI.getCodeGenOpts().DisableLLVMPasses = true;
  }

private:
  /// Whether its IR has the lines and columns that the pass plugin needs, and becomes an object.
  bool hasPlaces() const { return Options.Records && CI.getCodeGenOpts().DebugColumnInfo; }

  void goOnAsCopy(bool WantsCode) {
    static ExitOnError Listener;
    static std::unique_ptr<DiagnosticConsumer> Unfinished = CI.getDiagnostics().takeClient();
    CI.getDiagnostics().setClient(&Listener, /*ShouldOwnClient=*/false);
    CI.getDiagnostics().setIgnoreAllWarnings(true);
    // For its log alone, the plugin marks functions in a way that the verifier refuses.
    CI.getCodeGenOpts().VerifyModule &= WantsCode;
    if (!Options.Driver.takePasses(WantsCode))
      _exit(1);
  }

  template <typename Subject> void record(void (ASTConsumer::*Event)(Subject *), Subject *D) {
    Events.emplace_back([Event, D](ASTConsumer &Next) { (Next.*Event)(D); });
  }

  /// The copy's exit status is its news. After a crash, the driver goes on from what was posted.
  News analyseApart(ASTContext &AST) {
    TermsFile = Options.Records ? memfd_create("pcc", MFD_CLOEXEC) : -1;
    std::optional<int> Status = forkAndWait(CI);
    if (!Status) {
      CI.getDiagnostics().setSuppressAllDiagnostics(true);
      imposeLimits(Options);
      analyse(AST);
    }
    if (TermsFile >= 0) {
      if (auto Text = llvm::MemoryBuffer::getOpenFile(TermsFile, "", -1))
        setRecordTerms((*Text)->getBuffer());
      close(TermsFile);
    }
    auto What = News(*Status);
    return What == News::Nothing || What == News::Replaceable ? What : News::Listed;
  }

  [[noreturn]] static void end(News What) { _exit(int(What)); }

  void post(StringRef Part) const {
    if (!Options.Driver.post(Part))
      end(News::Listed);
  }

  std::unique_ptr<CodeGenerator> generateCode(ASTContext &AST, llvm::LLVMContext &Context,
                                              StringRef Source) {
    keepEveryVariable(CI.getCodeGenOpts());
    std::unique_ptr<CodeGenerator> Generator = CreateLLVMCodeGen(CI, Source, Context);
    Generator->Initialize(AST);
    for (const auto &Event : Events)
      Event(*Generator);
    Generator->HandleTranslationUnit(AST);
    return Generator;
  }

  [[noreturn]] void analyse(ASTContext &AST) {
    const FrontendOptions &Job = CI.getFrontendOpts();
    StringRef Source = Job.Inputs.front().getFile();
    bool Screens = !Options.Screener.empty();
    Unit U(AST, CI.getPreprocessor(), Seen);
    U.LoneNests = Options.LoneNests;
    json::Value Document = listSites(U);
    const json::Object &Listing = *Document.getAsObject();
    std::string Terms;
    if (TermsFile >= 0 && !Listing.get("limit")) {
      Terms = llvm::to_string(json::Value(recordTerms(Listing, Options.Forced)));
      llvm::raw_fd_ostream(TermsFile, /*shouldClose=*/false) << Terms;
    }
    if (Screens && !Listing.get("limit") && !hasLoopToJudge(Listing))
      end(News::Nothing);
    // clang runs a job in its own process, under crash recovery, only if it has no other.
    std::string Command = llvm::join(CI.getCodeGenOpts().CommandLineArgs, StringRef("\0", 1));
    post(llvm::CrashRecoveryContext::GetCurrent() ? Command : Source);
    post(Terms);
    post(llvm::to_string(Document));
    if (Listing.get("limit"))
      end(News::Listed);

    llvm::LLVMContext Context;
    std::unique_ptr<CodeGenerator> Generator = generateCode(AST, Context, Source);
    const llvm::Module *M = Generator->GetModule();
    if (!M)
      end(News::Listed);
    std::string Bitcode;
    llvm::raw_string_ostream Out(Bitcode);
    llvm::WriteBitcodeToFile(*M, Out);
    post(Bitcode);
    bool WritesCode =
        llvm::is_contained({frontend::EmitObj, frontend::EmitAssembly}, Job.ProgramAction);
    News Found = WritesCode && !backendMayWarn(*M) ? News::Replaceable : News::Listed;
    if (!Screens)
      end(Found);

    // Bitcode keeps no order of uses. Reading it back gives what every other command would judge.
    llvm::LLVMContext Fresh;
    auto Copy = llvm::cantFail(llvm::parseBitcodeFile({Bitcode, Source}, Fresh));
    auto Verdicts = judgeRewritable(Listing, *Copy, Options.Screener, Options.ReordersFloats);
    if (!Verdicts)
      end(Found);
    post(llvm::to_string(json::Value(json::Array(*Verdicts))));
    // The planner knows which loops are left to survey once the others have their plans.
    if (mayHaveCandidate(Listing, *Verdicts))
      end(Found);
    json::Array Surveys = surveyOrderable(Listing, *Verdicts, *Copy, Options.Screener);
    if (llvm::all_of(Surveys, [](json::Value &It) { return It.getAsObject()->get("obstacle"); }) &&
        !mayHaveTasks(Listing, *Copy, Options.Screener))
      end(News::Nothing);
    post(llvm::to_string(json::Value(std::move(Surveys))));
    end(Found);
  }

  CompilerInstance &CI;
  ForkOptions Options;
  const Trace &Seen;
  int TermsFile = -1; ///< Carries the terms of the record from the copy to the compile.
  std::vector<std::function<void(ASTConsumer &)>> Events;
};

} // namespace

const Trace &startTrace(CompilerInstance &CI) {
  auto Owned = std::make_unique<Trace>(CI.getPreprocessor());
  Owned->ExpandsMacros = !CI.getFrontendOpts().Inputs.front().isPreprocessed();
  const Trace &Seen = *Owned;
  CI.getPreprocessor().addPPCallbacks(std::move(Owned));
  return Seen;
}

std::unique_ptr<ASTConsumer> analyseInFork(CompilerInstance &CI, ForkOptions Options) {
  using namespace frontend;
  const FrontendOptions &Job = CI.getFrontendOpts();
  if (!llvm::is_contained({EmitObj, EmitAssembly, EmitLLVM, EmitBC}, Job.ProgramAction) ||
      CI.getLangOpts().OpenMPIsTargetDevice ||
      !llvm::is_contained({Language::C, Language::CXX}, Job.Inputs.front().getKind().getLanguage()))
    return std::make_unique<ASTConsumer>();
  Options.Records = Options.Records && prepareRecord(CI, Options.Copies);
  return std::make_unique<ForkedAnalysis>(CI, std::move(Options));
}

} // namespace pcc
