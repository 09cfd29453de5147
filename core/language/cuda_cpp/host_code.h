#pragma once

#include <string>
#include <vector>

#include "core/base/source.h"

namespace wattlab::lab {

/// A source and its headers, from which host code can be blanked without moving any other line.
class DeviceCode {
 public:
  /// Blanks the functions that are plainly the host's.
  explicit DeviceCode(std::vector<Source> files);

  const std::vector<Source>& files() const { return files_; }
  /// Whether all of these errors are in functions that are plainly the host's.
  bool spares(const Diagnostics& diagnostics) const;
  /// Blanks the declarations that have these errors, unless they are the device's. False if that
  /// changes nothing.
  bool drop(const Diagnostics& diagnostics);
  /// For each name that `diagnostics` miss, a note with the error that had it dropped.
  Diagnostics explain(const Diagnostics& diagnostics) const;

  struct Declaration {
    std::size_t begin = 0;
    std::size_t end = 0;
    int first_line = 0;
    int last_line = 0;
    /// Its words up to its body or its initializer.
    std::vector<std::string> head;
    bool is_needed = false;
    bool is_host_function = false;
    bool is_dropped = false;
    Diagnostic cause;
  };

 private:
  std::vector<Source> files_;
  /// For each file. A member function comes before its class.
  std::vector<std::vector<Declaration>> declarations_;
};

}  // namespace wattlab::lab
