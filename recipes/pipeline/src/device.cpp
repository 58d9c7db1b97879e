// Choosing between the GPU and the host.
#include <cstdlib>

#include "gpu.hpp"

namespace arena {

static void scale(float* data, int size, float factor) {
  for (int i = 0; i < size; ++i) data[i] *= factor;
}

Device host_device(const std::string& reason) {
  return {false, "the host (" + reason + ")", std::malloc, std::free, scale};
}

static Device choose_device() {
  const char* visible = std::getenv("NVIDIA_VISIBLE_DEVICES");
  if (visible && !*visible) return host_device("NVIDIA_VISIBLE_DEVICES is empty");
#ifdef ARENA_CUDA
  return gpu_or_host();
#else
  return host_device("built without CUDA");
#endif
}

const Device& device() {
  static const Device chosen = choose_device();
  return chosen;
}

}  // namespace arena
