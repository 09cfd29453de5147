#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/session/export/formats.h"
#include "core/session/export/writers.h"
#include "core/session/import/import.h"
#include "tests/support/runs.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::session;
using telemetry::Metric;
using Json = nlohmann::json;

namespace {

constexpr double none = std::numeric_limits<double>::quiet_NaN();

Timestamp at_second(double second) { return Timestamp(Seconds(1798189200 + second)); }

Session readings() {
  Session session;
  session.devices.push_back({.info = {.id = "cuda:0", .name = "H200"},
                             .times = {at_second(0), at_second(0.125), at_second(9)},
                             .columns = {{Metric::power, {121.77, none, 600}},
                                         {Metric::memory_used, {3e9, 3e9, 3e9}},
                                         {Metric::throttle, {0, 3, none}}},
                             .gaps = {2}});
  session.devices.push_back({.info = {.id = "cpu", .name = "Xeon, 8 cores"},
                             .times = {at_second(0.1)},
                             .columns = {{Metric::utilization, {100.0 / 3}}}});
  return session;
}

Session with_events() {
  Session session = readings();
  lab::Run run{.device = "cuda:0", .params = {{"n", std::int64_t{-4}}, {"a/b", std::string("@x")}}};
  run.measurement = {.time = {.median = Seconds(0.5), .samples = 9},
                     .energy = lab::Energy{Joules(2), Joules(0.25)}};
  run.measurement->time.interval = {Seconds(0.25), Seconds(0.75)};
  run.report.facts = {{"registers", "Registers", 32}};
  session.runs.push_back({1, "=1+1", {at_second(1), at_second(3)}, {}, run});
  session.runs.push_back({2, "<script>\xFF", {at_second(2), at_second(4)}, {}, {}});
  lab::Sweep sweep{.axes = {{"n", {0.5}}}};
  sweep.points.push_back({.params = {{"n", 0.5}}, .measurement = lab::Measurement{{Seconds(2)}}});
  session.sweeps.push_back({"tiles", {at_second(4), at_second(5)}, {}, sweep});
  session.comparisons.push_back({{at_second(5), at_second(6)}, {{}, {}}, {{{"old"}, {"new"}}}});
  session.programs.push_back({{"make", "-j"}, {at_second(6), at_second(7)}, {}, {Seconds(1)}});
  session.roofs.push_back({"cpu", "Xeon", 1, 2});
  session.notes.push_back({at_second(8), "a \"note\"\n"});
  return session;
}

std::vector<Json> where(const Json& list, const char* key, const char* value) {
  std::vector<Json> found;
  for (const Json& item : list) {
    if (item[key] == value) found.push_back(item);
  }
  return found;
}

}  // namespace

class ExportTest : public QObject {
  Q_OBJECT

 private slots:
  void the_name_chooses_the_format() {
    QCOMPARE(export_format("a.b.CSV").value().name(), "csv");
    QCOMPARE(export_format("a.runs.csv").value().name(), "runs.csv");
    QCOMPARE(export_format("trace.json").value().name(), "json");
    QCOMPARE(export_format("a.Trace.json").value().name(), "trace.json");
    VERIFY_FAILS(export_format("a.xls"), ".html or .pdf for a report; .png or .svg for a chart");
  }

  void csv_has_a_row_for_each_sample() {
    QCOMPARE(exporting::samples_csv(readings()),
             "time,device,power_w,util_pct,mem_used_bytes,mem_total_bytes,temp_c,clock_mhz,"
             "throttle,after_gap,name\n"
             "1798189200,cuda:0,121.77,,3000000000,,,,none,0,H200\n"
             "1798189200.1,cpu,,33.333,,,,,,0,\"Xeon, 8 cores\"\n"
             "1798189200.125,cuda:0,,,3000000000,,,,\"power limit, temperature\",0,H200\n"
             "1798189209,cuda:0,600,,3000000000,,,,,1,H200\n");
  }

  void processes_are_in_each_format() {
    Session session = readings();
    session.devices[0].processes = {
        {{at_second(0), at_second(1)}, {7, "=a\"", 4096, Percent(12.5)}},
        {{at_second(1), at_second(2)}, {8, "b"}}};
    QCOMPARE(exporting::processes_csv(session),
             "time,end,device,pid,util_pct,mem_bytes,name\n"
             "1798189200.000000,1798189201.000000,cuda:0,7,12.5,4096,\"'=a\"\"\"\n"
             "1798189201.000000,1798189202.000000,cuda:0,8,,,b\n");
    const auto records = where(Json::parse(exporting::records_json(session)), "kind", "process");
    QVERIFY(records.at(0)["util_pct"] == 12.5 && records.at(1)["mem_bytes"].is_null());
    const Json trace = Json::parse(exporting::trace_json(session));
    QCOMPARE(where(trace["traceEvents"], "name", "util_pct of =a\" (7)").size(), 2U);
  }

  void names_stay_text_and_come_back() {
    for (const std::string name : {"=1+1", "+x", "-1", "@x", "<script>", "'=1", "'", " =1",
                                   "a\"\"b;\"c\"", "#x", "[N/A]", "µ 日本"}) {
      Session session = readings();
      session.devices[1].info = {.id = name, .name = name};
      const std::string csv = exporting::samples_csv(session);
      for (const char* sign : {",=", ",+", ",-", ",@", ", "}) {
        QVERIFY(split(csv, '\n')[2].find(sign) == csv.npos);
      }
      const auto imported = import_log({"a.csv", csv});
      VERIFY_OK(imported);
      QCOMPARE(imported->session.devices.at(1).info.id, name);
      QCOMPARE(imported->session.devices.at(1).info.name, name);
      QCOMPARE(exporting::samples_csv(imported->session), csv);
    }
  }

  void every_metric_comes_back() {
    Session session = readings();
    for (const auto& info : telemetry::metrics()) session.devices[1].columns[info.metric] = {7};
    const auto imported = import_log({"a.csv", exporting::samples_csv(session)});
    VERIFY_OK(imported);
    QVERIFY(imported->session.devices.at(1).columns == session.devices[1].columns);
  }

  void runs_csv_has_a_row_for_each_figure() {
    const std::string csv = exporting::runs_csv(with_events());
    const auto lines = split(trim(csv), '\n');
    QCOMPARE(lines.size(), 7U);
    for (const auto line : lines) QCOMPARE(split(line, ',').size(), split(lines[0], ',').size());
    VERIFY_CONTAINS(lines[0],
                    ",remark,param_a/"
                    "b,param_n,emulated,gflop_per_s,gb_per_s,registers,spill_bytes,occupancy_pct,"
                    "sectors_touched,bank_conflicts");
    VERIFY_CONTAINS(lines[1], "run,1,'=1+1,1798189201.0,1798189203.0,cuda:0,,,ok,,");
    VERIFY_CONTAINS(lines[1], ",500.0,250.0,750.0,250.0,9,2000.0,250.0,");
    QVERIFY(lines[1].ends_with(",'@x,-4,false,,,32.0,,,,"));
    VERIFY_CONTAINS(lines[2], "<script>\uFFFD");
    QVERIFY(lines[3].starts_with("sweep_point,,tiles") && lines[3].ends_with(",0.5,false,,,,,,,"));
    QVERIFY(lines[5].starts_with("comparison_b,,new"));
    QVERIFY(lines[6].starts_with("program,,make -j"));
  }

  void json_is_one_list_of_records() {
    const Json records = Json::parse(exporting::records_json(with_events()));
    QCOMPARE(where(records, "kind", "sample").size(), 4U);
    QVERIFY(records[0]["power_w"] == 121.77 && records[0].at("temp_c").is_null());
    QVERIFY(records[2]["throttle"] == Json::array({"power limit", "temperature"}));
    const Json run = where(records, "kind", "run").at(0);
    QVERIFY(run["name"] == "=1+1" && run["energy_mj"]["per_launch"] == 2000);
    for (const char* kind : {"sweep", "comparison", "program", "roofline", "note"}) {
      QCOMPARE(where(records, "kind", kind).size(), 1U);
    }
  }

  void the_trace_has_counters_runs_and_notes() {
    const Json events = Json::parse(exporting::trace_json(with_events()))["traceEvents"];
    const std::vector<Json> power = where(events, "name", "power_w");
    QCOMPARE(power.size(), 2U);
    QVERIFY(power[1]["ph"] == "C" && power[1]["ts"] == 9e6 && power[1]["args"]["value"] == 600);
    const std::vector<Json> slices = where(events, "ph", "X");
    QVERIFY(slices.at(0)["name"] == "=1+1" && slices[0]["ts"] == 1e6 && slices[0]["dur"] == 2e6);
    QVERIFY(slices.at(1)["tid"] != slices[0]["tid"] && slices.at(2)["tid"] == slices[0]["tid"]);
    QVERIFY(where(events, "name", "no readings").at(0)["ts"] == 125000);
    QVERIFY(where(events, "ph", "i").at(0)["name"] == "a \"note\"\n");
  }

  void an_empty_session_gives_valid_files() {
    QVERIFY(Json::parse(exporting::records_json({})).empty());
    QVERIFY(Json::parse(exporting::trace_json({}))["traceEvents"].is_array());
    QCOMPARE(std::ranges::count(exporting::samples_csv({}), '\n'), 1);
    QCOMPARE(std::ranges::count(exporting::runs_csv({}), '\n'), 1);
  }
};

QTEST_GUILESS_MAIN(ExportTest)
#include "export_test.moc"
