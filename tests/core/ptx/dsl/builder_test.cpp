#include "core/ptx/dsl/builder.h"

#include <rapidcheck.h>

#include "core/ptx/check.h"
#include "core/ptx/dsl/device.h"
#include "core/ptx/dsl/stream.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::ptx::dsl;
using ptx::Space;
using ptx::Type;

namespace {

Result<Generated> build(const Fragment& root, bool with_tests = false) {
  return Builder({.with_tests = with_tests}).build(std::array{&root});
}

Result<Generated> build_body(Hook body, std::vector<const Fragment*> deps = {}) {
  return build({.name = "k", .deps = std::move(deps), .body = std::move(body)});
}

/// Memory and a log, with no device behind them.
class RecordingModule : public LoadedModule {
 public:
  Result<DeviceRange> allocate(std::size_t size, std::string_view) override {
    memory.resize(memory.size() + size);
    return DeviceRange{memory.size() - size, size};
  }
  Result<DeviceRange> find_variable(std::string_view name) override {
    log += fmt::format("{} ", name);
    return DeviceRange{0, 8};
  }
  Status write(std::uint64_t address, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, &memory.at(address));
    return {};
  }
  Status read(std::uint64_t address, std::span<std::byte> bytes) override {
    std::copy_n(&memory.at(address), bytes.size(), bytes.begin());
    return {};
  }
  Status prepare(std::string_view, const LaunchShape&) override { return {}; }
  Result<Seconds> launch(std::string_view entry, const LaunchShape&, const ParameterBytes& bytes,
                         int) override {
    log += fmt::format("launch:{} ", entry);
    parameters = bytes;
    return Seconds{};
  }
  Report report() override { return {}; }

  std::vector<std::byte> memory = std::vector<std::byte>(8);
  std::string log;
  ParameterBytes parameters;
};

}  // namespace

class BuilderTest : public QObject {
  Q_OBJECT

 private slots:
  void prints_in_columns() {
    const Fragment scale{.name = "scale",
                         .module_setup =
                             [](Builder& b) {
                               b.mem(Space::constant, Type::f32, "gains", Extent::unsized(),
                                     std::vector<Operand>{1, 0.5});
                             },
                         .body =
                             [](Builder& b) {
                               const Name at = b.reg(Type::u64, "at");
                               const Name null = b.reg(Type::pred, "null");
                               b.op("ld.param.u64", {at, addr(b["p_x"])});
                               b.op("setp.eq.u64", {null, at, 0});
                               b.op("bra", {"done"}, ifp(null));
                               b.block("halve", [&] {
                                 const Name x = b.reg(Type::f32, "x");
                                 b.op("ld.f32", {x, addr(at, 4)});
                                 b.op("mul.f32", {x, x, 0.5});
                               });
                               b.label("done");
                             },
                         .params = {{Type::u64, "p_x"}}};
    const auto module = build(scale);
    VERIFY_OK(module);
    QCOMPARE(module->text, std::string(R"(.version 7.8
.target sm_75
.address_size 64

.const .align 16 .f32 gains[2] = {0f3F800000, 0f3F000000};

.visible .entry scale(
    .param .u64 p_x)
{
       .reg .u64    %at;
       .reg .pred   %null;
       ld.param.u64 %at, [p_x];
       setp.eq.u64  %null, %at, 0;
@%null bra          done;
       { // halve
         .reg .f32    %x;
         ld.f32       %x, [%at+4];
         mul.f32      %x, %x, 0f3F000000;
       }
     done:
       ret;
}
)"));
    QCOMPARE(module->origins.size(), std::size_t(std::ranges::count(module->text, '\n')));
    VERIFY_OK(ptx::parse_and_check({"k.ptx", module->text}));
  }

  void runs_each_hook_once_and_in_order() {
    std::string log;
    const auto part = [&](const std::string& name, std::vector<const Fragment*> deps) {
      const auto note = [&log, name](const char* hook) {
        return [&log, name, hook](Builder&) { log += hook + name + " "; };
      };
      return Fragment{name, {}, std::move(deps), {}, note("m"), note("+"), note("-"), note("f")};
    };
    const Fragment a = part("a", {});
    const Fragment b = part("b", {&a});
    const Fragment c = part("c", {&a});
    const Fragment one{.name = "one", .deps = {&b, &c}, .body = [&](Builder&) { log += "1 "; }};
    const Fragment two{.name = "two", .deps = {&c}, .body = [&](Builder&) { log += "2 "; }};
    VERIFY_OK(Builder().build(std::array{&one, &two}));
    QCOMPARE(log, std::string("ma mb mc +a +b +c 1 -c -b -a +a +c 2 -c -a fa fb fc "));
  }

  void follows_a_chain_of_any_depth() {
    std::vector<Fragment> chain(100'000);
    for (std::size_t i = 1; i < chain.size(); ++i) chain[i].deps = {&chain[i - 1]};
    chain[0].inject["answer"] = 42;
    int seen = 0;
    VERIFY_OK(build_body([&](Builder& b) { seen = std::any_cast<int>(*b.injected("answer")); },
                         {&chain.back()}));
    QCOMPARE(seen, 42);
  }

  void names_a_cycle_and_a_clash() {
    Fragment a{.name = "a", .inject = {{"x", 1}}};
    const Fragment b{.name = "b", .deps = {&a}, .inject = {{"x", 2}}};
    VERIFY_FAILS(build_body([](Builder&) {}, {&b}), "both 'a' and 'b' inject 'x'");
    a.deps = {&b};
    VERIFY_FAILS(build_body([](Builder&) {}, {&b}), "'b' -> 'a' -> 'b'");
  }

  void an_operand_keeps_its_meaning_where_its_name_is_hidden() {
    const auto module = build_body([](Builder& b) {
      const Name outer = b.reg(Type::u32, "x");
      b.block("", [&] {
        b.reg(Type::u32, "x");
        b.op("mov.u32", {b["x"], outer});
      });
      QCOMPARE(b["x"], outer);
    });
    VERIFY_OK(module);
    VERIFY_CONTAINS(module->text, "%x_1, %x;");
  }

  void refuses_a_name_that_is_gone() {
    VERIFY_FAILS(build_body([](Builder& b) {
                   Name kept;
                   b.block("", [&] { kept = b.reg(Type::u32, "x"); });
                   b.op("mov.u32", {kept, 1});
                 }),
                 "'x' is gone");
    VERIFY_FAILS(build_body([](Builder& b) { b.op("mov.u32", {b["y"], 1}); }),
                 "'y' is not declared");
  }

  void allows_ten_passes() {
    const auto settling_in = [](int passes) {
      return build_body([passes](Builder& b) {
        b.comment(fmt::format("pass {}", b.pass()));
        if (b.pass() < passes) b.recompile();
      });
    };
    const auto module = settling_in(10);
    VERIFY_OK(module);
    VERIFY_CONTAINS(module->text, "pass 10");
    QVERIFY(module->text.find("pass 9") == std::string::npos);
    VERIFY_FAILS(settling_in(11), "pass 11");
  }

  void a_stream_fills_holes_and_shares_places() {
    Stream stream("ctl");
    const auto module = build_body(
        [&](Builder& b) {
          const Name base = b.reg(Type::u64, "base");
          const Name byte = b.reg(Type::u8, "byte");
          const Name n = b.reg(Type::s32, "n");
          const Name x = b.reg(Type::f32, "x");
          b.op("mov.s32", {n, stream.size()});
          for (const auto& loads : std::vector<std::vector<StreamLoad>>{
                   {{byte, "7"}}, {{n, "-2"}, {x, "3"}}, {{base, "9"}}, {{n, "3"}}, {{x, "3"}}}) {
            stream.get(b, base, loads);
          }
        },
        {&stream.fragment()});
    VERIFY_OK(module);
    VERIFY_OK(ptx::parse_and_check({"k.ptx", module->text}));
    VERIFY_CONTAINS(module->text, "%n, 32;");

    std::vector<std::byte> bytes;
    const auto evaluate = [](const StreamField& field) -> Result<Number> {
      return std::int64_t{std::stoi(field.expression)};
    };
    VERIFY_OK(stream.pack(evaluate, bytes));
    QCOMPARE(QByteArray(as_chars(bytes).begin(), std::ssize(bytes)).toHex(),
             "07000000"
             "03000000"
             "feffffff"
             "00004040"
             "0900000000000000"
             "0000000000000000");
    VERIFY_OK(stream.pack(evaluate, bytes));
    QCOMPARE(bytes.size(), 64U);
    VERIFY_FAILS(stream.pack([](const StreamField&) -> Result<Number> { return 256.0; }, bytes),
                 "does not fit in .u8");
  }

  void any_stream_is_aligned_and_tight() {
    QVERIFY(rc::check([](const std::vector<unsigned char>& choices) {
      Stream stream("s");
      const auto body = [&](Builder& b) {
        const std::array registers{b.reg(Type::u8, "a"), b.reg(Type::s16, "b"),
                                   b.reg(Type::f32, "c"), b.reg(Type::u64, "d")};
        for (const unsigned choice : choices) {
          const Name& target = registers[choice % 4];
          const std::size_t count = std::size_t{1} << (choice / 4 % 3);
          std::vector<StreamLoad> loads;
          while (loads.size() < count) {
            loads.push_back({target, std::to_string(stream.fields().size() + loads.size())});
          }
          const std::size_t first = stream.fields().size();
          stream.get(b, registers[3], loads);
          const std::size_t size = std::min<std::size_t>(16, count * size_of(target->type));
          RC_ASSERT(stream.fields()[first].offset % size == 0U);
        }
      };
      RC_ASSERT(build_body(body, {&stream.fragment()}).has_value());
      std::vector<int> owners(stream.size_in_bytes());
      for (const StreamField& field : stream.fields()) {
        for (std::size_t i = 0; i < size_of(field.type); ++i) ++owners.at(field.offset + i);
      }
      RC_ASSERT(std::ranges::count_if(owners, [](int count) { return count > 1; }) == 0);
      RC_ASSERT(owners.size() % 16 == 0U);
      RC_ASSERT(std::ranges::count(owners, 0) < 16);
    }));
  }

  void a_test_launches_after_each_device_init() {
    const auto seeding = [](const char* name) {
      return Fragment{.module_setup = [name](Builder& b) { b.mem(Space::global, Type::u64, name); },
                      .device_init = [name](Device& device) -> Status {
                        const Number threads = device.shape()->block.volume();
                        return device.write(TRY(device.variable(name)), std::span(&threads, 1));
                      }};
    };
    const Fragment first = seeding("first");
    Fragment second = seeding("second");
    const Fragment test{
        .name = "t",
        .body = [](Builder&) {},
        .params = {{Type::u64, "p_out"}, {Type::f32, "p_x"}},
        .call = [](Device& device) -> Result<bool> {
          const Buffer out = TRY(device.allocate(Type::u32, 4));
          TRY(device.launch({.block = {7}}, std::vector<LaunchArgument>{out, Number(2.0)}));
          return TRY(device.read(out)).size() == 4;
        }};
    second.deps = {&first};
    second.tests = {&test};
    const Fragment entry{.name = "k", .deps = {&second}, .body = [](Builder&) {}};
    QVERIFY(build(entry)->find_entry("t") == nullptr);

    const auto module = build(entry, true);
    VERIFY_OK(module);
    RecordingModule loaded;
    Device device(*module, *module->find_entry("t"), loaded);
    QCOMPARE(module->find_entry("t")->call(device).value_or(false), true);
    QCOMPARE(loaded.log, std::string("first second launch:t "));
    QCOMPARE(loaded.memory[0], std::byte{7});
    QCOMPARE(as_chars(loaded.parameters[1]), std::string_view("\0\0\0\x40", 4));
    VERIFY_FAILS(device.launch({}, {}), "takes 2 arguments, not 0");
  }
};

QTEST_GUILESS_MAIN(BuilderTest)
#include "builder_test.moc"
