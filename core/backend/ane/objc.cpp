#include "core/backend/ane/objc.h"

#include <array>

namespace wattlab::ane {

Result<Objc> Objc::load() {
  Objc objc;
  objc.runtime_ = TRY(Library::open(library_variable, {"/usr/lib/libobjc.A.dylib"}));
  objc.foundation_ = TRY(Library::open(
      library_variable, {"/System/Library/Frameworks/Foundation.framework/Foundation"}));
  TRY(objc.runtime_.bind(objc.get_class_, "objc_getClass"));
  TRY(objc.runtime_.bind(objc.register_name_, "sel_registerName"));
  TRY(objc.runtime_.bind(objc.message_send_, "objc_msgSend"));
  TRY(objc.runtime_.bind(objc.retain_, "objc_retain"));
  TRY(objc.runtime_.bind(objc.release_, "objc_release"));
  TRY(objc.runtime_.bind(objc.pool_push_, "objc_autoreleasePoolPush"));
  TRY(objc.runtime_.bind(objc.pool_pop_, "objc_autoreleasePoolPop"));
  TRY(objc.foundation_.bind(objc.temporary_directory_, "NSTemporaryDirectory"));
  // Found in libSystem, which every framework links.
  TRY(objc.foundation_.bind(objc.sysctl_, "sysctlbyname"));
  return objc;
}

Result<Id> Objc::find_class(const char* name) const {
  if (Id found = get_class_(name)) return found;
  return fail(FailureKind::unavailable,
              "this macOS has no class {}; Apple may have changed its private interface", name);
}

Id Objc::string(const std::string& text) const {
  return send(get_class_("NSString"), "stringWithUTF8String:", text.c_str());
}

Id Objc::number(std::uint64_t value) const {
  return send(get_class_("NSNumber"), "numberWithUnsignedLongLong:", value);
}

Id Objc::boolean(bool value) const {
  return send(get_class_("NSNumber"), "numberWithBool:", value);
}

Id Objc::data(std::span<const std::byte> bytes) const {
  return send(get_class_("NSData"), "dataWithBytes:length:", bytes.data(), bytes.size());
}

Id Objc::borrowed_data(std::span<const std::byte> bytes) const {
  return send(get_class_("NSData"), "dataWithBytesNoCopy:length:freeWhenDone:", bytes.data(),
              bytes.size(), false);
}

Id Objc::array(const std::vector<Id>& items) const {
  return send(get_class_("NSArray"), "arrayWithObjects:count:", items.data(), items.size());
}

Id Objc::dictionary(const std::vector<std::pair<Id, Id>>& entries) const {
  std::vector<Id> keys;
  std::vector<Id> values;
  for (const auto& [key, value] : entries) {
    keys.push_back(key);
    values.push_back(value);
  }
  return send(get_class_("NSDictionary"), "dictionaryWithObjects:forKeys:count:", values.data(),
              keys.data(), entries.size());
}

bool Objc::is_a(Id object, const char* class_name) const {
  return object != nullptr && send<bool>(object, "isKindOfClass:", get_class_(class_name));
}

Id Objc::member(Id dictionary, const char* key) const {
  return is_a(dictionary, "NSDictionary") ? send(dictionary, "objectForKey:", string(key))
                                          : nullptr;
}

std::vector<Id> Objc::items_of(Id array) const {
  std::vector<Id> items(is_a(array, "NSArray") ? send<std::size_t>(array, "count") : 0);
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = send(array, "objectAtIndex:", i);
  return items;
}

std::optional<std::uint64_t> Objc::integer_of(Id number) const {
  if (!is_a(number, "NSNumber")) return std::nullopt;
  return send<std::uint64_t>(number, "unsignedLongLongValue");
}

std::string Objc::text_of(Id string) const {
  const char* text = is_a(string, "NSString") ? send<const char*>(string, "UTF8String") : nullptr;
  return text != nullptr ? text : "";
}

std::string Objc::processor_brand() const {
  std::array<char, 256> brand{};
  std::size_t size = brand.size() - 1;
  return sysctl_("machdep.cpu.brand_string", brand.data(), &size, nullptr, 0) == 0 ? brand.data()
                                                                                   : "";
}

}  // namespace wattlab::ane
