#pragma once

#include <QString>

namespace wattlab::ui {

/// With a capital first letter, unless it opens with a formula such as "y = a x".
inline QString capitalized(const QString& sentence) {
  return sentence.mid(1, 2) == " =" ? sentence : sentence.left(1).toUpper() + sentence.mid(1);
}

}  // namespace wattlab::ui
