#include "tests/docs/page.h"

#include <QRegularExpression>
#include <QStringList>

namespace wattlab::testing {
namespace {

struct Block {
  /// The text of the HTML comment before it.
  QString note;
  int first_line = 0;
  QStringList lines;
};

std::vector<Block> blocks_of(const QString& markdown) {
  static const QRegularExpression comment("^\\s*<!--\\s*(.*?)\\s*-->\\s*$");
  const QStringList lines = markdown.split('\n');
  const auto is_fence = [&](int i) { return lines[i].trimmed().startsWith("```"); };
  const auto is_indented = [&](int i) { return lines[i].startsWith("    "); };
  std::vector<Block> blocks;
  QString note;
  for (int i = 0; i < lines.size(); ++i) {
    if (const auto match = comment.match(lines[i]); match.hasMatch()) {
      note = match.captured(1);
      continue;
    }
    if (lines[i].trimmed().isEmpty()) continue;
    if (is_fence(i)) {
      Block& block = blocks.emplace_back(Block{note, i + 2});
      for (++i; i < lines.size() && !is_fence(i); ++i) block.lines << lines[i];
    } else if (is_indented(i)) {
      Block& block = blocks.emplace_back(Block{note, i + 1});
      for (; i < lines.size() && (is_indented(i) || lines[i].isEmpty()); ++i) {
        block.lines << lines[i].mid(4);
      }
      --i;
    }
    note.clear();
  }
  return blocks;
}

void add_commands(const Block& block, std::vector<PageCommand>& commands) {
  static const QRegularExpression command(
      "^\\s*(?:\\$ )?((?:[A-Z_]+=\\S+ +)*(?:wattlab|packaging/run)(?: .*)?)$");
  static const QRegularExpression synopsis("^[^#\"']* \\[");
  for (int i = 0; i < block.lines.size(); ++i) {
    const int line = block.first_line + i;
    QString text = command.match(block.lines[i]).captured(1);
    while (text.endsWith('\\') && ++i < block.lines.size()) text = text.chopped(1) + block.lines[i];
    if (text.isEmpty() || text.contains(synopsis)) continue;
    commands.push_back({line, text, !block.note.startsWith("not run"),
                        block.note.startsWith("exits ") ? block.note.mid(6, 1).toInt() : 0});
  }
}

}  // namespace

Page read_page(const QString& markdown) {
  Page page;
  for (const Block& block : blocks_of(markdown)) {
    if (block.note.startsWith("file: ")) {
      page.files.push_back({block.note.mid(6), block.lines.join('\n') + '\n'});
    } else {
      add_commands(block, page.commands);
    }
  }
  return page;
}

QString first_command(const QString& line) {
  static const QRegularExpression words("^(?:\"[^\"]*\"|'[^']*'|(?! \\d>)[^\"'|&;<>()`])*");
  return words.match(line).captured();
}

}  // namespace wattlab::testing
