#include "core/ptx/dsl/printer.h"

#include <algorithm>

namespace wattlab::ptx::dsl {
namespace {

constexpr std::size_t indent = 2;
/// One very long guard or opcode does not push all the others aside.
constexpr std::size_t widest_column = 32;

void pad_to(std::string& line, std::size_t column) {
  line.resize(std::max(column, line.size() + (line.empty() ? 0 : 1)), ' ');
}

}  // namespace

void print(std::span<Row> rows, Generated& into) {
  std::size_t margin = 2 * indent;
  std::size_t head_width = 0;
  for (const Row& row : rows) {
    if (row.kind != Row::Kind::statement) continue;
    if (row.guard.size() < widest_column) margin = std::max(margin, row.guard.size() + 1);
    if (row.head.size() < widest_column) head_width = std::max(head_width, row.head.size() + 1);
  }

  std::string line;
  for (Row& row : rows) {
    std::size_t column = row.depth == 0 ? 0 : margin + (row.depth - 1) * indent;
    if (row.kind == Row::Kind::label) column -= indent;
    line = row.guard;
    pad_to(line, column);
    line += row.head;
    if (!row.operands.empty()) {
      pad_to(line, column + head_width);
      line += row.operands;
    }
    into.text += line;
    into.text += row.kind == Row::Kind::statement ? ";\n" : "\n";
    into.origins.push_back(std::move(row.origin));
  }
}

}  // namespace wattlab::ptx::dsl
