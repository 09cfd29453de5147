#include "core/tensor/pyramid.h"

#include <cmath>

namespace wattlab {
namespace {

/// An axis with no more cells than this is left whole, so that a thin slice can be drawn stretched.
constexpr std::size_t least_halved = 256;

/// The values in `columns` of a row, which are fewer in a last row that is short.
std::span<const double> read_row(const Slice& slice, std::size_t row, Stretch columns,
                                 std::vector<double>& buffer) {
  const std::size_t start = std::min(row * slice.width() + columns.first, slice.size());
  buffer.resize(std::min(columns.count, slice.size() - start));
  slice.read(start, buffer);
  return buffer;
}

}  // namespace

void Extent::add(std::span<const double> values) {
  double least = low;
  double greatest = high;
  // Stays 0 unless a value is NaN or infinite, which saves testing each.
  double poison = 0;
  for (const double value : values) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    poison += value * 0;
  }
  if (poison == 0) {
    low = least;
    high = greatest;
    return;
  }
  for (const double value : values) {
    if (std::isfinite(value)) {
      low = std::min(low, value);
      high = std::max(high, value);
    } else {
      (std::isnan(value) ? nan : (value > 0 ? plus_infinity : minus_infinity)) = true;
    }
  }
}

bool Pyramid::Level::halve_rows() {
  if (height <= least_halved) return false;
  height = (height + 1) / 2;
  ++row_shift;
  return true;
}

bool Pyramid::Level::halve_columns() {
  if (width <= least_halved) return false;
  width = (width + 1) / 2;
  ++column_shift;
  return true;
}

Pyramid::Level Pyramid::first_level() const {
  // A line has so few pixels that far more elements can be read for each.
  const int cell_shift = slice_.height() == 1 ? 10 : 6;
  Level level{.height = slice_.height(), .width = slice_.width()};
  while (level.row_shift + level.column_shift < cell_shift) {
    const bool rows = level.halve_rows();
    const bool columns = level.halve_columns();
    if (!rows && !columns) break;
  }
  level.cells.resize(level.height * level.width);
  return level;
}

std::optional<Pyramid> Pyramid::build(Slice slice, const Watch& watch) {
  Pyramid pyramid;
  pyramid.slice_ = std::move(slice);
  Level level = pyramid.first_level();
  const std::size_t width = pyramid.slice_.width();
  const std::size_t cell_width = std::size_t{1} << level.column_shift;
  std::size_t row = 0;
  std::size_t column = 0;
  const bool whole = scan(pyramid.slice_, watch, [&](std::size_t, std::span<const double> values) {
    while (!values.empty()) {
      const std::size_t count =
          std::min({values.size(), width - column, cell_width - (column & (cell_width - 1))});
      level.cells[(row >> level.row_shift) * level.width + (column >> level.column_shift)].add(
          values.first(count));
      values = values.subspan(count);
      column += count;
      if (column == width) {
        column = 0;
        ++row;
      }
    }
  });
  if (!whole) return std::nullopt;
  pyramid.levels_.push_back(std::move(level));
  pyramid.add_coarser_levels();
  for (const Extent& cell : pyramid.levels_.back().cells) pyramid.extent_.add(cell);
  return pyramid;
}

void Pyramid::add_coarser_levels() {
  while (true) {
    const Level& fine = levels_.back();
    Level coarse{fine.row_shift, fine.column_shift, fine.height, fine.width};
    const int down = coarse.halve_rows() ? 1 : 0;
    const int across = coarse.halve_columns() ? 1 : 0;
    if (down + across == 0) return;
    coarse.cells.resize(coarse.height * coarse.width);
    for (std::size_t row = 0; row < fine.height; ++row) {
      for (std::size_t column = 0; column < fine.width; ++column) {
        coarse.cells[(row >> down) * coarse.width + (column >> across)].add(
            fine.cells[row * fine.width + column]);
      }
    }
    levels_.push_back(std::move(coarse));
  }
}

void Pyramid::reduce(Stretch rows, Stretch columns, std::span<Extent> cells) const {
  std::ranges::fill(cells, Extent{});
  if (cells.empty() || rows.count == 0) return;
  const std::size_t columns_each = columns.count / cells.size();
  // Twice too coarse is let pass for the first level: it is that, or reading every element.
  const auto fits = [&](const Level& level, std::size_t slack) {
    return std::size_t{1} << level.row_shift <= rows.count * slack &&
           std::size_t{1} << level.column_shift <= columns_each * slack;
  };
  const Level* level = &levels_.front();
  if (rows.count * columns_each == 1 || !fits(*level, 2)) {
    return reduce_elements(rows, columns, cells);
  }
  while (level != &levels_.back() && fits(level[1], 1)) ++level;
  const std::size_t last_row = (rows.end() - 1) >> level->row_shift;
  for (std::size_t nth = 0; nth < cells.size(); ++nth) {
    const Stretch part = columns.part(nth, cells.size());
    const std::size_t last = (part.end() - 1) >> level->column_shift;
    for (std::size_t row = rows.first >> level->row_shift; row <= last_row; ++row) {
      for (std::size_t column = part.first >> level->column_shift; column <= last; ++column) {
        cells[nth].add(level->cells[row * level->width + column]);
      }
    }
  }
}

void Pyramid::reduce_elements(Stretch rows, Stretch columns, std::span<Extent> cells) const {
  std::vector<std::size_t> edges(cells.size() + 1);
  for (std::size_t nth = 0; nth < edges.size(); ++nth) {
    edges[nth] = nth * columns.count / cells.size();
  }
  std::vector<double> buffer;
  for (std::size_t row = rows.first; row < rows.end(); ++row) {
    const std::span<const double> values = read_row(slice_, row, columns, buffer);
    for (std::size_t nth = 0; nth < cells.size() && edges[nth] < values.size(); ++nth) {
      cells[nth].add(
          values.subspan(edges[nth], std::min(edges[nth + 1], values.size()) - edges[nth]));
    }
  }
}

std::optional<std::size_t> find_peak(const Slice& slice, Stretch rows, Stretch columns,
                                     double usual) {
  std::optional<std::size_t> peak;
  double furthest = -1;
  std::vector<double> buffer;
  for (std::size_t row = rows.first; row < rows.end(); ++row) {
    std::size_t position = row * slice.width() + columns.first;
    for (const double value : read_row(slice, row, columns, buffer)) {
      if (std::isnan(value)) return position;
      if (std::abs(value - usual) > furthest) {
        furthest = std::abs(value - usual);
        peak = position;
      }
      ++position;
    }
  }
  return peak;
}

}  // namespace wattlab
