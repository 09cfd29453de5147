#pragma once

#include "core/record/fields.h"
#include "core/runner/untrusted.h"

/// Any struct that has a list of fields, as a frame's payload.
namespace wattlab::wire {

using Json = nlohmann::json;

std::string to_cbor(const Json& value);
/// Throws if the payload is malformed or past the limits.
Json from_cbor(std::string_view payload, lab::Sender sender);
Failed malformed(std::string_view why, lab::Sender sender);

template <typename T>
std::string encode(const T& value) {
  return to_cbor(lab::Fields::write(value, lab::Medium::frame));
}

template <typename T>
Result<T> decode(std::string_view payload, lab::Sender sender) {
  try {
    T value{};
    lab::Fields::read(from_cbor(payload, sender), value, lab::Medium::frame);
    return value;
  } catch (const std::exception& error) {
    return malformed(error.what(), sender);
  }
}

}  // namespace wattlab::wire
