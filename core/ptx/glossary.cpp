#include "core/ptx/glossary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/ptx/types.h"

namespace wattlab::ptx {
namespace {

constexpr auto directives = std::to_array<Term>({
    {".address_size", "The width of an address. Write 64."},
    {".alias", "Gives a function a second name."},
    {".align", "The variable starts at a multiple of this many bytes."},
    {".branchtargets", "A list of labels for brx.idx."},
    {".callprototype", "The shape of the functions that a call through a register may reach."},
    {".calltargets", "The functions that a call through a register may reach."},
    {".common", "A variable that several modules may declare, of which the largest is kept."},
    {".const", "Memory that the host fills and kernels only read."},
    {".entry", "A kernel: a function that the host launches."},
    {".explicitcluster", "The launch must give a cluster size."},
    {".extern", "Defined elsewhere. With .shared and [], the memory that the launch adds."},
    {".file", "Numbers a source file, for .loc."},
    {".func", "A function that kernels call."},
    {".global", "Memory that all threads and the host share."},
    {".loc", "The file, line and column that the next instructions come from."},
    {".local", "Memory that is each thread's own."},
    {".maxclusterrank", "The most blocks in a cluster."},
    {".maxnreg", "The most registers that a thread may use."},
    {".maxntid", "The most threads in a block; it lets the compiler budget registers."},
    {".minnctapersm", "Asks the compiler to leave room for this many blocks on an SM."},
    {".noreturn", "The function never returns."},
    {".param", "An argument or a result, reached with ld.param and st.param."},
    {".pragma", "A hint for the compiler, such as \"nounroll\"."},
    {".ptr", "The parameter is an address."},
    {".reg", "Declares registers. %r<4> declares %r0 to %r3."},
    {".reqnctapercluster", "The size that a cluster must have, in blocks."},
    {".reqntid", "The size that a block must have."},
    {".section", "Data for a debugger."},
    {".shared", "Fast memory that the threads of one block share."},
    {".target", "The oldest architecture that this module runs on, such as sm_80."},
    {".version", "The version of PTX that this module is written in."},
    {".visible", "Other modules and the host can find it by name."},
    {".weak", "Visible, but another module's definition wins."},
});

constexpr auto modifiers = std::to_array<Term>({
    {"acq_rel", "Orders both earlier and later accesses around this one."},
    {"acquire", "Later accesses cannot move before this one."},
    {"add", "Adds."},
    {"aligned", "Every thread of the warp executes this very instruction."},
    {"all", "True if it holds in every lane."},
    {"and", "Combines with AND."},
    {"any", "True if it holds in some lane; for match, the lanes that agree with this one."},
    {"approx", "A fast approximation, not correctly rounded."},
    {"arrive", "Counts as arrived, and goes on without waiting."},
    {"async", "Runs in the background; wait for it before using the data."},
    {"ballot", "Gives a bit for each lane."},
    {"bfly", "Reads from the lane whose number is this one's XOR b."},
    {"ca", "Caches at every level."},
    {"cas", "Stores c only if memory holds b."},
    {"cc", "Records the carry for the next addc, subc or madc."},
    {"cg", "Caches in L2 but not in L1."},
    {"clamp", "A count that is too large acts as the largest."},
    {"cluster", "Among the blocks of this cluster."},
    {"col", "The matrix is stored column by column."},
    {"commit_group", "Closes a group of background operations."},
    {"cs", "Streams: the data will likely be used only once."},
    {"cta", "Among the threads of this block."},
    {"cv", "Fetches again rather than trust the cache."},
    {"dec", "Counts down, and wraps to b after 0."},
    {"down", "Reads from the lane b higher."},
    {"eq", "Equal."},
    {"equ", "Equal, or either is NaN."},
    {"exch", "Replaces the value."},
    {"ftz", "Treats subnormal inputs and results as zero."},
    {"full", "A fast division that is off by at most two units in the last place."},
    {"ge", "Greater or equal."},
    {"geu", "Greater or equal, or either is NaN."},
    {"gl", "Among all threads of this GPU."},
    {"gpu", "Among all threads of this GPU."},
    {"gt", "Greater."},
    {"gtu", "Greater, or either is NaN."},
    {"hi", "The upper half of the product; in a comparison, unsigned greater."},
    {"hs", "Unsigned greater or equal."},
    {"idx", "Chosen by an index."},
    {"inc", "Counts up, and wraps to 0 after b."},
    {"le", "Less or equal."},
    {"leu", "Less or equal, or either is NaN."},
    {"lo", "The lower half of the product; in a comparison, unsigned less."},
    {"ls", "Unsigned less or equal."},
    {"lt", "Less."},
    {"ltu", "Less, or either is NaN."},
    {"max", "Keeps the larger."},
    {"min", "Keeps the smaller."},
    {"nan", "Either is NaN."},
    {"NaN", "Gives NaN if either operand is."},
    {"nc", "Reads through the cache for data that no thread writes during the launch."},
    {"ne", "Not equal."},
    {"neu", "Not equal, or either is NaN."},
    {"noftz", "Keeps subnormal values."},
    {"num", "Neither is NaN."},
    {"or", "Combines with OR."},
    {"popc", "Counts what is true."},
    {"relaxed", "Indivisible, but orders no other access."},
    {"release", "Earlier accesses cannot move after this one."},
    {"relu", "A negative result becomes zero."},
    {"rm", "Rounds down, toward minus infinity."},
    {"rmi", "Rounds down to a whole number."},
    {"rn", "Rounds to the nearest, and a tie to even."},
    {"rna", "Rounds to the nearest, and a tie away from zero."},
    {"rni", "Rounds to the nearest whole number, and a tie to even."},
    {"row", "The matrix is stored row by row."},
    {"rp", "Rounds up, toward plus infinity."},
    {"rpi", "Rounds up to a whole number."},
    {"rs", "Rounds at random, by the bits that are given."},
    {"rz", "Rounds toward zero."},
    {"rzi", "Drops the fraction."},
    {"sat", "Clamps: an integer to its range, a float to between 0 and 1."},
    {"satfinite", "What would overflow becomes the largest finite value."},
    {"sc", "All threads agree on the order of such fences."},
    {"sync", "Waits for the other threads that take part."},
    {"sys", "Among all threads of every GPU, and the host."},
    {"to", "From a generic address to one in the space."},
    {"trans", "Transposed."},
    {"uni", "The same in all active lanes of the warp."},
    {"up", "Reads from the lane b lower."},
    {"v2", "Two elements at once."},
    {"v4", "Four elements at once."},
    {"v8", "Eight elements at once."},
    {"volatile", "Is never dropped or merged with another access."},
    {"wait_all", "Waits for all of this thread's background copies."},
    {"wait_group", "Waits until at most this many groups are still running."},
    {"wb", "Writes back through the caches."},
    {"weak", "An ordinary access, with no promise of order."},
    {"wide", "Keeps the whole product, in twice the bits."},
    {"wrap", "A count that is too large wraps around."},
    {"wt", "Writes through to system memory."},
    {"xor", "Combines with XOR."},
});

std::string explain_type(Type type) {
  const std::string_view name = to_string(type);
  const int bits = bit_width(type);
  if (const std::size_t times = name.find('x');
      times != std::string_view::npos && type < Type::texref) {
    return fmt::format("{} values of .{}, packed in {} bits.", name.substr(times + 1),
                       name.substr(0, times), bits);
  }
  if (type == Type::bf16) return "A 16-bit float with the range of .f32 and 8 bits of precision.";
  if (type == Type::tf32) return "An .f32 of which tensor cores use 11 bits of precision.";
  switch (kind_of(type)) {
    case TypeKind::predicate:
      return "True or false; it can guard an instruction.";
    case TypeKind::bits:
      return fmt::format("{} bits of no particular type.", bits);
    case TypeKind::unsigned_integer:
      return fmt::format("An unsigned integer of {} bits.", bits);
    case TypeKind::signed_integer:
      return fmt::format("A signed integer of {} bits.", bits);
    case TypeKind::floating:
      return fmt::format("A float of {} bits.", bits);
    default:
      return "A handle whose contents are hidden.";
  }
}

}  // namespace

std::span<const Term> all_directives() { return directives; }

std::string explain_modifier(std::string_view modifier) {
  if (const auto type = parse_type(modifier)) return explain_type(*type);
  if (const auto space = parse_space(modifier)) {
    const auto term =
        std::ranges::find(directives, fmt::format(".{}", to_string(*space)), &Term::word);
    if (term != directives.end()) return std::string(term->help);
  }
  if (modifier.starts_with("L1::") || modifier.starts_with("L2::")) {
    return "A hint for the cache, which changes no result.";
  }
  const auto term = std::ranges::find(modifiers, modifier, &Term::word);
  return term == modifiers.end() ? "" : std::string(term->help);
}

}  // namespace wattlab::ptx
