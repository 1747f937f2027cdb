// Function objects with state, overlapping ranges, ties and exceptions in the standard algorithms.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <deque>
#include <numeric>
#include <stdexcept>
#include <vector>

static double settle(double x) {
    for (int round = 0; round < 3; round++)
        x = std::cos(x) + 0.5 * std::sin(3 * x);
    return x;
}

struct Tally {
    double sum;
    void operator()(double x) { sum = sum * 0.999 + settle(x); }
};

template <typename Range> static void show(const Range &values) {
    double digest = 0;
    for (double each : values)
        digest = digest * 0.99999 + each;
    std::printf("%a\n", digest);
}

int main() {
    std::vector<double> a(40000), b(a.size());
    std::generate(a.begin(), a.end(), [at = 0]() mutable { return settle(at++ % 5000); });
    std::printf("%a\n", std::for_each(a.begin(), a.end(), Tally{1}).sum); // expect: parallel

    // Each result is the next call's argument.
    std::transform(b.begin(), b.end() - 1, b.begin() + 1, [](double x) { return settle(x + 1); });
    show(b);

    // Every key comes eight times, and the first must win. In sorted order, each sets a record.
    auto is_less = [](double x, double y) { return settle(x) < settle(y); };
    std::printf("%td\n", std::min_element(a.begin(), a.end(), is_less) - a.begin()); // expect: parallel
    std::sort(b.begin(), b.begin() + 2000, is_less);
    std::printf("%td\n", std::max_element(b.begin(), b.begin() + 2000, is_less) - b.begin());

    int calls = 0;
    auto found = std::find_if(a.begin(), a.end(), [&](double x) { // expect: parallel
        return ++calls > 30000 && settle(x) > 0.9;
    });
    std::printf("%td %d\n", found - a.begin(), calls);

    a[33333] = 9;
    try {
        std::transform(a.begin(), a.end(), b.begin(), [](double x) { // expect: parallel
            if (x > 8)
                throw std::range_error("too large");
            return settle(x);
        });
    } catch (const std::range_error &) {
        show(b);
    }

    a.erase(std::remove_if(a.begin(), a.end(), [](double x) { return settle(x) > 1; }), a.end());
    std::deque<double> queue(a.begin(), a.end());
    std::for_each(queue.begin(), queue.end(), [](double &x) { x = settle(x); });
    show(queue);
    std::printf("%a\n", std::accumulate(a.begin(), a.end(), 0.0));
}
