#include "retrieval/store/connection.h"

#include <mutex>

#include "retrieval/store/locks.h"
#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {

Connection::Connection(const std::string& name) {
  static std::once_flag prepared;
  std::call_once(prepared, use_private_locks);
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(
      name.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI, nullptr);
  database_.reset(opened);
  check(result);
  // An index may come from anyone.
  check(sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr));
}

void Connection::check(int result) const {
  if (result != SQLITE_OK) throw SqliteError(result, sqlite3_errmsg(database_.get()));
}

void Connection::execute(const std::string& sql) {
  check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Connection::Statement Connection::prepare(const std::string& sql) {
  auto& kept = statements_[sql];
  if (kept == nullptr) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v3(database_.get(), sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT,
                             &statement, nullptr));
    require(statement != nullptr, "expected an SQL statement");
    kept.reset(statement);
  }
  return Statement(kept.get());
}

bool Connection::step(const Statement& statement) {
  const int result = sqlite3_step(statement.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) check(result);
  return result == SQLITE_ROW;
}

bool Connection::in_transaction() const {
  return sqlite3_get_autocommit(database_.get()) == 0;
}

void Connection::read_file(size_t offset, std::span<uint8_t> bytes) const {
  sqlite3_file* file = nullptr;
  check(sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_FILE_POINTER, &file));
  require(file != nullptr && file->pMethods != nullptr, "the database has no file");
  const int result = file->pMethods->xRead(file, bytes.data(), static_cast<int>(bytes.size()),
                                           static_cast<sqlite3_int64>(offset));
  if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ)
    throw SqliteError(SQLITE_IOERR, sqlite3_errstr(result));
}

void Connection::abandon_log() {
  check(sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr));
}

void Connection::copy_to(const std::string& path) {
  constexpr int kStepsPerLook = 500;
  const auto is_cancelled = [](void*) noexcept {
    try {
      checkpoint();
      return 0;
    } catch (...) {
      return 1;
    }
  };
  sqlite3_progress_handler(database_.get(), kStepsPerLook, is_cancelled, nullptr);
  const Statement statement = prepare("VACUUM INTO ?");
  check(sqlite3_bind_text(statement.get(), 1, path.c_str(), -1, SQLITE_TRANSIENT));
  step(statement);
}

}  // namespace vw
