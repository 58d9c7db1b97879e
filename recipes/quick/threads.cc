// An OpenMP reduction, shared among two threads.
#include <omp.h>

#include <cstdio>

int main() {
  const long n = 10000;
  long sum = 0;
  int threads = 0;
  omp_set_dynamic(0);
#pragma omp parallel num_threads(2) reduction(+ : sum, threads)
  {
    ++threads;
#pragma omp for
    for (long i = 1; i <= n; ++i) sum += i;
  }
  std::printf("sum = %ld on %d threads\n", sum, threads);
  return sum == n * (n + 1) / 2 && threads == 2 ? 0 : 1;
}
