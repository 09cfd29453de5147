#include "core/kernel/launch_plan.h"
#include "core/record/fields.h"

namespace wattlab::lab {

// NOLINTNEXTLINE(misc-use-anonymous-namespace): it is found through `Fields`.
static void visit(Fields& field, PlannedKernel& v) { field.all(v, Sent{"entry", v.entry}); }

void visit(Fields& field, LaunchPlan& v) { field.all(v, Sent{"kernels", v.kernels}); }

}  // namespace wattlab::lab
