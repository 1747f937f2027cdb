// The pragmas of the threaded compile: ours are on, and the user's stay as they were.
#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

Token annotation(tok::TokenKind Kind, SourceLocation Loc) {
  Token Tok;
  Tok.startToken();
  Tok.setKind(Kind);
  Tok.setLocation(Loc);
  return Tok;
}

struct RegionPragma : PragmaHandler {
  RegionPragma() : PragmaHandler("pcc_omp") {}

  void HandlePragma(Preprocessor &PP, PragmaIntroducer Introducer, Token &) override {
    SmallVector<Token> Words{annotation(tok::annot_pragma_openmp, Introducer.Loc)};
    Token Tok;
    for (PP.LexUnexpandedToken(Tok); Tok.isNot(tok::eod); PP.LexUnexpandedToken(Tok))
      Words.push_back(Tok);
    Words.push_back(annotation(tok::annot_pragma_openmp_end, Tok.getLocation()));
    PP.EnterTokenStream(ArrayRef(Words).copy(PP.getPreprocessorAllocator()),
                        /*DisableMacroExpansion=*/true, /*IsReinject=*/false);
  }
};

/// The parser installs its handler after plugins start, and before the first file is entered.
struct OpenMPSilencer : PPCallbacks {
  explicit OpenMPSilencer(Preprocessor &PP) : PP(PP) {}

  void FileChanged(SourceLocation, FileChangeReason, SrcMgr::CharacteristicKind, FileID) override {
    if (std::exchange(Done, true))
      return;
    // Handlers are removed by name, and not freed: the parser will remove this one as its own.
    static EmptyPragmaHandler Ignore("omp");
    PP.RemovePragmaHandler(&Ignore);
    PP.AddPragmaHandler(&Ignore);
  }

  Preprocessor &PP;
  bool Done = false;
};

/// Turns OpenMP off from a test such as `__has_cpp_attribute(omp::directive)` until the parser gets
/// its next token.
struct OpenMPAttributeHider : PPCallbacks {
  OpenMPAttributeHider(Preprocessor &PP, LangOptions &Language) : Language(Language) {
    PP.setTokenWatcher(
        [&Language, Version = Language.OpenMP](const Token &) { Language.OpenMP = Version; });
  }

  void MacroExpands(const Token &Name, const MacroDefinition &, SourceRange,
                    const MacroArgs *) override {
    if (llvm::is_contained({"__has_cpp_attribute", "__has_c_attribute"},
                           Name.getIdentifierInfo()->getName()))
      Language.OpenMP = 0;
  }

  LangOptions &Language;
};

} // namespace

void addRegionPragma(Preprocessor &PP) { PP.AddPragmaHandler(new RegionPragma); }

void acceptMarks(Preprocessor &PP) {
  for (StringRef Word : {"serial", "independent"})
    PP.AddPragmaHandler("pcc", new EmptyPragmaHandler(Word));
}

void silenceOpenMPPragmas(Preprocessor &PP, LangOptions &Language) {
  PP.addPPCallbacks(std::make_unique<OpenMPAttributeHider>(PP, Language));
  PP.addPPCallbacks(std::make_unique<OpenMPSilencer>(PP));
}

} // namespace pcc
