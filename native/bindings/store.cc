// SQL for an index's thread. These calls block. They are here, and not in one of npm's drivers,
// because those abort the process when their thread is stopped inside a call.
#include <cmath>

#include "bindings/jobs.h"
#include "bindings/module.h"
#include "bindings/values.h"
#include "retrieval/store/connection.h"
#include "simd/checksum.h"

namespace vw::bindings {
namespace {

std::string text_of(Napi::Value value) {
  require(value.IsString(), "expected a string");
  return value.As<Napi::String>().Utf8Value();
}

int bind(sqlite3_stmt* statement, int at, Napi::Value value) {
  if (value.IsNull()) return sqlite3_bind_null(statement, at);
  if (value.IsNumber()) {
    const double number = value.As<Napi::Number>().DoubleValue();
    return std::abs(number) <= 0x1p53 && number == std::floor(number)
               ? sqlite3_bind_int64(statement, at, static_cast<int64_t>(number))
               : sqlite3_bind_double(statement, at, number);
  }
  if (value.IsString()) {
    const std::string text = text_of(value);
    return sqlite3_bind_text64(statement, at, text.data(), text.size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  }
  const std::span<const uint8_t> bytes = bytes_of(value);
  // An empty array may have no address, which SQLite would take for NULL.
  if (bytes.empty()) return sqlite3_bind_zeroblob(statement, at, 0);
  return sqlite3_bind_blob64(statement, at, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
}

Napi::Value read_column(Napi::Env env, sqlite3_stmt* statement, int at) {
  const int type = sqlite3_column_type(statement, at);
  if (type == SQLITE_NULL) return env.Null();
  if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
    return Napi::Number::New(env, sqlite3_column_double(statement, at));
  const void* data =
      type == SQLITE_TEXT ? sqlite3_column_text(statement, at) : sqlite3_column_blob(statement, at);
  const auto size = static_cast<size_t>(sqlite3_column_bytes(statement, at));
  if (data == nullptr && (size > 0 || type == SQLITE_TEXT)) throw std::bad_alloc();
  if (type == SQLITE_TEXT) return Napi::String::New(env, static_cast<const char*>(data), size);
  return to_array<uint8_t>(env, {static_cast<const uint8_t*>(data), size});
}

Napi::Value open_database(const Fields& args) {
  return to_handle(args.env(), std::make_shared<Connection>(text_of(args["name"])));
}

Napi::Value execute_sql(const Fields& args) {
  args.handle<Connection>("database")->execute(text_of(args["sql"]));
  return args.env().Undefined();
}

Napi::Value query_sql(const Fields& args) {
  const Napi::Env env = args.env();
  const std::vector<Napi::Value> values = args.list("values");
  const auto connection = args.handle<Connection>("database");
  const Connection::Statement statement = connection->prepare(text_of(args["sql"]));
  int at = 0;
  for (const Napi::Value value : values) connection->check(bind(statement.get(), ++at, value));

  Napi::Array rows = Napi::Array::New(env);
  std::vector<Napi::String> names;
  for (uint32_t count = 0; connection->step(statement); ++count) {
    // Not before the first step, which compiles the statement anew if the schema has changed.
    for (int column = 0; count == 0 && column < sqlite3_column_count(statement.get()); ++column)
      names.push_back(Napi::String::New(env, sqlite3_column_name(statement.get(), column)));
    const Napi::HandleScope scope(env);
    Napi::Object row = Napi::Object::New(env);
    int column = 0;
    for (const Napi::String name : names)
      row.Set(name, read_column(env, statement.get(), column++));
    rows.Set(count, row);
  }
  return rows;
}

Napi::Value in_transaction(const Fields& args) {
  return Napi::Boolean::New(args.env(), args.handle<Connection>("database")->in_transaction());
}

Napi::Value read_database_file(const Fields& args) {
  const size_t length = args.size("length", 1);
  require(length <= 65536, "at most a page is read at once");
  std::vector<uint8_t> bytes(length);
  args.handle<Connection>("database")->read_file(args.size("offset"), bytes);
  return to_array(args.env(), bytes);
}

Napi::Value abandon_log(const Fields& args) {
  args.handle<Connection>("database")->abandon_log();
  return args.env().Undefined();
}

// On a connection of its own, so that the index's goes on serving.
Napi::Value copy_database(const Fields& args) {
  const auto work = [name = text_of(args["name"]), setup = text_of(args["setup"]),
                     to = text_of(args["to"])] {
    Connection source(name);
    source.abandon_log();
    source.execute(setup);
    source.copy_to(to);
    return true;
  };
  return run_job(args, work, to_nothing);
}

Napi::Value checksum(const Fields& args) {
  const auto earlier = static_cast<uint32_t>(args.size("earlier"));
  return Napi::Value::From(args.env(), simd::crc32(bytes_of(args["bytes"]), earlier));
}

}  // namespace

void define_store(Napi::Object exports) {
  define(exports, "checksum", checksum);
  define(exports, "openDatabase", open_database);
  define(exports, "executeSql", execute_sql);
  define(exports, "querySql", query_sql);
  define(exports, "inTransaction", in_transaction);
  define(exports, "readDatabaseFile", read_database_file);
  define(exports, "abandonLog", abandon_log);
  define(exports, "copyDatabase", copy_database);
}

}  // namespace vw::bindings
