#include <nlohmann/json.hpp>
#include <thread>

#include "core/backend/cuda/cuda_backend.h"
#include "core/backend/cuda/driver.h"
#include "core/backend/cuda/resources.h"
#include "core/backend/cuda/toolkit.h"
#include "core/language/ptx/ptx_program.h"
#include "tests/core/backend/cuda/stand_in.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

const std::string header = ".version 7.0\n.target sm_75\n.address_size 64\n";
const std::string counting = header + ".global .u32 counter = 5;\n.entry count() { ret; }\n";

/// A module on a stand-in GPU.
struct Loaded {
  std::unique_ptr<Backend> backend;
  std::unique_ptr<LoadedModule> module;
};

Result<std::unique_ptr<LoadedModule>> load_on(Backend& backend, const std::string& text) {
  return TRY(lab::PtxProgram::create({.ptx = {"k.ptx", text}}, lab::Purpose::run))
      .load(backend, {});
}

Result<Loaded> load(const std::string& text, std::string_view device = "cuda:0") {
  Loaded loaded{TRY(cuda::open_backend(device))};
  loaded.module = TRY(load_on(*loaded.backend, text));
  return loaded;
}

std::uint32_t counter_of(LoadedModule& module) {
  std::uint32_t value = 0;
  const std::uint64_t address = module.find_variable("counter").value().address;
  if (!module.read(address, std::as_writable_bytes(std::span(&value, 1)))) return 0;
  return value;
}

int count_in_stand_in(const char* counter) {
  const Library library = Library::open("WATTLAB_NO_OVERRIDE", {stand_in("cuda").string()}).value();
  return library.find<int()>(counter)();
}

std::vector<std::byte> bytes_of(std::uint64_t word) {
  const auto bytes = std::as_bytes(std::span(&word, 1));
  return {bytes.begin(), bytes.end()};
}

double fact(const Report& report, std::string_view key) {
  const auto found = std::ranges::find(report.facts, key, &Fact::key);
  return found == report.facts.end() ? -1 : found->value;
}

}  // namespace

class CudaTest : public QObject {
  Q_OBJECT

 private slots:
  void init() {
    qputenv("WATTLAB_CUDA_LIBRARY", stand_in("cuda").c_str());
    for (const char* name : {"STAND_IN_CUDA_VERSION", "STAND_IN_CUDA_HIDDEN",
                             "STAND_IN_CUDA_GRAPHS", "WATTLAB_CUDA_TOOLS"}) {
      qunsetenv(name);
    }
  }

  void cleanup() { QCOMPARE(count_in_stand_in("stand_in_leaks"), 0); }

  void lists_each_gpu() {
    const auto devices = cuda::find_devices();
    QCOMPARE(devices.size(), 2U);
    QCOMPARE(devices[1].id, "cuda:1");
    QCOMPARE(devices[1].name, "Stand-in Turing");
    QCOMPARE(devices[0].uuid, "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f");
    QCOMPARE(devices[1].uuid, "MIG-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae11");
    VERIFY_FAILS(cuda::open_backend("cuda:2"), "the driver sees 2 GPUs");
  }

  void says_why_there_is_no_gpu() {
    qputenv("STAND_IN_CUDA_HIDDEN", "1");
    VERIFY_CONTAINS(cuda::find_devices().at(0).unavailable_reason, "sees no GPU");
    qputenv("WATTLAB_CUDA_LIBRARY", "/no/such/libcuda.so");
    VERIFY_CONTAINS(cuda::find_devices().at(0).unavailable_reason, "no NVIDIA driver");
    QCOMPARE(cuda::open_backend("cuda:0").error().kind, FailureKind::unavailable);
  }

  void the_toolkits_stub_has_every_symbol() {
    for (const fs::path& folder : cuda::toolkit_folders()) {
      const fs::path stub = folder / "lib64/stubs/libcuda.so";
      if (!fs::exists(stub)) continue;
      qputenv("WATTLAB_CUDA_LIBRARY", stub.c_str());
      VERIFY_FAILS(cuda::Driver::open(), "cannot start the NVIDIA driver");
      return;
    }
    QSKIP("the CUDA toolkit is not here");
  }

  void launches_clusters_of_any_size() {
    const std::string given = counting + ".entry count_blocks() { ret; }\n";
    const Loaded loaded = load(given).value();
    for (const Dim3 cluster : {Dim3{2, 2}, Dim3{8, 2}}) {
      QVERIFY(loaded.module->launch("count_blocks", {.grid = {16, 2}, .cluster = cluster}, {}, 3));
      QCOMPARE(counter_of(*loaded.module), cluster.volume());
    }
    const Loaded declared = load(
                                ".version 8.0 .target sm_90 .address_size 64 .global .u32 counter; "
                                ".entry count_blocks() .reqnctapercluster 16 { ret; }")
                                .value();
    QVERIFY(declared.module->launch("count_blocks", {.grid = {32}}, {}, 1));
    QCOMPARE(counter_of(*declared.module), 16U);
    VERIFY_FAILS(declared.module->prepare("count_blocks", {.grid = {32}, .cluster = Dim3{2}}),
                 "declares clusters of [16, 1, 1]");
  }

  void an_older_gpu_has_no_clusters_or_tensor_maps() {
    const Loaded loaded = load(counting, "cuda:1").value();
    VERIFY_FAILS(loaded.module->prepare("count", {.grid = {2}, .cluster = Dim3{2}}), "need sm_90");
    const Tensor buffer = Tensor::zeros(ElementType::f32, {8}).value();
    VERIFY_FAILS(loaded.module->encode({.box = {4}}, buffer, 0), "need sm_90");
  }

  void a_kernel_that_syncs_its_grid_gets_a_cooperative_launch() {
    const Loaded loaded = load(header +
                               ".func sync() { .reg .b32 %r; mov.u32 %r, %envreg1; ret; }\n"
                               ".entry sync_grid() { call sync; ret; }\n")
                              .value();
    QVERIFY(loaded.module->launch("sync_grid", {{64}, {256}}, {}, 5));
    VERIFY_FAILS(loaded.module->launch("sync_grid", {{6400}, {256}}, {}, 1), "use a smaller grid");
  }

  void the_driver_encodes_a_tensor_map_with_its_rows_first() {
    const Loaded loaded = load(counting).value();
    const Tensor buffer = Tensor::zeros(ElementType::bf16, {3, 20, 128}).value();
    const std::uint64_t address = loaded.module->allocate(buffer.bytes().size(), "a")->address;
    const auto bytes = loaded.module->encode({.box = {1, 8, 32}, .swizzle = 64}, buffer, address);
    cuda::StandInMap map;
    std::memcpy(static_cast<void*>(&map), bytes.value().data(), sizeof map);
    QCOMPARE(map.address, address);
    QCOMPARE(map.sizes, (std::array{128U, 20U, 3U, 0U, 0U}));
    QCOMPARE(map.strides, (std::array{256U, 5120U, 0U, 0U}));
    QCOMPARE(map.box, (std::array{32U, 8U, 1U, 0U, 0U}));
    QCOMPARE(map.type, cuda::MapType::bf16);
    QCOMPARE(map.swizzle, cuda::MapSwizzle::in_64_bytes);
  }

  void the_driver_encodes_an_im2col_map_with_its_width_first() {
    const Loaded loaded = load(counting).value();
    const Tensor buffer = Tensor::zeros(ElementType::f16, {2, 5, 7, 16}).value();
    const std::uint64_t address = loaded.module->allocate(buffer.bytes().size(), "a")->address;
    const auto bytes = loaded.module->encode(
        {.box = {300, 8}, .lower_corner = {-1, -2}, .upper_corner = {0, -3}}, buffer, address);
    cuda::StandInMap map;
    std::memcpy(static_cast<void*>(&map), bytes.value().data(), sizeof map);
    QCOMPARE(map.box[0], 8U);
    QCOMPARE(map.box[1], 300U);
    QCOMPARE(map.lower_corner, (std::array{-2, -1, 0}));
    QCOMPARE(map.upper_corner, (std::array{-3, 0, 0}));
  }

  void several_launches_are_timed_as_one_batch() {
    const Loaded loaded = load(counting + ".entry other() { ret; }\n").value();
    const std::vector<EntryCall> calls{{"count"}, {"other"}, {"count"}};
    QCOMPARE(std::lround(loaded.module->launch_in_turn(calls, 500)->count() * 1e6), 3000);
    QCOMPARE(counter_of(*loaded.module), 1005U);
  }

  void times_a_batch_without_the_cost_of_submitting_it() {
    const Loaded loaded = load(counting).value();
    QCOMPARE(std::lround(loaded.module->launch("count", {}, {}, 1)->count() * 1e6), 6);
    QCOMPARE(std::lround(loaded.module->launch("count", {}, {}, 1000)->count() * 1e6), 2000);
    QCOMPARE(counter_of(*loaded.module), 1006U);
    VERIFY_FAILS(loaded.module->find_variable("other"),
                 "no .global or .const variable named 'other'");
  }

  void launches_plainly_where_graphs_fail() {
    qputenv("STAND_IN_CUDA_GRAPHS", "0");
    const Loaded loaded = load(counting).value();
    VERIFY_OK(loaded.module->launch("count", {}, {}, 10));
    QCOMPARE(counter_of(*loaded.module), 15U);
  }

  void works_from_another_thread_and_beside_another_module() {
    const Loaded loaded = load(counting).value();
    const auto other = load_on(*loaded.backend, counting).value();
    std::thread([&] { loaded.module->launch("count", {}, {}, 3).value(); }).join();
    QCOMPARE(counter_of(*loaded.module), 8U);
    QCOMPARE(counter_of(*other), 5U);
  }

  void passes_a_struct_and_notices_new_arguments() {
    const Loaded loaded =
        load(header + ".entry echo(.param .align 4 .b8 s[12], .param .u64 out) { ret; }").value();
    const DeviceRange out = loaded.module->allocate(12, "out").value();
    const auto address = std::as_bytes(std::span(&out.address, 1));
    std::vector<std::byte> got(12, std::byte{1});
    VERIFY_OK(loaded.module->read(out.address, got));
    QCOMPARE(got, std::vector<std::byte>(12));
    for (const std::byte value : {std::byte{7}, std::byte{9}}) {
      const std::vector<std::byte> fields(12, value);
      VERIFY_OK(loaded.module->launch("echo", {}, {fields, {address.begin(), address.end()}}, 4));
      VERIFY_OK(loaded.module->read(out.address, got));
      QCOMPARE(got, fields);
    }
    VERIFY_FAILS(loaded.module->launch("echo", {}, {got}, 1),
                 "echo takes 2 arguments, but the launch gives 1");
    VERIFY_FAILS(loaded.module->launch("echo", {}, {got, got}, 1), "out takes 8 bytes");
    VERIFY_OK(loaded.module->allocate(0, "empty"));
    VERIFY_FAILS(loaded.module->allocate(std::size_t{2} << 30, "huge"),
                 "2.00 GiB for 'huge': out of memory");
    QVERIFY(!loaded.backend->worn_out());
  }

  void guard_zones_catch_a_write_outside_a_buffer_data() {
    QTest::addColumn<int>("offset");
    QTest::addColumn<QString>("message");
    QTest::newRow("first word") << 0 << "";
    QTest::newRow("last word") << 96 << "";
    QTest::newRow("next word")
        << 100 << "past the end of 'y': at offset 100, and the buffer has 100 bytes";
    QTest::newRow("far on") << 60000 << "past the end of 'y': at offset 60000,";
    QTest::newRow("word before") << -4 << "before the start of 'y': at offset -4,";
  }
  void guard_zones_catch_a_write_outside_a_buffer() {
    QFETCH(int, offset);
    QFETCH(QString, message);
    const Loaded loaded =
        load(header + ".entry copy_word(.param .u64 x, .param .u64 y, .param .s64 at) { ret; }")
            .value();
    const DeviceRange x = loaded.module->allocate(100, "x").value();
    const DeviceRange y = loaded.module->allocate(100, "y").value();
    QCOMPARE(y.address % 256, 0U);
    const auto copy = [&](int at) {
      return loaded.module->launch("copy_word", {},
                                   {bytes_of(x.address), bytes_of(y.address), bytes_of(at)}, 1);
    };
    const auto copied = copy(offset);
    if (message.isEmpty()) {
      VERIFY_OK(copied);
    } else {
      VERIFY_FAILS(copied, "k.ptx:4:8: error: the kernel wrote " + message.toStdString());
      QCOMPARE(copied.error().kind, FailureKind::fault);
    }
    VERIFY_OK(copy(8));
    const int downloads = count_in_stand_in("stand_in_downloads");
    VERIFY_OK(copy(8));
    QCOMPARE(count_in_stand_in("stand_in_downloads"), downloads);
  }

  void restores_a_variable() {
    const auto backend = cuda::open_backend("cuda:0").value();
    auto program = lab::PtxProgram::create({.ptx = {"k.ptx", counting}}, lab::Purpose::run).value();
    const auto kernel = program.compile(*backend, {.launches = {{"count"}}}).value();
    const auto counter = [&] { return kernel->read_variables()->at(0).tensor.bytes()[0]; };
    VERIFY_OK(kernel->launch(3));
    QCOMPARE(counter(), std::byte{8});
    VERIFY_OK(kernel->bind({}));
    QCOMPARE(counter(), std::byte{5});
  }

  void opts_in_to_more_shared_memory_and_reports() {
    const Loaded loaded = load(header + ".entry k() { .shared .b8 tile[1024]; ret; } // π").value();
    VERIFY_OK(loaded.module->launch("k", {.block = {256}, .shared_bytes = 100000}, {}, 1));
    const Report report = loaded.module->report();
    QCOMPARE(fact(report, "registers"), 16);
    QCOMPARE(fact(report, "spill_store_bytes"), 8);
    QCOMPARE(fact(report, "shared_bytes"), 101024);
    QCOMPARE(fact(report, "occupancy_pct"), 25);
    VERIFY_FAILS(loaded.module->prepare("k", {.shared_bytes = 232000}), "gives a block 232448");
  }

  void explains_before_the_launch() {
    VERIFY_FAILS(
        load(header + ".entry k() .maxnreg 128 { ret; }")->module->prepare("k", {.block = {1024}}),
        "k.ptx:4:8: error: a block of 1024 threads is too large: with 128 registers");
    VERIFY_FAILS(load(".version 8.0\n.target sm_90\n", "cuda:1"),
                 "k.ptx:2:9: error: this is for sm_90");
    VERIFY_FAILS(load(header + ".entry k() {\nbrkpt;\n}"), "k.ptx:5: error: No breakpoints");
    qputenv("STAND_IN_CUDA_VERSION", "12080");
    VERIFY_OK(load(".version 8.7\n.target sm_90a\n"));
    VERIFY_FAILS(load(".version 8.8\n.target sm_80\n"), "(CUDA 12.8) reads only up to PTX 8.7");
  }

  void takes_a_fresh_context_after_a_fault() {
    Loaded loaded = load(header + ".entry crash() { ret; }").value();
    const auto crashed = loaded.module->launch("crash", {}, {}, 1);
    VERIFY_FAILS(crashed, "k.ptx:4:8: error: the kernel used an address outside its memory");
    QCOMPARE(crashed.error().kind, FailureKind::fault);
    QVERIFY(loaded.backend->worn_out());
    loaded.module.reset();
    VERIFY_OK(load_on(*loaded.backend, counting).value()->launch("count", {}, {}, 1));
  }

  void works_out_occupancy() {
    QCOMPARE(cuda::occupancy(80, {.registers = 32}, 256, 0), 100);
    QCOMPARE(cuda::occupancy(80, {.registers = 128}, 256, 0), 25);
    QCOMPARE(cuda::occupancy(80, {.registers = 16}, 32, 0), 50);
    QCOMPARE(cuda::occupancy(75, {.registers = 16, .shared_bytes = 20000}, 128, 1000), 37.5);
    QCOMPARE(cuda::occupancy(80, {.registers = 255}, 1024, 0), 0);
    QVERIFY(!cuda::occupancy(999, {}, 32, 0));
  }

  void takes_one_entry_from_the_disassembler() {
    const Scratch tools;
    qputenv("WATTLAB_CUDA_TOOLS", tools.path().c_str());
    QVERIFY(!cuda::disassemble("cubin", "b"));
    fs::permissions(
        tools.write("nvdisasm",
                    "#!/bin/sh\nprintf '//-----\\na:\\n NOP\\n//-----\\nb:\\n EXIT\\n//-----\\n'"),
        fs::perms::owner_all);
    QCOMPARE(cuda::disassemble("cubin", "b"), "b:\n EXIT\n");
  }

  void runs_from_the_command_line() {
    const std::string saxpy = project_file("resources/examples/ptx/saxpy.toml").string();
    const Captured ran = testing::wattlab({"run", saxpy, "--device", "cuda:1", "--once", "--json"});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
    const auto json = nlohmann::json::parse(ran.output);
    QCOMPARE(json["status"], "ok");
    QCOMPARE(json["device"], "cuda:1");
    QCOMPARE(testing::wattlab({"run", saxpy, "--device", "cuda:7"}).exit.code, 4);

    const Scratch scratch;
    const auto run = [&](const std::string& name) {
      scratch.write("k.ptx", header + ".entry " + name + "() { ret; }");
      return testing::wattlab(
          {"run", scratch.write("k.toml", "source = 'k.ptx'\ngrid = [1]\nblock = [1]").string(),
           "--device", "cuda:0", "--once"});
    };
    VERIFY_CONTAINS(run("greet").output, "hello from the card");
    QCOMPARE(run("crash").exit.code, 3);

    scratch.write("k.ptx", header + ".entry echo(.param .u64 word, .param .u64 out) { ret; }");
    const fs::path overrun = scratch.write("k.toml", R"(source = "k.ptx"
      grid = [1]
      block = [1]
      arg = [{name = "word", type = "u64", value = 7}, {name = "out", type = "u32", shape = [1]}])");
    const Captured stopped = testing::wattlab({"run", overrun.string(), "--device", "cuda:0"});
    QCOMPARE(stopped.exit.code, 3);
    VERIFY_CONTAINS(stopped.output + stopped.errors, "past the end of 'out': at offset 4");
  }
};

QTEST_GUILESS_MAIN(CudaTest)
#include "cuda_test.moc"
