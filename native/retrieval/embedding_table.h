#pragma once

#include <memory>
#include <span>
#include <vector>

#include "retrieval/inverted_file.h"

namespace vw {

// An immutable state of an index's embeddings, which are rows of signed bytes. A change makes a new
// one that shares most of its blocks, so searches need no lock.
class EmbeddingTable {
 public:
  explicit EmbeddingTable(size_t dims) : dims_(dims) {}

  // The added keys ascend, and are above all that it has.
  std::shared_ptr<const EmbeddingTable> change(std::vector<Key> removed, std::span<const Key> added,
                                               std::span<const int8_t> rows) const;

  // The highest cosines with the query, best first. `allowed` ascends, or is null for all.
  std::vector<Ranked> search(std::span<const int8_t> query, size_t top,
                             const std::vector<Key>* allowed) const;

  size_t memory_bytes() const;

 private:
  struct Block {
    std::vector<Key> keys;
    std::vector<int8_t> codes;
    std::vector<float> inverse_norms;

    void append(Key key, std::span<const int8_t> row);
  };

  size_t dims_;
  std::vector<std::shared_ptr<const Block>> blocks_;
};

}  // namespace vw
