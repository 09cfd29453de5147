#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include "core/ptx/dsl/lua/api.h"

#include "core/base/result.h"
#include "core/ptx/dsl/generated.h"
#include "core/ptx/dsl/lua/limits.h"

// Lua is linked as compiled for C++: its errors are exceptions, and destructors run.

namespace wattlab::ptx::dsl {

/// A Lua state with no way out, bounded in time and memory, whose results depend on nothing but
/// its input. One thread uses it at a time.
class Sandbox {
 public:
  /// Chunk names, by which a stack frame or a message is known to be the user's or a library's.
  /// A file of the user's that the script requires has a number after `required_chunk`.
  static constexpr std::string_view script_chunk = "script";
  static constexpr std::string_view required_chunk = "required/";
  static constexpr std::string_view library_chunk = "library/";

  /// `path` is the file that failures name. `owner` is for native functions to find.
  Sandbox(std::string path, const Limits& limits, void* owner);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  static Sandbox& of(lua_State* lua);
  void* owner() const { return owner_; }

  /// Runs `body`, turning whatever it raises into a failure at the user's line. The outermost
  /// call has the whole time limit to itself.
  Status protect(const std::function<void(lua_State*)>& body);
  /// Calls a native function, turning what it throws into a Lua error.
  int call_native(lua_State* lua, lua_CFunction function);
  /// The thread of the innermost of those two.
  lua_State* running() const { return running_; }

  /// The user's lines on the stack, or else the fallback line.
  Origin origin() const { return origin_in(running_); }
  /// The line to blame while only library code is running. Gives the previous one.
  Line set_fallback_line(Line line) { return std::exchange(fallback_line_, std::move(line)); }
  /// Counts a further file as the user's, and gives the name to load it under. From then on, the
  /// lines of the script name their file too.
  std::string add_file(std::string path);

  /// Pushes a compiled text whose globals are the table at `environment`, or raises.
  static void load(lua_State* lua, std::string_view text, std::string_view chunk, int environment);
  /// Raises an error that `protect` gives back whole, unless the script catches it.
  [[noreturn]] void raise(lua_State* lua, Failure failure);
  /// Raises if the time is spent or the job is cancelled, and ever after.
  void check_time(lua_State* lua);
  bool is_stopped() const { return stopped_.has_value(); }
  /// Time that a device took is not the script's, up to a limit of its own.
  void credit(Seconds device_time);

  /// Numbers tables, functions and coroutines as they are made, to stand in for their addresses.
  static std::int64_t serial_of(lua_State* lua, int index);

 private:
  static void* allocate(void* self, void* block, std::size_t old_size, std::size_t size);
  /// Unknown unless the chunk is the user's.
  Line line_in(std::string_view chunk, int number) const;
  std::string as_lua_error(const Location& location, std::string_view message) const;
  std::string as_lua_error(const Failure& failure) const;
  Origin origin_in(lua_State* lua) const;
  Failure placed(Failure failure, lua_State* lua) const;
  Failure explain(lua_State* thread, int status);

  std::string path_;
  Limits limits_;
  void* owner_;
  lua_State* main_ = nullptr;
  lua_State* running_ = nullptr;
  Line fallback_line_;
  /// The script and then what it requires; empty if it requires nothing.
  std::vector<std::shared_ptr<const std::string>> files_;

  std::size_t memory_used_ = 0;
  bool memory_is_limited_ = false;
  std::int64_t objects_made_ = 0;

  Seconds cpu_deadline_{};
  Seconds credit_left_{};
  Instant next_look_;
  std::optional<Failure> stopped_;
  std::optional<Failure> raised_;
};

/// `Function` as Lua may call it: it may throw a Refusal.
template <lua_CFunction Function>
int native(lua_State* lua) {
  return Sandbox::of(lua).call_native(lua, Function);
}

/// Pushes a table of the standard functions that are safe, bounded and deterministic.
void push_standard_library(lua_State* lua);
/// As `tostring` gives it.
std::string display(lua_State* lua, int index);

/// Of a value that is a string or a number.
inline std::string_view view_of(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* text = lua_tolstring(lua, index, &size);
  return {text, size};
}

inline void push(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, std::to_address(text.begin()), text.size());
}

}  // namespace wattlab::ptx::dsl
