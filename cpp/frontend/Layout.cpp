// Cuts a loop's text into its parts, and checks that each means the same when copied.
#include "Sites.h"

using namespace clang;

namespace pcc {
namespace {

class Cutter {
public:
  Cutter(Unit &U, const Loop &L) : U(U), L(L), Begin(L.Statement.getBeginLoc()) {}

  std::optional<Obstacle> cut(json::Object &Record) {
    if (!findHeader() || !findEnd())
      return Obstacle{Reason::MacroLoop, Begin};
    if (!U.SM.isWrittenInSameFile(Begin, End) || !U.SM.isWrittenInSameFile(Begin, Close))
      return Obstacle{Reason::DirectiveInLoop, Begin};
    if (std::optional<Obstacle> Found = checkPreprocessor())
      return Found;

    SourceLocation Inside = Open.getLocWithOffset(1);
    if (isa<WhileStmt>(L.Statement)) {
      addPart("condition", Inside, Close);
    } else if (const auto *For = dyn_cast<CXXForRangeStmt>(&L.Statement)) {
      SourceLocation Colon = For->getColonLoc();
      if (!Colon.isFileID() || Semicolons.size() > 1)
        return Obstacle{Reason::MacroLoop, Begin};
      if (!Semicolons.empty()) {
        addPart("initialiser", Inside, Semicolons[0]);
        Inside = Semicolons[0].getLocWithOffset(1);
      }
      addPart("element", Inside, Colon);
      addPart("range", Colon.getLocWithOffset(1), Close);
    } else {
      if (Semicolons.size() != 2)
        return Obstacle{Reason::MacroLoop, Begin};
      const auto &Counted = cast<ForStmt>(L.Statement);
      if (Counted.getInit())
        addPart("initialiser", Inside, Semicolons[0]);
      if (Counted.getCond())
        addPart("condition", Semicolons[0].getLocWithOffset(1), Semicolons[1]);
      if (Counted.getInc())
        addPart("increment", Semicolons[1].getLocWithOffset(1), Close);
    }
    addPart("body", Close.getLocWithOffset(1), End);
    addPart("after", End, End);
    if (ChangesFileName)
      return Obstacle{Reason::DirectiveInLoop, Begin};
    Record["parts"] = std::move(Parts);
    Record["hints"] = hints();
    return std::nullopt;
  }

private:
  /// The keyword, its parentheses and the semicolons between them must be written out.
  bool findHeader() {
    ArrayRef<Token> Tokens = U.Seen.tokensFrom(Begin);
    if (!Begin.isFileID() || Tokens.size() < 2 || Tokens[1].isNot(tok::l_paren))
      return false;
    Open = Tokens[1].getLocation();
    unsigned Depth = 0;
    for (const Token &Tok : Tokens.drop_front()) {
      Depth += Tok.isOneOf(tok::l_paren, tok::l_brace);
      Depth -= Tok.isOneOf(tok::r_paren, tok::r_brace);
      if (Depth == 1 && Tok.is(tok::semi))
        Semicolons.push_back(Tok.getLocation());
      if (Depth == 0) {
        Close = Tok.getLocation();
        break;
      }
    }
    // A token just behind a continued line starts with the backslash, or with its trigraph.
    auto IsWritten = [&](SourceLocation Loc) {
      return Loc.isValid() && Loc.isFileID() &&
             !llvm::is_contained({'\\', '?'}, U.SM.getCharacterData(Loc)[0]);
    };
    return IsWritten(Open) && IsWritten(Close) && llvm::all_of(Semicolons, IsWritten);
  }

  /// A macro may end the body, if it does not go on to the next statement.
  bool findEnd() {
    ArrayRef<Token> Rest = U.Seen.tokensFrom(L.Statement.getEndLoc());
    // A statement's range leaves out its semicolon, and an instantiation's may end earlier still.
    Rest = Rest.drop_until([](const Token &Tok) { return Tok.isOneOf(tok::semi, tok::r_brace); });
    if (Rest.size() > 1 && Rest[0].is(tok::r_brace) && Rest[1].is(tok::semi))
      Rest = Rest.drop_front();
    if (Rest.size() < 2)
      return false;
    SourceLocation Last = U.SM.getExpansionRange(Rest[0].getLocation()).getEnd();
    End = Lexer::getLocForEndOfToken(Last, 0, U.SM, U.AST.getLangOpts());
    return End.isValid() && !contains(U.SM.getExpansionLoc(Rest[1].getLocation()));
  }

  bool contains(SourceLocation Loc) const { return Begin <= Loc && Loc < End; }

  std::optional<Obstacle> checkPreprocessor() const {
    // The keywords of generated code, unless it works whatever they are defined as.
    for (StringRef Word : {"break", "do", "else", "for", "if", "sizeof", "while"})
      if (U.isRedefined(Word, Begin, /*BeforeParenthesis=*/true))
        return Obstacle{Reason::RedefinedWord, {}, Word.str()};
    // The words of a region's directive are not expanded, but may be forbidden.
    for (StringRef Word : {"parallel", "firstprivate"})
      if (U.PP.getIdentifierInfo(Word)->isPoisoned())
        return Obstacle{Reason::RedefinedWord, {}, Word.str()};
    for (SourceRange Pair : U.Seen.PragmaPairs)
      if (contains(Pair.getBegin()) != contains(Pair.getEnd()))
        return Obstacle{Reason::DirectiveInLoop, Pair.getEnd()};
    for (SourceLocation Loc : U.Seen.Counters)
      if (contains(Loc))
        return Obstacle{Reason::CounterMacro, Loc};
    for (SourceLocation Loc : U.Seen.LastingPragmas)
      if (contains(Loc))
        return Obstacle{Reason::DirectiveInLoop, Loc};

    // Where another inclusion skips the loop, it also skips the `#line` that repairs the numbering.
    auto [File, Offset] = U.SM.getDecomposedLoc(Begin);
    if (auto Ranges = U.Seen.Skipped.find(U.SM.getFileEntryForID(File));
        Ranges != U.Seen.Skipped.end())
      for (auto [From, To] : Ranges->second)
        if (From <= Offset && Offset < To)
          return Obstacle{Reason::DirectiveInLoop, U.SM.getComposedLoc(File, From)};

    SmallVector<SourceLocation> OpenConditionals;
    Lexer Raw = rawLexer(Begin, U.PP);
    Token Tok;
    for (Raw.LexFromRawLexer(Tok); Tok.getLocation() < End; Raw.LexFromRawLexer(Tok)) {
      if (Tok.isNot(tok::hash) || !Tok.isAtStartOfLine())
        continue;
      SourceLocation Hash = Tok.getLocation();
      Raw.LexFromRawLexer(Tok);
      StringRef Name = Tok.is(tok::raw_identifier) ? Tok.getRawIdentifier() : "line";
      bool Harmless = llvm::is_contained({"pragma", "line", "error", "warning"}, Name);
      if (Name.starts_with("if")) {
        OpenConditionals.push_back(Hash);
        Harmless = true;
      } else if ((Name.starts_with("el") || Name == "endif") && !OpenConditionals.empty()) {
        OpenConditionals.pop_back_n(Name == "endif");
        Harmless = true;
      }
      if (!Harmless || Hash < Close)
        return Obstacle{Reason::DirectiveInLoop, Hash};
    }
    if (!OpenConditionals.empty())
      return Obstacle{Reason::DirectiveInLoop, OpenConditionals.front()};
    return std::nullopt;
  }

  void addPart(StringRef Name, SourceLocation From, SourceLocation To) {
    PresumedLoc Place = U.SM.getPresumedLoc(From);
    ChangesFileName |= StringRef(Place.getFilename()) != U.SM.getPresumedLoc(Begin).getFilename();
    Parts[Name] = U.part(From, To);
  }

  /// Hints may come from macros or stand in conditionals, so they are spelled anew.
  json::Array hints() const {
    json::Array Hints;
    if (!L.Attributes)
      return Hints;
    for (const Attr *Attribute : L.Attributes->getAttrs()) {
      const auto *Hint = dyn_cast<LoopHintAttr>(Attribute);
      if (!Hint || Hint->getOption() == LoopHintAttr::UnrollAndJam ||
          Hint->getOption() == LoopHintAttr::UnrollAndJamCount)
        continue;
      std::string Value = Hint->getValueString(U.AST.getPrintingPolicy());
      StringRef Option = LoopHintAttr::getOptionName(Hint->getOption());
      // `#pragma unroll` is spelled with words that the user did not write, and may have defined.
      if (U.isRedefined(Option, Begin, /*BeforeParenthesis=*/true) ||
          (!Hint->getValue() &&
           U.isRedefined(StringRef(Value).trim("()"), Begin, /*BeforeParenthesis=*/false)))
        continue;
      Hints.push_back(bytes(Option.str() + Value));
    }
    return Hints;
  }

  Unit &U;
  const Loop &L;
  SourceLocation Begin, Open, Close, End;
  SmallVector<SourceLocation, 2> Semicolons;
  json::Object Parts;
  bool ChangesFileName = false;
};

} // namespace

std::optional<Obstacle> describeLayout(Unit &U, const Loop &L, json::Object &Record) {
  return Cutter(U, L).cut(Record);
}

} // namespace pcc
