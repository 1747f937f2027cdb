// A lambda in a default template argument has a new type wherever the template is named.
#include <cstdio>

static int out[1000];

template <auto = [] {}> int count(int i) {
  static int calls[1000];
  return ++calls[i];
}

void run(int n) {
  for (int i = 0; i < n; i++) // serial: type-identity
    out[i] = count(i);
}

int main() {
  run(1);
  run(1000);
  std::printf("%d %d\n", out[0], out[999]);
}
