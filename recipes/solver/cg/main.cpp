// Heat in a square plate with cold edges, by conjugate gradients. Each rank holds a band of rows.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "device.hpp"

namespace {

struct Band {
  long first_row, rows, columns;
  int above, below;  // Ranks.
  long count() const { return rows * columns; }
};

Band band_of(long size, int rank, int ranks) {
  long leftover = size % ranks;
#ifdef FORGET_LEFTOVER_ROWS
  leftover = 0;  // The solver still converges, and nothing but another rank count can tell.
#endif
  return {rank * (size / ranks) + std::min<long>(rank, leftover), size / ranks + (rank < leftover),
          size, rank > 0 ? rank - 1 : MPI_PROC_NULL, rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL};
}

double over_ranks(MPI_Op operation, double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

double dot(const Band& band, const double* x, const double* y) {
  return over_ranks(MPI_SUM, device::dot(band.count(), x, y));
}

// Through the host, so that any MPI library will do. Beyond the plate's edge, a row of zeros comes.
void shift_row(long columns, const double* sent, int to, double* received, int from) {
  std::vector<double> out(columns), in(columns);
  device::download(out.data(), sent, columns);
  MPI_Sendrecv(out.data(), columns, MPI_DOUBLE, to, 0, in.data(), columns, MPI_DOUBLE, from, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  device::upload(received, in.data(), columns);
}

void apply(const Band& band, double* x, double* y) {
  shift_row(band.columns, x, band.above, x + band.count(), band.below);
  shift_row(band.columns, x + band.count() - band.columns, band.below, x - band.columns, band.above);
  device::laplacian(band.rows, band.columns, x, y);
}

struct Progress {
  int iterations;
  double residual;  // As a part of the first.
};

Progress solve(const Band& band, const double* source, double* u, double goal) {
  const long count = band.count();
  double* work = device::allocate_zeros(3 * count + 2 * band.columns);
  double *residual = work, *product = work + count, *direction = product + count + band.columns;
  device::combine(count, 1, source, 0, residual);
  device::combine(count, 1, source, 0, direction);
  const double first = dot(band, residual, residual);
  double norm = first;
  int iterations = 0;
  for (; norm > goal * goal * first && iterations < 20 * band.columns; iterations++) {
    apply(band, direction, product);
    const double step = norm / dot(band, direction, product), last = norm;
    device::combine(count, step, direction, 1, u);
    device::combine(count, -step, product, 1, residual);
    norm = dot(band, residual, residual);
    device::combine(count, 1, residual, norm / last, direction);
  }
  device::release(work);
  return {iterations, std::sqrt(norm / first)};
}

// More heat towards one corner, so that no symmetry hides a row that is out of place.
std::vector<double> heat_source(const Band& band) {
  const double h = 1.0 / (band.columns + 1);
  std::vector<double> source(band.count());
  for (long i = 0; i < band.count(); i++) {
    const double x = (i % band.columns + 1) * h, y = (band.first_row + i / band.columns + 1) * h;
    source[i] = h * h * 100 * (1 + x + 2 * y * y);
  }
  return source;
}

}  // namespace

int main(int argc, char** argv) {
  int provided, rank, ranks;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long size = argc > 1 ? std::atol(argv[1]) : 0;
  if (size < ranks) {
    std::fprintf(stderr, "usage: %s SIZE, with at least one row for each rank\n", argv[0]);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  const Band band = band_of(size, rank, ranks);
  std::vector<double> on_host = heat_source(band);
  double *source = device::allocate_zeros(band.count()), *u = device::allocate_zeros(band.count());
  device::upload(source, on_host.data(), band.count());

  const double goal = 1e-10;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  const Progress progress = solve(band, source, u, goal);
  const double seconds = MPI_Wtime() - start;

  device::download(on_host.data(), u, band.count());
  const double peak = over_ranks(MPI_MAX, *std::max_element(on_host.begin(), on_host.end()));
  const double energy = dot(band, source, u) / 2;
  if (rank == 0) {
    std::printf("ranks %d\niterations %d\n", ranks, progress.iterations);
    std::printf("residual %.3e\nenergy %.12e\npeak %.12e\n", progress.residual, energy, peak);
    std::printf("rate %.4g\n", 1e-6 * size * size * progress.iterations / seconds);
  }
  device::release(source);
  device::release(u);
  MPI_Finalize();
  return progress.residual <= goal ? 0 : 1;
}
