#include "tests/fuzz/entries.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

/// Feeds each kept input to its entry. A fault that has come back ends the program, though some
/// do so only under the sanitizers.
class ReplayTest : public QObject {
  Q_OBJECT

 private slots:
  void kept_inputs_data() {
    QTest::addColumn<int>("entry");
    QTest::addColumn<QString>("file");
    int index = 0;
    for (const fuzz::Entry& entry : fuzz::entries()) {
      const fs::path folder = project_file("tests/fuzz/inputs");
      for (const fs::path& file : fs::directory_iterator(folder / entry.name)) {
        QTest::newRow(file.lexically_relative(folder).c_str()) << index << file.c_str();
      }
      ++index;
    }
  }

  void kept_inputs() {
    QFETCH(int, entry);
    QFETCH(QString, file);
    const auto input = read_file(file.toStdString(), 1 << 20);
    VERIFY_OK(input);
    const Status fed = fuzz::entries()[entry].feed(*input);
    VERIFY_OK(fed);
  }
};

QTEST_APPLESS_MAIN(ReplayTest)
#include "replay_test.moc"
