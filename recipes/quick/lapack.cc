// LAPACK solves a linear system whose solution is (1, 2, 3).
#include <cmath>
#include <cstdio>

extern "C" void dgesv_(const int* n, const int* columns, double* a, const int* lda, int* pivots,
                       double* b, const int* ldb, int* info);

int main() {
  const int n = 3, columns = 1;
  double a[] = {2, 4, -2, 1, -6, 7, 1, 0, 2};  // By column.
  double b[] = {7, -8, 18};
  int pivots[n], info;
  dgesv_(&n, &columns, a, &n, pivots, b, &n, &info);
  std::printf("info = %d, x = %g %g %g\n", info, b[0], b[1], b[2]);
  bool right = info == 0;
  for (int i = 0; i < n; ++i) right = right && std::fabs(b[i] - (i + 1)) < 1e-12;
  return right ? 0 : 1;
}
