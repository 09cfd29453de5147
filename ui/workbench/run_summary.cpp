#include "ui/workbench/run_summary.h"

#include <QAbstractButton>
#include <QBoxLayout>
#include <QHeaderView>
#include <QPainter>
#include <QProgressBar>
#include <QTreeWidget>
#include <map>

#include "core/lab/study/roofline.h"
#include "core/record/describe.h"
#include "core/record/run_text.h"
#include "ui/common/verdict_text.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

QString what_was_checked(const lab::Run& run) {
  QStringList parts;
  for (const lab::Output& output : run.outputs) {
    if (!output.comparison && !output.error_against_cpu) continue;
    const std::string outcome = output.is_wrong() ? "is wrong" : describe_check(output);
    parts << to_qt(fmt::format("“{}” {}", output.name, outcome));
  }
  if (parts.empty() && run.status == lab::RunStatus::ok && run.tests.empty())
    parts << "no answer was checked";
  if (run.sanitized == lab::Sanitized::yes && run.status == lab::RunStatus::ok)
    parts << "no race or bad access";
  return parts.join("  ·  ");
}

QString where_it_ran(const lab::Run& run) {
  if (run.device_name.empty()) return {};
  return to_qt(
      fmt::format("{} on {} ({}){}", lab::run_title(run), run.device, run.device_name,
                  run.compile_time ? ", compiled in " + to_string(*run.compile_time) : ""));
}

QStringList rates_of(const lab::Run& run) {
  const auto [operations, bytes] = run.measurement->work;
  const double seconds = run.measurement->time.median.count();
  QStringList rates;
  if (seconds <= 0) return rates;
  if (operations > 0)
    rates << to_qt(format_si(*operations / seconds, fmt::format("{}/s", operation_unit(run))));
  if (bytes > 0) rates << to_qt(format_si(*bytes / seconds, "B/s"));
  // The one that more likely limits the kernel comes first.
  if (operations <= bytes) std::ranges::reverse(rates);
  return rates;
}

Tone tone_of(const lab::Ratio& change) {
  if (!is_clear(change)) return Tone::muted;
  return change.value < 1 ? Tone::good : Tone::bad;
}

bool has_line(const SummaryLine& line) { return line.diagnostic.location.position.line > 0; }

/// The rest keep their order.
int rank_of(const Fact& fact) {
  if (fact.key == "registers") return 0;
  if (fact.key.starts_with("spill")) return 1;
  return fact.key == "occupancy_pct" ? 2 : 3;
}

}  // namespace

/// A large value between its caption and a remark.
class RunSummary::Figure : public QWidget {
 public:
  Figure(const QString& name, const QString& title) : title_(title) {
    value_->setObjectName(name);
    remark_->setObjectName(name + "_remark");
    scale_text(false);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(9, 5, 4, 5);
    column->setSpacing(0);
    for (ToneLabel* label : {caption_, value_, error_, remark_}) label->elide();
    auto* row = new QHBoxLayout;
    row->setSpacing(4);
    // The error gets only what the value leaves.
    row->addWidget(value_, 100);
    row->addWidget(error_, 1);
    column->addWidget(caption_);
    column->addLayout(row);
    column->addWidget(remark_);
    clear();
  }

  void clear(const QString& remark = {}) {
    show_value("–", remark);
    dim();
  }

  void show_value(const QString& value, const QString& remark = {}, const QString& condition = {}) {
    caption_->setText(condition.isEmpty() ? title_ : title_ + ", " + condition);
    value_->setText(value.section(" ±", 0, 0));
    fit_value();
    error_->setText(value.mid(value_->text().size()).trimmed());
    value_->set_tone({});
    show_remark(remark, Tone::muted);
    setToolTip({});
  }

  void show_remark(const QString& remark, Tone colour) {
    remark_->setText(remark);
    remark_->set_tone(colour);
    remark_->show();
    if (link_ != nullptr) link_->hide();
  }

  QAbstractButton* add_link(const QString& text) {
    link_ = make_link(text);
    link_->setFont(remark_->font());
    layout()->addWidget(link_);
    link_->hide();
    return link_;
  }

  /// In place of the remark.
  void show_link() {
    remark_->hide();
    link_->show();
  }

  void dim() {
    value_->set_tone(Tone::muted);
    remark_->set_tone(Tone::muted);
  }

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override {
    const bool is_narrow = width() < 9 * fontMetrics().height();
    scale_text(is_narrow);
    layout()->setContentsMargins(is_narrow ? 6 : 9, 5, is_narrow ? 0 : 4, 5);
  }

  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(palette().window());
    painter.drawRoundedRect(rect(), 5, 5);
  }

 private:
  void scale_text(bool is_narrow) {
    value_->setFont(scaled_font(is_narrow ? 1.04 : 1.3, QFont::DemiBold));
    for (QWidget* small : std::array<QWidget*, 4>{caption_, error_, remark_, link_}) {
      if (small != nullptr) small->setFont(scaled_font(is_narrow ? 0.82 : 0.92));
    }
    fit_value();
  }

  void fit_value() {
    value_->setMaximumWidth(value_->fontMetrics().horizontalAdvance(value_->text()) + 2);
  }

  QString title_;
  ToneLabel* caption_ = new ToneLabel({}, Tone::muted);
  ToneLabel* value_ = new ToneLabel;
  ToneLabel* error_ = new ToneLabel({}, Tone::muted);
  ToneLabel* remark_ = new ToneLabel;
  QAbstractButton* link_ = nullptr;
};

RunSummary::RunSummary()
    : verdict_(new ToneLabel),
      where_(new ToneLabel({}, Tone::muted)),
      detail_(new ToneLabel),
      progress_(new QProgressBar),
      time_(new Figure("time", "Time")),
      energy_(new Figure("joules", "Energy")),
      rate_(new Figure("rate", "Throughput")),
      roofline_(new Figure("roofline_share", "Roofline")),
      findings_(new FindingList),
      facts_(new QTreeWidget) {
  lay_out();
  connect(findings_, &FindingList::chosen, this, &RunSummary::chosen);
  connect(roofline_->add_link("Find its share"), &QAbstractButton::clicked, this,
          [this] { emit chosen({.page = "Roofline"}); });
}

void RunSummary::lay_out() {
  verdict_->setObjectName("verdict");
  verdict_->setFont(scaled_font(1.35, QFont::Bold));
  // A tick or a cross may come from a taller font.
  verdict_->setFixedHeight(verdict_->fontMetrics().height() + 2);
  where_->setObjectName("where");
  where_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  where_->elide();
  detail_->setObjectName("detail");
  detail_->elide();
  progress_->setTextVisible(false);
  progress_->setFixedHeight(3);
  QSizePolicy steady = progress_->sizePolicy();
  steady.setRetainSizeWhenHidden(true);
  progress_->setSizePolicy(steady);

  facts_->setObjectName("resources");
  facts_->setAccessibleName("Resources");
  facts_->setColumnCount(2);
  facts_->setHeaderHidden(true);
  facts_->setRootIsDecorated(false);
  facts_->setFrameShape(QFrame::NoFrame);
  facts_->setSelectionMode(QAbstractItemView::NoSelection);
  facts_->setAlternatingRowColors(true);
  facts_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  facts_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  facts_->setMinimumWidth(11 * fontMetrics().height());
  facts_->header()->setStretchLastSection(false);
  facts_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
  facts_->header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);

  auto* head = new QHBoxLayout;
  head->setSpacing(12);
  head->addWidget(verdict_);
  head->addWidget(where_, 1);
  auto* figures = new QHBoxLayout;
  figures->setSpacing(6);
  for (Figure* figure : {time_, energy_, rate_, roofline_}) figures->addWidget(figure, 1);
  auto* lists = new QHBoxLayout;
  lists->setSpacing(10);
  lists->addWidget(findings_, 7);
  lists->addWidget(facts_, 3);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(10, 6, 10, 2);
  column->setSpacing(2);
  column->addLayout(head);
  column->addWidget(detail_);
  column->addWidget(progress_);
  column->addLayout(figures);
  column->addSpacing(4);
  column->addLayout(lists, 1);
  // Even on a small screen the worst finding can be read.
  setMinimumHeight(column->minimumSize().height() + 7 * fontMetrics().height() / 2);
}

void RunSummary::show_ready(const QString& description) {
  answered_ = false;
  measured_.reset();
  verdict_->setText("Press Run");
  verdict_->set_tone(Tone::muted);
  where_->clear();
  detail_->setText(description);
  detail_->set_tone(Tone::muted);
  for (Figure* figure : {time_, energy_, rate_, roofline_}) figure->clear();
  progress_->hide();
  from_run_.clear();
  run_facts_.clear();
  refresh_findings();
  refresh_facts();
}

void RunSummary::show_sweeping() {
  show_ready({});
  verdict_->setText("Sweeping…");
}

void RunSummary::show_sweep_ended(const lab::Run* fastest) {
  show_ready("Choose a point in the Sweep tab, and press Run to see its output.");
  verdict_->setText("Sweep ended");
  if (fastest == nullptr) return;
  where_->setText("fastest: " + to_qt(lab::describe_params(fastest->params)));
  show_figures(*fastest);
}

void RunSummary::show_started() {
  answered_ = false;
  dim();
  show_progress({});
}

void RunSummary::show_progress(lab::Progress progress) {
  const QString stage = to_qt(to_string(progress.stage)) + "…";
  answered_ ? time_->clear(stage) : verdict_->setText(stage);
  progress_->setMaximum(progress.fraction ? 100 : 0);
  progress_->setValue(qRound(100 * std::min(1.0, progress.fraction.value_or(0))));
  progress_->show();
}

void RunSummary::show_run(const lab::Run& run, bool over) {
  constexpr qsizetype longest = 1000;
  answered_ = true;
  const lab::Assessment found = lab::assess(run);
  const bool failed = found.outcome == lab::Outcome::failed && found.complaint != found.verdict;
  verdict_->setText(marked_verdict(found));
  verdict_->set_tone(ui::tone_of(found));
  where_->setText(where_it_ran(run));
  detail_->setText((failed ? to_qt(found.complaint) : what_was_checked(run)).left(longest));
  detail_->set_tone({});
  progress_->setVisible(!over);
  from_run_ = findings_of(run);
  if (run.status != lab::RunStatus::ok) {
    measured_.reset();
  } else if (run.measurement) {
    measured_ = lab::without_bulk(run);
  }
  if (!measured_ || run.measurement) {
    show_figures(run);
  } else if (over) {
    show_kept_figures(*measured_);
  }
  run_facts_ = run.report.facts;
  refresh_findings();
  refresh_facts();
}

void RunSummary::show_kept_figures(const lab::Run& measured) {
  show_figures(measured);
  time_->show_remark(to_qt("last Run, on " + measured.device), Tone::muted);
  for (const std::string& doubt : lab::assess(measured).doubts)
    from_run_.push_back({{{}, Severity::warning, "in the last Run, " + doubt}});
}

void RunSummary::show_figures(const lab::Run& run) {
  for (Figure* figure : {time_, energy_, rate_, roofline_}) figure->clear();
  const QString emulated = run.report.emulated ? "emulated" : "";
  if (!run.measurement) {
    if (run.first_launch_time) {
      time_->show_value(to_qt(to_string(*run.first_launch_time)),
                        run.report.profile.empty() ? "of the first launch" : "slowed by profiling",
                        emulated);
    }
    if (run.status != lab::RunStatus::ok) return;
    for (Figure* figure : {energy_, rate_}) figure->clear("not measured");
    return;
  }
  const lab::Measurement& measured = *run.measurement;
  time_->show_value(to_qt(with_error(measured.time)), "median per launch", emulated);
  if (measured.energy) {
    energy_->show_value(to_qt(energy_text(run)),
                        to_qt("at " + to_string(measured.energy->mean_power)));
  } else {
    energy_->clear("not measured");
    energy_->setToolTip(
        plain_tooltip(to_qt(measured.no_energy.reason + '\n' + measured.no_energy.remedy)));
  }
  if (const QStringList rates = rates_of(run); !rates.empty()) {
    rate_->show_value(rates[0], rates.value(1));
  } else {
    rate_->clear("work not known");
    rate_->setToolTip("The experiment can state the “operations” and “bytes” of one launch.");
  }
}

void RunSummary::show_change(const lab::Run& earlier, const lab::Run& run) {
  const QString than = "Compared with the last comparable run, which took ";
  if (const auto change = time_ratio(earlier, run)) {
    time_->show_remark(to_qt(format_time_change(*change)), tone_of(*change));
    time_->setToolTip(plain_tooltip(than + to_qt(time_text(earlier))));
  }
  if (const auto change = energy_ratio(earlier, run)) {
    energy_->show_remark(to_qt(format_energy_change(*change)), tone_of(*change));
    energy_->setToolTip(plain_tooltip(than + to_qt(energy_text(earlier))));
  }
}

void RunSummary::show_roofline(const lab::Placement* placement, const lab::Roofline* roofline) {
  if (placement == nullptr || roofline == nullptr) {
    roofline_->clear();
    return roofline_->show_link();
  }
  const lab::RoofShare reached = roof_share(*placement, *roofline);
  roofline_->show_value(to_qt(lab::format_percent(reached.share)), to_qt(reached.of_what()));
  roofline_->setToolTip(plain_tooltip(to_qt(describe_placement(*placement, *roofline))));
}

void RunSummary::show_diagnostics(Diagnostics diagnostics) {
  diagnostics_ = std::move(diagnostics);
  refresh_findings();
}

void RunSummary::show_checked_facts(std::vector<Fact> facts) {
  checked_facts_ = std::move(facts);
  refresh_facts();
}

void RunSummary::mark_outdated() {
  measured_.reset();
  dim();
}

void RunSummary::dim() {
  verdict_->set_tone(Tone::muted);
  detail_->set_tone(Tone::muted);
  for (Figure* figure : {time_, energy_, rate_, roofline_}) figure->dim();
  // Their lines may have moved.
  if (std::erase_if(from_run_, has_line) > 0) refresh_findings();
}

void RunSummary::refresh_findings() {
  std::vector<SummaryLine> all;
  all.reserve(diagnostics_.size() + from_run_.size());
  // A profiled run tells its worst finding as a note too, in the same words or more.
  const auto is_repeated = [this](const Diagnostic& note) {
    return std::ranges::any_of(from_run_, [&](const SummaryLine& line) {
      return note.location.position.line > 0 &&
             note.location.position.line == line.diagnostic.location.position.line &&
             note.message.starts_with(line.diagnostic.message);
    });
  };
  // What was measured at a line comes before the compiler's warnings.
  std::ranges::copy_if(from_run_, std::back_inserter(all), has_line);
  for (const Diagnostic& diagnostic : diagnostics_) {
    if (!is_repeated(diagnostic)) all.push_back({diagnostic, {}});
  }
  std::ranges::copy_if(from_run_, std::back_inserter(all), std::not_fn(has_line));
  findings_->show_findings(std::move(all));
}

void RunSummary::refresh_facts() {
  std::vector<Fact> all = run_facts_;
  std::ranges::copy_if(checked_facts_, std::back_inserter(all), [&](const Fact& fact) {
    // A check tells of every entry, as "entry.registers", and the run of the one that matters.
    const std::string key = fact.key.substr(fact.key.rfind('.') + 1);
    return std::ranges::none_of(
        run_facts_, [&](const Fact& known) { return known.key == key || known.key == fact.key; });
  });
  std::multimap<int, Fact> ranked;
  for (const Fact& fact : all) ranked.emplace(rank_of(fact), fact);
  facts_->clear();
  for (const auto& [rank, fact] : ranked) {
    auto* row = new QTreeWidgetItem(facts_, {to_qt(fact.label), to_qt(lab::format_fact(fact))});
    row->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    const std::string tip = fact.note.empty() ? fact.label : fact.label + ": " + fact.note;
    for (const int column : {0, 1}) row->setToolTip(column, plain_tooltip(to_qt(tip)));
  }
}

}  // namespace wattlab::ui
