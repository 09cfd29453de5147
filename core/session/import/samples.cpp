#include "core/session/import/samples.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/session/import/device_logs.h"

namespace wattlab::session::importing {
namespace {

using telemetry::Metric;

constexpr std::size_t most_cut_lines = 1000;

/// The length of what follows a number's whole part.
std::ptrdiff_t tail_of(std::string_view number) {
  return number.end() - std::ranges::find_if_not(number, is_digit);
}

/// Tells a log's rows from its headers, messages and lines that were cut short.
class SampleReader {
 public:
  SampleReader(const Source& log, Layout layout, const ImportOptions& options, bool reads_stamps,
               Diagnostics& remarks)
      : log_(log),
        layout_(std::move(layout)),
        options_(options),
        remarks_(remarks),
        numbers_(layout_, options.decimal_mark),
        reader_(layout_.body, layout_.dialect),
        devices_(log, options, layout_.columns, cells_, numbers_, reads_stamps, losses_) {}

  Result<Samples> read() {
    constexpr std::size_t rows_between_reports = 1 << 15;
    for (std::size_t row = 0; next_line(); ++row) {
      if (row % rows_between_reports == 0) TRY(report_progress());
      if (may_be_cut()) {
        read_last_line();
      } else {
        TRY(read_line_or_cut());
      }
    }
    if (first_misfit_ &&
        misfits_ >= std::min(devices_.rows().size(), 3 + devices_.rows().size() / 10))
      return Failed(*first_misfit_);
    if (devices_.rows().empty())
      return fail(Location{log_.path}, "the log has no rows of readings");
    Samples samples = devices_.take();
    losses_.report(log_, remarks_);
    return samples;
  }

 private:
  const Columns& columns() const { return layout_.columns; }
  bool is_own() const { return columns().format == LogFormat::wattlab_csv; }
  Location place(std::string_view cell) const { return locate(log_, cell); }
  void warn(std::string_view cell, std::string message) {
    remarks_.push_back({place(cell), Severity::warning, std::move(message)});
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
    if (devices_.rows().empty()) return false;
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
      devices_.restart_turns();
      return {};
    }
    if (has_two_names()) {
      losses_.cut_lines.add(line_);
      devices_.note_break(cells_[0]);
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
    devices_.note_break(cells_[0]);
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
    if (devices_.rows().empty() || is_own() || cells_.size() != columns().count) return false;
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
    if (devices_.rows().empty() || !columns()[Label::time]) return false;
    const std::string_view time = devices_.cell(Label::time);
    const std::size_t length = devices_.rows().back().cell.size();
    return time.size() > length && parse_stamp(time.substr(time.size() - length));
  }

  /// The first cell is the start of a reading, and then a whole one.
  bool has_two_readings() const {
    const auto column = std::ranges::find(columns().readings, 0U, &ReadingColumn::cell);
    const std::string_view both = cells_[0];
    if (devices_.rows().empty() || column == columns().readings.end() ||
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
    if (devices_.rows().empty() || is_own() || both.size() <= first_cell_.size()) return false;
    const auto is_first = [&](Label label) { return columns()[label] == 0U; };
    if (!std::ranges::any_of(std::array{Label::uuid, Label::bus, Label::serial, Label::name},
                             is_first))
      return false;
    const std::string_view whole = both.substr(both.size() - first_cell_.size());
    return !is_absent(whole) && both[0] == whole[0] && !devices_.has_gpu(both) &&
           (whole == first_cell_ || devices_.has_gpu(whole));
  }

  bool fits() const {
    return cells_.size() >= columns().count && filled_size(cells_) <= columns().count;
  }

  Status read_line() {
    const bool fits = this->fits();
    const bool is_comment = cells_[0].starts_with('#') || cells_[0].starts_with("```");
    if (!has_figures(cells_) && !(fits && parse_plain_number(devices_.cell(Label::time)))) {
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
    const std::string_view time = devices_.cell(Label::time);
    return !time.empty() && is_letter(time[0]) && std::ranges::none_of(time, is_digit);
  }

  /// Such as nvidia-smi's own complaints, where its errors went to the log too.
  bool is_prose() const {
    const auto is_word = [](std::string_view cell) { return !cell.empty() && is_letter(cell[0]); };
    return is_word(cells_[0]) && 2 * std::ranges::count_if(cells_, is_word) > std::ssize(cells_);
  }

  Status skip_message() {
    losses_.messages.add(cells_[0]);
    devices_.note_break(cells_[0]);
    return {};
  }

  /// A log that was appended to may go on with other columns.
  Status read_header() {
    devices_.restart_turns();
    if (!options_.columns.empty()) return {};
    Columns next = *read_names(cells_);
    if (next.identity() != columns().identity() && !devices_.rows().empty()) {
      return fail(
          place(cells_[0]),
          "from here on the GPUs are told apart in another way; import the parts separately");
    }
    layout_.columns = std::move(next);
    return {};
  }

  Status read_row() {
    TRY(devices_.add_row());
    first_cell_ = cells_[0];
    last_cell_ = cells_[columns().count - 1];
    return {};
  }

  const Source& log_;
  Layout layout_;
  const ImportOptions& options_;
  Diagnostics& remarks_;
  NumberReader numbers_;
  RowReader reader_;

  std::string_view line_;
  Cells cells_;
  /// Of the row before.
  std::string_view first_cell_;
  std::string_view last_cell_;
  Losses losses_;
  /// The cut lines that are known only by not fitting.
  std::size_t misfits_ = 0;
  std::optional<Failure> first_misfit_;
  DeviceLogs devices_;
};

}  // namespace

Result<Samples> read_samples(const Source& log, Layout layout, const ImportOptions& options,
                             Diagnostics& remarks) {
  const std::optional<Stamp> start = TRY(read_start(options));
  const bool reads_stamps = !(options.interval && start && start->has_time);
  return SampleReader(log, std::move(layout), options, reads_stamps, remarks).read();
}

}  // namespace wattlab::session::importing
