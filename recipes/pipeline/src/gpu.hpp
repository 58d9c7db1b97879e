// The two devices.
#pragma once

#include "arena.hpp"

namespace arena {

Device host_device(const std::string& reason);
Device gpu_or_host();

}  // namespace arena
