#include "core/ptx/dsl/lua/sandbox.h"

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "core/base/text.h"
#include "core/ptx/dsl/refusal.h"

namespace wattlab::ptx::dsl {
namespace {

/// Few, since one instruction can take milliseconds on a long string.
constexpr int instructions_between_checks = 32;
constexpr int max_frames_searched = 48;
constexpr std::size_t max_message_bytes = 2000;

struct alignas(std::max_align_t) BlockHeader {
  std::int64_t serial;
};

Seconds thread_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return Seconds(static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9);
}

/// Lua prints numbers, compares strings and classes letters by the thread's locale.
class PlainLocale {
 public:
  PlainLocale() = default;
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() {
    uselocale(previous_);
    freelocale(plain_);
  }

 private:
  locale_t plain_ = newlocale(LC_ALL_MASK, "C", nullptr);
  locale_t previous_ = uselocale(plain_);
};

class Running {
 public:
  Running(lua_State*& slot, lua_State* lua) : slot_(slot), previous_(std::exchange(slot, lua)) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { slot_ = previous_; }

 private:
  lua_State*& slot_;
  lua_State* previous_;
};

struct PlacedMessage {
  std::string_view chunk;
  int line = 0;
  std::string_view text;
};

/// Takes apart "chunk:12: text".
PlacedMessage take_place(std::string_view message) {
  const std::size_t first = message.find(':');
  const std::size_t second = message.find(": ");
  if (first < second && second != std::string_view::npos) {
    if (const auto line = parse_integer<int>(message.substr(first + 1, second - first - 1))) {
      return {message.substr(0, first), *line, message.substr(second + 2)};
    }
  }
  return {{}, 0, message};
}

[[noreturn]] void raise_text(lua_State* lua, std::string_view message) {
  push(lua, message);
  lua_error(lua);
  std::abort();  // lua_error does not return.
}

int run_body(lua_State* lua) {
  const auto& body = *static_cast<const std::function<void(lua_State*)>*>(lua_touserdata(lua, 1));
  lua_settop(lua, 0);
  body(lua);
  return 0;
}

}  // namespace

Sandbox::Sandbox(std::string path, const Limits& limits, void* owner)
    : path_(std::move(path)), limits_(limits), owner_(owner) {
  running_ = main_ = lua_newstate(allocate, this);
  if (main_ == nullptr) throw std::bad_alloc();
  // Coroutines inherit the hook. Calls are watched too: a pcall cannot outlive a stop, since the
  // next call or the next few instructions raise it again.
  lua_sethook(
      main_, [](lua_State* lua, lua_Debug*) { of(lua).check_time(lua); },
      LUA_MASKCOUNT | LUA_MASKCALL, instructions_between_checks);
}

Sandbox::~Sandbox() { lua_close(main_); }

Sandbox& Sandbox::of(lua_State* lua) {
  void* self = nullptr;
  lua_getallocf(lua, &self);
  return *static_cast<Sandbox*>(self);
}

void* Sandbox::allocate(void* self, void* block, std::size_t old_size, std::size_t size) {
  Sandbox& sandbox = *static_cast<Sandbox*>(self);
  BlockHeader* header = block == nullptr ? nullptr : static_cast<BlockHeader*>(block) - 1;
  const std::size_t had = block == nullptr ? 0 : old_size + sizeof(BlockHeader);
  if (size == 0) {
    sandbox.memory_used_ -= had;
    std::free(header);
    return nullptr;
  }
  const std::size_t used = sandbox.memory_used_ - had + size + sizeof(BlockHeader);
  const std::size_t limit = sandbox.limits_.memory;
  if (sandbox.memory_is_limited_ &&
      (size > limit || (used > limit && used > sandbox.memory_used_))) {
    return nullptr;
  }
  auto* resized = static_cast<BlockHeader*>(std::realloc(header, size + sizeof(BlockHeader)));
  if (resized == nullptr) return nullptr;
  sandbox.memory_used_ = used;
  // For a new block, Lua passes the object's type in place of the old size.
  if (block == nullptr &&
      (old_size == LUA_TTABLE || old_size == LUA_TFUNCTION || old_size == LUA_TTHREAD)) {
    resized->serial = ++sandbox.objects_made_;
  }
  return resized + 1;
}

std::int64_t Sandbox::serial_of(lua_State* lua, int index) {
  const void* block = lua_topointer(lua, index);
  if (lua_isthread(lua, index)) block = lua_getextraspace(lua_tothread(lua, index));
  if (lua_iscfunction(lua, index) != 0) {
    if (lua_getupvalue(lua, index, 1) == nullptr) {
      // A bare C function is no object, but its distance from another is the same in every run.
      return reinterpret_cast<std::intptr_t>(block) - reinterpret_cast<std::intptr_t>(&lua_gettop) -
             (std::int64_t{1} << 40);
    }
    lua_pop(lua, 1);
  }
  return (static_cast<const BlockHeader*>(block) - 1)->serial;
}

std::string Sandbox::add_file(std::string path) {
  if (files_.empty()) files_.push_back(std::make_shared<std::string>(path_));
  files_.push_back(std::make_shared<std::string>(std::move(path)));
  return fmt::format("{}{}", required_chunk, files_.size() - 1);
}

Line Sandbox::line_in(std::string_view chunk, int number) const {
  if (chunk == script_chunk) return {number, files_.empty() ? nullptr : files_.front()};
  if (!chunk.starts_with(required_chunk)) return {};
  const auto index = parse_integer<std::size_t>(chunk.substr(required_chunk.size()));
  return index && *index < files_.size() ? Line{number, files_[*index]} : Line();
}

std::string Sandbox::as_lua_error(const Location& location, std::string_view message) const {
  const int line = location.position.line;
  if (line <= 0) return std::string(message);
  for (std::size_t i = 1; i < files_.size(); ++i) {
    if (*files_[i] == location.file)
      return fmt::format("{}{}:{}: {}", required_chunk, i, line, message);
  }
  return fmt::format("{}:{}: {}", script_chunk, line, message);
}

std::string Sandbox::as_lua_error(const Failure& failure) const {
  return as_lua_error(failure.diagnostics.empty() ? Location() : failure.diagnostics[0].location,
                      failure.message());
}

Origin Sandbox::origin_in(lua_State* lua) const {
  Origin origin;
  lua_Debug frame{};
  for (int level = 0; level < max_frames_searched && lua_getstack(lua, level, &frame) != 0;
       ++level) {
    lua_getinfo(lua, "Sl", &frame);
    Line line = line_in(frame.source + 1, frame.currentline);
    if (line && std::ranges::find(origin, line) == origin.end()) origin.push_back(std::move(line));
  }
  if (origin.empty() && fallback_line_) origin.push_back(fallback_line_);
  return origin;
}

Failure Sandbox::placed(Failure failure, lua_State* lua) const {
  for (Diagnostic& diagnostic : failure.diagnostics) {
    Location& location = diagnostic.location;
    if (location.file.empty()) location.file = path_;
    if (location.file == path_ && location.position.line == 0) {
      location = line_of(origin_in(lua)).location(path_);
    }
  }
  return failure;
}

void Sandbox::check_time(lua_State* lua) {
  if (!stopped_) {
    if (limits_.stop.stop_requested()) {
      stopped_ = placed(fail(FailureKind::cancelled, "cancelled").value(), lua);
    } else {
      // The processor's clock costs a system call, and never runs ahead of the wall's.
      if (Clock::now() < next_look_) return;
      const Seconds left = cpu_deadline_ - thread_time();
      next_look_ = after(Clock::now(), left);
      if (left.count() > 0) return;
      stopped_ = placed(fail("the script is still running after its time limit of {} s; is this "
                             "loop endless?",
                             limits_.time.count())
                            .value(),
                        lua);
    }
  }
  raise_text(lua, "the script is stopped");
}

void Sandbox::credit(Seconds device_time) {
  const Seconds granted = std::min(device_time, credit_left_);
  credit_left_ -= granted;
  cpu_deadline_ += granted;
}

void Sandbox::raise(lua_State* lua, Failure failure) {
  raised_ = placed(std::move(failure), lua);
  raise_text(lua, as_lua_error(*raised_));
}

void Sandbox::load(lua_State* lua, std::string_view text, std::string_view chunk, int environment) {
  environment = lua_absindex(lua, environment);
  const std::string name = fmt::format("={}", chunk);
  if (luaL_loadbufferx(lua, std::to_address(text.begin()), text.size(), name.c_str(), "t") !=
      LUA_OK) {
    lua_error(lua);
  }
  lua_pushvalue(lua, environment);
  lua_setupvalue(lua, -2, 1);
}

int Sandbox::call_native(lua_State* lua, lua_CFunction function) {
  std::string message;
  try {
    const Running running(running_, lua);
    return function(lua);
  } catch (const Refusal& refusal) {
    const Line line = refusal.line() ? refusal.line() : line_of(origin_in(lua));
    message = as_lua_error(line.location(), refusal.what());
  } catch (const std::exception& error) {
    message = error.what();
  }
  lua_settop(lua, 0);
  raise_text(lua, message);
}

Failure Sandbox::explain(lua_State* thread, int status) {
  if (stopped_) return *stopped_;
  if (status == LUA_ERRMEM) {
    const std::string limit = format_bytes(limits_.memory);
    return placed(fail("the script is past its memory limit of {}", limit).value(), thread);
  }
  if (lua_type(thread, -1) != LUA_TSTRING) {
    const char* type = luaL_typename(thread, -1);
    return placed(fail("the script raised a {} as an error", type).value(), thread);
  }
  const std::string_view message = view_of(thread, -1);
  if (raised_ && message == as_lua_error(*raised_)) return *raised_;

  const auto [chunk, line, text] = take_place(message.substr(0, max_message_bytes));
  Diagnostic diagnostic{.message = std::string(text)};
  if (text.starts_with("C stack overflow")) {
    diagnostic.message =
        "brackets, blocks or calls nest deeper than Lua's limit of 200 (C stack overflow)";
  }
  diagnostic.location = line_in(chunk, line).location();
  if (chunk.starts_with(library_chunk)) {
    diagnostic.message +=
        fmt::format(" (at line {} of the library '{}')", line, chunk.substr(library_chunk.size()));
  }
  Failure failure = placed({FailureKind::bad_input, {diagnostic}}, thread);
  const Origin origin = origin_in(thread);
  const auto caller =
      std::ranges::find_if(origin, [&](const Line& one) { return one.is_in(path_); });
  if (failure.diagnostics.front().location.file != path_ && caller != origin.end()) {
    failure.diagnostics.push_back({caller->location(path_), Severity::note, "called from here"});
  }
  return failure;
}

Status Sandbox::protect(const std::function<void(lua_State*)>& body) {
  const PlainLocale locale;
  lua_State* parent = running_;
  if (parent == main_) {
    cpu_deadline_ = thread_time() + limits_.time;
    next_look_ = after(Clock::now(), limits_.time);
    credit_left_ = limits_.device_time;
    stopped_.reset();
    raised_.reset();
  }
  // A thread that fails keeps its stack, so even an error of memory, which calls no handler, can
  // be placed. Making it must not fail, since nothing is protected yet.
  memory_is_limited_ = false;
  lua_checkstack(parent, 1);
  lua_State* thread = lua_newthread(parent);
  memory_is_limited_ = true;

  lua_pushcfunction(thread, native<run_body>);
  lua_pushlightuserdata(thread, const_cast<void*>(static_cast<const void*>(&body)));
  int results = 0;
  const int status = lua_resume(thread, parent, 1, &results);
  Status outcome;
  if (status != LUA_OK || stopped_) outcome = Failed(explain(thread, status));
  lua_pop(parent, 1);
  return outcome;
}

}  // namespace wattlab::ptx::dsl
