// Plays CoreFoundation, IOKit, IOReport and libSystem, and counts what has not been released.
// Releasing what is not owned aborts. Each channel draws a fixed power. As on an M5 Max, the GPU's
// counter is up to date in every sample, and the others come in batches, each with a short tail.
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace {

enum Type : unsigned long { string_type = 1, number_type, array_type, dictionary_type, data_type };

struct Object {
  Type type;
  std::string text;
  std::int64_t number = 0;
  std::vector<std::shared_ptr<Object>> elements;
  std::map<std::string, std::shared_ptr<Object>> members;
};
using Shared = std::shared_ptr<Object>;
using Ref = const Object*;

struct System {
  std::recursive_mutex mutex;
  std::string quirk;
  std::map<Ref, Shared> owned;
  std::multiset<std::uint32_t> ports;
  std::uint32_t next_child = 0;
  /// Empty for the real clock.
  std::optional<double> second;
  std::int64_t gpu_time = 0;
};

System& mac() {
  static auto* const one = new System;
  return *one;
}

constexpr std::uint32_t accelerator_port = 10;
constexpr std::uint32_t iterator_port = 20;
constexpr std::uint32_t first_child_port = 30;

Shared make(Object object) { return std::make_shared<Object>(std::move(object)); }
Shared text(const std::string& value) { return make({string_type, value}); }
Shared number(std::int64_t value) { return make({.type = number_type, .number = value}); }
Shared array(std::vector<Shared> all) {
  return make({.type = array_type, .elements = std::move(all)});
}
Shared dictionary(std::map<std::string, Shared> all = {}) {
  return make({.type = dictionary_type, .members = std::move(all)});
}

bool has_quirk(const char* quirk) {
  const std::scoped_lock lock(mac().mutex);
  return mac().quirk == quirk;
}

Ref hand_over(const Shared& object) {
  const std::scoped_lock lock(mac().mutex);
  mac().owned[object.get()] = object;
  return object.get();
}

std::uint32_t open_port(std::uint32_t port) {
  const std::scoped_lock lock(mac().mutex);
  mac().ports.insert(port);
  return port;
}

double now() {
  const std::scoped_lock lock(mac().mutex);
  const auto real = std::chrono::steady_clock::now().time_since_epoch();
  return mac().second.value_or(std::chrono::duration<double>(real).count());
}

/// Apple silicon counts at 24 MHz.
std::uint64_t ticks_at(double second) { return std::llround((100 + second) * 24e6); }

/// When the driver last published the CPU's, the ANE's and DRAM's energy.
double last_batch() {
  if (has_quirk("frozen")) return -50;
  if (has_quirk("no batches")) return now();
  constexpr double cycle = 4.3;
  const double start = std::floor(now() / cycle) * cycle;
  for (const double offset : {2.62, 2.6, 0.52, 0.5}) {
    if (start + offset <= now()) return start + offset;
  }
  return start - cycle + 2.62;
}

/// xnu's IOReportElement: provider, channel, type, stamp and four values.
Shared channel(const char* name, const char* unit, double units_a_second, double second) {
  const std::int64_t value = std::llround(units_a_second * (100 + second));
  std::array<std::uint64_t, 8> element{0, 0, 0, ticks_at(second),
                                       static_cast<std::uint64_t>(value)};
  if (has_quirk("no stamps")) element[3] = 0;
  if (has_quirk("stuck stamps") || (has_quirk("idle ane") && value == 0))
    element[3] = ticks_at(-50);
  const std::string bytes(reinterpret_cast<const char*>(element.data()), sizeof element);
  return dictionary({{"name", text(name)},
                     {"unit", text(unit)},
                     {"value", number(value)},
                     {"RawElements", make({data_type, bytes})}});
}

/// In watts: the GPU 2, the CPU 10, the ANE 5 and DRAM 2.5.
std::vector<Shared> channels() {
  const Shared gpu = channel("GPU Energy", has_quirk("odd unit") ? "pJ" : "nJ",
                             has_quirk("reset") ? -2e9 : 2e9, now());
  const double batch = last_batch();
  if (has_quirk("ultra")) {
    return {gpu,
            channel("DIE_0_CPU Energy", "mJ", 6000, batch),
            channel("DIE_1_CPU Energy", "µJ", 4e6, batch),
            channel("ANE0_0", "mJ", 2500, batch),
            channel("ANE0_1", "mJ", 2500, batch),
            channel("DRAM0_0", "uJ", 2.5e6, batch)};
  }
  return {gpu,
          channel("GPU SRAM", "mJ", 77, batch),
          channel("PCPU", "mJ", 9000, batch),
          channel("CPU Energy", "mJ ", 10'000, batch),
          channel("ANE", "mJ", has_quirk("idle ane") ? 0 : 5000, batch),
          channel("DRAM", "mJ", 2500, batch)};
}

}  // namespace

extern "C" {

void set_quirk(const char* quirk) {
  const std::scoped_lock lock(mac().mutex);
  mac().quirk = quirk;
}
/// A negative time stands for the real clock.
void set_time(double second) {
  const std::scoped_lock lock(mac().mutex);
  mac().second = second < 0 ? std::nullopt : std::optional(second);
}
int unreleased() {
  const std::scoped_lock lock(mac().mutex);
  return static_cast<int>(mac().owned.size() + mac().ports.size());
}

void CFRelease(Ref object) {
  const std::scoped_lock lock(mac().mutex);
  if (mac().owned.erase(object) == 0) std::abort();
}
unsigned long CFGetTypeID(Ref object) { return object->type; }
unsigned long CFStringGetTypeID() { return string_type; }
unsigned long CFNumberGetTypeID() { return number_type; }
unsigned long CFArrayGetTypeID() { return array_type; }
unsigned long CFDictionaryGetTypeID() { return dictionary_type; }
unsigned long CFDataGetTypeID() { return data_type; }
long CFDataGetLength(Ref object) { return static_cast<long>(object->text.size()); }
const char* CFDataGetBytePtr(Ref object) { return object->text.data(); }
Ref CFStringCreateWithCString(Ref, const char* value, std::uint32_t) {
  return hand_over(text(value));
}
unsigned char CFStringGetCString(Ref object, char* into, long size, std::uint32_t) {
  if (static_cast<long>(object->text.size()) >= size) return 0;
  std::memcpy(into, object->text.c_str(), object->text.size() + 1);
  return 1;
}
unsigned char CFNumberGetValue(Ref object, long type, void* into) {
  std::memcpy(into, &object->number, sizeof object->number);
  return type == 4 ? 1 : 0;
}
long CFArrayGetCount(Ref object) { return static_cast<long>(object->elements.size()); }
Ref CFArrayGetValueAtIndex(Ref object, long index) { return object->elements.at(index).get(); }
Ref CFDictionaryGetValue(Ref object, Ref key) {
  const auto found = object->members.find(key->text);
  return found == object->members.end() ? nullptr : found->second.get();
}

Ref IOServiceMatching(const char* name) { return hand_over(dictionary({{"class", text(name)}})); }
std::uint32_t IOServiceGetMatchingService(std::uint32_t, Ref matching) {
  const bool found = matching->members.at("class")->text == "IOAccelerator";
  CFRelease(matching);
  return found ? open_port(accelerator_port) : 0;
}
Ref IORegistryEntryCreateCFProperty(std::uint32_t port, Ref key, Ref, std::uint32_t) {
  const std::scoped_lock lock(mac().mutex);
  if (port == accelerator_port && key->text == "PerformanceStatistics") {
    const Shared statistics = dictionary({{"Device Utilization %", number(63)},
                                          {"Renderer Utilization %", number(41)},
                                          {"In use system memory", number(3LL << 30)}});
    if (has_quirk("few keys")) {
      statistics->members.erase("Renderer Utilization %");
      statistics->members["Device Utilization %"] = text("many");
    }
    return hand_over(statistics);
  }
  if (port != first_child_port) return nullptr;
  if (key->text == "IOUserClientCreator") return hand_over(text("pid 412, WindowServer"));
  return hand_over(
      array({dictionary({{"accumulatedGPUTime", number(mac().gpu_time += 250'000'000)}})}));
}
int IORegistryEntryGetChildIterator(std::uint32_t, const char*, std::uint32_t* iterator) {
  const std::scoped_lock lock(mac().mutex);
  mac().next_child = first_child_port;
  *iterator = open_port(iterator_port);
  return 0;
}
std::uint32_t IOIteratorNext(std::uint32_t) {
  const std::scoped_lock lock(mac().mutex);
  return mac().next_child < first_child_port + 2 ? open_port(mac().next_child++) : 0;
}
int IOObjectRelease(std::uint32_t port) {
  const std::scoped_lock lock(mac().mutex);
  if (!mac().ports.contains(port)) std::abort();
  mac().ports.erase(mac().ports.find(port));
  return 0;
}

Ref IOReportCopyChannelsInGroup(Ref group, Ref, std::uint64_t, std::uint64_t, std::uint64_t) {
  return group->text == "Energy Model" ? hand_over(dictionary()) : nullptr;
}
Ref IOReportCreateSubscription(Ref, Ref, Ref* subscribed, std::uint64_t, Ref) {
  if (has_quirk("no subscription")) return nullptr;
  *subscribed = hand_over(dictionary());
  return hand_over(dictionary());
}
Ref IOReportCreateSamples(Ref, Ref, Ref) {
  return hand_over(dictionary({{"IOReportChannels", array(channels())}}));
}
Ref IOReportCreateSamplesDelta(Ref earlier, Ref later, Ref) {
  std::vector<Shared> changes;
  for (const Shared& one : later->members.at("IOReportChannels")->elements) {
    const Shared& before = earlier->members.at("IOReportChannels")->elements.at(changes.size());
    const std::int64_t change =
        one->members.at("value")->number - before->members.at("value")->number;
    changes.push_back(make(*one));
    changes.back()->members["value"] = number(change);
  }
  return hand_over(dictionary({{"IOReportChannels", array(changes)}}));
}
Ref IOReportChannelGetChannelName(Ref one) { return one->members.at("name").get(); }
Ref IOReportChannelGetUnitLabel(Ref one) { return one->members.at("unit").get(); }
std::int64_t IOReportSimpleGetIntegerValue(Ref one, std::int32_t) {
  return one->members.at("value")->number;
}

std::uint64_t mach_absolute_time() { return ticks_at(now()); }
int mach_timebase_info(std::uint32_t* ratio) {
  ratio[0] = 125;
  ratio[1] = 3;
  return 0;
}
std::uint32_t mach_host_self() { return 1; }
std::uint32_t mach_task_self() { return 2; }
/// One core is half busy and the other idle, in the order of xnu's processor_cpu_load_info.
int host_processor_info(std::uint32_t, int flavor, std::uint32_t* cores, std::uint32_t** counts,
                        std::uint32_t* words) {
  if (flavor != 2) return 4;
  const std::scoped_lock lock(mac().mutex);
  static std::uint32_t ticks = 0;
  ticks += 10;
  *cores = 2;
  *words = 8;
  *counts = new std::uint32_t[8]{2 * ticks, ticks, 4 * ticks, ticks, 0, 0, 8 * ticks, 0};
  return 0;
}
int vm_deallocate(std::uint32_t task, std::uint32_t* address, std::size_t bytes) {
  if (task != 2 || bytes != 32) std::abort();
  delete[] address;
  return 0;
}
int host_statistics64(std::uint32_t, int flavor, std::uint32_t* counts, std::uint32_t* words) {
  counts[3] = 100;
  counts[22] = 50;
  counts[32] = 10;
  counts[35] = 1000;
  return flavor == 4 && *words == 38 ? 0 : 1;
}
int proc_listallpids(int* into, int) {
  into[0] = 1;
  into[1] = 700;
  return 2;
}
/// proc_taskinfo of xnu's proc_info.h. It has half a core, and process 1 is root's.
int proc_pidinfo(int pid, int flavor, std::uint64_t, std::uint64_t* into, int bytes) {
  if (pid == 1 || flavor != 4 || bytes < 96) return 0;
  into[1] = 64 << 20;
  into[2] = into[3] = mach_absolute_time() / 4;
  return 96;
}
int proc_name(int, char* into, std::uint32_t) {
  std::memcpy(into, "python3", sizeof "python3");
  return 7;
}
int sysctlbyname(const char* name, void* into, std::size_t*, void*, std::size_t) {
  const std::string_view key = name;
  const std::uint64_t other = key == "hw.logicalcpu" ? 2 : 16384;
  const std::uint64_t value = key == "hw.memsize" ? 16ULL << 30 : other;
  if (key == "machdep.cpu.brand_string") {
    std::memcpy(into, "Apple M0", sizeof "Apple M0");
  } else {
    std::memcpy(into, &value, sizeof value);
  }
  return 0;
}
}
