#pragma once

#include <napi.h>

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "runtime/error.h"
#include "runtime/matrix.h"

// Conversions between JavaScript's values and plain C++ ones. Whatever a job needs is copied, so
// that nothing the caller does afterwards can reach it.
namespace vw::bindings {

// Native objects are held from JavaScript by opaque handles, and by each job that uses them.
Napi::Value make_handle(Napi::Env env, std::shared_ptr<void> object, const std::type_info& type,
                        size_t bytes);
std::shared_ptr<void> open_handle(Napi::Value value, const std::type_info& type);
void release_handle(Napi::Value value);

// `bytes` tells the garbage collector what the handle keeps alive.
template <class T>
Napi::Value to_handle(Napi::Env env, std::shared_ptr<T> object, size_t bytes = 0) {
  using Plain = std::remove_const_t<T>;
  return make_handle(env, std::const_pointer_cast<Plain>(std::move(object)), typeid(Plain), bytes);
}

template <class T>
std::shared_ptr<T> from_handle(Napi::Value value) {
  return std::static_pointer_cast<T>(open_handle(value, typeid(T)));
}

// The memory of a typed array, which is valid only until JavaScript runs again.
std::span<const uint8_t> bytes_of(Napi::Value value);

template <class T>
std::vector<T> copy_array(Napi::Value value) {
  const std::span<const uint8_t> bytes = bytes_of(value);
  require(bytes.size() % sizeof(T) == 0, "an array has the wrong length for its type");
  std::vector<T> values(bytes.size() / sizeof(T));
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<uint8_t*>(values.data()));
  return values;
}

// The one object that every binding takes as its argument.
class Fields {
 public:
  explicit Fields(Napi::Value value);

  Napi::Env env() const { return object_.Env(); }
  Napi::Value operator[](const char* name) const { return object_.Get(name); }
  bool has(const char* name) const { return !(*this)[name].IsUndefined(); }
  bool flag(const char* name) const { return (*this)[name].ToBoolean(); }
  double number(const char* name) const;
  float real(const char* name) const { return static_cast<float>(number(name)); }

  // A whole number from `least` to 2^53. Infinity gives 2^53.
  size_t size(const char* name, size_t least = 0) const;

  // The enumerator at the position of the field's text among `names`.
  template <class Enum>
  Enum choice(const char* name, std::initializer_list<std::string_view> names) const {
    return static_cast<Enum>(position_of(name, names));
  }

  template <class T>
  std::vector<T> array(const char* name) const {
    return copy_array<T>((*this)[name]);
  }

  template <class T>
  std::shared_ptr<T> handle(const char* name) const {
    return from_handle<T>((*this)[name]);
  }

  // A field that to_native_matrix made.
  std::shared_ptr<Matrix> matrix(const char* name) const {
    return Fields((*this)[name]).handle<Matrix>("handle");
  }

  std::vector<Napi::Value> list(const char* name) const;

 private:
  size_t position_of(const char* name, std::initializer_list<std::string_view> names) const;

  Napi::Object object_;
};

// A typed array in memory that V8 owns.
template <class T>
Napi::Value to_array(Napi::Env env, std::span<const T> values) {
  auto array = Napi::TypedArrayOf<T>::New(env, values.size());
  std::copy(values.begin(), values.end(), array.Data());
  return array;
}

template <class T>
Napi::Value to_array(Napi::Env env, const std::vector<T>& values) {
  return to_array<T>(env, std::span(values));
}

Napi::Value to_array(Napi::Env env, Rows rows);

// An object from a list of names and values. Numbers and booleans convert by themselves.
struct Field {
  const char* name;
  std::function<Napi::Value(Napi::Env)> make;

  template <class T>
  Field(const char* name, T value)
      : name(name), make([value](Napi::Env env) { return Napi::Value::From(env, value); }) {}
};

Napi::Value to_object(Napi::Env env, std::initializer_list<Field> fields);

template <class Items, class Convert>
Napi::Value to_list(Napi::Env env, const Items& items, const Convert& convert) {
  Napi::Array list = Napi::Array::New(env, items.size());
  uint32_t i = 0;
  for (const auto& item : items) list.Set(i++, convert(env, item));
  return list;
}

// The JavaScript error for the exception that is being handled.
Napi::Error current_error(Napi::Env env);

// Adds a function to the module.
void define(Napi::Object exports, const char* name, Napi::Value (*function)(const Fields&));

}  // namespace vw::bindings
