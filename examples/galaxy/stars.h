#pragma once

#include <vector>

struct Vector {
  double x, y;
};

class Galaxy {
public:
  explicit Galaxy(int count);

  void step(double time);
  double brightness(double x, double y) const;

private:
  std::vector<Vector> stars, speeds;
};
