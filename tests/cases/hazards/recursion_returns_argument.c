// A recursion returns either its argument or a fallback, and the caller writes through the result.
#include <stdio.h>

typedef struct {
    long weight, bonus;
} Item;
static Item fallbacks[2] = {{3, 4}, {5, 6}};

static Item *choose(Item *item, int depth) {
    if (!depth)
        return item;
    Item left = {item->weight * 3 % 101, depth}, right = {item->weight * 5 % 103, depth};
    Item *one = choose(&left, depth - 1), *other = choose(&right, depth - 1);
    left.weight += 1000;
    right.weight += 2000;
    long score = one->weight + other->weight;
    return score >= 3000 ? item : &fallbacks[score & 1];
}

int main(int argc, char **argv) {
    (void)argv;
    Item first = {7, 0};
    printf("%ld\n", choose(&first, 22 + argc)->weight);
    return 0;
}
