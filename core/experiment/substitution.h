#pragma once

#include <span>
#include <vector>

#include "core/base/source.h"
#include "core/record/params.h"

namespace wattlab::lab {

/// A source with each `${expression}` replaced by its value.
class Substitution {
 public:
  static Result<Substitution> apply(Source source, const Params& params);

  const Source& source() const { return source_; }
  /// Moves columns back to where they are in the text that the user wrote.
  void restore_columns(std::span<Diagnostic> diagnostics) const;

 private:
  struct Replacement {
    /// In the new text.
    Position position;
    int old_length = 0;
    int new_length = 0;
  };

  Source source_;
  std::vector<Replacement> replacements_;
};

/// For short texts, such as a file name or a pass pipeline.
Result<std::string> substitute(const std::string& text, const Location& location,
                               const Params& params);

}  // namespace wattlab::lab
