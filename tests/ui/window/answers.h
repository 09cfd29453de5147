#pragma once

#include <QApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QTimer>
#include <deque>
#include <variant>

#include "core/base/files.h"

namespace wattlab::testing {

/// Answers the dialogs that open, in turn, and backs out of any that it has no answer for.
class Answers {
 public:
  using Answer = std::variant<QMessageBox::StandardButton, fs::path>;

  Answers(std::initializer_list<Answer> answers) : left_(answers) {
    timer_.callOnTimeout([this] { answer(); });
    timer_.start(5);
  }

  bool all_given() const { return left_.empty() && unexpected_ == 0; }
  /// The texts of the message boxes so far.
  const QString& heard() const { return heard_; }

 private:
  void answer() {
    auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
    if (dialog == nullptr) return;
    auto* box = qobject_cast<QMessageBox*>(dialog);
    if (box != nullptr) heard_ += box->text();
    if (left_.empty() || (box != nullptr) != (left_.front().index() == 0)) {
      ++unexpected_;
      return dialog->reject();
    }
    const Answer next = left_.front();
    left_.pop_front();
    if (box != nullptr) return box->button(std::get<0>(next))->click();
    dialog->findChild<QLineEdit*>("fileNameEdit")->setText(std::get<1>(next).c_str());
    qobject_cast<QFileDialog*>(dialog)->setOption(QFileDialog::DontConfirmOverwrite);
    dialog->accept();
  }

  std::deque<Answer> left_;
  QString heard_;
  int unexpected_ = 0;
  QTimer timer_;
};

}  // namespace wattlab::testing
