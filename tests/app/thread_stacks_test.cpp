#include <pthread.h>

#include <QTest>
#include <array>
#include <thread>

namespace {

/// Takes a KiB of stack or more for each level.
[[gnu::noinline]] int descend(int levels) {
  std::array<volatile char, 1024> frame{};
  frame[levels % frame.size()] = 1;
  return levels == 0 ? 0 : descend(levels - 1) + frame[levels % frame.size()];
}

}  // namespace

class ThreadStacksTest : public QObject {
  Q_OBJECT

 private slots:
  void a_thread_has_more_stack_than_macos_would_give() {
#ifdef __GLIBC__
    pthread_attr_t as_on_macos;
    pthread_attr_init(&as_on_macos);
    pthread_attr_setstacksize(&as_on_macos, 512 << 10);
    QCOMPARE(pthread_setattr_default_np(&as_on_macos), 0);
#endif
    int reached = 0;
    std::thread([&] { reached = descend(6000); }).join();
    QCOMPARE(reached, 6000);
  }
};

QTEST_APPLESS_MAIN(ThreadStacksTest)
#include "thread_stacks_test.moc"
