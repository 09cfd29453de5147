#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry::apple {

/// Any CoreFoundation object.
using Ref = const void*;
/// What a function with Create or Copy in its name returns.
using Owned = std::unique_ptr<const void, void (*)(Ref)>;
using Port = std::uint32_t;

/// The functions of CoreFoundation, IOKit and libSystem that are used, under their own names.
struct Frameworks {
  static Result<std::shared_ptr<const Frameworks>> load(const Machine& machine);

  Owned own(Ref object) const { return {object, CFRelease}; }
  Owned string(const char* text) const;
  // These take null, and objects of any type.
  std::string text(Ref object) const;
  std::optional<std::int64_t> integer(Ref object) const;
  std::vector<Ref> elements(Ref object) const;
  Ref member(Ref object, const char* key) const;
  std::span<const std::byte> bytes(Ref object) const;

  Owned property(Port entry, const char* key) const;
  std::optional<std::uint64_t> system_number(const char* name) const;
  std::string system_text(const char* name) const;

  void (*CFRelease)(Ref);
  unsigned long (*CFGetTypeID)(Ref);
  unsigned long (*CFStringGetTypeID)();
  unsigned long (*CFNumberGetTypeID)();
  unsigned long (*CFArrayGetTypeID)();
  unsigned long (*CFDictionaryGetTypeID)();
  Ref (*CFStringCreateWithCString)(Ref allocator, const char*, std::uint32_t encoding);
  unsigned char (*CFStringGetCString)(Ref, char*, long size, std::uint32_t encoding);
  unsigned char (*CFNumberGetValue)(Ref, long type, void*);
  long (*CFArrayGetCount)(Ref);
  Ref (*CFArrayGetValueAtIndex)(Ref, long);
  Ref (*CFDictionaryGetValue)(Ref, Ref key);

  Ref (*IOServiceMatching)(const char*);
  /// Releases `matching`.
  Port (*IOServiceGetMatchingService)(Port main, Ref matching);
  Ref (*IORegistryEntryCreateCFProperty)(Port, Ref key, Ref allocator, std::uint32_t options);
  int (*IORegistryEntryGetChildIterator)(Port, const char* plane, Port* iterator);
  Port (*IOIteratorNext)(Port);
  int (*IOObjectRelease)(Port);

  Port (*mach_host_self)();
  Port (*mach_task_self)();
  /// The caller gives `info` back with vm_deallocate.
  int (*host_processor_info)(Port, int flavor, std::uint32_t* cores, std::uint32_t** info,
                             std::uint32_t* words);
  int (*vm_deallocate)(Port task, std::uint32_t* address, std::size_t bytes);
  int (*host_statistics64)(Port, int flavor, void* info, std::uint32_t* words);
  int (*sysctlbyname)(const char*, void* old, std::size_t* size, void* next, std::size_t next_size);
  /// Gives how many it has listed.
  int (*proc_listallpids)(void* into, int bytes);
  int (*proc_pidinfo)(int pid, int flavor, std::uint64_t argument, void* into, int bytes);
  int (*proc_name)(int pid, void* into, std::uint32_t bytes);

  // Only for the drivers' stamps, which power can do without. All are set, or `tick` is 0.
  unsigned long (*CFDataGetTypeID)();
  long (*CFDataGetLength)(Ref);
  const std::byte* (*CFDataGetBytePtr)(Ref);
  std::uint64_t (*mach_absolute_time)();
  Seconds tick{};

  std::vector<Library> libraries;
};

/// Owns an object of the I/O registry.
class IoObject {
 public:
  IoObject(const Frameworks& frameworks, Port port)
      : release_(frameworks.IOObjectRelease), port_(port) {}
  IoObject(const IoObject&) = delete;
  IoObject& operator=(const IoObject&) = delete;
  ~IoObject() {
    if (port_ != 0) release_(port_);
  }

  explicit operator bool() const { return port_ != 0; }
  Port port() const { return port_; }

 private:
  int (*release_)(Port);
  Port port_;
};

/// Names one library to stand for all of Apple's.
inline constexpr const char* override_variable = "WATTLAB_APPLE_SENSORS_LIBRARY";

}  // namespace wattlab::telemetry::apple
