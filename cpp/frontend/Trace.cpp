#include "Trace.h"

#include "clang/Lex/MacroArgs.h"

using namespace clang;

namespace pcc {

Lexer rawLexer(SourceLocation Loc, const Preprocessor &PP) {
  const SourceManager &SM = PP.getSourceManager();
  auto [File, Offset] = SM.getDecomposedLoc(Loc);
  StringRef Text = SM.getBufferData(File);
  return {SM.getLocForStartOfFile(File), PP.getLangOpts(), Text.begin(), Text.begin() + Offset,
          Text.end()};
}

static bool isWord(const Token &Tok, std::initializer_list<StringRef> Words) {
  return Tok.is(tok::identifier) && llvm::is_contained(Words, Tok.getIdentifierInfo()->getName());
}

Trace::Trace(Preprocessor &PP) : PP(PP) {
  PP.setTokenWatcher([this](const Token &Tok) { watch(Tok); });
}

void Trace::watch(const Token &Tok) {
  // `[[omp::directive(...)]]` and `[[using omp: directive(...)]]` are no pragmas.
  if (AttributeTokensSeen == 2 && isWord(Tok, {"directive", "sequence", "decl"}) &&
      (!PP.getLangOpts().OpenMP || PP.getLangOpts().OpenMPSimd))
    WakingDirective = Tok.getLocation();
  if (AttributeTokensSeen == 1 && Tok.isOneOf(tok::coloncolon, tok::colon))
    AttributeTokensSeen = 2;
  else
    AttributeTokensSeen = isWord(Tok, {"omp", "__omp__"});

  // The words of other pragmas may stand between ours and its loop. A statement may not.
  if (PendingMark == Mark::Independent && Tok.isOneOf(tok::kw_if, tok::kw_else, tok::kw_switch))
    PendingMark = Mark::None;
  if (PendingMark != Mark::None &&
      Tok.isOneOf(tok::kw_for, tok::kw_while, tok::kw_do, tok::semi, tok::l_brace, tok::r_brace))
    Marks[Tok.getLocation()] = std::exchange(PendingMark, Mark::None);
  else if (PendingMark == Mark::Serial) // A call may start anywhere in the statement.
    Marks[Tok.getLocation()] = Mark::Serial;

  if (InSystemHeader || Tok.isAnnotation() || isFull())
    return;
  TokenAt[Tok.getLocation()] = Tokens.size();
  Tokens.push_back(Tok);
}

ArrayRef<Token> Trace::tokensFrom(SourceLocation First) const {
  auto Found = TokenAt.find(First);
  return Found == TokenAt.end() ? ArrayRef<Token>() : ArrayRef(Tokens).drop_front(Found->second);
}

ArrayRef<Token> Trace::tokens(SourceLocation First, SourceLocation Last) const {
  ArrayRef<Token> All = tokensFrom(First), Rest = tokensFrom(Last);
  return Rest.empty() || Rest.size() > All.size() ? ArrayRef<Token>()
                                                  : All.drop_back(Rest.size() - 1);
}

void Trace::FileChanged(SourceLocation, FileChangeReason, SrcMgr::CharacteristicKind Kind, FileID) {
  InSystemHeader = SrcMgr::isSystem(Kind);
}

void Trace::InclusionDirective(SourceLocation, const Token &, StringRef, bool, CharSourceRange,
                               OptionalFileEntryRef File, StringRef, StringRef, const Module *,
                               bool, SrcMgr::CharacteristicKind) {
  if (File)
    Names[&File->getFileEntry()].insert(File->getName().str());
}

void Trace::EmbedDirective(SourceLocation, StringRef, bool, OptionalFileEntryRef File,
                           const LexEmbedParametersResult &) {
  if (File)
    Embedded.push_back(*File);
}

static bool isOption(const Token &Tok) { return isWord(Tok, {"__VA_OPT__"}); }

/// Whether a macro applies `#` or `##` to a parameter, perhaps by way of `__VA_OPT__`.
static bool usesSpelling(const MacroInfo &Macro, const IdentifierInfo *Parameter) {
  ArrayRef<Token> Body = Macro.tokens();
  for (auto [At, Tok] : llvm::enumerate(Body)) {
    if (!Tok.isOneOf(tok::hash, tok::hashhash))
      continue;
    if (At + 1 < Body.size() &&
        (Body[At + 1].getIdentifierInfo() == Parameter || isOption(Body[At + 1])))
      return true;
    if (Tok.is(tok::hashhash) &&
        (Body[At - 1].getIdentifierInfo() == Parameter || Body[At - 1].is(tok::r_paren)))
      return true;
  }
  return false;
}

void Trace::noteProbe(const Token &Word) {
  if (!InSystemHeader && !PP.getLangOpts().CPlusPlus)
    Probed[Word.getIdentifierInfo()].push_back(
        PP.getSourceManager().getExpansionLoc(Word.getLocation()));
}

void Trace::MacroExpands(const Token &Name, const MacroDefinition &Definition, SourceRange,
                         const MacroArgs *Arguments) {
  const SourceManager &SM = PP.getSourceManager();
  if (isWord(Name, {"__COUNTER__"}))
    Counters.push_back(SM.getExpansionLoc(Name.getLocation()));
  if (SourceLocation Loc = Name.getLocation();
      isWord(Name, {"__LINE__"}) && SM.isWrittenInMainFile(SM.getExpansionLoc(Loc)) &&
      (Loc.isFileID() || PP.getImmediateMacroName(Loc) != "assert"))
    LastLineNumber = SM.getExpansionLoc(Loc);
  if (!Arguments || InSystemHeader || PP.getLangOpts().CPlusPlus)
    return;
  const MacroInfo &Macro = *Definition.getMacroInfo();
  bool HasOption = Macro.isVariadic() && llvm::any_of(Macro.tokens(), isOption);
  for (auto [Index, Parameter] : llvm::enumerate(Macro.params()))
    if (usesSpelling(Macro, Parameter))
      for (const Token *Tok = Arguments->getUnexpArgument(Index); Tok->isNot(tok::eof); ++Tok)
        // A word is expanded first only in `__VA_OPT__`, or as another macro's argument.
        if (Tok->is(tok::identifier) && (HasOption || SM.isMacroArgExpansion(Tok->getLocation())))
          noteProbe(*Tok);
}

void Trace::PragmaDirective(SourceLocation Loc, PragmaIntroducerKind Introducer) {
  SourceLocation Place = PP.getSourceManager().getExpansionLoc(Loc);
  // The words of Microsoft's `__pragma` cannot be read ahead, so it may be one that lasts.
  if (Introducer == PIK___pragma)
    return LastingPragmas.push_back(Place);
  // `#pragma` and `_Pragma` both leave a text lexer in front of the pragma's first word.
  auto *Current = static_cast<Lexer *>(PP.getCurrentLexer());
  if (!Current)
    return;
  StringRef Text = Current->getBuffer();
  Lexer Ahead(SourceLocation(), PP.getLangOpts(), Text.begin(), Current->getBufferLocation(),
              Text.end());
  Ahead.setParsingPreprocessorDirective(true);
  Token Tok;
  auto NextWord = [&] {
    Ahead.LexFromRawLexer(Tok);
    if (Tok.isNot(tok::raw_identifier))
      return std::string();
    std::string Word = Tok.getRawIdentifier().str();
    // Within a word, these can only continue a line.
    llvm::erase_if(Word, [](char Letter) { return Letter == '\\' || isWhitespace(Letter); });
    return Word;
  };
  std::string First = NextWord(), Second = Tok.is(tok::eod) ? "" : NextWord();
  if (!InSystemHeader)
    Pragmas.emplace_back(Tokens.size(), First);

  if (First == "omp" && PP.getLangOpts().OpenMPSimd && Second != "simd" &&
      !(Second == "declare" && NextWord() == "simd"))
    WakingDirective = Loc;

  if (First == "pcc" && Second == "serial")
    PendingMark = Mark::Serial;
  // More words would qualify the promise in a way that we do not know.
  if (First == "pcc" && Second == "independent" && PendingMark == Mark::None &&
      NextWord().empty() && Tok.is(tok::eod))
    PendingMark = Mark::Independent;

  static constexpr StringRef Lasting[] = {
      "align",  "attribute", "final",     "ms_struct",  "optimize", "options",       "pack",
      "poison", "section",   "pop_macro", "push_macro", "weak",     "system_header", "visibility"};
  StringRef Subject = First == "GCC" || First == "clang" ? Second : First;
  if (llvm::is_contained(Lasting, Subject))
    LastingPragmas.push_back(Place);

  if (!llvm::is_contained({"diagnostic", "assume_nonnull", "unsafe_buffer_usage"}, Subject) ||
      Tok.is(tok::eod))
    return;
  std::string Action = NextWord();
  std::vector<SourceLocation> &Open = OpenPragmas[Subject];
  if (Action == "push" || Action == "begin") {
    Open.push_back(Place);
  } else if ((Action == "pop" || Action == "end") && !Open.empty()) {
    PragmaPairs.emplace_back(Open.back(), Place);
    Open.pop_back();
  }
}

void Trace::SourceRangeSkipped(SourceRange Range, SourceLocation) {
  const SourceManager &SM = PP.getSourceManager();
  if (InSystemHeader)
    return;
  Token Next;
  rawLexer(Range.getEnd(), PP).LexFromRawLexer(Next);
  if (Next.isNot(tok::eof))
    Skipped[SM.getFileEntryForID(SM.getFileID(Range.getBegin()))].emplace_back(
        SM.getFileOffset(Range.getBegin()), SM.getFileOffset(Range.getEnd()));
}

} // namespace pcc
