#include "bindings/values.h"

#include <algorithm>
#include <cmath>
#include <new>

#include "retrieval/store/connection.h"

namespace vw::bindings {
namespace {

struct Handle {
  std::shared_ptr<void> object;
  const std::type_info* type;
  int64_t bytes;

  void release(napi_env env) {
    object.reset();
    int64_t total;
    napi_adjust_external_memory(env, -std::exchange(bytes, 0), &total);
  }
};

// Its address differs between two copies of the addon, so neither takes the other's handles.
const napi_type_tag kHandleTag = {0x76697375616c2d77, reinterpret_cast<uintptr_t>(&kHandleTag)};

Handle& handle_of(Napi::Value value) {
  require(value.IsExternal() && value.As<Napi::External<Handle>>().CheckTypeTag(&kHandleTag),
          "expected a native handle");
  return *value.As<Napi::External<Handle>>().Data();
}

Napi::Error with_code(Napi::Error error, const char* code) {
  error.Set("code", code);
  return error;
}

}  // namespace

Napi::Value make_handle(Napi::Env env, std::shared_ptr<void> object, const std::type_info& type,
                        size_t bytes) {
  auto handle =
      std::make_unique<Handle>(Handle{std::move(object), &type, static_cast<int64_t>(bytes)});
  auto external = Napi::External<Handle>::New(env, handle.get(), [](Napi::Env env, Handle* dying) {
    dying->release(env);
    delete dying;
  });
  Napi::MemoryManagement::AdjustExternalMemory(env, handle.release()->bytes);
  external.TypeTag(&kHandleTag);
  return external;
}

std::shared_ptr<void> open_handle(Napi::Value value, const std::type_info& type) {
  const Handle& handle = handle_of(value);
  require(*handle.type == type && handle.object != nullptr,
          "the native handle is released or of another kind");
  return handle.object;
}

void release_handle(Napi::Value value) {
  handle_of(value).release(value.Env());
}

std::span<const uint8_t> bytes_of(Napi::Value value) {
  require(value.IsTypedArray(), "expected a typed array");
  size_t length = 0;
  void* data = nullptr;
  // Unlike TypedArray::ArrayBuffer, this also serves views of shared memory.
  napi_get_typedarray_info(value.Env(), value, nullptr, &length, &data, nullptr, nullptr);
  return {static_cast<const uint8_t*>(data), length * value.As<Napi::TypedArray>().ElementSize()};
}

Fields::Fields(Napi::Value value) {
  require(value.IsObject(), "expected an object");
  object_ = value.As<Napi::Object>();
}

double Fields::number(const char* name) const {
  const Napi::Value value = (*this)[name];
  if (!value.IsNumber() || std::isnan(value.As<Napi::Number>().DoubleValue())) {
    throw std::invalid_argument(std::string(name) + " must be a number");
  }
  return value.As<Napi::Number>().DoubleValue();
}

size_t Fields::size(const char* name, size_t least) const {
  const double value = std::min(number(name), 0x1p53);
  if (value < static_cast<double>(least) || value != std::floor(value)) {
    throw std::invalid_argument(std::string(name) + " must be a whole number from " +
                                std::to_string(least));
  }
  return static_cast<size_t>(value);
}

size_t Fields::position_of(const char* name, std::initializer_list<std::string_view> names) const {
  const auto found = std::ranges::find(names, (*this)[name].ToString().Utf8Value());
  if (found == names.end())
    throw std::invalid_argument(std::string(name) + " has an unknown value");
  return static_cast<size_t>(found - names.begin());
}

std::vector<Napi::Value> Fields::list(const char* name) const {
  const Napi::Value value = (*this)[name];
  require(value.IsArray(), "expected an array");
  const auto array = value.As<Napi::Array>();
  std::vector<Napi::Value> items;
  for (uint32_t i = 0; i < array.Length(); ++i) items.push_back(array.Get(i));
  return items;
}

Napi::Value to_array(Napi::Env env, Rows rows) {
  const size_t size = rows.count * rows.dims;
  return rows.is_bytes() ? to_array<uint8_t>(env, {rows.bytes(0), size})
                         : to_array<float>(env, {rows.floats(0), size});
}

Napi::Value to_object(Napi::Env env, std::initializer_list<Field> fields) {
  Napi::Object object = Napi::Object::New(env);
  for (const Field& field : fields) object.Set(field.name, field.make(env));
  return object;
}

Napi::Error current_error(Napi::Env env) {
  try {
    throw;
  } catch (const Napi::Error& error) {
    return error;
  } catch (const std::invalid_argument& error) {
    return Napi::RangeError::New(env, error.what());
  } catch (const Damaged& error) {
    return with_code(Napi::Error::New(env, error.what()), "DAMAGED");
  } catch (const SqliteError& fault) {
    Napi::Error error = Napi::Error::New(env, fault.what());
    error.Set("resultCode", static_cast<double>(fault.code));
    return error;
  } catch (const std::bad_alloc&) {
    return with_code(Napi::Error::New(env, "there is not enough memory"), "OUT_OF_MEMORY");
  } catch (const std::length_error&) {
    return with_code(Napi::Error::New(env, "there is not enough memory"), "OUT_OF_MEMORY");
  } catch (const std::exception& error) {
    return Napi::Error::New(env, error.what());
  }
}

void define(Napi::Object exports, const char* name, Napi::Value (*function)(const Fields&)) {
  const auto call = [function](const Napi::CallbackInfo& info) {
    try {
      return function(Fields(info[0]));
    } catch (...) {
      throw current_error(info.Env());
    }
  };
  exports.Set(name, Napi::Function::New(exports.Env(), call, name));
}

}  // namespace vw::bindings
