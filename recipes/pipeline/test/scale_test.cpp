// The kernel gives the same result wherever it runs, and stays off a hidden GPU.
#include <cstdio>
#include <cstdlib>

#include "arena.hpp"

int main(int argc, char** argv) {
  const arena::Device& device = arena::device();
  const auto pool = arena::make_pool(arena::chosen_pool());
  const int size = 1000;
  float* data = static_cast<float*>(pool->allocate(size * sizeof(float)));
  for (int i = 0; i < size; ++i) data[i] = i;
  device.scale(data, size, 3);
  int wrong = 0;
  for (int i = 0; i < size; ++i) wrong += data[i] != 3 * i;
  pool->release(data, size * sizeof(float));
  std::printf("ran on %s: %d wrong\n", device.description.c_str(), wrong);

  const char* visible = std::getenv("NVIDIA_VISIBLE_DEVICES");
  const bool hidden = visible && !*visible;
  const bool required = argc > 1 && std::string(argv[1]) == "--require-gpu";
  return wrong > 0 || (device.is_gpu ? hidden : required) ? 1 : 0;
}
