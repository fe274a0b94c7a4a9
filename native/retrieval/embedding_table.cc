#include "retrieval/embedding_table.h"

#include <algorithm>
#include <cmath>

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "simd/linear.h"

namespace vw {
namespace {

// A change copies the blocks that it touches, and a search shares them out among threads.
constexpr size_t kBlockRows = 2048;

// A row of zeros resembles nothing.
float inverse_norm(std::span<const int8_t> row) {
  int64_t sum = 0;
  for (const int value : row) sum += value * value;
  return sum == 0 ? 0 : 1 / std::sqrt(static_cast<float>(sum));
}

void keep_best(std::vector<Ranked>& ranking, size_t top) {
  const auto end = ranking.begin() + static_cast<ptrdiff_t>(std::min(top, ranking.size()));
  std::ranges::partial_sort(ranking, end, [](const Ranked& a, const Ranked& b) {
    return a.score != b.score ? a.score > b.score : a.key < b.key;
  });
  ranking.erase(end, ranking.end());
}

}  // namespace

void EmbeddingTable::Block::append(Key key, std::span<const int8_t> row) {
  keys.push_back(key);
  codes.insert(codes.end(), row.begin(), row.end());
  inverse_norms.push_back(inverse_norm(row));
}

std::shared_ptr<const EmbeddingTable> EmbeddingTable::change(std::vector<Key> removed,
                                                             std::span<const Key> added,
                                                             std::span<const int8_t> rows) const {
  require(rows.size() % dims_ == 0 && rows.size() / dims_ == added.size(),
          "each image needs its embedding");
  require(std::ranges::is_sorted(added) &&
              (added.empty() || blocks_.empty() || added[0] > blocks_.back()->keys.back()),
          "the keys must ascend");
  std::ranges::sort(removed);
  auto next = std::make_shared<EmbeddingTable>(dims_);
  std::shared_ptr<Block> open;  // The last block of `next`, if that is new.
  const auto append = [&](Key key, std::span<const int8_t> row) {
    if (open == nullptr || open->keys.size() == kBlockRows)
      next->blocks_.push_back(open = std::make_shared<Block>());
    open->append(key, row);
  };

  for (const auto& block : blocks_) {
    const auto gone = std::ranges::lower_bound(removed, block->keys.front());
    const bool shrinks = gone != removed.end() && *gone <= block->keys.back();
    const bool grows = block == blocks_.back() && !added.empty() && block->keys.size() < kBlockRows;
    if (!shrinks && !grows) {
      next->blocks_.push_back(block);
      open = nullptr;
      continue;
    }
    for (size_t i = 0; i < block->keys.size(); ++i) {
      if (!std::ranges::binary_search(removed, block->keys[i]))
        append(block->keys[i], std::span(block->codes).subspan(i * dims_, dims_));
    }
  }
  for (size_t i = 0; i < added.size(); ++i) append(added[i], rows.subspan(i * dims_, dims_));
  return next;
}

std::vector<Ranked> EmbeddingTable::search(std::span<const int8_t> query, size_t top,
                                           const std::vector<Key>* allowed) const {
  require(query.size() == dims_, "the embedding has another width than those of the index");
  const std::vector<float> values(query.begin(), query.end());
  const float scale = inverse_norm(query);
  std::vector<std::vector<Ranked>> parts(blocks_.size());
  parallel_for(blocks_.size(), [&](size_t part) {
    const Block& block = *blocks_[part];
    std::vector<Ranked> ranking;
    for (size_t i = 0; i < block.keys.size(); ++i) {
      if (allowed != nullptr && !std::ranges::binary_search(*allowed, block.keys[i])) continue;
      const float product = simd::dot(&block.codes[i * dims_], values.data(), dims_);
      ranking.push_back({block.keys[i], std::min(1.0f, product * scale * block.inverse_norms[i])});
    }
    keep_best(ranking, top);
    parts[part].assign(ranking.begin(), ranking.end());
  });
  std::vector<Ranked> all;
  for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
  keep_best(all, top);
  return all;
}

size_t EmbeddingTable::memory_bytes() const {
  size_t rows = 0;
  for (const auto& block : blocks_) rows += block->keys.size();
  return rows * (dims_ + sizeof(Key) + sizeof(float));
}

}  // namespace vw
