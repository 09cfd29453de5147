#pragma once

#include <QByteArray>
#include <QStringConverter>
#include <vector>

#include "core/base/source.h"

namespace wattlab::ui {

/// How a file spells its text, so that it can be saved the same way.
struct TextFormat {
  struct Line {
    std::size_t hash = 0;
    std::string_view end;
  };

  QStringConverter::Encoding encoding = QStringConverter::Utf8;
  bool byte_order_mark = false;
  /// The commonest, which new lines get.
  std::string_view line_end = "\n";
  /// Empty unless the file mixes line ends.
  std::vector<Line> lines;
};

struct TextFile {
  /// As in a Source.
  std::string text;
  TextFormat format;
  /// The MD5 of the file's bytes; empty if there is no file.
  QByteArray fingerprint;
};

Result<TextFile> read_text_file(const fs::path& path);
/// Replaces the file whole or not at all, and gives its new fingerprint.
Result<QByteArray> write_text_file(const fs::path& path, std::string_view text,
                                   const TextFormat& format);

}  // namespace wattlab::ui
