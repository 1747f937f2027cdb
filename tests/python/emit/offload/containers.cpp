// Nests over a class's vectors and fields, the last of them while the program ends.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Grid {
  explicit Grid(int side) : side(side), cells(side * side) {}
  float &operator()(int row, int column) { return cells[row * side + column]; }
  int side;
  std::vector<float> cells;
};

struct Particle {
  double place, mass, speed;
};

void blur(Grid &to, Grid &from) {
  for (int i = 1; i < to.side - 1; ++i)
    for (int j = 0; j < to.side; ++j)
      to(i, j) = std::max(0.3f * from(i - 1, j) + 0.6f * from(i + 1, j), from(i, j));
}

// `step` may be a field of a particle.
void move(std::vector<Particle> &all, const double &step) {
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i].place += step * all[i].speed;
}

struct World {
  std::vector<Particle> particles;

  void advance(const double &step) {
    move(particles, step);
    for (const Particle &each : particles)
      std::printf("%a %a\n", each.place, each.mass);
  }

  ~World() { advance(0.7); }
} world;

int main(int, char **words) {
  int side = std::atoi(words[1]);
  Grid from(side), to(side);
  float next = 0.2f;
  for (float &cell : from.cells)
    cell = next = 3.9f * next * (1 - next);
  blur(to, from);
  for (float cell : to.cells)
    std::printf("%a\n", cell);

  for (float cell : from.cells)
    world.particles.push_back({cell, 1 / cell, cell * cell});
  world.advance(0.1);
  world.advance(world.particles[1].place);
}
