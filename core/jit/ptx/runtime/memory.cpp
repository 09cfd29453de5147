#include "core/jit/ptx/runtime/memory.h"

#include <algorithm>
#include <cstdlib>

#include "core/tensor/pages.h"

namespace wattlab::jit::simt {
namespace {

constexpr std::size_t host_alignment = 256;
constexpr auto first_slot = static_cast<std::size_t>(Window::count);

Failed no_room_for(std::string_view name, std::size_t size) {
  return fail("there is no room for '{}', which needs {}", name, format_bytes(size));
}

}  // namespace

Storage::Storage(std::size_t size) : memory_(std::calloc(size + host_alignment, 1)) {
  data_ = reinterpret_cast<std::byte*>(
      round_up(reinterpret_cast<std::uintptr_t>(memory_.get()), host_alignment));
  if (data_ != nullptr) prefer_huge_pages({data_, size});
}

void Storage::Free::operator()(void* memory) const { std::free(memory); }

DeviceMemory::DeviceMemory() : regions_(first_slot), extents_(first_slot) {}

Result<DeviceRange> DeviceMemory::allocate(std::size_t size, std::string_view name) {
  if (size > max_tensor_bytes) {
    return fail("'{}' needs {}; the limit is {}", name, format_bytes(size),
                format_bytes(max_tensor_bytes));
  }
  Storage storage(size);
  if (storage.data() == nullptr) return no_room_for(name, size);
  const std::uint64_t address = std::uint64_t{regions_.size()} << slot_shift;
  regions_.push_back({storage.data(), size});
  extents_.push_back({std::string(name), 0, size});
  storage_.push_back(std::move(storage));
  return DeviceRange{address, size};
}

Status DeviceMemory::allocate_constants(std::size_t size) {
  constants_ = Storage(size);
  if (constants_.data() == nullptr) return fail("there is no room for constant memory");
  constant_bytes_ = size;
  return {};
}

const Extent* DeviceMemory::allocation(std::uint64_t slot) const {
  return slot >= first_slot && slot < extents_.size() ? &extents_[slot] : nullptr;
}

Result<std::span<std::byte>> DeviceMemory::bytes(std::uint64_t address, std::size_t size) {
  const std::uint64_t offset = address & offset_mask;
  const auto within = [&](std::uint64_t limit) { return size <= limit && offset <= limit - size; };
  if (address - offset == start_of(Window::constant) && within(constant_bytes_)) {
    return std::span(constants() + offset, size);
  }
  const Extent* extent = allocation(address >> slot_shift);
  if (extent == nullptr || !within(extent->size)) {
    return fail("{} at {:#x} are not inside one allocation", format_bytes(size), address);
  }
  return std::span(regions_[address >> slot_shift].host + offset, size);
}

Result<Tensor> DeviceMemory::lend(std::uint64_t address, ElementType type, const Shape& shape) {
  const std::span<std::byte> contents = TRY(bytes(address, TRY(byte_size(type, shape))));
  const std::uint64_t slot = address >> slot_shift;
  if (slot < first_slot) return Tensor::copy_of(type, shape, contents);
  std::shared_ptr<Storage>& loan = lent_[slot];
  if (!loan) loan = std::make_shared<Storage>(std::move(storage_[slot - first_slot]));
  return Tensor::view_of(type, shape, contents, loan);
}

Status DeviceMemory::reclaim() {
  for (; !lent_.empty(); lent_.erase(lent_.begin())) {
    const auto& [slot, loan] = *lent_.begin();
    Storage& own = storage_[slot - first_slot];
    if (loan.use_count() == 1) {
      own = std::move(*loan);
      continue;
    }
    const Extent& extent = extents_[slot];
    own = Storage(extent.size);
    if (own.data() == nullptr) return no_room_for(extent.name, extent.size);
    std::copy_n(loan->data(), extent.size, own.data());
    regions_[slot].host = own.data();
  }
  return {};
}

}  // namespace wattlab::jit::simt
