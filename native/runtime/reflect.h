#pragma once

namespace vw {

// Folds a position into [0, size), mirroring about the first and last samples: -1 becomes 1.
inline int reflect(int position, int size) {
  if (size == 1) return 0;
  while (position < 0 || position >= size) {
    position = position < 0 ? -position : 2 * (size - 1) - position;
  }
  return position;
}

}  // namespace vw
