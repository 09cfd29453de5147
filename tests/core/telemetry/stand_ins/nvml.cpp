// Plays NVML, and as much of CUDA as numbers the cards. STAND_IN_NVML, or set_cards(), lists one
// word for each card: steady, busy, mig, unified, old, overcounting, hidden, lost or hung.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>

#include "core/telemetry/nvidia/nvml.h"

using namespace wattlab;
using namespace wattlab::telemetry::nvml;

namespace {

struct Card {
  std::string kind;
  int calls = 0;
};

struct Driver {
  Driver() { set(std::getenv("STAND_IN_NVML") != nullptr ? std::getenv("STAND_IN_NVML") : ""); }

  void set(std::string_view list) {
    const std::scoped_lock lock(mutex);
    count = 0;
    while (!list.empty() && count < cards.size()) {
      const std::size_t comma = std::min(list.find(','), list.size());
      cards[count++] = {std::string(list.substr(0, comma))};
      list.remove_prefix(std::min(comma + 1, list.size()));
    }
  }

  std::mutex mutex;
  std::array<Card, 32> cards;
  unsigned count = 0;
  std::atomic<int> sessions = 0;
  Instant start = Clock::now();
};

/// Never destroyed, since a hung call outlives the program's end.
Driver& driver() {
  static auto* const one = new Driver;
  return *one;
}

unsigned index_of(Device device) {
  return static_cast<unsigned>(reinterpret_cast<Card*>(device) - driver().cards.data());
}

std::string kind_of(Device device) {
  const std::scoped_lock lock(driver().mutex);
  Card& card = driver().cards[index_of(device)];
  ++card.calls;
  return card.kind;
}

/// Stores `value` unless the card is of a kind that refuses.
template <typename T>
Return give(Device device, T* into, T value,
            std::initializer_list<std::string_view> refusing = {}) {
  while (kind_of(device) == "hung") std::this_thread::sleep_for(Seconds(0.05));
  const std::string kind = kind_of(device);
  if (kind == "lost") return Return::gpu_is_lost;
  if (std::ranges::count(refusing, kind) > 0) return Return::not_supported;
  *into = value;
  return Return::success;
}

double seconds() { return elapsed_since(driver().start).count(); }

/// From 0 to 1: bursts with some noise on a busy card, and constant on any other.
double load(Device device) {
  if (kind_of(device) != "busy") return 0.5;
  const double phase = seconds() * (1.1 + 0.07 * index_of(device)) + 1.7 * index_of(device);
  return std::clamp(0.5 + 1.5 * std::sin(phase), 0.03, 0.97 - 0.02 * index_of(device)) +
         0.02 * std::sin(phase * 37);
}

unsigned between(Device device, double idle, double full) {
  return static_cast<unsigned>(idle + (full - idle) * load(device));
}

Return copy_text(char* into, unsigned size, const std::string& text) {
  if (text.size() >= size) return Return::insufficient_size;
  std::memcpy(into, text.c_str(), text.size() + 1);
  return Return::success;
}

/// CUDA's order: the reverse of NVML's, unless CUDA_VISIBLE_DEVICES lists NVML's digits.
std::vector<unsigned> visible_cards() {
  std::vector<unsigned> order;
  if (const char* mask = std::getenv("CUDA_VISIBLE_DEVICES")) {
    for (const char digit : std::string_view(mask)) {
      if (digit != ',') order.push_back(digit - '0');
    }
  } else {
    for (unsigned index = driver().count; index > 0; --index) order.push_back(index - 1);
  }
  return order;
}

}  // namespace

extern "C" {

void set_cards(const char* list) { driver().set(list); }
int open_sessions() { return driver().sessions; }
int calls_to(int card) {
  const std::scoped_lock lock(driver().mutex);
  return driver().cards[card].calls;
}

Return nvmlInitWithFlags(unsigned flags) {
  const std::scoped_lock lock(driver().mutex);
  if (driver().count == 0) return Return::driver_not_loaded;
  for (Card& card : driver().cards) card.calls += (flags & 2) == 0 ? 1 : 0;
  ++driver().sessions;
  return Return::success;
}
Return nvmlInit_v2() { return nvmlInitWithFlags(0); }
Return nvmlShutdown() {
  --driver().sessions;
  return Return::success;
}
Return nvmlSystemGetDriverVersion(char* into, unsigned size) {
  return copy_text(into, size, "580.65");
}

Return nvmlDeviceGetCount_v2(unsigned* count) {
  const std::scoped_lock lock(driver().mutex);
  *count = driver().count;
  return Return::success;
}
Return nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  *device = reinterpret_cast<Device>(&driver().cards[index]);
  if (kind_of(*device) == "hidden") return Return::no_permission;
  return kind_of(*device) == "lost" ? Return::gpu_is_lost : Return::success;
}
Return nvmlDeviceGetHandleByPciBusId_v2(const char* address, Device* device) {
  return nvmlDeviceGetHandleByIndex_v2(std::strtoul(address + 5, nullptr, 16) - 1, device);
}
Return nvmlDeviceGetName(Device device, char* into, unsigned size) {
  return copy_text(into, size, kind_of(device) == "unified" ? "NVIDIA GB10" : "Stand-in GPU");
}
Return nvmlDeviceGetUUID(Device device, char* into, unsigned size) {
  return copy_text(into, size,
                   fmt::format("GPU-ab000000-0000-0000-0000-{:012x}", index_of(device)));
}
Return nvmlDeviceGetPciInfo_v3(Device device, PciInfo* pci) {
  *pci = {.bus = index_of(device) + 1};
  return Return::success;
}
Return nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  *current = *pending = kind_of(device) == "mig" ? 1 : 0;
  return Return::success;
}

Return nvmlDeviceGetPowerUsage(Device device, unsigned* into) {
  return give(device, into, 350'000U);
}
Return nvmlDeviceGetFieldValues(Device device, int count, FieldValue* fields) {
  for (FieldValue& field : std::span(fields, count)) {
    field.type = ValueType::unsigned_int;
    // The upper half of the union is whatever it was.
    const std::uint64_t value = 0xDEAD'0000'0000 | between(device, 100'000, 700'000);
    field.status =
        field.field == 186 ? give(device, &field.value, value, {"old"}) : Return::not_supported;
  }
  return Return::success;
}
Return nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* into) {
  return give(device, into, 700'000U);
}
Return nvmlDeviceGetTotalEnergyConsumption(Device device, std::uint64_t* into) {
  if (kind_of(device) == "overcounting") {
    return give(device, into, static_cast<std::uint64_t>(seconds() * 100) * 8000);
  }
  return give(device, into, static_cast<std::uint64_t>(seconds() * 100) * 4000, {"old"});
}
Return nvmlDeviceGetUtilizationRates(Device device, Utilization* into) {
  return give(device, into, {between(device, 0, 100), 7}, {"mig"});
}
Return nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* into) {
  if (into->version != 0x02000028) return Return::invalid_argument;
  const std::uint64_t used = std::uint64_t{between(device, 10, 70)} << 30;
  return give(device, into, {.total = 80ULL << 30, .used = used}, {"unified"});
}
Return nvmlDeviceGetTemperature(Device device, int, unsigned* into) {
  return give(device, into, between(device, 40, 80));
}
Return nvmlDeviceGetClockInfo(Device device, ClockType type, unsigned* into) {
  return give(device, into, type == ClockType::memory ? 3201 : between(device, 1000, 1980));
}
Return nvmlDeviceGetFanSpeed(Device device, unsigned* into) {
  return give(device, into, 30U, {"mig", "unified"});
}
Return nvmlDeviceGetCurrentClocksThrottleReasons(Device device, std::uint64_t* into) {
  const bool is_capped = load(device) > 0.93;
  return give<std::uint64_t>(device, into,
                             kind_of(device) == "old" ? 0x48 : (is_capped ? 0x4 : 0x1));
}
Return nvmlDeviceGetPcieThroughput(Device device, PcieCounter counter, unsigned* into) {
  std::this_thread::sleep_for(Seconds(0.02));
  return give(device, into, counter == PcieCounter::receive ? 2000U : 1000U, {"mig", "unified"});
}
Return nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, ProcessInfo* into) {
  const unsigned wanted = kind_of(device) == "mig" ? 300 : 1;
  if (std::exchange(*count, wanted) < wanted) return Return::insufficient_size;
  for (unsigned index = 0; index < wanted; ++index) {
    into[index] = {4000 + index, kind_of(device) == "unified" ? value_not_available : 3ULL << 30};
  }
  return Return::success;
}
Return nvmlDeviceGetProcessUtilization(Device device, ProcessUtilization* into, unsigned* count,
                                       std::uint64_t after) {
  *count = 1;
  return give(device, into, {4000, after + 1, between(device, 0, 100)}, {"mig"});
}

int cuInit(unsigned) { return visible_cards().empty() ? 100 : 0; }
int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(visible_cards().size());
  return 0;
}
int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}
int cuDeviceGetUuid(std::array<std::uint8_t, 16>* uuid, int device) {
  *uuid = {0xAB};
  uuid->back() = static_cast<std::uint8_t>(visible_cards()[device]);
  return 0;
}
}
