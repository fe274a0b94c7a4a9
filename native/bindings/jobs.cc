#include "bindings/jobs.h"

#include <exception>
#include <mutex>
#include <utility>

#include "bindings/module.h"
#include "runtime/parallel.h"
#include "runtime/scheduler.h"

namespace vw::bindings {
namespace {

struct Message {
  napi_deferred promise;
  Delivery delivery;
};

// The way back to one JavaScript thread. It outlives that thread, which a worker may end at any
// time.
class Channel {
 public:
  static std::shared_ptr<Channel> of(Napi::Env env) {
    return *env.GetInstanceData<std::shared_ptr<Channel>>();
  }

  static void open(Napi::Env env) {
    const auto channel = std::make_shared<Channel>();
    env.SetInstanceData(new std::shared_ptr(channel));
    NAPI_THROW_IF_FAILED_VOID(
        env, napi_create_threadsafe_function(env, nullptr, nullptr,
                                             Napi::String::New(env, "visual-words"), 0, 1, nullptr,
                                             nullptr, channel.get(), receive, &channel->function_));
    napi_unref_threadsafe_function(env, channel->function_);
    // Hooks run last in, first out, so this runs before Node destroys the function.
    env.AddCleanupHook([channel] { channel->close(); });
  }

  // Pending promises keep the event loop alive.
  std::pair<napi_deferred, Napi::Value> promise(Napi::Env env) {
    napi_deferred deferred;
    napi_value promise;
    NAPI_THROW_IF_FAILED(env, napi_create_promise(env, &deferred, &promise), {});
    if (pending_++ == 0) napi_ref_threadsafe_function(env, function_);
    return {deferred, {env, promise}};
  }

  // From any thread. Returns false if nobody is listening any more.
  bool send(Message message, size_t decode_slots = 0, size_t lent_slots = 0) {
    auto owned = std::make_unique<Message>(std::move(message));
    const std::lock_guard lock(mutex_);
    if (closed_ ||
        napi_call_threadsafe_function(function_, owned.get(), napi_tsfn_nonblocking) != napi_ok) {
      return false;
    }
    owned.release();
    decode_slots_ += decode_slots;
    lent_slots_ += lent_slots;
    return true;
  }

  void track(const std::shared_ptr<Job>& job) {
    if (jobs_.size() > 2 * pending_ + 16)
      std::erase_if(jobs_, [](const auto& old) { return old.expired(); });
    jobs_.push_back(job);
  }

  bool return_decode_slot() {
    {
      const std::lock_guard lock(mutex_);
      if (decode_slots_ == 0) return false;
      --decode_slots_;
    }
    release_decode_slot();
    return true;
  }

  void return_lent_slots() {
    std::unique_lock lock(mutex_);
    const size_t slots = std::exchange(lent_slots_, 0);
    lock.unlock();
    release_slots(slots);
  }

 private:
  void close() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    for (const auto& tracked : jobs_) {
      if (const auto job = tracked.lock()) job->cancelled = true;
    }
    while (return_decode_slot()) {
    }
    return_lent_slots();
  }

  static void receive(napi_env env, napi_value, void* context, void* data) {
    const std::unique_ptr<Message> message(static_cast<Message*>(data));
    if (env == nullptr) return;
    auto* channel = static_cast<Channel*>(context);
    if (--channel->pending_ == 0) napi_unref_threadsafe_function(env, channel->function_);
    try {
      try {
        napi_resolve_deferred(env, message->promise, message->delivery(env));
      } catch (...) {
        napi_reject_deferred(env, message->promise, current_error(env).Value());
      }
    } catch (const Napi::Error&) {
      // Even the error could not be built, because the worker is being terminated.
    }
  }

  std::mutex mutex_;
  bool closed_ = false;
  size_t decode_slots_ = 0;
  size_t lent_slots_ = 0;
  napi_threadsafe_function function_ = nullptr;

  // Used on the JavaScript thread only.
  size_t pending_ = 0;
  std::vector<std::weak_ptr<Job>> jobs_;
};

class PromisedJob : public Job {
 public:
  PromisedJob(std::shared_ptr<Channel> channel, napi_deferred promise,
              std::function<Delivery()> work)
      : channel_(std::move(channel)), message_{promise, nullptr}, work_(std::move(work)) {}

  void run() noexcept override {
    try {
      checkpoint();
      message_.delivery = work_();
    } catch (...) {
      message_.delivery = [error = std::current_exception()](Napi::Env) -> Napi::Value {
        std::rethrow_exception(error);
      };
    }
    work_ = nullptr;
  }

  void finish() noexcept override { channel_->send(std::move(message_)); }

 private:
  std::shared_ptr<Channel> channel_;
  Message message_;
  std::function<Delivery()> work_;
};

Napi::Value acquire_decode_slot(const Fields& args) {
  const bool urgent = args.flag("urgent");
  const auto channel = Channel::of(args.env());
  const auto [deferred, promise] = channel->promise(args.env());
  const auto grant = [channel, deferred = deferred] {
    return channel->send({deferred, [](Napi::Env env) { return env.Undefined(); }}, 1);
  };
  request_decode_slot(grant, urgent);
  return promise;
}

Napi::Value acquire_all_slots(const Fields& args) {
  const auto channel = Channel::of(args.env());
  const auto [deferred, promise] = channel->promise(args.env());
  request_all_slots([channel, deferred = deferred](size_t slots) {
    const auto count = [slots](Napi::Env env) { return Napi::Value::From(env, slots); };
    return channel->send({deferred, count}, 0, slots);
  });
  return promise;
}

}  // namespace

Napi::Value start_job(Napi::Env env, std::function<Delivery()> work) {
  const auto channel = Channel::of(env);
  const auto [deferred, promise] = channel->promise(env);
  const std::shared_ptr<Job> job =
      std::make_shared<PromisedJob>(channel, deferred, std::move(work));
  channel->track(job);
  submit(job);
  return to_object(env, {{"promise", promise}, {"job", to_handle(env, job)}});
}

void define_jobs(Napi::Object exports) {
  Channel::open(exports.Env());
  define(exports, "acquireDecodeSlot", acquire_decode_slot);
  define(exports, "releaseDecodeSlot", [](const Fields& args) {
    Channel::of(args.env())->return_decode_slot();
    return args.env().Undefined();
  });
  define(exports, "acquireAllSlots", acquire_all_slots);
  define(exports, "releaseAllSlots", [](const Fields& args) {
    Channel::of(args.env())->return_lent_slots();
    return args.env().Undefined();
  });
  define(exports, "cancel", [](const Fields& args) {
    args.handle<Job>("job")->cancelled = true;
    return args.env().Undefined();
  });
  define(exports, "hurry", [](const Fields& args) {
    hurry(args.handle<Job>("job"));
    return args.env().Undefined();
  });
  define(exports, "progress", [](const Fields& args) {
    return Napi::Value::From(args.env(), args.handle<Job>("job")->progress.load());
  });
}

}  // namespace vw::bindings
