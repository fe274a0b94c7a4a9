#pragma once

#include <cmath>
#include <cstddef>

namespace vw {

// For a word that `frequency` of the `documents` hold.
inline float inverse_document_frequency(size_t documents, size_t frequency) {
  return static_cast<float>(
      std::log(static_cast<double>(documents + 1) / static_cast<double>(frequency + 1)));
}

}  // namespace vw
