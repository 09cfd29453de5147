#include "ui/report/export_menu.h"

#include <QActionGroup>
#include <QApplication>
#include <QClipboard>
#include <QProgressDialog>
#include <QTimer>
#include <array>

#include "core/session/export/exporter.h"
#include "ui/common/background.h"
#include "ui/common/saving.h"
#include "ui/common/widgets.h"
#include "ui/report/picture/picture_menu.h"

namespace wattlab::ui {
namespace {

using Scope = ExportMenu::Scope;

Status write_part(const ExportSource& source, Scope scope, bool identify, const fs::path& path,
                  const std::stop_token& stop) {
  session::Session part =
      TRY(scope == Scope::runs && source.read_every_run ? source.read_every_run() : source.read());
  session::ExportOptions options{.title = source.name.toStdString(), .identify = identify};
  if (scope != Scope::whole) {
    const session::Selection selection = scope == Scope::range
                                             ? session::Selection{source.range}
                                             : session::Selection{.runs = source.runs};
    options.title += session::describe_selection(
        selection, session::extent(part).value_or(session::TimeRange()).begin);
    part = TRY(session::select(std::move(part), selection));
  }
  return session::export_session(std::move(part), path, options, stop);
}

}  // namespace

ExportMenu::ExportMenu(std::function<ExportSource()> source, QWidget* window)
    : QMenu(tr("E&xport"), window),
      source_(std::move(source)),
      window_(window),
      scopes_(new QActionGroup(this)),
      work_(std::make_unique<Background>()) {
  setAccessibleName(tr("Export"));
  add_scopes();
  const auto formats = session::export_formats();
  session::ExportKind kind = formats.front().kind;
  for (const session::ExportFormat& format : formats) {
    if (std::exchange(kind, format.kind) != format.kind) addSeparator();
    addAction(tr(format.description) + "…", QKeySequence(format.shortcut), this, [this, format] {
      refresh_scopes();
      const std::array titles{tr("Export the whole session"), tr("Export the selected range"),
                              tr("Export the selected runs")};
      const auto path = ask_where_to_save(window_, titles.at(static_cast<int>(chosen_scope())),
                                          source_().name, to_qt(format.suffix));
      if (path) export_to(*path, chosen_scope());
    });
  }
  addSeparator();
  add_screenshots();
  connect(this, &QMenu::aboutToShow, this, &ExportMenu::refresh_scopes);
}

ExportMenu::~ExportMenu() = default;

void ExportMenu::add_scopes() {
  for (const QString& text : {tr("&Whole session"), tr("Selected &range"), tr("Selected r&uns")}) {
    QAction* action = scopes_->addAction(addAction(text));
    action->setCheckable(true);
  }
  identify_ = addAction(tr("Show &host names and command lines"));
  identify_->setCheckable(true);
  for (QAction* action : actions()) {
    // Such a choice exports nothing yet, so the menu comes back.
    connect(action, &QAction::triggered, this,
            [this] { QTimer::singleShot(0, this, [this] { popup(pos()); }); });
  }
  scopes_->actions().front()->setChecked(true);
  addSeparator();
}

void ExportMenu::add_screenshots() {
  addAction(tr("&Save a screenshot…"), QKeySequence("Ctrl+Shift+P"), this, [this] {
    const QImage picture = window_->grab().toImage();
    const auto path = ask_where_to_save(window_, tr("Save a screenshot"), "wattlab", ".png");
    if (!path) return;
    set_busy(true);
    work_->start([picture, path](const std::stop_token&) { return save_png(picture, *path); },
                 [this, path](const Status& outcome) { finish(*path, outcome); });
  });
  addAction(tr("C&opy a screenshot"), this, [this] {
    QApplication::clipboard()->setImage(window_->grab().toImage());
    emit finished(tr("Copied a screenshot"));
  });
}

void ExportMenu::refresh_scopes() {
  const ExportSource source = source_();
  const QList<QAction*> actions = scopes_->actions();
  actions[1]->setEnabled(source.range.has_value());
  actions[1]->setText(source.range
                          ? tr("Selected &range (%1)").arg(to_qt(to_string(source.range->length())))
                          : tr("Selected &range"));
  actions[2]->setEnabled(!source.runs.empty());
  actions[2]->setText(source.runs.empty() ? tr("Selected r&uns")
                                          : tr("Selected r&uns (%1)").arg(source.runs.size()));
  if (!scopes_->checkedAction()->isEnabled()) actions[0]->setChecked(true);
}

Scope ExportMenu::chosen_scope() const {
  return static_cast<Scope>(scopes_->actions().indexOf(scopes_->checkedAction()));
}

void ExportMenu::export_to(const fs::path& path, Scope scope) {
  set_busy(true);
  progress_ = new QProgressDialog({}, tr("Cancel"), 0, 0, window_);
  auto* label = new ToneLabel(tr("Writing %1…").arg(file_name(path)));
  progress_->setLabel(label);
  progress_->setWindowTitle(tr("Export"));
  progress_->setAccessibleName(tr("Progress of the export"));
  progress_->setAttribute(Qt::WA_ShowWithoutActivating);
  progress_->setMinimumDuration(500);
  progress_->setValue(0);
  connect(progress_, &QProgressDialog::canceled, this, [this] { work_->request_stop(); });
  work_->start(
      [source = source_(), scope, identify = identify_->isChecked(), path](
          const std::stop_token& stop) { return write_part(source, scope, identify, path, stop); },
      [this, path](const Status& outcome) { finish(path, outcome); });
}

/// A second export would cancel the first.
void ExportMenu::set_busy(bool busy) {
  for (QAction* action : actions()) {
    if (action->actionGroup() == nullptr) action->setEnabled(!busy);
  }
  if (progress_ != nullptr) std::exchange(progress_, nullptr)->deleteLater();
}

void ExportMenu::finish(const fs::path& path, const Status& outcome) {
  set_busy(false);
  const QString name = to_qt(path.string());
  if (outcome) return emit finished(tr("Saved %1").arg(name));
  if (outcome.error().kind == FailureKind::cancelled) return emit finished(tr("Export cancelled"));
  show_save_failure(window_, outcome.error());
  emit finished(tr("%1 was not saved").arg(name));
}

}  // namespace wattlab::ui
