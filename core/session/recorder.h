#pragma once

#include <functional>
#include <memory>

#include "core/session/session.h"

namespace wattlab::session {

/// What a recorder does about a file that is there already.
enum class Existing {
  replace,
  /// It stays as it is until begin() is called, and for good if that never happens.
  replace_once_begun,
  refuse,
};

/// Writes a session as it happens, on a thread of its own that takes no signals. Any thread may
/// call anything, and only wait_until_open() and finish() wait for the disk. What is added is
/// committed within half a second.
class Recorder {
 public:
  /// Claims the file, and starts it with what `start` gives: the origin, and anything that came
  /// before. Both functions are called on the recorder's thread;
  /// `on_failure` at most once, when the recording ends early because it cannot be written.
  Recorder(fs::path path, std::function<Session()> start,
           std::function<void(const Failure&)> on_failure = {},
           Existing existing = Existing::replace);
  ~Recorder();

  Status wait_until_open();
  void begin();

  void add(const telemetry::Tick& tick);
  /// A run without a number gets the next.
  void add(StoredRun run);
  /// It replaces one that began at the same time, so it can be added as it grows.
  void add(StoredSweep sweep);
  void add(StoredProgram program);
  void add(StoredComparison comparison);
  void add(lab::Roofline roofs);
  void add(Note note);
  void rename_run(int number, std::string name);

  /// Writes what is left and closes the file. Gives the failure, if there ever was one.
  Status finish();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

/// After each point at first, and less often past a hundred, since the whole sweep is rewritten.
bool is_due_for_recording(const lab::Sweep& unfinished);

}  // namespace wattlab::session
