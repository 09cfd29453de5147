#pragma once

#include <cstdint>

#include "core/abi/request.h"

/// The requests of NVIDIA's kernel driver, laid out as in its open source.
namespace wattlab::telemetry::nvidia {

enum class Handle : std::uint32_t {};

enum class ObjectClass : std::uint32_t {
  client = 0x41,
  device = 0x80,
  subdevice = 0x2080,
  shared_data = 0xDE,
};

inline auto enum_names(ObjectClass /*unused*/) {
  return std::to_array<abi::EnumName<ObjectClass>>({{ObjectClass::client, "client"},
                                                    {ObjectClass::device, "device"},
                                                    {ObjectClass::subdevice, "subdevice"},
                                                    {ObjectClass::shared_data, "shared data"}});
}

enum class ControlCommand : std::uint32_t { id_info = 0x205, uuid = 0x275, name = 0x20800110 };

inline auto enum_names(ControlCommand /*unused*/) {
  return std::to_array<abi::EnumName<ControlCommand>>({{ControlCommand::id_info, "get id info"},
                                                       {ControlCommand::uuid, "get UUID"},
                                                       {ControlCommand::name, "get name"}});
}

enum class DriverStatus : std::uint32_t {
  ok = 0,
  gpu_is_lost = 0x0F,
  no_permission = 0x1B,
  invalid_argument = 0x1F,
  invalid_class = 0x22,
  not_supported = 0x56,
};

inline auto enum_names(DriverStatus /*unused*/) {
  return std::to_array<abi::EnumName<DriverStatus>>(
      {{DriverStatus::ok, "ok"},
       {DriverStatus::gpu_is_lost, "the GPU is lost"},
       {DriverStatus::no_permission, "no permission"},
       {DriverStatus::invalid_argument, "invalid argument"},
       {DriverStatus::invalid_class, "invalid class"},
       {DriverStatus::not_supported, "not supported"}});
}

struct Version : abi::Record<Version, 72> {
  static constexpr std::string_view name = "version";
  static constexpr std::uint32_t query = '2';
  static constexpr Field<std::uint32_t, 0> command{"command"};
  static constexpr Field<abi::Text<64>, 8> number{"number"};
  static constexpr std::tuple fields{command, number};
};

struct PciAddress : abi::Record<PciAddress, 12> {
  static constexpr std::string_view name = "PCI address";
  static constexpr Field<std::uint32_t, 0> domain{"domain"};
  static constexpr Field<std::uint8_t, 4> bus{"bus"};
  static constexpr Field<std::uint8_t, 5> slot{"slot"};
  static constexpr Field<std::uint8_t, 6> function{"function"};
  static constexpr std::tuple fields{domain, bus, slot, function};
};

struct GpuEntry : abi::Record<GpuEntry, 72> {
  static constexpr std::string_view name = "card";
  static constexpr Field<std::uint8_t, 0> valid{"valid"};
  static constexpr Field<PciAddress, 4> address{"address"};
  static constexpr Field<std::uint32_t, 16> gpu_id{"gpu id"};
  static constexpr Field<std::uint32_t, 56> node{"minor number"};
  static constexpr std::tuple fields{valid, address, gpu_id, node};
};
using GpuList = std::array<GpuEntry, 32>;

struct Allocation : abi::Record<Allocation, 32> {
  static constexpr std::string_view name = "allocation";
  static constexpr Field<Handle, 0> client{"client"};
  static constexpr Field<Handle, 4> parent{"parent"};
  static constexpr Field<Handle, 8> object{"object"};
  static constexpr Field<ObjectClass, 12> kind{"class"};
  static constexpr Field<abi::Address, 16> parameters{"parameters"};
  static constexpr Field<DriverStatus, 28> status{"status"};
  static constexpr std::tuple fields{client, parent, object, kind, status};
};

struct Control : abi::Record<Control, 32> {
  static constexpr std::string_view name = "control";
  static constexpr Field<Handle, 0> client{"client"};
  static constexpr Field<Handle, 4> object{"object"};
  static constexpr Field<ControlCommand, 8> command{"command"};
  static constexpr Field<abi::Address, 16> parameters{"parameters"};
  static constexpr Field<std::uint32_t, 24> size{"size"};
  static constexpr Field<DriverStatus, 28> status{"status"};
  static constexpr std::tuple fields{client, object, command, size, status};
};

struct Mapping : abi::Record<Mapping, 56> {
  static constexpr std::string_view name = "mapping";
  static constexpr std::uint8_t read_only = 1;
  static constexpr Field<Handle, 0> client{"client"};
  static constexpr Field<Handle, 4> device{"device"};
  static constexpr Field<Handle, 8> memory{"memory"};
  static constexpr Field<std::uint64_t, 24> length{"length"};
  static constexpr Field<DriverStatus, 40> status{"status"};
  static constexpr Bits<std::uint8_t, 44 * 8, 2> access{"access"};
  static constexpr Field<std::int32_t, 48> descriptor{"descriptor"};
  static constexpr std::tuple fields{client, device, memory, length, status, access};
};

struct IdInfo : abi::Record<IdInfo, 32> {
  static constexpr ControlCommand command = ControlCommand::id_info;
  static constexpr Field<std::uint32_t, 0> gpu_id{"gpu id"};
  static constexpr Field<std::uint32_t, 8> instance{"device instance"};
};

struct UuidInfo : abi::Record<UuidInfo, 268> {
  static constexpr ControlCommand command = ControlCommand::uuid;
  static constexpr Field<std::uint32_t, 0> gpu_id{"gpu id"};
  static constexpr Field<abi::Text<256>, 8> uuid{"UUID"};
};

struct NameInfo : abi::Record<NameInfo, 132> {
  static constexpr ControlCommand command = ControlCommand::name;
  static constexpr Field<abi::Text<128>, 4> model{"name"};
};

struct DeviceParameters : abi::Record<DeviceParameters, 56> {
  static constexpr Field<std::uint32_t, 0> instance{"device instance"};
  static constexpr Field<Handle, 4> client{"client"};
};

/// What the driver is to keep up to date in the shared page.
struct Polling : abi::Record<Polling, 8> {
  static constexpr Bits<bool, 0, 1> clocks{"clocks"};
  static constexpr Bits<bool, 1, 1> performance{"performance"};
  static constexpr Bits<bool, 3, 1> power{"power"};
  static constexpr Bits<bool, 4, 1> thermal{"thermal"};
};

namespace requests {
inline constexpr abi::ReadWriteRequest<'F', 200, GpuList> list_gpus{"list cards"};
inline constexpr abi::ReadWriteRequest<'F', 201, std::int32_t> register_control{"register"};
inline constexpr abi::ReadWriteRequest<'F', 210, Version> version{"version"};
inline constexpr abi::ReadWriteRequest<'F', 0x2A, Control> control{"control"};
inline constexpr abi::ReadWriteRequest<'F', 0x2B, Allocation> allocate{"allocate"};
inline constexpr abi::ReadWriteRequest<'F', 0x4E, Mapping> map{"map"};
}  // namespace requests

}  // namespace wattlab::telemetry::nvidia
