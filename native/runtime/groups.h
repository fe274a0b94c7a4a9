#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace vw {

// The positions of a list of labels, grouped by label and ascending within each group.
class Groups {
 public:
  // Negative labels belong to no group.
  Groups(std::span<const int32_t> labels, size_t group_count) : starts_(group_count + 2) {
    for (const int32_t label : labels) {
      if (label >= 0) ++starts_[label + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    members_.resize(starts_.back());
    for (size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] >= 0) members_[starts_[labels[i] + 1]++] = static_cast<uint32_t>(i);
    }
  }

  // Of all groups together.
  size_t size() const { return members_.size(); }
  std::span<const uint32_t> all() const { return members_; }

  std::span<const uint32_t> operator[](size_t group) const {
    return {members_.data() + starts_[group], starts_[group + 1] - starts_[group]};
  }

 private:
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> members_;
};

}  // namespace vw
