#include "core/jit/mil/pool.h"

#include <algorithm>
#include <map>

namespace wattlab::jit {

using namespace mil::ir;

namespace {

constexpr std::size_t most_separate_weights = 48;
constexpr std::size_t alignment = 64;
/// Smaller weights are cheap to copy, and a model may keep each in a file of its own.
constexpr std::size_t least_mapped_bytes = 4096;

std::uintptr_t address_of(std::span<const std::byte> bytes) {
  return reinterpret_cast<std::uintptr_t>(bytes.data());
}

/// The weights files by their addresses.
class Mappings {
 public:
  explicit Mappings(const mil::Program& program) {
    for (const auto& [name, file] : program.weight_files) {
      if (file && file->bytes.size() <= max_tensor_bytes) files_[address_of(file->bytes)] = &*file;
    }
  }

  /// Null unless the weight is in a file and can be read from there.
  const MappedFile* holding(const Tensor& weight) const {
    const std::uintptr_t address = address_of(weight.bytes());
    const auto after = files_.upper_bound(address);
    if (after == files_.begin() || address % size_of(weight.type()) != 0 ||
        weight.bytes().size() < least_mapped_bytes) {
      return nullptr;
    }
    const auto& [start, file] = *std::prev(after);
    return address < start + file->bytes.size() ? file : nullptr;
  }

 private:
  std::map<std::uintptr_t, const MappedFile*> files_;
};

}  // namespace

WeightPools pool_weights(std::span<const Node* const> given, Known& known,
                         const mil::Program& program) {
  std::vector<const Node*> weights(given.begin(), given.end());
  std::erase_if(weights, [](const Node* node) { return node->depends_on_input; });
  if (weights.size() <= most_separate_weights) return {};

  const Mappings mappings(program);
  WeightPools pooled{.pools = {Tensor()}};
  std::map<const MappedFile*, std::size_t> numbers;
  std::vector<const Node*> loose;
  std::size_t loose_bytes = 0;
  for (const Node* node : weights) {
    const Tensor& weight = known.at(node);
    if (const MappedFile* file = mappings.holding(weight)) {
      const auto [number, fresh] = numbers.try_emplace(file, pooled.pools.size());
      if (fresh) {
        pooled.pools.push_back(or_refuse(
            Tensor::view_of(ElementType::i8, {std::ssize(file->bytes)}, file->bytes, file->owner)));
      }
      pooled.places[node] = {number->second, address_of(weight.bytes()) - address_of(file->bytes)};
    } else {
      loose.push_back(node);
      pooled.places[node] = {0, loose_bytes};
      loose_bytes += (weight.bytes().size() + alignment - 1) / alignment * alignment;
    }
  }

  const auto size = static_cast<std::int64_t>(std::max(loose_bytes, alignment));
  const auto block = std::make_shared<Tensor>(or_refuse(Tensor::zeros(ElementType::i8, {size})));
  const std::span<std::byte> bytes = block->mutable_bytes();
  for (const Node* node : loose) {
    Tensor& weight = known.at(node);
    const auto room = bytes.subspan(pooled.places[node].offset, weight.bytes().size());
    std::ranges::copy(weight.bytes(), room.begin());
    weight = or_refuse(Tensor::view_of(weight.type(), weight.shape(), room, block));
  }
  pooled.pools[0] = *block;
  return pooled;
}

}  // namespace wattlab::jit
