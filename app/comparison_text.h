#pragma once

#include "core/lab/study/kernel_comparison.h"

namespace wattlab::app {

/// Each kernel's verdict, then the figures side by side. With `as_a_and_b`, the two kernels go by
/// those letters and a sentence each tells how time and energy differ.
void print_comparison(const lab::KernelComparison& comparison, bool as_a_and_b,
                      const std::string& on_host);

}  // namespace wattlab::app
