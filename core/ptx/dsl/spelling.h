#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/ptx/dsl/operand.h"
#include "core/tensor/element.h"

namespace wattlab::ptx::dsl {

bool is_identifier(std::string_view text);

/// The type that declares a value of `type`: formats such as bf16 live in untyped registers.
Type storage_type(Type type);
/// How the host holds a value of `type`, if it can.
std::optional<ElementType> element_type(Type type);
/// Converts as a stream, an initialiser or an argument does. Refuses a number that does not fit.
void store_as(Type type, std::byte* to, Number number);

/// A constant as an operand of `type`, which may be `none`. A float is written as its bits.
std::string spell_number(Number number, Type type);

/// Follows deferred values to the end. Refuses one that is unset.
const Operand& settled(const Operand& operand);
std::optional<Number> number_in(const Operand& operand);

using SpellText = std::function<std::string(const std::string&)>;
std::string spell(const Operand& operand, Type type, const SpellText& spell_text);

}  // namespace wattlab::ptx::dsl
