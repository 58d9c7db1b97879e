// Each rank holds one tile of a periodic grid, and swaps edges and corners with eight neighbours.
#include <stdio.h>
#include <stdlib.h>

#include "device.hpp"

#if defined(HALO_SEND_CUDA)
constexpr auto open_sender = cuda_device;
#elif defined(HALO_SEND_HIP)
constexpr auto open_sender = hip_device;
#elif defined(HALO_SEND_OPENCL)
constexpr auto open_sender = opencl_device;
#else
constexpr auto open_sender = cpu_device;
#endif

#if defined(HALO_RECV_CUDA)
constexpr auto open_receiver = cuda_device;
#elif defined(HALO_RECV_HIP)
constexpr auto open_receiver = hip_device;
#elif defined(HALO_RECV_OPENCL)
constexpr auto open_receiver = opencl_device;
#else
constexpr auto open_receiver = cpu_device;
#endif

void check(int code, const char* call) {
  if (code == 0) return;
  fprintf(stderr, "%s failed with code %d\n", call, code);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

namespace {

constexpr int untouched = -1;

// This rank's cells, in a frame of ghost cells that is `depth` thick.
struct Tile {
  Tile(int inner_width, int inner_height, int frame)
      : size{inner_width, inner_height}, depth(frame) {
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, tiles);
    at[0] = rank % tiles[0];
    at[1] = rank / tiles[0];
  }

  static int wrap(int i, int n) { return (i + n) % n; }
  int width() const { return size[0] + 2 * depth; }
  int cells() const { return width() * (size[1] + 2 * depth); }

  int neighbour(int dx, int dy) const {
    return wrap(at[1] + dy, tiles[1]) * tiles[0] + wrap(at[0] + dx, tiles[0]);
  }

  bool is_ghost(int cell) const {
    const int x = cell % width() - depth, y = cell / width() - depth;
    return x < 0 || x >= size[0] || y < 0 || y >= size[1];
  }

  // Different for every cell of the whole grid, and at every step.
  int value(int cell, int step) const {
    const int columns = tiles[0] * size[0], rows = tiles[1] * size[1];
    const int x = wrap(at[0] * size[0] + cell % width() - depth, columns);
    const int y = wrap(at[1] * size[1] + cell / width() - depth, rows);
    return (step * rows + y) * columns + x;
  }

  // The ghost cells on one side, or the inner cells next to them.
  halo_region side(int dx, int dy, bool ghosts) const {
    const auto first = [&](int direction, int inner) -> size_t {
      return (direction > 0 ? inner : depth) + (ghosts ? direction * depth : 0);
    };
    return {(first(dy, size[1]) * width() + first(dx, size[0])) * sizeof(int),
            (dx ? depth : size[0]) * sizeof(int), static_cast<size_t>(dy ? depth : size[1]),
            width() * sizeof(int)};
  }

  int size[2], depth, tiles[2] = {0, 0}, at[2];
};

halo_plan* plan_for(const Tile& tile, const Device& from, const Device& to) {
  halo_plan* plan;
  CHECK(halo_create(MPI_COMM_WORLD, from.mpi_can_address ? nullptr : &from.memory,
                    to.mpi_can_address ? nullptr : &to.memory, &plan));
  for (int tag = 0; tag < 9; ++tag) {
    const int dx = tag % 3 - 1, dy = tag / 3 - 1;
    if (dx == 0 && dy == 0) continue;
    CHECK(halo_add_send(plan, tile.side(dx, dy, false), tile.neighbour(dx, dy), tag));
    CHECK(halo_add_receive(plan, tile.side(-dx, -dy, true), tile.neighbour(-dx, -dy), tag));
  }
  return plan;
}

// Every ghost cell must get its neighbour's value, and no other cell may change.
int wrong_cells(const Tile& tile, const Device& from, const Device& to) {
  const size_t bytes = tile.cells() * sizeof(int);
  const halo_region whole{0, bytes, 1, bytes};
  int* host = static_cast<int*>(malloc(bytes));
  void* source = from.allocate(from.memory.context, bytes);
  void* target = to.allocate(to.memory.context, bytes);
  for (int i = 0; i < tile.cells(); ++i) host[i] = untouched;
  CHECK(to.memory.write(to.memory.context, target, whole, host));

  halo_plan* plan = plan_for(tile, from, to);
  int wrong = 0;
  for (int step = 0; step < 2; ++step) {
    for (int i = 0; i < tile.cells(); ++i) host[i] = tile.is_ghost(i) ? -2 : tile.value(i, step);
    CHECK(from.memory.write(from.memory.context, source, whole, host));
    CHECK(halo_exchange(plan, source, target));
    CHECK(to.memory.read(to.memory.context, target, whole, host));
    for (int i = 0; i < tile.cells(); ++i) {
      const int expected = tile.is_ghost(i) ? tile.value(i, step) : untouched;
      if (host[i] != expected && ++wrong <= 5) {
        fprintf(stderr, "step %d, cell %d: %d, expected %d\n", step, i, host[i], expected);
      }
    }
  }
  halo_destroy(plan);
  from.release(source);
  to.release(target);
  free(host);
  return wrong;
}

bool reports_mistakes() {
  char source[8] = {}, target[8];
  halo_plan* plan;
  CHECK(halo_create(MPI_COMM_SELF, nullptr, nullptr, &plan));
  const bool overlap = halo_add_send(plan, {0, 4, 2, 3}, 0, 0) == HALO_BAD_REGION;
  CHECK(halo_add_send(plan, {0, 4, 1, 4}, 0, 0));
  CHECK(halo_add_receive(plan, {0, 8, 1, 8}, 0, 0));
  const bool too_short = halo_exchange(plan, source, target) == HALO_MPI_FAILED;
  halo_destroy(plan);
  if (!overlap) fprintf(stderr, "overlapping rows were accepted\n");
  if (!too_short) fprintf(stderr, "a short message was accepted\n");
  return overlap && too_short;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Device from = open_sender(), to = open_receiver();
  bool passed = reports_mistakes();
  const Tile tiles[] = {{5, 3, 1}, {2, 2, 2}, {3000, 7, 3}};
  for (const Tile& tile : tiles) {
    const int wrong = wrong_cells(tile, from, to);
    printf("%s to %s, %d x %d cells, depth %d: %d wrong\n", from.name, to.name, tile.size[0],
           tile.size[1], tile.depth, wrong);
    passed = passed && wrong == 0;
  }
  MPI_Finalize();
  return passed ? 0 : 1;
}
