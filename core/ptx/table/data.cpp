#include <array>

#include "core/ptx/table/table.h"

namespace wattlab::ptx {
namespace {

constexpr std::string_view moving = "Moving and converting";
constexpr std::string_view memory = "Memory";

// clang-format off
constexpr auto rows = std::to_array<InstructionInfo>({
  {Opcode::mov, "mov", moving, "Copies a value or takes an address; with braces, packs or unpacks.",
   "v2|v4? pred|$value|b128 -> d* a*"},
  {Opcode::cvt, "cvt", moving, "Converts from the second type to the first.",
   R"(sat? $integer8 $integer8 -> d+ a:U+
      $rounding ftz? sat? f16|bf16|f32|f64 $integer8 -> d+ a:U+
      $whole ftz? sat? $integer8 f16|bf16|f32|f64 -> d+ a:U+
      $whole? ftz? sat? f16 f16 -> d+ a+
      $whole? ftz? sat? bf16 bf16 -> d+ a+
      $whole? ftz? sat? f32 f32 -> d+ a+
      $whole? sat? f64 f64 -> d+ a+
      ftz? sat? f32|f64 f16 -> d+ a:U+
      $rounding? ftz? sat? f32|f64 bf16 -> d+ a:U+
      ftz? sat? f64 f32 -> d+ a:U+
      $rounding ftz? sat? f16|bf16|f32 f64 -> d+ a:U+
      $rounding ftz? sat? relu? satfinite? f16|bf16 f32 -> d+ a:U+
      $rounding? f16 bf16 -> d+ a:U+
      $rounding? bf16 f16 -> d+ a:U+
      rn|rz relu? satfinite? f16x2|bf16x2 f32 -> d+ a:U+ a:U+ @80
      rs relu? satfinite? f16x2|bf16x2 f32 -> d+ a:U+ a:U+ a:b32 @100
      rna satfinite? tf32 f32 -> d+ a:U+ @80
      rn|rz relu? tf32 f32 -> d+ a:U+ @90
      rn|rz relu? satfinite tf32 f32 -> d+ a:U+ @100
      rn satfinite relu? e4m3x2|e5m2x2 f32 -> d+ a:U+ a:U+ @89
      rn satfinite relu? e4m3x2|e5m2x2 f16x2 -> d+ a:U+ @89
      rn relu? f16x2 e4m3x2|e5m2x2 -> d+ a:U+ @89
      rn satfinite relu? e2m1x2|e2m3x2|e3m2x2 f32 -> d+ a:U+ a:U+ @100
      rn satfinite relu? e2m1x2|e2m3x2|e3m2x2 f16x2 -> d+ a:U+ @100
      rn relu? f16x2 e2m1x2|e2m3x2|e3m2x2 -> d+ a:U+ @100
      rs satfinite relu? e4m3x4|e5m2x4|e2m1x4|e2m3x4|e3m2x4 f32 -> d+ a:U{4} a:b32 @100
      rz|rp satfinite? ue8m0x2 f32 -> d+ a:U+ a:U+ @100
      rz|rp satfinite? ue8m0x2 bf16x2 -> d+ a:U+~ @100
      rn bf16x2 ue8m0x2 -> d+~ a:U+ @100
      pack sat u16|s16 s32 -> d:u32+ a:U+ a:U+ @72
      pack sat u8|s8|u4|s4|u2|s2 s32 b32 -> d:u32+ a:U+ a:U+ a:V+ @72)"},
  {Opcode::cvta, "cvta", moving,
   "Turns an address in a space into a generic one, or back with .to.",
   "to? $space u32|u64 -> d a"},
  {Opcode::isspacep, "isspacep", moving, "Tests whether a generic address lies in a space.",
   "$space -> d:pred a:-"},
  {Opcode::mapa, "mapa", moving, "The same shared address in another block of the cluster.",
   "shared::cluster? u32|u64 -> d a a:u32 @90"},
  {Opcode::getctarank, "getctarank", moving,
   "Which block of the cluster a shared address belongs to.",
   "shared::cluster? $long -> d:u32 a @90"},
  {Opcode::ld, "ld", memory, "Reads memory into a register.",
   R"(weak|volatile|relaxed|acquire? mmio? $scope? $space? ca|cg|cs|lu|cv? nc? $evict1?
        $evict2? L2::cache_hint? $ahead? $vector? $memory -> d*+ m h)"},
  {Opcode::ldu, "ldu", memory, "Reads read-only memory at an address that the whole warp shares.",
   "global? v2|v4? $memory -> d*+ m"},
  {Opcode::st, "st", memory, "Writes a register to memory.",
   R"(weak|volatile|relaxed|release? mmio? $scope? global|$shared|local|$param? wb|cg|cs|wt?
        $evict1? $evict2? L2::cache_hint? $vector? $memory -> m a*+ h
      async weak|release? mmio? $scope? global|$shared? mbarrier::complete_tx::bytes? v2|v4?
        $memory -> m a*+~ m? @90
      bulk weak? shared|shared::cta? -> m a:- i:- @100)"},
  {Opcode::atom, "atom", memory,
   "Changes a word of memory in one indivisible step, and gives its old value.",
   R"($semantics? $scope? global|$shared? $logic L2::cache_hint? b32|b64 -> d_ m a h a?
      $semantics? $scope? global|$shared? exch L2::cache_hint? b32|b64|b128 -> d_ m a h a?
      $semantics? $scope? global|$shared? cas $bits|b128 -> d_ m a a
      $semantics? $scope? global|$shared? add L2::cache_hint? u32|s32|u64|f32|f64 -> d_ m a h
      $semantics? $scope? global|$shared? inc|dec L2::cache_hint? u32 -> d_ m a h
      $semantics? $scope? global|$shared? min|max L2::cache_hint? $long -> d_ m a h
      $semantics? $scope? global|$shared? add noftz L2::cache_hint? $half|$brain -> d_ m a h
      $semantics? $scope? global? add|min|max noftz? L2::cache_hint? $vector f32|$half|$brain
        -> d*_ m a* h @90)"},
  {Opcode::red, "red", memory,
   "Changes a word of memory in one indivisible step, and gives nothing back.",
   R"(relaxed|release? $scope? global|$shared? $logic L2::cache_hint? b32|b64 -> m a h
      relaxed|release? $scope? global|$shared? add L2::cache_hint? u32|s32|u64|f32|f64 -> m a h
      relaxed|release? $scope? global|$shared? inc|dec L2::cache_hint? u32 -> m a h
      relaxed|release? $scope? global|$shared? min|max L2::cache_hint? $long -> m a h
      relaxed|release? $scope? global|$shared? add noftz L2::cache_hint? $half|$brain -> m a h
      relaxed|release? $scope? global? add|min|max noftz? L2::cache_hint? $vector
        f32|$half|$brain -> m a* h @90
      async relaxed|release? mmio? $scope? global|$shared? mbarrier::complete_tx::bytes?
        $reduction b32|b64|$long -> m a m? @90)"},
  {Opcode::cp, "cp", memory,
   "Copies between global and shared memory in the background, or waits for that.",
   R"(async ca|cg shared|shared::cta global L2::cache_hint? $ahead? -> m m i:u32 a:-? h @80
      async commit_group|wait_all -> @80
      async wait_group -> i:u32 @80
      async mbarrier arrive noinc? shared|shared::cta? b64 -> m @80
      async bulk commit_group -> @90
      async bulk wait_group read? -> i:u32 @90
      async bulk $shared global $complete L2::cache_hint? -> m m a:u32 m h @90
      async bulk $shared global $complete multicast::cluster L2::cache_hint?
        -> m m a:u32 m a:b16 h @90
      async bulk shared::cluster $own $complete -> m m a:u32 m @90
      async bulk global $own bulk_group L2::cache_hint? -> m m a:u32 h @90
      async bulk global $own bulk_group L2::cache_hint? cp_mask -> ... @100
      async bulk prefetch L2 global L2::cache_hint? -> m a:u32 h @90
      reduce async bulk shared::cluster $own $complete $logic b32 -> m m a:u32 m @90
      reduce async bulk shared::cluster $own $complete add u32|s32|u64 -> m m a:u32 m @90
      reduce async bulk shared::cluster $own $complete inc|dec u32 -> m m a:u32 m @90
      reduce async bulk shared::cluster $own $complete min|max u32|s32 -> m m a:u32 m @90
      reduce async bulk global $own bulk_group L2::cache_hint? $logic b32|b64 -> m m a:u32 h @90
      reduce async bulk global $own bulk_group L2::cache_hint? add u32|s32|u64|f32|f64
        -> m m a:u32 h @90
      reduce async bulk global $own bulk_group L2::cache_hint? add noftz f16|bf16
        -> m m a:u32 h @90
      reduce async bulk global $own bulk_group L2::cache_hint? inc|dec u32 -> m m a:u32 h @90
      reduce async bulk global $own bulk_group L2::cache_hint? min|max $long|f16|bf16
        -> m m a:u32 h @90
      async bulk tensor $rank $shared global tile? $complete L2::cache_hint? -> m m{} m h @90
      async bulk tensor $rank $shared global tile? $complete multicast::cluster L2::cache_hint?
        -> m m{} m a:b16 h @90
      async bulk tensor $rank global $own tile? bulk_group L2::cache_hint? -> m{} m h @90
      async bulk prefetch tensor $rank L2 global tile? L2::cache_hint? -> m{} h @90
      reduce async bulk tensor $rank global $own $reduction tile? bulk_group L2::cache_hint?
        -> m{} m h @90
      async bulk tensor 3d|4d|5d $shared global im2col $complete L2::cache_hint?
        -> m m{} m a:b16{} h @90
      async bulk tensor 3d|4d|5d $shared global im2col $complete multicast::cluster L2::cache_hint?
        -> m m{} m a:b16{} a:b16 h @90
      async bulk tensor 3d|4d|5d global $own im2col_no_offs bulk_group L2::cache_hint?
        -> m{} m h @90
      async bulk prefetch tensor 3d|4d|5d L2 global im2col L2::cache_hint? -> m{} a:b16{} h @90
      reduce async bulk tensor 3d|4d|5d global $own $reduction im2col_no_offs bulk_group
        L2::cache_hint? -> m{} m h @90
      async bulk prefetch? tensor $rank L2? global $shared? $newer_mode $complete|bulk_group?
        multicast::cluster? cta_group::#? L2::cache_hint? -> ... @100
      async bulk tensor $rank global $shared tile|im2col? $complete multicast::cluster?
        cta_group::# L2::cache_hint? -> ... @100)"},
  {Opcode::prefetch, "prefetch", memory, "Brings a line of memory into a cache ahead of its use.",
   "$space? L1|L2|$evict2|tensormap -> m"},
  {Opcode::prefetchu, "prefetchu", memory,
   "Brings a line of memory into the cache for uniform reads.",
   "L1 -> m"},
  {Opcode::applypriority, "applypriority", memory,
   "Changes how readily a range is evicted from the L2 cache.",
   "global? $evict2 -> m i:- @80"},
  {Opcode::discard, "discard", memory, "Drops a range from the L2 cache without writing it back.",
   "global? L2 -> m i:- @80"},
  {Opcode::createpolicy, "createpolicy", memory, "Makes a cache policy for .L2::cache_hint to use.",
   "range|fractional|cvt? global? L2? $evict2* b64 -> ... @80"},
  {Opcode::multimem, "multimem", memory,
   "Reads, writes or reduces the copies of a value on several GPUs at once.",
   R"(ld_reduce weak|relaxed|acquire? $scope? global? $logic|add|min|max acc::f32? $vector?
        b32|b64|$long|$half|$brain|f32|f64 -> d*+ m @90
      st weak|relaxed|release? $scope? global? $vector? b32|b64|$long|$half|$brain|f32|f64
        -> m a*+ @90
      red relaxed|release? $scope? global? $logic|add|min|max $vector?
        b32|b64|$long|$half|$brain|f32|f64 -> m a*+ @90
      ld_reduce|st weak|$semantics? $scope? global? add|min|max? acc::f16? $vector?
        e4m3|e5m2|e4m3x2|e5m2x2|e4m3x4|e5m2x4 -> ... @100)"},
  {Opcode::tensormap, "tensormap", memory,
   "Changes a field of a tensor map, or publishes a copy of one.",
   R"(replace tile? global_address global|$own? b1024 b64 -> m a @90
      replace tile? rank global|$own? b1024 b32 -> m a @90
      replace tile? box_dim|global_dim|element_stride global|$own? b1024 b32 -> m i a @90
      replace tile? global_stride global|$own? b1024 b64 -> m i:b32 a @90
      replace tile? elemtype|interleave_layout|swizzle_mode|fill_mode global|$own? b1024 b32
        -> m i @90
      replace tile? swizzle_atomicity global|$own? b1024 b32 -> m i @100
      cp_fenceproxy global $own tensormap::generic release $scope sync aligned -> m m i:u32 @90)"},
  {Opcode::alloca_, "alloca", memory,
   "Reserves bytes on the thread's stack, and gives their local address.",
   "u32|u64 -> d a i:u32?"},
  {Opcode::stacksave, "stacksave", memory, "Gives the stack pointer, for stackrestore.",
   "u32|u64 -> d"},
  {Opcode::stackrestore, "stackrestore", memory, "Frees what alloca reserved since stacksave.",
   "u32|u64 -> a"},
});
// clang-format on

}  // namespace

std::span<const InstructionInfo> data_instructions() { return rows; }

}  // namespace wattlab::ptx
