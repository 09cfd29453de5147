#include <nlohmann/json.hpp>

#include "core/experiment/experiment.h"
#include "core/lab/lab.h"
#include "core/tensor/lazy_tensor.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using nlohmann::json;

namespace {

/// Adds up the products of each pair of rows, from `first` on, one after another.
constexpr const char* dot_products = R"(
func.func @dots(%a: memref<16x4096xf32>, %b: memref<16x4096xf32>, %y: memref<16xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 16 {
    %sum = affine.for %k = ${first} to 4096 iter_args(%s = %zero) -> f32 {
      %p = affine.load %a[%i, %k] : memref<16x4096xf32>
      %q = affine.load %b[%i, %k] : memref<16x4096xf32>
      %m = arith.mulf %p, %q : f32
      %t = arith.addf %s, %m : f32
      affine.yield %t : f32
    }
    affine.store %sum, %y[%i] : memref<16xf32>
  }
  return
})";

constexpr const char* doubles =
    ".reg .b32 %v; ld.global.u32 %v, [%y]; mul.lo.u32 %v, %v, ${by}; "
    "st.global.u32 [%y], %v;";

constexpr const char* counted_reference =
    "def reference(y):\n    open('calls', 'a').write('x')\n    return {'y': 2 * y}\n";

}  // namespace

class ReferencesTest : public QObject {
  Q_OBJECT

  std::unique_ptr<Scratch> scratch_;

  std::string experiment(const std::string& reference, const std::string& more = "") const {
    scratch_->write("k.ptx", ptx_kernel(doubles));
    return scratch_->write(
        "k.toml",
        fmt::format("source = 'k.ptx'\nreference = '{}'\nblock = ['n']\n"
                    "params = {{ n = 4, by = 2, blocks = 1 }}\ngrid = ['min(blocks, 1)']\n"
                    "arg = [{{ name = 'y', type = 'u32', shape = ['n'], fill = 'random' }}]\n{}",
                    reference, more));
  }

  std::size_t calls() const { return fs::file_size(scratch_->path("calls")); }

  static bool has_python() { return qEnvironmentVariableIsSet("WATTLAB_PYTHON"); }

 private slots:
  void init() {
    scratch_ = std::make_unique<Scratch>();
    qputenv("WATTLAB_CUDA_LIBRARY", "no-such-driver.so");
    qputenv("XDG_CACHE_HOME", scratch_->path("cache").c_str());
    if (!has_python() && !QByteArray(QTest::currentTestFunction()).contains("kernel")) {
      QSKIP("there is no Python with NumPy here");
    }
  }

  void scripts_data() {
    QTest::addColumn<QString>("script");
    QTest::addColumn<int>("code");
    QTest::addColumn<QString>("says");
    const auto row = [](const char* name, const char* body, int code, const char* says) {
      QTest::newRow(name) << QString("import numpy as np\ndef reference") + body << code << says;
    };
    row("right", "(y, by): return {'y': by * y}", 0, "matches r.py exactly");
    row("any order, with defaults", "(n, y, z=2): return {'y': (z * y).reshape(n, 1)}", 0,
        "matches");
    row("everything", "(**given): return {'y': list(given['y'] * given['by'])}", 0, "matches");
    row("one number", "(): return {'y': 7}", 1, "expected 7");
    row("wrong", "(y): return {'y': 2 * y + 1}", 1, "4 of 4 differ");
    row("printing", "(y):\n  print('looking'); return {'y': 2 * y}", 0, "looking");
    row("exception", "(y):\n  return {'y': y @ np.ones(3)}", 2, "r.py:3: error: ValueError");
    row("syntax", "(y) return", 2, "r.py:2: error: SyntaxError");
    row("module", "(y):\n  import no_such_module", 2, "r.py:3: error: ModuleNotFoundError");
    row("unknown name", "(q): pass", 2, "r.py:2: error: the reference takes q");
    row("no dict", "(y): return y", 2, "must return a dict");
    row("unknown output", "(y): return {'y': 2 * y, 'z': y}", 2, "gives z");
    row("shape", "(y): return {'y': y[:2]}", 2, "shape [2]");
    row("complex", "(y): return {'y': 1j * y}", 2, "complex128");
    row("no function", "_other(): pass", 2, "no function named reference");
    row("exit", "(): import os; os._exit(5)", 2, "code 5");
  }

  void scripts() {
    QFETCH(QString, script);
    QFETCH(int, code);
    QFETCH(QString, says);
    scratch_->write("r.py", script.toStdString());
    const Captured done = testing::wattlab({"run", experiment("r.py"), "--once"});
    VERIFY_CONTAINS(done.output + done.errors, says.toStdString());
    QCOMPARE(done.exit.code, code);
    QVERIFY(!fs::exists(scratch_->path("__pycache__")));
  }

  void an_endless_script_is_stopped() {
    scratch_->write("r.py", "def slow():\n  while True: pass");
    const Captured done = testing::wattlab({"run", experiment("r.py:slow"), "--timeout", "0.5"});
    VERIFY_CONTAINS(done.errors, "the reference did not finish within 500 ms");
  }

  void a_missing_interpreter_is_named() {
    scratch_->write("r.py", counted_reference);
    const auto done = capture({"env", "WATTLAB_PYTHON=/no/python", program_folder() / "wattlab",
                               "run", experiment("r.py")},
                              Seconds(60));
    VERIFY_CONTAINS(done->errors, "/no/python");
    QCOMPARE(done->exit.code, 2);
  }

  void it_runs_only_on_run_and_once_for_each_input() {
    scratch_->write("r.py", counted_reference);
    const std::string file = experiment("r.py", "sweep = { blocks = [1, 2, 3], n = [4, 8] }");
    QVERIFY(testing::wattlab({"check", file}).exit.succeeded());
    QVERIFY(!fs::exists(scratch_->path("calls")));
    QVERIFY(testing::wattlab({"sweep", file, "--budget", "0.001"}).exit.succeeded());
    QCOMPARE(calls(), 2U);
    QVERIFY(testing::wattlab({"compare", file, file, "--budget", "0.001"}).exit.succeeded());
    QCOMPARE(calls(), 3U);
  }

  void it_runs_here_when_the_job_runs_elsewhere() {
    scratch_->write("r.py", counted_reference);
    const Captured done = testing::wattlab({"run", experiment("r.py"), "--once", "--via",
                                            "env WATTLAB_PYTHON=/no/python", "--remote-program",
                                            program_folder() / "wattlab"});
    VERIFY_CONTAINS(done.output + done.errors, "matches r.py");
    QCOMPARE(calls(), 1U);
  }

  void a_change_to_what_the_script_reads_is_seen() {
    scratch_->write("r.py", "import helper\ndef reference(y): return {'y': y * helper.by() }");
    scratch_->write("helper.py", "def by(): return int(open('by.txt').read())");
    scratch_->write("by.txt", "2");
    lab::Lab lab;
    const lab::Job job{.experiment = lab::load_experiment(experiment("r.py")).value(),
                       .device = "cpu",
                       .measure = std::nullopt};
    QCOMPARE(lab.run(job).status, lab::RunStatus::ok);
    scratch_->write("by.txt", "3");
    QCOMPARE(lab.run(job).status, lab::RunStatus::mismatch);
    scratch_->write("helper.py", "def by(): return 2");
    QCOMPARE(lab.run(job).status, lab::RunStatus::ok);
  }

  void the_default_tolerance_tells_rounding_from_a_lost_term_data() {
    QTest::addColumn<QString>("fill");
    QTest::newRow("both signs") << "fill = 'random'";
    QTest::newRow("positive") << "fill = 'random', range = [0, 1]";
    QTest::newRow("tiny") << "fill = 'random', range = [-1e-9, 1e-9]";
    QTest::newRow("constant") << "fill = 0.1";
  }

  void the_default_tolerance_tells_rounding_from_a_lost_term() {
    QFETCH(QString, fill);
    scratch_->write("d.mlir", dot_products);
    scratch_->write("r.py", "def reference(a, b): return {'y': (a.astype(float) * b).sum(1)}");
    const std::string file = scratch_->write(
        "d.toml",
        fmt::format("source = 'd.mlir'\nreference = 'r.py'\nparams.first = 0\n"
                    "arg = [{{ name = 'a', {0} }}, {{ name = 'b', {0} }}, {{ name = 'y' }}]",
                    fill.toStdString()));
    const Captured right = testing::wattlab({"run", file, "--once"});
    VERIFY_CONTAINS(right.output, "with rtol = 6e-05 and atol = ");
    QCOMPARE(right.exit.code, 0);
    QCOMPARE(testing::wattlab({"run", file, "--once", "--set", "first=1"}).exit.code, 1);
  }

  void a_kernel_that_is_off_by_rounding_is_offered_a_tolerance() {
    scratch_->write("d.mlir", dot_products);
    const auto run_expecting = [&](const std::string& keys) {
      const std::string toml =
          "source = 'd.mlir'\nparams.first = 0\narg = [{ fill = 0.1 }, { fill = 1 }, { " + keys +
          " }]";
      return testing::wattlab({"run", scratch_->write("d.toml", toml), "--once"});
    };
    const Captured exact = run_expecting("expect = 409.6");
    QCOMPARE(exact.exit.code, 1);
    VERIFY_CONTAINS(exact.output,
                    "only rounding: it would match with rtol = 6e-05 and atol = 0.025");
    QCOMPARE(run_expecting("expect = 409.6, rtol = 6e-05, atol = 0.025").exit.code, 0);
    QVERIFY(run_expecting("expect = 409.5").output.find("rounding") == std::string::npos);
  }

  void another_kernel_gets_the_same_inputs_by_name() {
    scratch_->write("sum.ptx",
                    ptx_kernel(".reg .b32 %v; ld.global.u32 %v, [%y]; add.u32 %v, %v, %v; "
                               "st.global.u32 [%y], %v;"));
    scratch_->write("sum.toml",
                    "source = 'sum.ptx'\nblock = ['n']\nparams.n = 1\n"
                    "arg = [{ type = 'u32', shape = ['n'], fill = 1, expect = 2 }]");
    for (const char* reference : {"sum.toml", "sum.ptx"}) {
      const std::string file = experiment(reference);
      const Captured right = testing::wattlab({"run", file, "--once", "--json", "--set", "n=32"});
      QVERIFY2(right.exit.succeeded(), right.errors.c_str());
      QVERIFY(json::parse(right.output)["outputs"][0]["reference"] == reference);
      QCOMPARE(testing::wattlab({"run", file, "--once", "--set", "by=3"}).exit.code, 1);
    }
  }

  void another_kernel_keeps_its_own_tuning() {
    scratch_->write("sum.ptx", ptx_kernel(doubles));
    scratch_->write("sum.toml",
                    "source = 'sum.ptx'\nblock = ['blocks']\nparams = { blocks = 4, by = 1 }\n"
                    "arg = [{ type = 'u32', shape = [4] }]");
    const Captured done = testing::wattlab({"run", experiment("sum.toml"), "--once"});
    QVERIFY2(done.exit.succeeded(), (done.output + done.errors).c_str());
  }

  void a_bare_kernel_has_one_launch_for_all_variants() {
    scratch_->write("sum.ptx", ptx_kernel(doubles));
    const std::string file = experiment("sum.ptx", "variant = [{ name = 'half', block = 2 }]");
    QCOMPARE(testing::wattlab({"run", file, "--once"}).exit.code, 1);
  }

  void a_kernel_with_other_names_is_refused() {
    scratch_->write("sum.ptx", ptx_kernel(doubles));
    scratch_->write(
        "sum.toml",
        "source = 'sum.ptx'\narg = [{ name = 'in', type = 'u32', shape = [4], fill = 'random' }]");
    VERIFY_CONTAINS(testing::wattlab({"run", experiment("sum.toml")}).errors, "fills in at random");
    VERIFY_CONTAINS(testing::wattlab({"run", experiment("k.toml")}).errors, "its own reference");
    QCOMPARE(testing::wattlab({"check", experiment("gone.py")}).exit.code, 2);
  }

  void a_mask_does_not_set_the_scale_for_a_kernel() {
    std::vector<double> values(100, -1e9);
    for (std::size_t i = 0; i < 9; ++i) values[i] = static_cast<double>(i + 1);
    const Tolerance tolerance =
        default_tolerance(ElementType::f32,
                          LazyTensor::of(tensor_of(ElementType::f32, {100}, values)))
            .value();
    QCOMPARE(tolerance.absolute, 3e-4);
  }

  void a_kernel_that_faults_is_named_as_the_reference() {
    scratch_->write("bad.ptx", ptx_kernel(stores_to_null));
    const Captured done = testing::wattlab({"run", experiment("bad.ptx"), "--once"});
    VERIFY_CONTAINS(done.errors, "bad.ptx:11");
    VERIFY_CONTAINS(done.errors, "this is in the reference");
    QCOMPARE(done.exit.code, 2);
  }
};

QTEST_GUILESS_MAIN(ReferencesTest)
#include "references_test.moc"
