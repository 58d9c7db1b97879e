// For the CPU and for OpenMP: without its flag, the compiler ignores the pragmas.
#include <algorithm>

#include "device.hpp"

namespace device {

double* allocate_zeros(std::size_t count) { return new double[count](); }
void release(double* array) { delete[] array; }
void upload(double* to, const double* from, std::size_t count) { std::copy_n(from, count, to); }
void download(double* to, const double* from, std::size_t count) { std::copy_n(from, count, to); }

double dot(std::size_t count, const double* x, const double* y) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (std::size_t i = 0; i < count; i++) sum += x[i] * y[i];
  return sum;
}

void combine(std::size_t count, double a, const double* x, double b, double* y) {
#pragma omp parallel for
  for (std::size_t i = 0; i < count; i++) y[i] = a * x[i] + b * y[i];
}

void laplacian(long rows, long columns, const double* x, double* y) {
#pragma omp parallel for
  for (long row = 0; row < rows; row++) {
    for (long column = 0; column < columns; column++) {
      const long i = row * columns + column;
      const double sides = (column > 0 ? x[i - 1] : 0) + (column < columns - 1 ? x[i + 1] : 0);
      y[i] = 4 * x[i] - x[i - columns] - x[i + columns] - sides;
    }
  }
}

}  // namespace device
