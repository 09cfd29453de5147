#include "ui/data/data_view.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QMenu>
#include <QPointer>
#include <QStackedWidget>
#include <QToolButton>

#include "core/base/draft.h"
#include "core/tensor/npy.h"
#include "ui/common/mode_switch.h"
#include "ui/common/widgets.h"
#include "ui/data/histogram_view.h"
#include "ui/data/image_view.h"
#include "ui/data/line_view.h"
#include "ui/data/mismatch_view.h"
#include "ui/data/tensor_table.h"
#include "ui/report/picture/picture_menu.h"

namespace wattlab::ui {
namespace {

constexpr std::array charts{DataMode::line, DataMode::histogram, DataMode::image,
                            DataMode::mismatches};
/// After the modes' own pages.
constexpr int empty_page = 5;
constexpr int waiting_page = 6;

QString summary_text(const Summary& summary, const Values& values) {
  QStringList parts;
  if (summary.nans > 0) parts << count_text(summary.nans) + " NaN";
  if (summary.infinities > 0) parts << count_text(summary.infinities) + " infinite";
  if (!parts.empty()) parts.front().prepend("⚠ ");
  const auto add = [&](const char* name, double value) {
    if (std::isfinite(value)) parts << QString(name) + ' ' + QString::number(value, 'g', 4);
  };
  const auto add_extreme = [&](const char* name, std::size_t index) {
    if (!values.are_integers()) return add(name, values.at(index));
    parts << QString(name) + ' ' + to_qt(values.text(index));
  };
  if (summary.extent.has_finite()) {
    add_extreme("min", *summary.least_at);
    add_extreme("max", *summary.greatest_at);
    add("mean", summary.mean);
    add("σ", summary.deviation);
  }
  if (summary.zeros > 0)
    parts << count_text(summary.zeros) + (summary.zeros > 1 ? " zeros" : " zero");
  return parts.replaceInStrings(" ", QString(QChar::Nbsp)).join(" · ");
}

Result<Tensor> tensor_of(const Values& values, const Watch& watch) {
  if (values.shown == Shown::got) return values.got;
  if (values.shown == Shown::expected) return *values.expected;
  Tensor worked_out = TRY(Tensor::zeros(ElementType::f64, values.shape()));
  const std::span<std::byte> bytes = worked_out.mutable_bytes();
  scan(Slice(values), watch, [&](std::size_t position, std::span<const double> stretch) {
    std::ranges::copy(std::as_bytes(stretch), bytes.subspan(position * sizeof(double)).begin());
  });
  return worked_out;
}

/// Writing cannot be interrupted, so a save that is cancelled is thrown away before it has the
/// name.
Status save_unless_stopped(const fs::path& path, const Tensor& tensor,
                           const std::stop_token& stop) {
  const Status written = Draft::create(path).and_then([&](Draft draft) -> Status {
    TRY(draft.write({npy_header(tensor), as_chars(tensor.bytes())}));
    return stop.stop_requested() ? Status() : std::move(draft).publish();
  });
  if (written) return {};
  return fail(Location{path}, "cannot write the file: {}", written.error().message());
}

}  // namespace

DataView::DataView(const QString& table_name, DataMode usual_mode)
    : usual_mode_(usual_mode),
      modes_(new ModeSwitch("Shown as", {"Table", "Line", "Histogram", "Image", "✗ Mismatches"})),
      index_(new QLineEdit),
      to_store_(new QToolButton),
      options_(new OptionBar),
      pages_(new QStackedWidget),
      table_(new TensorTable(table_name, "Values")),
      line_(new LineView),
      histogram_(new HistogramView),
      image_(new ImageView),
      mismatches_(new MismatchView),
      notice_(new ToneLabel),
      facts_(new ToneLabel),
      counting_(new SlowWork([this] {
        summarized_.reset();
        facts_->setText("Not counted.");
      })),
      saving_(new SlowWork([this] { tell("Not saved.", false); })) {
  lay_out();
  modes_->on_change(this, [this](int) {
    if (mode() != DataMode::mismatches) usual_mode_ = mode();
    refresh_page();
  });
  connect(options_, &OptionBar::changed, this, &DataView::refresh);
  connect(index_, &QLineEdit::returnPressed, this, &DataView::go_to_typed);
  connect(index_, &QLineEdit::textEdited, notice_, &QWidget::hide);
  const auto note = [this](std::size_t index) { current_ = index; };
  const auto complain = [this](const QString& text) { tell(text, true); };
  connect(table_, &TensorTable::chosen, this, note);
  connect(line_, &ZoomCanvas::chosen, this, note);
  connect(image_, &ZoomCanvas::chosen, this, note);
  connect(mismatches_, &MismatchView::chosen, this, [this](std::size_t index) {
    current_ = index;
    if (!options_->move_to(index)) return;
    refresh_table();
    // The map is of every slice, so it stays.
    fresh_.push_back(DataMode::mismatches);
  });
  const auto follow_click = [this](std::size_t index) {
    current_ = index;
    if (has_mismatches() &&
        !within(output_.data->at(index), output_.expected->at(index), output_.tolerance))
      ask_for_store();
  };
  connect(table_, &TensorTable::clicked, this, follow_click);
  connect(mismatches_, &MismatchView::clicked, this, follow_click);
  connect(to_store_, &QToolButton::clicked, this, &DataView::ask_for_store);
  connect(table_, &TensorTable::noticed, this, complain);
  connect(mismatches_, &MismatchView::noticed, this, complain);
  show_output({});
}

void DataView::lay_out() {
  modes_->setObjectName("modes");
  modes_->offer(static_cast<int>(DataMode::mismatches), false);
  index_->setObjectName("go_to");
  index_->setAccessibleName("Go to an index");
  index_->setPlaceholderText("Go to");
  index_->setToolTip("An index such as 17, or coordinates such as 2, 5");
  index_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  index_->setMinimumWidth(48);
  index_->setMaximumWidth(160);
  to_store_->setObjectName("to_store");
  to_store_->setText("Stop at its store");
  to_store_->setToolTip(
      "Debug the store that wrote the current element, as a click on a wrong cell does");
  auto* more = new QToolButton;
  more->setObjectName("more");
  more->setText("⋯");
  more->setToolTip("Find or save values");
  more->setAccessibleName(more->toolTip());
  more->setPopupMode(QToolButton::InstantPopup);
  more->setMenu(make_menu());
  notice_->setObjectName("notice");
  facts_->setObjectName("summary");
  for (ToneLabel* label : {notice_, facts_}) {
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  }
  for (QWidget* page : std::initializer_list<QWidget*>{
           table_, line_, histogram_, image_, mismatches_, make_hint("There are no elements."),
           make_hint("This is drawn once the kernel has been measured.")}) {
    pages_->addWidget(page);
  }

  auto* bar = new QHBoxLayout;
  bar->addWidget(modes_);
  bar->addStretch();
  bar->addWidget(index_, 1);
  bar->addWidget(more);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(4);
  column->addLayout(bar);
  column->addWidget(options_);
  column->addWidget(pages_, 1);
  for (QWidget* line : std::initializer_list<QWidget*>{counting_, saving_, notice_}) {
    column->addWidget(line);
  }
  auto* foot = new QHBoxLayout;
  foot->addWidget(facts_, 1);
  foot->addWidget(to_store_);
  column->addLayout(foot);
}

QMenu* DataView::make_menu() {
  auto* menu = new QMenu(this);
  menu->setAccessibleName("Find or save values");
  const auto add_place = [&](const QString& text, std::optional<std::size_t> Summary::* place) {
    QAction* action = menu->addAction(text, this, [this, place] {
      if (summary_ && *summary_.*place) go_to(*(*summary_.*place));
    });
    connect(menu, &QMenu::aboutToShow, action,
            [this, action, place] { action->setEnabled(summary_ && *summary_.*place); });
  };
  add_place("Go to the &least", &Summary::least_at);
  add_place("Go to the &greatest", &Summary::greatest_at);
  add_place("Go to the first &NaN or infinity", &Summary::not_finite_at);
  QAction* store =
      menu->addAction("Stop at the s&tore of this element", this, &DataView::ask_for_store);
  connect(menu, &QMenu::aboutToShow, store, [this, store] {
    store->setVisible(offers_stores_);
    store->setEnabled(current_.has_value());
  });
  menu->addSeparator();
  menu->addAction("&Save as .npy…", this, [this] {
    // The panel may be closed while the dialog is open.
    const QPointer alive(this);
    const auto path = ask_where_to_save(window(), "Save the values", to_qt(output_.name), ".npy");
    if (path && alive) save(*path);
  });
  return menu;
}

bool DataView::has_mismatches() const {
  return output_.expected && output_.comparison && !output_.comparison->matches();
}

bool DataView::must_wait() const {
  constexpr std::size_t most_scanned_unnoticed = 2 << 20;
  return measuring_ && output_.data->size() > most_scanned_unnoticed;
}

void DataView::set_measuring(bool measuring) {
  if (std::exchange(measuring_, measuring) && !measuring) refresh_page();
}

void DataView::offer_stores(bool offered) {
  offers_stores_ = offered;
  to_store_->setVisible(offered && has_mismatches());
}

void DataView::ask_for_store() {
  if (offers_stores_ && current_) emit store_wanted(output_.name, *current_);
}

void DataView::show_output(lab::Output output) {
  if (!output.data) output = {.shape = {0}, .data = Tensor()};
  const bool same = output.name == output_.name && output.type == output_.type &&
                    output.shape == output_.shape && output.view == output_.view;
  const bool was_wrong = has_mismatches();
  output_ = std::move(output);
  summarized_.reset();
  notice_->hide();
  offer_stores(offers_stores_);
  DataMode next = mode();
  if (!same || next == DataMode::mismatches) {
    next = output_.view == lab::View::table ? usual_mode_ : DataMode::image;
  }
  if (has_mismatches() && (!same || !was_wrong || mode() == DataMode::mismatches)) {
    next = DataMode::mismatches;
  }
  if (!same) {
    options_->reset(output_);
    current_.reset();
    for (const DataMode chart : charts) release_page(chart);
  }
  if (next == DataMode::mismatches && output_.comparison->worst) {
    current_ = std::min(output_.comparison->worst->index, output_.data->size() - 1);
    options_->move_to(*current_);
  }
  {
    const QSignalBlocker quiet(modes_);
    const int tab = static_cast<int>(DataMode::mismatches);
    modes_->offer(tab, has_mismatches());
    modes_->choose(static_cast<int>(next));
  }
  refresh();
}

DataMode DataView::mode() const { return static_cast<DataMode>(modes_->current()); }
void DataView::set_mode(DataMode mode) { modes_->choose(static_cast<int>(mode)); }

Slice DataView::slice_for(DataMode mode, const Slicing& slicing) const {
  const Slice slice(values(), slicing);
  if (mode == DataMode::line) return slice.folded(slice.size());
  return slicing.rows ? slice : slice.folded(options_->folded_width(mode));
}

void DataView::refresh_table() {
  const Slicing& slicing = options_->slicing();
  table_->show_sheet({slice_for(DataMode::table, slicing),
                      slicing.rows ? Sheet::Form::matrix : Sheet::Form::folded});
  fresh_ = {DataMode::table};
}

void DataView::refresh() {
  options_->set_mode(mode(), has_mismatches());
  refresh_table();
  for (const DataMode chart : charts) {
    if (chart != mode() || !isVisible() || must_wait()) release_page(chart);
  }
  refresh_page();
}

void DataView::release_page(DataMode mode) {
  if (mode == DataMode::line) line_->show_slices({});
  if (mode == DataMode::histogram) histogram_->show_slice({}, false);
  if (mode == DataMode::image) image_->show_slices({});
  if (mode == DataMode::mismatches) mismatches_->clear();
}

void DataView::showEvent(QShowEvent* /*event*/) { refresh_page(); }

void DataView::refresh_page() {
  const DataMode page = mode();
  const bool empty = output_.data->size() == 0;
  options_->set_mode(page, has_mismatches());
  pages_->setCurrentIndex(empty ? empty_page : static_cast<int>(page));
  refresh_summary();
  if (empty || !isVisible()) return;
  if (std::ranges::count(fresh_, page) > 0) return mark_current();
  if (must_wait()) return pages_->setCurrentIndex(waiting_page);
  fresh_.push_back(page);
  Slicing slicing = options_->slicing();
  if (page == DataMode::line) line_->show_slices({slice_for(page, slicing)});
  if (page == DataMode::mismatches) mismatches_->show_mismatches(values(), *output_.comparison);
  if (page == DataMode::histogram) {
    histogram_->show_slice(options_->whole() ? Slice(values()) : Slice(values(), slicing),
                           options_->logarithmic());
  }
  if (page == DataMode::image) {
    const std::optional<std::size_t> colours = options_->colour_axis();
    std::vector<Slice> channels;
    for (std::int64_t channel = 0; channel < (colours ? output_.shape[*colours] : 1); ++channel) {
      if (colours) slicing.place[*colours] = channel;
      channels.push_back(slice_for(page, slicing));
    }
    image_->set_logarithmic(options_->logarithmic());
    image_->show_slices(std::move(channels));
  }
  mark_current();
}

void DataView::refresh_summary() {
  if (summarized_ == options_->shown()) return;
  summarized_.reset();
  summary_.reset();
  counting_->stop();
  facts_->set_tone(Tone::muted);
  facts_->setText(output_.data->size() > 1 ? "Counting…" : "");
  if (!isVisible() || must_wait()) return;
  summarized_ = options_->shown();
  counting_->start(
      "Counting…", [all = Slice(values())](const Watch& watch) { return summarize(all, watch); },
      [this](const std::optional<Summary>& counted) {
        summary_ = counted;
        show_summary();
      });
}

void DataView::show_summary() {
  const bool special = summary_->extent.has_special();
  facts_->setText(summary_->count > 1 || special ? summary_text(*summary_, values()) : QString());
  facts_->set_tone(special ? Tone::warning : Tone::muted);
}

void DataView::go_to(std::size_t index) {
  if (index >= output_.data->size()) return;
  current_ = index;
  const bool moved = options_->move_to(index);
  if (mode() == DataMode::histogram) set_mode(DataMode::table);
  moved ? refresh() : mark_current();
}

void DataView::mark_current() {
  if (!current_) return;
  if (mode() == DataMode::table) table_->mark(*current_);
  if (mode() == DataMode::line) line_->mark(*current_);
  if (mode() == DataMode::image) image_->mark(*current_);
  if (mode() == DataMode::mismatches) mismatches_->mark(*current_);
}

void DataView::go_to_typed() {
  const Result<std::size_t> index = parse_index(index_->text().toStdString(), output_.shape);
  index ? go_to(*index) : tell(to_qt(index.error().message()), true);
}

void DataView::save(const fs::path& path) {
  const Shown shown = options_->shown();
  const QString what = shown == Shown::expected     ? "the expected values in "
                       : shown == Shown::difference ? "the differences in "
                                                    : "";
  saving_->start(
      "Saving…",
      [path, shown_values = values()](const Watch& watch) -> Status {
        return save_unless_stopped(path, TRY(tensor_of(shown_values, watch)), watch.stop);
      },
      [this, path, what](const Status& saved) {
        tell(saved ? "Saved " + what + file_name(path) : to_qt(saved.error().text()).trimmed(),
             !saved);
      });
}

void DataView::tell(const QString& text, bool failed) {
  notice_->setText(failed ? "✗ " + text : text);
  notice_->set_tone(failed ? Tone::bad : Tone::muted);
  notice_->show();
}

}  // namespace wattlab::ui
