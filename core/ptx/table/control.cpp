#include <array>

#include "core/ptx/table/table.h"

namespace wattlab::ptx {
namespace {

constexpr std::string_view control = "Control";
constexpr std::string_view barriers = "Barriers and fences";
constexpr std::string_view warps = "Within a warp";

// clang-format off
constexpr auto rows = std::to_array<InstructionInfo>({
  {Opcode::bra, "bra", control, "Jumps to a label. Guard it with @p to make it conditional.",
   "uni? -> l"},
  {Opcode::brx, "brx", control, "Jumps to the label at an index in a .branchtargets list.",
   "idx uni? -> a:u32 x"},
  {Opcode::call, "call", control, "Calls a function: call (results), name, (arguments).",
   "uni? -> ..."},
  {Opcode::ret, "ret", control, "Returns from a function; in a kernel, ends the thread.",
   "uni? ->"},
  {Opcode::exit, "exit", control, "Ends the thread.",
   "->"},
  {Opcode::trap, "trap", control, "Stops the whole launch with an error.",
   "->"},
  {Opcode::brkpt, "brkpt", control, "Stops for a debugger.",
   "->"},
  {Opcode::nanosleep, "nanosleep", control,
   "Lets the thread sleep for about that many nanoseconds.",
   "u32 -> a @70"},
  {Opcode::pmevent, "pmevent", control, "Signals an event to the performance counters.",
   "mask? -> i:u32"},
  {Opcode::setmaxnreg, "setmaxnreg", control,
   "Gives registers to the block's pool, or takes them from it.",
   "inc|dec sync aligned u32 -> i @90"},
  {Opcode::griddepcontrol, "griddepcontrol", control,
   "Lets dependent grids start, or waits for those this one depends on.",
   "launch_dependents|wait -> @90"},
  {Opcode::clusterlaunchcontrol, "clusterlaunchcontrol", control,
   "Takes over the work of a cluster that has not started.",
   R"(try_cancel async $shared? mbarrier::complete_tx::bytes multicast::cluster::all? b128
        -> ... @100
      query_cancel v4? pred|b32 b128
        is_canceled|get_first_ctaid|get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z?
        -> ... @100)"},
  {Opcode::bar, "bar", barriers,
   "Waits until the threads of the block arrive. A whole warp must arrive together.",
   R"(cta? sync -> a:u32 a:u32?
      cta? arrive -> a:u32 a:u32
      cta? red popc u32 -> d a:u32 a:u32? a:pred
      cta? red and|or pred -> d a:u32 a:u32? a:pred
      warp sync -> a:b32)"},
  {Opcode::barrier, "barrier", barriers,
   "Waits until the threads of the block or the cluster arrive, each on its own.",
   R"(cta? sync aligned? -> a:u32 a:u32?
      cta? arrive aligned? -> a:u32 a:u32
      cta? red popc aligned? u32 -> d a:u32 a:u32? a:pred
      cta? red and|or aligned? pred -> d a:u32 a:u32? a:pred
      cluster arrive release|relaxed? aligned? -> @90
      cluster wait acquire? aligned? -> @90)"},
  {Opcode::membar, "membar", barriers,
   "Makes earlier writes visible to a block, a GPU or the system before later ones.",
   R"(cta|gl|sys ->
      proxy alias|async|async::generic global|$shared? ->)"},
  {Opcode::fence, "fence", barriers,
   "Orders this thread's memory accesses, as the threads of a scope see them.",
   R"(sc|$semantics? mbarrier_init|sync_restrict::shared::cta|sync_restrict::shared::cluster?
        $scope -> @70
      proxy alias|async|async::generic|tensormap::generic global|$shared? $semantics? $scope?
        sync_restrict::shared::cta|sync_restrict::shared::cluster? -> m? a:-? @70)"},
  {Opcode::mbarrier, "mbarrier", barriers,
   "Works a barrier that lives in shared memory and counts arrivals and bytes.",
   R"(init $shared? b64 -> m a:u32 @80
      inval $shared? b64 -> m @80
      expect_tx|complete_tx relaxed? $scope? $shared? b64 -> m a:u32 @90
      arrive|arrive_drop expect_tx|noComplete? $semantics? $scope? $shared? b64
        -> d_ m a:u32~? @80
      test_wait|try_wait $semantics? $scope? $shared? b64 -> d:pred m a a:u32? @80
      test_wait|try_wait parity $semantics? $scope? $shared? b64 -> d:pred m a:u32 a:u32? @80
      pending_count b64 -> d:u32 a @80)"},
  {Opcode::shfl, "shfl", warps,
   "Reads a from another lane: b names it, c bounds it, the mask says who takes part.",
   R"(sync up|down|bfly|idx b32 -> d| a a a a
      up|down|bfly|idx b32 -> d| a a a)"},
  {Opcode::vote, "vote", warps,
   "Combines a predicate over the lanes of a mask; .ballot gives a bit for each.",
   R"(sync all|any|uni pred -> d a a:b32
      sync ballot b32 -> d a:pred a
      all|any|uni pred -> d a
      ballot b32 -> d a:pred)"},
  {Opcode::match, "match", warps, "Finds the lanes of a mask that hold the same value.",
   R"(any sync b32|b64 -> d:b32 a a:b32 @70
      all sync b32|b64 -> d:b32|_ a a:b32 @70)"},
  {Opcode::redux, "redux", warps,
   "Reduces a value over the lanes of a mask, and gives each the result.",
   R"(sync add|min|max u32|s32 -> d a a:b32 @80
      sync $logic b32 -> d a a:b32 @80
      sync min|max abs? NaN? f32 -> d a a:b32 @100)"},
  {Opcode::activemask, "activemask", warps,
   "A bit for each lane that is executing this instruction now.",
   "b32 -> d"},
  {Opcode::elect, "elect", warps, "Chooses one lane of a mask as its leader.",
   "sync -> d:b32|_ a:b32 @90"},
});
// clang-format on

}  // namespace

std::span<const InstructionInfo> control_instructions() { return rows; }

}  // namespace wattlab::ptx
