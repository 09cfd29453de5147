// Tells the thread sanitizer of the order that Qt's own locks give to work that crosses threads.
// The linker's --wrap sends the calls here.

#include <QObject>
#include <QThreadPool>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier,performance-unnecessary-value-param)
extern "C" {
void __tsan_acquire(void* token);
void __tsan_release(void* token);

#define INVOKE(prefix) \
  prefix##_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv
#define START(prefix) prefix##_ZN11QThreadPool5startESt8functionIFvvEEi
#define WAIT(prefix) prefix##_ZN11QThreadPool11waitForDoneEi

bool INVOKE(__real_)(QObject* receiver, void* slot, int connection, void* result);
void START(__real_)(QThreadPool* pool, std::function<void()> task, int priority);
bool WAIT(__real_)(QThreadPool* pool, int milliseconds);

bool INVOKE(__wrap_)(QObject* receiver, void* slot, int connection, void* result) {
  __tsan_release(receiver);
  return INVOKE(__real_)(receiver, slot, connection, result);
}

void START(__wrap_)(QThreadPool* pool, std::function<void()> task, int priority) {
  // The task may read nothing that it holds before it has this token.
  static char started = 0;
  std::function<void()> ordered = [pool, task = std::move(task)]() mutable {
    __tsan_acquire(&started);
    std::exchange(task, nullptr)();
    __tsan_release(pool);
  };
  __tsan_release(&started);
  START(__real_)(pool, std::move(ordered), priority);
}

bool WAIT(__wrap_)(QThreadPool* pool, int milliseconds) {
  const bool done = WAIT(__real_)(pool, milliseconds);
  __tsan_acquire(pool);
  return done;
}
}
// NOLINTEND(bugprone-reserved-identifier,performance-unnecessary-value-param)

namespace {

[[maybe_unused]] const bool hears_events =
    QInternal::registerCallback(QInternal::EventNotifyCallback, [](void** receiver_and_event) {
      __tsan_acquire(receiver_and_event[0]);
      return false;
    });

}  // namespace
