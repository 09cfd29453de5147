#include "core/backend/cuda/toolkit.h"
#include "core/language/cuda_cpp/compile.h"
#include "core/language/cuda_cpp/compilers.h"
#include "core/language/cuda_cpp/names.h"
#include "core/language/ptx/launch_rules.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

const std::string header = ".version 7.0\n.target sm_75\n.address_size 64\n";

Result<PtxProgram> program_of(const std::string& text, Purpose purpose = Purpose::run) {
  return PtxProgram::create({.ptx = {"k.ptx", header + text}}, purpose);
}

/// Faults on line 5 when launched twice at once, and profiles lines 5 to 7.
class ScriptedModule final : public LoadedModule {
 public:
  Result<DeviceRange> allocate(std::size_t size, std::string_view) override {
    return DeviceRange{256, size};
  }
  Result<DeviceRange> find_variable(std::string_view) override { return fail("none"); }
  Status write(std::uint64_t, std::span<const std::byte>) override { return {}; }
  Status read(std::uint64_t, std::span<std::byte>) override { return {}; }
  Status prepare(std::string_view, const LaunchShape&) override { return {}; }
  Result<Seconds> launch(std::string_view, const LaunchShape&, const ParameterBytes&,
                         int count) override {
    if (count == 1) return Seconds(1);
    return failed(FailureKind::fault, {"k.ptx", {5, 1}}, "it broke");
  }
  Report report() override {
    return {.profile = {{.line = 5, .executions = 1, .lane_addresses = {0}},
                        {.line = 6, .executions = 2, .bank_conflicts = 3, .lane_addresses = {4}},
                        {.line = 7, .executions = 4}}};
  }
};

class ScriptedBackend final : public Backend {
 public:
  std::string id() const override { return "cpu"; }
  std::string name() const override { return "scripted"; }
  Result<std::unique_ptr<LoadedModule>> load_ptx(const Source&, std::shared_ptr<const ptx::Module>,
                                                 const CompileOptions&) override {
    return std::make_unique<ScriptedModule>();
  }
};

}  // namespace

class PtxFrontEndTest : public QObject {
  Q_OBJECT

 private slots:
  void cleanup() {
    qunsetenv("WATTLAB_NVRTC_LIBRARY");
    qunsetenv("WATTLAB_CUDA_TOOLS");
  }

  void tells_pointers_by_their_use() {
    auto program =
        program_of(R"(.entry k(.param .u64 a, .param .u64 b, .param .u64 .ptr c, .param .u64 n,
                                          .param .u64 d, .param .f32 e, .param .b8 s[24]) {
      .reg .b64 p, q, i; .reg .b32 r;
      ld.param.u64 p, [a]; cvta.to.global.u64 p, p;
      ld.param.u64 p, [n]; shl.b64 i, p, 2;
      ld.param.u64 p, [b]; add.u64 q, i, p; ld.global.b32 r, [q+4];
      ld.param.u64 q, [d]; add.u64 q, q, p; st.global.b32 [q], r;
    })");
    VERIFY_OK(program);
    std::vector<Passing> passings;
    const Signature entry = program->describe().entries.at(0);
    passings.reserve(entry.parameters.size());
    for (const Parameter& parameter : entry.parameters) passings.push_back(parameter.passing);
    using enum Passing;
    QCOMPARE(passings, (std::vector{buffer, buffer, buffer, scalar_or_buffer, scalar_or_buffer,
                                    scalar, bytes}));
    QCOMPARE(entry.parameters[5].type, ElementType::f32);
    QCOMPARE(entry.parameters[6].shape, Shape{24});
  }

  void explains_a_bad_launch_shape() {
    const PtxProgram program = program_of(
                                   ".entry a() { ret; }\n.entry b() .reqntid 8, 4 { ret; }\n.entry "
                                   "c() .maxntid 64 { ret; }")
                                   .value();
    const auto check = [&](std::string_view entry, Dim3 grid, Dim3 block) {
      return check_shape(program.module(), entry, {grid, block});
    };
    VERIFY_OK(check("a", {2147483647, 65535}, {16, 16, 4}));
    VERIFY_FAILS(check("a", {}, {64, 32}),
                 "k.ptx:4:8: error: the block [64, 32, 1] is too large: it has 2048");
    VERIFY_FAILS(check("a", {}, {1, 1, 65}), "at most [1024, 1024, 64]");
    VERIFY_FAILS(check("a", {1, 65536}, {}), "the grid [1, 65536, 1] is too large");
    VERIFY_FAILS(check("a", {0}, {}), "is empty");
    VERIFY_OK(check("b", {}, {8, 4}));
    VERIFY_FAILS(check("b", {}, {32}), "k.ptx:5:12: error: .reqntid requires the block [8, 4, 1]");
    VERIFY_OK(check("c", {}, {8, 8}));
    VERIFY_FAILS(check("c", {}, {65}), ".maxntid allows 64");
    VERIFY_FAILS(check("d", {}, {}), "no entry named 'd'");
  }

  void places_everything_in_the_users_source() {
    const LineMap lines{"k.lua", {{}, {}, {}, {10, 0}, {11, 0}, {11, 0}, {}}};
    VERIFY_FAILS(
        PtxProgram::create({{"k.ptx", header + ".entry k() {\nfrob;\n}"}, lines}, Purpose::run),
        "k.lua:11: error: unknown instruction 'frob'");
    int hooked = 0;
    const auto hook = [&hooked](LoadedModule&, std::string_view, const LaunchShape&) {
      ++hooked;
      return Status();
    };
    PtxProgram program =
        PtxProgram::create({{"k.ptx", header + ".entry k() {\nret;\nret;\n}"}, lines, hook},
                           Purpose::run)
            .value();
    const Signature entry = program.describe().entries.at(0);
    QCOMPARE(to_string(entry.location), "k.lua:10");
    ScriptedBackend backend;
    const auto kernel =
        program.compile(backend, {.entry = entry, .launches = {{entry.name}}}).value();
    VERIFY_OK(kernel->launch(1));
    VERIFY_FAILS(kernel->launch(2), "k.lua:11: error: it broke (PTX line 5)");
    QCOMPARE(hooked, 2);
    const auto profile = kernel->report().profile;
    QCOMPARE(profile.size(), 1U);
    QVERIFY(profile[0].line == 11 && profile[0].executions == 3 &&
            profile[0].lane_addresses.at(0) == 4);
  }

  void check_has_figures_only_where_ptxas_is() {
    if (!cuda::find_tool("ptxas")) QSKIP("ptxas is not here");
    const std::string text = read_source(project_file("resources/examples/ptx/reduce.ptx"))->text;
    PtxProgram program = PtxProgram::create({.ptx = {"k.ptx", text}}, Purpose::check).value();
    std::map<std::string, double> facts;
    for (const Fact& fact : program.describe().report.facts) facts[fact.key] = fact.value;
    QVERIFY(facts.at("registers") > 0);
    QCOMPARE(facts.at("shared_bytes"), 1024);
    QCOMPARE(facts.at("spill_store_bytes"), 0);
    QCOMPARE(facts.at("occupancy_pct"), 100);
    qputenv("WATTLAB_CUDA_TOOLS", "/no/such/folder");
    QVERIFY(program.describe().report.facts.empty());
  }

  void reads_the_logs_of_compilers() {
    const Diagnostics found = read_compiler_log(
        "my_k.cu(3): warning #177-D: variable \"a\" was declared but never referenced\n"
        "    int a;\n"
        "        ^\n"
        "/x: y/h.h:7:10: fatal error: no.h: No such file\n"
        "1 error detected\n",
        {"dir/my k.cu", ""});
    QCOMPARE(found.size(), 2U);
    VERIFY_CONTAINS(to_string(found[0]), "dir/my k.cu:3:7: warning: variable");
    QCOMPARE(to_string(found[1]), "/x: y/h.h:7:10: error: no.h: No such file");
  }

  void gives_kernels_their_plain_names() {
    QCOMPARE(plain_name("_Z5saxpyifPKfPf"), "saxpy");
    QCOMPARE(plain_name("_ZN2ns3sumIfEEvPT_"), "ns::sum<float>");
    QCOMPARE(plain_name("plain"), "plain");
  }

  void compiles_cuda_cpp_data() {
    QTest::addColumn<QString>("disabled");
    QTest::newRow("NVRTC") << "WATTLAB_CUDA_TOOLS";
    QTest::newRow("nvcc") << "WATTLAB_NVRTC_LIBRARY";
  }
  void compiles_cuda_cpp() {
    QFETCH(QString, disabled);
    qputenv(qPrintable(disabled), "/no/such/file");
    const Scratch scratch;
    scratch.write("a $b/twice.h", "__device__ inline float twice(float x) { return x * x; }\n");
    const Source source{
        scratch.path("a $b/my k.cu").string(),
        "#include \"twice.h\"\n#include <stdint.h>\n"
        "__global__ void k(const float* __restrict__ in, uint64_t n, float* out) {\n"
        "  const float x = in[n];\n"
        "  *out = twice(x);\n}\n"};
    const auto compiled = compile_cuda_cpp(source);
    if (!compiled && compiled.error().kind == FailureKind::unavailable)
      QSKIP("this compiler is not here");
    VERIFY_OK(compiled);
    VERIFY_CONTAINS(compiled->compiler, QTest::currentDataTag());
    const auto origin = [&](std::string_view part) {
      const std::string_view before =
          std::string_view(compiled->ptx.text).substr(0, compiled->ptx.text.find(part));
      return compiled->lines.origin_of(static_cast<int>(std::ranges::count(before, '\n')) + 1).line;
    };
    QCOMPARE(origin(".entry"), 3);
    QCOMPARE(origin("ld.global"), 4);
    QCOMPARE(origin("mul.f32"), 5);

    ScriptedBackend backend;
    const auto program = open_cuda_cpp({source}, backend).value();
    const Signature entry = program->describe().entries.at(0);
    QCOMPARE(entry.name, "k");
    QCOMPARE(entry.parameters.at(0).name, "in");
    QCOMPARE(entry.parameters.at(0).type, ElementType::f32);
    QCOMPARE(entry.parameters.at(1).passing, Passing::scalar);
    VERIFY_OK(program->compile(backend, {.entry = entry}));
    VERIFY_FAILS(compile_cuda_cpp({"k.cu", "__global__ void k() {\n  oops();\n}\n"}),
                 "k.cu:2:3: error: identifier \"oops\" is undefined");
  }

  void says_what_cuda_cpp_needs() {
    qputenv("WATTLAB_NVRTC_LIBRARY", "/no/such/file");
    qputenv("WATTLAB_CUDA_TOOLS", "/no/such/folder");
    VERIFY_FAILS(compile_cuda_cpp({"k.cu", ""}), "needs NVRTC or nvcc");
  }

  void the_examples_are_right_data() {
    QTest::addColumn<bool>("needs_toolkit");
    QTest::newRow("saxpy") << false;
    QTest::newRow("reduce") << false;
    QTest::newRow("warp_scan") << true;
  }
  void the_examples_are_right() {
    QFETCH(bool, needs_toolkit);
    const fs::path example =
        project_file("resources/examples/ptx") / (std::string(QTest::currentDataTag()) + ".toml");
    const Captured ran = testing::wattlab({"run", example.string(), "--device", "cpu", "--once"});
    if (needs_toolkit && ran.exit.code == 4) QSKIP("the CUDA toolkit is not here");
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
  }
};

QTEST_GUILESS_MAIN(PtxFrontEndTest)
#include "front_end_test.moc"
