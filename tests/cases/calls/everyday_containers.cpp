// Standard algorithms on an iteration's own array, and results that move into a growing vector.
#include <algorithm>
#include <array>
#include <cstdio>
#include <queue>
#include <vector>

using Graph = std::vector<std::vector<std::pair<int, double>>>;

__attribute__((noinline)) void medians(const std::vector<float> &in, std::vector<float> &out) {
  for (size_t i = 0; i + 9 < in.size(); i++) { // expect: parallel
    std::array<float, 9> window;
    for (size_t k = 0; k < window.size(); k++)
      window[k] = in[i + k];
    std::nth_element(window.begin(), window.begin() + 4, window.end());
    out[i] = window[4];
  }
}

static std::vector<double> distances(const Graph &graph, int source) {
  using Entry = std::pair<double, int>;
  std::vector<double> best(graph.size(), 1e18);
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
  open.push({best[source] = 0, source});
  while (!open.empty()) {
    auto [length, from] = open.top();
    open.pop();
    if (length > best[from])
      continue;
    for (auto [to, weight] : graph[from])
      if (length + weight < best[to])
        open.push({best[to] = length + weight, to});
  }
  return best;
}

__attribute__((noinline)) std::vector<std::vector<double>> all_distances(const Graph &graph) {
  std::vector<std::vector<double>> rows;
  for (size_t source = 0; source < graph.size(); source++) // expect: parallel
    rows.push_back(distances(graph, source));
  return rows;
}

int main() {
  unsigned state = 1;
  auto draw = [&] { return (state = state * 1664525u + 1013904223u) >> 8; };
  std::vector<float> signal(1500000), smooth(signal.size());
  for (float &each : signal)
    each = draw() % 1000;
  Graph graph(900);
  for (auto &edges : graph)
    for (int k = 0; k < 8; k++)
      edges.emplace_back(draw() % graph.size(), draw() * 1e-7);

  medians(signal, smooth);
  double sum = 0;
  for (float each : smooth)
    sum = sum * 0.999 + each;
  for (const auto &row : all_distances(graph))
    for (double each : row)
      sum = sum * 0.999 + (each < 1e18 ? each : 0);
  std::printf("%a\n", sum);
}
