#pragma once

#include <string>

#include "core/jit/ptx/runtime/warp.h"

namespace wattlab::jit::simt {

enum class Intent : std::uint8_t { read, write, update };

/// What the lanes of a warp do to memory in one instruction.
struct Access {
  const Site& site;
  Intent intent = Intent::read;
  Mask lanes = 0;
  /// For each lane, and the alignment that it needs.
  std::uint32_t bytes = 0;
  /// Generic addresses.
  PerLane<std::uint64_t> addresses;
  /// What a store writes, a row for each element.
  const Row* values = nullptr;
  /// A bulk store has no rows. This says that its bytes are those in memory already.
  bool changes_nothing = false;

  // locate() fills these.
  PerLane<std::byte*> host;
  Mask global = 0;
  Mask shared = 0;
  Mask local = 0;

  /// Takes the addresses as Site::addressing says.
  Access(const Warp& warp, const Site& where, Intent purpose, Mask active, std::uint64_t base);

  void read(int lane, void* to) const;
  void write(int lane, const void* from) const;
};

/// Finds the host's memory for each lane and tells the profiler and the sanitizer. False after a
/// fault.
bool locate(Warp& warp, Access& access);
/// For one lane and any number of bytes in `space`, which is global or shared. It tells nobody.
bool locate_range(Warp& warp, Access& access, ptx::Space space, std::uint32_t alignment);
/// Faults for a lane that is outside its memory, naming the nearest buffer or variable.
void report_stray(Warp& warp, const Access& access, int lane);
/// "reads 4 bytes at offset 400 of 'y'"
std::string describe(const Warp& warp, const Access& access, int lane);
/// "offset 400 of 'y'"
std::string describe_place(const Warp& warp, std::uint64_t address);

/// The variable that a shared, local, constant or parameter address is in, or else the nearest.
struct Place {
  const Extent* extent = nullptr;
  /// From the start of the extent.
  std::int64_t offset = 0;
  std::string_view kind;

  bool holds(std::uint32_t bytes) const {
    return extent != nullptr && offset >= 0 &&
           static_cast<std::uint64_t>(offset) + bytes <= extent->size;
  }
};
Place place_of(const Warp& warp, std::uint64_t address);

}  // namespace wattlab::jit::simt
