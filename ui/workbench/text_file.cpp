#include "ui/workbench/text_file.h"

#include <QCryptographicHash>
#include <algorithm>
#include <map>

#include "core/base/encoding.h"
#include "core/base/text.h"

namespace wattlab::ui {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

QByteArrayView view_of(std::string_view bytes) {
  return {bytes.data(), static_cast<qsizetype>(bytes.size())};
}

QByteArray fingerprint_of(std::string_view bytes) {
  return QCryptographicHash::hash(view_of(bytes), QCryptographicHash::Md5);
}

std::size_t hash_of(std::string_view line) { return std::hash<std::string_view>()(line); }

QStringConverter::Encoding to_qt(Encoding encoding) {
  if (encoding == Encoding::utf8) return QStringConverter::Utf8;
  return encoding == Encoding::utf16_big_endian ? QStringConverter::Utf16BE
                                                : QStringConverter::Utf16LE;
}

void find_line_ends(std::string_view text, TextFormat& format) {
  if (text.find('\r') == std::string_view::npos) return;
  std::map<std::string_view, std::size_t> counts;
  for (std::size_t at = 0; (at = text.find_first_of("\r\n")) != std::string_view::npos;) {
    const std::string_view end =
        text[at] == '\n' ? "\n" : (text.substr(at).starts_with("\r\n") ? "\r\n" : "\r");
    format.lines.push_back({hash_of(text.substr(0, at)), end});
    ++counts[end];
    text.remove_prefix(at + end.size());
  }
  format.line_end =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  if (counts.size() == 1) format.lines = std::vector<TextFormat::Line>();
}

TextFormat format_of(std::string_view bytes) {
  TextFormat format{.encoding = to_qt(encoding_of(bytes))};
  std::string narrow;
  if (format.encoding != QStringConverter::Utf8) {
    QStringDecoder decoder(format.encoding, QStringConverter::Flag::ConvertInitialBom);
    bytes = narrow = QString(decoder(view_of(bytes))).toStdString();
  }
  format.byte_order_mark = bytes.starts_with(utf8_mark);
  find_line_ends(bytes.substr(format.byte_order_mark ? utf8_mark.size() : 0), format);
  return format;
}

/// In a file of mixed ends, the lines before the first edit and after the last keep theirs.
std::vector<std::string_view> ends_for(std::span<const std::string_view> lines,
                                       const TextFormat& format) {
  const std::vector<TextFormat::Line>& old = format.lines;
  std::vector<std::string_view> ends(lines.size(), format.line_end);
  const std::size_t shared = std::min(lines.size(), old.size());
  const auto keeps = [&](std::size_t now, std::size_t before) {
    if (lines.size() != old.size() && hash_of(lines[now]) != old[before].hash) return false;
    ends[now] = old[before].end;
    return true;
  };
  std::size_t head = 0;
  while (head < shared && keeps(head, head)) ++head;
  std::size_t tail = 1;
  while (head + tail <= shared && keeps(lines.size() - tail, old.size() - tail)) ++tail;
  return ends;
}

std::string encode(std::string_view text, const TextFormat& format) {
  std::string bytes;
  if (format.line_end == "\n" && format.lines.empty()) {
    bytes = text;
  } else {
    const std::vector<std::string_view> lines = split(text, '\n');
    const auto ends = ends_for({lines.data(), lines.size() - 1}, format);
    for (std::size_t i = 0; i < ends.size(); ++i) bytes.append(lines[i]).append(ends[i]);
    bytes.append(lines.back());
  }
  if (format.encoding == QStringConverter::Utf8) {
    return format.byte_order_mark ? std::string(utf8_mark) + bytes : std::move(bytes);
  }
  QStringEncoder encoder(format.encoding);
  QString wide = QString::fromStdString(bytes);
  if (format.byte_order_mark) wide.prepend(QChar(QChar::ByteOrderMark));
  return QByteArray(encoder(wide)).toStdString();
}

}  // namespace

Result<TextFile> read_text_file(const fs::path& path) {
  std::string bytes = TRY(read_file(path, max_source_bytes));
  TextFile file{.format = format_of(bytes), .fingerprint = fingerprint_of(bytes)};
  file.text = TRY(decode_source(path, std::move(bytes))).text;
  return file;
}

Result<QByteArray> write_text_file(const fs::path& path, std::string_view text,
                                   const TextFormat& format) {
  const std::string bytes = encode(text, format);
  TRY(write_file(path, bytes));
  return fingerprint_of(bytes);
}

}  // namespace wattlab::ui
