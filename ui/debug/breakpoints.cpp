#include "ui/debug/breakpoints.h"

#include <QContextMenuEvent>
#include <QGuiApplication>
#include <QHeaderView>
#include <QPainter>

#include "core/base/text.h"
#include "core/record/debug_text.h"
#include "ui/common/theme.h"
#include "ui/editor/code_editor.h"

namespace wattlab::ui {
namespace {

// After those of CodeEditor.
constexpr int margin = 3;
constexpr int plain_mark = 3;
constexpr int conditional_mark = 4;
constexpr int arrow_mark = 5;
constexpr int stop_line_mark = 21;

constexpr std::string_view any = "any";

QString text_of(const std::optional<Index3>& index) {
  return to_qt(index ? lab::format_index(*index) : std::string(any));
}

Status set_condition(Breakpoint& breakpoint, int column, std::string_view text) {
  if (column == Breakpoints::hit_column) {
    const int hit = text.empty() ? 1 : parse_integer<int>(text).value_or(0);
    if (hit < 1) return fail("'{:.40}' is not a count from 1 up", text);
    breakpoint.hit = hit;
    return {};
  }
  std::optional<Index3> index;
  if (!text.empty() && text != any) index = TRY(lab::parse_index3(text));
  (column == Breakpoints::block_column ? breakpoint.block : breakpoint.thread) = index;
  return {};
}

}  // namespace

Breakpoints::Breakpoints(CodeEditor& editor) : QTableWidget(0, column_count), editor_(editor) {
  setObjectName("breakpoints");
  setAccessibleName("Breakpoints");
  setHorizontalHeaderLabels({"Line", "Block", "Thread", "From hit"});
  horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
  horizontalHeader()->setHighlightSections(false);
  verticalHeader()->hide();
  verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 8);
  setSelectionMode(SingleSelection);
  setEditTriggers(DoubleClicked | SelectedClicked | EditKeyPressed | AnyKeyPressed);
  setTabKeyNavigation(false);

  editor.setMarginType(margin, QsciScintilla::SymbolMargin);
  editor.setMarginWidth(margin, 16);
  editor.setMarginMarkerMask(margin, 1 << plain_mark | 1 << conditional_mark | 1 << arrow_mark);
  for (int each = 0; each <= margin; ++each) editor.setMarginSensitivity(each, true);
  editor.markerDefine(QsciScintilla::Circle, plain_mark);
  editor.markerDefine(QsciScintilla::Circle, conditional_mark);
  editor.markerDefine(QsciScintilla::RightArrow, arrow_mark);
  editor.markerDefine(QsciScintilla::Background, stop_line_mark);
  colour_marks();
  editor.installEventFilter(this);
  editor.viewport()->installEventFilter(this);

  connect(&editor, &QsciScintilla::marginClicked, this,
          [this](int, int line) { toggle(line + 1); });
  connect(&editor, &QsciScintilla::linesChanged, this, &Breakpoints::refresh, Qt::QueuedConnection);
  connect(this, &QTableWidget::itemChanged, this, &Breakpoints::take_edit);
  connect(this, &QTableWidget::cellClicked, this, [this](int row, int column) {
    if (column == line_column && marks_[row].is_in_editor()) editor_.go_to({line_of(marks_[row])});
  });
}

void Breakpoints::colour_marks() {
  const QColor paper = QGuiApplication::palette().color(QPalette::Base);
  const QColor stop = tone(is_at_fault_ ? Tone::bad : Tone::warning);
  for (const int mark : {plain_mark, conditional_mark})
    editor_.setMarkerForegroundColor(tone(Tone::accent), mark);
  editor_.setMarkerBackgroundColor(tone(Tone::accent), plain_mark);
  editor_.setMarkerBackgroundColor(paper, conditional_mark);
  editor_.setMarkerForegroundColor(paper, arrow_mark);
  editor_.setMarkerBackgroundColor(stop, arrow_mark);
  editor_.setMarkerBackgroundColor(blend(paper, stop, 0.22), stop_line_mark);
}

int Breakpoints::line_of(const Mark& mark) const {
  return mark.is_in_editor() ? editor_.markerLine(mark.handle) + 1 : mark.conditions.line;
}

int Breakpoints::row_of(int line) const {
  const auto found = std::ranges::find_if(
      marks_, [&](const Mark& one) { return one.is_in_editor() && line_of(one) == line; });
  return found == marks_.end() ? -1 : static_cast<int>(found - marks_.begin());
}

std::vector<Breakpoint> Breakpoints::all() const {
  std::vector<Breakpoint> breakpoints;
  for (const Mark& mark : marks_) {
    if (line_of(mark) != 0) breakpoints.emplace_back(mark.conditions).line = line_of(mark);
  }
  return breakpoints;
}

void Breakpoints::toggle(int line) {
  if (const int row = row_of(line); row >= 0) {
    editor_.markerDeleteHandle(marks_[row].handle);
  } else {
    marks_.push_back({editor_.markerAdd(line - 1, plain_mark)});
  }
  refresh();
}

bool Breakpoints::add(const QString& place) {
  const std::optional<Breakpoint> wanted = lab::parse_breakpoint(place.trimmed().toStdString());
  if (!wanted || (wanted->file.empty() && wanted->line > editor_.lines())) return false;
  if (!wanted->file.empty()) {
    marks_.push_back({.conditions = *wanted});
    refresh();
  } else if (row_of(wanted->line) < 0) {
    toggle(wanted->line);
  }
  return true;
}

void Breakpoints::remove_all() {
  for (const Mark& mark : std::exchange(marks_, {})) editor_.markerDeleteHandle(mark.handle);
  refresh();
}

void Breakpoints::mark_stop(int line, bool is_fault) {
  is_at_fault_ = is_fault;
  colour_marks();
  for (const int mark : {arrow_mark, stop_line_mark}) {
    editor_.markerDeleteAll(mark);
    if (line > 0) editor_.markerAdd(line - 1, mark);
  }
  if (line <= 0) return;
  const int top = editor_.firstVisibleLine();
  const auto shown = static_cast<int>(editor_.SendScintilla(QsciScintilla::SCI_LINESONSCREEN));
  if (line <= top || line >= top + shown)
    editor_.setFirstVisibleLine(std::max(0, line - shown / 2));
  editor_.go_to({line});
}

void Breakpoints::edit_conditions(int line) {
  if (row_of(line) < 0) toggle(line);
  emit wanted();
  setFocus();
  setCurrentCell(row_of(line), block_column);
  editItem(currentItem());
}

void Breakpoints::take_edit(const QTableWidgetItem* cell) {
  Mark& mark = marks_[cell->row()];
  const Status set =
      set_condition(mark.conditions, cell->column(), cell->text().trimmed().toStdString());
  if (!set) emit refused(to_qt(set.error().message()));
  if (!mark.is_in_editor()) return refresh();
  const Breakpoint& now = mark.conditions;
  const int line = line_of(mark);
  editor_.markerDeleteHandle(mark.handle);
  mark.handle = editor_.markerAdd(
      line - 1, now.block || now.thread || now.hit > 1 ? conditional_mark : plain_mark);
  refresh();
}

void Breakpoints::refresh() {
  // Deleting lines can bring two marks onto one, and a new text has none.
  std::map<std::pair<std::string, int>, Mark> by_line;
  for (const Mark& mark : marks_) {
    const int line = line_of(mark);
    if (line != 0 && !by_line.try_emplace({mark.conditions.file, line}, mark).second)
      editor_.markerDeleteHandle(mark.handle);
  }
  marks_.clear();
  const QSignalBlocker quiet(this);
  setRowCount(static_cast<int>(by_line.size()));
  for (const auto& [place, mark] : by_line) {
    const auto& [file, line] = place;
    const auto row = static_cast<int>(marks_.size());
    marks_.push_back(mark);
    const QStringList texts{to_qt(fmt::format("{}{}{}", file, file.empty() ? "" : ":", line)),
                            text_of(mark.conditions.block), text_of(mark.conditions.thread),
                            QString::number(mark.conditions.hit)};
    for (int column = 0; column < column_count; ++column) {
      if (item(row, column) == nullptr) setItem(row, column, new QTableWidgetItem);
      item(row, column)->setText(texts[column]);
      item(row, column)->setTextAlignment(Qt::AlignCenter);
    }
    item(row, line_column)->setFlags(Qt::ItemIsEnabled | Qt::ItemIsSelectable);
  }
}

bool Breakpoints::eventFilter(QObject* watched, QEvent* event) {
  if (watched == &editor_ && event->type() == QEvent::PaletteChange) colour_marks();
  if (watched == editor_.viewport() && event->type() == QEvent::ContextMenu) {
    const QPoint point = static_cast<QContextMenuEvent*>(event)->pos();
    int margins = 0;
    for (int each = 0; each <= margin; ++each) margins += editor_.marginWidth(each);
    if (point.x() >= margins) return false;
    const int line = editor_.firstVisibleLine() + point.y() / editor_.textHeight(0) + 1;
    edit_conditions(std::min(line, editor_.lines()));
    return true;
  }
  return QTableWidget::eventFilter(watched, event);
}

void Breakpoints::keyPressEvent(QKeyEvent* event) {
  if (!event->matches(QKeySequence::Delete) || currentRow() < 0)
    return QTableWidget::keyPressEvent(event);
  editor_.markerDeleteHandle(marks_[currentRow()].handle);
  marks_.erase(marks_.begin() + currentRow());
  refresh();
}

void Breakpoints::paintEvent(QPaintEvent* event) {
  QTableWidget::paintEvent(event);
  if (!marks_.empty()) return;
  QPainter painter(viewport());
  painter.setPen(tone(Tone::muted));
  painter.drawText(viewport()->rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap,
                   "Click in the editor's margin to set a breakpoint. Right-click there to stop "
                   "only for one block or thread.");
}

}  // namespace wattlab::ui
