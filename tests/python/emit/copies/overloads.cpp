// An overload may be chosen by whether a lambda is constexpr.
#include <stdio.h>

template <class F, int = (F{}(3), 0)> int is_constant(int) { return 1; }
template <class F> int is_constant(...) { return 0; }

int main(int count, char **) {
  auto sum = [](int n) {
    int total = 0;
    for (int i = 0; i < n; i++) // serial: constexpr-function
      total += i;
    return total;
  };
  printf("%d %d\n", is_constant<decltype(sum)>(0), sum(100 * count));
}
