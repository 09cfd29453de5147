#include <array>

#include "core/ptx/table/table.h"

namespace wattlab::ptx {
namespace {

constexpr std::string_view matrices = "Matrices";
constexpr std::string_view textures = "Textures and surfaces";
constexpr std::string_view video = "Video";

// clang-format off
constexpr auto rows = std::to_array<InstructionInfo>({
  {Opcode::mma, "mma", matrices,
   "The warp computes D = A * B + C on a tensor core, each lane holding a fragment.",
   R"(sync aligned m#n#k# $layout $layout satfinite? $rounding? and|xor? popc? $kind?
        f16|f32|f64|s32 $matrix $matrix f16|f32|f64|s32 -> d:-{} a:-{} a:-{} a:-{} @70
      sp|sp::ordered_metadata sync aligned m#n#k# row col satfinite? $kind? f16|f32|s32 $matrix
        $matrix f16|f32|s32 -> d:-{} a:-{} a:-{} a:-{} a:b32 i:u32 @80
      block_scale sp|sp::ordered_metadata? sync aligned m#n#k# $layout* $kind? $scale* $matrix*
        -> ... @100)"},
  {Opcode::wmma, "wmma", matrices,
   "The warp loads, multiplies or stores a matrix tile whose layout is hidden.",
   R"(load a|b|c sync aligned? $layout m#n#k# global|$shared? $matrix -> d:-{} m a:u32? @70
      store d sync aligned? $layout m#n#k# global|$shared? $matrix -> m a:-{} a:u32? @70
      mma sync aligned? $layout $layout m#n#k# satfinite? $rounding? and|xor? popc? $matrix*
        -> d:-{} a:-{} a:-{} a:-{} @70)"},
  {Opcode::ldmatrix, "ldmatrix", matrices,
   "The warp loads 8x8 tiles from shared memory, laid out as mma needs them.",
   R"(sync aligned m8n8 x1 trans? shared|shared::cta? b16 -> d:b32{1} m @75
      sync aligned m8n8 x2 trans? shared|shared::cta? b16 -> d:b32{2} m @75
      sync aligned m8n8 x4 trans? shared|shared::cta? b16 -> d:b32{4} m @75
      sync aligned m8n16|m16n16 x1|x2|x4 trans? shared|shared::cta? b8? b8x16?
        b6x16_p32|b4x16_p64? -> d:b32{} m @100)"},
  {Opcode::stmatrix, "stmatrix", matrices,
   "The warp stores the tiles that mma gave to shared memory.",
   R"(sync aligned m8n8 x1 trans? $own? b16 -> m a:b32{1} @90
      sync aligned m8n8 x2 trans? $own? b16 -> m a:b32{2} @90
      sync aligned m8n8 x4 trans? $own? b16 -> m a:b32{4} @90
      sync aligned m16n8 x1|x2|x4 trans? $own? b8 -> m a:b32{} @100)"},
  {Opcode::movmatrix, "movmatrix", matrices, "Transposes an 8x8 tile that is spread over the warp.",
   "sync aligned m8n8 trans b16 -> d:b32~ a:b32~ @75"},
  {Opcode::wgmma, "wgmma", matrices, "Four warps multiply matrices together in the background.",
   R"(mma_async sp? sync aligned m#n#k# f16|f32 f16 f16 -> ... @90
      mma_async sp? sync aligned m#n#k# f32 bf16 bf16 -> ... @90
      mma_async sp? sync aligned m#n#k# f32 tf32 tf32 -> ... @90
      mma_async sp? sync aligned m#n#k# f16|f32 $fp8 $fp8 -> ... @90
      mma_async sp? sync aligned m#n#k# satfinite? s32 s8|u8 s8|u8 -> ... @90
      mma_async sync aligned m#n#k# s32 b1 b1 and popc -> ... @90
      fence|commit_group sync aligned -> @90
      wait_group sync aligned -> i:u32 @90)"},
  {Opcode::tcgen05, "tcgen05", matrices,
   "Allocates, fills, reads and multiplies in the tensor cores' own memory.",
   R"(alloc|dealloc|relinquish_alloc_permit cta_group::#? sync? aligned? $shared? b32?
        -> ... @100
      ld|st red? sync? aligned? #x#b|#x#bx# x# pack::16b|unpack::16b? min|max? abs? NaN?
        b32|u32|s32|f32 -> ... @100
      wait::ld|wait::st sync? aligned? -> @100
      fence::before_thread_sync|fence::after_thread_sync -> @100
      cp cta_group::#? #x#b warpx2::02_13|warpx2::01_23|warpx4? b8x16? b6x16_p32|b4x16_p64?
        -> ... @100
      shift cta_group::#? down? -> ... @100
      commit cta_group::#? mbarrier::arrive::one $shared? multicast::cluster? b64 -> ... @100
      mma ws? sp? cta_group::#? $kind $scale* ashift?
        collector::a::fill|collector::a::use|collector::a::lastuse|collector::a::discard?
        collector::b#::fill|collector::b#::use|collector::b#::lastuse|collector::b#::discard?
        -> ... @100)"},
  {Opcode::tex, "tex", textures, "Samples a texture at a coordinate.",
   "base|level|grad? $geometry v2|v4 u32|s32|f32|$half s32|f32 -> ..."},
  {Opcode::tld4, "tld4", textures,
   "Gives one channel of the four texels that a bilinear sample would blend.",
   "r|g|b|a $geometry v4 u32|s32|f32 f32 -> ..."},
  {Opcode::txq, "txq", textures, "Asks a texture or a sampler for a property.",
   R"(level? width|height|depth|channel_data_type|channel_order|normalized_coords|array_size?
        num_mipmap_levels|num_samples|force_unnormalized_coords|filter_mode|addr_mode_#? b32
        -> ...)"},
  {Opcode::istypep, "istypep", textures,
   "Tests whether a handle is a texture, a sampler or a surface.",
   "texref|samplerref|surfref -> ..."},
  {Opcode::suld, "suld", textures, "Reads from a surface.",
   "b|p $geometry ca|cg|cs|lu|cv? v2|v4? b8|$value trap|clamp|zero? -> ..."},
  {Opcode::sust, "sust", textures, "Writes to a surface.",
   "b|p $geometry wb|cg|cs|wt? v2|v4? b8|$value trap|clamp|zero? -> ..."},
  {Opcode::sured, "sured", textures, "Changes an element of a surface in one indivisible step.",
   "b|p $reduction $geometry b32|b64|$long trap|clamp|zero? -> ..."},
  {Opcode::suq, "suq", textures, "Asks a surface for a property.",
   "width|height|depth|channel_data_type|channel_order|array_size|memory_layout b32 -> ..."},
  {Opcode::vadd, "vadd", video, "Adds chosen bytes, halves or words of a and b.",
   "$video $video $video sat? add|min|max? -> d a a a?"},
  {Opcode::vsub, "vsub", video, "Subtracts chosen bytes, halves or words of a and b.",
   "$video $video $video sat? add|min|max? -> d a a a?"},
  {Opcode::vabsdiff, "vabsdiff", video,
   "The distance between chosen bytes, halves or words of a and b.",
   "$video $video $video sat? add|min|max? -> d a a a?"},
  {Opcode::vmin, "vmin", video, "The smaller of chosen bytes, halves or words of a and b.",
   "$video $video $video sat? add|min|max? -> d a a a?"},
  {Opcode::vmax, "vmax", video, "The larger of chosen bytes, halves or words of a and b.",
   "$video $video $video sat? add|min|max? -> d a a a?"},
  {Opcode::vshl, "vshl", video, "Shifts a chosen byte, half or word of a left.",
   "$video $video u32 sat? clamp|wrap add|min|max? -> d a a a?"},
  {Opcode::vshr, "vshr", video, "Shifts a chosen byte, half or word of a right.",
   "$video $video u32 sat? clamp|wrap add|min|max? -> d a a a?"},
  {Opcode::vmad, "vmad", video,
   "a * b + c on chosen bytes, halves or words, with an optional scale.",
   "$video $video $video po? sat? shr7|shr15? -> d a a a"},
  {Opcode::vset, "vset", video, "Compares chosen bytes, halves or words of a and b.",
   "$video $video $unsigned_order add|min|max? -> d a a a?"},
  {Opcode::vadd2, "vadd2", video, "Adds two pairs of 16-bit numbers.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vsub2, "vsub2", video, "Subtracts two pairs of 16-bit numbers.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vavrg2, "vavrg2", video, "Averages two pairs of 16-bit numbers.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vabsdiff2, "vabsdiff2", video, "The distances within two pairs of 16-bit numbers.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vmin2, "vmin2", video, "The smaller of each of two pairs of 16-bit numbers.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vmax2, "vmax2", video, "The larger of each of two pairs of 16-bit numbers.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vset2, "vset2", video, "Compares two pairs of 16-bit numbers.",
   "$video $video $unsigned_order add? -> d a a a"},
  {Opcode::vadd4, "vadd4", video, "Adds four pairs of bytes.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vsub4, "vsub4", video, "Subtracts four pairs of bytes.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vavrg4, "vavrg4", video, "Averages four pairs of bytes.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vabsdiff4, "vabsdiff4", video, "The distances within four pairs of bytes.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vmin4, "vmin4", video, "The smaller of each of four pairs of bytes.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vmax4, "vmax4", video, "The larger of each of four pairs of bytes.",
   "$video $video $video sat|add? -> d a a a"},
  {Opcode::vset4, "vset4", video, "Compares four pairs of bytes.",
   "$video $video $unsigned_order add? -> d a a a"},
});
// clang-format on

}  // namespace

std::span<const InstructionInfo> media_instructions() { return rows; }

}  // namespace wattlab::ptx
