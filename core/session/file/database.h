#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/base/files.h"
#include "core/base/units.h"

struct sqlite3;
struct sqlite3_stmt;

namespace wattlab::session {

/// Parameters count from 1 and columns from 0.
class Statement {
 public:
  void bind(int index, std::int64_t value);
  /// NaN is NULL.
  void bind(int index, double value);
  /// The text must last until the statement has run.
  void bind(int index, std::string_view text);

  /// Whether there is another row.
  Result<bool> step();
  /// Binds the values in order, performs the statement, and readies it for more.
  template <typename... Values>
  Status run(const Values&... values) {
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
    return finish();
  }

  int column_count() const;
  std::string_view column_name(int column) const;
  std::int64_t integer(int column) const;
  /// NaN for anything but a number.
  double real(int column) const;
  std::string_view text(int column) const;

 private:
  friend class Database;
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };
  Status finish();

  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

/// A connection to SQLite, for one thread at a time. It runs no view, trigger or virtual table that
/// a file may hold. Its failures name no file.
class Database {
 public:
  enum class Access {
    /// With locks, beside other connections. Read-only if the file is.
    shared,
    /// Writes a draft, which nobody else opens, with no locks.
    alone,
    /// Reads the file and its log with no locks and no shared memory, and makes no file.
    detached,
    /// Reads the file alone.
    frozen,
  };

  static Result<Database> open(const fs::path& path, Access access);

  Status execute(const std::string& sql) const;
  Result<Statement> prepare(const std::string& sql) const;
  /// The first column of the first row.
  Result<std::int64_t> integer(const std::string& sql) const;

  void set_timeout(Seconds wait_for_locks) const;
  /// The file's first bytes, padded with zeros. Opening the file anew would drop this process's
  /// locks on it.
  std::string head(int count) const;
  /// Makes the file as large as the open transaction will need.
  Status reserve() const;
  /// Whether the last failure came from another connection's lock.
  bool was_busy() const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };
  std::unique_ptr<sqlite3, Close> handle_;
};

/// What the first bytes of an SQLite file say.
struct Header {
  std::uint32_t application = 0;
  std::uint32_t version = 0;
  std::uint64_t bytes = 0;
  bool uses_log = false;
};
/// Empty if it is no SQLite file.
std::optional<Header> read_header(const Database& database);

/// "WATT", which marks an SQLite file as a session.
inline constexpr std::uint32_t application_id = 0x57415454;

/// Where SQLite keeps the commits that are not yet in the file.
fs::path log_path(const fs::path& database);

}  // namespace wattlab::session
