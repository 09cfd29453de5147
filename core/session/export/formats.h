#pragma once

#include <span>
#include <variant>

#include "core/session/session.h"

namespace wattlab::session {

enum class ExportKind { report, chart, data };
/// The writers that need Qt, and so are in `wattlab-gui`.
enum class Renderer { html, pdf, picture };
/// Its text is the same in every locale.
using DataWriter = std::string (*)(const Session&);

struct ExportFormat {
  /// The end of a file's name, such as ".runs.csv".
  std::string_view suffix;
  ExportKind kind;
  std::variant<Renderer, DataWriter> writer;
  /// As the window's menu has it, with `&` before its key.
  const char* description;
  const char* shortcut = "";
  /// Data that is made to be passed on, and so leaves out what a report leaves out.
  bool is_for_sharing = false;

  std::string_view name() const { return suffix.substr(1); }
};

/// Those of a kind are together.
std::span<const ExportFormat> export_formats();
/// By the end of the name, in any letter case. Fails with the list of formats.
Result<ExportFormat> export_format(const fs::path& output);
/// ".png or .svg"
std::string suffixes_of(ExportKind kind);
/// ".html or .pdf for a report; …"
std::string describe_export_formats();

}  // namespace wattlab::session
