#include "core/session/import/layout.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/session/import/numbers.h"

namespace wattlab::session::importing {
namespace {

using telemetry::Metric;

constexpr int most_lines_above_the_table = 200;
constexpr std::size_t longest_name = 100;
/// The comma is late because the others may stand between numbers that hold one.
constexpr std::string_view separators = "\t;|, ";

struct LabelName {
  std::string_view name;
  Label label;
};

constexpr auto label_names = std::to_array<LabelName>({
    {"timestamp", Label::time},
    {"time", Label::time},
    {"date", Label::date},
    {"device", Label::device},
    {"index", Label::index},
    {"gpu", Label::index},
    {"entity", Label::index},
    {"uuid", Label::uuid},
    {"gpu_uuid", Label::uuid},
    {"pci.bus_id", Label::bus},
    {"gpu_bus_id", Label::bus},
    {"serial", Label::serial},
    {"gpu_serial", Label::serial},
    {"name", Label::name},
    {"gpu_name", Label::name},
    {"driver_version", Label::driver},
    {"after_gap", Label::after_gap},
    {"power_window_s", Label::power_window},
});

struct ReadingName {
  std::string_view name;
  LogFormat format;
  Metric metric;
  std::string_view unit;
  unsigned reason_bit = 0;
};

constexpr LogFormat query = LogFormat::nvidia_query;
constexpr LogFormat dmon = LogFormat::nvidia_dmon;
constexpr LogFormat dcgm = LogFormat::dcgm_dmon;

/// Of two names for a metric, the earlier is the one that the sampler would read.
constexpr auto nvidia_names = std::to_array<ReadingName>({
    {"power.draw.instant", query, Metric::power},
    {"power.draw", query, Metric::power},
    {"power.draw.average", query, Metric::average_power},
    {"enforced.power.limit", query, Metric::power_limit},
    {"power.limit", query, Metric::power_limit},
    {"utilization.gpu", query, Metric::utilization},
    {"memory.used", query, Metric::memory_used, "MiB"},
    {"memory.total", query, Metric::memory_total, "MiB"},
    {"temperature.gpu", query, Metric::temperature},
    {"clocks.current.sm", query, Metric::clock},
    {"clocks.sm", query, Metric::clock},
    {"clocks.current.graphics", query, Metric::clock},
    {"clocks.gr", query, Metric::clock},
    {"clocks.current.memory", query, Metric::memory_clock},
    {"clocks.mem", query, Metric::memory_clock},
    {"fan.speed", query, Metric::fan},
    {"clocks_event_reasons.active", query, Metric::throttle},
    {"clocks_event_reasons.sw_power_cap", query, Metric::throttle, "", 0x4},
    {"clocks_event_reasons.hw_slowdown", query, Metric::throttle, "", 0x8},
    {"clocks_event_reasons.sw_thermal_slowdown", query, Metric::throttle, "", 0x20},
    {"clocks_event_reasons.hw_thermal_slowdown", query, Metric::throttle, "", 0x40},
    {"clocks_event_reasons.hw_power_brake_slowdown", query, Metric::throttle, "", 0x80},
    {"pwr", dmon, Metric::power},
    {"gtemp", dmon, Metric::temperature},
    {"temp", dmon, Metric::temperature},
    {"sm", dmon, Metric::utilization},
    {"pclk", dmon, Metric::clock},
    {"mclk", dmon, Metric::memory_clock},
    {"fb", dmon, Metric::memory_used, "MiB"},
    {"rxpci", dmon, Metric::pcie_receive, "MB/s"},
    {"txpci", dmon, Metric::pcie_transmit, "MB/s"},
    {"powinst", dcgm, Metric::power},
    {"power", dcgm, Metric::power},
    {"eplmt", dcgm, Metric::power_limit},
    {"pmlmt", dcgm, Metric::power_limit},
    {"gputl", dcgm, Metric::utilization},
    {"fbusd", dcgm, Metric::memory_used, "MiB"},
    {"fbttl", dcgm, Metric::memory_total, "MiB"},
    {"tmptr", dcgm, Metric::temperature},
    {"smclk", dcgm, Metric::clock},
    {"mmclk", dcgm, Metric::memory_clock},
    {"fansp", dcgm, Metric::fan},
    {"pcirx", dcgm, Metric::pcie_receive},
    {"pcitx", dcgm, Metric::pcie_transmit},
    {"dvcctr", dcgm, Metric::throttle},
});

/// The letters and digits in lower case, which are what programs leave of a name.
std::string essence(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char c) { return !is_letter(c) && !is_digit(c); });
  constexpr std::string_view before_driver_535 = "clocksthrottle";
  if (letters.starts_with(before_driver_535)) {
    letters.replace(0, before_driver_535.size(), "clocksevent");
  }
  return letters;
}

struct Meaning {
  std::optional<Label> label;
  std::optional<ReadingName> reading;
  /// Lower is better.
  std::size_t rank = 0;
};

const std::map<std::string, Meaning>& meanings() {
  static const auto table = [] {
    std::map<std::string, Meaning> all;
    for (const auto& [name, label] : label_names) all[essence(name)] = {label};
    for (const ReadingName& row : nvidia_names) {
      const Meaning meaning{{}, row, all.size()};
      all[essence(row.name)] = meaning;
    }
    for (const telemetry::MetricInfo& info : telemetry::metrics()) {
      all[essence(info.key)] = {{}, ReadingName{info.key, LogFormat::wattlab_csv, info.metric}};
    }
    return all;
  }();
  return table;
}

/// A cell of a header, such as "power.draw [W]".
struct Heading {
  const Meaning* meaning = nullptr;
  std::string_view unit;
};

Heading read_heading(std::string_view cell) {
  if (cell.size() > longest_name) return {};
  const auto find = [](std::string_view name) {
    const auto found = meanings().find(essence(name));
    return found == meanings().end() ? nullptr : &found->second;
  };
  if (const Meaning* meaning = find(cell)) return {meaning};
  const bool has_brackets = cell.ends_with(']') || cell.ends_with(')');
  const std::size_t open = has_brackets ? cell.find_last_of("[(") : cell.rfind(' ');
  if (open == std::string_view::npos) return {};
  const std::string_view unit = cell.substr(open + 1, cell.size() - open - (has_brackets ? 2 : 1));
  const Heading heading{find(cell.substr(0, open)), trim(unit)};
  if (has_brackets || heading.meaning == nullptr) return heading;
  const std::optional<ReadingName>& reading = heading.meaning->reading;
  return reading && scale_of(heading.unit, reading->metric) ? heading : Heading();
}

struct Candidate {
  Dialect dialect;
  Cells cells;
  std::string_view line;
  std::size_t score = 0;
};

/// The way to cut `line` that `rate` likes best.
template <typename Rate>
Candidate best_cut(std::string_view line, const Rate& rate) {
  Candidate best{.line = line};
  Cells cells;
  for (const bool wrapped : {false, true}) {
    for (const char separator : separators) {
      if (separator == ' ' && line.find_first_of(",;") != std::string_view::npos) continue;
      const Dialect dialect{separator, wrapped};
      if (!RowReader(line, dialect).next(cells)) continue;
      const std::size_t score = rate(cells);
      if (score > best.score) best = {dialect, cells, line, score};
    }
  }
  return best;
}

std::vector<std::string_view> first_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty() && lines.size() < most_lines_above_the_table) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!trim(line).empty()) lines.push_back(line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

bool is_row_under(const Candidate& header, std::string_view line) {
  Dialect dialect = header.dialect;
  dialect.names_entities = true;
  Cells cells;
  return RowReader(line, dialect).next(cells) && has_figures(cells) &&
         cells.size() + 1 >= filled_size(header.cells) && known_names(cells) == 0;
}

/// A title may hold a name or two, so the header is the line with most of them above the rows.
Candidate find_header(const std::vector<std::string_view>& lines) {
  Candidate header;
  for (const std::string_view line : lines) {
    Candidate candidate = best_cut(line, known_names);
    if (candidate.score > header.score) {
      header = std::move(candidate);
    } else if (header.score > 1 && is_row_under(header, line)) {
      break;
    }
  }
  return header;
}

Result<Layout> layout_from_header(const Source& log, const std::vector<std::string_view>& lines) {
  Candidate header = find_header(lines);
  if (header.score == 0 || (header.score == 1 && !read_names(header.cells))) {
    return fail(
        locate(log, lines.front()),
        "no header row of nvidia-smi, dcgmi or Wattlab was found; name the columns in order, as "
        "in --columns timestamp,index,power.draw (for dmon: --columns gpu,pwr,gtemp)");
  }
  const Location place = locate(log, header.line);
  Layout layout{header.dialect, TRY(at(place, read_names(header.cells)))};
  if (layout.columns.format == dmon || layout.columns.format == dcgm) {
    layout.dialect.indented = true;
    layout.dialect.names_entities = layout.columns.format == dcgm;
    RowReader(header.line, layout.dialect).next(header.cells);
    layout.columns = TRY(at(place, read_names(header.cells)));
  }
  const std::string_view text = log.text;
  layout.preamble = text.substr(0, header.line.data() - text.data());
  layout.body = text.substr(layout.preamble.size() + header.line.size());
  layout.header = trim(header.line);
  return layout;
}

Result<Layout> layout_from_names(const Source& log, const std::vector<std::string_view>& lines,
                                 std::string_view names) {
  Cells cells = split(names, ',');
  for (std::string_view& cell : cells) cell = trim(cell);
  const Columns columns = TRY(at({"--columns"}, read_names(cells)));
  const auto fits = [&](const Cells& row) -> std::size_t {
    return has_figures(row) && row.size() >= columns.count && filled_size(row) <= columns.count;
  };
  for (const std::string_view line : lines) {
    const Candidate row = best_cut(line, fits);
    if (row.score == 0) continue;
    const std::string_view text = log.text;
    const std::string_view preamble = text.substr(0, line.data() - text.data());
    return Layout{row.dialect, columns, preamble, text.substr(preamble.size())};
  }
  const auto first_row =
      std::ranges::find_if(lines, [](auto line) { return best_cut(line, has_figures).score > 0; });
  const std::string_view line = first_row == lines.end() ? lines.front() : *first_row;
  return fail(locate(log, line), "--columns names {}, but this row has {}",
              counted(columns.count, "column"), best_cut(line, filled_size).score);
}

}  // namespace

std::optional<Label> Columns::identity() const {
  if (format == LogFormat::wattlab_csv && (*this)[Label::device]) return Label::device;
  for (const Label label : {Label::index, Label::uuid, Label::bus, Label::serial}) {
    if ((*this)[label]) return label;
  }
  return std::nullopt;
}

std::size_t known_names(const Cells& cells) {
  return std::ranges::count_if(cells, [](auto cell) { return read_heading(cell).meaning; });
}

Result<Columns> read_names(const Cells& names) {
  if (names.size() > max_log_columns) {
    return fail("there are more columns than the limit of {}", max_log_columns);
  }
  Columns columns{.count = filled_size(names)};
  std::map<std::pair<std::size_t, std::size_t>, ReadingColumn> ranked;
  const auto has_name = [&](std::string_view wanted) {
    return std::ranges::any_of(names, [&](auto name) { return essence(name) == wanted; });
  };
  if (has_name("pid") && has_name("sm")) {
    return fail(
        "this is a log of nvidia-smi pmon, whose rows are processes; record with nvidia-smi dmon");
  }
  // Any tool might call a column "power".
  const bool is_dcgm = has_name("entity");
  for (std::size_t cell = 0; cell < columns.count; ++cell) {
    const auto [meaning, heading_unit] = read_heading(names[cell]);
    if (meaning == nullptr || (meaning->reading && meaning->reading->format == dcgm && !is_dcgm)) {
      if (!essence(names[cell]).empty()) columns.unused.push_back(names[cell]);
    } else if (meaning->label) {
      std::optional<std::size_t>& place = columns.labels[static_cast<std::size_t>(*meaning->label)];
      if (!place) place = cell;
    } else {
      const ReadingName& reading = *meaning->reading;
      std::string unit(heading_unit.empty() ? reading.unit : heading_unit);
      std::erase(unit, ' ');
      const std::optional<double> scale = unit.empty() ? 1 : scale_of(unit, reading.metric);
      if (!scale) return fail("{} is not a unit of {}", cited(unit), reading.name);
      const telemetry::Unit kind = describe(reading.metric).unit;
      const bool whole = reading.format != LogFormat::wattlab_csv &&
                         (kind == telemetry::Unit::megahertz || kind == telemetry::Unit::bytes) &&
                         scale == scale_of(reading.unit, reading.metric).value_or(1);
      const bool is_usual_power =
          reading.name == "power.draw" || reading.name == "pwr" || reading.name == "power";
      ranked[{meaning->rank, cell}] = {cell,  reading.metric,     *scale,
                                       whole, reading.reason_bit, is_usual_power};
    }
  }
  if (ranked.empty()) {
    return fail(
        "no column holds a reading that Wattlab keeps, such as power.draw, utilization.gpu, pwr "
        "or power_w; --columns gives the columns other names");
  }
  for (const auto& [rank, column] : ranked) columns.readings.push_back(column);
  columns.format = read_heading(names[columns.readings.back().cell]).meaning->reading->format;
  return columns;
}

Result<Layout> find_layout(const Source& log, std::string_view given_names) {
  const std::vector<std::string_view> lines = first_lines(log.text);
  if (lines.empty()) return fail(Location{log.path}, "the log is empty");
  return given_names.empty() ? layout_from_header(log, lines)
                             : layout_from_names(log, lines, given_names);
}

}  // namespace wattlab::session::importing
