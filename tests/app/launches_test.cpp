#include <nlohmann/json.hpp>

#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using nlohmann::json;

namespace {

constexpr const char* module = R"(.version 8.0
.target sm_80
.address_size 64
.const .u32 taps[2];
.global .u32 total;
.entry add(.param .u64 from, .param .u64 to, .param .u32 amount) {
  .reg .b32 %v, %a; .reg .b64 %p, %q;
  ld.param.u64 %p, [from]; ld.param.u64 %q, [to]; ld.param.u32 %a, [amount];
  ld.global.u32 %v, [%p]; add.u32 %v, %v, %a; st.global.u32 [%q], %v;
}
.entry clear(.param .u64 to) {
  .reg .b64 %q;
  ld.param.u64 %q, [to]; st.global.u32 [%q], 0;
}
.entry count_up(.param .u64 to) {
  .reg .b32 %v; .reg .b64 %q; .reg .pred %more;
  ld.param.u64 %q, [to];
again:
  atom.global.add.u32 %v, [%q], 1; setp.lt.u32 %more, %v, 99; @%more bra again;
}
.entry blend(.param .u64 to) {
  .reg .b32 %a, %b; .reg .b64 %q;
  ld.param.u64 %q, [to]; ld.const.u32 %a, [taps]; ld.const.u32 %b, [taps + 4];
  mad.lo.u32 %a, %a, 10, %b; st.global.u32 [%q], %a; red.global.add.u32 [total], %a;
}
// struct { char tag; unsigned* data; struct { short step; double unused; } inner; }
.entry step(.param .align 8 .b8 s[32]) {
  .reg .b32 %v, %a, %b; .reg .b64 %q;
  ld.param.u8 %a, [s]; ld.param.u64 %q, [s + 8]; ld.param.u16 %b, [s + 16];
  ld.u32 %v, [%q]; mad.lo.u32 %v, %a, %b, %v; st.u32 [%q], %v;
}
)";

constexpr const char* x_t_y = R"(
arg = [{ name = "x", type = "u32", shape = [1], fill = 1 }, { name = "t", type = "u32", shape = [1] },
       { name = "y", type = "u32", shape = [1], expect = 111 }, { name = "ten", value = 10 }]
)";

std::string one_buffer(const std::string& entry, int expected) {
  return fmt::format(
      "entry = '{}'\narg = [{{ name = 'y', type = 'u32', shape = [1], expect = {} }}]\n", entry,
      expected);
}

std::string struct_with(const std::string& fields) {
  return "entry = 'step'\n[[arg]]\nname = 's'\nfields = [" + fields + "]";
}

}  // namespace

/// Several launches, variants, module variables and structs.
class LaunchesTest : public QObject {
  Q_OBJECT

  Scratch scratch_;

  Captured run(const std::string& toml, const Command& flags) const {
    scratch_.write("k.ptx", module);
    Command words{"run", scratch_.write("k.toml", "source = 'k.ptx'\n" + toml), "--device", "cpu"};
    std::ranges::copy(flags, std::back_inserter(words));
    return testing::wattlab(words);
  }

 private slots:
  void experiments_data() {
    QTest::addColumn<QString>("toml");
    QTest::addColumn<int>("code");
    QTest::addColumn<QString>("says");
    const auto row = [](const char* name, const std::string& toml, int code, const char* says) {
      QTest::newRow(name) << toml.c_str() << code << says;
    };
    const auto two = [](const char* first, const char* second) {
      return fmt::format("{}launch = [{{ entry = 'add', {} }}, {{ entry = 'add', {} }}]", x_t_y,
                         first, second);
    };
    const char* into_t = "args = ['x', 't', 'ten']";
    row("in order", two(into_t, "args = ['t', 'y', '50 * 2']"), 0, "add + add on cpu");
    row("out of order", two("args = ['t', 'y', 100]", into_t), 1, "is 100, expected 111");
    row("unknown name", two(into_t, "args = ['u', 'y', 1]"), 2, "no [[arg]] named 'u'");
    row("too few", two(into_t, "args = ['t', 'y']"), 2, "gives 2 arguments");
    row("no names", two(into_t, "block = 1"), 2, "needs args");
    row("buffer for a number", two(into_t, "args = ['t', 'y', 'x']"), 2, "argument x");
    row("output left out", two(into_t, into_t), 2, "no launch takes it");
    row("race in the second", two(into_t, "args = ['y', 'y', 1], block = 2"), 3, "launch 2 of 2");

    const std::string blend = one_buffer("blend", 23) + "[[global]]\n";
    row("constant", blend + "name = 'taps'\nfill = [2, 3]", 0, "matches");
    row("unset", one_buffer("blend", 0), 0, "k.ptx:4:13: warning: taps is read but never written");
    row("expected variable",
        blend + "name = 'taps'\nfill = [2, 3]\n[[global]]\nname = 'total'\nvalue = 5\nexpect = 29",
        1, "is 28, expected 29");
    row("unknown variable", blend + "name = 'tap'\nfill = 1", 2, "it has taps, total");
    row("too long", blend + "name = 'taps'\nfill = [1, 2, 3]", 2, "the variable holds 8");
    row("other type", blend + "name = 'taps'\ntype = 'f32'\nfill = 1", 2, "declared as u32");

    const std::string head =
        "{ type = 'u8', value = 3 }, { name = 'data', type = 'u32', shape = [1], fill = 1, expect "
        "= 22 }";
    row("struct",
        struct_with(head +
                    ", { fields = [{ type = 'i16', value = 7 }, { type = 'f64', value = 0 }] }"),
        0, "s.data");
    row("array in a struct", struct_with(head + ", { type = 'i16', value = [7, 0, 0, 0, 0] }"), 0,
        "s.data");
    row("short struct", struct_with(head), 2, "16 bytes, but the parameter takes 32");
    row("field with no type", struct_with("{ name = 'tag', value = 3 }"), 2, "s.tag needs a type");
  }

  void experiments() {
    QFETCH(QString, toml);
    QFETCH(int, code);
    QFETCH(QString, says);
    const Captured done = run(toml.toStdString(), {"--budget", "0.002"});
    VERIFY_CONTAINS(done.output + done.errors, says.toStdString());
    QCOMPARE(done.exit.code, code);
    QVERIFY(done.errors.find("total is read") == std::string::npos);
  }

  void each_launch_is_timed_from_what_the_earlier_ones_leave() {
    const Captured done =
        run("arg = [{ name = 'to', type = 'u32', shape = [1], expect = 0 }]\n"
            "launch = [{ entry = 'clear' }, { entry = 'count_up' }, { entry = 'clear' }]",
            {"--json", "--budget", "0.005"});
    QVERIFY2(done.exit.succeeded(), done.errors.c_str());
    const json all = json::parse(done.output);
    const json& launches = all["launches"];
    QCOMPARE(launches.size(), 3U);
    QVERIFY(launches[1]["entry"] == "count_up" && launches[1]["time_ms"] > 0);
    // The three together leave nothing behind, but the second alone does.
    QVERIFY(all["time_ms"]["inputs_restored"] == false);
    QVERIFY(launches[0]["measurement"]["time_ms"]["inputs_restored"] == false);
    QVERIFY(launches[1]["measurement"]["time_ms"]["inputs_restored"] == true);
  }

  void a_launch_may_not_read_what_an_earlier_one_left_unwritten() {
    scratch_.write("s.cu",
                   "__global__ void odd(int* t) { if (threadIdx.x % 2) t[threadIdx.x] = 1; }\n"
                   "__global__ void use(int* t, int* y) { y[threadIdx.x] = 2 * t[threadIdx.x]; }");
    const auto with_scratch = [&](const std::string& keys) {
      const std::string toml =
          "source = 's.cu'\nblock = 2\nlaunch = [{ entry = 'odd' }, { entry = 'use' }]\n"
          "arg = [{ name = 'y', shape = [2], expect = [0, 2] }, { name = 't', shape = [2]" +
          keys + " }]";
      return testing::wattlab({"run", scratch_.write("s.toml", toml), "--device", "cpu", "--once"});
    };
    const Captured blank = with_scratch("");
    if (blank.errors.find("NVRTC") != std::string::npos) QSKIP("there is no CUDA compiler here");
    VERIFY_CONTAINS(blank.output, "1 element never written, the first at [0]");
    QCOMPARE(blank.exit.code, 1);
    QCOMPARE(with_scratch(", fill = 'zeros'").exit.code, 0);
  }

  void a_profile_adds_up_the_launches() {
    const Captured done = run(std::string(x_t_y) +
                                  "launch = [{ entry = 'add', args = ['x', 't', 10] }, "
                                  "{ entry = 'add', args = ['t', 'y', 100] }]",
                              {"--json", "--profile"});
    const json all = json::parse(done.output);
    QVERIFY(all["launches"][0]["facts"]["bytes"] > 0);
    QVERIFY(all["facts"]["bytes"] == 2 * all["launches"][0]["facts"]["bytes"].get<double>());
  }

  void a_variant_replaces_keys_and_adds_parameters() {
    const std::string toml = std::string(x_t_y) + R"(
      params.amount = 1
      [[variant]]
      name = "one"
      params.amount = 110
      launch = [{ entry = "add", args = ["x", "y", "amount"] }]
      [[variant]]
      name = "two"
      launch = [{ entry = "add", args = ["x", "t", "ten"] }, { entry = "add", args = ["t", "y", "amount"] }])";
    const Captured first = run(toml, {"--once", "--json"});
    QVERIFY(first.exit.succeeded() && json::parse(first.output)["variant"] == "one");
    QCOMPARE(run(toml, {"--once", "--set", "amount=5"}).exit.code, 1);
    QCOMPARE(run(toml, {"--once", "--variant", "two"}).exit.code, 1);
    QCOMPARE(run(toml, {"--once", "--variant", "two", "--set", "amount=100"}).exit.code, 0);
    VERIFY_CONTAINS(run(toml, {"--variant", "three"}).errors, "there are one, two");
  }

  void the_field_cases_pass() {
    SKIP_WITHOUT_CORPUS();
    for (const char* name : {"cuda-constant-cannot-be-set", "ptx-struct-holds-pointer"}) {
      const Captured done =
          testing::wattlab({"run", corpus(fs::path("field") / name / "case.toml").value(),
                            "--device", "cpu", "--once"});
      if (done.errors.find("NVRTC") != std::string::npos) QSKIP("there is no CUDA compiler here");
      QVERIFY2(done.exit.succeeded(), (done.output + done.errors).c_str());
    }
  }
};

QTEST_GUILESS_MAIN(LaunchesTest)
#include "launches_test.moc"
