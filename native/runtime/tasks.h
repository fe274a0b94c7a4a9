#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <optional>

namespace vw {

// The tasks of a parallel loop, in a share for each thread. A thread starts on the same share in
// every loop, where it is likely to find its data in its own cache, and then helps with the others.
class Tasks {
 public:
  Tasks(size_t count, size_t threads) : share_count_(std::min({count, threads, kMostShares})) {
    for (size_t i = 0; i < share_count_; ++i) {
      shares_[i].next = count * i / share_count_;
      shares_[i].end = count * (i + 1) / share_count_;
    }
  }

  std::optional<size_t> take(size_t thread) {
    for (size_t i = 0; i < share_count_; ++i) {
      Share& share = shares_[(thread + i) % share_count_];
      if (share.next >= share.end) continue;
      if (const size_t task = share.next++; task < share.end) return task;
    }
    return std::nullopt;
  }

  bool any_left() const {
    return std::any_of(shares_, shares_ + share_count_,
                       [](const Share& share) { return share.next < share.end; });
  }

  void abandon() {
    for (size_t i = 0; i < share_count_; ++i) shares_[i].next = shares_[i].end;
  }

 private:
  static constexpr size_t kMostShares = 16;

  // Each has a cache line to itself.
  struct alignas(64) Share {
    std::atomic<size_t> next;
    size_t end;
  };

  const size_t share_count_;
  Share shares_[kMostShares];
};

}  // namespace vw
