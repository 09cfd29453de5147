#include "core/kernel/debug.h"
#include "core/record/fields.h"

namespace wattlab::lab {

void visit(Fields& field, DebugRequest& v) { field.all(v, Sent{"line", v.line}); }

void visit(Fields& field, StoppedWarp& v) { field.all(v, Sent{"line", v.line}); }

}  // namespace wattlab::lab
