#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

// One budget of slots for the whole process, worker threads included. A running job holds a slot,
// as does each thread that helps with one of its loops, and each image decode in flight.
namespace vw {

class Job {
 public:
  virtual ~Job() = default;

  // Called once, on a thread of the scheduler's.
  virtual void run() noexcept = 0;

  // Called after run(), once the slot is free again.
  virtual void finish() noexcept = 0;

  std::atomic<bool> cancelled{false};
  std::atomic<double> progress{0};
};

// Only the first call in the process has an effect.
void configure_scheduler(size_t threads, size_t decode_limit);

void set_thread_budget(size_t threads);
size_t thread_budget();

// Jobs and decodes start in the order in which they ask, except that urgent ones go ahead.
void submit(std::shared_ptr<Job> job);

// Makes a job urgent, if it is still waiting.
void hurry(const std::shared_ptr<Job>& job);

// `grant` is called from any thread, under the scheduler's lock. It returns false to decline.
void request_decode_slot(std::function<bool()> grant, bool urgent);
void release_decode_slot();

// Lends the whole budget to work that has threads of its own, once all earlier work has made way.
// `grant` is called as above, with the number of slots.
void request_all_slots(std::function<bool(size_t)> grant);
void release_slots(size_t count);

}  // namespace vw
