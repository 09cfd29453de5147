#include "core/runner/untrusted.h"

#include "core/runner/cbor.h"

namespace wattlab {
namespace {

void require(bool holds, const char* complaint) {
  if (!holds) throw std::invalid_argument(complaint);
}

/// The length of the valid UTF-8 character that `text` begins with, or 0.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xF0 ? 4 : (lead >= 0xE0 ? 3 : 2);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  char32_t code = lead & (0xFFU >> (length + 1));
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3F);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  return code < least[length] || code > 0x10FFFF || (code >> 11) == 0x1B ? 0 : length;
}

/// Takes a CBOR item's head, and gives its count, length or value.
std::uint64_t take_head(std::string_view& bytes) {
  const unsigned small = static_cast<unsigned char>(bytes.front()) & 0x1F;
  require(small < 28, "an item has no length");
  const std::size_t width = small < 24 ? 0 : std::size_t{1} << (small - 24);
  require(bytes.size() > width, "it ends early");
  std::uint64_t value = small < 24 ? small : 0;
  for (const char byte : bytes.substr(1, width))
    value = value << 8 | static_cast<unsigned char>(byte);
  bytes.remove_prefix(1 + width);
  return value;
}

/// The parser recurses and builds all that it is given, so sizes are checked before it starts.
void check_outline(std::string_view bytes) {
  enum Major { binary = 2, text, array, map, tag };
  std::vector<std::uint64_t> items_left{1};
  for (std::size_t items = 0; !items_left.empty();) {
    if (items_left.back()-- == 0) {
      items_left.pop_back();
      continue;
    }
    require(!bytes.empty(), "it ends early");
    require(++items <= lab::max_wire_items, "it has too many items");
    const int major = static_cast<unsigned char>(bytes.front()) >> 5;
    const std::uint64_t count = take_head(bytes);
    require(major != tag, "it has a tag");
    if (major < binary || major > map) continue;
    require(count <= bytes.size(), "it ends early");
    if (major <= text) {
      bytes.remove_prefix(count);
    } else {
      require(items_left.size() <= lab::max_wire_depth, "it nests too deeply");
      items_left.push_back(major == map ? 2 * count : count);
    }
  }
}

void make_plain(wire::Json& value, std::string_view key) {
  if (value.is_string()) {
    constexpr std::size_t max_message_bytes = 1 << 20;
    const bool is_code = key == "text" || key == "ptx" || key == "printed";
    const std::size_t limit = key == "message" ? max_message_bytes : lab::max_wire_name_bytes;
    auto& text = value.get_ref<std::string&>();
    text = lab::plain_text(std::string_view(text).substr(0, is_code ? text.size() : limit));
  } else if (value.is_structured()) {
    for (auto item = value.begin(); item != value.end(); ++item) {
      make_plain(*item, value.is_object() ? std::string_view(item.key()) : key);
    }
  }
}

}  // namespace

std::string lab::plain_text(std::string_view text, char keep) {
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    std::size_t length = character_length(text);
    if (text.starts_with("\x1b[")) {
      // Colours and cursor movements go whole. Of other sequences, the harmless rest is left.
      length = std::min(text.find_first_not_of("0123456789;:?", 2), text.size() - 1);
      const auto last = static_cast<unsigned char>(text[length]);
      if (last >= '@' && last <= '~') ++length;
    } else if (length == 0) {
      plain += "\uFFFD";
      length = 1;
    } else {
      const bool is_control = lead < ' ' || lead == 0x7F ||
                              (lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0);
      if (!is_control || lead == '\n' || lead == '\t' || text.front() == keep) {
        plain += text.substr(0, length);
      }
    }
    text.remove_prefix(length);
  }
  return plain;
}

std::string wire::to_cbor(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

wire::Json wire::from_cbor(std::string_view payload, lab::Sender sender) {
  check_outline(payload);
  Json value = Json::from_cbor(payload.begin(), payload.end());
  if (sender == lab::Sender::other_machine) make_plain(value, {});
  return value;
}

Failed wire::malformed(std::string_view why, lab::Sender sender) {
  return fail(FailureKind::unavailable, "{} is malformed: {}",
              sender == lab::Sender::runner ? "a runner's frame" : "the other machine's answer",
              lab::plain_text(why.substr(0, lab::max_wire_name_bytes)));
}

}  // namespace wattlab
