#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "tests/limits/pattern.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

/// Runs `wattlab` so that it, and each runner, dies past 512 MiB of data or 10 s of processor
/// time. The sanitizers reserve terabytes and are slow, so with them there is no cap.
Captured capped(const Command& arguments) {
  const std::string caps = SANITIZED ? "" : "ulimit -d 524288; ulimit -t 10; ";
  Command command{"sh", "-c", caps + "exec \"$@\"", "sh", program_folder() / "wattlab"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return capture(command, Seconds(300)).value();
}

void expect_refusal(const Captured& ran, const std::string& reason) {
  VERIFY_CONTAINS(ran.errors, reason);
  QCOMPARE(ran.exit.code, 2);
  QVERIFY2(ran.errors.size() < 64 << 10, "the message is too long to read");
}

void row(const char* name, const char* file, const std::string& pattern, int count,
         const char* reason) {
  QTest::newRow(name) << file << QByteArray::fromStdString(pattern) << count << reason;
}

void ptx_rows() {
  row("PTX scopes", "k.ptx", ptx_header + ".entry k() `{`", 1'000'000, "more than 200 deep");
  row("PTX brackets", "k.ptx", ptx_header + ".global .u32 a = `(`", 1'000'000,
      "more than 200 deep");
  row("PTX signs", "k.ptx", ptx_header + ".global .u32 a = `-`1;", 1'000'000, "more than 200 deep");
  row("PTX vectors", "k.ptx", ptx_header + ".entry k() { mov.b32 `{`", 1'000'000, "error: ");
  row("PTX initial values", "k.ptx", ptx_header + ".global .u8 a[2][2000000000] = {{1}, {1}};", 0,
      "initial values take more than");
  row("PTX errors", "k.ptx", ptx_header + "`.reg .pred p~[2];\n`", 100'000, "stopped after 100");
  row("PTX long names", "k.ptx", ptx_header + ".entry k() { .reg .b32 `a`; mov.u32 `a`b, 1; }",
      1'000'000, "is not declared");
  row("byte order marks", "k.ptx", "`\xEF\xBB\xBF`ret;", 1'000'000, "expected a line such as");
  row("placeholders in a comment", "k.ptx", "ret; // `${`}", 200'000, "expected a line such as");
  row("placeholder", "k.ptx", "${`1+`1}", 1'000'000, "within the limit of 4");
  row("CUDA C++ placeholder", "k.cu", "${`(`}", 1000, "the limit of 100");
}

void lua_rows() {
  row("Lua size", "k.lua", "`--------\n`", 500'000, "4.00 MiB");
  row("Lua brackets", "k.lua", "x = `(`", 1'000'000, "Lua's limit of 200");
  row("Lua memory", "k.lua", "x = ('x'):rep(1 << 30)", 0, "memory limit of 128");
  row("Lua recursion", "k.lua", "local function f() return 1 + f() end f()", 0, "stack overflow");
}

void mil_rows() {
  row("MIL types", "k.mil", mil_header + "`list<`", 1'000'000, "more than 64 levels");
  row("MIL blocks", "k.mil", mil_header + "`cond() () {`", 100'000, "more than 64 levels");
  row("MIL literals", "k.mil", mil_header + "fp16 a = const()[val = tensor<fp16, [1]>(`[`",
      1'000'000, "more than 64 levels");
  row("MIL rank", "k.mil", mil_header + "tensor<fp16, [`1, `1]> a", 1'000'000, "32");
  row("MIL parts", "k.mil", mil_header + "} -> (`x0,`", 4'000'001, "more than 4000000");
  row("MIL errors", "k.mil",
      "program(1.3) { `func f~(fp16 x) { tensor<fp16, [5]> y = relu(x = x); } -> (y);\n` }", 5000,
      "stopped after 100");
}

void mlir_rows() {
  const char* too_deep = "nest more than 2000 deep";
  row("MLIR brackets", "k.mlir", "#a = `[`", 1'000'000, "more than 256 deep");
  row("MLIR brackets after comparisons", "k.mlir",
      "#s = affine_set<(d0) : (`d0 > = 0, `d0 >= 0)>\n#a = `[``]`", 50'000, "more than 256 deep");
  row("MLIR signs", "k.mlir", "#m = affine_map<(d0) -> (`- `d0)>", 100'000, too_deep);
  row("MLIR operators", "k.mlir", "#m = affine_map<(d0) -> (d0` floordiv 3 mod 7`)>", 100'000,
      too_deep);
  row("MLIR aliases", "k.mlir", "!t0 = f32\n`!t^ = tuple<!t~>\n`func.func private @f(!t~)", 100'000,
      too_deep);
  row("MLIR doubling aliases", "k.mlir",
      "!t0 = f32\n`!t^ = tuple<!t~, !t~>\n`func.func @f(%a: !t~) { return }", 60,
      "this alias is larger");
}

void experiment_rows() {
  const std::string head = "source = 'good.ptx'\n";
  const std::string argument = head + "block = 1\n[[arg]]\ntype = 'u32'\n";
  const std::string launch = "\n[[arg]]\ntype = 'u32'\nshape = 4";
  const char* too_deep = "deeper than the limit of 100";
  row("TOML arrays", "e.toml", "x = `[`", 1'000'000, too_deep);
  row("TOML key", "e.toml", "`a.`a = 1", 1'000'000, too_deep);
  row("TOML key after a quoted comma", "e.toml", "','.`a.`a = 1", 1'000'000, too_deep);
  row("TOML inline key", "e.toml", "x = {`a.`a = 1}", 1'000'000, too_deep);
  row("TOML inline keys", "e.toml", "x = `{a.a.a.a = `1`}`", 30, too_deep);
  row("TOML heading", "e.toml", "[`a.`a]", 1'000'000, too_deep);
  row("TOML values", "e.toml", "x = [`1,`]", 5'000'000, "put the data in an .npy file");
  row("TOML tables", "e.toml", "`[[t~]]\n`", 100'000, "more tables than the limit");
  row("TOML errors", "e.toml", head + "`key~ = 1\n`", 50'000, "stopped after 100");
  row("expression", "e.toml", head + "grid = '`(`'", 1'000'000, too_deep);
  row("buffer", "e.toml", argument + "shape = '2**32 + 1'", 0, "limit of 16.0 GiB");
  row("buffer past 64 bits", "e.toml", argument + "shape = ['2**40', '2**40']", 0, "16.0 GiB");
  row("rank", "e.toml", argument + "shape = [`1, `]", 33, "the limit is 32");
  row("grid in x", "e.toml", head + "grid = '2**31'" + launch, 0, "from 1 to 2147483647");
  row("grid in y", "e.toml", head + "grid = [1, 65536]" + launch, 0,
      "the grid [1, 65536, 1] is too");
  row("block", "e.toml", head + "block = [32, 33]" + launch, 0, "the limit is 1024");
}

}  // namespace

/// Past each limit of docs/limits.md, the command refuses, quickly and in little memory.
class LimitsTest : public QObject {
  Q_OBJECT

 private:
  /// The file to give to the command so that it reads `name`.
  static fs::path way_to(const Scratch& scratch, const std::string& name) {
    scratch.write("good.ptx", ptx_kernel(stores_index));
    if (name.ends_with(".npy")) {
      return scratch.write("e.toml", "source = 'good.ptx'\n[[arg]]\nfile = '" + name + "'");
    }
    if (!name.ends_with(".bin")) return scratch.path(name);
    return scratch.write("k.mil", mil_header + "fp16 w = const()[val = fp16(BLOBFILE(path = \"" +
                                      name + "\", offset = 64))]; } -> (w); }");
  }

  static void file_rows(std::initializer_list<const char*> names) {
    QTest::addColumn<QString>("file");
    for (const char* name : names) QTest::newRow(name) << name;
  }

 private slots:
  void initTestCase() { qputenv("WATTLAB_CUDA_TOOLS", ""); }

  void refuses_past_a_limit_data() {
    QTest::addColumn<QString>("file");
    QTest::addColumn<QByteArray>("pattern");
    QTest::addColumn<int>("count");
    QTest::addColumn<QString>("reason");
    ptx_rows();
    lua_rows();
    mil_rows();
    mlir_rows();
    experiment_rows();
  }

  void refuses_past_a_limit() {
    QFETCH(QString, file);
    QFETCH(QByteArray, pattern);
    QFETCH(int, count);
    QFETCH(QString, reason);
    const Scratch scratch;
    scratch.write(file.toStdString(), expand(pattern.toStdString(), count));
    expect_refusal(capped({"check", way_to(scratch, file.toStdString())}), reason.toStdString());
  }

  void counts_only_what_nests() {
    const Scratch scratch;
    const std::string toml =
        "source = 'good.ptx' # `[.`\n[params]\na = \"\\\"`[.`\"\nb = '''\n'`{.`''''\n"
        "[[arg]]\ntype = 'f32'\nshape = ~\nfill = [\n`[0.5],\n`]";
    const std::string mlir =
        "// `(`\n#m = affine_map<(d0) -> (d0` + 1`)>\n`#a~ = [\"(\", -1]\n`"
        "func.func @f(%a: f32) -> f32 {\n`%c~ = arith.constant dense<[-1, -2]> : vector<2xi8>\n`"
        "return %a : f32 }";
    for (const auto& [name, pattern] : {std::pair("e.toml", toml), std::pair("k.mlir", mlir)}) {
      scratch.write(name, expand(pattern, 1500));
      const Captured ran = capped({"check", way_to(scratch, name)});
      QVERIFY2(ran.exit.succeeded(), ran.errors.c_str());
    }
  }

  void refuses_a_huge_file_unread_data() {
    file_rows({"k.ptx", "k.lua", "k.cu", "k.mil", "k.mlir", "e.toml"});
  }

  void refuses_a_huge_file_unread() {
    QFETCH(QString, file);
    const Scratch scratch;
    const fs::path path = scratch.write(file.toStdString(), "");
    fs::resize_file(path, std::size_t{1} << 30);
    expect_refusal(capped({"check", path}), "larger than the limit of 256 MiB");
  }

  void refuses_what_is_no_file_data() {
    file_rows(
        {"k.ptx", "k.lua", "k.cu", "k.mil", "k.mlmodel", "k.mlir", "e.toml", "a.npy", "w.bin"});
  }

  void refuses_what_is_no_file() {
    QFETCH(QString, file);
    const Scratch scratch;
    const fs::path path = scratch.path(file.toStdString());
    const Command check{"check", way_to(scratch, file.toStdString())};
    QCOMPARE(::mkfifo(path.c_str(), 0600), 0);
    expect_refusal(capped(check), "not a regular file");
    fs::remove(path);
    fs::create_directory(path);
    expect_refusal(capped(check), "a folder, not a file");
    fs::remove(path);
    fs::create_symlink("/dev/zero", path);
    expect_refusal(capped(check), file == "w.bin" ? "leaves the model's folder" : "not a regular");
  }

  void refuses_an_array_by_its_header() {
    const Scratch scratch;
    const auto check = [&](const std::string& shape) {
      scratch.write("a.npy",
                    npy_file("{'descr': '<u4', 'fortran_order': True, 'shape': (" + shape + ")}"));
      return capped({"check", way_to(scratch, "a.npy")});
    };
    expect_refusal(check("65536, 65537"), "limit of 16.0 GiB");
    expect_refusal(check("65536, 65536"), "the file is cut off");
    expect_refusal(check(expand("`1,`", 33)), "the limit is 32");
    expect_refusal(check(expand("`1,`", 1'000'000)), "header is larger than the limit");
  }

  void refuses_a_text_that_parameters_swell() {
    const Scratch scratch;
    scratch.write("k.ptx", expand("`${p}\n`", 100'000));
    const fs::path file =
        scratch.write("e.toml", expand("source = 'k.ptx'\n[params]\np = '`a`'", 100'000));
    expect_refusal(capped({"check", file}), "the parameters add more text");
  }

  void keeps_a_mebibyte_of_what_a_kernel_prints() {
    const Scratch scratch;
    scratch.write("k.ptx",
                  ptx_header + expand(".global .b8 text[] = {`120, `10, 0};\n", 1000) +
                      ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);\n"
                      ".entry k() { .reg .b64 %f; .param .b64 f, a; .param .b32 r;\n"
                      "cvta.global.u64 %f, text; st.param.b64 [f], %f; st.param.b64 [a], 0;\n"
                      "call (r), vprintf, (f, a); }");
    const fs::path file = scratch.write("e.toml", "source = 'k.ptx'\nblock = 1024\ngrid = 8");
    const Captured ran = capped(
        {"run", file, "--once", "--json", "--device", "cpu", "--threads", "2", "--timeout", "250"});
    QVERIFY2(ran.exit.succeeded(), ran.errors.substr(0, 500).c_str());
    const std::string printed = nlohmann::json::parse(ran.output).at("printed");
    QCOMPARE(printed.size() >> 10, 1024U);
  }
};

QTEST_GUILESS_MAIN(LimitsTest)
#include "limits_test.moc"
