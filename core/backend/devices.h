#pragma once

#include <vector>

#include "core/backend/backend.h"
#include "core/record/language.h"

namespace wattlab::lab {

/// The device that runs every language, and alone can sanitize and profile.
inline constexpr const char* cpu_device = "cpu";
/// The id of the backend that only reads sources.
inline constexpr std::string_view no_device = "none";

/// What all devices of one backend have in common.
struct DeviceKind {
  std::string_view name;
  /// As the monitor names it.
  std::string_view vendor;
  /// Whether there can be several, with ids such as "cuda:0".
  bool numbered = false;
  /// What it is the default device for.
  std::vector<Form> native;
  std::vector<Form> others;
  /// The type of its peak arithmetic.
  std::string_view arithmetic = "f32";
  /// It can give wrong data with no error, so each answer is compared with the CPU's.
  bool needs_second_opinion = false;
  std::vector<ComputeDevice> (*find)() = nullptr;
  /// Null for `cpu`, which only `wattlab-jit` has.
  Result<std::unique_ptr<Backend>> (*open)(std::string_view id) = nullptr;
};

/// Null for an unknown device. The id may name a host.
const DeviceKind* device_kind(std::string_view device);
bool is_cpu(std::string_view device);
/// Whether the device takes that form as it is.
bool is_native(std::string_view device, Form form);

/// Every device, and for each kind that has none an entry with the reason. It loads drivers, so
/// keep it off the UI thread.
std::vector<ComputeDevice> find_devices();

/// In the window, a device of another machine has an id such as "node7/cuda:0".
inline bool is_remote(std::string_view device) { return device.find('/') != device.npos; }
/// Empty for a device of this machine.
std::string_view host_of(std::string_view device);
std::string_view without_host(std::string_view device);
std::string with_host(std::string_view host, std::string_view device);

std::vector<Language> languages_of(std::string_view device);
bool can_run(std::string_view device, Language language);

/// An accelerator that takes the language as it is, if one is present, and otherwise `cpu`.
std::string best_device(Language language);
/// The same choice among the devices of another machine.
std::string best_device(Language language, std::span<const ComputeDevice> devices);
/// The device's proper id, such as "cuda:0" for "CUDA".
Result<std::string> parse_device(std::string_view text);

/// Opens any backend but `cpu`.
Result<std::unique_ptr<Backend>> open_backend(std::string_view device);

}  // namespace wattlab::lab
