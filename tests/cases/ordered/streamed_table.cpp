// Costly values go to streams of each kind, with manipulators and an `operator<<` of the program's.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>

struct Point {
    double x, y;
};

static std::ostream &operator<<(std::ostream &out, const Point &point) {
    return out << '(' << point.x << ", " << point.y << ')';
}

static double orbit(int seed) {
    double x = seed;
    for (int step = 0; step < 3000; step++)
        x = std::sqrt(x + step) + 1e-3 * seed;
    return x;
}

[[gnu::noinline]] void tabulate(std::ostream &out, const std::string &name, std::string_view unit, int rows) {
    for (int row = 0; row < rows; row++) // expect: parallel
        out << name << std::setfill('.') << std::setw(6) << std::hex << row << std::dec << ' '
            << std::fixed << std::setprecision(row % 9) << Point{orbit(row), 1.0 / (row + 1)} << unit << '\n';
}

struct Report {
    int rows = 1500;
    std::ostringstream text;
    double scale = 0.5;

    [[gnu::noinline]] void write() {
        for (int row = 0; row < rows; row++) { // expect: parallel
            text.precision(row % 12);
            text << scale * orbit(row);
            text.put(';').write("\r\n", 1 + row % 2);
        }
    }
};

int main() {
    static const char *const names[] = {"north", "east", "south", "west", "up"};
    for (int row = 0; row < 1500; row++) { // expect: parallel
        double value = orbit(row);
        std::cout << row << ' ' << names[row % 5] << value << std::endl;
        if (int(value * 1e6) % 97 == 0)
            std::cerr << "row " << row << " is special\n";
    }
    static int printed;
    const std::string words[] = {"a", "few", "words", "in short"};
    for (int row = 0; row < 1500; row++) { // expect: parallel
        std::cout.fill('0' + row % 3);
        std::cout << std::setw(9) << words[row % 4];
        printed += std::printf(row % 2 ? "%g\n" : "%a\n", orbit(row + words[row % 4].size()));
    }
    std::cout << printed << '\n';
    Report report;
    report.write();
    tabulate(report.text, "text", " m", 1500);
    std::cout << report.text.str() << report.text.precision() << '\n';

    std::ofstream full("/dev/full");
    tabulate(full, "full", " s", 1500);
    std::cout << full.rdstate() << ' ' << full.width() << ' ' << full.precision() << '\n';
    tabulate(std::cout, "cout", " kg", 1500);
}
