#pragma once

#include <array>

#include "core/record/language.h"
#include "ui/editor/syntax.h"

namespace wattlab::ui {

inline Syntax syntax_of(lab::Language language) {
  constexpr std::array by_language{Syntax::ptx, Syntax::lua,  Syntax::cuda_cpp,
                                   Syntax::mil, Syntax::mlir, Syntax::python};
  static_assert(by_language.size() == lab::languages.size());
  return by_language.at(static_cast<std::size_t>(language));
}

}  // namespace wattlab::ui
