#include "ui/monitor/device_grid.h"

#include <QGridLayout>
#include <algorithm>

#include "ui/common/screen.h"
#include "ui/monitor/device_tile.h"

namespace wattlab::ui {

DeviceGrid::DeviceGrid(std::shared_ptr<telemetry::History> history, QWidget* parent)
    : QWidget(parent), history_(std::move(history)), grid_(new QGridLayout(this)) {
  grid_->setContentsMargins({});
  grid_->setSpacing(4);
}

void DeviceGrid::refresh() {
  std::vector<ShownDevice> devices = shown_devices(*history_);
  if (tiles_.size() < devices.size()) {
    while (tiles_.size() < devices.size()) {
      auto* tile = tiles_.emplace_back(new DeviceTile(this));
      connect(tile, &DeviceTile::clicked, this, [this, tile](Qt::KeyboardModifiers modifiers) {
        choose(tile->device().key(),
               modifiers.testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier));
      });
      tile->show();
    }
    arrange();
  }
  for (std::size_t index = 0; index < devices.size(); ++index) {
    tiles_[index]->set_focused(focus_.contains(devices[index].key()));
    const auto alert =
        std::ranges::find(alerts_, devices[index].report.info.id, &telemetry::Alert::device);
    tiles_[index]->set_alert(alert == alerts_.end() ? QString() : to_qt(alert->complaint));
    tiles_[index]->show_device(std::move(devices[index]), *history_);
  }
}

void DeviceGrid::resizeEvent(QResizeEvent* /*event*/) {
  arrange();
  refresh();
}

void DeviceGrid::arrange() {
  const auto count = static_cast<int>(tiles_.size());
  if (count == 0) return;
  const int letter = fontMetrics().horizontalAdvance('0');
  const int most = std::max(1, width() / (31 * letter));
  const int rows = (count + most - 1) / most;
  const int columns = (count + rows - 1) / rows;
  for (int column = 0; column < std::max(columns, grid_->columnCount()); ++column) {
    grid_->setColumnStretch(column, column < columns ? 1 : 0);
  }
  const int most_captioned_rows = is_screen_short() ? 2 : 3;
  for (int index = 0; index < count; ++index) {
    tiles_[index]->set_captions(rows <= most_captioned_rows);
    grid_->removeWidget(tiles_[index]);
    grid_->addWidget(tiles_[index], index / columns, index % columns);
  }
  grid_->setAlignment(Qt::AlignTop);
  // The tiles are filled for the width that they will have.
  grid_->setGeometry(rect());
}

void DeviceGrid::choose(const std::string& key, bool adds) {
  if (!adds && focus_ != std::set{key}) focus_.clear();
  if (!focus_.insert(key).second) focus_.erase(key);
  refresh();
  emit focus_changed();
}

}  // namespace wattlab::ui
