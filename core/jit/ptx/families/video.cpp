// Arithmetic on the bytes and halves of a word, as CUDA's SIMD intrinsics use it.

#include <array>

#include "core/jit/ptx/families/comparisons.h"
#include "core/jit/ptx/families/families.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;

enum class Video { add, subtract, average, difference, min, max, set, shift_left, shift_right };

/// The digits of a selector such as `.b3210`, lowest part first.
std::vector<int> selected(const ptx::Operand& operand) {
  std::vector<int> parts;
  if (operand.suffix == nullptr) return parts;
  for (const char digit : *operand.suffix) {
    if (digit >= '0' && digit <= '7') parts.insert(parts.begin(), digit - '0');
  }
  return parts;
}

bool source_is_signed(const Translator& t, int index) {
  return ptx::is_signed(t.type(t.mnemonic().types.size() - 3 + index));
}

/// The operands are extended so far that nothing overflows.
Lanes compute(Translator& t, Video operation, const Lanes& a, const Lanes& b) {
  switch (operation) {
    case Video::add:
      return a + b;
    case Video::subtract:
      return a - b;
    case Video::average:
      return shift_right(select(is_negative(a + b), a + b, a + b + 1), a.like(1), true);
    case Video::difference:
      return maximum(a - b, b - a, true);
    case Video::min:
      return minimum(a, b, true);
    case Video::max:
      return maximum(a, b, true);
    case Video::set:
      return compare_as_named(t, a, b, true).resized(a.bits());
    default: {
      const Lanes count = t.has("wrap") ? b & 31 : minimum(b, b.like(32));
      return operation == Video::shift_left ? field(a << count, 0, 34, true)
                                            : shift_right(a, count, true);
    }
  }
}

void simd(Translator& t, Video operation, int count) {
  const int bits = 32 / count;
  const std::array words{t.read(1), t.read(2)};
  const auto part = [&](int index, int i) {
    const std::vector<int> choice = selected(t.operand(index));
    const int from =
        std::ssize(choice) == count ? choice[i] % (2 * count) : (index - 1) * count + i;
    return field(words[from / count], from % count * bits, bits, source_is_signed(t, index));
  };
  std::vector<int> written = selected(t.operand(0));
  for (int i = 0; t.operand(0).suffix == nullptr && i < count; ++i) written.push_back(i);
  Lanes result = t.read(3);
  for (int i : written) {
    i %= count;
    Lanes value = compute(t, operation, part(1, i), part(2, i));
    if (t.has("sat")) value = saturate(value, bits, t.is_signed());
    const std::int64_t hole = ((std::int64_t{1} << bits) - 1) << i * bits;
    result = t.has("add") ? result + value : (result & ~hole) | (value << i * bits & hole);
  }
  t.write(result);
}

/// The byte, half or word that an operand's selector names.
struct Part {
  int start = 0;
  int bits = 32;

  explicit Part(const ptx::Operand& operand) {
    const std::vector<int> choice = selected(operand);
    if (choice.empty()) return;
    bits = operand.suffix->starts_with('b') ? 8 : 16;
    start = choice[0] * bits % 32;
  }
};

Lanes source(Translator& t, int index) {
  const Part part(t.operand(index));
  return field(t.read(index).resized(64), part.start, part.bits, source_is_signed(t, index));
}

void multiply_add(Translator& t) {
  const bool negates = t.operand(1).negated != t.operand(2).negated;
  const bool signed_factor = source_is_signed(t, 1) || source_is_signed(t, 2);
  const bool is_signed = signed_factor || negates || t.operand(3).negated;
  Lanes product = source(t, 1) * source(t, 2);
  // Such a product saturates anyway, and must not pass for a negative one.
  if (t.has("sat") && !signed_factor)
    product = minimum(product, product.like(std::int64_t{1} << 62));
  const Lanes c = t.read(3).resized(64, is_signed);
  Lanes sum =
      (negates ? -product : product) + (t.operand(3).negated ? -c : c) + (t.has("po") ? 1 : 0);
  sum = shift_right(sum, sum.like(t.has("shr7") ? 7 : t.has("shr15") ? 15 : 0), true);
  t.write((t.has("sat") ? saturate(sum, 32, is_signed) : sum).resized(32));
}

void scalar(Translator& t, Video operation) {
  const bool is_signed = operation != Video::set && t.is_signed();
  const Part target(t.operand(0));
  Lanes value = compute(t, operation, source(t, 1), source(t, 2));
  if (t.has("sat")) value = saturate(value, target.bits, is_signed);
  if (t.operand_count() == 4) {
    const Lanes c = t.read(3).resized(64, is_signed);
    const auto hole = static_cast<std::int64_t>(llvm::maxUIntN(target.bits) << target.start);
    const std::array results{value + c, minimum(value, c, true), maximum(value, c, true),
                             (c & ~hole) | (value << target.start & hole)};
    value = results[t.which({"add", "min", "max"})];
  }
  t.write(value.resized(32));
}

template <Video operation, int count>
void video(Translator& t) {
  count == 1 ? scalar(t, operation) : simd(t, operation, count);
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::vadd, video<Video::add, 1>},
    {Opcode::vadd2, video<Video::add, 2>},
    {Opcode::vadd4, video<Video::add, 4>},
    {Opcode::vsub, video<Video::subtract, 1>},
    {Opcode::vsub2, video<Video::subtract, 2>},
    {Opcode::vsub4, video<Video::subtract, 4>},
    {Opcode::vavrg2, video<Video::average, 2>},
    {Opcode::vavrg4, video<Video::average, 4>},
    {Opcode::vabsdiff, video<Video::difference, 1>},
    {Opcode::vabsdiff2, video<Video::difference, 2>},
    {Opcode::vabsdiff4, video<Video::difference, 4>},
    {Opcode::vmin, video<Video::min, 1>},
    {Opcode::vmin2, video<Video::min, 2>},
    {Opcode::vmin4, video<Video::min, 4>},
    {Opcode::vmax, video<Video::max, 1>},
    {Opcode::vmax2, video<Video::max, 2>},
    {Opcode::vmax4, video<Video::max, 4>},
    {Opcode::vset, video<Video::set, 1>},
    {Opcode::vset2, video<Video::set, 2>},
    {Opcode::vset4, video<Video::set, 4>},
    {Opcode::vmad, multiply_add},
    {Opcode::vshl, video<Video::shift_left, 1>},
    {Opcode::vshr, video<Video::shift_right, 1>},
});

}  // namespace

Definitions video_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
