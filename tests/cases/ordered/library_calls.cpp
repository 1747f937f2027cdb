// Strings, seeded generators, libm's extensions and the standard containers.
#include <cctype>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <vector>

constexpr int N = 50000;

static double costly(double x) { return exp(-x * x) * sin(3 * x) + log(1 + x * x) * atan(x); }

static void scramble(char *to, const char *from) {
    unsigned hash = 0;
    for (; *from; from++) {
        for (int round = 0; round < 20; round++)
            hash = hash * 31 + (hash >> 7) + *from;
        *to++ = isalnum(*from) ? 'A' + (toupper(*from) + hash) % 26 : *from;
    }
    *to = 0;
}

struct Hit {
    Hit(int index, double value) : index(index), value(value) {}
    int index;
    double value;
};

static char words[N][16];

int main(int argc, char **) {
    for (int i = 0; i < N; i++)
        snprintf(words[i], sizeof words[i], "word %d", 7 * i);
    char wanted[16];
    scramble(wanted, words[N - argc]);
    int found = 0;
    for (; found < N; found++) { // expect: parallel
        char word[16];
        scramble(word, words[found]);
        if (strcmp(word, wanted) == 0)
            break;
    }

    unsigned seed = argc;
    unsigned short state[3] = {1, 2, 3};
    double sum = 0;
    for (int i = 0; i < N; i++) // expect: parallel
        sum += costly(erand48(state)) * j0(rand_r(&seed) * 1e-8);

    std::vector<Hit> hits;
    for (int i = 0; i < N; i++) // expect: parallel
        if (double value = costly(i * 1e-4); value > 1)
            hits.emplace_back(i, value);

    std::list<double> list(N, 0.5);
    for (double &x : list) // expect: parallel
        sum += x = costly(costly(x));

    std::map<int, double> map;
    for (const Hit &hit : hits)
        map[hit.index] = hit.value;
    for (auto [index, value] : map) // expect: parallel
        sum += index * costly(costly(value));
    printf("%d %a %u %u %zu %a\n", found, sum, seed, state[0], hits.size(), list.back());
}
