#include "core/backend/cuda/toolkit.h"
#include "core/language/ptx/launch_rules.h"
#include "core/language/ptx/ptx_program.h"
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
  void cleanup() { qunsetenv("WATTLAB_CUDA_TOOLS"); }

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
    VERIFY_OK(kernel->bind({}));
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

  void runs_old_ptx_data() {
    QTest::addColumn<QString>("module");
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("right");
    const QString entry = "\n.entry k(.param .u64 out) {";
    const QString oldest = ".version 1.2\n.target sm_10\n.entry k { .param .u64 out;";
    QTest::newRow("mad") << ".version 3.1\n.target sm_20" + entry << "mad.f32 %f, 2.0, 3.0, 1.0;"
                         << "7";
    QTest::newRow("parameters in the body") << oldest << "div.f32 %f, 6.0, 2.0;" << "3";
    QTest::newRow("sqrt") << oldest << "sqrt.f32 %f, 16.0;" << "4";
    QTest::newRow("16-bit sizes") << oldest << "mov.u16 %h, %ntid.x; cvt.rn.f32.u16 %f, %h;" << "1";
    const QString subnormal = "mul.f32 %f, 0f00400000, 0f7F000000;";
    QTest::newRow("sm_13 flushes") << ".version 1.4\n.target sm_13" + entry << subnormal << "0";
    QTest::newRow("sm_20 does not") << ".version 2.3\n.target sm_20" + entry << subnormal << "1";
    QTest::newRow("registers of the module")
        << ".version 1.4\n.target sm_13\n.reg .f32 %a<2>;" + entry
        << "mov.f32 %a1, 5.0; mov.f32 %f, %a1;" << "5";
  }
  void runs_old_ptx() {
    QFETCH(QString, module);
    QFETCH(QString, body);
    QFETCH(QString, right);
    const Scratch scratch;
    scratch.write("k.ptx", (module + ".reg .u64 %p; .reg .f32 %f; .reg .u16 %h;\n" + body +
                            "\nld.param.u64 %p, [out]; st.global.f32 [%p], %f; exit; }\n")
                               .toStdString());
    const fs::path toml = scratch.write(
        "k.toml", fmt::format("source = 'k.ptx'\n"
                              "arg = [{{ type = 'f32', shape = [1], fill = 9, expect = {} }}]\n",
                              right.toStdString()));
    const Captured ran = testing::wattlab({"run", toml, "--device", "cpu", "--once"});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
    VERIFY_FAILS(program_of(".entry k() { .reg .f32 %f; mad.f32 %f, 1.0, 1.0, 1.0; }"),
                 "also needs one of .rn");
  }

  void a_suggested_experiment_runs_data() {
    QTest::addColumn<QString>("rule");
    QTest::addColumn<QString>("body");
    const QString store = "mad.wide.u32 %p, %i, 4, %p; st.global.u32 [%p], %i;";
    for (const char* rule : {"", ".reqntid 128", ".reqntid 1024", ".reqntid 8, 4, 3", ".maxntid 48",
                             ".reqnctapercluster 8", ".reqntid 96 .reqnctapercluster 2, 2"}) {
      QTest::newRow(*rule == '\0' ? "plain" : rule) << rule << store;
    }
    QTest::newRow("vectors")
        << "" << "mad.wide.u32 %p, %i, 16, %p; st.global.v4.u32 [%p], {%i, %i, %i, %i};";
    QTest::newRow("dynamic shared memory")
        << "" << "mov.u32 %t, tile; st.shared.u32 [%t+64], %i;" + store;
    QTest::newRow("a matrix")
        << "" << "mov.u32 %t, %tid.y; ld.param.u32 %n, [n]; mad.lo.u32 %i, %i, %n, %t;" + store;
  }
  void a_suggested_experiment_runs() {
    QFETCH(QString, rule);
    QFETCH(QString, body);
    const Scratch scratch;
    const fs::path source =
        scratch.write("k.ptx", fmt::format(R"(.version 8.0
.target sm_90
.address_size 64
.extern .shared .align 4 .b8 tile[];
.entry k(.param .u64 out, .param .u32 n) {} {{
.reg .u64 %p; .reg .u32 %i, %n, %t;
ld.param.u64 %p, [out];
mov.u32 %i, %ctaid.x; mov.u32 %n, %ntid.x; mov.u32 %t, %tid.x; mad.lo.u32 %i, %i, %n, %t;
{}
}})",
                                           rule.toStdString(), body.toStdString()));
    const std::string said = testing::wattlab({"run", source, "--device", "cpu"}).errors;
    VERIFY_CONTAINS(std::string_view{said}, "\nsource = ");
    const fs::path toml = scratch.write("s.toml", said.substr(said.find("\nsource = ")));
    const Captured ran =
        testing::wattlab({"run", toml, "--device", "cpu", "--once", "--no-sanitize"});
    QVERIFY2(ran.exit.succeeded(), (said + ran.output + ran.errors).c_str());
  }

  void a_suggested_experiment_has_tensor_maps() {
    const Scratch scratch;
    const fs::path source = scratch.write("k.ptx", R"(.version 8.0 .target sm_90 .address_size 64
        .entry k(.param .align 64 .b8 map[128], .param .align 4 .b8 other[128]) {
          .shared .align 128 .b8 tile[8192]; .shared .b64 bar; .reg .b64 %m; .reg .pred %p;
          .reg .b32 %t; mov.u32 %t, %tid.x; setp.ne.u32 %p, %t, 0; @%p exit;
          cvta.param.u64 %m, map; mbarrier.init.shared.b64 [bar], 1;
          mbarrier.arrive.expect_tx.shared.b64 _, [bar], 8192;
          cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes
            [tile], [%m, {0, 0, 0}], [bar];
          again: mbarrier.try_wait.parity.shared.b64 %p, [bar], 0; @!%p bra again; })");
    const std::string said = testing::wattlab({"run", source, "--device", "cpu"}).errors;
    VERIFY_CONTAINS(std::string_view{said}, R"({ of = "map_tensor", box = [1, 64, 64] })");
    VERIFY_CONTAINS(std::string_view{said}, "name = \"other\"\nbytes = ");
    const fs::path toml = scratch.write("s.toml", said.substr(said.find("\nsource = ")));
    const Captured ran = testing::wattlab({"run", toml, "--device", "cpu", "--once"});
    QVERIFY2(ran.exit.succeeded(), (said + ran.errors).c_str());
  }

  void a_fault_in_an_inlined_helper_names_the_kernels_line() {
    const Scratch scratch;
    scratch.write("k.cu", std::string(20, '\n'));
    const fs::path source = scratch.write("k.ptx", R"(.version 8.0 .target sm_90 .address_size 64
        .file 1 "k.cu"
        .entry k() {
          .loc 1 12 3
          .loc 1 7 3, function_name $L, inlined_at 1 12 3
          .loc 1 2 3, function_name $L, inlined_at 1 7 3
          trap; })");
    const std::string said = testing::wattlab({"run", source, "--device", "cpu"}).errors;
    VERIFY_CONTAINS(std::string_view{said}, "k.cu:2:3: error:");
    VERIFY_CONTAINS(std::string_view{said}, "k.cu:12)");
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
