#include "core/kernel/layers.h"
#include "core/record/fields.h"

namespace wattlab::lab {

// NOLINTNEXTLINE(misc-use-anonymous-namespace): it is found through `Fields`.
static void visit(Fields& field, Layer& v) {
  field.all(v, Kept{"name", v.name}, Kept{"op", v.op}, Kept{"time_s", v.time});
}

void visit(Fields& field, LayerProfile& v) { field.all(v, Kept{"layers", v.layers}); }

}  // namespace wattlab::lab
