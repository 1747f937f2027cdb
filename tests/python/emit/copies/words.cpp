// Generated code uses no word that means something else where it stands.
#include <cstdio>
#include <vector>

constexpr int N = 1000, M = 40;
static int cells[N];
template <class T> T table[M][M];

#define HAS(attribute) __has_cpp_attribute(attribute)

void about_the_compile(int) {
  for (int i = 0; i < N; i++) // threaded
    cells[i] += i + HAS(omp::directive);
  for (int i = 0; i < N; i++) // serial: frame-builtin
    cells[i] += sizeof __FUNCDNAME__;
}

void hints() {
#define enable 1
#pragma unroll
  for (int i = 0; i < N; i++) // threaded
    cells[i] += i * enable;
#define unroll_count 3
#pragma unroll 4
  for (int i = 0; i < N; i++) // threaded
    cells[i] += i * unroll_count;
}

void stretches() {
#pragma clang unsafe_buffer_usage begin
  for (int i = 0; i < N; i++) { // serial: directive-in-loop
    cells[i] += i;
#pragma clang unsafe_buffer_usage end
  }
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc++11-narrowing"
  for (int i = 0; i < N; i++) { // serial: directive-in-loop
    cells[i] += char{i & 63};
#pragma clang diagnostic pop
  }
  for (int i = 0; i < N; i++) { // threaded
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc++11-narrowing"
    cells[i] += char{i & 63};
#pragma clang diagnostic pop
  }
}

void packing() {
  for (int i = 0; i < N; i++) { // serial: directive-in-loop
    cells[i] += i;
    __pragma(pack(push, 1))
  }
  __pragma(pack(pop)) struct Padded {
    char small;
    int large;
  };
  std::printf("%zu\n", sizeof(Padded));
}

void named_by_a_counter() {
  for (int j = 0; j < M; j++) // in order
    for (int i = 1; i < M; i++)
      table<decltype(i)>[i][j] = table<decltype(i)>[i - 1][j] + j;
}

#define data contents
void columns(std::vector<double> &v) {
  for (int j = 0; j < M; j++) // in order
    for (int i = 1; i < M; i++)
      v[i * M + j] += v[(i - 1) * M + j];
}

int main() {
  std::vector<double> v(M * M, 1.5);
  about_the_compile(0), hints(), stretches(), packing(), named_by_a_counter(), columns(v);
  std::printf("%d %d %a\n", cells[N - 1], table<int>[M - 1][M - 1], v.back());
}
