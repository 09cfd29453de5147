#pragma once

#include "core/base/diagnostic.h"

namespace wattlab::lab {

struct TestOutcome {
  std::string name;
  bool passed = false;
  /// Where the test is, and why it failed.
  Diagnostics diagnostics;
};

}  // namespace wattlab::lab
