#include "ForkedAnalysis.h"

#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"

#include <csignal>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

using namespace clang;

namespace pcc {
namespace {

// Past this, the driver's own compile for analysis takes over, with its own time limit.
constexpr unsigned MostSeconds = 60;
// Screening saves the processor time that the planner takes, so it may take no more than that.
constexpr suseconds_t MostScreeningMicroseconds = 400000;

/// One line to the driver. It is put together early, so that a signal handler can send it.
struct Message {
  int Channel = -1;
  std::string Text;

  void send() const { [[maybe_unused]] ssize_t Sent = write(Channel, Text.data(), Text.size()); }
  [[noreturn]] void sendAndExit() const {
    send();
    _exit(0);
  }
};

Message Ready;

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
  CI.getDiagnostics().setSuppressAllDiagnostics(true);
}

void imposeLimits(uint64_t MostBytes) {
  // The user's command may have the timers' signals blocked.
  sigset_t None;
  sigemptyset(&None);
  sigprocmask(SIG_SETMASK, &None, nullptr);
  alarm(MostSeconds);
  rlimit Memory, NoCoreFile{0, 0};
  getrlimit(RLIMIT_DATA, &Memory);
  if (MostBytes)
    Memory.rlim_cur = std::min<rlim_t>(Memory.rlim_cur, MostBytes);
  setrlimit(RLIMIT_DATA, &Memory);
  setrlimit(RLIMIT_CORE, &NoCoreFile);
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
      : CI(CI), Options(std::move(Options)), Seen(startTrace(CI)) {
    // The sources of one command are compiled in order, and each takes the first free number.
    while (llvm::sys::fs::create_directory(folder(), /*IgnoreExisting=*/false) ==
           std::errc::file_exists)
      ++Number;
    message("started").send();
  }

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
    // The text of a precompiled header or a module has not passed the trace.
    if (AST.getDiagnostics().hasErrorOccurred() || AST.getExternalSource())
      return message("declined").send();
    if (fork() == 0) {
      leaveCompileAlone(CI);
      imposeLimits(Options.MostBytes);
      analyse(AST);
    }
  }

private:
  template <typename Subject> void record(void (ASTConsumer::*Event)(Subject *), Subject *D) {
    Events.emplace_back([Event, D](ASTConsumer &Next) { (Next.*Event)(D); });
  }

  std::string folder() const { return Options.Folder + "/" + std::to_string(Number); }

  Message message(const std::string &Word) const {
    return {Options.Channel, Word + " " + std::to_string(Number) + "\n"};
  }

  void save(StringRef Name, llvm::function_ref<void(raw_ostream &)> Print) const {
    std::error_code Failure;
    llvm::raw_fd_ostream Out(folder() + "/" + Name.str(), Failure);
    if (Failure)
      _exit(1);
    Print(Out);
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
    StringRef Source = CI.getFrontendOpts().Inputs.front().getFile();
    Unit U(AST, CI.getPreprocessor(), Seen);
    U.LoneNests = Options.LoneNests;
    json::Value Document = listSites(U);
    const json::Object &Listing = *Document.getAsObject();
    auto SaveListing = [&] {
      save("source", [&](raw_ostream &Out) { Out << Source; });
      save("sites.json", [&](raw_ostream &Out) { Out << Document; });
    };
    if (Listing.get("limit")) {
      SaveListing();
      message("ready").sendAndExit();
    }
    if (!Options.Screener.empty() && !hasRewritableLoop(Listing))
      message("nothing").sendAndExit();

    llvm::LLVMContext Context;
    std::unique_ptr<CodeGenerator> Generator = generateCode(AST, Context, Source);
    llvm::Module *M = Generator->GetModule();
    if (!M)
      _exit(1);
    SaveListing();
    save("analysis.bc", [&](raw_ostream &Out) { llvm::WriteBitcodeToFile(*M, Out); });
    Ready = message("ready");
    if (!Options.Screener.empty()) {
      signal(SIGPROF, [](int) { Ready.sendAndExit(); });
      itimerval Limit{{0, 0}, {0, MostScreeningMicroseconds}};
      setitimer(ITIMER_PROF, &Limit, nullptr);
      if (!mayHaveCandidate(Listing, *M, Options))
        message("nothing").sendAndExit();
    }
    Ready.sendAndExit();
  }

  CompilerInstance &CI;
  ForkOptions Options;
  const Trace &Seen;
  unsigned Number = 0;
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
      !llvm::is_contained({Language::C, Language::CXX}, Job.Inputs.front().getKind().getLanguage()))
    return std::make_unique<ASTConsumer>();
  return std::make_unique<ForkedAnalysis>(CI, std::move(Options));
}

} // namespace pcc
