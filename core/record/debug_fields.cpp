#include "core/kernel/debug.h"
#include "core/kernel/warp.h"
#include "core/record/fields.h"

namespace wattlab::lab {
namespace {

void transfer_type(Fields& field, ElementType& type) {
  std::string name(to_string(type));
  field("type", name);
  if (!field.is_reading()) return;
  const std::optional<ElementType> known = parse_element_type(name);
  field.require(known.has_value(), "a type is unknown");
  type = *known;
}

}  // namespace

static Motion choices(Fields& /*field*/, Motion /*motion*/) { return Motion::stay; }
static StopCause choices(Fields& /*field*/, StopCause /*cause*/) { return StopCause::fault; }

static void visit(Fields& field, Index3& v) {
  field.all(v, Sent{"x", v.x}, Sent{"y", v.y}, Sent{"z", v.z});
}

static void visit(Fields& field, Breakpoint& v) {
  field.all(v, Sent{"file", v.file}, Sent{"line", v.line}, Sent{"block", v.block},
            Sent{"thread", v.thread}, Sent{"hit", v.hit}, Local{v.ptx_lines});
}

static void visit(Fields& field, Moment& v) {
  field.all(v, Sent{"step", v.step}, Sent{"lane", v.lane}, Sent{"block", v.block});
  field.require(static_cast<std::size_t>(v.lane) < warp_size, "a lane is impossible");
}

static void visit(Fields& field, BufferElement& v) {
  field.all(v, Sent{"buffer", v.buffer}, Sent{"index", v.index}, Local{v.offset}, Local{v.bytes});
}

static void visit(Fields& field, BlockOfLaunch& v) {
  field.all(v, Sent{"launch", v.launch}, Sent{"block", v.block});
}

void visit(Fields& field, DebugRequest& v) {
  field.all(v, Sent{"breakpoints", v.breakpoints}, Sent{"moves", v.moves_breakpoints},
            Sent{"from", v.from}, Sent{"motion", v.motion}, Sent{"store", v.store},
            Local{v.line_numbers}, Local{v.only}, Local{v.time_limit});
}

static void visit(Fields& field, WarpRegister& v) {
  field.all(v, Sent{"name", v.name}, Local{v.type}, Sent{"is_pair", v.is_pair},
            Sent{"bits", v.bits}, Sent{"written", v.written}, Sent{"changed", v.changed},
            Sent{"is_operand", v.is_operand});
  transfer_type(field, v.type);
  field.require(v.bits.size() == (v.written == 0 ? 0 : warp_size) &&
                    (!v.is_pair || size_of(v.type) < sizeof(std::uint64_t)),
                "a register is impossible");
}

static void visit(Fields& field, SharedVariable& v) {
  field.all(v, Sent{"name", v.name}, Local{v.type}, Sent{"words", v.words}, Sent{"bytes", v.bytes});
  transfer_type(field, v.type);
  field.require(v.bytes <= v.words.size() * sizeof(std::uint32_t), "shared memory is impossible");
}

static void visit(Fields& field, BufferAddress& v) {
  field.all(v, Sent{"name", v.name}, Sent{"address", v.address});
}

void visit(Fields& field, StoppedWarp& v) {
  field.all(v, Sent{"cause", v.cause}, Sent{"file", v.file}, Sent{"line", v.line},
            Sent{"code", v.code}, Sent{"own_line", v.own_line}, Sent{"ptx_line", v.ptx_line},
            Sent{"instruction", v.instruction}, Sent{"block", v.block}, Sent{"thread", v.thread},
            Sent{"owner", v.owner}, Sent{"warp", v.warp}, Sent{"active", v.active},
            Sent{"moment", v.moment}, Sent{"registers", v.registers}, Sent{"shared", v.shared},
            Sent{"buffers", v.buffers});
}

}  // namespace wattlab::lab
