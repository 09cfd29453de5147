#include "ui/workbench/file_watch.h"

#include <atomic>
#include <thread>

#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::ui;

class FileWatchTest : public QObject {
  Q_OBJECT

 private slots:
  void a_slow_list_is_made_again_only_after_a_change() {
    testing::Scratch scratch;
    const fs::path source = scratch.write("k.cu", "one");
    const auto listings = std::make_shared<std::atomic<int>>();
    std::vector<FileWatch::Paths> told;
    FileWatch watch([&](const FileWatch::Paths& changed) { told.push_back(changed); });
    watch.watch([=] {
      ++*listings;
      std::this_thread::sleep_for(std::chrono::milliseconds(600));
      return std::vector{source};
    });
    watch.set_paused(false);
    QTRY_COMPARE_WITH_TIMEOUT(told.size(), 1U, 50'000);
    QTest::qWait(1000);
    QCOMPARE(listings->load(), 1);
    scratch.write("k.cu", "another");
    QTRY_COMPARE_WITH_TIMEOUT(told.size(), 2U, 50'000);
    QCOMPARE(told.back(), FileWatch::Paths{source});
    QVERIFY(*listings > 1);
  }
};

QTEST_GUILESS_MAIN(FileWatchTest)
#include "file_watch_test.moc"
