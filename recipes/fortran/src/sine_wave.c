/* An exact solution of the discrete equation: each step shrinks a sine wave by the same factor. */
#include <math.h>

double sine_wave(int cell, int cells, double rate, int steps) {
  const double angle = 2 * acos(-1.0) / cells;
  return pow(1 - 2 * rate * (1 - cos(angle)), steps) * sin(angle * cell);
}
