#pragma once

#include <atomic>
#include <csetjmp>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <thread>

#include "core/base/result.h"
#include "core/jit/mlir/host/heap.h"

namespace wattlab::jit {

/// An entry as the ExecutionEngine wraps it: a pointer to each argument, then to the results.
using PackedFunction = void (*)(void**);

/// Generated code calls this with the number of a check that failed.
inline constexpr std::string_view failed_check_function = "wattlab_check_failed";

/// Generated code calls this with the number of a LaunchSite and the address of its words.
inline constexpr std::string_view launch_function = "wattlab_launch_grid";

/// Generated code calls this with the steps that it is about to take, if they are limited.
inline constexpr std::string_view step_function = "wattlab_take_steps";

/// Code from the `async` dialect calls this of MLIR's runtime to start a task.
inline constexpr std::string_view task_function = "mlirAsyncRuntimeExecute";
using TaskStarter = void (*)(void* task, void (*resume)(void*));

/// A byte of the module that is 1 during the checked launch.
inline constexpr std::string_view checking_variable = "wattlab_is_checking";

/// What one kernel's code calls while it runs.
class Runtime {
 public:
  /// A function to put in place of an external one. It takes the runtime as a first argument.
  struct Hook {
    std::string_view name;
    void* function;
    bool manages_memory = true;
  };
  static std::span<const Hook> hooks();

  /// `checks` are what to say when the check of that number fails.
  Runtime(Diagnostics checks, std::optional<std::uint64_t> step_limit)
      : checks_(std::move(checks)), step_limit_(step_limit) {}

  /// Takes back what the previous call left allocated, its results too, and calls `function`.
  Status call(PackedFunction function, void** arguments);
  /// Gives the system back all that calls have allocated.
  void free_memory() { heap_.emplace(); }
  /// Takes back what is allocated, and sets how the next call's allocations are guarded.
  void guard_allocations(Guard guard) { heap_->set_guard(guard); }
  std::optional<Overrun> overrun() const { return heap_->overrun(); }
  /// Fails once the running call has taken more steps than the limit.
  Status take_steps(std::uint64_t count);

  std::function<Status(std::size_t site, const std::int64_t* words)> on_launch;
  /// Hands a task to another thread. Without it, each runs at once on the thread that starts it.
  TaskStarter start_elsewhere = nullptr;

 private:
  void* allocate(std::size_t size, std::size_t alignment);
  void start_task(void* task, void (*resume)(void*));
  void wait_for_tasks() const;
  /// Keeps a failure for `stop`, which runs no destructors.
  bool succeeds(const Status& status);
  /// Leaves the kernel. Only the calling thread can; any other ends the process.
  [[noreturn]] void stop();

  std::optional<Heap> heap_{std::in_place};
  Diagnostics checks_;
  std::optional<std::uint64_t> step_limit_;
  std::uint64_t steps_ = 0;
  std::atomic<int> unfinished_tasks_ = 0;
  Failure fault_;
  std::thread::id caller_;
  std::jmp_buf exit_{};
};

}  // namespace wattlab::jit
