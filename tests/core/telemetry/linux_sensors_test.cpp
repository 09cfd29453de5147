#include <unistd.h>

#include "core/telemetry/amd/amd.h"
#include "core/telemetry/battery/battery.h"
#include "core/telemetry/cpu/cpu.h"
#include "core/telemetry/cpu/rapl.h"
#include "core/telemetry/energy_meter.h"
#include "core/telemetry/intel/intel.h"
#include "core/telemetry/linux/sysfs.h"
#include "tests/core/telemetry/sensing.h"

using namespace wattlab;
using namespace wattlab::telemetry;
using namespace wattlab::testing;

namespace {

FoundDevice first(Sensed<std::vector<FoundDevice>> found) { return std::move(found.value().at(0)); }

void set_zone(const Sysroot& root, const std::string& zone, const char* name, double joules) {
  root.fill("sys/class/powercap/" + zone, {{"name", name},
                                           {"max_energy_range_uj", "1000000000"},
                                           {"energy_uj", fmt::format("{:.0f}", joules * 1e6)}});
}

void set_descriptor(const Sysroot& root, int pid, int number, const std::string& keys) {
  const fs::path process = fmt::format("proc/{}", pid);
  root.write(process / "comm", fmt::format("app{}\x1b\n", pid));
  root.write(process / "fdinfo" / std::to_string(number), "pos:\t0\n" + keys);
  fs::create_directories(root.path(process / "fd"));
  std::error_code exists;
  fs::create_symlink("/dev/dri/renderD128", root.path(process / "fd" / std::to_string(number)),
                     exists);
}

}  // namespace

class LinuxSensorsTest : public QObject {
  Q_OBJECT

 private slots:
  void power_from_a_counter_data() {
    QTest::addColumn<QList<double>>("joules");
    QTest::addColumn<QList<double>>("watts");
    // A value a second, from a counter that wraps at 1000 J. -1 is a gap.
    QTest::newRow("steady") << QList<double>{0, 10, 30} << QList<double>{-1, 10, 20};
    QTest::newRow("wrap") << QList<double>{980, 995, 10} << QList<double>{-1, 15, 15};
    QTest::newRow("reset") << QList<double>{500, 510, 3, 13} << QList<double>{-1, 10, -1, 10};
    QTest::newRow("jump") << QList<double>{0, 10, 9e6, 9e6 + 10} << QList<double>{-1, 10, -1, 10};
    QTest::newRow("frozen") << QList<double>{0, 10, 10, 40, 50}
                            << QList<double>{-1, 10, -1, -1, 10};
  }
  void power_from_a_counter() {
    QFETCH(QList<double>, joules);
    QFETCH(QList<double>, watts);
    EnergyMeter meter(Joules(1000));
    for (int second = 0; second < joules.size(); ++second) {
      Sample sample;
      put(sample, Metric::power, meter.update(Joules(joules[second]), at_second(second)));
      QCOMPARE(value(sample, Metric::power), watts[second]);
    }
  }

  void a_counter_slower_than_the_polling_gives_no_zero() {
    EnergyMeter meter;
    for (int step = 0; step < 50; ++step) {
      const int updates = step / 10;
      const auto power = meter.update(Joules(5.0 * updates), at_second(step * 0.01));
      if (step >= 10) COMPARE_NEAR(power.value().value().value, 50);
    }
  }

  void packages_add_up_and_their_parts_do_not() {
    const Sysroot root;
    const auto count = [&](double seconds) {
      set_zone(root, "intel-rapl:0", "package-0", std::fmod(990 + 30 * seconds, 1000));
      set_zone(root, "intel-rapl:0:0", "core", 20 * seconds);
      set_zone(root, "intel-rapl:0:1", "uncore", 7);
      set_zone(root, "intel-rapl:1", "package-1", 40 * seconds);
      set_zone(root, "intel-rapl:1:0", "dram", 5 * seconds);
      set_zone(root, "intel-rapl:2", "psys", 100 * seconds);
      set_zone(root, "intel-rapl-mmio:0", "package-0", 30 * seconds);
    };
    count(0);
    const FoundDevice cpu = first(discover_cpu(root.machine()));
    const auto probe = open_energy_probe("cpu", root.path());
    VERIFY_OK(probe);
    const Joules before = (*probe)->energy().value();
    QCOMPARE(value(read_at(*cpu.sensor, 0), Metric::power), -1);
    count(1);
    const Sample sample = read_at(*cpu.sensor, 1);
    QCOMPARE(value(sample, Metric::power), 70);
    QCOMPARE(value(sample, Metric::core_power), 20);
    QCOMPARE(value(sample, Metric::graphics_power), 0);
    QCOMPARE(value(sample, Metric::dram_power), 5);
    QCOMPARE(value(sample, Metric::platform_power), 100);
    QCOMPARE(((*probe)->energy().value() - before).value, 70);

    count(2);
    fs::remove(root.path("sys/class/powercap/intel-rapl:1/energy_uj"));
    VERIFY_CONTAINS(reason(read_at(*cpu.sensor, 2), Metric::power), "no energy_uj");
    QVERIFY(!(*probe)->energy());
  }

  void dies_that_repeat_their_socket_count_once_data() {
    QTest::addColumn<QString>("vendor");
    QTest::addColumn<double>("second_die");
    QTest::addColumn<double>("watts");
    QTest::newRow("Threadripper") << "AuthenticAMD" << 6.0 << 12.0;
    QTest::newRow("counters of their own") << "AuthenticAMD" << 4.0 << 20.0;
    QTest::newRow("Cascade Lake-AP") << "GenuineIntel" << 6.0 << 24.0;
  }
  void dies_that_repeat_their_socket_count_once() {
    QFETCH(QString, vendor);
    QFETCH(double, second_die);
    QFETCH(double, watts);
    const Sysroot root;
    root.write("proc/cpuinfo", "vendor_id\t: " + vendor.toStdString());
    const auto count = [&](double seconds) {
      set_zone(root, "intel-rapl:0", "package-0-die-0", 6 * seconds);
      set_zone(root, "intel-rapl:0:0", "core", seconds);
      set_zone(root, "intel-rapl:1", "package-0-die-1", second_die * seconds);
      set_zone(root, "intel-rapl:2", "package-1-die-0", 6 * seconds);
      set_zone(root, "intel-rapl:3", "package-1-die-1", second_die * seconds);
    };
    count(100);
    const FoundDevice cpu = first(discover_cpu(root.machine()));
    const auto probe = cpu.open_probe(cpu.info).value();
    const Joules before = probe->energy().value();
    read_at(*cpu.sensor, 0);
    count(101);
    const Sample sample = read_at(*cpu.sensor, 1);
    QCOMPARE(value(sample, Metric::power), watts);
    QCOMPARE((probe->energy().value() - before).value, watts);
    QCOMPARE(value(sample, Metric::core_power), vendor == "GenuineIntel" ? 1 : -1);
  }

  void sockets_are_counted_through_hwmon() {
    const Sysroot root;
    const auto count = [&](int joules) {
      root.fill("sys/class/hwmon/hwmon2", {{"name", "amd_energy"},
                                           {"energy1_label", "Ecore000"},
                                           {"energy1_input", fmt::format("{}000", joules)},
                                           {"energy65_label", "Esocket0"},
                                           {"energy65_input", fmt::format("{}000000", joules)},
                                           {"energy66_label", "Esocket1"},
                                           {"energy66_input", fmt::format("{}000000", joules)}});
    };
    count(100);
    const FoundDevice cpu = first(discover_cpu(root.machine()));
    read_at(*cpu.sensor, 0);
    count(220);
    QCOMPARE(value(read_at(*cpu.sensor, 1), Metric::power), 240);
    QVERIFY(open_energy_probe("cpu", root.path()).value()->info().has_energy);
  }

  void numa_nodes_that_repeat_their_socket_count_once_data() {
    QTest::addColumn<QString>("driver");
    QTest::addColumn<int>("counters");
    QTest::addColumn<double>("watts");
    // Two sockets of two nodes each, which draw 100 W and 150 W, and a node of memory alone.
    QTest::newRow("a counter for each node") << "amd_energy" << 5 << 250.0;
    QTest::newRow("both counters on one socket") << "zenergy" << 2 << -1.0;
  }
  void numa_nodes_that_repeat_their_socket_count_once() {
    QFETCH(QString, driver);
    QFETCH(int, counters);
    QFETCH(double, watts);
    const Sysroot root;
    root.write("proc/stat", "cpu  1 0 1 9");
    const fs::path system = "sys/devices/system";
    root.write(system / "node/node4/cpulist", "\n");
    for (int node = 0; node < 4; ++node) {
      root.write(system / fmt::format("node/node{}/cpulist", node),
                 fmt::format("{}-{}\n", 8 * node, 8 * node + 7));
      root.write(system / fmt::format("cpu/cpu{}/topology/physical_package_id", 8 * node),
                 std::to_string(node / 2));
    }
    const fs::path hwmon = "sys/class/hwmon/hwmon2";
    root.write(hwmon / "name", driver.toStdString());
    const auto count = [&](int seconds) {
      for (int node = 0; node < counters; ++node) {
        root.write(hwmon / fmt::format("energy{}_label", 33 + node),
                   fmt::format("Esocket{}", node));
        root.write(hwmon / fmt::format("energy{}_input", 33 + node),
                   fmt::format("{}000000", seconds * (node < 2 ? 100 : 150)));
      }
    };
    count(1);
    const FoundDevice cpu = first(discover_cpu(root.machine()));
    read_at(*cpu.sensor, 0);
    count(2);
    QCOMPARE(value(read_at(*cpu.sensor, 1), Metric::power), watts);
  }

  void a_processor_s_rails_are_read() {
    const auto check = [](const char* folder,
                          std::initializer_list<std::pair<const char*, std::string>> files,
                          double watts, double platform_watts = -1) {
      const Sysroot root;
      root.fill(folder, files);
      const Sample sample = read_at(*first(discover_cpu(root.machine())).sensor, 0);
      QCOMPARE(value(sample, Metric::power), watts);
      QCOMPARE(value(sample, Metric::platform_power), platform_watts);
      QCOMPARE(open_energy_probe("cpu", root.path()).value()->power()->value, watts);
    };
    const char* hwmon = "sys/class/hwmon";
    check(hwmon,
          {{"hwmon0/name", "amd_hsmp_hwmon"},
           {"hwmon0/power1_input", "120000000"},
           {"hwmon0/power1_cap", "400000000"},
           {"hwmon1/name", "amd_hsmp_hwmon"},
           {"hwmon1/power1_input", "130000000"}},
          250);
    check(hwmon,
          {{"hwmon0/name", "fam15h_power"},
           {"hwmon0/power1_input", "45000000"},
           {"hwmon0/power1_crit", "95000000"}},
          45);
    check(hwmon,
          {{"hwmon0/name", "apm_xgene"},
           {"hwmon0/power1_label", "CPU power"},
           {"hwmon0/power1_input", "60000000"},
           {"hwmon0/power2_label", "IO power"},
           {"hwmon0/power2_input", "25000000"}},
          85);
    for (const char* rail : {"CPU", "VDD_SYS_CPU", "VDD_CPU", "VDD_CPU_GPU"}) {
      check("sys/bus/iio/devices/iio:device1", {{"rail_name_1", rail}, {"in_power1_input", "500"}},
            0.5);
    }
    check(hwmon,
          {{"hwmon0/name", "zenpower"},
           {"hwmon0/power1_label", "SVI2_P_Core"},
           {"hwmon0/power1_input", "40000000"},
           {"hwmon0/power2_label", "SVI2_P_SoC"},
           {"hwmon0/power2_input", "15000000"}},
          55);
    check(hwmon,
          {{"hwmon1/device/name", "power_meter"},
           {"hwmon1/device/power1_oem_info", "Module Power Socket 0"},
           {"hwmon1/device/power1_average", "400000000"},
           {"hwmon2/device/name", "power_meter"},
           {"hwmon2/device/power1_oem_info", "Grace Power Socket 0"},
           {"hwmon2/device/power1_average", "90000000"},
           {"hwmon3/device/name", "power_meter"},
           {"hwmon3/device/power1_oem_info", "CPU Power Socket 0"},
           {"hwmon3/device/power1_average", "60000000"}},
          90);
    check(hwmon,
          {{"hwmon1/name", "ina3221"},
           {"hwmon1/in1_label", "VDD_IN"},
           {"hwmon1/in1_input", "5000"},
           {"hwmon1/curr1_input", "1400"},
           {"hwmon1/in2_label", "VDD_CPU_GPU_CV"},
           {"hwmon1/in2_input", "5000"},
           {"hwmon1/curr2_input", "400"}},
          2, 7);
    check("sys/bus/iio/devices/iio:device0",
          {{"rail_name_0", "POM_5V_IN"},
           {"in_power0_input", "3500"},
           {"rail_name_2", "POM_5V_CPU"},
           {"in_power2_input", "1250"}},
          1.25, 3.5);
  }

  void an_arm_processor_is_named_by_its_numbers() {
    const Sysroot root;
    const auto name = [&](const std::string& part) {
      root.fill("proc",
                {{"stat", "cpu  1 0 1 9"},
                 {"cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: " + part}});
      return first(discover_cpu(root.machine())).info.name;
    };
    QCOMPARE(name("0xd4f"), "Arm Neoverse V2");
    QCOMPARE(name("0xfff"), "Arm CPU (implementer 0x41, part 0xfff)");
  }

  void instinct_cards_say_what_their_power_covers() {
    const Sysroot root;
    for (int number = 0; const auto& [id, microwatts] :
                         {std::pair("740C", "410000000"), {"740C", "0"}, {"74A0", "300000000"}}) {
      root.fill(root.add_gpu(number++, "amdgpu"),
                {{"uevent", fmt::format("DRIVER=amdgpu\nPCI_ID=1002:{}", id)},
                 {"hwmon/hwmon3/power1_average", microwatts},
                 {"hwmon/hwmon3/freq2_input", "1600000000"}});
    }
    const auto found = discover_amd(root.machine()).value();
    QCOMPARE(value(read_at(*found[0].sensor, 0), Metric::power), 410);
    QCOMPARE(found[0].info.coverage, Coverage::card);
    VERIFY_CONTAINS(reason(read_at(*found[1].sensor, 0), Metric::power), "the first die");
    VERIFY_FAILS(open_energy_probe("amd:1", root.path()), "the first die");
    QCOMPARE(found[2].info.coverage, Coverage::package);
  }

  void intel_s_limit_is_the_first_that_is_on() {
    const Sysroot root;
    const fs::path hwmon = root.add_gpu(0, "xe") / "hwmon/hwmon3";
    const auto limit = [&](const char* file, const char* microwatts) {
      root.write(hwmon / file, microwatts);
      return value(read_at(*first(discover_intel(root.machine())).sensor, 0), Metric::power_limit);
    };
    QCOMPARE(limit("power1_cap", "200000000"), 200);
    QCOMPARE(limit("power2_max", "0"), 200);
    QCOMPARE(limit("power1_max", "150000000"), 150);
  }

  void a_refused_counter_gives_the_udev_rule() {
    const Sysroot root;
    set_zone(root, "intel-rapl:0", "package-0", 1);
    fs::permissions(root.path("sys/class/powercap/intel-rapl:0/energy_uj"), fs::perms::none);
    Rapl rapl(root.path());
    // Nothing is refused to root.
    const bool is_root = ::geteuid() == 0;
    if (is_root && ::seteuid(65534) != 0) QSKIP("root cannot become another user here");
    Sample sample;
    rapl.read(at_second(0), sample);
    const auto probe = rapl.open_probe({});
    QVERIFY(!is_root || ::seteuid(0) == 0);
    VERIFY_CONTAINS(reason(sample, Metric::power), "/etc/udev/rules.d/");
    VERIFY_CONTAINS(probe.error().remedy, "/etc/udev/rules.d/");
  }

  void reads_the_processor() {
    const Sysroot root;
    root.fill("proc", {{"stat", "cpu  100 0 100 700 100 0 0 0 50 0\ncpu0 1 2 3 4"},
                       {"meminfo", "MemTotal:  4000 kB\nMemFree: 1 kB\nMemAvailable:  1000 kB"},
                       {"cpuinfo", "model\t: 5\nmodel name\t: Some CPU\nflags\t: fpu hypervisor"}});
    root.fill("sys/devices/system/cpu/cpufreq",
              {{"policy0/scaling_cur_freq", "1000000"}, {"policy1/scaling_cur_freq", "3000000"}});
    root.fill("sys/class/hwmon", {{"hwmon0/name", "nvme"},
                                  {"hwmon0/temp1_input", "99000"},
                                  {"hwmon1/name", "k10temp"},
                                  {"hwmon1/temp1_input", "70000"},
                                  {"hwmon1/temp2_label", "Tdie"},
                                  {"hwmon1/temp2_input", "50500"}});
    const FoundDevice cpu = first(discover_cpu(root.machine()));
    QCOMPARE(cpu.info.name, "Some CPU");
    QCOMPARE(value(read_at(*cpu.sensor, 0), Metric::utilization), -1);
    root.write("proc/stat", "cpu  120 0 105 765 110 0 0 0 70 0\n");
    const Sample sample = read_at(*cpu.sensor, 1);
    QCOMPARE(value(sample, Metric::utilization), 25);
    QCOMPARE(value(sample, Metric::memory_used), 3000 * 1024);
    QCOMPARE(value(sample, Metric::clock), 2000);
    QCOMPARE(value(sample, Metric::temperature), 50.5);
    VERIFY_CONTAINS(reason(sample, Metric::power), "virtual machine");
    VERIFY_FAILS(open_energy_probe("cpu", root.path()), "note: power needs bare metal");
    VERIFY_FAILS(open_energy_probe("ane", root.path()), "not a Mac");
  }

  void each_core_and_the_busiest_processes_are_read() {
    const Sysroot root;
    const auto set_process = [&](int pid, const char* name, int ticks) {
      root.write(fmt::format("proc/{}/stat", pid),
                 fmt::format("{} ({}) R 1 1 1 0 -1 0 9 9 9 9 {} {} 500 500 20 0 1 0 7 4096 10 0\n",
                             pid, name, ticks, ticks));
    };
    root.write("proc/stat", "cpu  0 0 0 0\ncpu0 0 0 0 0\ncpu2 0 0 0 0\nintr 5\n");
    root.write("proc/4/stat", "4 (cut) R 1");
    set_process(1, "idle", 900);
    set_process(2, "a) R (b", 100);
    const FoundDevice cpu = first(discover_cpu(root.machine()));
    read_at(*cpu.sensor, 0);
    QVERIFY(!read_at(*cpu.slow_sensor, 0).processes);
    root.write("proc/stat", "cpu  250 0 0 150\ncpu0 50 0 0 150\ncpu2 200 0 0 0\n");
    set_process(2, "a) R (b", 125);
    set_process(3, "new", 100);
    QVERIFY(read_at(*cpu.sensor, 2).core_loads ==
            (std::vector<std::optional<Percent>>{Percent(25), std::nullopt, Percent(100)}));
    const std::uint64_t bytes = 10 * ::sysconf(_SC_PAGESIZE);
    QVERIFY(read_at(*cpu.slow_sensor, 2).processes ==
            (std::vector<ProcessUse>{{3, "new", bytes, Percent(50)},
                                     {2, "a) R (b", bytes, Percent(12.5)}}));
  }

  void this_process_is_listed_while_it_works() {
    if (!fs::exists("/proc/self/stat")) QSKIP("there is no procfs");
    const FoundDevice cpu = first(discover_cpu({}));
    read_at(*cpu.slow_sensor, 0);
    // In this made-up second, every other process works for as short a time.
    for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 20;) {
    }
    const std::vector<ProcessUse> busiest = read_at(*cpu.slow_sensor, 1).processes.value();
    const auto own = std::ranges::find(busiest, ::getpid(), &ProcessUse::pid);
    // On a crowded machine, ten others may be busier.
    QVERIFY(own == busiest.end() ? busiest.size() == 10 : own->name == "test_linux_sens");
  }

  void every_temperature_has_its_name() {
    const Sysroot root;
    const auto text_of = [](const FoundDevice& device) {
      std::string text;
      for (const auto& [name, celsius] : read_at(*device.slow_sensor, 0).temperatures)
        text += fmt::format("{} {};", name, celsius);
      return text;
    };
    root.write("proc/stat", "cpu  0 0 0 0\n");
    root.fill("sys/class/hwmon/hwmon0", {{"name", "nvme"}, {"temp1_input", "30000"}});
    root.fill("sys/class/hwmon/hwmon1", {{"name", "k10temp"},
                                         {"temp1_label", "Tctl"},
                                         {"temp1_input", "61500"},
                                         {"temp10_input", "40000"},
                                         {"temp3_label", "Tccd1"},
                                         {"temp3_input", "55000"},
                                         {"temp4_input", "4294967295"}});
    QCOMPARE(text_of(first(discover_cpu(root.machine()))), "Tctl 61.5;Tccd1 55;temp10 40;");
    const fs::path gpu = root.add_amd_gpu(0);
    root.fill(gpu / "hwmon/hwmon3", {{"temp2_label", "junction"}, {"temp2_input", "71000"}});
    const FoundDevice amd = first(discover_amd(root.machine()));
    QCOMPARE(text_of(amd), "junction 71;");
    root.fill(gpu, {{"power/runtime_status", "suspended"}});
    QCOMPARE(text_of(amd), "");
  }

  void bad_files_are_reasons_data() {
    QTest::addColumn<QByteArray>("text");
    QTest::addColumn<QString>("expected");
    QTest::newRow("empty") << QByteArray() << "does not hold a number";
    QTest::newRow("words") << QByteArray("N/A\n") << "does not hold a number";
    QTest::newRow("huge") << QByteArray(100000, '9') << "does not hold a number";
    QTest::newRow("negative") << QByteArray("-4\n") << "no usable value";
    QTest::newRow("over 100") << QByteArray("65535\n") << "no usable value";
    QTest::newRow("CRLF") << QByteArray(" 25\r\n") << "";
  }
  void bad_files_are_reasons() {
    QFETCH(QByteArray, text);
    QFETCH(QString, expected);
    const Sysroot root;
    root.write(root.add_amd_gpu(0) / "gpu_busy_percent", text.toStdString());
    const Sample sample = read_at(*first(discover_amd(root.machine())).sensor, 0);
    QCOMPARE(value(sample, Metric::utilization), expected.isEmpty() ? 25 : -1);
    VERIFY_CONTAINS(reason(sample, Metric::utilization), expected.toStdString());
    QCOMPARE(value(sample, Metric::power), 49);
  }

  void more_memory_than_there_is_is_no_reading() {
    const Sysroot root;
    const fs::path card = root.add_amd_gpu(0);
    root.write(card / "mem_info_vram_total", "1000");
    root.write(card / "mem_info_vram_used", "99999999999999");
    const Sample sample = read_at(*first(discover_amd(root.machine())).sensor, 0);
    QCOMPARE(value(sample, Metric::memory_used), -1);
    VERIFY_CONTAINS(reason(sample, Metric::memory_used), "more memory");
  }

  void a_sleeping_card_is_left_alone_and_a_missing_one_is_gone() {
    const Sysroot root;
    const fs::path device = root.add_amd_gpu(1);
    root.write("sys/class/drm/card1-DP-1/device/uevent", "DRIVER=amdgpu\n");
    root.write(device / "power/runtime_status", "suspended\n");
    QCOMPARE(discover_amd(root.machine())->size(), 1);
    const FoundDevice card = first(discover_amd(root.machine()));
    const Sample asleep = read_at(*card.sensor, 0);
    QCOMPARE(asleep.state, DeviceState::asleep);
    VERIFY_CONTAINS(reason(asleep, Metric::power), "asleep");
    QVERIFY(!read_at(*card.slow_sensor, 0).processes);
    VERIFY_FAILS(open_energy_probe("amd:0", root.path()), "asleep");

    root.write(device / "power/runtime_status", "active\n");
    QCOMPARE(value(read_at(*card.sensor, 1), Metric::power), 49);
    QCOMPARE(open_energy_probe("amd:0", root.path()).value()->power()->value, 49);
    fs::remove_all(root.path(device.parent_path()));
    QCOMPARE(read_at(*card.sensor, 2).state, DeviceState::gone);
  }

  void intel_goes_by_labels_and_idle_time() {
    const Sysroot root;
    const fs::path device = root.add_gpu(0, "xe");
    root.fill(device / "hwmon/hwmon3", {{"energy1_label", "card"},
                                        {"energy1_input", "0"},
                                        {"energy2_label", "pkg"},
                                        {"energy2_input", "5000000"}});
    root.fill(device / "tile0/gt0", {{"gtidle/idle_residency_ms", "100"},
                                     {"freq0/throttle/status", "1"},
                                     {"freq0/throttle/reason_pl1", "1"}});
    const FoundDevice card = first(discover_intel(root.machine()));
    read_at(*card.sensor, 0);
    root.write(device / "hwmon/hwmon3/energy2_input", "35000000");
    VERIFY_CONTAINS(reason(read_at(*card.sensor, 1), Metric::utilization), "has not moved");
    root.fill(device, {{"hwmon/hwmon3/energy2_input", "95000000"},
                       {"tile0/gt0/gtidle/idle_residency_ms", "350"}});
    const Sample sample = read_at(*card.sensor, 2);
    COMPARE_NEAR(value(sample, Metric::power), 60);
    COMPARE_NEAR(value(sample, Metric::utilization), 75);
    QCOMPARE(format_value(Metric::throttle, value(sample, Metric::throttle)), "power limit");
    QCOMPARE(value(read_at(*card.sensor, 3), Metric::utilization), 100);
  }

  void each_client_counts_once() {
    const Sysroot root;
    root.add_amd_gpu(3);
    const auto use = [&](std::int64_t nanoseconds) {
      const auto client = [&](int id, int bus) {
        return fmt::format(
            "drm-pdev:\t0000:0{}:00.0\ndrm-client-id:\t{}\ndrm-engine-gfx:\t{} ns\n"
            "drm-engine-dec:\t{} ns\ndrm-memory-vram:\t2048 KiB\n"
            "drm-resident-vram:\t2 MiB\ndrm-resident-gtt:\t9 MiB\n",
            bus, id, nanoseconds, nanoseconds / 2);
      };
      set_descriptor(root, 10, 5, client(1, 3));
      set_descriptor(root, 10, 6, client(1, 3));
      set_descriptor(root, 10, 7, client(2, 3));
      set_descriptor(root, 11, 5, client(3, 4));
    };
    use(0);
    const FoundDevice card = first(discover_amd(root.machine()));
    QVERIFY(!read_at(*card.slow_sensor, 0).processes->at(0).share);
    use(200'000'000);
    const auto processes = read_at(*card.slow_sensor, 1).processes.value();
    QCOMPARE(processes.size(), 1);
    QCOMPARE(processes[0].name, "app10");
    QCOMPARE(processes[0].memory_bytes.value(), 4 << 20);
    COMPARE_NEAR(processes[0].share->value, 40);
  }

  void xe_counts_cycles() {
    const Sysroot root;
    root.add_gpu(0, "xe");
    const auto use = [&](int cycles, int total) {
      set_descriptor(root, 10, 5,
                     fmt::format("drm-pdev: 0000:00:00.0\ndrm-client-id: 1\ndrm-cycles-ccs: {}\n"
                                 "drm-total-cycles-ccs: {}\ndrm-engine-capacity-ccs: 4\n"
                                 "drm-total-system: 4096\n",
                                 cycles, total));
    };
    use(0, 1000);
    const FoundDevice card = first(discover_intel(root.machine()));
    read_at(*card.slow_sensor, 0);
    use(2000, 2000);
    const Sample sample = read_at(*card.slow_sensor, 1);
    QCOMPARE(value(sample, Metric::utilization), 50);
    QCOMPARE(sample.processes->at(0).memory_bytes.value(), 4096);
  }

  void a_battery_gives_power_only_while_it_discharges() {
    const Sysroot root;
    const fs::path supplies = "sys/class/power_supply";
    root.fill(supplies / "hid", {{"type", "Battery"}, {"scope", "Device"}});
    root.fill(supplies / "BAT0", {{"type", "Battery"},
                                  {"status", "Discharging"},
                                  {"capacity", "81"},
                                  {"current_now", "-500000"},
                                  {"voltage_now", "12000000"}});
    QCOMPARE(discover_batteries(root.machine())->size(), 1);
    const FoundDevice battery = first(discover_batteries(root.machine()));
    QCOMPARE(value(read_at(*battery.sensor, 0), Metric::power), 6);
    QCOMPARE(open_energy_probes(root.path()).probes.at(0)->power()->value, 6);
    root.write(supplies / "BAT0/status", "Charging\n");
    const Sample sample = read_at(*battery.sensor, 1);
    VERIFY_CONTAINS(reason(sample, Metric::power), "unplug");
    QCOMPARE(value(sample, Metric::charge), 81);
    QCOMPARE(open_energy_probes(root.path()).unmeasured.at(0).device.id, "battery:0");
  }

  void names_are_made_printable() {
    QCOMPARE(sysfs::printable("é漢\x1b[2J\xff\xed\xa0\x80\xc0\x80!\xe2\x82"), "é漢[2J!");
  }
};

QTEST_GUILESS_MAIN(LinuxSensorsTest)
#include "linux_sensors_test.moc"
