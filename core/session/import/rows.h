#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/source.h"

namespace wattlab::session::importing {

/// How a line is cut into cells.
struct Dialect {
  /// A space stands for any run of blanks.
  char separator = ',';
  /// Each line is one quoted cell, as when a spreadsheet did not know the separator.
  bool wrapped = false;
  /// Empty cells and a lone # at the start of a line are only indentation.
  bool indented = false;
  /// A row begins with "GPU 0", as in dcgmi. The word is left out.
  bool names_entities = false;
};

/// Views into the log, without the blanks and quotes around them.
using Cells = std::vector<std::string_view>;

/// Cuts text into rows. Rows with nothing in them are passed over.
class RowReader {
 public:
  RowReader(std::string_view text, Dialect dialect) : rest_(text), dialect_(dialect) {}

  /// False at the end. A row has at most one cell more than max_log_columns.
  bool next(Cells& cells);
  std::string_view rest() const { return rest_; }
  /// Whether the latest row had a line end.
  bool row_was_ended() const { return ended_; }

 private:
  void read_row(Cells& cells);
  std::string_view read_cell();
  bool read_quoted(std::string_view& cell);
  void skip_blanks();
  bool is_blank(char c) const;

  std::string_view rest_;
  Dialect dialect_;
  bool ended_ = true;
};

/// The number of cells up to the last that is not empty.
std::size_t filled_size(const Cells& cells);
/// Whether some cell starts as a number does, which none in a header or a message should.
bool has_figures(const Cells& cells);

/// `part` is a view into the log's text. It takes time in proportion to the text before it.
Location locate(const Source& log, std::string_view part);
/// In quotes, shortened, and safe to print.
std::string cited(std::string_view cell);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
/// The length of the space that `text` starts with, be it a no-break one; else 0.
std::size_t space_length(std::string_view text);

}  // namespace wattlab::session::importing
