#pragma once

namespace pcc {

/// A program execution graph (Chen et al., IPDPSW 2022). irgraph/graphs/peg.py has the schema, and
/// lists each enumeration in the same order.
struct Peg {
  enum class NodeKind { Unit, Loop, Function };
  enum class EdgeKind { Contains, Calls, Raw, War, Waw };
  enum class Reach { None, Carried, Internal, Incoming, Outgoing };
  enum class Role { Plain, Counter, Induction, Reduction, Update, WrittenFirst, PartlyWritten };
  enum class Relation { Same, Distance, Offset, Rows, Overlap, Nonlinear, Indirect };
  enum Trait : unsigned {
    Conditional = 1 << 0,
    Exits = 1 << 1,
    Aborts = 1 << 2,
    InputOutput = 1 << 3,
    Allocates = 1 << 4,
    HiddenState = 1 << 5,
    UnknownCall = 1 << 6,
    Recursive = 1 << 7,
    Math = 1 << 8,
    Counted = 1 << 9,
    Triangular = 1 << 10,
    Neighbours = 1 << 11,
  };

  struct Node {
    NodeKind Kind;
    std::string Symbol, Name, File; ///< Of the function that holds it, or that it is.
    std::vector<unsigned> Lines;    ///< Ascending; a loop's or function's first only.
    unsigned Column = 0;
    unsigned CriticalPath = 0;
    unsigned Traits = 0;
    unsigned Depth = 0; ///< Loops around it in its own function.
    int64_t Trips = -1;
  };
  struct Edge {
    EdgeKind Kind;
    unsigned Source, Target;
    Reach Extent = Reach::None;
    int Carrier = -1;
    Role Use = Role::Plain;
    Relation Cells = Relation::Same;
    int64_t Distance = 0;
    std::string Variable = {};

    auto operator<=>(const Edge &) const = default;
  };
  /// A load or store, so that a profile's dependences can be tied to nodes.
  struct Access {
    unsigned Node, Line, Column;
    bool Writes;
    bool Direct; ///< Of the variable itself, not of what it points to or of an element.
    Role Use;
    Relation Cells;
    std::string Variable;
  };
  struct Statement {
    unsigned Node;
    std::string Text;
  };

  std::vector<Node> Nodes;
  std::vector<Edge> Edges;
  std::vector<Access> Accesses;
  std::vector<Statement> Statements;
  std::vector<std::pair<unsigned, unsigned>> Flows; ///< Of data or control, between statements.

  void print(llvm::raw_ostream &OS) const;
};

/// Builds the PEGs of a module and of its loops.
///
/// Requires: debug information, to find a loop and to give lines.
/// Promises: the same graph for the same IR. Its dependences are estimates for advice: pointers
///           with different origins are taken to be disjoint, and no subscript wraps.
/// Never:    edits the original, or says what is legal.
class PegBuilder {
public:
  explicit PegBuilder(const llvm::Module &Original);
  ~PegBuilder();

  Peg ofModule();
  /// Node 0 is the loop, and node 1 its function, which stands for all that lies outside it.
  llvm::Expected<Peg> ofLoop(llvm::StringRef Symbol, unsigned Line, unsigned Column);

  struct State;

private:
  std::unique_ptr<State> Shared;
};

/// `opt -passes='print<peg>'`
struct PegPrinterPass : llvm::PassInfoMixin<PegPrinterPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pcc
