// A recursion that gives up with -1 once the address of a local shows that it has used much stack.
#include <stdint.h>
#include <stdio.h>

static uintptr_t stack_start;

static long search(int depth, long x) {
    char here;
    if (stack_start - (uintptr_t)&here > 1000000)
        return -1;
    if (!depth)
        return x & 7;
    return search(depth - 1, x + 1) * 3 % 1009 + search(depth - 1, x * 3 % 101) * 5 % 13;
}

int main(int argc, char **argv) {
    (void)argv;
    char here;
    stack_start = (uintptr_t)&here;
    printf("%ld\n", search(21 + argc, 1));
    return 0;
}
