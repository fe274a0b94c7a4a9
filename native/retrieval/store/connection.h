#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>

namespace vw {

struct SqliteError : std::runtime_error {
  SqliteError(int code, const char* message) : std::runtime_error(message), code(code) {}

  // The primary result code: https://www.sqlite.org/rescode.html
  int code;
};

// A connection to SQLite, for one thread. Destroying it rolls back what is not committed.
class Connection {
  struct End {
    void operator()(sqlite3* database) const { sqlite3_close(database); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  struct Reset {
    void operator()(sqlite3_stmt* statement) const {
      sqlite3_reset(statement);
      sqlite3_clear_bindings(statement);
    }
  };

 public:
  // One use of a statement, which holds its locks and its bound values until this goes.
  using Statement = std::unique_ptr<sqlite3_stmt, Reset>;

  // `name` is a path, a file: URI or ":memory:". A missing file is created.
  explicit Connection(const std::string& name);

  // Runs any number of statements.
  void execute(const std::string& sql);
  // Each text is compiled once.
  Statement prepare(const std::string& sql);
  // Whether there is another row.
  bool step(const Statement& statement);
  bool in_transaction() const;
  // Bytes of the file itself, whatever its log says; zeros past its end. They are read through
  // SQLite's own descriptor, since closing another would drop its locks on some systems.
  void read_file(size_t offset, std::span<uint8_t> bytes) const;
  // Closing will then neither write the log into the file nor delete it.
  void abandon_log();
  // Writes one state of the database into an empty file. As part of a job, it can be cancelled.
  void copy_to(const std::string& path);
  // Throws unless `result` is SQLITE_OK.
  void check(int result) const;

 private:
  std::unique_ptr<sqlite3, End> database_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, End>> statements_;
};

}  // namespace vw
