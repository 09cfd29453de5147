// Lua programs from the command line, on the CPU.

#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

Captured run(const Command& arguments) { return testing::wattlab(arguments); }

void verify_exit(const Captured& captured, int code) {
  QVERIFY2(captured.exit.code == code && captured.exit.signal == 0,
           (captured.output + captured.errors).c_str());
}

fs::path example(const std::string& name) { return project_file("resources/examples/ptx") / name; }

}  // namespace

class LuaProgramTest : public QObject {
  Q_OBJECT

 private slots:
  void examples_give_their_answers() {
    for (const char* name : {"sum_of_squares.toml", "flame.toml"}) {
      verify_exit(run({"run", example(name), "--device", "cpu", "--once", "--timeout", "100"}), 0);
    }
    verify_exit(
        run({"run", example("sum_of_squares.toml"), "--device", "cpu", "--once", "--set", "n=7"}),
        1);
  }

  void the_corpus_passes() {
    SKIP_WITHOUT_CORPUS();
    for (const auto& folder : fs::directory_iterator(*corpus("lua"))) {
      verify_exit(run({"run", folder.path() / "case.toml", "--device", "cpu", "--once"}), 0);
    }
  }

  void a_pair_of_temporaries_scans_a_warp() {
    SKIP_WITHOUT_CORPUS();
    const Captured tested =
        run({"ptx", *corpus("field/lua-temp-in-pair/k.lua"), "--test", "--device", "cpu"});
    verify_exit(tested, 0);
    VERIFY_CONTAINS(tested.output, "✓ scan_of_ones");
  }

  void a_required_file_has_its_own_faults_and_tests_here_and_elsewhere() {
    const Scratch scratch;
    const Scratch home;
    scratch.write("parts/put.lua",
                  "return fragment{inject = {put = function(at)\n"
                  "op.st.u32(addr(at, params.offset or 0), require('parts.value'))\n"
                  "end}, tests = {\ntest{name = 't', body = function() end,\n"
                  "call = function() return false, 'too few' end}}}");
    scratch.write("parts/value.lua", "return 42");
    const fs::path file = scratch.write(
        "k.lua",
        "return entry{name = 'k', params = {{'u64', 'p'}}, deps = {require 'parts/put'},\n"
        "body = function() reg.u64('at') op.ld.param.u64(at, addr(p))\nput(at) end}");
    const fs::path experiment =
        scratch.write("k.toml",
                      "source = 'k.lua'\n[params]\noffset = 0\n[[arg]]\ntype = 'u32'\nshape = "
                      "[1]\nexpect = 42\n");
    const std::string via =
        project_file("tests/core/lab/remote/like_ssh.sh").string() + " " + home.path().string();
    for (const Command& where :
         {Command{"--device", "cpu"}, Command{"--device", "cpu", "--via", via}}) {
      const auto run_there = [&](Command words) {
        words.insert(words.end(), where.begin(), where.end());
        return run(words);
      };
      verify_exit(run_there({"run", experiment, "--once"}), 0);
      const Captured faulted = run_there({"run", experiment, "--once", "--set", "offset=64"});
      verify_exit(faulted, 3);
      VERIFY_CONTAINS(faulted.errors, scratch.path("parts/put.lua:2:1: error").string());
      VERIFY_CONTAINS(faulted.errors, "from " + file.string() + ":3:1)");
      const Captured tested = run_there({"ptx", file, "--test"});
      verify_exit(tested, 1);
      VERIFY_CONTAINS(tested.errors, "parts/put.lua:4:1: error: too few");
    }
  }

  void each_library_passes_its_tests() {
    for (const auto& file : fs::directory_iterator(project_file("resources/lua"))) {
      const Captured tested = run({"ptx", file.path(), "--test", "--device", "cpu", "--json"});
      verify_exit(tested, 0);
      VERIFY_CONTAINS(tested.output, "\"passed\"");
    }
  }

  void ptxas_accepts_the_library_and_the_examples() {
    if (!find_program("ptxas")) QSKIP("ptxas is not here");
    const Scratch scratch;
    std::vector<fs::path> files{example("flame.lua"), example("sum_of_squares.lua")};
    for (const auto& file : fs::directory_iterator(project_file("resources/lua")))
      files.push_back(file);
    for (const fs::path& file : files) {
      const Captured printed = run({"ptx", file});
      verify_exit(printed, 0);
      QCOMPARE(run({"ptx", file}).output, printed.output);
      const Command ptxas{"ptxas", scratch.write("k.ptx", printed.output), "-o",
                          scratch.path("k.cubin")};
      verify_exit(capture(ptxas, Seconds(120)).value(), 0);
    }
  }

  void a_test_fails_data() {
    QTest::addColumn<QString>("call");
    QTest::addColumn<QString>("message");
    const auto row = [](const char* name, const char* call, const char* message) {
      QTest::newRow(name) << call << message;
    };
    // clang-format off
    row("false", "device.launch{args = {out}} return device.read(out)[1] ~= 42", "k.lua:1:1: error: the test's call returned false");
    row("false and why", "return false, 'lane ' .. 3 .. ' has {}'", "k.lua:1:1: error: lane 3 has {}");
    row("nil and why", "return nil, 'no sum'", "k.lua:1:1: error: no sum");
    row("assertion", "assert(device.read(out)[1] == 1, 'not one')", "k.lua:4:1: error: not one");
    row("no answer", "", "k.lua:1:1: error: the test's call must return true or false");
    row("error", "error('why')", "k.lua:4:1: error: why");
    row("fault", "device.launch{args = {0}}", "k.lua:2:1: error");
    row("arguments", "device:launch{}", "k.lua:4:1: error: 't' takes 1 argument, not 0");
    row("field", "device.launch{blocks = 2}", "did you mean block?");
    row("past the end", "device.write(out, {1, 2})", "k.lua:4:1: error: 8 bytes at offset 0 do not fit");
    row("no variable", "device.read('nope')", "no global or const variable 'nope'");
    // clang-format on
  }

  void a_test_fails() {
    QFETCH(QString, call);
    QFETCH(QString, message);
    const Scratch scratch;
    const fs::path file = scratch.write(
        "k.lua",
        "local t = test{name = 't', params = {{'u64', 'p'}}, body = function() reg.u64('at')\n"
        "op.ld.param.u64(at, addr(p)) op.st.u32(addr(at), 42)\n"
        "end, call = function(device) local out = device.alloc('u32', 1)\n" +
            call.toStdString() +
            "\nend} return entry{name = 'k', deps = {fragment{tests = {t}}}, body = function() "
            "end}");
    const Captured tested = run({"ptx", file, "--test", "--device", "cpu"});
    verify_exit(tested, 1);
    VERIFY_CONTAINS(tested.output + tested.errors, message.toStdString());
  }

  void a_run_is_initialized_and_its_errors_are_placed() {
    const Scratch scratch;
    scratch.write(
        "k.lua",
        "local f = fragment{module_setup = function() mem.global.u32('cell') end,\n"
        "device_init = function(device) device.write(cell, device.threads * params.k) end}\n"
        "return entry{name = 'k', params = {{'u64', 'p'}}, deps = {f}, body = function()\n"
        "reg.u64('at') reg.u32('v') op.ld.param.u64(at, addr(p))\n"
        "op.ld.global.u32(v, addr(cell))\n"
        "op.st.u32(addr(at, params.offset), v) end}");
    const fs::path experiment =
        scratch.write("k.toml",
                      "source = 'k.lua'\ngrid = [3]\nblock = [5]\n[params]\nk = 2\noffset = 0\n"
                      "[[arg]]\nname = 'out'\ntype = 'u32'\nshape = [1]\nexpect = 30\n");
    const auto run_with = [&](const char* setting) {
      return run({"run", experiment, "--device", "cpu", "--once", "--set", setting});
    };
    verify_exit(run_with("k=2"), 0);
    const Captured refused = run_with("k=-1");
    verify_exit(refused, 2);
    VERIFY_CONTAINS(refused.output + refused.errors, "k.lua:2:1: error: -15 does not fit");
    const Captured faulted = run_with("offset=1099511627776");
    verify_exit(faulted, 3);
    VERIFY_CONTAINS(faulted.output + faulted.errors, "k.lua:6:1: error");
  }
};

QTEST_GUILESS_MAIN(LuaProgramTest)
#include "program_test.moc"
