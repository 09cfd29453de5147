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
    for (const auto& entry : fs::recursive_directory_iterator(*corpus("field"))) {
      const fs::path name = entry.path().lexically_relative(*corpus("field"));
      if (name.string().starts_with("mil-") && name.extension() == ".toml" &&
          name.parent_path() != "mil-fp16-overflow") {
        QTest::newRow(name.c_str()) << entry.path().c_str();
      }
    }
  }

  void passes() {
    QFETCH(QString, file);
    const Captured ran = testing::wattlab({"run", file.toStdString(), "--device", "cpu", "--once"});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
  }

  void a_plain_run_names_the_op_that_overflows() {
    const Scratch scratch;
    scratch.write("m.mil", R"(program(1.3) { func main<ios18>(fp16 x) {
      fp16 sq = mul(x = x, y = x); fp16 y = sqrt(x = sq); } -> (y); })");
    const fs::path toml = scratch.write(
        "m.toml",
        "source = 'm.mil'\narg = [{name='x', fill=300}]\nresult = [{name='y', expect=300}]");
    const Captured ran = testing::wattlab({"run", toml, "--device", "cpu", "--once"});
    QVERIFY(!ran.exit.succeeded());
    VERIFY_CONTAINS(ran.errors, "mul 'sq' is the first op to overflow fp16: it reaches 90000");
  }

  void a_cache_that_is_written_up_to_a_position_runs_with_no_experiment() {
    const Scratch scratch;
    const fs::path model = scratch.write("m.mil", R"(program(1.3) {
      func main<ios18>(state<tensor<fp16, [8]>> cache, tensor<int32, [1]> end) {
        tensor<fp16, [8]> old = read_state(input = cache);
        tensor<int32, [1]> begin = sub(x = end, y = int32(3));
        tensor<fp16, [8]> y = slice_update(x = old, update = tensor<fp16, [3]>([1, 2, 3]), begin = begin, end = end);
      } -> (y); })");
    const Captured ran = testing::wattlab({"run", model, "--device", "cpu", "--once"});
    VERIFY_CONTAINS(ran.output + ran.errors, "= 1, 2, 3, 0");
  }

  void a_model_with_no_experiment_gets_a_valid_position_and_gives_its_label() {
    const Scratch scratch;
    const fs::path model = scratch.write("m.mil", R"(program(1.3) {
      func main<ios18>(tensor<int32, [1]> at) {
        tensor<fp32, [2]> p = slice_by_size(x = tensor<fp32, [2]>([1, 3]), begin = at, size = tensor<int32, [1]>([2]));
        string label, dict<string, fp64> all = classify(probabilities = p, classes = list<string, 2>(["cat", "dog"]));
      } -> (label, all); })");
    const Captured ran = testing::wattlab({"run", model, "--device", "cpu", "--once"});
    VERIFY_CONTAINS(ran.output + ran.errors, "\"dog\"");
  }
};

QTEST_GUILESS_MAIN(MilCorpusTest)
#include "corpus_test.moc"
