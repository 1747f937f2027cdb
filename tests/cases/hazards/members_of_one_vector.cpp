// Two loops over one vector. They are independent only if the outer writes no member that the inner
// reads.
#include <cmath>
#include <cstdio>
#include <vector>

struct Star {
  double x, y, vx, vy;
};

template <class Stars> double pull(const Stars &stars, const Star &star) {
  double sum = 0;
  for (const Star &other : stars)
    sum += (other.x - star.x) / std::sqrt(0.01 + (other.y - star.y) * (other.y - star.y));
  return sum;
}

__attribute__((noinline)) void accelerate(std::vector<Star> &stars) {
  for (Star &star : stars) // expect: parallel
    star.vx += pull(stars, star);
}

__attribute__((noinline)) void move(std::vector<Star> &stars) {
  for (Star &star : stars)
    star.y += 1e-4 * pull(stars, star);
}

// `speeds` may start in the middle of an element, and then its members are others.
__attribute__((noinline)) void shifted(Star *speeds, const std::vector<Star> &stars, int count) {
  for (int i = 0; i < count; i++)
    speeds[i].vx += 1e-4 * pull(stars, stars[i]);
}

int main() {
  std::vector<Star> stars;
  for (int i = 0; i < 900; i++)
    stars.push_back({std::sin(i), std::cos(i * 2.1), 0, 0});
  accelerate(stars);
  move(stars);
  shifted(stars.data(), stars, 900);
  shifted(reinterpret_cast<Star *>(&stars[0].vx), stars, 899);
  for (const Star &star : stars)
    std::printf("%a %a %a\n", star.x, star.y, star.vx);
}
