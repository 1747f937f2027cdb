// A string stream grows through the program's `operator new`, whose count the loop reads.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <sstream>

static int allocations;

void *operator new(std::size_t size) { return ++allocations, std::malloc(size); }
void operator delete(void *memory) noexcept { std::free(memory); }

int main() {
    std::ostringstream text;
    for (int row = 0; row < 300; row++) {
        double x = row;
        for (int step = 0; step < 300; step++)
            x = std::sqrt(x + step) + allocations;
        text << x << '\n';
    }
    std::puts(text.str().c_str());
}
