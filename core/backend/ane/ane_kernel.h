#pragma once

#include "core/backend/ane/plan.h"

namespace wattlab::ane {

/// An input of this name also becomes the request's weights surface.
inline constexpr std::string_view weights_input = "weights";

/// Compiles and loads the plan, and makes its surfaces. The kernel gives `report` as its own.
Result<std::unique_ptr<Kernel>> make_kernel(std::shared_ptr<const Engine> engine, Plan plan,
                                            Report report);

}  // namespace wattlab::ane
