#pragma once

#include <Qsci/qsciscintilla.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/base/diagnostic.h"
#include "ui/editor/syntax.h"

namespace wattlab::ui {

struct Suggestions {
  /// How many bytes before the cursor a chosen word replaces.
  std::size_t typed = 0;
  /// Each starts with what was typed.
  std::vector<std::string> words;
};

/// A source editor with highlighting, diagnostics and heat in the margin. Lines count from 1.
class CodeEditor : public QsciScintilla {
  Q_OBJECT

 public:
  /// Both get the whole text and a byte offset. They run on the UI thread, so they must be quick.
  using Completer = std::function<Suggestions(std::string_view text, std::size_t offset)>;
  using Helper = std::function<std::string(std::string_view text, std::size_t offset)>;

  explicit CodeEditor(Syntax syntax = Syntax::plain);

  void set_syntax(Syntax syntax);
  /// Replaces the text, even if it is read-only, and forgets the history of edits.
  void set_code(std::string_view code);
  /// The same, but stays scrolled to where it was.
  void update_code(std::string_view code);
  /// Adds to the end, outside the history of edits. It lets a huge text arrive in parts.
  void append_code(std::string_view code);
  /// Spares a huge text from being moved as it grows.
  void reserve(std::size_t bytes);
  /// Changes the text as one edit, which leaves what is the same at both ends alone.
  void edit_to(std::string_view code);
  /// Valid until the next edit.
  std::string_view code() const;

  int cursor_line() const;
  void go_to(Position position);
  /// Tints those lines, and scrolls to the first unless it is in view.
  void highlight_lines(const std::vector<int>& lines);
  std::vector<int> highlighted_lines() const;

  /// Marks the errors and warnings, whatever file they name.
  void set_diagnostics(const Diagnostics& diagnostics);
  std::vector<int> error_lines() const;
  /// A count for each line, drawn in the margin on a scale up to the largest.
  void set_heat(const std::map<int, std::uint64_t>& counts);

  void set_completer(Completer completer) { completer_ = std::move(completer); }
  void set_helper(Helper helper) { helper_ = std::move(helper); }
  /// Opens the list of completions, as Ctrl+Space does.
  void complete();
  /// What hovering over that offset shows.
  QString help_at(std::size_t offset) const;

  /// Points added to the size of the text, in every editor.
  static int zoom();
  static void set_zoom(int points);

 signals:
  void cursor_line_changed(int line);

 protected:
  void changeEvent(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  bool focusNextPrevChild(bool next) override;

 private:
  long send(unsigned message, unsigned long first = 0, long second = 0) const;
  void apply_theme();
  void fit_line_numbers();
  void style_up_to(int position);
  void suggest(std::size_t least_typed);
  void show_help(int position, int x, int y);
  std::vector<int> marked_lines(int marker) const;

  Syntax syntax_;
  Completer completer_;
  Helper helper_;
  /// By the handle of the marker, which follows its line through edits.
  std::map<int, QString> messages_;
  int last_cursor_line_ = 0;
  /// After Escape, Tab leaves the editor instead of indenting.
  bool escaped_ = false;
};

}  // namespace wattlab::ui
