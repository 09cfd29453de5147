#include "ui/profile/profile_view.h"

#include <QComboBox>
#include <QHeaderView>
#include <QPushButton>
#include <QStackedWidget>
#include <QTableView>
#include <QVBoxLayout>
#include <cmath>

#include "core/record/findings.h"
#include "ui/common/widgets.h"
#include "ui/profile/profile_model.h"
#include "ui/profile/warp_picture.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

struct FileProfile {
  std::vector<LineProfile> lines;
  std::string text;
  bool is_in_editor = false;

  /// As ProfileLevels::ptx.
  bool repeats_source() const { return is_in_editor && !lines.front().file.empty(); }
};

class ProfileView : public QStackedWidget {
 public:
  explicit ProfileView(KernelPanel& panel) : panel_(panel) {
    addWidget(make_invitation());
    addWidget(make_results());
    connect(&panel, &KernelPanel::ran, this, &ProfileView::show_run);
    connect(&panel, &KernelPanel::opened, this, &ProfileView::clear);
    connect(panel.editor(), &CodeEditor::textChanged, this, [this] { edited_ = true; });
    connect(panel.editor(), &CodeEditor::cursor_line_changed, this, [this](int line) {
      if (follows_editor()) select_line(line);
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
        make_hint("See how often each line runs, where a warp's lanes diverge, and "
                  "how well each load uses memory."));
    layout->addWidget(button, 0, Qt::AlignHCenter);
    layout->addStretch();
    return page;
  }

  QWidget* make_results() {
    finding_->setObjectName("finding");
    finding_->setWordWrap(true);
    chooser_->setObjectName("profiled_file");
    chooser_->setAccessibleName("File");
    connect(chooser_, &QComboBox::activated, this, &ProfileView::show_file);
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
    layout->addWidget(chooser_, 0, Qt::AlignLeft);
    layout->addWidget(finding_);
    layout->addWidget(table_, 1);
    layout->addWidget(picture_);
    return page;
  }

  void clear() {
    reading_.cancel();
    files_.clear();
    model_->show({}, {});
    panel_.editor()->set_heat({});
    setCurrentIndex(0);
  }

  void show_run(const lab::Job& job, const lab::Run& run) {
    if (run.report.profile.empty()) return clear();
    const std::string_view text = panel_.editor()->code();
    edited_ = job.text && *job.text != text;
    std::map<std::string, FileProfile> files;
    std::map<int, std::uint64_t> heat;
    for (const LineProfile& line : run.report.profile) {
      const bool is_own = line.file.empty() || line.file == run.source;
      files[is_own ? run.source : line.file].lines.push_back(line);
      if (is_own) heat[line.line] = std::llround(cost_of(line));
    }
    if (!edited_) panel_.editor()->set_heat(heat);
    const auto worst = worst_finding(ProfileLevels(run.report.profile, run.source).source);
    for (auto& [path, file] : files) {
      file.is_in_editor = path == run.source;
      if (file.is_in_editor) file.text = job.text ? std::string_view(*job.text) : text;
    }
    const std::string first = worst && !worst->file.empty() ? worst->file : run.source;
    const auto show = [this, first,
                       raises = job.options.profile](std::map<std::string, FileProfile> all) {
      files_ = std::move(all);
      chooser_->clear();
      for (const auto& [path, file] : files_) chooser_->addItem(file_name(path), to_qt(path));
      chooser_->setVisible(files_.size() > 1 || !files_.begin()->second.is_in_editor);
      chooser_->setCurrentIndex(std::max(chooser_->findData(to_qt(first)), 0));
      setCurrentIndex(1);
      if (raises) panel_.panes().bring_forward(this);
      show_file();
    };
    reading_.cancel();
    if (files.size() == 1 && files.contains(run.source)) return show(std::move(files));
    reading_.start(
        [files = std::move(files)](const std::stop_token&) mutable {
          for (auto& [path, file] : files) {
            if (!file.is_in_editor) file.text = read_source(path).value_or(Source()).text;
          }
          return std::move(files);
        },
        show);
  }

  const FileProfile& chosen_file() const {
    return files_.at(chooser_->currentData().toString().toStdString());
  }

  bool follows_editor() const { return !edited_ && !files_.empty() && chosen_file().is_in_editor; }

  void show_file() {
    const FileProfile& file = chosen_file();
    model_->show(file.lines, file.text);
    table_->sortByColumn(ProfileModel::line, Qt::AscendingOrder);
    fit_columns();
    // Other files of a source have other code, but those of PTX count the same code again.
    std::vector<LineProfile> lines;
    for (const auto& [path, each] : files_) {
      if (each.repeats_source() == file.repeats_source())
        std::ranges::copy(each.lines, std::back_inserter(lines));
    }
    const auto worst = worst_finding(lines);
    const bool is_here = worst && worst->file == file.lines.front().file;
    const std::string elsewhere = worst && !is_here && !worst->file.empty()
                                      ? " of " + fs::path(worst->file).filename().string()
                                      : "";
    finding_->setText(
        worst ? to_qt(fmt::format("Line {}{}: {}", worst->line, elsewhere, worst->sentence))
              : "The kernel loses little to divergence, scattered addresses or bank conflicts.");
    finding_->set_tone(worst ? Tone::warning : Tone::good);
    picture_->show_line({});
    if (is_here) select_line(worst->line);
  }

  /// Leaves as much room as it can for the code.
  void fit_columns() {
    table_->resizeColumnToContents(ProfileModel::line);
    for (int column = ProfileModel::executions; column < ProfileModel::column_count; ++column) {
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
    if (follows_editor() && isVisible() && panel_.editor()->cursor_line() != line.line) {
      panel_.editor()->go_to({line.line, 1});
      table_->setFocus();
    }
  }

  KernelPanel& panel_;
  ProfileModel* model_ = new ProfileModel(this);
  QComboBox* chooser_ = new QComboBox;
  ToneLabel* finding_ = new ToneLabel;
  QTableView* table_ = new QTableView;
  WarpPicture* picture_ = new WarpPicture;
  /// The editor's lines may no longer be those that were counted.
  bool edited_ = false;
  /// By path.
  std::map<std::string, FileProfile> files_;
  Background reading_;
};

}  // namespace

void add_profile_view(KernelPanel& panel) { panel.panes().add(new ProfileView(panel), "Profile"); }

}  // namespace wattlab::ui
