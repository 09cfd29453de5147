#pragma once

#include "core/base/result.h"
#include "ui/common/background.h"

namespace wattlab::ui {

/// Does `work` in the background, to its end whatever else is started or closed. `done` is called
/// on the UI thread if `owner` is still there.
inline void start_errand(QObject& owner, std::function<Status()> work,
                         std::function<void(const Status&)> done) {
  struct Errand : QObject {
    using QObject::QObject;
    Background background;
  };
  auto* errand = new Errand(&owner);
  errand->background.start([work = std::move(work)](const std::stop_token&) { return work(); },
                           [errand, done = std::move(done)](const Status& status) {
                             errand->deleteLater();
                             done(status);
                           });
}

}  // namespace wattlab::ui
