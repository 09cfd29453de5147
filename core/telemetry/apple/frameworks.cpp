#include "core/telemetry/apple/frameworks.h"

#include <array>

namespace wattlab::telemetry::apple {
namespace {

constexpr std::uint32_t utf8 = 0x08000100;
constexpr long signed_64_bits = 4;

}  // namespace

Result<std::shared_ptr<const Frameworks>> Frameworks::load(const Machine& machine) {
  const auto framework = [&](std::string_view name) {
    return machine.load(override_variable,
                        fmt::format("/System/Library/Frameworks/{0}.framework/{0}", name));
  };
  const Library core = TRY(framework("CoreFoundation"));
  const Library kit = TRY(framework("IOKit"));
  const Library system = TRY(machine.load(override_variable, "/usr/lib/libSystem.B.dylib"));
  auto all = std::make_shared<Frameworks>();
  all->libraries = {core, kit, system};
#define BIND(library, function) TRY((library).bind(all->function, #function))
  BIND(core, CFRelease);
  BIND(core, CFGetTypeID);
  BIND(core, CFStringGetTypeID);
  BIND(core, CFNumberGetTypeID);
  BIND(core, CFArrayGetTypeID);
  BIND(core, CFDictionaryGetTypeID);
  BIND(core, CFStringCreateWithCString);
  BIND(core, CFStringGetCString);
  BIND(core, CFNumberGetValue);
  BIND(core, CFArrayGetCount);
  BIND(core, CFArrayGetValueAtIndex);
  BIND(core, CFDictionaryGetValue);
  BIND(kit, IOServiceMatching);
  BIND(kit, IOServiceGetMatchingService);
  BIND(kit, IORegistryEntryCreateCFProperty);
  BIND(kit, IORegistryEntryGetChildIterator);
  BIND(kit, IOIteratorNext);
  BIND(kit, IOObjectRelease);
  BIND(system, mach_host_self);
  BIND(system, mach_task_self);
  BIND(system, host_processor_info);
  BIND(system, vm_deallocate);
  BIND(system, host_statistics64);
  BIND(system, sysctlbyname);
  BIND(system, proc_listallpids);
  BIND(system, proc_pidinfo);
  BIND(system, proc_name);
  const auto bind_stamps = [&]() -> Status {
    BIND(core, CFDataGetTypeID);
    BIND(core, CFDataGetLength);
    BIND(core, CFDataGetBytePtr);
    BIND(system, mach_absolute_time);
    return {};
  };
#undef BIND
  auto* const get_timebase = system.find<int(std::uint32_t*)>("mach_timebase_info");
  std::array<std::uint32_t, 2> ratio{};
  if (bind_stamps() && get_timebase != nullptr && get_timebase(ratio.data()) == 0 && ratio[1] > 0) {
    all->tick = Seconds(1e-9 * ratio[0] / ratio[1]);
  }
  return all;
}

Owned Frameworks::string(const char* text) const {
  return own(CFStringCreateWithCString(nullptr, text, utf8));
}

std::string Frameworks::text(Ref object) const {
  std::array<char, 256> buffer{};
  const bool copied = object != nullptr && CFGetTypeID(object) == CFStringGetTypeID() &&
                      CFStringGetCString(object, buffer.data(), buffer.size(), utf8) != 0;
  return copied ? buffer.data() : "";
}

std::optional<std::int64_t> Frameworks::integer(Ref object) const {
  std::int64_t value = 0;
  const bool copied = object != nullptr && CFGetTypeID(object) == CFNumberGetTypeID() &&
                      CFNumberGetValue(object, signed_64_bits, &value) != 0;
  return copied ? std::optional(value) : std::nullopt;
}

std::vector<Ref> Frameworks::elements(Ref object) const {
  if (object == nullptr || CFGetTypeID(object) != CFArrayGetTypeID()) return {};
  std::vector<Ref> all(static_cast<std::size_t>(CFArrayGetCount(object)));
  for (long index = 0; Ref& element : all) element = CFArrayGetValueAtIndex(object, index++);
  return all;
}

Ref Frameworks::member(Ref object, const char* key) const {
  if (object == nullptr || CFGetTypeID(object) != CFDictionaryGetTypeID()) return nullptr;
  return CFDictionaryGetValue(object, string(key).get());
}

std::span<const std::byte> Frameworks::bytes(Ref object) const {
  if (tick == Seconds(0) || object == nullptr || CFGetTypeID(object) != CFDataGetTypeID())
    return {};
  return {CFDataGetBytePtr(object), static_cast<std::size_t>(CFDataGetLength(object))};
}

Owned Frameworks::property(Port entry, const char* key) const {
  return own(IORegistryEntryCreateCFProperty(entry, string(key).get(), nullptr, 0));
}

std::optional<std::uint64_t> Frameworks::system_number(const char* name) const {
  std::uint64_t value = 0;
  std::size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? std::optional(value) : std::nullopt;
}

std::string Frameworks::system_text(const char* name) const {
  std::array<char, 256> buffer{};
  std::size_t size = buffer.size() - 1;
  return sysctlbyname(name, buffer.data(), &size, nullptr, 0) == 0 ? buffer.data() : "";
}

}  // namespace wattlab::telemetry::apple
