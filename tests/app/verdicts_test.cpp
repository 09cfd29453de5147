#include <nlohmann/json.hpp>

#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using nlohmann::json;

namespace {

constexpr const char* registers = ".reg .b32 %v; .reg .f32 %f; .reg .pred %p; ";
constexpr const char* stores_odd =
    "and.b32 %v, %t, 1; setp.eq.u32 %p, %v, 1; @%p st.global.u32 [%y], %t;";
constexpr const char* skips_if_done =
    "ld.global.u32 %v, [%y]; setp.ne.u32 %p, %v, 0; @%p ret; st.global.u32 [%y], 1;";

std::string updates_float(const std::string& instruction) {
  return fmt::format("ld.global.f32 %f, [%y]; {} st.global.f32 [%y], %f;", instruction);
}

}  // namespace

/// What `wattlab run` says with no flags.
class VerdictsTest : public QObject {
  Q_OBJECT

  Scratch scratch_;

  /// An experiment on four threads, whose `y` has four elements and the given keys.
  std::string experiment(const std::string& name, const std::string& body,
                         const std::string& keys) const {
    scratch_.write(name + ".ptx", ptx_kernel(registers + body));
    return scratch_.write(name + ".toml", fmt::format("source = '{}.ptx'\nblock = [4]\n"
                                                      "arg = [{{ name = 'y', shape = [4], {} }}]\n",
                                                      name, keys));
  }

 private slots:
  void initTestCase() { qputenv("WATTLAB_CUDA_LIBRARY", "no-such-driver.so"); }

  void answers_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("keys");
    QTest::addColumn<int>("code");
    QTest::addColumn<QString>("says");
    QTest::newRow("all written") << stores_index << "expect = [0, 1, 2, 3]" << 0
                                 << "matches, sanitized";
    QTest::newRow("half written") << stores_odd << "expect = [0, 1, 0, 3]" << 1
                                  << "2 elements never written, the first at [0]";
    QTest::newRow("zeros stated") << stores_odd << "fill = 'zeros', expect = [0, 1, 0, 3]" << 0
                                  << "matches";
    QTest::newRow("nothing written") << "" << "expect = 0" << 1 << "4 elements never written";
    QTest::newRow("nothing to do") << "" << "fill = 0, expect = 0" << 0 << "changed no buffer";
    QTest::newRow("histogram") << "and.b32 %v, %t, 1; setp.eq.u32 %p, %v, 1; "
                                  "@%p red.global.add.u32 [%y], %t;"
                               << "expect = [0, 1, 0, 3]" << 0 << "matches";
    QTest::newRow("running minimum") << "and.b32 %v, %t, 1; setp.eq.u32 %p, %v, 1; "
                                        "@%p red.global.min.s32 [%y], -5;"
                                     << "expect = [0, 4294967291, 0, 4294967291]" << 0 << "matches";
    QTest::newRow("count of nothing") << "setp.gt.u32 %p, %t, 9; @%p red.global.add.u32 [%y], 1;"
                                      << "expect = 0" << 0 << "matches";
    QTest::newRow("reads what it wrote")
        << QString(stores_odd) + "@%p ld.volatile.global.u32 %v, [%y]; @%p st.global.u32 [%y], %v;"
        << "expect = [0, 1, 0, 3]" << 1 << "2 elements never written";
    QTest::newRow("past the end") << "st.global.u32 [%y + 4], %t;" << "fill = 0" << 3 << "k.ptx:11";
    QTest::newRow("race") << "mad.wide.s32 %y, %t, -4, %y; st.global.u32 [%y], %t;" << "fill = 0"
                          << 3 << "race";
    QTest::newRow("unchecked") << stores_index << "fill = 9" << 0
                               << "y was written but not checked";
  }

  void answers() {
    QFETCH(QString, body);
    QFETCH(QString, keys);
    QFETCH(int, code);
    QFETCH(QString, says);
    const Captured done = testing::wattlab(
        {"run", experiment("k", body.toStdString(), "type = 'u32', " + keys.toStdString()),
         "--once"});
    VERIFY_CONTAINS(done.output + done.errors, says.toStdString());
    QCOMPARE(done.exit.code, code);
  }

  void only_small_runs_are_sanitized_unasked() {
    const auto is_sanitized = [](const std::string& file, const Command& flags = {}) {
      Command words{"run", file, "--once", "--json"};
      std::ranges::copy(flags, std::back_inserter(words));
      return json::parse(testing::wattlab(words).output).at("sanitized").get<bool>();
    };
    const std::string small = experiment("k", stores_index, "type = 'u32'");
    QVERIFY(is_sanitized(small));
    QVERIFY(!is_sanitized(small, {"--no-sanitize"}));
    const fs::path wgmma = resource_folder() / "examples/ptx/hopper_matmul.toml";
    QVERIFY(is_sanitized(wgmma, {"--profile", "--set", "n=128"}));
    const std::string long_loop =
        experiment("long",
                   "mov.u32 %v, 0; more: st.volatile.global.u32 [%y], %v; add.u32 %v, %v, 1; "
                   "setp.lt.u32 %p, %v, 1000000; @%p bra more;",
                   "type = 'u32'");
    QVERIFY(!is_sanitized(long_loop));
    QVERIFY(is_sanitized(long_loop, {"--sanitize"}));
  }

  void leftovers_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("keys");
    QTest::addColumn<QString>("reason");
    const auto row = [](const char* name, const std::string& body, const char* keys,
                        const char* reason) {
      QTest::newRow(name) << body.c_str() << keys << reason;
    };
    row("plain output", stores_index, "type = 'u32'", "");
    row("running sum", updates_float("add.f32 %f, %f, 1.0;"), "type = 'f32', fill = 1", "");
    row("done flags", skips_if_done, "type = 'u32'", "may depend on what it leaves in y");
    row("growth", updates_float("mul.f32 %f, %f, 1e9;"), "type = 'f32', fill = 1", "infinity");
    row("decay", updates_float("mul.f32 %f, %f, 1e-9;"), "type = 'f32', fill = 1", "fades to zero");
  }

  void leftovers() {
    QFETCH(QString, body);
    QFETCH(QString, keys);
    QFETCH(QString, reason);
    Command words{"run", experiment("k", body.toStdString(), keys.toStdString())};
    const std::string unasked = testing::wattlab(words).output;
    VERIFY_CONTAINS(std::string_view{unasked}, "emulat");
    VERIFY_CONTAINS(std::string_view{unasked}, reason.toStdString());
    QCOMPARE(unasked.find("inputs restored") != std::string::npos, !reason.isEmpty());

    words.emplace_back("--no-restore");
    const std::string batched = testing::wattlab(words).output;
    QVERIFY(batched.find("inputs restored") == std::string::npos);
    QCOMPARE(batched.find("not be like the checked one") != std::string::npos, !reason.isEmpty());
  }

  void a_comparison_restores_both_sides_if_one_needs_it() {
    const Captured done = testing::wattlab(
        {"compare", experiment("a", "st.global.u32 [%y], 1;", "type = 'u32', expect = 1"),
         experiment("b", skips_if_done, "type = 'u32', expect = 1"), "--rounds", "8", "--budget",
         "0.002"});
    QCOMPARE(done.exit.code, 0);
    QCOMPARE(QString::fromStdString(done.output).count("inputs restored"), 2);
    VERIFY_CONTAINS(done.output, "B/A");
  }

  void a_comparison_says_when_nothing_was_checked() {
    const std::string file = experiment("k", stores_index, "type = 'u32'");
    const Captured done =
        testing::wattlab({"compare", file, file, "--rounds", "8", "--budget", "0.002"});
    VERIFY_CONTAINS(done.output, "no answer was checked");
    QVERIFY(done.output.find("✓") == std::string::npos);
  }

  void a_kernel_prints_once() {
    scratch_.write("p.mlir",
                   "func.func @f(%y: memref<2xi32>) {\n%c0 = arith.constant 0 : index\n"
                   "%v = arith.constant 4711 : i32\nvector.print %v : i32\n"
                   "memref.store %v, %y[%c0] : memref<2xi32>\nreturn\n}");
    const Captured done = testing::wattlab(
        {"run", scratch_.write("p.toml", "source = 'p.mlir'\n[[arg]]\nexpect = [4711, 0]"),
         "--once"});
    QCOMPARE(done.exit.code, 1);
    QCOMPARE(QString::fromStdString(done.output + done.errors).count("4711\n"), 1);
  }

  void the_field_cases_data() {
    QTest::addColumn<int>("code");
    QTest::addColumn<QString>("says");
    QTest::newRow("time-of-idle-launches/q.toml") << 0 << "inputs restored";
    QTest::newRow("time-of-idle-launches/g.toml") << 0 << "leaves in counter";
    QTest::newRow("unwritten-output/case.toml") << 1 << "2 elements never written";
    QTest::newRow("plain-run-verdicts/over.toml") << 3 << "k.cu:2";
    QTest::newRow("plain-run-verdicts/clobber.toml") << 0 << "x was written but not checked";
    QTest::newRow("plain-run-verdicts/nothing.toml") << 1 << "1000 elements never written";
    QTest::newRow("args-out-of-order/sub.toml") << 2 << "b would be passed as a";
  }

  void the_field_cases() {
    SKIP_WITHOUT_CORPUS();
    QFETCH(int, code);
    QFETCH(QString, says);
    const Captured done =
        testing::wattlab({"run", corpus(fs::path("field") / QTest::currentDataTag()).value()});
    if (done.errors.find("NVRTC") != std::string::npos) QSKIP("there is no CUDA compiler here");
    VERIFY_CONTAINS(done.output + done.errors, says.toStdString());
    QCOMPARE(done.exit.code, code);
  }
};

QTEST_GUILESS_MAIN(VerdictsTest)
#include "verdicts_test.moc"
