#include "core/session/import/import.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <random>

#include "core/base/text.h"
#include "core/session/export/writers.h"
#include "core/session/store.h"
#include "core/session/timeline.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::session;
using namespace wattlab::testing;
using telemetry::Metric;

namespace {

/// 2026-12-25 09:00 UTC.
constexpr double nine_o_clock = 1798189200;

Result<Imported> read(std::string text, ImportOptions options = {}) {
  if (!options.utc_offset) options.utc_offset = Seconds(0);
  return import_log(TRY(decode_source("log", std::move(text))), options);
}

/// "cuda:0 @0 0.5 power_w=1 nan", with times from nine o'clock, and then any remarks.
std::string digest(const Result<Imported>& imported) {
  if (!imported) return imported.error().text();
  std::vector<std::string> parts;
  for (const DeviceLog& device : imported->session.devices) {
    std::vector<double> times;
    for (const Timestamp time : device.times) {
      const double seconds = time.time_since_epoch().count();
      times.push_back(std::round((seconds > 1e9 ? seconds - nine_o_clock : seconds) * 1e3) / 1e3);
    }
    parts.push_back(fmt::format("{} @{}", device.info.id, fmt::join(times, " ")));
    for (const auto& [metric, values] : device.columns) {
      parts.push_back(fmt::format("{}={:.12g}", describe(metric).key, fmt::join(values, " ")));
    }
    if (!device.gaps.empty()) parts.push_back(fmt::format("gaps={}", fmt::join(device.gaps, " ")));
  }
  parts.emplace_back("|");
  for (const Diagnostic& remark : imported->diagnostics) parts.push_back(to_string(remark));
  return fmt::format("{}", fmt::join(parts, " "));
}

struct Case {
  const char* name;
  std::string log;
  /// A part of the digest.
  std::string expected;
  ImportOptions options;
};

constexpr const char* plain =
    "timestamp, index, power.draw [W], clocks.current.sm [MHz]\n"
    "2026/12/25 09:00:00.250, 0, 121.77 W, 1980 MHz\n"
    "2026/12/25 09:00:01.500, 0, [N/A], 345 MHz\n";

std::string with_times(std::initializer_list<const char*> times) {
  std::string log = "timestamp;index;power.draw\n";
  for (const char* time : times) log += fmt::format("{};0;1\n", time);
  return log;
}

std::string utf16(std::string_view ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes.append({c, '\0'});
  return bytes;
}

std::vector<Case> resaved_cases() {
  const std::string same = "cuda:0 @0.25 1.5 power_w=121.77 nan clock_mhz=1980 345 |";
  return {
      {"plain", plain, same},
      {"UTF-16", utf16(plain), same},
      {"no units, no last line end",
       "timestamp, index, power.draw [W], clocks.sm [MHz]\n2026/12/25 09:00:00.250, 0, 121.77, "
       "1980\n2026/12/25 09:00:01.500, 0, [Not Supported], 345",
       same},
      {"PowerShell",
       "\xEF\xBB\xBF#TYPE System.Management.Automation.PSCustomObject\r\n\"timestamp\",\"index\","
       "\"power.draw [W]\",\"clocks.sm [MHz]\"\r\n\"2026/12/25 09:00:00.250\",\"0\",\"121,77\","
       "\"1980\"\r\n\"2026/12/25 09:00:01.500\",\"0\",\"[GPU requires reset]\",\"345\"\r\n",
       same},
      {"German spreadsheet",
       "sep=;\nGPU;;;\nDate;25.12.2026;;\n;;;\nTIMESTAMP;Index;Power Draw (W);Clocks SM;\n"
       "25.12.2026 09:00:00,250;0;121,77;1.980;\n;;;;\n25.12.2026 09:00:01,5;0;#N/A;345;\n",
       same},
      {"American spreadsheet",
       "index\tclocks.sm\ttimestamp\tpower.draw\n0\t1,980\t12/25/26 9:00:00.25 AM\t121.77\n"
       "0\t345\t12/25/26 9:00:01.5 AM\t\n",
       same},
      {"all in one column",
       "\"timestamp, index, power.draw [W], clocks.sm\"\n\"2026-12-25T10:00:00.25+01:00, 0, 121.77 "
       "W, 1980\"\n\"2026-12-25T09:00:01.5Z, 0, [N/A], 345\"\n",
       same},
      {"other units",
       "timestamp,index,power.draw [mW],clocks.sm\n1798189200250,0.0,121770,1.98 GHz\n"
       "1798189201500,0,NaN,3.45E+02\n",
       same},
      {"no header",
       std::string(plain).substr(58),
       same,
       {.columns = "timestamp,index,power.draw,clocks.sm"}},
      {"columns over a header",
       plain,
       same,
       {.columns = "timestamp, index, power.draw, clocks.gr"}},
  };
}

std::vector<Case> reading_cases() {
  const ImportOptions timed{.interval = Seconds(1), .start = "2026-12-25 09:00"};
  return {
      {"by index", "index,power.draw\n10,1\n2,2\n10,3\n",
       "cuda:2 @0 power_w=2 cuda:10 @0 1 power_w=1 3 |", timed},
      {"by uuid", "uuid,power.draw\nGPU-b,1\nGPU-a,2\nGPU-b,3\n",
       "cuda:0 @0 1 power_w=1 3 cuda:1 @0 power_w=2 |", timed},
      {"by bus", "pci.bus_id,power.draw\n00000000:1B:00.0,1\n00000000:1C:00.0,2\n",
       "cuda:1 @0 power_w=2 |", timed},
      {"by turns",
       "power.draw\n1\n2\n3\n",
       "cuda:0 @0 1 power_w=1 3 cuda:1",
       {.interval = Seconds(1), .gpus = 2}},
      {"one card assumed", "power.draw\n1\n2\n", "1 2 | log: note: no column tells", timed},
      {"dcgmi",
       "#Entity   POWER  TMPTR  TOTEC\nID  W  C  mJ\nGPU 0   200.5   60  1\nGPU-I 3  1  1  1\nGPU "
       "1  N/A  61  1\n"
       "#Entity   POWER  TMPTR  TOTEC\nID  W  C  mJ\nGPU 0   220.0   62  1\n",
       "cuda:0 @0 1 power_w=200.5 220 temp_c=60 62 cuda:1 @0 temp_c=61 |", timed},
      {"dcgmi's three decimals",
       "#Entity   POWER    FANSP  PCITX  DVCCTR\nID   W\nGPU 0   260.250  30  1000  4\n"
       "GPU 0 LINK 1  N/A  N/A  N/A  N/A\nGPU 0   61.003  31  2000  0\n",
       "power_w=260.25 61.003 fan_pct=30 31 pcie_tx_bytes_per_s=1000 2000 throttle=1 0 | log:4:5: "
       "warning: left out 1 line of text",
       timed},
      {"dcgmi as CSV", "#Entity,POWER\nID,W\nGPU 2,5\n", "cuda:2 @0 power_w=5 |", timed},
      {"instant power first",
       "power.draw,power.draw.instant,power.draw.average\n1,2,3\n4,[N/A],6\n",
       "power_w=2 4 power_avg_w=3 6", timed},
      {"only the average", "power.draw.average\n3\n", "@0 power_w=3 |", timed},
      {"memory", "memory.used [MiB],memory.total\n1 MiB,2\n",
       "mem_used_bytes=1048576 mem_total_bytes=2097152", timed},
      {"throttling", "clocks_throttle_reasons.active\n0x0000000000000001\n0x0000000000000024\n",
       "throttle=0 3", timed},
      {"one reason", "index,clocks_event_reasons.sw_power_cap\n0,Active\n0,Not Active\n",
       "throttle=1 0", timed},
      {"unused columns", "index,pstate,power.draw\n0,P0,1\n", "no reading for 'pstate'", timed},
      {"new header", "index,power.draw\n0,1\nindex,power.draw\n0,2\ntemperature.gpu,index\n40,0\n",
       "power_w=1 2 nan temp_c=nan nan 40 |", timed},
      {"complaint", "index,power.draw\n0,1\nUnable to determine the device handle\n0,2\n",
       "1 2 | log:3:1: warning: left out 1 line", timed},
      {"cut row", "index,power.draw,fan.speed\n0,1,2\n0,1", "fan_pct=2 | log:3:1: warning", timed},
      {"cut number", "index,power.draw\n0,121.77 W\n0,62", "121.77 | log:3:1: warning", timed},
      {"cut whole number", "index,clocks.sm\n0,1980\n0,19", "1980 | log:3:1: warning", timed},
      {"perhaps cut", "index,clocks.sm\n0,345\n0,19", "345 19 | log:3:3: warning", timed},
      {"one known name", "power.draw [W], utilization.memory [%]\n1, 2\n", "power_w=1 |", timed},
      {"total", "timestamp,index,pwr\n1798189200,0,1\nTotal,,1\n", "power_w=1 | log:3:1: warning"},
      {"mark from groups", "time;device;mem_used_bytes;clock_mhz\n5.5;cpu;1.000.000;1.980\n",
       "clock_mhz=1980"},
      {"dmon's date as a number",
       "#Date;Time;gpu;pwr\n20.261.225;09:00:00;0;1\n20261225.0;09:00:01;0;1\n", "@0 1 "},
      {"given mark",
       "index;clocks.sm\n0;1.980\n",
       "clock_mhz=1980",
       {.interval = Seconds(1), .decimal_mark = DecimalMark::comma}},
      {"fractions", "index,utilization.gpu\n0,0.45\n", "between 0 and 1%", timed},
      {"dmon",
       "#Date Time gpu pwr gtemp mtemp sm mem fb rxpci\n#YYYYMMDD HH:MM:SS Idx W C C % % MB MB/s\n"
       " 20261225 09:00:01  0 121 41 - 7 9 1 2\n 20261225 09:00:01  1 - 42 - 8 9 1 2\n",
       "cuda:0 @1 power_w=121 util_pct=7 mem_used_bytes=1048576 temp_c=41 "
       "pcie_rx_bytes_per_s=2000000 cuda:1 @1 util_pct=8"},
      {"dmon, no times",
       "# gpu mclk pclk\n# Idx MHz MHz\n 0 1 2\n# gpu mclk pclk\n# Idx MHz MHz\n 0 3 4\n",
       "@0 1 clock_mhz=2 4 mem_clock_mhz=1 3 |", timed},
      {"dmon as CSV", "#gpu, pwr\n#Idx, W\n0, 5\n", "@0 power_w=5 |", timed},
      {"dmon cut at spaces",
       "#Time;gpu;pwr\n;09:00:02;0;5\n",
       "@2 power_w=5 |",
       {.start = "2026-12-25"}},
      {"dmon over midnight",
       "#Time gpu pwr\n23:59:59 0 1\n00:00:00 0 2\n",
       "@53999 54000",
       {.start = "2026-12-25"}},
      {"dmon, dates alone",
       "#Date gpu pwr\n20261225 0 1\n20261225 0 2\n",
       "starts at midnight",
       {.interval = Seconds(1)}},
      {"own", "time,device,power_w,throttle,after_gap\n5,cpu,1.125,none,0\n6,cpu,,temperature,1\n",
       "cpu @5 6 power_w=1.125 nan throttle=0 2 gaps=1 |"},
  };
}

std::vector<Case> damage_cases() {
  const ImportOptions timed{.interval = Seconds(1), .start = "2026-12-25 09:00"};
  const std::string header = "timestamp, index, power.draw [W]\n";
  const std::string before = "2026/12/25 09:00:00, 0, 60.00 W\n2026/12/25 09:00:01, 0, 61.00 W\n";
  const std::string next = "2026/12/25 09:00:03, 0, 63.00 W\n";
  const std::string last = "2026/12/25 09:00:04, 0, 64.00 W\n";
  const auto cut = [&](const std::string& middle) { return header + before + middle + last; };
  const std::string lost = "@0 1 4 power_w=60 61 64 | log:4:1: warning: this line is cut short";
  return {
      {"restarted in a number", cut("2026/12/25 09:00:02, 0, 6" + header), lost},
      {"restarted in a time", cut("2026/12/25 09" + header), lost},
      {"restarted in the header", cut("timestamp, ind" + header), lost},
      {"restarted on a new line", cut("2026/12/25 09:00:02, 0, 6\n" + header), lost},
      {"restarted with other names", cut("2026/12/25 09:00:02, 0, 6time, gpu, power.draw\n"), lost},
      {"restarted with no header", cut("2026/12/25 09:00:02, 0, 6" + next), lost},
      {"restarted in a time with no header", cut("2026/12/25 09:0" + next), lost},
      {"a short row", cut("2026/12/25 09:00:02, 0\n"), lost},
      {"dmon restarted", "# gpu pwr sm\n# Idx W %\n 0 1 2\n 0 3# gpu pwr sm\n# Idx W %\n 0 5 6\n",
       "power_w=1 5 util_pct=2 6 | log:4:2: warning", timed},
      {"dcgmi restarted",
       "#Entity  TMPTR  POWER\nID  C  W\nGPU 0  50  1.000\nGPU 0  5#Entity  TMPTR  POWER\nID  C  "
       "W\nGPU 0  51  2.000\n",
       "power_w=1 2 temp_c=50 51 | log:4:1: warning: this line is cut", timed},
      {"restarted in the first reading", "power.draw\n60.25 W\n61.25 W\n62.263.25 W\n64.25 W\n",
       "power_w=60.25 61.25 64.25 | log:4:1: warning: this line is cut", timed},
      {"restarted in a uuid", "uuid,power.draw\nGPU-a,1\nGPU-b,2\nGPGPU-a,3\nGPU-b,4\n",
       "cuda:1 @0 1 power_w=2 4 | log:4:1: warning: this line is cut", timed},
      {"far over the limit", "power.draw,power.limit\n60,35\n593,35\n",
       "power_w=60 nan power_limit_w=35 35 | log:3:1: warning: '593' is an impossible", timed},
      {"turns start anew",
       "power.draw\n1\n2\n1\n2power.draw\n1\n2\n",
       "power_w=1 1 1 cuda:1 @0 1 power_w=2 2 |",
       {.interval = Seconds(1), .start = timed.start, .gpus = 2}},
      {"wild power", "index,power.draw\n0,1\n0,4294967.30 W\n0,-1\n",
       "1 nan nan | log:3:3: warning: '4294967.30 W' is an impossible reading of power; left out 2",
       timed},
      {"wild heat", "index,temperature.gpu\n0,40\n0,511\n", "40 nan | log:3:3: warning", timed},
      {"unreadable cells", "index,power.draw\n0,1\n0,ERR!\n0,[Unknown Error]\n0,N/A\n",
       "log:3:3: warning: 'ERR!' is not a reading of power; left out 3 cells", timed},
      {"never readable", "index,pwr,fan.speed\n0,1,ERR!\n", "'ERR!' is not a reading of fan",
       timed},
      {"no fan", "index,temperature.gpu,fan.speed\n0,1,[N/A]\n0,1,[N/A]\n0\n",
       "| log:4:1: warning: the last line is cut short, and was left out", timed},
  };
}

/// 100 W, and 600 W from 2 s to 5 s, read five times a second as the mean over `window` seconds.
std::string burst_log(std::string_view column, std::string_view name, double window) {
  std::string log = fmt::format("timestamp,index,name,{}\n", column);
  for (int tick = 0; tick <= 40; ++tick) {
    const double time = tick / 5.0;
    const double busy = std::max(std::min(time, 5.0) - std::max(time - window, 2.0), 0.0);
    log +=
        fmt::format("{:.1f},0,{},{:.2f}\n", nine_o_clock + time, name, 100 + 500 * busy / window);
  }
  return log;
}

std::vector<Case> time_cases() {
  return {
      {"month names", with_times({"25-Dec-2026 09:00", "Fri Dec 25 09:01:00 UTC 2026"}), "@0 60 "},
      {"afternoon", with_times({"12/25/2026 12:00 AM", "12/25/2026 1:00 PM"}), "@-32400 14400 "},
      {"day count", with_times({"46381.375", "46381,5"}), "@0 10800 "},
      {"order from a later row", with_times({"12/11/2026 09:00", "25/12/2026 09:00"}),
       "@-3715200 0 "},
      {"order given", with_times({"26/12/25 09:00"}), "@0 ", {.date_order = DateOrder::year_first}},
      {"offset", with_times({"2026/12/25 11:00"}), "@0 ", {.utc_offset = Seconds(7200)}},
      {"moved",
       with_times({"2020/01/01 00:00:00", "2020/01/01 00:00:03"}),
       "@1 4 ",
       {.start = "1798189201"}},
      {"Excel's minutes", with_times({"59:59.8", "00:00.1"}),
       "@3599.8 3600.1 power_w=1 1 | log: warn"},
      {"Excel's minutes, with a start",
       with_times({"59:59.8", "00:00.1"}),
       "@0 0.3 ",
       {.start = "2026-12-25 09:00"}},
      {"an interval keeps a pause",
       with_times({"12/25/2026 9:00", "12/25/2026 9:00", "12/25/2026 14:00", "12/25/2026 14:00"}),
       "@0 1 18000 18001 ",
       {.interval = Seconds(1)}},
      {"an interval keeps the order of time",
       "timestamp;power.draw\n12/25/2026 9:01;4\n12/25/2026 9:01;3\n12/25/2026 9:00;2\n12/25/2026 "
       "9:00;1\n",
       "@0 30 60 90 power_w=1 2 3 4",
       {.interval = Seconds(30), .gpus = 1}},
      {"a wrong interval",
       with_times({"12/25/2026 9:00", "12/25/2026 9:01", "12/25/2026 9:02"}),
       "but the log's times give",
       {.interval = Seconds(1)}},
      {"a resaved last row",
       "index,power.draw\n0,100.25\n0,300.5",
       "100.25 300.5 |",
       {.interval = Seconds(1)}},
      {"a lost turn",
       "power.draw,fan.speed\n100,1\n500,1\nUnable to determine the device handle\n500,1\n",
       "log:4:1: error: a GPU's row may be missing",
       {.interval = Seconds(1), .gpus = 2}},
      {"cut times, with an interval",
       with_times({"2026/12/25 09:00", "2026/12/25 09:00"}),
       "@0 0.2 ",
       {.interval = Seconds(0.2)}},
      {"unreadable times replaced",
       with_times({"####", "####"}),
       "@0 2 ",
       {.interval = Seconds(2), .start = "2026-12-25T09:00Z"}},
      {"no start", "index,power.draw\n0,1\n", "count from 0; --start", {.interval = Seconds(1)}},
      {"sorted", "timestamp,index,pwr\n1798189202,0,2\n1798189201,0,1\n",
       "@1 2 power_w=1 2 | log:3:1: warning: time goes back"},
      {"pause", with_times({"1798189200", "1798189201", "1798189300", "1798189301"}), "gaps=2 "},
  };
}

std::vector<Case> refusal_cases() {
  const ImportOptions timed{.interval = Seconds(1)};
  return {
      {"empty", " \n", "log: error: the log is empty"},
      {"only a header", "index,power.draw\n", "no rows"},
      {"no names", "0, 121.77\n", "log:1:1: error: no header row"},
      {"no readings", "timestamp,index,pstate\n1,0,P0\n", "log:1:1: error: no column holds"},
      {"too few names",
       "0, 1, 2\n",
       "names 2 columns, but this row has 3",
       {.columns = "index,pwr"}},
      {"no times", "index,power.draw\n0,1\n", "log:2:1: error: the log has no times; give"},
      {"bad number", "index,power.draw\n0, 1\n0, 1x2\n", "log:3:4: error: '1x2' is not", timed},
      {"wrong unit", "index,power.draw\n0,1 MHz\n", "log:2:3: error: '1 MHz' is not", timed},
      {"bad groups", "index;power.draw\n0;1.2.3\n", "'1.2.3' is not", timed},
      {"huge", "index,memory.used\n0,1e305\n", "'1e305' is not", timed},
      {"many short rows", "index,power.draw\n0,1\n0\n0\n0\n0,1\n", "log:3:1: error: this row has 1",
       timed},
      {"tegrastats", "RAM 707/7854MB (lfb 1659x4MB) CPU [1%@345]\n",
       "error: this looks like a log of tegrastats"},
      {"rocm-smi", "device,Average Graphics Package Power (W)\ncard0,41.0\n", "a log of rocm-smi"},
      {"pmon", "# gpu pid type sm command\n 0 41 C 99 python\n", "nvidia-smi pmon", timed},
      {"long row", "index,power.draw\n0,121,77\n", "log:2:7: error: this row has 3 cells", timed},
      {"thousands or not", "index;clocks.sm\n0;1.980\n", "log:2:3: error: '1.980' may", timed},
      {"bad index", "index,power.draw\nx,1\n", "log:2:1: error: 'x' does not say", timed},
      {"two machines", "index,uuid,pwr\n0,a,1\n0,b,1\n", "two GPUs are both cuda:0", timed},
      {"two names", "name,power.draw\nA,1\nB,1\n", "--cards N", timed},
      {"bursts", "timestamp,pwr\n1798189200,1\n1798189200.002,1\n1798189201,1\n1798189201.002,1\n",
       "--cards N"},
      {"day or month", with_times({"01/02/2026 09:00"}), "log:2:1: error: the day and the month"},
      {"no such date", with_times({"2026/02/30 09:00"}), "no such date"},
      {"bad time", with_times({"2026/12/25 09:61"}), "log:2:1: error: '2026/12/25 09:61' is not"},
      {"cut times", with_times({"12/25/2026 9:00", "12/25/2026 9:00"}), "--interval MS"},
      {"mixed times", with_times({"2026/12/25 09:00", "09:01"}), "log:3:1: error"},
      {"bad start", plain, "'soon' is not a date", {.start = "soon"}},
      {"too wide", "pwr,gpu" + std::string(max_log_columns, ',') + "x\n", "limit of 1024"},
      {"cancelled", plain, "cancelled", {.progress = [](double) { return false; }}},
  };
}

const std::vector<Case>& cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> list;
    for (auto* more : {resaved_cases, reading_cases, damage_cases, time_cases, refusal_cases}) {
      std::ranges::move(more(), std::back_inserter(list));
    }
    return list;
  }();
  return all;
}

}  // namespace

class ImportTest : public QObject {
  Q_OBJECT

 private slots:
  void logs_data() {
    QTest::addColumn<std::size_t>("index");
    for (std::size_t i = 0; i < cases().size(); ++i) QTest::newRow(cases()[i].name) << i;
  }
  void logs() {
    QFETCH(std::size_t, index);
    const Case& row = cases()[index];
    VERIFY_CONTAINS(digest(read(row.log, row.options)), row.expected);
  }

  void keeps_what_the_log_says_of_a_gpu() {
    const auto imported = read(
        "name, uuid, pci.bus_id, driver_version, power.draw, fan.speed\n"
        "NVIDIA H200, GPU-1, 00000000:1B:00.0, 580.1, 1, [N/A]\n",
        {.interval = Seconds(1)});
    VERIFY_OK(imported);
    const DeviceLog& gpu = imported->session.devices.at(0);
    QCOMPARE(gpu.info.name, "NVIDIA H200");
    QCOMPARE(gpu.info.pci_address, "0000:1b:00.0");
    QCOMPARE(gpu.info.driver_version, "580.1");
    VERIFY_CONTAINS(gpu.absences.at(Metric::fan).reason, "[N/A]");
    QVERIFY(!gpu.columns.contains(Metric::fan));
  }

  void a_range_s_joules_are_corrected_for_lag() {
    const Session session = read(burst_log("power.draw", "NVIDIA H200", 1)).value().session;
    const Timeline timeline(session);
    for (const auto& [from, to, joules] :
         {std::tuple(2, 5, 1800), {2, 3, 600}, {0, 8, 2300}, {5, 8, 300}, {1, 4, 1300}}) {
      const TimeRange range{Timestamp(Seconds(nine_o_clock + from)),
                            Timestamp(Seconds(nine_o_clock + to))};
      const Session part = select(session, {range}).value();
      QCOMPARE(std::lround(summarize(part.devices.at(0), Metric::power)->integral), joules);
      QCOMPARE(std::lround(timeline.history()->summarize("cuda:0", Metric::power, range)->integral),
               joules);
    }
  }

  void instant_readings_are_not_corrected() {
    for (const std::string& log :
         {burst_log("power.draw.instant", "NVIDIA H200", 1), burst_log("power.draw", "Tesla T4", 1),
          burst_log("power.draw", "[N/A]", 0.01)}) {
      QCOMPARE(read(log).value().session.devices.at(0).info.power_window.count(), 0.0);
    }
  }

  void a_glitch_does_not_end_the_correction() {
    const auto window_of = [](const std::vector<int>& watts, std::optional<PowerReading> stated) {
      std::string log = "timestamp,index,power.draw\n";
      for (double time = nine_o_clock; const int value : watts) {
        log += fmt::format("{:.1f},0,{}\n", time += 0.1, value);
      }
      return import_log({"log", log}, {.power = stated})->session.devices.at(0).info.power_window;
    };
    const std::vector glitch{600, 600, 0, 600, 600};
    const std::vector step{600, 600, 0, 0, 0};
    QCOMPARE(window_of(glitch, {}).count(), 1.0);
    QCOMPARE(window_of(step, {}).count(), 0.0);
    QCOMPARE(window_of({90, 600, 90, 90, 600, 90, 90, 600, 90}, {}).count(), 0.0);
    QCOMPARE(window_of(glitch, PowerReading::instant).count(), 0.0);
    QCOMPARE(window_of(step, PowerReading::mean).count(), 1.0);
  }

  void an_export_keeps_which_power_is_a_mean() {
    Session session = read(burst_log("power.draw", "NVIDIA H200", 1)).value().session;
    QCOMPARE(session.devices.at(0).info.power_window.count(), 1.0);
    DeviceLog instant = session.devices[0];
    instant.info.id = "cuda:1";
    instant.info.power_window = {};
    session.devices.push_back(std::move(instant));
    const Session again = read(exporting::samples_csv(session)).value().session;
    QCOMPARE(again.devices.at(0).info.power_window.count(), 1.0);
    QCOMPARE(again.devices.at(1).info.power_window.count(), 0.0);
    VERIFY_FAILS(read("time,device,power_w,power_window_s\n5,cpu,1,-1\n"),
                 "is not a number of seconds from 0 to 60");
  }

  void the_h200_s_lagging_power_gives_its_counter_s_joules() {
    SKIP_WITHOUT_CORPUS();
    const std::string trace = read_file(*corpus("nvidia/sensor-trace.csv"), 1 << 22).value();
    std::string log = "timestamp,index,power.draw [mW]\n";
    std::map<double, double> counter;
    for (const std::string_view line : split(trace, '\n')) {
      const auto cells = split(line, ',');
      const std::optional<double> time = parse_double(cells[0]);
      if (!time) continue;
      log += fmt::format("{:.4f},0,{}\n", nine_o_clock + *time, cells[3]);
      counter[*time] = *parse_double(cells[5]) / 1e3;
    }
    const TimeRange range{Timestamp(Seconds(nine_o_clock + 2)),
                          Timestamp(Seconds(nine_o_clock + 5))};
    const Session part = select(read(log).value().session, {range}).value();
    const double truth = counter.lower_bound(5)->second - counter.lower_bound(2)->second;
    const double got = summarize(part.devices.at(0), Metric::power)->integral;
    QVERIFY2(std::abs(got / truth - 1) < 0.03, fmt::format("{} for {}", got, truth).c_str());
  }

  void a_crash_s_hole_loses_one_line() {
    const Scratch scratch;
    const std::string header = "index, temperature.gpu\n";
    const fs::path log = scratch.write(
        "a.csv", header + "0, 40\n0, 4" + std::string(300, '\0') + header + "0, 42\n");
    VERIFY_CONTAINS(digest(import_file(log, {.interval = Seconds(1)})), "temp_c=40 42 |");
  }

  void follows_summer_time() {
    qputenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
    ::tzset();
    const auto in_zone = [](const std::string& log) { return import_log({"log", log}); };
    const auto autumn = in_zone(with_times({"2026/10/25 02:59:59", "2026/10/25 02:00:00"}));
    VERIFY_OK(autumn);
    const std::vector<Timestamp>& times = autumn->session.devices[0].times;
    QCOMPARE(times[0].time_since_epoch().count(), 1792889999.0);
    QCOMPARE((times[1] - times[0]).count(), 1.0);
    VERIFY_CONTAINS(digest(autumn), "UTC+02:00");
    VERIFY_FAILS(in_zone(with_times({"2026/03/29 02:30"})), "--timezone");
  }

  void damaged_logs_give_rising_times_or_an_error() {
    std::minstd_rand random(cases().size());
    constexpr std::string_view noise = "019.,;:/-\"# \n[e\xC2";
    for (int round = 0; round < 5000; ++round) {
      const Case& row = cases()[random() % cases().size()];
      std::string log = row.log;
      for (int i = 0; i < 2; ++i) log[random() % log.size()] = noise[random() % noise.size()];
      const auto imported = read(log, row.options);
      if (!imported) continue;
      for (const DeviceLog& device : imported->session.devices) {
        QVERIFY2(!device.times.empty(), log.c_str());
        QVERIFY(std::ranges::adjacent_find(device.times, std::greater_equal()) ==
                device.times.end());
        for (const auto& column : device.columns)
          QCOMPARE(column.second.size(), device.times.size());
      }
    }
  }

  void reads_the_corpus() {
    SKIP_WITHOUT_CORPUS();
    for (const auto& [name, samples, peak] : {std::tuple("query.csv", 35UL, 629.07),
                                              {"query-nounits.csv", 36, 629.07},
                                              {"dmon.txt", 9, 628}}) {
      const auto imported = import_file(*corpus("nvidia") / name);
      VERIFY_OK(imported);
      const DeviceLog& gpu = imported->session.devices.at(0);
      QCOMPARE(gpu.times.size(), samples);
      QCOMPARE(std::ranges::max(gpu.columns.at(Metric::power)), peak);
      QVERIFY(!gpu.columns.contains(Metric::fan));
    }
  }

  void the_command_writes_a_session_and_overwrites_nothing() {
    const Scratch scratch;
    const fs::path log = scratch.write("a.csv", plain);
    const fs::path out = scratch.path("a.wattlab");
    const Captured first =
        testing::wattlab({"import", log, "-o", out, "--json", "--timezone=-01:00"});
    QCOMPARE(nlohmann::json::parse(first.output)["start"].get<double>(), nine_o_clock + 3600.25);
    QCOMPARE(load(out).value().devices.at(0).columns.at(Metric::clock),
             (std::vector{1980.0, 345.0}));
    VERIFY_CONTAINS(testing::wattlab({"import", log, "-o", out}).errors, "--force");
    VERIFY_CONTAINS(testing::wattlab({"import", log, "-o", out, "--force"}).output, "2 samples");
    for (const Command& more : std::vector<Command>{{"-o", log, "--force"},
                                                    {"-o", out, "--force", "--timezone", "Mars"},
                                                    {"-o", out, "--force", "--date-order", "x"},
                                                    {}}) {
      Command command{"import", log};
      command.insert(command.end(), more.begin(), more.end());
      QCOMPARE(testing::wattlab(command).exit.code, 2);
    }
    QCOMPARE(read_file(log, 1000).value(), plain);
  }
};

QTEST_GUILESS_MAIN(ImportTest)
#include "import_test.moc"
