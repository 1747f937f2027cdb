/// Hands PerfoGraphs and program execution graphs to Python as NumPy arrays.

#include "Native.h"

#include "Graphs/Peg/Peg.h"
#include "Graphs/PerfoGraph/PerfoGraph.h"

#include <pybind11/numpy.h>

namespace py = pybind11;
using namespace llvm;
using namespace pcc;

/// One field of every row, as a NumPy array.
template <typename Row, typename Field>
static py::array_t<int64_t> column(const std::vector<Row> &Rows, Field Get) {
  py::array_t<int64_t> Column(static_cast<py::ssize_t>(Rows.size()));
  llvm::transform(Rows, Column.mutable_data(),
                  [&](const Row &R) { return static_cast<int64_t>(std::invoke(Get, R)); });
  return Column;
}

template <typename Graph> static Graph orValueError(Expected<Graph> Built) {
  if (!Built)
    throw py::value_error(toString(Built.takeError()));
  return std::move(*Built);
}

static py::dict toArrays(const PerfoGraph &Graph, bool WithLabels) {
  using Node = PerfoGraph::Node;
  using Edge = PerfoGraph::Edge;
  using Digit = PerfoGraph::Digit;
  py::list Tokens, Labels;
  DenseMap<StringRef, size_t> TokenIndex;
  for (const Node &N : Graph.Nodes) {
    if (TokenIndex.try_emplace(N.Token, Tokens.size()).second)
      Tokens.append(N.Token.str());
    if (WithLabels)
      Labels.append(py::bytes(N.Label));
  }
  py::dict Arrays;
  Arrays["tokens"] = Tokens;
  Arrays["labels"] = Labels;
  Arrays["node_kind"] = column(Graph.Nodes, &Node::Kind);
  Arrays["node_token"] = column(Graph.Nodes, [&](const Node &N) { return TokenIndex.at(N.Token); });
  Arrays["node_depth"] = column(Graph.Nodes, &Node::Depth);
  Arrays["edge_kind"] = column(Graph.Edges, &Edge::Kind);
  Arrays["edge_source"] = column(Graph.Edges, &Edge::Source);
  Arrays["edge_target"] = column(Graph.Edges, &Edge::Target);
  Arrays["edge_position"] = column(Graph.Edges, &Edge::Position);
  Arrays["digit_node"] = column(Graph.Digits, &Digit::Node);
  Arrays["digit_symbol"] = column(Graph.Digits, &Digit::Symbol);
  Arrays["digit_power"] = column(Graph.Digits, &Digit::Power);
  return Arrays;
}

static py::dict moduleGraph(OwnedModule &Owned, bool WithLabels) {
  return toArrays(buildPerfoGraph(*Owned.IR), WithLabels);
}

static py::dict loopGraph(OwnedModule &Owned, const std::string &Symbol, unsigned Line,
                          unsigned Column, unsigned CalleeInstructions, bool WithLabels) {
  if (!Owned.Graphs)
    Owned.Graphs = std::make_shared<LoopGraphs>(*Owned.IR);
  return toArrays(orValueError(Owned.Graphs->build(Symbol, Line, Column, CalleeInstructions)),
                  WithLabels);
}

static py::dict toArrays(const Peg &Graph) {
  using Node = Peg::Node;
  using Edge = Peg::Edge;
  using Access = Peg::Access;
  using Flow = std::pair<unsigned, unsigned>;
  py::list Texts;
  StringMap<size_t> Numbers;
  auto Text = [&](auto Field) {
    return [&, Field](const auto &Row) {
      auto [Known, IsNew] = Numbers.try_emplace(Row.*Field, Texts.size());
      if (IsNew)
        Texts.append(py::bytes(Row.*Field));
      return Known->second;
    };
  };
  std::vector<Flow> Lines;
  for (auto [Index, N] : enumerate(Graph.Nodes))
    for (unsigned Line : N.Lines)
      Lines.emplace_back(Index, Line);

  py::dict Arrays;
  Arrays["texts"] = Texts;
  Arrays["node_kind"] = column(Graph.Nodes, &Node::Kind);
  Arrays["node_symbol"] = column(Graph.Nodes, Text(&Node::Symbol));
  Arrays["node_function"] = column(Graph.Nodes, Text(&Node::Name));
  Arrays["node_file"] = column(Graph.Nodes, Text(&Node::File));
  Arrays["node_column"] = column(Graph.Nodes, &Node::Column);
  Arrays["node_path"] = column(Graph.Nodes, &Node::CriticalPath);
  Arrays["node_traits"] = column(Graph.Nodes, &Node::Traits);
  Arrays["node_depth"] = column(Graph.Nodes, &Node::Depth);
  Arrays["node_trips"] = column(Graph.Nodes, &Node::Trips);
  Arrays["line_node"] = column(Lines, &Flow::first);
  Arrays["line_number"] = column(Lines, &Flow::second);
  Arrays["edge_kind"] = column(Graph.Edges, &Edge::Kind);
  Arrays["edge_source"] = column(Graph.Edges, &Edge::Source);
  Arrays["edge_target"] = column(Graph.Edges, &Edge::Target);
  Arrays["edge_reach"] = column(Graph.Edges, &Edge::Extent);
  Arrays["edge_carrier"] = column(Graph.Edges, &Edge::Carrier);
  Arrays["edge_role"] = column(Graph.Edges, &Edge::Use);
  Arrays["edge_relation"] = column(Graph.Edges, &Edge::Cells);
  Arrays["edge_distance"] = column(Graph.Edges, &Edge::Distance);
  Arrays["edge_variable"] = column(Graph.Edges, Text(&Edge::Variable));
  Arrays["access_node"] = column(Graph.Accesses, &Access::Node);
  Arrays["access_line"] = column(Graph.Accesses, &Access::Line);
  Arrays["access_column"] = column(Graph.Accesses, &Access::Column);
  Arrays["access_writes"] = column(Graph.Accesses, &Access::Writes);
  Arrays["access_direct"] = column(Graph.Accesses, &Access::Direct);
  Arrays["access_role"] = column(Graph.Accesses, &Access::Use);
  Arrays["access_relation"] = column(Graph.Accesses, &Access::Cells);
  Arrays["access_variable"] = column(Graph.Accesses, Text(&Access::Variable));
  Arrays["statement_node"] = column(Graph.Statements, &Peg::Statement::Node);
  Arrays["statement_text"] = column(Graph.Statements, Text(&Peg::Statement::Text));
  Arrays["flow_source"] = column(Graph.Flows, &Flow::first);
  Arrays["flow_target"] = column(Graph.Flows, &Flow::second);
  return Arrays;
}

static PegBuilder &builderOf(OwnedModule &Owned) {
  if (!Owned.Pegs)
    Owned.Pegs = std::make_shared<PegBuilder>(*Owned.IR);
  return *Owned.Pegs;
}

static py::dict loopPeg(OwnedModule &Owned, const std::string &Symbol, unsigned Line,
                        unsigned Column) {
  return toArrays(orValueError(builderOf(Owned).ofLoop(Symbol, Line, Column)));
}

static py::list loopStarts(OwnedModule &Owned) {
  py::list Starts;
  for (const Function &F : *Owned.IR)
    for (const BasicBlock &Block : F)
      if (const MDNode *Loop = Block.getTerminator()->getMetadata(LLVMContext::MD_loop))
        if (const auto *At =
                Loop->getNumOperands() > 1 ? dyn_cast<DILocation>(Loop->getOperand(1)) : nullptr)
          Starts.append(py::make_tuple(py::bytes(F.getName().str()),
                                       py::bytes(At->getFilename().str()), At->getLine(),
                                       At->getColumn()));
  return Starts;
}

void pcc::bindGraphs(ModuleClass &Module) {
  Module.def("source_name",
             [](OwnedModule &Owned) { return py::bytes(Owned.IR->getSourceFileName()); });
  Module.def("loop_starts", &loopStarts);
  Module.def("module_graph", &moduleGraph, py::kw_only(), py::arg("labels"));
  Module.def("loop_graph", &loopGraph, py::arg("function"), py::arg("line"), py::arg("column"),
             py::kw_only(), py::arg("callee_instructions"), py::arg("labels"));
  Module.def("module_peg",
             [](OwnedModule &Owned) { return toArrays(builderOf(Owned).ofModule()); });
  Module.def("loop_peg", &loopPeg, py::arg("function"), py::arg("line"), py::arg("column"));
}
