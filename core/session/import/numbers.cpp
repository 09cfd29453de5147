#include "core/session/import/numbers.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace wattlab::session::importing {
namespace {

using telemetry::Unit;

struct UnitName {
  std::string_view name;
  Unit unit;
  double scale;
};

constexpr auto unit_names = std::to_array<UnitName>({
    {"%", Unit::percent, 1},
    {"w", Unit::watts, 1},
    {"mhz", Unit::megahertz, 1},
    {"mib", Unit::bytes, 0x1p20},
    {"c", Unit::celsius, 1},
    {"°c", Unit::celsius, 1},
    {"mw", Unit::watts, 1e-3},
    {"kw", Unit::watts, 1e3},
    {"ghz", Unit::megahertz, 1e3},
    {"b", Unit::bytes, 1},
    {"kib", Unit::bytes, 0x1p10},
    {"mb", Unit::bytes, 0x1p20},  // As dmon means it.
    {"gib", Unit::bytes, 0x1p30},
    {"mb/s", Unit::bytes_per_second, 1e6},
    {"j", Unit::joules, 1},
    {"rpm", Unit::rpm, 1},
});

bool equals_in_any_case(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower,
                            [](char a, char b) { return (is_letter(a) ? a | 0x20 : a) == b; });
}

constexpr bool is_mark(char c) { return c == '.' || c == ','; }

/// A cell such as "-1,234.5e3 W", in pieces.
struct Figure {
  bool negative = false;
  /// With the marks and spaces between them.
  std::string_view digits;
  std::string_view exponent;
  std::string_view unit;
};

Figure cut_figure(std::string_view cell) {
  Figure figure{.negative = cell.starts_with('-')};
  if (figure.negative || cell.starts_with('+')) cell.remove_prefix(1);
  const auto has_digit_at = [&](std::size_t i) { return i < cell.size() && is_digit(cell[i]); };
  std::size_t end = 0;
  while (end < cell.size()) {
    std::size_t step = 1;
    if (!is_digit(cell[end])) {
      if (!is_mark(cell[end]) && cell[end] != '\'') step = space_length(cell.substr(end));
      if (step == 0 || !has_digit_at(end + step)) break;
    }
    end += step;
  }
  figure.digits = cell.substr(0, end);
  cell.remove_prefix(end);
  if (cell.size() > 1 && (cell[0] == 'e' || cell[0] == 'E')) {
    figure.exponent = cell.substr(0, cell.find_first_not_of("+-0123456789", 1));
    cell.remove_prefix(figure.exponent.size());
  }
  while (const std::size_t length = space_length(cell)) cell.remove_prefix(length);
  figure.unit = cell;
  return figure;
}

/// The last point or comma among the digits.
struct LastMark {
  enum Role { none, decimal, grouping, either } role = none;
  std::size_t place = 0;
  DecimalMark mark = DecimalMark::point;
};

LastMark last_mark(const Figure& figure) {
  const std::string_view digits = figure.digits;
  std::size_t place = digits.size();
  while (place > 0 && !is_mark(digits[place - 1])) --place;
  if (place-- == 0) return {};
  LastMark last{LastMark::decimal, place,
                digits[place] == '.' ? DecimalMark::point : DecimalMark::comma};
  const std::string_view before = digits.substr(0, place);
  if (before.find(digits[place]) != std::string_view::npos) {
    last.role = LastMark::grouping;
  } else if (digits.size() == place + 4 && place >= 1 && place <= 3 && digits[0] != '0' &&
             figure.exponent.empty()) {
    last.role = LastMark::either;
  }
  return last;
}

/// Empty unless all before `decimal_place` is bare digits or groups of three.
std::optional<double> value_of(const Figure& figure, std::size_t decimal_place) {
  constexpr std::size_t longest = 63;
  if (figure.digits.empty() || figure.digits.size() + figure.exponent.size() > longest) return {};
  std::array<char, longest + 1> text;
  char* end = text.data();
  std::optional<int> group;
  for (const char c : figure.digits.substr(0, decimal_place)) {
    if (is_digit(c)) {
      *end++ = c;
      if (group) ++*group;
    } else if (!group || *group == 3 || *group == 0) {
      group = 0;
    } else {
      return {};
    }
  }
  if (group && *group != 3) return {};
  if (decimal_place < figure.digits.size()) {
    *end++ = '.';
    end = std::ranges::copy(figure.digits.substr(decimal_place + 1), end).out;
  }
  end = std::ranges::copy(figure.exponent, end).out;
  const std::optional<double> value = parse_double({text.data(), end});
  return value && figure.negative ? -*value : value;
}

std::optional<DecimalMark> learn_mark(const Layout& layout) {
  constexpr int rows_to_learn_from = 2000;
  struct Signs {
    bool point = false;
    bool comma = false;

    void look_at(const Figure& figure) {
      const LastMark last = last_mark(figure);
      if (last.role != LastMark::decimal && last.role != LastMark::grouping) return;
      ((last.mark == DecimalMark::point) == (last.role == LastMark::decimal) ? point : comma) =
          true;
    }
  } in_readings, in_times;
  RowReader rows(layout.body, layout.dialect);
  Cells cells;
  for (int row = 0; row < rows_to_learn_from && rows.next(cells); ++row) {
    if (cells.size() < layout.columns.count) continue;
    for (const ReadingColumn& column : layout.columns.readings) {
      in_readings.look_at(cut_figure(cells[column.cell]));
    }
    const auto time = layout.columns[Label::time];
    if (time && parse_plain_number(cells[*time])) in_times.look_at(cut_figure(cells[*time]));
  }
  const auto [point, comma] = in_readings.point || in_readings.comma ? in_readings : in_times;
  if (point != comma) return point ? DecimalMark::point : DecimalMark::comma;
  // dcgmi gives watts with a point and three decimals, in every locale.
  const bool is_dcgm_s_own = layout.dialect.names_entities && layout.dialect.separator == ' ';
  if (!comma && (layout.dialect.separator == ',' || is_dcgm_s_own)) return DecimalMark::point;
  return std::nullopt;
}

}  // namespace

std::optional<double> scale_of(std::string_view unit, telemetry::Metric metric) {
  const Unit wanted = describe(metric).unit;
  for (const UnitName& row : unit_names) {
    if (row.unit == wanted && equals_in_any_case(unit, row.name)) return row.scale;
  }
  return std::nullopt;
}

bool is_absent(std::string_view cell) {
  constexpr auto words = std::to_array<std::string_view>(
      {"-", "n/a", "na", "#n/a", "nan", "null", "none", "err!", "not supported", "unknown error"});
  if (cell.empty()) return true;
  if (is_digit(cell[0])) return false;
  if (cell.starts_with('[')) return cell.ends_with(']') && is_letter(cell[1]);
  return std::ranges::any_of(words, [&](auto word) { return equals_in_any_case(cell, word); });
}

NumberReader::NumberReader(const Layout& layout, std::optional<DecimalMark> mark)
    : mark_(mark ? mark : learn_mark(layout)), is_given_(mark.has_value()) {}

Result<double> NumberReader::read(std::string_view cell, const ReadingColumn& column) const {
  const Figure figure = cut_figure(cell);
  const LastMark last = last_mark(figure);
  bool has_fraction = last.role == LastMark::decimal;
  if (last.role == LastMark::either) {
    has_fraction = mark_ == last.mark;
    const bool is_odd = has_fraction && column.whole && !figure.digits.ends_with("000");
    if (!mark_ || (is_odd && !is_given_)) {
      return fail(
          "{} may hold a fraction or a mark for thousands; give --decimal point or --decimal comma",
          cited(cell));
    }
  }
  const std::optional<double> value =
      value_of(figure, has_fraction ? last.place : std::string_view::npos);
  const std::optional<double> scale =
      figure.unit.empty() ? column.scale : scale_of(figure.unit, column.metric);
  if (value && scale && std::isfinite(*value * *scale)) return *value * *scale;
  return fail("{} is not a reading of {}", cited(cell), to_lower(describe(column.metric).label));
}

std::optional<double> parse_plain_number(std::string_view cell) {
  const Figure figure = cut_figure(cell);
  const LastMark last = last_mark(figure);
  if (!figure.unit.empty() || last.role == LastMark::grouping) return std::nullopt;
  return value_of(figure, last.role == LastMark::none ? std::string_view::npos : last.place);
}

}  // namespace wattlab::session::importing
