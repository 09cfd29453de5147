#pragma once

#include "core/backend/ane/plan.h"

namespace wattlab::ane {

/// An input of this name is also copied to the request's weights surface.
inline constexpr std::string_view weights_input = "weights";

/// Makes the surfaces for `model`, which is the plan compiled. The kernel gives `report` as its
/// own.
Result<std::unique_ptr<Kernel>> make_kernel(std::shared_ptr<const Engine> engine, Plan plan,
                                            std::unique_ptr<Model> model, Report report);

}  // namespace wattlab::ane
