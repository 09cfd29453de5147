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

  /// A line can be chosen only if it is in `source`.
  void show_tests(const std::vector<lab::TestOutcome>& tests, std::string source);

 signals:
  void line_chosen(int line);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void fill();

  std::vector<lab::TestOutcome> tests_;
  std::string source_;
};

}  // namespace wattlab::ui
