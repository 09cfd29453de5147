#include "core/jit/ptx/load.h"
#include "core/language/ptx/ptx_program.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

class PtxOnCpu final : public Backend {
 public:
  std::string id() const override { return "cpu"; }
  std::string name() const override { return "test"; }
  Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                                 std::shared_ptr<const ptx::Module> module,
                                                 const CompileOptions& options) override {
    return jit::load_ptx(source, std::move(module), options);
  }
};

const std::vector<Argument> arguments{
    {"n", Passing::scalar, tensor_of(ElementType::u32, {}, {1})},
    {"x", Passing::buffer, tensor_of(ElementType::u32, {1}, {10})},
    {"y", Passing::buffer, tensor_of(ElementType::u32, {1}, {20})}};

Result<std::unique_ptr<Kernel>> bound(const std::string& before, const std::string& body,
                                      lab::LaunchHook hook = {}) {
  const std::string text = ".version 8.0 .target sm_80 .address_size 64\n" + before + R"(
      .entry k(.param .u32 n, .param .u64 px, .param .u64 py) {
      .reg .pred p; .reg .b32 a; .reg .b64 x, y, A; ld.param.u64 x, [px]; ld.param.u64 y, [py];)" +
                           body + "}";
  PtxOnCpu backend;
  auto program = TRY(lab::PtxProgram::create(
      {.ptx = {"k.ptx", text}, .before_launch = std::move(hook)}, lab::Purpose::run));
  auto kernel = TRY(program.compile(
      backend,
      {.entry = {.name = "k"}, .arguments = arguments, .launches = {{"k", {}, {0, 1, 2}}}}));
  TRY(kernel->bind(arguments));
  return kernel;
}

/// The first element of each buffer and variable.
QString state_of(Kernel& kernel) {
  std::vector<NamedTensor> all = kernel.read()->buffers;
  std::ranges::copy(kernel.read_variables().value(), std::back_inserter(all));
  std::string state;
  for (const auto& [name, tensor] : all) state += fmt::format(" {}={}", name, values_of(tensor)[0]);
  return QString::fromStdString(state.substr(1));
}

}  // namespace

class ModuleKernelTest : public QObject {
  Q_OBJECT

 private slots:
  void restores_all_or_what_is_named() {
    const auto kernel =
        bound(".global .u32 _ZZ1kE4next = 5; .global .u32 sum; .const .u32 c = 1;", R"(
        red.global.add.u32 [x], 1; st.global.u32 [y], 7; red.global.add.u32 [sum], 2;
        atom.global.add.u32 a, [_ZZ1kE4next], 1; setp.eq.u32 p, a, 0; @p exit;)")
            .value();
    QCOMPARE(state_of(*kernel), "x=10 y=20 next=5 sum=0");
    VERIFY_OK(kernel->launch(2));
    QCOMPARE(state_of(*kernel), "x=12 y=7 next=7 sum=4");
    VERIFY_OK(kernel->restore(arguments, std::vector<std::string>{"y", "next"}));
    QCOMPARE(state_of(*kernel), "x=12 y=20 next=5 sum=4");
    VERIFY_OK(kernel->bind(arguments));
    QCOMPARE(state_of(*kernel), "x=10 y=20 next=5 sum=0");

    QCOMPARE(kernel->dependence_on("x"), Dependence::values);
    QCOMPARE(kernel->dependence_on("y"), Dependence::none);
    QCOMPARE(kernel->dependence_on("next"), Dependence::control);
    QCOMPARE(kernel->dependence_on("sum"), Dependence::values);
    QVERIFY(kernel->report().emulated);
  }

  void what_was_read_outlasts_launches_and_the_kernel() {
    auto kernel = bound("", "red.global.add.u32 [x], 1;").value();
    std::vector<Tensor> seen;
    for (int i = 0; i < 3; ++i) {
      VERIFY_OK(kernel->launch(1));
      seen.push_back(kernel->read()->buffers[0].tensor);
      if (i == 1) VERIFY_OK(kernel->bind(arguments));
    }
    kernel.reset();
    QCOMPARE((std::vector{values_of(seen[0])[0], values_of(seen[1])[0], values_of(seen[2])[0]}),
             (std::vector<double>{11, 12, 11}));
  }

  void restores_a_functions_own_variable() {
    const auto kernel = bound("", ".global .u32 calls; red.global.add.u32 [calls], 1;").value();
    VERIFY_OK(kernel->launch(3));
    QCOMPARE(state_of(*kernel), "x=10 y=20 calls=3");
    VERIFY_OK(kernel->bind(arguments));
    QCOMPARE(state_of(*kernel), "x=10 y=20 calls=0");
  }

  void gives_the_heap_back() {
    const auto kernel = bound(".extern .func (.param .b64 r) malloc(.param .b64 size);", R"(
        .param .b64 size, r; st.param.b64 [size], 16; call (r), malloc, (size);
        ld.param.b64 A, [r]; st.global.u32 [x], A; atom.add.u32 a, [A], 1; st.global.u32 [y], a;)")
                            .value();
    VERIFY_OK(kernel->launch(1));
    const QString first = state_of(*kernel);
    VERIFY_OK(kernel->launch(1));
    QVERIFY(state_of(*kernel) != first);
    VERIFY_OK(kernel->bind(arguments));
    VERIFY_OK(kernel->launch(1));
    QCOMPARE(state_of(*kernel), first);
  }

  void counts_what_the_host_sets_up_as_the_start() {
    int calls = 0;
    const auto hook = [&](LoadedModule& module, std::string_view, const LaunchShape&) -> Status {
      if (calls++ > 0) return {};
      const std::uint64_t counter = TRY(module.allocate(4, "counter")).address;
      TRY(module.write(counter, std::array{std::byte{3}}));
      return module.write(TRY(module.find_variable("at")).address,
                          std::as_bytes(std::span(&counter, 1)));
    };
    const auto kernel = bound(".global .u64 at;", R"(
        ld.global.u64 A, [at]; atom.add.u32 a, [A], -1; setp.eq.u32 p, a, 0; @p exit;)",
                              hook)
                            .value();
    const QString name = "buffer 1 of device_init";
    QVERIFY(state_of(*kernel).endsWith(name + "=3"));
    VERIFY_OK(kernel->launch(3));
    QVERIFY(state_of(*kernel).endsWith(name + "=0"));
    QCOMPARE(calls, 1);
    QCOMPARE(kernel->dependence_on(name.toStdString()), Dependence::control);
    VERIFY_OK(kernel->bind(arguments));
    VERIFY_OK(kernel->launch(1));
    QVERIFY(state_of(*kernel).endsWith(name + "=2"));
    QCOMPARE(calls, 2);
  }
};

QTEST_GUILESS_MAIN(ModuleKernelTest)
#include "module_kernel_test.moc"
