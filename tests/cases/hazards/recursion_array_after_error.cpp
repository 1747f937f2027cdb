// A recursion throws at a record that announces bad sizes, so it never makes arrays of those sizes.
#include <cstdio>
#include <stdexcept>

constexpr int kRecords = 1 << 12, kBad = kRecords / 2 - 1;
static int sizes[kRecords];

static long checksum(int first, int count) {
    if (count > 1)
        return checksum(first, count / 2) * 3 % 1009 + checksum(first + count / 2, count / 2) % 13;
    int size = sizes[first];
    if (size < 0)
        throw std::runtime_error("the rest is damaged");
    long words[size];
    for (int i = 0; i < size; i++)
        words[i] = first + i;
    long sum = 0;
    for (int i = 0; i < size; i++)
        sum = (sum * 31 + words[(sum + i) % size]) % 100003;
    return sum;
}

int main() {
    for (int megabytes = 18; megabytes < 60; megabytes += 4) {
        for (int i = 0; i < kRecords; i++)
            sizes[i] = i < kBad ? 500 : i == kBad ? -1 : megabytes << 17;
        try {
            std::printf("%ld\n", checksum(0, kRecords));
        } catch (const std::exception &error) {
            std::puts(error.what());
        }
    }
    return 0;
}
