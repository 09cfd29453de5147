#include "core/session/import/samples.h"

#include <algorithm>
#include <bitset>
#include <unordered_map>

#include "core/base/text.h"
#include "core/session/export/csv_text.h"
#include "core/session/import/losses.h"
#include "core/session/import/numbers.h"
#include "core/telemetry/linux/sysfs.h"
#include "core/telemetry/nvidia/averaging.h"
#include "core/telemetry/nvidia/throttle.h"

namespace wattlab::session::importing {
namespace {

using telemetry::Coverage;
using telemetry::Metric;
using telemetry::Throttle;

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t most_cut_lines = 1000;
constexpr std::string_view gpus_advice =
    "no column tells the GPUs apart; if they take turns, give their number with --cards N";

/// What the sampler's device with such an id covers.
Coverage coverage_of(std::string_view id) {
  const auto is = [&](std::string_view kind) { return id.find(kind) != std::string_view::npos; };
  if (is("cuda:") || is("nvidia:")) return Coverage::card;
  if (is("battery:")) return Coverage::system;
  if (is("amd:") || is("intel:")) return Coverage::chip;
  if (is("apple:") || id.ends_with("ane")) return Coverage::block;
  return id.ends_with("cpu") ? Coverage::package : Coverage::card;
}

/// The inverse of format_value.
std::optional<double> parse_throttle_names(std::string_view cell) {
  const std::string text = to_lower(cell);
  if (text == "none") return 0;
  Throttle throttle;
  for (const std::string_view name : split(text, ',')) {
    const auto reasons = {Throttle::power, Throttle::thermal, Throttle::power_brake,
                          Throttle::other};
    const auto* reason = std::ranges::find_if(
        reasons, [&](unsigned bit) { return Throttle(bit).names().front() == trim(name); });
    if (reason == reasons.end()) return std::nullopt;
    throttle.add(*reason);
  }
  return throttle.bits();
}

std::optional<std::uint64_t> parse_reasons(std::string_view cell, unsigned reason_bit) {
  const std::string text = to_lower(cell);
  if (reason_bit == 0) {
    if (text.starts_with("0x")) return parse_integer<std::uint64_t>(text.substr(2), 16);
    return parse_integer<std::uint64_t>(text);
  }
  if (text == "active") return reason_bit;
  return text == "not active" ? std::optional<std::uint64_t>(0) : std::nullopt;
}

/// A spreadsheet takes dmon's 20261225 for a number, and may save it as 20,261,225 or 20261225.0.
std::string date_digits(std::string_view cell) {
  if (cell.size() == 10 && cell[2] == cell[6] && !is_digit(cell[2])) {
    return fmt::format("{}{}{}", cell.substr(0, 2), cell.substr(3, 3), cell.substr(7));
  }
  const std::optional<double> number = cell.size() > 8 ? parse_plain_number(cell) : std::nullopt;
  return number ? fmt::format("{}", *number) : std::string(cell);
}

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t space = space_length(text);
    plain += space > 0 ? ' ' : text[0];
    text.remove_prefix(std::max<std::size_t>(space, 1));
  }
  return plain;
}

/// The length of what follows a number's whole part.
std::ptrdiff_t tail_of(std::string_view number) {
  return number.end() - std::ranges::find_if_not(number, is_digit);
}

/// A spike can be twice the limit. A faulty sensor can be far above it.
bool is_far_over_limit(const telemetry::Reading& reading) {
  constexpr double most_times_the_limit = 4;
  const std::optional<double> limit = reading[Metric::power_limit];
  return limit && reading[Metric::power] > most_times_the_limit * *limit;
}

/// A device, and what its first row said of it.
struct Gpu {
  DeviceLog log;
  std::size_t samples = 0;
  std::string_view name;
  std::string_view uuid;
  std::array<std::vector<double>, telemetry::metric_count> columns;
  /// What stood last in place of each reading.
  std::array<std::string_view, telemetry::metric_count> excuses;
  LeftOutByMetric absent;
  /// Its readings of power that may be means, less those that are not.
  std::ptrdiff_t averaged_lead = 0;
};

class SampleReader {
 public:
  SampleReader(const Source& log, Layout layout, const ImportOptions& options, Diagnostics& remarks)
      : log_(log),
        layout_(std::move(layout)),
        options_(options),
        remarks_(remarks),
        numbers_(layout_, options.decimal_mark),
        reader_(layout_.body, layout_.dialect) {}

  Result<Samples> read() {
    const std::optional<Stamp> start = TRY(read_start(options_));
    reads_stamps_ = !(options_.interval && start && start->has_time);
    constexpr std::size_t rows_between_reports = 1 << 15;
    for (std::size_t row = 0; next_line(); ++row) {
      if (row % rows_between_reports == 0) TRY(report_progress());
      if (may_be_cut()) {
        read_last_line();
      } else {
        TRY(read_line_or_cut());
      }
    }
    if (first_misfit_ && misfits_ >= std::min(rows_.size(), 3 + rows_.size() / 10))
      return Failed(*first_misfit_);
    if (rows_.empty()) return fail(Location{log_.path}, "the log has no rows of readings");
    for (const Gpu& gpu : gpus_) count_unreadable(gpu);
    losses_.report(log_, remarks_);
    Samples samples{.rows = std::move(rows_), .assumes_one_gpu = assumes_one_gpu_};
    for (Gpu& gpu : gpus_) samples.devices.push_back(finish(gpu));
    return samples;
  }

 private:
  const Columns& columns() const { return layout_.columns; }
  bool is_own() const { return columns().format == LogFormat::wattlab_csv; }
  Location place(std::string_view cell) const { return locate(log_, cell); }
  void warn(std::string_view cell, std::string message) {
    remarks_.push_back({place(cell), Severity::warning, std::move(message)});
  }
  /// Empty if there is no such column.
  std::string_view cell(Label label) const {
    const std::optional<std::size_t> index = columns()[label];
    return index ? cells_[*index] : std::string_view();
  }
  std::string text(Label label) const {
    const std::string_view raw = cell(label);
    if (!is_own() && is_absent(raw)) return {};
    return telemetry::sysfs::printable(with_plain_spaces(text_of_csv_cell(raw)));
  }

  /// A GPU without a fan has lost nothing, and Wattlab's own CSV has empty cells by design.
  void count_unreadable(const Gpu& gpu) {
    for (std::size_t metric = 0; metric < telemetry::metric_count && !is_own(); ++metric) {
      const auto [count, first] = gpu.absent[metric];
      if (!gpu.columns[metric].empty() || tells_of_fault(first)) {
        losses_.unreadable[metric].add(first, count);
      }
    }
  }

  bool next_line() {
    const std::string_view before = reader_.rest();
    if (!reader_.next(cells_)) return false;
    line_ = trim(before.substr(0, before.size() - reader_.rest().size()));
    return true;
  }

  Status report_progress() const {
    const double left = static_cast<double>(reader_.rest().size()) / log_.text.size();
    if (!options_.progress || options_.progress(1 - left)) return {};
    return fail(FailureKind::cancelled, "the import was cancelled");
  }

  bool may_be_cut() const {
    if (rows_.empty()) return false;
    if (!reader_.row_was_ended()) return true;
    return cells_.size() < columns().count && trim(reader_.rest()).empty();
  }

  void read_last_line() {
    const bool is_shorter = cells_.size() == columns().count && !is_absent(last_cell_) &&
                            !is_absent(cells_.back()) && is_digit(cells_.back().back()) &&
                            cells_.back().size() < last_cell_.size() && ends_in_a_number();
    if (seems_cut() || !read_line()) {
      warn(cells_[0], "the last line is cut short, and was left out");
    } else if (is_shorter) {
      warn(cells_.back(), "the last line has no end, so this number may have lost digits");
    }
  }

  bool ends_in_a_number() const {
    const std::size_t last = columns().count - 1;
    const auto is_last = [&](const ReadingColumn& column) { return column.cell == last; };
    return columns()[Label::time] == last || std::ranges::any_of(columns().readings, is_last);
  }

  /// A line without an end may have lost the end of its last number: "121.77 W" leaves "12".
  bool seems_cut() const {
    if (is_own() || cells_.size() != columns().count || !ends_in_a_number()) return false;
    const std::string_view now = cells_.back();
    if (now.size() < last_cell_.size() && last_cell_.starts_with(now)) return true;
    return lost_its_end();
  }

  /// nvidia-smi puts a blank before each number. A spreadsheet does not, and drops closing zeros.
  bool has_fixed_decimals() const {
    const std::string_view text = log_.text;
    const bool is_inside = std::less()(text.data(), last_cell_.data()) &&
                           std::less()(last_cell_.data(), text.data() + text.size());
    return !is_digit(last_cell_.back()) || (is_inside && *(last_cell_.data() - 1) == ' ');
  }

  /// A logger that is stopped in mid-line and started again goes on in the same line.
  Status read_line_or_cut() {
    if (ends_in_same_header() || (lost_its_end() && precedes_header())) {
      losses_.cut_lines.add(line_);
      restart_turns();
      return {};
    }
    if (has_two_names()) {
      losses_.cut_lines.add(line_);
      if (!break_in_rows_) break_in_rows_ = cells_[0];
      return {};
    }
    Status status = read_line();
    if (status || !has_figures(cells_) || losses_.cut_lines.count >= most_cut_lines) return status;
    if (find_header_in_line()) {
      losses_.cut_lines.add(line_);
      return read_header();
    }
    if (fits() && !has_two_times() && !has_two_readings()) return status;
    // Many such rows are not damage, but another layout.
    if (misfits_++ == 0) first_misfit_ = status.error();
    losses_.cut_lines.add(line_);
    if (!rows_.empty() && !break_in_rows_) break_in_rows_ = cells_[0];
    return {};
  }

  bool ends_in_same_header() const {
    const std::string_view header = layout_.header;
    if (header.empty() || !line_.ends_with(header)) return false;
    return std::ranges::any_of(line_.substr(0, line_.size() - header.size()),
                               [](char c) { return is_letter(c) || is_digit(c); });
  }

  /// Its last number lacks the decimals or the unit that the row before had.
  bool lost_its_end() const {
    if (rows_.empty() || is_own() || cells_.size() != columns().count) return false;
    const std::string_view now = cells_.back();
    return tail_of(now) < tail_of(last_cell_) && !is_absent(last_cell_) && !is_absent(now) &&
           ends_in_a_number() && has_fixed_decimals();
  }

  bool precedes_header() const {
    Cells next;
    return RowReader(reader_).next(next) && !has_figures(next) && is_header(next);
  }

  /// Leaves the header's cells in place of the row's.
  bool find_header_in_line() {
    constexpr std::size_t longest_line = 4096;
    if (line_.size() > longest_line) return false;
    Cells rest;
    for (std::size_t at = 1; at < line_.size(); ++at) {
      if (!is_letter(line_[at]) && line_[at] != '#') continue;
      if (!RowReader(line_.substr(at), layout_.dialect).next(rest)) continue;
      if (has_figures(rest) || known_names({rest[0]}) == 0 || !is_header(rest)) continue;
      cells_ = std::move(rest);
      return true;
    }
    return false;
  }

  /// The start of a time, and then a whole one.
  bool has_two_times() const {
    if (rows_.empty() || !columns()[Label::time]) return false;
    const std::string_view time = cell(Label::time);
    const std::size_t length = rows_.back().cell.size();
    return time.size() > length && parse_stamp(time.substr(time.size() - length));
  }

  /// The first cell is the start of a reading, and then a whole one.
  bool has_two_readings() const {
    const auto column = std::ranges::find(columns().readings, 0U, &ReadingColumn::cell);
    const std::string_view both = cells_[0];
    if (rows_.empty() || column == columns().readings.end() ||
        both.size() <= first_cell_.size() + 1 || both.size() > 2 * first_cell_.size() + 2) {
      return false;
    }
    return is_digit(both[0]) && !numbers_.read(both, *column) &&
           numbers_.read(both.substr(both.size() - first_cell_.size()), *column);
  }

  /// The first cell is the start of a GPU's name or number, and then a known one. It would pass
  /// for another GPU.
  bool has_two_names() const {
    const std::string_view both = cells_[0];
    if (rows_.empty() || is_own() || both.size() <= first_cell_.size()) return false;
    const auto is_first = [&](Label label) { return columns()[label] == 0U; };
    if (!std::ranges::any_of(std::array{Label::uuid, Label::bus, Label::serial, Label::name},
                             is_first))
      return false;
    const std::string_view whole = both.substr(both.size() - first_cell_.size());
    return !is_absent(whole) && both[0] == whole[0] && !by_cell_.contains(both) &&
           (whole == first_cell_ || by_cell_.contains(whole));
  }

  bool fits() const {
    return cells_.size() >= columns().count && filled_size(cells_) <= columns().count;
  }

  void restart_turns() {
    turn_ = 0;
    break_in_rows_.reset();
  }

  Status read_line() {
    const bool fits = this->fits();
    const bool is_comment = cells_[0].starts_with('#') || cells_[0].starts_with("```");
    if (!has_figures(cells_) && !(fits && parse_plain_number(cell(Label::time)))) {
      if (is_header(cells_)) return read_header();
      const bool names_units =
          std::ranges::any_of(cells_, [](auto c) { return c == "Idx" || c == "ID" || c == "Id"; });
      if (names_units || (is_comment && !is_absent(cells_[0]))) return {};
      if (fits && !columns()[Label::time] && has_reading_cell()) return read_row();
      return skip_message();
    }
    if (layout_.dialect.names_entities && is_other_entity()) return skip_message();
    if (fits) return has_word_for_time() ? skip_message() : read_row();
    if (is_comment) return {};
    if (is_prose()) return skip_message();
    return fail(place(cells_[std::min(columns().count, cells_.size() - 1)]),
                "this row has {}, but {} {}", counted(filled_size(cells_), "cell"),
                options_.columns.empty() ? "the header names" : "--columns names", columns().count);
  }

  /// dcgmi has rows for MIG instances, links and switches too.
  bool is_other_entity() const {
    return (is_letter(line_[0]) && !line_.starts_with("GPU ")) ||
           (cells_.size() > 1 && cells_[1] == "LINK");
  }

  static bool is_header(const Cells& cells) {
    return known_names(cells) > std::min<std::size_t>(1, filled_size(cells) - 1) &&
           read_names(cells);
  }

  /// Rows such as "[N/A], [N/A]" and "cpu,none" have no figure, but are samples.
  bool has_reading_cell() const {
    return std::ranges::all_of(columns().readings, [&](const ReadingColumn& column) {
      return column.metric == Metric::throttle || is_absent(cells_[column.cell]) ||
             parse_plain_number(cells_[column.cell]);
    });
  }

  /// Such as "Total", under a spreadsheet's last row.
  bool has_word_for_time() const {
    const std::string_view time = cell(Label::time);
    return !time.empty() && is_letter(time[0]) && std::ranges::none_of(time, is_digit);
  }

  /// Such as nvidia-smi's own complaints, where its errors went to the log too.
  bool is_prose() const {
    const auto is_word = [](std::string_view cell) { return !cell.empty() && is_letter(cell[0]); };
    return is_word(cells_[0]) && 2 * std::ranges::count_if(cells_, is_word) > std::ssize(cells_);
  }

  Status skip_message() {
    losses_.messages.add(cells_[0]);
    if (!rows_.empty() && !break_in_rows_) break_in_rows_ = cells_[0];
    return {};
  }

  /// A log that was appended to may go on with other columns.
  Status read_header() {
    restart_turns();
    if (!options_.columns.empty()) return {};
    Columns next = *read_names(cells_);
    if (next.identity() != columns().identity() && !rows_.empty()) {
      return fail(
          place(cells_[0]),
          "from here on the GPUs are told apart in another way; import the parts separately");
    }
    layout_.columns = std::move(next);
    return {};
  }

  Status read_row() {
    RowMark row{.cell =
                    cells_[columns()[Label::time].value_or(columns()[Label::date].value_or(0))]};
    if (reads_stamps_) row.stamp = TRY(read_stamp(row.cell));
    const telemetry::Reading reading = TRY(read_reading());
    row.device = TRY(find_gpu());
    Gpu& gpu = gpus_[row.device];
    if (gpu.samples == 0) gpu.log.info.power_window = TRY(read_power_window());
    std::bitset<telemetry::metric_count> done;
    for (const ReadingColumn& column : columns().readings) {
      const auto metric = static_cast<std::size_t>(column.metric);
      const std::string_view content = cells_[column.cell];
      if (done[metric]) continue;
      if (const std::optional<double> value = reading[column.metric]) {
        gpu.columns[metric].resize(gpu.samples, no_value);
        gpu.columns[metric].push_back(*value);
      } else {
        gpu.excuses[metric] = content;
        if (is_absent(content)) gpu.absent[metric].add(content);
      }
      done.set(metric);
    }
    if (reading[Metric::power]) gpu.averaged_lead += may_be_averaged_ ? 1 : -1;
    if (cell(Label::after_gap) == "1" && gpu.samples > 0) gpu.log.gaps.push_back(gpu.samples);
    ++gpu.samples;
    rows_.push_back(row);
    first_cell_ = cells_[0];
    last_cell_ = cells_[columns().count - 1];
    return {};
  }

  Result<std::optional<Stamp>> read_stamp(std::string_view first) {
    if (!columns()[Label::time] && !columns()[Label::date]) return std::nullopt;
    std::optional<Stamp> stamp;
    if (columns()[Label::time] && columns()[Label::date]) {
      joined_.assign(date_digits(cell(Label::date))).append(" ").append(first);
      stamp = parse_stamp(joined_);
    }
    if (!stamp && columns()[Label::time]) {
      const std::optional<double> number = parse_plain_number(first);
      if (number) stamp = stamp_from_number(*number, columns().format);
    }
    if (!stamp) {
      stamp = parse_stamp(first);
      // A time of day must not hide a date that cannot be read.
      if (stamp && stamp->kind != Stamp::Kind::dated && columns()[Label::date]) stamp.reset();
    }
    if (stamp) return stamp;
    return fail(place(first),
                "{} is not a time that can be read; --start and --interval together replace the "
                "log's times",
                cited(columns()[Label::time] && columns()[Label::date] ? joined_ : first));
  }

  Result<Seconds> read_power_window() const {
    constexpr double longest = 60;
    const std::string_view content = cell(Label::power_window);
    if (is_absent(content)) return Seconds(0);
    const std::optional<double> seconds = parse_plain_number(content);
    if (seconds && *seconds >= 0 && *seconds <= longest) return Seconds(*seconds);
    return fail(place(content), "{} is not a number of seconds from 0 to {}", cited(content),
                longest);
  }

  Result<telemetry::Reading> read_reading() {
    telemetry::Reading reading;
    std::optional<std::uint64_t> reasons;
    std::string_view power_cell;
    for (const ReadingColumn& column : columns().readings) {
      const std::string_view content = cells_[column.cell];
      if (column.metric == Metric::throttle) {
        const auto named = is_own() ? parse_throttle_names(content) : std::nullopt;
        const auto bits = is_own() ? std::nullopt : parse_reasons(content, column.reason_bit);
        if (!named && !bits && !is_absent(content)) {
          return fail(place(content), "{} is not a reason for throttling", cited(content));
        }
        if (bits) reasons = reasons.value_or(0) | *bits;
        reading.set(column.metric, named);
      } else if (!is_absent(content)) {
        Result<double> value = numbers_.read(content, column);
        if (!value) return Failed(std::move(value.error()).at(place(content)));
        if (reading[column.metric]) continue;
        if (!is_possible(column.metric, *value)) {
          losses_.impossible[static_cast<std::size_t>(column.metric)].add(content);
          continue;
        }
        reading.set(column.metric, *value);
        if (column.metric != Metric::power) continue;
        may_be_averaged_ = column.may_be_averaged;
        power_cell = content;
      }
    }
    if (!is_own() && is_far_over_limit(reading)) {
      losses_.impossible[static_cast<std::size_t>(Metric::power)].add(power_cell);
      reading.set(Metric::power, std::nullopt);
    }
    if (reasons) reading.set(Metric::throttle, telemetry::nvidia::throttle_of(*reasons).bits());
    return reading;
  }

  Result<std::size_t> find_gpu() {
    const std::optional<Label> identity = columns().identity();
    if (!identity && options_.gpus > 1 && break_in_rows_) {
      return fail(place(*break_in_rows_),
                  "a GPU's row may be missing here, and no column tells GPUs apart; import the "
                  "parts apart");
    }
    const std::size_t index = identity ? TRY(find_named_gpu(*identity)) : find_gpu_by_turn();
    const Gpu& gpu = gpus_[index];
    const auto differs = [&](Label label, std::string_view first) {
      return cell(label) != first && !is_absent(cell(label)) && !is_absent(first);
    };
    if (!identity && options_.gpus != 1 && differs(Label::name, gpu.name)) {
      return fail(place(cell(Label::name)), "this is a different GPU from {}, and {}",
                  cited(gpu.name), gpus_advice);
    }
    if (differs(Label::uuid, gpu.uuid)) {
      return fail(place(cell(Label::uuid)),
                  "two GPUs are both {}; import each machine's log separately", gpu.log.info.id);
    }
    return index;
  }

  std::size_t find_gpu_by_turn() {
    assumes_one_gpu_ = !options_.gpus;
    const std::size_t index = turn_++ % options_.gpus.value_or(1);
    if (index == gpus_.size()) add_gpu(fmt::format("cuda:{}", index));
    return index;
  }

  Result<std::size_t> find_named_gpu(Label identity) {
    const std::string_view key = cell(identity);
    if (const auto known = by_cell_.find(key); known != by_cell_.end()) return known->second;
    std::string id = fmt::format("cuda:{}", gpus_.size());
    if (identity == Label::index) {
      const double number = parse_plain_number(key).value_or(-1);
      const bool is_index = number >= 0 && number < 1e6 && number == std::floor(number);
      id = is_index ? fmt::format("cuda:{}", static_cast<int>(number)) : "";
    } else if (identity == Label::device) {
      id = text(identity);
    } else if (is_absent(key)) {
      id.clear();
    }
    if (id.empty()) return fail(place(key), "{} does not say which device this is", cited(key));
    const auto same = std::ranges::find_if(gpus_, [&](auto& c) { return c.log.info.id == id; });
    const std::size_t index = same - gpus_.begin();
    if (index == max_log_devices) {
      return fail(place(key), "there are more devices than the limit of {}", max_log_devices);
    }
    if (index == gpus_.size()) add_gpu(std::move(id));
    return by_cell_[key] = index;
  }

  void add_gpu(std::string id) {
    Gpu& gpu = gpus_.emplace_back();
    gpu.name = cell(Label::name);
    gpu.uuid = cell(Label::uuid);
    telemetry::DeviceInfo& info = gpu.log.info;
    info.coverage = coverage_of(id);
    if (id.find("cuda:") != std::string::npos) info.vendor = "nvidia";
    info.name = text(Label::name);
    if (info.name.empty()) info.name = is_own() ? id : "NVIDIA GPU";
    info.source = to_string(columns().format);
    info.uuid = text(Label::uuid);
    info.driver_version = text(Label::driver);
    info.pci_address = to_lower(text(Label::bus));
    // nvidia-smi gives the domain eight digits, and Linux four.
    if (info.pci_address.find(':') == 8 && info.pci_address.starts_with("0000")) {
      info.pci_address.erase(0, 4);
    }
    info.id = std::move(id);
  }

  DeviceLog finish(Gpu& gpu) const {
    const auto column = [&](Metric metric) -> std::vector<double>& {
      return gpu.columns[static_cast<std::size_t>(metric)];
    };
    bool is_averaged =
        gpu.averaged_lead > 0 && telemetry::nvidia::averages_power(gpu.log.info.name);
    if (column(Metric::power).empty() && !is_own()) {
      column(Metric::power).swap(column(Metric::average_power));
      is_averaged = !column(Metric::power).empty();
    }
    if (is_averaged) gpu.log.info.power_window = telemetry::nvidia::averaging_window;
    for (const telemetry::MetricInfo& info : telemetry::metrics()) {
      std::vector<double>& values = column(info.metric);
      const std::string_view excuse = gpu.excuses[static_cast<std::size_t>(info.metric)];
      if (values.size() < gpu.samples && !excuse.empty()) {
        gpu.log.absences[info.metric] = {"the log has " + cited(excuse) + " for it"};
      } else if (values.empty() && info.basic) {
        gpu.log.absences[info.metric] = {"the log does not have it"};
      }
      if (values.empty()) continue;
      values.resize(gpu.samples, no_value);
      gpu.log.columns[info.metric] = std::move(values);
    }
    return std::move(gpu.log);
  }

  const Source& log_;
  Layout layout_;
  const ImportOptions& options_;
  Diagnostics& remarks_;
  NumberReader numbers_;
  RowReader reader_;
  bool reads_stamps_ = true;

  std::string_view line_;
  Cells cells_;
  std::string joined_;
  /// Of the row before.
  std::string_view first_cell_;
  std::string_view last_cell_;
  bool may_be_averaged_ = false;
  Losses losses_;
  /// The cut lines that are known only by not fitting.
  std::size_t misfits_ = 0;
  std::optional<Failure> first_misfit_;
  /// The first line of text that follows a row.
  std::optional<std::string_view> break_in_rows_;

  std::vector<Gpu> gpus_;
  std::unordered_map<std::string_view, std::size_t> by_cell_;
  std::vector<RowMark> rows_;
  std::size_t turn_ = 0;
  bool assumes_one_gpu_ = false;
};

}  // namespace

Result<Samples> read_samples(const Source& log, Layout layout, const ImportOptions& options,
                             Diagnostics& remarks) {
  return SampleReader(log, std::move(layout), options, remarks).read();
}

}  // namespace wattlab::session::importing
