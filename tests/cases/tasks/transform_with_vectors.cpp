// Each call hands its two halves to the next in vectors of its own, which lie side by side.
#include <cmath>
#include <complex>
#include <cstdio>
#include <vector>

using Signal = std::vector<std::complex<double>>;

void transform(Signal &all) { // expect: parallel
  size_t half = all.size() / 2;
  if (!half)
    return;
  Signal even(half), odd(half);
  for (size_t i = 0; i < half; i++)
    even[i] = all[2 * i], odd[i] = all[2 * i + 1];
  transform(even);
  transform(odd);
  for (size_t k = 0; k < half; k++) {
    std::complex<double> turned = std::polar(1.0, -M_PI * k / half) * odd[k];
    all[k] = even[k] + turned;
    all[k + half] = even[k] - turned;
  }
}

int main() {
  Signal signal(1 << 20);
  for (size_t i = 0; i < signal.size(); i++)
    signal[i] = i * 7919 % 1000;
  transform(signal);
  for (size_t i = 0; i < signal.size(); i += 65537)
    std::printf("%a %a\n", signal[i].real(), signal[i].imag());
}
