// Trees, hash tables and owners within an iteration, and a member vector that each one refills.
#include <cmath>
#include <cstdio>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

// It shows each rotation and colour.
static unsigned shape(const std::_Rb_tree_node_base *node) {
    return node ? 3 * shape(node->_M_left) + 5 * shape(node->_M_right) + node->_M_color : 1;
}

struct Searcher {
    std::vector<double> points, near;

    double spread_around(double query) {
        near.clear();
        for (double point : points)
            if (std::fabs(point - query) < 0.7)
                near.push_back(std::exp(std::fabs(point - query)));
        double spread = 0;
        for (double distance : near)
            spread += std::sqrt(distance * near.front());
        return spread;
    }
};

int main() {
    const int n = 1500;
    std::vector<double> out(n);
    for (int i = 0; i < n; i++) { // expect: parallel
        std::multiset<unsigned> keys;
        unsigned state = i, digest = 0;
        for (int k = 0; k < 60; k++) {
            state = state * 69069 + 1;
            if (auto at = keys.lower_bound(state >> 27); state >> 20 & 1 && at != keys.end())
                keys.erase(at);
            else
                keys.insert(state >> 27);
            digest = 7 * digest + shape(keys.end()._M_node->_M_parent);
        }
        out[i] = digest;
    }
    for (int i = 0; i < n; i++) { // expect: parallel
        auto counts = std::make_shared<std::unordered_map<int, int>>();
        for (int k = 0; k < 40; k++)
            ++(*counts)[(i + k * k) % 31];
        for (auto [key, count] : *counts)
            out[i] = 0.5 * out[i] + std::sin(key * count);
    }
    Searcher searcher;
    for (int k = 0; k < 200; k++)
        searcher.points.push_back(std::sin(k));
    for (int i = 0; i < n; i++) // expect: parallel
        out[i] += searcher.spread_around(std::cos(i));
    double sum = searcher.near.back() + searcher.near.size();
    for (double value : out)
        sum = 0.999 * sum + value;
    std::printf("%a\n", sum);
}
