#include <nlohmann/json.hpp>
#include <random>

#include "core/telemetry/apple/apple.h"
#include "core/telemetry/nvidia/averaging.h"
#include "core/telemetry/nvidia/nvidia.h"
#include "core/telemetry/nvidia/shared_page.h"
#include "core/telemetry/sampler.h"
#include "tests/core/telemetry/replayed_driver.h"
#include "tests/core/telemetry/sensing.h"

using namespace wattlab;
using namespace wattlab::telemetry;
using namespace wattlab::testing;

namespace {

/// Utilization, power limit, temperature, averaged power and instant power.
using Offsets = std::array<int, 5>;
constexpr Offsets measured_580{1976, 2280, 2296, 2424, 2448};
constexpr std::uint64_t some_stamp = 1'798'000'000'000'000'000;

void put_words(std::span<std::byte> page, int offset, std::initializer_list<std::uint64_t> words) {
  std::memcpy(&page[offset], words.begin(), words.size() * 8);
}

void write_page(std::span<std::byte> page, const Offsets& at, std::uint64_t stamp = some_stamp) {
  put_words(page, 16, {0xFF00'0000'0000'0002, 80ULL << 30, 60ULL << 30});
  put_words(page, 72, {stamp, 1980 | 3201ULL << 32, 3201});
  put_words(page, at[0], {stamp + 1000, 98});
  put_words(page, at[1], {stamp + 2000, 700'000 | 650'000ULL << 32});
  put_words(page, at[2], {stamp + 3000, 50 * 256 + 128});
  put_words(page, at[3], {stamp + 4000, 600'000, 211'805});
  put_words(page, at[4], {stamp + 5000, 640'500});
}

Sample read_page(nvidia::SharedPage& page, double second) {
  Sample sample;
  page.read(at_second(second), sample);
  return sample;
}

std::string ids_of(const std::vector<FoundDevice>& devices) {
  std::string ids;
  for (const FoundDevice& device : devices) ids += (ids.empty() ? "" : " ") + device.info.id;
  return ids;
}

}  // namespace

class VendorSensorsTest : public QObject {
  Q_OBJECT

  Sysroot root_;
  Library nvml_;
  Library apple_;

  std::vector<FoundDevice> gpus(const char* kinds, const Sysroot& root) {
    nvml_.find<void(const char*)>("set_gpus")(kinds);
    return discover_nvidia(root.machine()).value();
  }
  void set_quirk(const char* quirk) { apple_.find<void(const char*)>("set_quirk")(quirk); }
  void set_time(double second) { apple_.find<void(double)>("set_time")(second); }

 private slots:
  void initTestCase() {
    qputenv("WATTLAB_NVML_LIBRARY", stand_in("nvml").c_str());
    qputenv("WATTLAB_CUDA_LIBRARY", stand_in("nvml").c_str());
    qputenv("WATTLAB_APPLE_SENSORS_LIBRARY", stand_in("apple_sensors").c_str());
    nvml_ = Library::open("WATTLAB_NVML_LIBRARY", {}).value();
    apple_ = Library::open("WATTLAB_APPLE_SENSORS_LIBRARY", {}).value();
  }
  void init() {
    qunsetenv("CUDA_VISIBLE_DEVICES");
    set_quirk("");
    set_time(-1);
  }
  void cleanup() {
    QTRY_COMPARE(nvml_.find<int()>("open_sessions")(), 0);
    QTRY_COMPARE(apple_.find<int()>("unreleased")(), 0);
  }

  void nvml_gives_every_reading() {
    const auto found = gpus("steady", root_);
    QCOMPARE(ids_of(found), "cuda:0");
    const Sample sample = read_at(*found[0].sensor, 0);
    QCOMPARE(value(sample, Metric::power), 400);
    QCOMPARE(value(sample, Metric::average_power), 350);
    QCOMPARE(value(sample, Metric::power_limit), 700);
    QCOMPARE(value(sample, Metric::utilization), 50);
    QCOMPARE(value(sample, Metric::memory_used), 40 * 0x1p30);
    QCOMPARE(value(sample, Metric::temperature), 60);
    QCOMPARE(value(sample, Metric::clock), 1490);
    QCOMPARE(value(sample, Metric::memory_clock), 3201);
    QCOMPARE(value(sample, Metric::throttle), 0);
    QCOMPARE(value(sample, Metric::energy), -1);
    const Sample slow = read_at(*found[0].slow_sensor, 0);
    QCOMPARE(value(slow, Metric::pcie_receive), 2000 * 1024);
    QCOMPARE(value(slow, Metric::fan), 30);
    QCOMPARE(slow.temperatures.at(1).name, "Memory");
    QCOMPARE(slow.temperatures.at(1).celsius, 66);
    QVERIFY(slow.reading[Metric::energy]);
    QVERIFY(slow.processes == std::vector{ProcessUse({4000, "", 3ULL << 30, Percent(50)})});
  }

  void a_gpu_that_refuses_some_readings_shows_the_rest() {
    const auto found = gpus("mig,hidden,unified,old", root_);
    QCOMPARE(found.size(), 3);
    const Sample mig = read_at(*found[0].sensor, 0);
    VERIFY_CONTAINS(reason(mig, Metric::utilization), "MIG mode");
    QCOMPARE(value(mig, Metric::power), 400);
    QVERIFY(!read_at(*found[0].slow_sensor, 0).processes);
    const ProbeInfo instance = found[0].open_probe(found[0].info).value()->info();
    QVERIFY(instance.is_partitioned && instance.hides_processes);
    const Sample unified = read_at(*found[1].sensor, 0);
    VERIFY_CONTAINS(reason(unified, Metric::memory_used), "share the host's");
    QCOMPARE(value(unified, Metric::utilization), 50);
    QVERIFY(!read_at(*found[1].slow_sensor, 0).processes->at(0).memory_bytes);
    const Sample old = read_at(*found[2].sensor, 0);
    QCOMPARE(value(old, Metric::power), 350);
    QCOMPARE(format_value(Metric::throttle, value(old, Metric::throttle)), "temperature");
  }

  void a_module_s_counter_is_not_the_gpu_s() {
    const auto found = gpus("gh200", root_);
    const auto probe = found[0].open_probe(found[0].info).value();
    QVERIFY(!probe->info().has_energy);
    QCOMPARE(probe->power()->value, 400);
    QCOMPARE(value(read_at(*found[0].slow_sensor, 0), Metric::energy), -1);
  }

  void only_newer_gpus_average_their_power() {
    const auto found = gpus("a100,old,steady", root_);
    QVERIFY(found[0].open_probe(found[0].info).value()->info().power_lag < Seconds(0.2));
    QCOMPARE(found[0].info.power_window.count(), 0.0);
    QCOMPARE(found[1].info.power_window.count(), 1.0);
    QCOMPARE(found[2].info.power_window.count(), 0.0);
    for (const char* name : {"NVIDIA A30", "Tesla V100-SXM2-16GB", "NVIDIA GeForce RTX 2080 Ti"}) {
      QVERIFY2(!nvidia::averages_power(name), name);
    }
    for (const char* name : {"NVIDIA A10", "NVIDIA RTX A1000", "NVIDIA RTX 2000 Ada Generation"}) {
      QVERIFY2(nvidia::averages_power(name), name);
    }
  }

  void a_container_s_processes_have_the_host_s_ids() {
    const Sysroot root;
    root.fill("proc", {{"4000/comm", "bash"}, {"4001/comm", "trainer"}});
    const auto found = gpus("steady,crowded", root);
    const auto others = [&](int gpu) {
      return found[gpu].open_probe(found[gpu].info).value()->other_processes();
    };
    QCOMPARE(others(0).at(0).name, "bash");
    for (const auto& [link, target] : {std::pair("proc/self/ns/pid", "pid:[4026532711]"),
                                       {"proc/4001/fd/7", "/dev/nvidiactl"}}) {
      fs::create_directories(root.path(link).parent_path());
      fs::create_symlink(target, root.path(link));
    }
    QVERIFY(others(0).empty());
    QCOMPARE(others(1).size(), 299);
    QCOMPARE(others(1).at(0).name, "trainer");
    const auto listed = read_at(*found[1].slow_sensor, 0).processes.value();
    QCOMPARE(listed.at(0).name, "");
    QCOMPARE(listed.back().pid, 4299);
  }

  void a_jetson_is_read_through_its_rails() {
    const Sysroot root;
    root.write("proc/device-tree/model", std::string("NVIDIA Jetson AGX Orin") + '\0');
    root.fill("sys/class/hwmon/hwmon1", {{"name", "ina3221"},
                                         {"in1_label", "VDD_GPU_SOC"},
                                         {"in1_input", "19000"},
                                         {"curr1_input", "500"},
                                         {"in2_label", "VDD_CPU_CV"},
                                         {"in2_input", "19000"},
                                         {"curr2_input", "100"}});
    root.fill("sys/class/devfreq/17000000.gpu",
              {{"cur_freq", "1300500000"}, {"device/load", "875"}});
    root.fill("sys/class/thermal/thermal_zone1", {{"type", "gpu-thermal"}, {"temp", "51500"}});
    const auto found = gpus("steady", root);
    QCOMPARE(ids_of(found), "cuda:0");
    QCOMPARE(found[0].info.name, "NVIDIA Jetson AGX Orin");
    const Sample sample = read_at(*found[0].sensor, 0);
    QCOMPARE(value(sample, Metric::power), 9.5);
    QCOMPARE(value(sample, Metric::utilization), 87.5);
    QCOMPARE(value(sample, Metric::clock), 1300.5);
    QCOMPARE(value(sample, Metric::temperature), 51.5);
    QCOMPARE(open_energy_probe("cuda:0", root.path()).value()->power()->value, 9.5);
  }

  void a_thor_s_rail_gives_the_power_that_nvml_lacks() {
    const Sysroot root;
    root.write("sys/bus/pci/drivers/nvidia/0000:01:00.0/power/runtime_status", "active");
    root.fill("sys/class/hwmon/hwmon1", {{"name", "ina3221"},
                                         {"in1_label", "VDD_GPU"},
                                         {"in1_input", "20000"},
                                         {"curr1_input", "2000"}});
    const auto found = gpus("thor", root);
    QCOMPARE(found.at(0).info.name, "NVIDIA Thor");
    QCOMPARE(value(read_at(*found[0].sensor, 0), Metric::power), 40);
    QVERIFY(value(read_at(*found[0].slow_sensor, 0), Metric::memory_total) > 0);
    QCOMPARE(found[0].open_probe(found[0].info).value()->power()->value, 40);
    QCOMPARE(gpus("steady", root).at(0).info.source, "NVML");
  }

  void ids_follow_cuda_by_uuid() {
    QCOMPARE(ids_of(gpus("steady,steady,steady", root_)), "cuda:2 cuda:1 cuda:0");
    qputenv("CUDA_VISIBLE_DEVICES", "1");
    QCOMPARE(ids_of(gpus("steady,steady,steady", root_)), "nvidia:0 cuda:0 nvidia:2");
    qputenv("CUDA_VISIBLE_DEVICES", ",");
    QCOMPARE(ids_of(gpus("steady", root_)), "nvidia:0");
  }

  void a_probe_is_opened_by_uuid() {
    gpus("old,steady", root_);
    const auto probe = open_energy_probe("GPU-ab000000-0000-0000-0000-000000000001", root_.path());
    VERIFY_OK(probe);
    QCOMPARE((*probe)->info().device.id, "cuda:0");
    QCOMPARE((*probe)->power()->value, 400);
    QCOMPARE((*probe)->energy()->value, 0);
    QTRY_VERIFY((*probe)->energy()->value >= 4);
    const auto old = open_energy_probe("cuda:1", root_.path());
    QVERIFY(!(*old)->info().has_energy && (*old)->info().power_lag > Seconds(1));
    QVERIFY((*old)->throttle().any());
    VERIFY_FAILS(open_energy_probe("GPU-other", root_.path()), "no sensor belongs to GPU-other");
    nvml_.find<void(const char*)>("set_gpus")("");
    VERIFY_FAILS(open_energy_probe("cuda:0", root_.path()), "modprobe nvidia");
  }

  void a_sleeping_gpu_is_not_touched_until_it_wakes() {
    const Sysroot root;
    const fs::path pci = "sys/bus/pci/drivers/nvidia";
    root.fill(pci, {{"0000:01:00.0/power/runtime_status", "suspended"},
                    {"0000:02:00.0/power/runtime_status", "active"}});
    nvml_.find<void(const char*)>("set_gpus")("steady,steady");
    const Sampler sampler({.interval = Seconds(0.05),
                           .machine = root.machine(),
                           .families = {{"NVIDIA", discover_nvidia}}});
    const auto power = [&](const char* address) {
      for (const DeviceReport& device : sampler.history()->devices()) {
        if (device.info.key() == address) return value(device.sample, Metric::power);
      }
      return 0.0;
    };
    QTRY_COMPARE(power("0000:02:00.0"), 400);
    QTRY_COMPARE(sampler.history()->devices().at(0).sample.state, DeviceState::asleep);
    QCOMPARE(nvml_.find<int(int)>("calls_to")(0), 0);
    root.write(pci / "0000:01:00.0/power/runtime_status", "active\n");
    QTRY_COMPARE_WITH_TIMEOUT(power("0000:01:00.0"), 400, 20000);
    QCOMPARE(sampler.history()->devices().size(), 2);
  }

  void a_lost_gpu_is_gone() {
    const auto found = gpus("steady", root_);
    nvml_.find<void(const char*)>("set_gpus")("lost");
    const Sample sample = read_at(*found[0].sensor, 0);
    QCOMPARE(sample.state, DeviceState::gone);
    QCOMPARE(value(sample, Metric::power), -1);
  }

  void the_driver_is_read_without_a_library() {
    ReplayedDriver driver;
    const auto found = nvidia::find_directly(driver.opener(), root_.path(), {});
    QVERIFY2(found, found ? "" : found.error().reason.c_str());
    const FoundDevice& gpu = found->at(0);
    QCOMPARE(gpu.info.name, "Replayed GPU");
    QCOMPARE(gpu.info.uuid, "GPU-replayed");
    QCOMPARE(gpu.info.pci_address, "0000:3b:00.0");
    QCOMPARE(driver.opened.at(1), "nvidia5");
    VERIFY_CONTAINS(reason(read_at(*gpu.sensor, 0), Metric::power), "no known layout");
    write_page(driver.page(), measured_580);
    QCOMPARE(value(read_at(*gpu.sensor, 1), Metric::power), 640.5);
    QCOMPARE(gpu.open_probe(gpu.info).value()->power()->value, 640.5);
    QVERIFY(!gpu.open_probe(gpu.info).value()->info().is_partitioned);
    root_.write("proc/driver/nvidia/capabilities/gpu5/mig/gi1/access", "");
    QVERIFY(gpu.open_probe(gpu.info).value()->info().is_partitioned);
  }

  void a_driver_that_cannot_be_read_says_why() {
    const auto refusal = [&](ReplayedDriver driver, const nvidia::PciGpus& known = {}) {
      const auto found = nvidia::find_directly(driver.opener(), root_.path(), known);
      return (found ? "" : found.error().reason) +
             fmt::format(" [{} opened]", driver.opened.size());
    };
    ReplayedDriver old;
    old.version = "535.104";
    VERIFY_CONTAINS(refusal(old), "older than 570");
    ReplayedDriver strict;
    strict.refused_class = 0xDE;
    VERIFY_CONTAINS(refusal(strict), "class: shared data, status: no permission");
    VERIFY_CONTAINS(refusal({}, {.asleep = {"0000:3b:00.0"}}), "[1 opened]");
  }

  void a_layout_must_be_proved_data() {
    QTest::addColumn<QString>("version");
    QTest::addColumn<Offsets>("offsets");
    QTest::addColumn<bool>("known");
    QTest::newRow("570") << "570.86" << Offsets{112, 280, 296, 368, 392} << true;
    QTest::newRow("575") << "575.51" << Offsets{1976, 2144, 2160, 2280, 2304} << true;
    QTest::newRow("580.65") << "580.65" << Offsets{1976, 2280, 2296, 2416, 2440} << true;
    QTest::newRow("580.178") << "580.178.04" << measured_580 << true;
    QTest::newRow("595") << "595.45" << Offsets{1992, 2296, 2312, 2432, 2456} << true;
    QTest::newRow("moved again") << "580.300" << Offsets{1976, 2280, 2296, 2432, 2456} << false;
    QTest::newRow("moved by a section")
        << "580.300" << Offsets{1976, 2280, 2296, 2400, 2424} << false;
    QTest::newRow("another version's") << "600.1" << measured_580 << false;
  }
  void a_layout_must_be_proved() {
    QFETCH(QString, version);
    QFETCH(Offsets, offsets);
    QFETCH(bool, known);
    ReplayedDriver driver;
    write_page(driver.page(), offsets);
    nvidia::SharedPage page(driver.page(), version.toStdString());
    const Sample sample = read_page(page, 0);
    for (const auto& [metric, expected] : {std::pair(Metric::power, 640.5),
                                           {Metric::average_power, 600},
                                           {Metric::power_limit, 650},
                                           {Metric::temperature, 50.5},
                                           {Metric::utilization, 98},
                                           {Metric::memory_clock, 3201},
                                           {Metric::memory_used, 20 * 0x1p30}}) {
      QCOMPARE(value(sample, metric), known ? expected : -1);
    }
  }

  void torn_stale_and_random_pages_show_nothing() {
    ReplayedDriver driver;
    write_page(driver.page(), measured_580);
    nvidia::SharedPage page(driver.page(), "580.178.04");
    QCOMPARE(value(read_page(page, 0), Metric::power), 640.5);
    put_words(driver.page(), 2448, {~0ULL});
    put_words(driver.page(), 16, {0xFF00'0000'0000'0003});
    const Sample torn = read_page(page, 1);
    QVERIFY(!torn.reading[Metric::power] && !torn.reading[Metric::memory_used]);
    QCOMPARE(value(torn, Metric::utilization), 98);
    VERIFY_CONTAINS(reason(read_page(page, 9), Metric::utilization), "stopped updating");

    std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
    for (int round = 0; round < 200; ++round) {
      for (int offset = 0; offset < 4096; offset += 8)
        put_words(driver.page(), offset, {random() >> round % 40});
      nvidia::SharedPage noise(driver.page(), "580.178.04");
      QCOMPARE(value(read_page(noise, 0), Metric::clock), -1);
    }
  }

  void recorded_pages_agree_with_nvml() {
    SKIP_WITHOUT_CORPUS();
    const auto records =
        nlohmann::json::parse(read_file(*corpus("nvidia/shared-page-580.json"), 1 << 20).value());
    QVERIFY(!records.empty());
    for (const auto& record : records) {
      const QByteArray bytes = QByteArray::fromBase64(record["page"].get<std::string>().c_str());
      ReplayedDriver driver;
      std::memcpy(driver.page().data(), bytes.data(), bytes.size());
      const Sample sample =
          read_at(*nvidia::find_directly(driver.opener(), root_.path(), {})->at(0).sensor, 0);
      const auto nvml = [&](const char* key) { return record["nvml"][key].get<double>(); };
      QCOMPARE(value(sample, Metric::power), nvml("power_inst_mw") / 1e3);
      QCOMPARE(value(sample, Metric::average_power), nvml("power_avg_mw") / 1e3);
      QCOMPARE(value(sample, Metric::power_limit), nvml("limit_mw") / 1e3);
      QCOMPARE(value(sample, Metric::utilization), nvml("util_pct"));
      QCOMPARE(value(sample, Metric::clock), nvml("sm_mhz"));
      QVERIFY(std::abs(value(sample, Metric::temperature) - nvml("temp_c")) <= 1);
      // NVML's figure includes the 615 MiB that the driver reserves.
      QCOMPARE(std::round((nvml("mem_used") - value(sample, Metric::memory_used)) / 0x1p20), 615);
    }
  }

  void apple_power_data() {
    QTest::addColumn<QByteArray>("quirk");
    QTest::addColumn<QList<double>>("watts");
    QTest::addColumn<QString>("why");
    // The GPU, the ANE, the CPU and DRAM.
    const auto row = [](const char* quirk, const QList<double>& watts, const char* why = "") {
      QTest::newRow(quirk) << QByteArray(quirk) << watts << why;
    };
    for (const char* quirk : {"batches", "no batches", "no stamps", "stuck stamps", "ultra"}) {
      row(quirk, {2, 5, 10, 2.5});
    }
    row("idle ane", {2, 0, 10, 2.5});
    row("frozen", {2, -1, -1, -1}, "stopped updating");
    row("reset", {-1, 5, 10, 2.5}, "was reset");
    row("odd unit", {-1, 5, 10, 2.5}, "unknown unit \"pJ\"");
    row("no subscription", {-1, -1, -1, -1}, "refused");
  }
  void apple_power() {
    QFETCH(QByteArray, quirk);
    QFETCH(QList<double>, watts);
    QFETCH(QString, why);
    set_quirk(quirk.constData());
    const auto found = discover_apple(root_.machine()).value();
    QCOMPARE(ids_of(found), "apple:0 ane cpu");
    // Without stamps, a batch's time is known only to within a tick.
    const bool has_stamps = !quirk.endsWith("stamps");
    std::array<Sample, 3> samples;
    for (int tick = 0; tick < 150; ++tick) {
      const double second = 0.01 + tick * 0.1;
      set_time(second);
      for (int device = 0; device < 3; ++device)
        samples[device] = read_at(*found[device].sensor, second);
      if (second > 1.1) QCOMPARE(value(samples[2], Metric::utilization), 25);
      for (int rail = 0; rail < 4; ++rail) {
        const Sample& sample = samples[std::min(rail, 2)];
        const Metric metric = rail == 3 ? Metric::dram_power : Metric::power;
        if (second < 5 && !sample.reading[metric]) continue;
        const double got = value(sample, metric);
        if (watts[rail] < 0) VERIFY_CONTAINS(reason(sample, metric), why.toStdString());
        QVERIFY2(std::abs(got - watts[rail]) <= (has_stamps ? 1e-3 : 0.06) * std::abs(watts[rail]),
                 fmt::format("rail {} gave {} W at {} s", rail, got, second).c_str());
      }
    }
    QCOMPARE(value(samples[0], Metric::utilization), 63);
    QCOMPARE(value(samples[0], Metric::renderer_utilization), 41);
    QCOMPARE(value(samples[0], Metric::memory_used), 3 * 0x1p30);
    QCOMPARE(value(samples[2], Metric::memory_used), 1060 * 16384);
  }

  void a_mac_s_cores_and_processes_are_read() {
    const auto found = discover_apple(root_.machine()).value();
    set_time(0);
    for (Sensor* sensor : {found[2].sensor.get(), found[2].slow_sensor.get()}) read_at(*sensor, 0);
    set_time(1);
    QVERIFY(read_at(*found[2].sensor, 1).core_loads ==
            (std::vector<std::optional<Percent>>{Percent(50), Percent(0)}));
    const std::vector<ProcessUse> processes = read_at(*found[2].slow_sensor, 1).processes.value();
    QCOMPARE(processes.size(), 1U);
    QCOMPARE(processes[0].name, "python3");
    COMPARE_NEAR(processes[0].share.value().value, 25);
  }

  void apple_keys_processes_and_probes() {
    set_quirk("few keys");
    const auto found = discover_apple(root_.machine()).value();
    const Sample sample = read_at(*found[0].sensor, 0);
    VERIFY_CONTAINS(reason(sample, Metric::utilization), "Device Utilization %");
    VERIFY_CONTAINS(reason(sample, Metric::renderer_utilization), "Renderer Utilization %");
    const int held = apple_.find<int()>("unreleased")();
    read_at(*found[0].slow_sensor, 0);
    QVERIFY(read_at(*found[0].slow_sensor, 1).processes ==
            std::vector{ProcessUse({412, "WindowServer", {}, Percent(25)})});
    for (int second = 1; second < 100; ++second) read_at(*found[0].sensor, second);
    QCOMPARE(apple_.find<int()>("unreleased")(), held);

    const auto probe = open_energy_probe("ane", root_.path());
    VERIFY_OK(probe);
    const Joules before = (*probe)->energy().value();
    const Instant first = (*probe)->counted_at().value();
    QTRY_VERIFY((*probe)->energy() > before + Joules(1));
    const Joules gained = (*probe)->energy().value() - before;
    QVERIFY(std::abs((gained / Seconds((*probe)->counted_at().value() - first)).value - 5) < 0.5);
  }
};

QTEST_GUILESS_MAIN(VendorSensorsTest)
#include "vendor_sensors_test.moc"
