#include "core/kernel/launch_plan.h"
#include "core/record/fields.h"

namespace wattlab::lab {

// NOLINTBEGIN(misc-use-anonymous-namespace): they are found through `Fields`.
static void visit(Fields& field, Dim3& v) {
  field.all(v, Sent{"x", v.x}, Sent{"y", v.y}, Sent{"z", v.z});
}

static void visit(Fields& field, PlannedBuffer& v) {
  field.all(v, Sent{"name", v.name}, Sent{"type", v.type}, Sent{"is_read", v.is_read},
            Sent{"is_written", v.is_written});
}

static void visit(Fields& field, PlannedKernel& v) {
  field.all(v, Sent{"entry", v.entry}, Sent{"method", v.method}, Sent{"grid", v.grid},
            Sent{"block", v.block}, Sent{"shared_bytes", v.shared_bytes},
            Sent{"buffers", v.buffers}, Sent{"lines", v.lines},
            Sent{"is_conditional", v.is_conditional}, Sent{"launches", v.launches});
}
// NOLINTEND(misc-use-anonymous-namespace)

void visit(Fields& field, LaunchPlan& v) { field.all(v, Sent{"kernels", v.kernels}); }

}  // namespace wattlab::lab
