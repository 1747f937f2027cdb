// The code for one instantiation of a loop need not compile in another.
#include <cstdio>

constexpr int N = 1000;
static int from[N], to[N];

struct Fixed {
  explicit Fixed(int) {}
  Fixed(const Fixed &) = delete;
};

template <class T> void sum_unless_constant(T total) {
  for (int i = 0; i < N; i++) // threaded
    if constexpr (__is_const(T))
      from[i] += total + i;
    else
      total += from[i];
  std::printf("%d\n", total);
}

template <class T> void scratch_if_pointer(T work) {
  for (int i = 0; i < N; i++) // threaded
    if constexpr (__is_pointer(T)) {
      for (int k = 0; k < 8; k++)
        work[k] = k * i;
      to[i] += work[from[i] & 7];
    } else {
      to[i] += i;
    }
}

int main() {
  int work[8];
  sum_unless_constant<const int>(2);
  sum_unless_constant<int>(1);
  scratch_if_pointer(work);
  scratch_if_pointer(Fixed(0));
  std::printf("%d %d\n", to[N - 1], work[7]);
}
