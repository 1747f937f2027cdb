// Built twice: with -DLIBRARY it is the second file.
#include <array>
#include <cstdio>
#include <list>
#include <stdexcept>
#include <vector>

struct Particle {
  double x, v;
  void step();
  void checked_step();
};

#ifdef LIBRARY
void Particle::step() {
  for (int round = 0; round < 200; ++round)
    x += (v -= x * 0.01) * 0.01;
}

void Particle::checked_step() {
  if (x < -1e30)
    throw std::runtime_error("lost");
  step();
}
#else
static std::array<double, 16> window;

template <typename T> T smooth(T x) {
  for (std::size_t j = 0; j < window.size(); ++j)
    window[j] = x / (j + 1);
  return window[3] + window[9];
}

int main() {
  std::list<Particle> particles;
  std::vector<double> out(100);
  for (int i = 0; i < 100; ++i)
    particles.push_back({double(i), 1});
  for (Particle &each : particles) // observed
    each.step();
  for (std::size_t i = 0; i < out.size(); ++i) { // observed
    Particle copy{smooth(double(i)), 2};
    copy.step();
    out[i] = std::max(copy.x, 0.5);
  }
  try {
    for (Particle &each : particles) // serial: may-throw
      each.checked_step();
  } catch (const std::exception &) {
    return 1;
  }
  int at = 0;
  for (const Particle &each : particles)
    std::printf("%a %a\n", each.x, out[at++]);
}
#endif
