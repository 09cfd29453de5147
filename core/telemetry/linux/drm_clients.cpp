#include "core/telemetry/linux/drm_clients.h"

#include <unistd.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

constexpr Seconds listing_period(5);
constexpr std::size_t max_fdinfo_bytes = 16384;

using Keys = std::map<std::string_view, std::string_view>;
using Shares = std::map<std::string, double>;

void add_descriptors(const fs::path& process, int pid, std::vector<DrmDescriptors::Entry>& into) {
  // A copy of proc/ often has fdinfo/ without the links of fd/.
  if (!sysfs::is_present(process / "fd")) {
    for (const fs::path& file : sysfs::list(process / "fdinfo")) into.push_back({pid, file});
    return;
  }
  for (const fs::path& link : sysfs::list(process / "fd")) {
    std::error_code error;
    const fs::path target = fs::read_symlink(link, error);
    if (!target.native().starts_with("/dev/dri/")) continue;
    into.push_back({pid, process / "fdinfo" / link.filename(), target.filename()});
  }
}

Keys drm_keys(std::string_view text) {
  Keys keys;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (line.starts_with("drm-") && colon != line.npos) {
      keys[line.substr(4, colon - 4)] = trim(line.substr(colon + 1));
    }
  }
  return keys;
}

std::string_view text_of(const Keys& keys, std::string_view key) {
  const auto found = keys.find(key);
  return found == keys.end() ? std::string_view() : found->second;
}

/// xe counts cycles against a total of its own; the others count nanoseconds.
DrmClients::Engines engines_of(const Keys& keys, Instant now) {
  const auto number = [&](std::string_view prefix, std::string_view engine) {
    return sysfs::leading_number(text_of(keys, fmt::format("{}{}", prefix, engine)));
  };
  DrmClients::Engines engines;
  for (const auto& [key, value] : keys) {
    const std::optional<double> busy = sysfs::leading_number(value);
    if (!busy || key.starts_with("engine-capacity-")) continue;
    const std::string_view engine = key.substr(key.find('-') + 1);
    std::optional<double> elapsed;
    if (key.starts_with("engine-")) elapsed = Seconds(now.time_since_epoch()).count() * 1e9;
    if (key.starts_with("cycles-")) elapsed = number("total-cycles-", engine);
    if (!elapsed) continue;
    const double capacity = std::max(1.0, number("engine-capacity-", engine).value_or(1));
    engines[std::string(engine)] = {*busy / capacity, *elapsed};
  }
  return engines;
}

/// The card's own memory, or the host's for a card that has none.
std::optional<std::uint64_t> memory_of(const Keys& keys) {
  for (const bool local : {true, false}) {
    for (const std::string_view prefix : {"resident-", "memory-", "total-"}) {
      std::optional<double> sum;
      for (const auto& [key, value] : keys) {
        if (!key.starts_with(prefix) || key.starts_with("total-cycles-")) continue;
        const std::string_view region = key.substr(prefix.size());
        const std::optional<double> amount = sysfs::leading_number(value);
        if (!amount || local != (region.starts_with("vram") || region.starts_with("local")))
          continue;
        const double unit = value.ends_with("KiB") ? 0x1p10 : (value.ends_with("MiB") ? 0x1p20 : 1);
        sum = sum.value_or(0) + *amount * unit;
      }
      if (sum) return static_cast<std::uint64_t>(std::min(*sum, 0x1p60));
    }
  }
  return std::nullopt;
}

/// A counter may fall back for a while; the kernel asks readers to keep the larger value.
Shares shares_since(const DrmClients::Engines& before, DrmClients::Engines& now) {
  Shares shares;
  for (auto& [name, use] : now) {
    const auto earlier = before.find(name);
    if (earlier == before.end() || use.elapsed <= earlier->second.elapsed) continue;
    use.busy = std::max(use.busy, earlier->second.busy);
    shares[name] = (use.busy - earlier->second.busy) / (use.elapsed - earlier->second.elapsed);
  }
  return shares;
}

std::optional<Percent> busiest(const Shares& shares) {
  if (shares.empty()) return std::nullopt;
  const double most = std::ranges::max_element(shares, {}, &Shares::value_type::second)->second;
  return Percent(std::min(most, 1.0) * 100);
}

}  // namespace

std::vector<DrmDescriptors::Entry> DrmDescriptors::list(Instant now) {
  const std::scoped_lock lock(mutex_);
  if (!listed_ || now - *listed_ > listing_period) {
    listed_ = now;
    entries_.clear();
    for (const fs::path& process : sysfs::list(root_ / "proc")) {
      if (const auto pid = parse_integer<int>(process.filename().native())) {
        add_descriptors(process, *pid, entries_);
      }
    }
  }
  return entries_;
}

void DrmClients::read(Instant now, Sample& sample) {
  if (!card_.may_read(sample)) return restart();
  // Reading another card's fdinfo could wake that card.
  const bool knows_nodes = sysfs::is_present(card_.device / "drm");
  std::map<std::string, Engines> clients;
  std::map<int, std::pair<ProcessUse, Shares>> processes;
  Shares total;
  for (const DrmDescriptors::Entry& entry : descriptors_->list(now)) {
    if (knows_nodes && !sysfs::is_present(card_.device / "drm" / entry.node)) continue;
    const std::string text = sysfs::read_text(entry.fdinfo, max_fdinfo_bytes).value_or("");
    const Keys keys = drm_keys(text);
    const std::string id(text_of(keys, "client-id"));
    if (id.empty() || text_of(keys, "pdev") != card_.info.pci_address || clients.contains(id)) {
      continue;
    }
    auto& [process, shares] = processes[entry.pid];
    clients[id] = engines_of(keys, now);
    for (const auto& [engine, share] : shares_since(clients_[id], clients[id])) {
      shares[engine] += share;
      total[engine] += share;
    }
    if (const auto bytes = memory_of(keys)) {
      process.memory_bytes = process.memory_bytes.value_or(0) + *bytes;
    }
  }
  clients_ = std::move(clients);

  sample.processes.emplace();
  for (const auto& [pid, use] : processes) {
    sample.processes->push_back({pid, sysfs::process_name(descriptors_->root(), pid),
                                 use.first.memory_bytes, busiest(use.second)});
  }
  // The sum leaves out other users' processes, so only a card with nothing better takes it.
  const std::optional<Percent> busy = busiest(total);
  if (busy && card_.driver != "amdgpu") sample.set(Metric::utilization, busy->value);
}

SlowDrmSensor::SlowDrmSensor(const DrmCard& card, std::shared_ptr<DrmDescriptors> descriptors)
    : DrmClients(card, std::move(descriptors)), device_(card.device) {
  thermometers_.add_hwmon(card.hwmon);
}

void SlowDrmSensor::read(Instant now, Sample& sample) {
  DrmClients::read(now, sample);
  if (!sysfs::is_asleep(device_)) sample.temperatures = thermometers_.read();
}

std::vector<ProcessUse> DrmProbe::other_processes() {
  Sample sample;
  clients_.read(Clock::now(), sample);
  std::vector<ProcessUse> others = sample.processes.value_or(std::vector<ProcessUse>());
  std::erase_if(others, [](const ProcessUse& process) { return process.pid == ::getpid(); });
  return others;
}

}  // namespace wattlab::telemetry
