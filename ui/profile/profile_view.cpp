#include "ui/profile/profile_view.h"

#include <QHeaderView>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabWidget>
#include <QTableView>
#include <QVBoxLayout>
#include <cmath>

#include "core/jit/ptx/findings.h"
#include "ui/common/widgets.h"
#include "ui/profile/profile_model.h"
#include "ui/profile/warp_picture.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

class ProfileView : public QStackedWidget {
 public:
  explicit ProfileView(KernelPanel& panel) : panel_(panel) {
    addWidget(make_invitation());
    addWidget(make_results());
    connect(&panel, &KernelPanel::ran, this, &ProfileView::show_run);
    connect(&panel, &KernelPanel::opened, this, &ProfileView::clear);
    connect(panel.editor(), &CodeEditor::textChanged, this, [this] { edited_ = true; });
    connect(panel.editor(), &CodeEditor::cursor_line_changed, this, [this](int line) {
      if (!edited_) select_line(line);
    });
  }

 private:
  QWidget* make_invitation() {
    auto* page = new QWidget;
    auto* button = new QPushButton("Profile on the CPU");
    button->setObjectName("profile");
    connect(button, &QPushButton::clicked, this, [this] { panel_.run(RunMode::profile); });
    connect(&panel_, &KernelPanel::busy_changed, button, &QWidget::setDisabled);
    auto* layout = new QVBoxLayout(page);
    layout->addStretch();
    layout->addWidget(
        make_hint("See how often each line runs, where a warp's lanes part ways, and "
                  "how well each load uses memory."));
    layout->addWidget(button, 0, Qt::AlignHCenter);
    layout->addStretch();
    return page;
  }

  QWidget* make_results() {
    finding_->setObjectName("finding");
    finding_->setWordWrap(true);
    picture_->setObjectName("warp");
    table_->setObjectName("lines");
    table_->setModel(model_);
    table_->setSelectionBehavior(QAbstractItemView::SelectRows);
    table_->setSelectionMode(QAbstractItemView::SingleSelection);
    table_->setShowGrid(false);
    table_->setAccessibleName("Profile of each line");
    table_->setTabKeyNavigation(false);
    table_->setWordWrap(false);
    table_->verticalHeader()->hide();
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 4);
    QHeaderView* header = table_->horizontalHeader();
    header->setHighlightSections(false);
    header->setSectionResizeMode(ProfileModel::code, QHeaderView::Stretch);
    header->setSortIndicator(ProfileModel::line, Qt::AscendingOrder);
    table_->setSortingEnabled(true);
    connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            &ProfileView::show_row);

    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(6, 6, 6, 2);
    layout->addWidget(finding_);
    layout->addWidget(table_, 1);
    layout->addWidget(picture_);
    return page;
  }

  void clear() {
    model_->show({}, {});
    panel_.editor()->set_heat({});
    setCurrentIndex(0);
  }

  void show_run(const lab::Job& job, const lab::Run& run) {
    const std::vector<LineProfile>& profile = run.report.profile;
    if (profile.empty()) return clear();
    const std::string_view text = panel_.editor()->code();
    edited_ = job.text && *job.text != text;
    model_->show(profile, job.text ? std::string_view(*job.text) : text);
    table_->sortByColumn(ProfileModel::line, Qt::AscendingOrder);
    fit_columns();

    std::map<int, std::uint64_t> heat;
    for (const LineProfile& line : profile) heat[line.line] = std::llround(cost_of(line));
    if (!edited_) panel_.editor()->set_heat(heat);
    const auto worst = worst_finding(profile);
    finding_->setText(
        worst ? to_qt(fmt::format("Line {}: {}", worst->line, worst->sentence))
              : "No line loses much to divergence, scattered addresses or bank conflicts.");
    finding_->set_tone(worst ? Tone::warning : Tone::good);
    picture_->show_line({});
    setCurrentIndex(1);
    if (job.options.profile) panel_.result_tabs()->setCurrentWidget(this);
    if (worst) select_line(worst->line);
  }

  /// Leaves as much room as it can for the code.
  void fit_columns() {
    table_->resizeColumnToContents(ProfileModel::line);
    for (int column = ProfileModel::runs; column < ProfileModel::column_count; ++column) {
      QString longest;
      for (int row = 0; row < model_->rowCount(); ++row) {
        const QString text = model_->index(row, column).data().toString();
        if (text.size() > longest.size()) longest = text;
      }
      const QString title = model_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString();
      table_->setColumnWidth(column, 12 + std::max(fontMetrics().horizontalAdvance(title),
                                                   fontMetrics().horizontalAdvance(longest)));
      table_->setColumnHidden(column, longest.isEmpty());
    }
  }

  void select_line(int line) {
    const int row = model_->row_of(line);
    if (row < 0) return;
    table_->selectRow(row);
    table_->scrollTo(model_->index(row, 0));
  }

  void show_row(const QModelIndex& index) {
    if (!index.isValid()) return;
    const LineProfile& line = model_->at(index.row());
    picture_->show_line(line);
    if (!edited_ && isVisible() && panel_.editor()->cursor_line() != line.line) {
      panel_.editor()->go_to({line.line, 1});
      table_->setFocus();
    }
  }

  KernelPanel& panel_;
  ProfileModel* model_ = new ProfileModel(this);
  ToneLabel* finding_ = new ToneLabel;
  QTableView* table_ = new QTableView;
  WarpPicture* picture_ = new WarpPicture;
  /// The editor's lines may no longer be those that were counted.
  bool edited_ = false;
};

}  // namespace

void add_profile_view(KernelPanel& panel) {
  panel.result_tabs()->addTab(new ProfileView(panel), "Profile");
}

}  // namespace wattlab::ui
