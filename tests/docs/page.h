#pragma once

#include <QString>
#include <vector>

namespace wattlab::testing {

/// A `wattlab` or `packaging/run` line in a block of a page. docs/install.md has the convention.
struct PageCommand {
  int line = 0;
  QString text;
  /// If not, it is only parsed.
  bool runs = true;
  int exit_code = 0;
};

/// A block that the page's commands read as a file.
struct PageFile {
  QString name;
  QString text;
};

struct Page {
  std::vector<PageCommand> commands;
  std::vector<PageFile> files;
};

Page read_page(const QString& markdown);

/// A command line up to its first pipe, redirection or other operator.
QString first_command(const QString& line);

}  // namespace wattlab::testing
