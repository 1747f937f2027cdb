#include "stars.h"

#include <cmath>

Galaxy::Galaxy(int count) : stars(count), speeds(count) {
  for (int i = 0; i < count; ++i) {
    double radius = std::sqrt((i + 1.0) / count), angle = 2.4 * i;
    double x = radius * std::cos(angle), y = radius * std::sin(angle);
    stars[i] = {x, y};
    speeds[i] = {-y, x};
  }
}

void Galaxy::step(double time) {
  double mass = 1.0 / stars.size();
  for (std::size_t i = 0; i < stars.size(); ++i) {
    double ax = 0, ay = 0;
    for (const Vector &other : stars) {
      double dx = other.x - stars[i].x, dy = other.y - stars[i].y;
      double squared = dx * dx + dy * dy + 0.01;
      double pull = mass / (squared * std::sqrt(squared));
      ax += pull * dx;
      ay += pull * dy;
    }
    speeds[i].x += ax * time;
    speeds[i].y += ay * time;
  }
  for (std::size_t i = 0; i < stars.size(); ++i) {
    stars[i].x += speeds[i].x * time;
    stars[i].y += speeds[i].y * time;
  }
}

double Galaxy::brightness(double x, double y) const {
  double sum = 0;
  for (const Vector &star : stars)
    sum += 1 / (0.01 + (star.x - x) * (star.x - x) + (star.y - y) * (star.y - y));
  return sum;
}
