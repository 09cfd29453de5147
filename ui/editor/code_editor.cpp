#include "ui/editor/code_editor.h"

#include <Qsci/qscicommandset.h>
#include <fmt/format.h>

#include <QApplication>
#include <QKeyEvent>
#include <QMimeData>
#include <QToolTip>
#include <algorithm>
#include <array>
#include <cmath>

#include "ui/common/syntax_colours.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

constexpr int number_margin = 0;
constexpr int mark_margin = 1;
constexpr int heat_margin = 2;
constexpr int warning_mark = 0;
constexpr int error_mark = 1;
/// Of the backgrounds that a line has, the one with the highest number shows.
constexpr int highlight_mark = 20;
constexpr int first_heat_mark = 12;
constexpr int heat_levels = 6;
constexpr const char* zoom_property = "code_zoom";

/// Scintilla's colours are 0xBBGGRR.
long bgr(const QColor& colour) { return colour.red() | colour.green() << 8 | colour.blue() << 16; }

}  // namespace

CodeEditor::CodeEditor(Syntax syntax) : syntax_(syntax) {
  setUtf8(true);
  setEolMode(EolUnix);
  setFrameShape(QFrame::NoFrame);
  setTabWidth(4);
  setIndentationWidth(2);
  setIndentationsUseTabs(false);
  setAutoIndent(true);
  setCaretLineVisible(true);
  setScrollWidth(1);
  setScrollWidthTracking(true);
  setMarginLineNumbers(number_margin, true);
  setMarginWidth(mark_margin, 14);
  setMarginMarkerMask(mark_margin, 1 << error_mark | 1 << warning_mark);
  // It always has its room, so that a profile does not move the text.
  setMarginType(heat_margin, SymbolMargin);
  setMarginWidth(heat_margin, 9);
  setMarginMarkerMask(heat_margin, ((1 << heat_levels) - 1) << first_heat_mark);
  for (int level = 0; level < heat_levels; ++level)
    markerDefine(FullRectangle, first_heat_mark + level);
  // A circle is a breakpoint.
  markerDefine(Rectangle, error_mark);
  markerDefine(RightTriangle, warning_mark);
  markerDefine(Background, highlight_mark);
  indicatorDefine(SquiggleIndicator, error_mark);
  indicatorDefine(SquiggleIndicator, warning_mark);
  send(SCI_SETLEXER, SCLEX_CONTAINER);
  send(SCI_SETMOUSEDWELLTIME, 400);
  send(SCI_SETEXTRADESCENT, 2);
  send(SCI_SETPASTECONVERTENDINGS, 1);
  send(SCI_AUTOCSETSEPARATOR, '\n');
  send(SCI_AUTOCSETORDER, SC_ORDER_PERFORMSORT);
  send(SCI_AUTOCSETMAXHEIGHT, 10);
  // The editor would keep these keys from the window's menus.
  for (const auto taken : {QsciCommand::ZoomIn, QsciCommand::ZoomOut, QsciCommand::LineTranspose,
                           QsciCommand::LineCopy, QsciCommand::LineCut}) {
    standardCommands()->find(taken)->setKey(0);
  }
  standardCommands()
      ->find(QsciCommand::Redo)
      ->setAlternateKey((Qt::CTRL | Qt::SHIFT | Qt::Key_Z).toCombined());
  zoomTo(zoom());
  apply_theme();

  connect(this, &QsciScintillaBase::SCN_STYLENEEDED, this, &CodeEditor::style_up_to);
  connect(this, &QsciScintillaBase::SCN_DWELLSTART, this, &CodeEditor::show_help);
  connect(this, &QsciScintillaBase::SCN_DWELLEND, this, [] { QToolTip::hideText(); });
  connect(this, &QsciScintilla::linesChanged, this, &CodeEditor::fit_line_numbers);
  connect(this, &QsciScintilla::cursorPositionChanged, this, [this](int line) {
    if (std::exchange(last_cursor_line_, line + 1) != line + 1) emit cursor_line_changed(line + 1);
  });
}

long CodeEditor::send(unsigned message, unsigned long first, long second) const {
  return SendScintilla(message, first, second);
}

void CodeEditor::apply_theme() {
  const QPalette colours = QApplication::palette();
  const QColor paper = colours.color(QPalette::Base);
  const QFont font = code_font();
  SendScintilla(SCI_STYLESETFONT, STYLE_DEFAULT, font.family().toUtf8().constData());
  send(SCI_STYLESETSIZEFRACTIONAL, STYLE_DEFAULT, qRound(font.pointSizeF() * 100));
  send(SCI_STYLESETBACK, STYLE_DEFAULT, bgr(paper));
  send(SCI_STYLESETFORE, STYLE_DEFAULT, bgr(colours.color(QPalette::Text)));
  send(SCI_STYLECLEARALL);
  const std::array<QColor, token_kinds> inks = syntax_colours();
  for (int token = 0; token < token_kinds; ++token) send(SCI_STYLESETFORE, token, bgr(inks[token]));
  for (int level = 0; level < heat_levels; ++level) {
    setMarkerBackgroundColor(blend(paper, QColor(0xE8590C), 0.15 + 0.17 * level),
                             first_heat_mark + level);
  }
  setMarginsBackgroundColor(paper);
  setMarginsForegroundColor(tone(Tone::muted));
  setCaretForegroundColor(colours.color(QPalette::Text));
  // An opaque colour would hide the mark of the line at which the debugger stands.
  QColor caret_line = colours.color(QPalette::Text);
  caret_line.setAlphaF(0.04F);
  setCaretLineBackgroundColor(caret_line);
  setSelectionBackgroundColor(blend(paper, tone(Tone::accent), 0.3));
  resetSelectionForegroundColor();
  setMarkerBackgroundColor(blend(paper, tone(Tone::accent), 0.16), highlight_mark);
  for (const int mark : {warning_mark, error_mark}) {
    const QColor colour = tone(mark == error_mark ? Tone::bad : Tone::warning);
    setMarkerBackgroundColor(colour, mark);
    setMarkerForegroundColor(colour, mark);
    setIndicatorForegroundColor(colour, mark);
  }
  fit_line_numbers();
}

void CodeEditor::fit_line_numbers() {
  setMarginWidth(number_margin, QString(QString::number(std::max(lines(), 10)).size() + 1, '9'));
}

int CodeEditor::zoom() { return qApp->property(zoom_property).toInt(); }

void CodeEditor::set_zoom(int points) {
  points = std::clamp(points, -4, 20);
  qApp->setProperty(zoom_property, points);
  for (QWidget* widget : QApplication::allWidgets()) {
    auto* editor = qobject_cast<CodeEditor*>(widget);
    if (editor == nullptr) continue;
    editor->zoomTo(points);
    editor->fit_line_numbers();
  }
}

void CodeEditor::wheelEvent(QWheelEvent* event) {
  const int turn = event->angleDelta().y();
  if (!event->modifiers().testFlag(Qt::ControlModifier)) return QsciScintilla::wheelEvent(event);
  if (turn != 0) set_zoom(zoom() + (turn > 0 ? 1 : -1));
}

void CodeEditor::dragEnterEvent(QDragEnterEvent* event) {
  // A file is for the window to open.
  event->mimeData()->hasUrls() ? event->ignore() : QsciScintilla::dragEnterEvent(event);
}

bool CodeEditor::focusNextPrevChild(bool next) {
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): QsciScintilla's own keeps the focus.
  return std::exchange(escaped_, false) ? QWidget::focusNextPrevChild(next)
                                        : QsciScintilla::focusNextPrevChild(next);
}

void CodeEditor::changeEvent(QEvent* event) {
  QsciScintilla::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) apply_theme();
}

void CodeEditor::resizeEvent(QResizeEvent* event) {
  // A list of problems that opens below must not cover the line that is being typed.
  const int line_in_view = cursor_line() - 1 - firstVisibleLine();
  const bool was_in_view =
      line_in_view >= 0 && line_in_view * textHeight(0) < event->oldSize().height();
  QsciScintilla::resizeEvent(event);
  if (was_in_view && hasFocus()) ensureCursorVisible();
}

void CodeEditor::set_syntax(Syntax syntax) {
  syntax_ = syntax;
  if (send(SCI_GETENDSTYLED) > 0) send(SCI_CLEARDOCUMENTSTYLE);
  send(SCI_STARTSTYLING, 0);
}

void CodeEditor::style_up_to(int position) {
  // Further back than this, a jump into a huge file would stall the window; only a block comment
  // that long would be coloured wrongly.
  constexpr long most_lines = 5000;
  const long last = send(SCI_LINEFROMPOSITION, position);
  long line = std::max(send(SCI_LINEFROMPOSITION, send(SCI_GETENDSTYLED)), last - most_lines);
  bool in_comment = line > 0 && send(SCI_GETLINESTATE, line - 1) != 0;
  send(SCI_STARTSTYLING, send(SCI_POSITIONFROMLINE, line));
  for (; line <= last; ++line) {
    const long length = send(SCI_LINELENGTH, line);
    const auto* start = reinterpret_cast<const char*>(
        send(SCI_GETRANGEPOINTER, send(SCI_POSITIONFROMLINE, line), length));
    const auto tokens =
        classify_line(syntax_, {start, static_cast<std::size_t>(length)}, in_comment);
    SendScintilla(SCI_SETSTYLINGEX, tokens.size(), reinterpret_cast<const char*>(tokens.data()));
    send(SCI_SETLINESTATE, line, in_comment ? 1 : 0);
  }
}

void CodeEditor::set_code(std::string_view code) {
  set_diagnostics({});
  markerDeleteAll();
  if (code != this->code()) {
    const QSignalBlocker quiet(this);
    const bool read_only = isReadOnly();
    setReadOnly(false);
    send(SCI_SETUNDOCOLLECTION, 0);
    send(SCI_CLEARALL);
    append_code(code);
    setReadOnly(read_only);
  }
  send(SCI_EMPTYUNDOBUFFER);
  send(SCI_SETSAVEPOINT);
  setScrollWidth(1);
  fit_line_numbers();
}

void CodeEditor::reserve(std::size_t bytes) {
  constexpr std::size_t room_to_type = 1 << 16;
  send(SCI_ALLOCATE, bytes + room_to_type);
}

void CodeEditor::append_code(std::string_view code) {
  // QScintilla's own reaction to an edit walks the whole text, even with its signals blocked.
  const QSignalBlocker quiet(this);
  const long events = send(SCI_GETMODEVENTMASK);
  send(SCI_SETMODEVENTMASK, 0);
  send(SCI_SETUNDOCOLLECTION, 0);
  SendScintilla(SCI_APPENDTEXT, code.size(), code.empty() ? "" : code.data());
  send(SCI_SETUNDOCOLLECTION, 1);
  send(SCI_SETMODEVENTMASK, events);
}

void CodeEditor::edit_to(std::string_view code) {
  std::string_view old = this->code();
  const auto head = static_cast<std::size_t>(std::ranges::mismatch(old, code).in1 - old.begin());
  old.remove_prefix(head);
  code.remove_prefix(head);
  const auto tail = static_cast<std::size_t>(
      std::mismatch(old.rbegin(), old.rend(), code.rbegin(), code.rend()).first - old.rbegin());
  if (old.size() == tail && code.size() == tail) return;
  const int top = firstVisibleLine();
  const std::string middle(code.substr(0, code.size() - tail));
  send(SCI_SETTARGETRANGE, head, static_cast<long>(head + old.size() - tail));
  SendScintilla(SCI_REPLACETARGET, middle.size(), middle.c_str());
  setFirstVisibleLine(top);
}

void CodeEditor::update_code(std::string_view code) {
  if (code == this->code()) return;
  const int top = firstVisibleLine();
  set_code(code);
  setFirstVisibleLine(top);
}

std::string_view CodeEditor::code() const {
  return {reinterpret_cast<const char*>(send(SCI_GETCHARACTERPOINTER)),
          static_cast<std::size_t>(length())};
}

int CodeEditor::cursor_line() const {
  return static_cast<int>(send(SCI_LINEFROMPOSITION, send(SCI_GETCURRENTPOS))) + 1;
}

void CodeEditor::go_to(Position position) {
  const int line = std::clamp(position.line, 1, lines()) - 1;
  send(SCI_GOTOPOS, std::min(send(SCI_POSITIONFROMLINE, line) + std::max(position.column - 1, 0),
                             send(SCI_GETLINEENDPOSITION, line)));
}

void CodeEditor::highlight_lines(const std::vector<int>& lines) {
  markerDeleteAll(highlight_mark);
  for (const int line : lines) markerAdd(line - 1, highlight_mark);
  const int top = firstVisibleLine();
  const auto shown = static_cast<int>(send(SCI_LINESONSCREEN));
  const auto in_view = [&](int line) { return line > top && line <= top + shown; };
  if (!lines.empty() && std::ranges::none_of(lines, in_view)) {
    setFirstVisibleLine(std::max(0, lines.front() - shown / 3));
  }
}

std::vector<int> CodeEditor::marked_lines(int marker) const {
  std::vector<int> found;
  for (int line = 0; (line = markerFindNext(line, 1U << marker)) >= 0;) found.push_back(++line);
  return found;
}

std::vector<int> CodeEditor::highlighted_lines() const { return marked_lines(highlight_mark); }
std::vector<int> CodeEditor::error_lines() const { return marked_lines(error_mark); }

void CodeEditor::set_diagnostics(const Diagnostics& diagnostics) {
  constexpr std::size_t most_marks = 500;
  for (const auto& [handle, message] : std::exchange(messages_, {})) markerDeleteHandle(handle);
  for (const int mark : {warning_mark, error_mark}) {
    send(SCI_SETINDICATORCURRENT, mark);
    send(SCI_INDICATORCLEARRANGE, 0, length());
  }
  for (const auto& [location, severity, message] : diagnostics) {
    if (severity == Severity::note || location.position.line < 1) continue;
    if (messages_.size() == most_marks) break;
    const int mark = severity == Severity::error ? error_mark : warning_mark;
    const int line = std::min(location.position.line, lines()) - 1;
    messages_[markerAdd(line, mark)] = to_qt(message);

    const long line_end = send(SCI_GETLINEENDPOSITION, line);
    long start = send(SCI_GETLINEINDENTPOSITION, line);
    long end = line_end;
    if (location.position.column > 0) {
      start = std::min(send(SCI_POSITIONFROMLINE, line) + location.position.column - 1, line_end);
      end = std::min(send(SCI_WORDENDPOSITION, start + 1, 1), line_end);
    }
    send(SCI_SETINDICATORCURRENT, mark);
    send(SCI_INDICATORFILLRANGE, start, end - start);
  }
}

void CodeEditor::set_heat(const std::map<int, std::uint64_t>& counts) {
  for (int level = 0; level < heat_levels; ++level) markerDeleteAll(first_heat_mark + level);
  std::uint64_t hottest = 1;
  for (const auto& [line, count] : counts) hottest = std::max(hottest, count);
  for (const auto& [line, count] : counts) {
    if (line < 1 || line > lines()) continue;
    const double share = std::sqrt(static_cast<double>(count) / static_cast<double>(hottest));
    markerAdd(line - 1, first_heat_mark + qRound(share * (heat_levels - 1)));
  }
}

void CodeEditor::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Space && event->modifiers().testFlag(Qt::ControlModifier)) {
    return complete();
  }
  if (event->key() != Qt::Key_Shift) escaped_ = event->key() == Qt::Key_Escape && !isListActive();
  QsciScintilla::keyPressEvent(event);
  if (event->text().size() != 1 || isReadOnly()) return;
  const QChar typed = event->text().front();
  if (typed == '.' || typed == '%') {
    suggest(0);
  } else if (typed.isLetterOrNumber() || typed == '_') {
    suggest(isListActive() ? 0 : 2);
  }
}

void CodeEditor::complete() { suggest(0); }

void CodeEditor::suggest(std::size_t least_typed) {
  if (!completer_) return;
  const long cursor = send(SCI_GETCURRENTPOS);
  const auto context = static_cast<Token>(cursor > 1 ? send(SCI_GETSTYLEAT, cursor - 2) : 0);
  if (context == Token::comment && send(SCI_GETCOLUMN, cursor) > 1) return;
  const Suggestions found = completer_(code(), static_cast<std::size_t>(cursor));
  // A list that only repeats a finished word would swallow the next Enter.
  const bool finished = std::ranges::count(found.words, found.typed, &std::string::size) > 0;
  if (found.words.empty() || found.typed < least_typed || (finished && found.words.size() == 1)) {
    return cancelList();
  }
  const std::string list = fmt::format("{}", fmt::join(found.words, "\n"));
  SendScintilla(SCI_AUTOCSHOW, found.typed, list.c_str());
}

QString CodeEditor::help_at(std::size_t offset) const {
  QStringList parts;
  const long line = send(SCI_LINEFROMPOSITION, offset);
  for (const auto& [handle, message] : messages_) {
    if (markerLine(handle) == line) parts << message;
  }
  if (helper_) parts << to_qt(helper_(code(), offset));
  parts.removeAll("");
  return parts.join('\n');
}

void CodeEditor::show_help(int position, int x, int y) {
  const bool in_margin = x < send(SCI_POINTXFROMPOSITION, 0, 0) + send(SCI_GETXOFFSET);
  const long offset = in_margin ? send(SCI_POSITIONFROMPOINT, x, y) : position;
  if (offset < 0 || !underMouse()) return;
  QToolTip::showText(mapToGlobal(QPoint(x, y)), plain_tooltip(help_at(offset)), this);
}

}  // namespace wattlab::ui
