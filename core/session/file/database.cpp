#include "core/session/file/database.h"

#include <sqlite3.h>

#include <cctype>
#include <limits>

namespace wattlab::session {
namespace {

Failed no_room() { return fail("the disk is full, or the file has reached a limit on its size"); }

Failed failure_of(sqlite3* connection) {
  const int code = sqlite3_extended_errcode(connection);
  const int system = sqlite3_system_errno(connection);
  const bool lacks_room = system == ENOSPC || system == EFBIG || system == EDQUOT || system == 0;
  switch (code & 0xFF) {
    case SQLITE_FULL:
      return no_room();
    case SQLITE_BUSY:
      return fail("another program has locked the file");
    case SQLITE_ERROR:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return fail("the session is damaged ({})", sqlite3_errmsg(connection));
    case SQLITE_IOERR:
      if (lacks_room && (code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_SHMSIZE)) {
        return no_room();
      }
      [[fallthrough]];
    case SQLITE_CANTOPEN:
      if (system != 0) return fail("{}", std::generic_category().message(system));
      [[fallthrough]];
    default:
      return fail("{}", sqlite3_errmsg(connection));
  }
}

std::string uri_of(const fs::path& path, std::string_view query) {
  std::error_code ignored;
  std::string uri = "file://";
  for (const char c : fs::absolute(path, ignored).string()) {
    const auto byte = static_cast<unsigned char>(c);
    uri += c == '/' || (byte < 0x80 && std::isalnum(byte) != 0) ? std::string(1, c)
                                                                : fmt::format("%{:02X}", byte);
  }
  return uri.append(query);
}

void distrust(sqlite3* connection) {
  sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_drop_modules(connection, nullptr);
}

}  // namespace

void Statement::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

void Statement::bind(int index, std::int64_t value) {
  sqlite3_bind_int64(handle_.get(), index, value);
}

void Statement::bind(int index, double value) { sqlite3_bind_double(handle_.get(), index, value); }

void Statement::bind(int index, std::string_view text) {
  sqlite3_bind_text64(handle_.get(), index, text.empty() ? "" : text.data(), text.size(), nullptr,
                      SQLITE_UTF8);
}

Result<bool> Statement::step() {
  const int code = sqlite3_step(handle_.get());
  if (code == SQLITE_ROW || code == SQLITE_DONE) return code == SQLITE_ROW;
  return failure_of(sqlite3_db_handle(handle_.get()));
}

Status Statement::finish() {
  const Result<bool> stepped = step();
  sqlite3_reset(handle_.get());
  return stepped ? Status() : Failed(stepped.error());
}

int Statement::column_count() const { return sqlite3_column_count(handle_.get()); }

std::string_view Statement::column_name(int column) const {
  const char* name = sqlite3_column_name(handle_.get(), column);
  return name == nullptr ? "" : name;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

double Statement::real(int column) const {
  sqlite3_value* value = sqlite3_column_value(handle_.get(), column);
  const int type = sqlite3_value_type(value);
  return type == SQLITE_FLOAT || type == SQLITE_INTEGER ? sqlite3_value_double(value)
                                                        : std::numeric_limits<double>::quiet_NaN();
}

std::string_view Statement::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }

Result<Database> Database::open(const fs::path& path, Access access) {
  const bool writes = access == Access::shared || access == Access::alone;
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(
      uri_of(path, access == Access::frozen ? "?immutable=1" : "").c_str(), &connection,
      (writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_URI |
          SQLITE_OPEN_NOMUTEX,
      access == Access::detached || access == Access::alone ? "unix-none" : nullptr);
  Database database;
  database.handle_.reset(connection);
  if (code != SQLITE_OK) return failure_of(connection);
  distrust(connection);
  database.set_timeout(Seconds(5));
  if (access == Access::detached) {
    sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // In this mode the log's index is kept on the heap.
    TRY(database.execute("PRAGMA locking_mode = EXCLUSIVE"));
  }
  return database;
}

Status Database::execute(const std::string& sql) const {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK) return {};
  return failure_of(handle_.get());
}

Result<Statement> Database::prepare(const std::string& sql) const {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) {
    return failure_of(handle_.get());
  }
  Statement statement;
  statement.handle_.reset(prepared);
  return statement;
}

Result<std::int64_t> Database::integer(const std::string& sql) const {
  Statement statement = TRY(prepare(sql));
  return TRY(statement.step()) ? statement.integer(0) : 0;
}

void Database::set_timeout(Seconds wait_for_locks) const {
  sqlite3_busy_timeout(handle_.get(), static_cast<int>(to_milliseconds(wait_for_locks)));
}

std::string Database::head(int count) const {
  std::string bytes(static_cast<std::size_t>(count), '\0');
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (file != nullptr && file->pMethods != nullptr) {
    file->pMethods->xRead(file, bytes.data(), count, 0);
  }
  return bytes;
}

Status Database::reserve() const {
  // A hint of the size allocates only when the file grows in chunks.
  auto page = static_cast<int>(TRY(integer("PRAGMA page_size")));
  sqlite3_int64 size = TRY(integer("PRAGMA page_count")) * page;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_CHUNK_SIZE, &page);
  const int code = sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_SIZE_HINT, &size);
  return code == SQLITE_OK ? Status() : no_room();
}

bool Database::was_busy() const { return sqlite3_errcode(handle_.get()) == SQLITE_BUSY; }

std::optional<Header> read_header(const Database& database) {
  const std::string bytes = database.head(100);
  if (!bytes.starts_with("SQLite format 3")) return std::nullopt;
  const auto big_endian = [&](std::size_t offset, std::size_t length) {
    std::uint32_t value = 0;
    for (const char c : bytes.substr(offset, length)) {
      value = value << 8 | static_cast<unsigned char>(c);
    }
    return value;
  };
  const std::uint64_t page_bytes = big_endian(16, 2) == 1 ? 65536 : big_endian(16, 2);
  return Header{.application = big_endian(68, 4),
                .version = big_endian(60, 4),
                .bytes = page_bytes * big_endian(28, 4),
                .uses_log = big_endian(18, 1) == 2};
}

fs::path log_path(const fs::path& database) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(database, error);
  return (error ? database : real).native() + "-wal";
}

}  // namespace wattlab::session
