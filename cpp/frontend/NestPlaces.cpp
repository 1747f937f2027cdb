// The variables and array elements of a nest's tree.
#include "Nests.h"

#include "clang/AST/RecordLayout.h"

using namespace clang;

namespace pcc {

/// Whether the class is the library's and its subscript does nothing else. A program may specialise
/// either, and a hardened or debug library has tests there that a rewritten nest would drop.
static bool hasPlainSubscript(const CXXRecordDecl &Class) {
  const ASTContext &AST = Class.getASTContext();
  auto IsLibrarys = [&](const Decl *D) {
    return D && AST.getSourceManager().isInSystemHeader(D->getLocation());
  };
  bool Plain = IsLibrarys(Class.getTemplateInstantiationPattern());
  for (const NamedDecl *Found :
       Class.lookup(AST.DeclarationNames.getCXXOperatorName(OO_Subscript))) {
    Plain &= llvm::all_of(Found->redecls(), IsLibrarys);
    forEachStatement(Found->getBody(), [&](const Stmt &S) {
      const auto *Call = dyn_cast<CallExpr>(&S);
      const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
      Plain &= !Callee || !Callee->isNoReturn();
    });
  }
  return Plain;
}

StringRef containerName(QualType Type) {
  const auto *Class = dyn_cast_or_null<ClassTemplateSpecializationDecl>(Type->getAsCXXRecordDecl());
  if (!Class || !Class->isInStdNamespace() ||
      !llvm::is_contained({"vector", "span", "array"}, Class->getName()) ||
      !hasPlainSubscript(*Class))
    return "";
  const TemplateArgumentList &Parameters = Class->getTemplateArgs();
  if (Class->getName() == "vector" &&
      (Parameters[0].getAsType()->isBooleanType() ||
       !Parameters[1].getAsType()->getAsCXXRecordDecl()->isInStdNamespace() ||
       Parameters[1].getAsType()->getAsCXXRecordDecl()->getName() != "allocator"))
    return "";
  return Class->getName();
}

bool isContainerCell(const Expr &E) {
  const auto *Operator = dyn_cast<CXXOperatorCallExpr>(&E);
  return Operator && Operator->getOperator() == OO_Subscript &&
         !containerName(Operator->getArg(0)->getType()).empty();
}

/// The container, if this calls that method of one.
static const Expr *containerOf(const Expr &E, StringRef Method) {
  const auto *Call = dyn_cast<CXXMemberCallExpr>(&E);
  const CXXMethodDecl *Callee = Call ? Call->getMethodDecl() : nullptr;
  const Expr *Object = Callee ? plain(Call->getImplicitObjectArgument()) : nullptr;
  return Object && Callee->getIdentifier() && Callee->getName() == Method &&
                 !containerName(Object->getType()).empty()
             ? Object
             : nullptr;
}

/// The name of the pointer that lies so many bits into a class, in any base or member.
static StringRef pointerAt(const CXXRecordDecl &Class, uint64_t Offset, const ASTContext &AST) {
  const ASTRecordLayout &Layout = AST.getASTRecordLayout(&Class);
  auto Inside = [&](const CXXRecordDecl *Part, uint64_t Start) {
    return Part && Start <= Offset ? pointerAt(*Part, Offset - Start, AST) : "";
  };
  for (const CXXBaseSpecifier &Base : Class.bases())
    if (const CXXRecordDecl *Part = Base.getType()->getAsCXXRecordDecl(); !Base.isVirtual())
      if (StringRef Name = Inside(Part, AST.toBits(Layout.getBaseClassOffset(Part))); !Name.empty())
        return Name;
  for (const FieldDecl *Field : Class.fields()) {
    uint64_t Start = Layout.getFieldOffset(Field->getFieldIndex());
    if (Field->getType()->isPointerType() && Start == Offset)
      return Field->getName();
    if (StringRef Name = Inside(Field->getType()->getAsCXXRecordDecl(), Start); !Name.empty())
      return Name;
  }
  return "";
}

/// A row of a table is read as a pointer to its first element, followed by one to its end.
static bool suitsAsRow(QualType Type, const ASTContext &AST) {
  if (StringRef Kind = containerName(Type); Kind != "vector")
    return Kind != "span";
  // libstdc++'s names, and libc++'s.
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl()->getDefinition();
  return Class && llvm::is_contained({"_M_start", "__begin_"}, pointerAt(*Class, 0, AST)) &&
         llvm::is_contained({"_M_finish", "__end_"}, pointerAt(*Class, 64, AST));
}

const Expr *NestWriter::withoutAlias(const Expr *E) {
  E = plain(E);
  if (const Expr *Passed = passedFor(E)) {
    Inside = Inside->Caller;
    return withoutAlias(Passed);
  }
  if (const auto *Call = dyn_cast<CallExpr>(E);
      Call && !isContainerCell(*Call) && !containerOf(*Call, "data")) {
    const Expr *Result = enterResult(*Call);
    return Result ? withoutAlias(Result) : E;
  }
  const auto *Reference = dyn_cast<DeclRefExpr>(E);
  auto Found = Reference ? Aliases.find(Reference->getDecl()) : Aliases.end();
  if (Found == Aliases.end())
    return E;
  Alias &Named = Found->second;
  ++Named.Uses;
  // The initialiser must still mean what it did, and cannot name the alias itself.
  forEachStatement(Named.Of, [&](const Stmt &S) {
    if (const auto *Part = dyn_cast<DeclRefExpr>(&S))
      Failed |= Part->getDecl() == Found->first ||
                llvm::is_contained(drop_begin(Assigned, Named.AssignedBefore), Part->getDecl());
  });
  return Failed ? Reference : withoutAlias(Named.Of);
}

/// Moves what is added to a pointer, as in `p + i` or `&p[i]`, into the index. What is left of a
/// pointer into a container is that container.
const Expr *NestWriter::withoutOffsets(const Expr *Pointer, json::Value &Index) {
  Pointer = withoutAlias(Pointer);
  if (const Expr *Container = containerOf(*Pointer, "data"))
    return Container;
  auto Add = [&](StringRef Sign, const Expr *Offset) {
    auto Wide = [](json::Value Part) {
      return json::Array{"operation", "i64", "cast", json::Array{std::move(Part)}};
    };
    Index = json::Array{"operation", "i64", Sign, json::Array{Wide(Index), Wide(value(Offset))}};
  };
  if (const auto *Sum = dyn_cast<BinaryOperator>(Pointer);
      Sum && Sum->isAdditiveOp() && Sum->getLHS()->getType()->isPointerType()) {
    Add(Sum->getOpcodeStr(), Sum->getRHS());
    return withoutOffsets(Sum->getLHS(), Index);
  }
  if (const auto *Unary = dyn_cast<UnaryOperator>(Pointer);
      Unary && Unary->getOpcode() == UO_AddrOf) {
    const Expr *Target = withoutAlias(Unary->getSubExpr());
    if (const auto *Cell = dyn_cast<ArraySubscriptExpr>(Target)) {
      Add("+", Cell->getIdx());
      return withoutOffsets(Cell->getBase(), Index);
    }
    if (isContainerCell(*Target)) {
      Add("+", cast<CallExpr>(Target)->getArg(1));
      return plain(cast<CallExpr>(Target)->getArg(0));
    }
    Failed = true;
    return Pointer;
  }
  const Frame *Here = Inside;
  const Expr *Stored = operandOf(Pointer, CK_LValueToRValue);
  const Expr *Meant = Stored ? withoutAlias(Stored) : nullptr;
  if (Meant && Meant->isPRValue() && !Failed)
    return withoutOffsets(Meant, Index);
  Inside = Here;
  return Pointer;
}

std::optional<json::Value> NestWriter::containerSize(const CallExpr &Call) {
  const Expr *Object = containerOf(Call, "size");
  Place Where;
  if (!Object || !findPlace(Object, Where))
    return std::nullopt;
  QualType Type = Object->getType();
  std::string Size = Where.ByOffset ? "" : methodCall(Where.Text, "size");
  if (containerName(Type) != "array")
    Where.Holders.push_back(Where.Text);
  if (Where.ByOffset) {
    if (containerName(Type) != "vector" || !suitsAsRow(Type, U.AST))
      return fail();
    QualType Cell = cast<ClassTemplateSpecializationDecl>(Type->getAsCXXRecordDecl())
                        ->getTemplateArgs()[0]
                        .getAsType();
    const std::string &End = Where.Holders.emplace_back(cell(Type, addressOf(Where.Text), 8));
    Size = "(" + End + " - " + Where.Text + ") / " +
           std::to_string(U.AST.getTypeSizeInChars(Cell).getQuantity());
  }
  return json::Array{"variable", "u64", addVariable(Size, "u64", Where)};
}

json::Value NestWriter::element(const Expr &E) {
  struct Step {
    json::Value Index;
    std::optional<int64_t> Stride; ///< Unknown for a row of a variable-length array.
    bool Loads;                    ///< Whether it starts by loading a pointer.
  };
  auto SizeOf = [&](QualType Type) -> std::optional<int64_t> {
    return Type->isConstantSizeType() ? std::optional(U.AST.getTypeSizeInChars(Type).getQuantity())
                                      : std::nullopt;
  };
  SmallVector<Step> Steps;
  const Expr *Part = &E;
  Place Where;
  for (; Steps.empty() || !findPlace(Part, Where); Where = {}) {
    const auto *Subscript = dyn_cast<ArraySubscriptExpr>(Part);
    const auto *Operator = dyn_cast<CXXOperatorCallExpr>(Part);
    const auto *Member = dyn_cast<MemberExpr>(Part);
    const Expr *Whole = nullptr;
    const auto *Unary = dyn_cast<UnaryOperator>(Part);
    if (Subscript ? Subscript->getBase()->getType()->isPointerType()
                  : Unary && Unary->getOpcode() == UO_Deref) {
      json::Value Index =
          Subscript ? value(Subscript->getIdx()) : json::Array{"integer", "i64", "0"};
      const Expr *Pointer =
          withoutOffsets(Subscript ? Subscript->getBase() : Unary->getSubExpr(), Index);
      StringRef Kind = containerName(Pointer->getType());
      Whole = Kind.empty() ? operandOf(Pointer, CK_LValueToRValue) : Pointer;
      Steps.push_back({std::move(Index), SizeOf(Part->getType()), Whole && Kind != "array"});
      Whole = Whole ? Whole : operandOf(Pointer, CK_ArrayToPointerDecay);
    } else if (isContainerCell(*Part)) {
      StringRef Kind = containerName(Operator->getArg(0)->getType());
      Whole = plain(Operator->getArg(0));
      Steps.push_back({value(Operator->getArg(1)), SizeOf(Part->getType()), Kind != "array"});
    } else if (Member && !Member->isArrow() && plainField(*Member)) {
      Whole = plain(Member->getBase());
      uint64_t Offset = U.AST.getFieldOffset(Member->getMemberDecl()) / 8;
      Steps.push_back({json::Array{"integer", "i64", std::to_string(Offset)}, 1, false});
    }
    Whole = Whole ? withoutAlias(Whole) : nullptr;
    Place Unused;
    if (!Whole || Failed || Whole->getType().isVolatileQualified() ||
        (!suitsAsRow(Whole->getType(), U.AST) && !findPlace(Whole, Unused)))
      return fail();
    Part = Whole;
  }
  std::reverse(Steps.begin(), Steps.end());

  // In a table of rows the first subscript picks a pointer.
  bool Table = Steps.size() > 1 && Steps[1].Loads;
  std::string Base = Where.Text, Start = Base;
  bool IsContainer = !containerName(Part->getType()).empty();
  if ((Part->getType()->isRecordType() && !IsContainer) ||
      (Where.ByOffset && !suitsAsRow(Part->getType(), U.AST)))
    return fail();
  if (Where.ByOffset && !Steps[0].Loads)
    Start = addressOf(Base);
  else if (IsContainer && !Where.ByOffset)
    Start = methodCall(Base, "data");
  if (Steps[0].Loads && !Where.Private)
    Where.Holders.push_back(Base);
  std::string Array = addVariable(Start, "pointer", Where), Row = "(" + Base + ")";
  json::Array Subscripts;
  for (auto [Depth, Next] : enumerate(Steps)) {
    if ((Depth > 1 && Next.Loads) || ((Table || Where.ByOffset) && !Next.Stride))
      return fail();
    Row += "[0]";
    json::Array Stride{"integer", "i64", std::to_string(Next.Stride.value_or(0))};
    if (!Next.Stride)
      Stride =
          json::Array{"variable", "i64",
                      addVariable("sizeof(" + Row + ")", "i64", {nullptr, {}, Where.Followed, {}})};
    Subscripts.push_back(json::Array{std::move(Next.Index), std::move(Stride)});
  }
  return json::Array{"element", typeName(E.getType()), Array, std::move(Subscripts), Table};
}

json::Value NestWriter::location(const Expr *E) {
  llvm::SaveAndRestore Here(Inside);
  E = withoutAlias(E);
  Place Where;
  if (Failed || !findPlace(E, Where))
    return Failed ? nullptr : element(*E);
  std::string Type = typeName(E->getType());
  if (!Where.Private)
    Where.Holders.push_back(Where.Text);
  return json::Array{"variable", Type, addVariable(Where.Text, Type, Where)};
}

} // namespace pcc
