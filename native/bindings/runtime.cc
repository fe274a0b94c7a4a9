#include <algorithm>

#include "bindings/jobs.h"
#include "bindings/module.h"
#include "runtime/parallel.h"
#include "runtime/scheduler.h"
#include "runtime/team.h"
#include "simd/targets.h"

namespace vw::bindings {
namespace {

Napi::Value configure(const Fields& args) {
  configure_scheduler(args.size("threads", 1), args.size("decodes", 1));
  return args.env().Undefined();
}

Napi::Value set_threads(const Fields& args) {
  set_thread_budget(args.size("threads", 1));
  return args.env().Undefined();
}

Napi::Value describe(const Fields& args) {
  const auto targets =
      to_list(args.env(), simd::available_targets(),
              [](Napi::Env env, const std::string& name) { return Napi::String::New(env, name); });
  return to_object(args.env(), {{"threads", thread_budget()},
                                {"threading", team_kind()},
                                {"simd", simd::current_target()},
                                {"simdTargets", targets}});
}

Napi::Value release(const Fields& args) {
  release_handle(args["handle"]);
  return args.env().Undefined();
}

// Memory that cannot be detached is left to the garbage collector.
Napi::Value detach(const Fields& args) {
  napi_detach_arraybuffer(args.env(), args["buffer"]);
  return args.env().Undefined();
}

// Large matrices cross the boundary in pieces, so that the event loop can run in between.
Napi::Value create_matrix(const Fields& args) {
  const size_t count = args.size("count");
  const size_t dims = args.size("dims", 1);
  require(count < size_t{1} << 31 && dims < size_t{1} << 31,
          "a matrix has under 2^31 rows and columns");
  Matrix matrix(args.flag("floats") ? Element::kFloat : Element::kByte, count, dims);
  return to_native_matrix(args.env(), matrix);
}

template <bool kWrite>
Napi::Value copy_piece(const Fields& args) {
  const auto matrix = args.matrix("matrix");
  const size_t offset = args.size("offset");
  const std::span<const uint8_t> piece = bytes_of(args["piece"]);
  require(offset + piece.size() <= matrix->byte_size(), "the piece lies outside the matrix");
  const uint8_t* const from = kWrite ? piece.data() : matrix->bytes(0) + offset;
  uint8_t* const to = kWrite ? matrix->bytes(0) + offset : const_cast<uint8_t*>(piece.data());
  // Most of the time goes to touching fresh pages, which other threads can share. This thread is
  // not counted in the budget, and would be kept waiting by a helper that had no core.
  const size_t block =
      piece.size() > kHugePage && spare_threads() > 1 ? kHugePage : piece.size() + 1;
  parallel_blocks(piece.size(), block, [&](size_t begin, size_t end) {
    std::copy(from + begin, from + end, to + begin);
  });
  return args.env().Undefined();
}

}  // namespace

Napi::Value to_shared_matrix(Napi::Env env, const std::shared_ptr<const Matrix>& matrix) {
  return to_object(env, {{"handle", to_handle(env, matrix, matrix->byte_size())},
                         {"count", matrix->count()},
                         {"dims", matrix->dims()},
                         {"floats", !matrix->rows().is_bytes()}});
}

Napi::Value to_native_matrix(Napi::Env env, Matrix& matrix) {
  return to_shared_matrix(env, std::make_shared<Matrix>(std::move(matrix)));
}

void define_runtime(Napi::Object exports) {
  define(exports, "configure", configure);
  define(exports, "setThreads", set_threads);
  define(exports, "describe", describe);
  define(exports, "release", release);
  define(exports, "detach", detach);
  define(exports, "createMatrix", create_matrix);
  define(exports, "writeMatrix", copy_piece<true>);
  define(exports, "readMatrix", copy_piece<false>);
}

}  // namespace vw::bindings
