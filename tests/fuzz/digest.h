// A case's digest sums up all that clang's and pcc's builds must agree on.
#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

extern uint64_t digest;

// Ends the process if it hangs from here on.
void limit_time(void);

// Seeds the digest and the random numbers, and limits the time.
void begin_case(int number);

// These add to the digest.
void show_integer(unsigned long value);
void show_real(double value);
void show_bytes(const void *bytes, size_t size);

uint64_t random_bits(void);
int below(int limit);
void shuffle(int *values, int count);
#define PICK(...) ((int[]){__VA_ARGS__}[below(sizeof(int[]){__VA_ARGS__} / sizeof(int))])

#ifdef __cplusplus
}
#endif
