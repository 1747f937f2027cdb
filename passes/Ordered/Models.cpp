#include "Ordered/Models.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace pcc::ordered {

constexpr StringLiteral CopyString = R"(
define ptr @model(ptr %to, ptr %from) {
  br label %copy
copy:
  %i = phi i64 [0, %0], [%next, %copy]
  %source = getelementptr i8, ptr %from, i64 %i
  %target = getelementptr i8, ptr %to, i64 %i
  %byte = load i8, ptr %source
  store i8 %byte, ptr %target
  %next = add i64 %i, 1
  %ends = icmp eq i8 %byte, 0
  br i1 %ends, label %end, label %copy
end:
  ret ptr %to
})";

/// `Count` is the last parameter, if there is one, and `Most` the number of bytes to compare.
static std::string comparison(StringRef Count, StringRef Most, bool StopsAtZero) {
  return ("define i32 @model(ptr %a, ptr %b" + Count + R"() {
  br label %test
test:
  %i = phi i64 [0, %0], [%next, %compare]
  %done = icmp eq i64 %i, )" +
          Most + R"(
  br i1 %done, label %equal, label %compare
compare:
  %in.a = getelementptr i8, ptr %a, i64 %i
  %in.b = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %in.a
  %y = load i8, ptr %in.b
  %next = add i64 %i, 1
  %differ = icmp ne i8 %x, %y
  %zero = icmp eq i8 %x, 0
  %stops = or i1 %differ, )" +
          (StopsAtZero ? "%zero" : "false") + R"(
  br i1 %stops, label %end, label %test
end:
  %wide.x = zext i8 %x to i32
  %wide.y = zext i8 %y to i32
  %difference = sub i32 %wide.x, %wide.y
  ret i32 %difference
equal:
  ret i32 0
})")
      .str();
}

static std::string search(StringRef Count, StringRef Most, bool StopsAtZero) {
  return ("define ptr @model(ptr %text, i32 %wide" + Count + R"() {
  %wanted = trunc i32 %wide to i8
  br label %test
test:
  %i = phi i64 [0, %0], [%next, %other]
  %done = icmp eq i64 %i, )" +
          Most + R"(
  br i1 %done, label %missing, label %compare
compare:
  %at = getelementptr i8, ptr %text, i64 %i
  %byte = load i8, ptr %at
  %matches = icmp eq i8 %byte, %wanted
  br i1 %matches, label %found, label %other
other:
  %next = add i64 %i, 1
  %zero = icmp eq i8 %byte, 0
  br i1 )" +
          (StopsAtZero ? "%zero" : "false") + R"(, label %missing, label %test
found:
  ret ptr %at
missing:
  ret ptr null
})")
      .str();
}

/// As the macros of glibc's <ctype.h> do it, with the tables of the calling thread's locale.
static std::string changeOfCase(StringRef Name) {
  std::string Table = ("@__ctype_" + Name + "_loc()").str();
  return "declare ptr " + Table + R"(
define i32 @model(i32 %c) {
  %above = add i32 %c, 128
  %listed = icmp ult i32 %above, 384
  br i1 %listed, label %find, label %keep
find:
  %cell = call ptr )" +
         Table + R"(
  %table = load ptr, ptr %cell
  %at = getelementptr i32, ptr %table, i32 %c
  %changed = load i32, ptr %at
  ret i32 %changed
keep:
  ret i32 %c
})";
}

/// `Bit` is the argument of `_ISbit` in that header.
static std::string testOfClass(unsigned Bit) {
  return R"(
declare ptr @__ctype_b_loc()
define i32 @model(i32 %c) {
  %cell = call ptr @__ctype_b_loc()
  %table = load ptr, ptr %cell
  %at = getelementptr i16, ptr %table, i32 %c
  %classes = load i16, ptr %at
  %wide = zext i16 %classes to i32
  %result = and i32 %wide, )" +
         utostr(byteswap(uint16_t(1U << Bit))) + R"(
  ret i32 %result
})";
}

/// The next node of a `std::map` or `std::set` of libstdc++, whose ABI fixes these links. The
/// header node is the root's parent, and has the root for its own.
constexpr StringLiteral Successor = R"(
; A node has a colour, a parent, a left child and a right child.
define ptr @model(ptr %start) {
  %at.right = getelementptr [4 x ptr], ptr %start, i64 0, i32 3
  %right = load ptr, ptr %at.right
  %is.last = icmp eq ptr %right, null
  br i1 %is.last, label %up, label %down
down:
  %lower = phi ptr [%right, %0], [%left, %down]
  %at.left = getelementptr [4 x ptr], ptr %lower, i64 0, i32 2
  %left = load ptr, ptr %at.left
  %is.first = icmp eq ptr %left, null
  br i1 %is.first, label %below, label %down
below:
  ret ptr %lower
up:
  %child = phi ptr [%start, %0], [%parent, %up]
  %its.right = phi ptr [null, %0], [%parents.right, %up]
  %at.parent = getelementptr [4 x ptr], ptr %child, i64 0, i32 1
  %parent = load ptr, ptr %at.parent
  %at.parents.right = getelementptr [4 x ptr], ptr %parent, i64 0, i32 3
  %parents.right = load ptr, ptr %at.parents.right
  %came.from.right = icmp eq ptr %parents.right, %child
  br i1 %came.from.right, label %up, label %above
above:
  %is.header = icmp eq ptr %its.right, %parent
  %next = select i1 %is.header, ptr %child, ptr %parent
  ret ptr %next
})";

/// Empty if the function has no model.
static std::string textOf(StringRef Name) {
  static constexpr StringLiteral Classes[] = {"isupper",  "islower", "isalpha", "isdigit",
                                              "isxdigit", "isspace", "isprint", "isgraph",
                                              "isblank",  "iscntrl", "ispunct", "isalnum"};
  if (const auto *Class = find(Classes, Name); Class != std::end(Classes))
    return testOfClass(Class - Classes);
  if (Name == "toupper" || Name == "tolower")
    return changeOfCase(Name);
  if (Name == "strcmp")
    return comparison("", "-1", /*StopsAtZero=*/true);
  if (Name == "strncmp" || Name == "bcmp")
    return comparison(", i64 %count", "%count", Name == "strncmp");
  if (Name == "strchr")
    return search("", "-1", /*StopsAtZero=*/true);
  if (Name == "memchr")
    return search(", i64 %count", "%count", /*StopsAtZero=*/false);
  return StringSwitch<StringRef>(Name)
      .Case("strcpy", CopyString)
      .Cases({"_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base",
              "_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base"},
             Successor)
      .Default("")
      .str();
}

static bool usesOnlySign(const User *U) {
  using namespace PatternMatch;
  return match(U, m_ICmp(m_Value(), m_Zero())) ||
         match(U, m_SpecificICmp(CmpInst::ICMP_SGT, m_Value(), m_AllOnes())) ||
         match(U, m_SpecificICmp(CmpInst::ICMP_SLT, m_Value(), m_One()));
}

Function *Models::find(const CallBase &Call, bool Predicts) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Callee->isDeclarationForLinker() || Call.isNoBuiltin())
    return nullptr;
  StringRef Name = Callee->getName();
  // Of a comparison, C fixes only the sign.
  if (Name.ends_with("cmp") && !Predicts && !all_of(Call.users(), usesOnlySign))
    return nullptr;
  auto [Entry, IsNew] = Parsed.try_emplace(Name);
  if (std::string Text = IsNew ? textOf(Name) : ""; !Text.empty()) {
    // The parser needs names, which clang has the context drop.
    LLVMContext &Context = Call.getContext();
    bool Discards = Context.shouldDiscardValueNames();
    Context.setDiscardValueNames(false);
    SMDiagnostic Fault;
    Entry->second = parseAssemblyString(Text, Fault, Context);
    Context.setDiscardValueNames(Discards);
    Entry->second->setDataLayout(Call.getDataLayout());
  }
  Function *Model = Entry->second ? Entry->second->getFunction("model") : nullptr;
  return Model && Model->getFunctionType() == Call.getFunctionType() ? Model : nullptr;
}

uint64_t bytesOfSeed(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || !Callee->isDeclaration() || Call->arg_size() != 1 ||
      !Call->getArgOperand(0)->getType()->isPointerTy())
    return 0;
  return StringSwitch<uint64_t>(Callee->getName())
      .Case("rand_r", sizeof(unsigned))
      .Cases({"erand48", "nrand48", "jrand48"}, sizeof(unsigned short[3]))
      .Default(0);
}

} // namespace pcc::ordered
