#pragma once

#include <QObject>
#include <vector>

namespace wattlab::ui {

class CodeEditor;

/// Lets the cursor in a source light what came of its line in a listing, and the reverse.
class LineLink : public QObject {
 public:
  /// It belongs to `listing`.
  LineLink(CodeEditor& source, CodeEditor& listing);

  /// For each line that the listing now has, the line of the source that it came from, or 0.
  void set_origins(std::vector<int> origins);
  /// Says that the next listing will be of the source as it is now. An edit cuts the link.
  void start_over();

 private:
  void follow_source();
  void follow_listing();
  void light(int origin);

  CodeEditor& source_;
  CodeEditor& listing_;
  std::vector<int> origins_;
  bool is_edited_ = false;
};

}  // namespace wattlab::ui
