#pragma once

#include <QTreeWidget>
#include <vector>

#include "core/language/program.h"

namespace wattlab::ui {

/// How the fragments' tests went, with the failures first.
class TestList : public QTreeWidget {
  Q_OBJECT

 public:
  TestList();

  void show_tests(const std::vector<lab::TestOutcome>& tests);

 signals:
  void line_chosen(int line);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void fill();

  std::vector<lab::TestOutcome> tests_;
};

}  // namespace wattlab::ui
