#include "core/jit/mlir/host/runtime.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/base/units.h"

namespace wattlab::jit {
namespace {

template <typename Lambda>
void* address_of(Lambda lambda) {
  return reinterpret_cast<void*>(+lambda);
}

}  // namespace

std::span<const Runtime::Hook> Runtime::hooks() {
  using std::size_t;
  static const std::array table{
      Hook{"malloc",
           address_of([](Runtime* self, size_t size) { return self->allocate(size, 1); })},
      Hook{"aligned_alloc", address_of([](Runtime* self, size_t alignment, size_t size) {
             return self->allocate(size, alignment);
           })},
      Hook{"calloc", address_of([](Runtime* self, size_t count, size_t size) {
             return std::memset(self->allocate(count * size, 1), 0, count * size);
           })},
      Hook{"free", address_of([](Runtime* self, void* block) { self->heap_->release(block); })},
      Hook{failed_check_function, address_of([](Runtime* self, size_t number) {
             self->fault_ = {FailureKind::fault, {self->checks_.at(number)}};
             self->stop();
           }),
           false},
      Hook{launch_function, address_of([](Runtime* self, size_t site, const std::int64_t* words) {
             if (!self->succeeds(self->on_launch(site, words))) self->stop();
           }),
           false},
      Hook{step_function, address_of([](Runtime* self, size_t count) {
             if (!self->succeeds(self->take_steps(count))) self->stop();
           }),
           false},
      Hook{task_function, address_of([](Runtime* self, void* task, void (*resume)(void*)) {
             self->start_task(task, resume);
           }),
           false},
  };
  return table;
}

Status Runtime::call(PackedFunction function, void** arguments) {
  heap_->release_all();
  steps_ = 0;
  caller_ = std::this_thread::get_id();
  // Generated code has no destructors to run, and no tables for an exception to unwind by.
  if (_setjmp(exit_) != 0) {
    wait_for_tasks();
    return Failed(fault_);
  }
  function(arguments);
  wait_for_tasks();
  return {};
}

// Even a task that was awaited has yet to free its frame.
void Runtime::wait_for_tasks() const {
  while (unfinished_tasks_ > 0) std::this_thread::yield();
}

void Runtime::start_task(void* task, void (*resume)(void*)) {
  if (start_elsewhere == nullptr) return resume(task);
  using Work = std::function<void()>;
  ++unfinished_tasks_;
  start_elsewhere(new Work([=, this] {
                    resume(task);
                    --unfinished_tasks_;
                  }),
                  [](void* work) { (*std::unique_ptr<Work>(static_cast<Work*>(work)))(); });
}

void* Runtime::allocate(std::size_t size, std::size_t alignment) {
  if (void* block = heap_->allocate(size, alignment)) return block;
  fault_ = fail(FailureKind::fault, "the kernel could not allocate {}", format_bytes(size)).value();
  stop();
}

Status Runtime::take_steps(std::uint64_t count) {
  if (!step_limit_) return {};
  if (count > *step_limit_ - steps_) {
    return fail(FailureKind::timeout, "the sanitizer gave up after {} steps", *step_limit_);
  }
  steps_ += count;
  return {};
}

bool Runtime::succeeds(const Status& status) {
  if (!status) fault_ = status.error();
  return status.has_value();
}

void Runtime::stop() {
  if (std::this_thread::get_id() == caller_) _longjmp(exit_, 1);
  std::fputs((fault_.text() + "\n").c_str(), stderr);
  std::abort();
}

}  // namespace wattlab::jit
