#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

class MilCorpusTest : public QObject {
  Q_OBJECT

 private slots:
  void passes_data() {
    SKIP_WITHOUT_CORPUS();
    QTest::addColumn<QString>("file");
    for (const auto& entry : fs::directory_iterator(*corpus("mil"))) {
      QTest::newRow(entry.path().filename().c_str()) << (entry.path() / "case.toml").c_str();
    }
  }

  void passes() {
    QFETCH(QString, file);
    const Captured ran = testing::wattlab({"run", file.toStdString(), "--device", "cpu", "--once"});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
  }
};

QTEST_GUILESS_MAIN(MilCorpusTest)
#include "corpus_test.moc"
