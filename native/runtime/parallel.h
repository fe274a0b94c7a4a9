#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "runtime/buffer.h"

// What algorithms see of the scheduler. Any of these calls may pause the job so that another can
// run, or throw Cancelled, so no lock may be held across them.
namespace vw {

// Calls `body` for 0 to count - 1, on this thread and on any that the budget has spare. The first
// exception ends the loop and is rethrown here. A loop inside another runs on its own thread only.
// Tasks should take a few milliseconds at most, and results must not depend on who runs which.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

// Calls `body(begin, end)` for consecutive blocks of at most `block` items.
template <class Body>
void parallel_blocks(size_t count, size_t block, const Body& body) {
  parallel_for(divide_up(count, block),
               [&](size_t i) { body(i * block, std::min(count, (i + 1) * block)); });
}

// The block size at which items that cost `steps` simple operations each make a worthwhile task.
inline size_t block_for(size_t steps) {
  return std::max<size_t>(1, (size_t{1} << 16) / std::max<size_t>(1, steps));
}

// For long serial stretches; parallel_for does this between tasks.
void checkpoint();

// Threads that a loop could borrow just now. Only for splits that cannot change the result.
size_t spare_threads();

// Publishes the share of the current job that is done. Ignored inside a parallel loop.
void report_progress(double fraction);

// Like parallel_blocks, for a loop that is nearly all of its job: it reports progress as it goes.
void parallel_blocks_with_progress(size_t count, size_t block,
                                   const std::function<void(size_t, size_t)>& body);

}  // namespace vw
