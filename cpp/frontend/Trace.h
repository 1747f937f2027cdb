#pragma once

#include <set>

namespace pcc {

enum class Mark { None, Serial, Independent };

/// What the preprocessor did that the AST no longer shows.
class Trace : public clang::PPCallbacks {
public:
  explicit Trace(clang::Preprocessor &PP);

  /// The tokens that the parser got from `First` on, or none if that is in a system header.
  llvm::ArrayRef<clang::Token> tokensFrom(clang::SourceLocation First) const;
  /// Those from `First` to `Last`, both included.
  llvm::ArrayRef<clang::Token> tokens(clang::SourceLocation First,
                                      clang::SourceLocation Last) const;

  /// The number of tokens before the one at `Loc`.
  size_t indexOf(clang::SourceLocation Loc) const { return TokenAt.lookup(Loc); }

  /// What `#pragma pcc` says of the loop whose keyword is at `Loc`.
  Mark markAt(clang::SourceLocation Loc) const { return Marks.lookup(Loc); }

  static constexpr size_t MostTokens = 4000000;
  /// Whether tokens were dropped.
  bool isFull() const { return Tokens.size() >= MostTokens; }

  /// False for preprocessed input.
  bool ExpandsMacros = true;
  /// Uses of `__COUNTER__`.
  std::vector<clang::SourceLocation> Counters;
  /// The last use of `__LINE__` in the main file, other than for the message of an `assert`.
  clang::SourceLocation LastLineNumber;
  /// The first word of each pragma, after the number of tokens that came before it.
  std::vector<std::pair<size_t, std::string>> Pragmas;
  /// Where each word is stringified or pasted after its own expansion, or tested for being a macro.
  /// There it would show if a macro stood for a variable. Only for C.
  llvm::DenseMap<const clang::IdentifierInfo *, llvm::SmallVector<clang::SourceLocation, 1>> Probed;
  /// Pragmas whose effect outlasts the statement they stand in.
  std::vector<clang::SourceLocation> LastingPragmas;
  /// From each pragma that begins a stretch of code, such as `diagnostic push`, to the one that
  /// ends it.
  std::vector<clang::SourceRange> PragmaPairs;
  /// Text that a conditional left out, unless nothing follows it in its file.
  llvm::DenseMap<const clang::FileEntry *, std::vector<std::pair<unsigned, unsigned>>> Skipped;
  /// Every name by which a header was reached.
  llvm::DenseMap<const clang::FileEntry *, std::set<std::string>> Names;
  /// The files of `#embed`.
  std::vector<clang::FileEntryRef> Embedded;
  /// An OpenMP directive that is off now, and that the threaded compile could not keep off.
  clang::SourceLocation WakingDirective;

private:
  void FileChanged(clang::SourceLocation Loc, FileChangeReason Reason,
                   clang::SrcMgr::CharacteristicKind Kind, clang::FileID Previous) override;
  void InclusionDirective(clang::SourceLocation, const clang::Token &, llvm::StringRef, bool,
                          clang::CharSourceRange, clang::OptionalFileEntryRef File, llvm::StringRef,
                          llvm::StringRef, const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind) override;
  void EmbedDirective(clang::SourceLocation, llvm::StringRef, bool,
                      clang::OptionalFileEntryRef File,
                      const clang::LexEmbedParametersResult &) override;
  void MacroExpands(const clang::Token &Name, const clang::MacroDefinition &, clang::SourceRange,
                    const clang::MacroArgs *) override;
  void Defined(const clang::Token &Name, const clang::MacroDefinition &,
               clang::SourceRange) override {
    noteProbe(Name);
  }
  void Ifdef(clang::SourceLocation, const clang::Token &Name,
             const clang::MacroDefinition &) override {
    noteProbe(Name);
  }
  void Ifndef(clang::SourceLocation, const clang::Token &Name,
              const clang::MacroDefinition &) override {
    noteProbe(Name);
  }
  void Elifdef(clang::SourceLocation, const clang::Token &Name,
               const clang::MacroDefinition &) override {
    noteProbe(Name);
  }
  void Elifndef(clang::SourceLocation, const clang::Token &Name,
                const clang::MacroDefinition &) override {
    noteProbe(Name);
  }
  void PragmaDirective(clang::SourceLocation Loc, clang::PragmaIntroducerKind) override;
  void SourceRangeSkipped(clang::SourceRange Range, clang::SourceLocation) override;
  void watch(const clang::Token &Tok);
  void noteProbe(const clang::Token &Word);

  clang::Preprocessor &PP;
  bool InSystemHeader = false;
  unsigned AttributeTokensSeen = 0;
  Mark PendingMark = Mark::None;
  llvm::DenseMap<clang::SourceLocation, Mark> Marks;
  llvm::StringMap<std::vector<clang::SourceLocation>> OpenPragmas;
  std::vector<clang::Token> Tokens;
  llvm::DenseMap<clang::SourceLocation, unsigned> TokenAt;
};

/// A lexer that reads the file's text from `Loc` on, with no preprocessing.
clang::Lexer rawLexer(clang::SourceLocation Loc, const clang::Preprocessor &PP);

} // namespace pcc
