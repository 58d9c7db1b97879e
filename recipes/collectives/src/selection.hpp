// Choosing algorithms and their settings from the environment.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "group.hpp"

namespace coll {

template <class... Arguments>
struct Algorithm {
  void operator()(const Group& group, Arguments... arguments) const {
    group.trace().algorithm = name;
    ++group.trace().passes;
    function(group, arguments...);
  }

  const char* name;
  void (*function)(const Group&, Arguments...);
};

// The entry that `variable` names; without the variable, the first.
template <class Entry, std::size_t N>
const Entry& choose(const char* variable, const Entry (&entries)[N]) {
  const char* wanted = std::getenv(variable);
  if (!wanted) return entries[0];
  std::string known;
  for (const Entry& entry : entries) {
    if (std::string(wanted) == entry.name) return entry;
    known += std::string(" ") + entry.name;
  }
  throw std::invalid_argument(std::string(variable) + ": unknown algorithm '" + wanted +
                              "'; choose from" + known);
}

inline int setting(const char* variable, int lowest, int highest) {
  const char* text = std::getenv(variable);
  if (!text) return lowest;
  char* end;
  const long value = std::strtol(text, &end, 10);
  if (end == text || *end || value < lowest || value > highest) {
    throw std::invalid_argument(std::string(variable) + ": '" + text + "' is not a number from " +
                                std::to_string(lowest) + " to " + std::to_string(highest));
  }
  return static_cast<int>(value);
}

inline int chunk_count() { return setting("COLL_CHUNKS", 1, 1024); }
inline bool fusion_enabled() { return setting("COLL_FUSION", 0, 1) == 1; }

}  // namespace coll
