#include "ui/common/mode_switch.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QToolButton>

namespace wattlab::ui {

ModeSwitch::ModeSwitch(const QString& name, const QStringList& titles)
    : buttons_(new QButtonGroup(this)) {
  setAccessibleName(name);
  setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(1);
  for (const QString& title : titles) {
    auto* button = new QToolButton;
    button->setText(title);
    button->setCheckable(true);
    button->setAutoExclusive(true);
    button->setAutoRaise(true);
    buttons_->addButton(button, row->count());
    row->addWidget(button);
  }
  choose(0);
}

int ModeSwitch::current() const { return buttons_->checkedId(); }
void ModeSwitch::choose(int index) { buttons_->button(index)->setChecked(true); }
void ModeSwitch::offer(int index, bool offered) { buttons_->button(index)->setVisible(offered); }

void ModeSwitch::on_change(QObject* owner, std::function<void(int)> follow) {
  connect(buttons_, &QButtonGroup::idToggled, owner,
          [this, follow = std::move(follow)](int index, bool is_down) {
            if (is_down && !signalsBlocked()) follow(index);
          });
}

}  // namespace wattlab::ui
