#include "runtime/scheduler.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#ifdef __linux__
#include <pthread.h>
#endif

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/tasks.h"
#include "runtime/team.h"

namespace vw {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

// A job runs undisturbed at first. Once it has proved long, it takes short turns with the others.
constexpr auto kFirstTurn = 100ms;
constexpr auto kLaterTurn = 4ms;
// Urgent work goes ahead of any that has waited for less than this, so none waits for ever.
constexpr auto kPatience = 200ms;
// Paused jobs keep their threads, so their number is limited.
constexpr size_t kMostPausedJobs = 4;
// An idle runner ends, which frees its thread-local workspaces.
constexpr auto kRunnerIdleTime = 3s;
// The team stays in its region between loops: outside it, OpenMP's threads would spin.
constexpr auto kTeamIdleTime = 200ms;
// Waking a sleeping thread takes about this long, so a wait that is likely to be shorter is spun
// out.
constexpr auto kSpinTime = 60us;

template <class Test>
void spin_until(const Test& done) {
  const Clock::time_point end = Clock::now() + kSpinTime;
  while (!done() && Clock::now() < end) {
  }
}

// A thread that runs one job after another.
struct Runner {
  std::condition_variable wake;
  std::shared_ptr<Job> job;
  bool has_slot = false;
  Clock::time_point turn_ends;
};

// Exactly one of the first four members is set.
struct Waiter {
  std::shared_ptr<Job> job;
  Runner* paused = nullptr;
  std::function<bool()> decode;
  std::function<bool(size_t)> loan{};
  Clock::time_point due{};
};

struct Loop {
  const std::function<void(size_t)>& body;
  Job* const job;
  Tasks tasks;
  std::atomic<size_t> helpers{0};
  std::exception_ptr error{};
  std::condition_variable helpers_left{};
};

thread_local Runner* this_runner = nullptr;
thread_local Job* this_job = nullptr;
thread_local bool inside_loop = false;

void start_thread(std::function<void()> body) {
  std::thread([body = std::move(body)] {
#ifdef __linux__
    pthread_setname_np(pthread_self(), "visual-words");
#endif
    body();
  }).detach();
}

class Scheduler {
 public:
  void configure(size_t threads, size_t decode_limit) {
    const Lock lock(mutex_);
    if (decode_limit_ != 0) return;
    budget_ = threads;
    decode_limit_ = decode_limit;
  }

  void set_budget(size_t threads) {
    const Lock lock(mutex_);
    budget_ = threads;
    team_wake_.notify_all();
    dispatch();
  }

  size_t budget() const { return budget_; }

  size_t spare() {
    const Lock lock(mutex_);
    return budget_ - std::min<size_t>(budget_, busy_);
  }

  void enqueue(Waiter waiter, bool urgent = false) {
    const Lock lock(mutex_);
    line_up(std::move(waiter), urgent);
    dispatch();
  }

  void hurry(const std::shared_ptr<Job>& job) {
    const Lock lock(mutex_);
    const auto found = std::ranges::find(waiting_.rbegin(), waiting_.rend(), job, &Waiter::job);
    if (found == waiting_.rend()) return;
    waiting_.erase(std::prev(found.base()));
    line_up({job, nullptr, nullptr}, true);
    dispatch();
  }

  void release_decode() {
    const Lock lock(mutex_);
    --decodes_;
    --busy_;
    dispatch();
  }

  void release(size_t slots) {
    const Lock lock(mutex_);
    busy_ -= slots;
    dispatch();
  }

  void take_turns(Runner& runner) {
    if (!contended_ || Clock::now() < runner.turn_ends) return;
    Lock lock(mutex_);
    runner.has_slot = false;
    line_up({nullptr, &runner, nullptr}, false);
    --busy_;
    dispatch();
    runner.wake.wait(lock, [&] { return runner.has_slot; });
    runner.turn_ends = Clock::now() + kLaterTurn;
  }

  void run(Loop& loop) {
    Lock lock(mutex_);
    loops_.push_back(&loop);
    ++loops_opened_;
    dispatch();
    lock.unlock();
    while (run_task(loop, 0)) {
    }
    spin_until([&] { return loop.helpers == 0 || contended_; });
    lock.lock();
    std::erase(loops_, &loop);
    loop.helpers_left.wait(lock, [&] { return loop.helpers == 0; });
    if (loop.error) std::rethrow_exception(loop.error);
  }

 private:
  void line_up(Waiter waiter, bool urgent) {
    waiter.due = Clock::now() + (urgent ? 0ms : kPatience);
    const auto place = std::ranges::upper_bound(waiting_, waiter.due, {}, &Waiter::due);
    waiting_.insert(place, std::move(waiter));
  }

  // Gives out free slots: to waiters in order, and what is left to open loops.
  void dispatch() {
    draining_ = false;
    for (size_t i = 0; i < waiting_.size() && busy_ < budget_;) {
      draining_ = waiting_[i].loan && busy_ > 0;
      if (draining_) break;
      if (try_start(waiting_[i])) {
        waiting_.erase(waiting_.begin() + static_cast<ptrdiff_t>(i));
      } else {
        ++i;
      }
    }
    contended_ = !waiting_.empty();
    if (loop_to_help() == nullptr) return;
    if (!team_started_) team_started_ = try_start_thread([this] { lead_team(); });
    team_wake_.notify_all();
  }

  static bool try_start_thread(std::function<void()> body) {
    try {
      start_thread(std::move(body));
      return true;
    } catch (const std::system_error&) {
      return false;  // The threads that exist carry on, and the next dispatch tries again.
    }
  }

  // Returns whether the waiter has left the queue.
  bool try_start(Waiter& waiter) {
    if (waiter.loan) {
      if (waiter.loan(budget_)) busy_ += budget_;
      return true;
    }
    if (waiter.decode) {
      if (decodes_ >= decode_limit_) return false;
      if (!waiter.decode()) return true;
      ++decodes_;
    } else if (waiter.paused != nullptr) {
      waiter.paused->has_slot = true;
      waiter.paused->wake.notify_one();
    } else if (!idle_.empty()) {
      Runner* runner = idle_.back();
      idle_.pop_back();
      runner->job = std::move(waiter.job);
      runner->wake.notify_one();
    } else {
      if (runners_ >= budget_ + kMostPausedJobs) return false;
      auto runner = std::make_shared<Runner>();
      runner->job = waiter.job;
      if (!try_start_thread([this, runner] { serve(*runner); })) return false;
      ++runners_;
    }
    ++busy_;
    return true;
  }

  void serve(Runner& runner) {
    this_runner = &runner;
    Lock lock(mutex_);
    while (runner.wake.wait_for(lock, kRunnerIdleTime, [&] { return runner.job != nullptr; })) {
      std::shared_ptr<Job> job = std::move(runner.job);
      lock.unlock();
      runner.turn_ends = Clock::now() + kFirstTurn;
      this_job = job.get();
      job->run();
      lock.lock();
      idle_.push_back(&runner);
      --busy_;
      dispatch();
      lock.unlock();
      job->finish();
      job.reset();
      lock.lock();
    }
    std::erase(idle_, &runner);
    --runners_;
  }

  Loop* loop_to_help() const {
    if (busy_ >= budget_ || draining_) return nullptr;
    const auto found = std::ranges::find_if(loops_, [](Loop* l) { return l->tasks.any_left(); });
    return found == loops_.end() ? nullptr : *found;
  }

  // Every region is opened from this one thread, because libgomp keeps a team for each opener.
  [[noreturn]] void lead_team() {
    for (;;) {
      Lock lock(mutex_);
      team_wake_.wait(lock, [&] { return loop_to_help() != nullptr; });
      const size_t budget = budget_;
      lock.unlock();
      std::atomic<size_t> members{0};
      run_team(std::max<size_t>(1, budget - 1), [&] { help(budget, ++members); });
    }
  }

  void help(size_t budget, size_t member) {
    Lock lock(mutex_);
    while (budget_ == budget) {
      Loop* loop = loop_to_help();
      if (loop == nullptr) {
        // Members leave together, or one that left early could not be called back.
        if (Clock::now() >= last_help_ + kTeamIdleTime && helping_ == 0) break;
        team_wake_.wait_for(lock, kTeamIdleTime);
        continue;
      }
      ++busy_;
      ++helping_;
      ++loop->helpers;
      lock.unlock();
      this_job = loop->job;
      while (run_task(*loop, member) && !contended_) {
      }
      lock.lock();
      if (--loop->helpers == 0) loop->helpers_left.notify_one();
      --helping_;
      --busy_;
      last_help_ = Clock::now();
      dispatch();
      if (busy_ >= budget_ || loop_to_help() != nullptr) continue;
      // One loop is often followed by another.
      const size_t seen = loops_opened_;
      lock.unlock();
      spin_until([&] { return loops_opened_ != seen; });
      lock.lock();
    }
    team_wake_.notify_all();
  }

  // Returns false when the loop has no task left.
  bool run_task(Loop& loop, size_t member) {
    try {
      checkpoint();
      const std::optional<size_t> task = loop.tasks.take(member);
      if (!task) return false;
      inside_loop = true;
      loop.body(*task);
      inside_loop = false;
      return true;
    } catch (...) {
      inside_loop = false;
      const Lock lock(mutex_);
      if (!loop.error) loop.error = std::current_exception();
      loop.tasks.abandon();
      return false;
    }
  }

  std::mutex mutex_;
  std::atomic<size_t> budget_{1};
  std::atomic<bool> contended_{false};
  size_t busy_ = 0;
  bool draining_ = false;  // A loan is next, and nothing may take the slots that it waits for.
  size_t decodes_ = 0;
  size_t decode_limit_ = 0;
  size_t runners_ = 0;
  std::deque<Waiter> waiting_;
  std::vector<Runner*> idle_;

  std::vector<Loop*> loops_;
  std::atomic<size_t> loops_opened_{0};
  std::condition_variable team_wake_;
  bool team_started_ = false;
  size_t helping_ = 0;
  Clock::time_point last_help_;
};

// Never destroyed: its threads may still be running while the process exits.
Scheduler& scheduler() {
  static Scheduler* const instance = new Scheduler();
  return *instance;
}

}  // namespace

void configure_scheduler(size_t threads, size_t decode_limit) {
  scheduler().configure(threads, decode_limit);
}

void set_thread_budget(size_t threads) {
  scheduler().set_budget(threads);
}

size_t thread_budget() {
  return scheduler().budget();
}

void submit(std::shared_ptr<Job> job) {
  scheduler().enqueue({std::move(job), nullptr, nullptr});
}

void hurry(const std::shared_ptr<Job>& job) {
  scheduler().hurry(job);
}

void request_decode_slot(std::function<bool()> grant, bool urgent) {
  scheduler().enqueue({nullptr, nullptr, std::move(grant)}, urgent);
}

void release_decode_slot() {
  scheduler().release_decode();
}

void request_all_slots(std::function<bool(size_t)> grant) {
  scheduler().enqueue({nullptr, nullptr, nullptr, std::move(grant)});
}

void release_slots(size_t count) {
  scheduler().release(count);
}

void checkpoint() {
  if (this_job != nullptr && this_job->cancelled) throw Cancelled();
  if (this_runner != nullptr) scheduler().take_turns(*this_runner);
}

size_t spare_threads() {
  return inside_loop ? 0 : scheduler().spare();
}

void report_progress(double fraction) {
  if (this_job != nullptr && !inside_loop) this_job->progress = fraction;
}

void parallel_for(size_t count, const std::function<void(size_t)>& body) {
  if (count > 1 && !inside_loop) {
    Loop loop{body, this_job, {count, thread_budget()}};
    scheduler().run(loop);
    return;
  }
  for (size_t task = 0; task < count; ++task) {
    checkpoint();
    body(task);
  }
}

void parallel_blocks_with_progress(size_t count, size_t block,
                                   const std::function<void(size_t, size_t)>& body) {
  Job* const job = inside_loop ? nullptr : this_job;
  std::atomic<size_t> begun{0};
  parallel_blocks(count, block, [&](size_t begin, size_t end) {
    if (job != nullptr)
      job->progress.store(
          static_cast<double>(begun.fetch_add(end - begin)) / static_cast<double>(count),
          std::memory_order_relaxed);
    body(begin, end);
  });
}

}  // namespace vw
