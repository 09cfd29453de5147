#pragma once

#include <QStringList>
#include <optional>
#include <variant>
#include <vector>

#include "ui/common/theme.h"
#include "ui/report/picture/drawing.h"

/// What a report says, apart from how HTML and PDF lay it out. All text is plain.
namespace wattlab::ui::report {

/// In the pixels of a browser, and of an A4 page between its margins.
inline constexpr int page_width = 690;

struct Heading {
  QString text;
  /// Inside a section, not the start of one.
  bool minor = false;
};

struct Paragraph {
  QString text;
  /// A small remark on what is above it.
  bool caption = false;
};

struct Conclusion {
  /// The point, in one bold sentence.
  QString lead;
  QString detail;
  Tone tone = Tone::accent;
};

struct Table {
  struct Column {
    QString heading;
    bool is_number = false;
  };
  struct Row {
    QStringList cells;
    std::optional<Tone> tone;
    /// Small text under the row, across all its columns.
    QString remark;
  };

  std::vector<Column> columns;
  std::vector<Row> rows;
};

/// Side by side, each under its title.
struct Charts {
  std::vector<Drawing> drawings;
};

struct Code {
  QStringList lines;
};

using Block = std::variant<Heading, Paragraph, Conclusion, Table, Charts, Code>;
using Blocks = std::vector<Block>;

struct Document {
  QString title;
  QString subtitle;
  Blocks blocks;
};

/// One file, with no script and no link to any other.
Result<QByteArray> to_html(const Document& document);
QByteArray to_pdf(const Document& document);

}  // namespace wattlab::ui::report
