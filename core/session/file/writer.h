#pragma once

#include <set>
#include <stop_token>
#include <unordered_map>

#include "core/base/draft.h"
#include "core/session/file/database.h"
#include "core/session/session.h"

namespace wattlab::session {

/// Makes a session's file, and adds to it.
class Writer {
 public:
  explicit Writer(Claim claim, std::stop_token stop = {})
      : claim_(std::move(claim)), stop_(std::move(stop)) {}
  /// Leaves one ordinary file, unless someone goes on reading it.
  ~Writer();

  /// Replaces the file, whole or not at all, with a closed session.
  Status create(const Session& session);

  /// Opens what create() made, so that others can read it while it grows.
  Status start_appending();
  /// Commits all of `part` but its origin, or nothing. Samples that are there already are left out.
  Status append(const Session& part, const std::map<int, std::string>& run_names);

 private:
  struct Device {
    std::int64_t id = 0;
    std::string details;
    std::optional<Timestamp> last_time;
    std::optional<Timestamp> last_listing;
  };

  Status fill(const fs::path& draft, const Session& session);
  Status insert(const Session& part);
  Status insert_device(const DeviceLog& log);
  Status insert_samples(const DeviceLog& log, Device& device);
  Status insert_rows(const DeviceLog& log, std::int64_t device, std::size_t first, std::size_t end,
                     std::size_t at_once);
  Status insert_processes(const DeviceLog& log, Device& device);
  Status insert_events(const Session& part);

  Claim claim_;
  std::stop_token stop_;
  std::optional<Database> database_;
  std::map<std::string, Device> devices_;
  /// Those that have a column.
  std::set<telemetry::Metric> metrics_;
  std::unordered_map<std::string, std::int64_t> source_ids_;
  std::int64_t last_run_ = 0;
};

}  // namespace wattlab::session
