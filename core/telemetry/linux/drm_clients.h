#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/telemetry/linux/drm.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {

/// The descriptors that processes hold on graphics cards. Finding them means a walk through all of
/// proc/, so cards share one list, and it is renewed only every few seconds.
class DrmDescriptors {
 public:
  struct Entry {
    int pid = 0;
    fs::path fdinfo;
    /// Such as "renderD128"; empty if unknown.
    std::string node;
  };

  explicit DrmDescriptors(fs::path root) : root_(std::move(root)) {}
  const fs::path& root() const { return root_; }
  std::vector<Entry> list(Instant now);

 private:
  fs::path root_;
  std::mutex mutex_;
  std::optional<Instant> listed_;
  std::vector<Entry> entries_;
};

/// The processes on one card, from the kernel's DRM usage statistics.
class DrmClients : public Sensor {
 public:
  DrmClients(DrmCard card, std::shared_ptr<DrmDescriptors> descriptors)
      : card_(std::move(card)), descriptors_(std::move(descriptors)) {}

  /// Gives the processes and, from their sum, the utilization of the busiest engine.
  void read(Instant now, Sample& sample) override;
  void restart() override { clients_.clear(); }

  /// How much of an engine's time, or cycles, a client has used.
  struct EngineUse {
    double busy = 0;
    double elapsed = 0;
  };
  using Engines = std::map<std::string, EngineUse, std::less<>>;

 private:
  DrmCard card_;
  std::shared_ptr<DrmDescriptors> descriptors_;
  std::map<std::string, Engines> clients_;
};

/// What is read of such a GPU once a second: its processes, and every temperature.
class SlowDrmSensor : public DrmClients {
 public:
  SlowDrmSensor(const DrmCard& card, std::shared_ptr<DrmDescriptors> descriptors);

  void read(Instant now, Sample& sample) override;

 private:
  fs::path device_;
  sysfs::Thermometers thermometers_;
};

/// What the probes of all such cards have in common.
class DrmProbe : public EnergyProbe {
 public:
  DrmProbe(const DrmCard& card, const fs::path& root)
      : info_{.device = card.info}, clients_(card, std::make_shared<DrmDescriptors>(root)) {}

  const ProbeInfo& info() const override { return info_; }
  std::vector<ProcessUse> other_processes() override;

 protected:
  ProbeInfo info_;

 private:
  DrmClients clients_;
};

}  // namespace wattlab::telemetry
