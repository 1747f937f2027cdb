// Records behind a global pointer, each priced by another file. That has threaded loops of its own,
// and never frees its tables.
#include <stdio.h>
#include <stdlib.h>

double price(double strike, int steps, int paths, unsigned seed);

struct contract {
  double strike, price;
  int steps;
} *contracts;
int paths = 40;

__attribute__((noinline)) void price_all(int count) {
  for (int i = 0; i < count; i++) // expect: parallel
    contracts[i].price = price(contracts[i].strike, contracts[i].steps, paths, 7 + i);
}

int main(void) {
  enum { COUNT = 1500 };
  contracts = malloc(COUNT * sizeof *contracts);
  for (int i = 0; i < COUNT; i++)
    contracts[i] = (struct contract){.strike = 0.5 + i % 9 * 0.1, .steps = 90 + i % 20};
  price_all(COUNT);
  for (int i = 0; i < COUNT; i += 97)
    printf("%a\n", contracts[i].price);
}
