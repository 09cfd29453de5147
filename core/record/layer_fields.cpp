#include "core/kernel/layers.h"
#include "core/record/fields.h"

namespace wattlab::lab {

// NOLINTBEGIN(misc-use-anonymous-namespace): they are found through `Fields`.
static Fields::Words choices(Fields& /*field*/, AneStatus /*status*/) {
  return {{"unknown", "runs", "fails"}};
}

static void visit(Fields& field, ValueRange& v) {
  field.all(v, KeptUnbounded{"min", v.min}, KeptUnbounded{"max", v.max});
}

static void visit(Fields& field, Layer& v) {
  field.all(v, Kept{"name", v.name}, Kept{"op", v.op}, Kept{"line", v.line}, Kept{"time_s", v.time},
            Kept{"fused", v.is_fused}, Kept{"range", v.range}, Kept{"nonfinite", v.nonfinite},
            Kept{"range_in_f32", v.range_in_f32}, Kept{"nonfinite_in_f32", v.nonfinite_in_f32},
            KeptUnbounded{"drift", v.drift}, Kept{"sampled", v.is_sampled}, Kept{"ane", v.ane},
            Kept{"ane_source", v.ane_source});
}
// NOLINTEND(misc-use-anonymous-namespace)

void visit(Fields& field, LayerProfile& v) { field.all(v, Kept{"layers", v.layers}); }

}  // namespace wattlab::lab
