#include "ui/debug/register_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QGuiApplication>
#include <QHeaderView>
#include <QLineEdit>
#include <QTableView>

#include "core/record/debug_text.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

constexpr int lane_count = 32;

bool has(std::uint32_t lanes, int lane) { return (lanes >> lane & 1) != 0; }

QFont bold_code_font() {
  QFont font = code_font();
  font.setBold(true);
  return font;
}

}  // namespace

class RegisterView::Model : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  void show(std::shared_ptr<const StoppedWarp> warp, const QString& filter, bool as_bits) {
    beginResetModel();
    warp_ = std::move(warp);
    as_bits_ = as_bits;
    rows_.clear();
    for (std::size_t i = 0; warp_ && i < warp_->registers.size(); ++i) {
      const WarpRegister& held = warp_->registers[i];
      if ((held.written != 0 || held.is_operand) && to_qt(held.name).contains(filter))
        rows_.push_back(&held);
    }
    name_width_ = 1;
    for (const WarpRegister* held : rows_) name_width_ = std::max(name_width_, held->name.size());
    endResetModel();
  }

  /// The last row that has changed, or else that the instruction names; -1 if there is none.
  int row_of_interest() const {
    const auto last = [this](auto wanted) {
      return static_cast<int>(rows_.rend() - std::find_if(rows_.rbegin(), rows_.rend(), wanted)) -
             1;
    };
    const int changed = last([](const WarpRegister* held) { return held->changed != 0; });
    const int named = last([](const WarpRegister* held) { return held->is_operand; });
    return changed < 0 || (named >= 0 && warp_->cause >= StopCause::store) ? named : changed;
  }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
  }
  int columnCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() || !warp_ ? 0 : lane_count;
  }

  QVariant data(const QModelIndex& cell, int role) const override {
    const WarpRegister& held = *rows_[cell.row()];
    const int lane = cell.column();
    const bool is_active = has(warp_->active, lane);
    const bool is_changed = has(held.changed, lane);
    const QColor paper = QGuiApplication::palette().color(QPalette::Base);
    switch (role) {
      case Qt::DisplayRole:
        if (!has(held.written, lane)) return "·";
        return to_qt(as_bits_ ? lab::format_lane_bits(held, lane)
                              : lab::format_lane(*warp_, held, lane));
      case Qt::TextAlignmentRole:
        return (Qt::AlignRight | Qt::AlignVCenter).toInt();
      case Qt::FontRole:
        return is_changed ? bold_code_font() : QVariant();
      case Qt::ForegroundRole:
        return is_active ? QVariant() : tone(Tone::muted);
      case Qt::BackgroundRole:
        if (!is_active) return blend(paper, tone(Tone::muted), 0.16);
        return is_changed ? blend(paper, tone(Tone::accent), 0.22) : QVariant();
      case Qt::ToolTipRole:
        return plain_tooltip(describe(held, lane));
      case Qt::AccessibleDescriptionRole:
        return describe(held, lane);
      default:
        return {};
    }
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (orientation == Qt::Vertical) {
      const WarpRegister& held = *rows_[section];
      if (role == Qt::DisplayRole)
        return to_qt(fmt::format("{:{}}  {}", held.name, name_width_, lab::type_name(held)));
      if (role == Qt::FontRole && held.is_operand) return bold_code_font();
      return {};
    }
    const bool is_followed = section == warp_->moment.lane;
    if (role == Qt::DisplayRole) return QString(is_followed ? "lane %1" : "%1").arg(section);
    if (role == Qt::FontRole && is_followed) return bold_code_font();
    if (role == Qt::ForegroundRole && !has(warp_->active, section)) return tone(Tone::muted);
    return {};
  }

 private:
  QString describe(const WarpRegister& held, int lane) const {
    const std::string value = has(held.written, lane)
                                  ? fmt::format("{}, or {}", lab::format_lane(*warp_, held, lane),
                                                lab::format_lane_bits(held, lane))
                                  : "not written";
    return to_qt(fmt::format("{} of lane {}{}: {}{}", held.name, lane,
                             has(warp_->active, lane) ? "" : ", which is inactive", value,
                             has(held.changed, lane) ? "; just changed" : ""));
  }

  std::shared_ptr<const StoppedWarp> warp_;
  std::vector<const WarpRegister*> rows_;
  std::size_t name_width_ = 1;
  bool as_bits_ = false;
};

RegisterView::RegisterView()
    : model_(new Model(this)),
      filter_(new QLineEdit),
      as_bits_(new QCheckBox("Hexadecimal")),
      table_(new QTableView) {
  filter_->setObjectName("register_filter");
  filter_->setAccessibleName("Part of a register's name");
  filter_->setPlaceholderText("Filter by name");
  table_->setObjectName("registers");
  table_->setAccessibleName("Registers by lane");
  table_->setModel(model_);
  table_->setFont(code_font());
  table_->setWordWrap(false);
  table_->setTabKeyNavigation(false);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
  table_->verticalHeader()->setDefaultSectionSize(table_->fontMetrics().height() + 4);
  table_->verticalHeader()->setHighlightSections(false);
  table_->horizontalHeader()->setHighlightSections(false);

  auto* bar = new QHBoxLayout;
  bar->addWidget(filter_, 1);
  bar->addWidget(as_bits_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 4, 0, 0);
  column->setSpacing(4);
  column->addLayout(bar);
  column->addWidget(table_, 1);
  connect(filter_, &QLineEdit::textChanged, this, &RegisterView::refresh);
  connect(as_bits_, &QCheckBox::toggled, this, &RegisterView::refresh);
}

void RegisterView::show_warp(std::shared_ptr<const StoppedWarp> warp) {
  warp_ = std::move(warp);
  refresh();
}

void RegisterView::refresh() {
  constexpr int most_rows_measured = 300;
  constexpr qsizetype least_digits = 7;
  constexpr qsizetype most_digits = 20;
  model_->show(warp_, filter_->text().trimmed(), as_bits_->isChecked());
  if (model_->rowCount() == 0) return;
  const int lane = warp_->moment.lane;
  const int row = std::max(model_->row_of_interest(), 0);
  qsizetype digits = least_digits;
  const int end = std::min(model_->rowCount(), row + most_rows_measured / 2);
  for (int each = std::max(end - most_rows_measured, 0); each < end; ++each) {
    for (const int column : {lane, lane_count - 1})
      digits = std::max(digits, model_->index(each, column).data().toString().size());
  }
  table_->horizontalHeader()->setDefaultSectionSize(
      table_->fontMetrics().horizontalAdvance(QString(std::min(digits, most_digits) + 2, '0')));
  // Once the table has its new size.
  QMetaObject::invokeMethod(
      table_, [this, row, lane] { table_->scrollTo(model_->index(row, lane)); },
      Qt::QueuedConnection);
}

}  // namespace wattlab::ui
