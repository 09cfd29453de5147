#pragma once

#include <QVariant>

#include "core/base/diagnostic.h"
#include "core/base/result.h"

class QTableView;

namespace wattlab::ui {

struct Heading {
  const char* title;
  const char* help;

  /// For a model's `headerData`.
  QVariant data(int role) const;
};

/// Sets up a table whose cells are typed over, and cleared with Delete. `stretched` are the columns
/// that take the room which is left, and that are cut short where there is none.
void edit_cells_in_place(QTableView& table, std::initializer_list<int> stretched);
/// Takes what is being typed in a cell, as pressing Enter would.
void commit_cell(QTableView& table);
QString refusal(const QString& entered, const Failure& reason);

}  // namespace wattlab::ui
