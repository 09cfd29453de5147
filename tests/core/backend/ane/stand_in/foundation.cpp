#include <cstdio>
#include <cstdlib>
#include <set>

#include "tests/core/backend/ane/stand_in/objects.h"

namespace wattlab::stand_in {
namespace {

struct Heap {
  std::map<std::uintptr_t, std::unique_ptr<Object>> live;
  std::vector<std::vector<Object*>> pools;
  std::map<std::string, Object> classes;
  std::set<std::string> selectors;
};

Heap& heap() {
  static Heap only;
  return only;
}

Object& allocate(std::string class_name) {
  auto object = std::make_unique<Object>(Object{.class_name = std::move(class_name)});
  const std::uintptr_t address = address_of(*object);
  return *(heap().live[address] = std::move(object));
}

Object& alive(std::uintptr_t address) {
  const auto found = heap().live.find(address);
  require(found != heap().live.end(), "an object is nil or used after its last release");
  return *found->second;
}

void release(Object* released) {
  Object& object = alive(reinterpret_cast<std::uintptr_t>(released));
  if (--object.references > 0) return;
  require(object.stage != Stage::loaded, "a model is unloaded before it is released");
  require(!object.lock, "a surface is unlocked before it is released");
  for (Object* item : object.items) release(item);
  heap().live.erase(address_of(object));
}

std::vector<Object*> objects_at(std::uintptr_t address, std::size_t count) {
  const std::span objects(reinterpret_cast<Object**>(address), count);
  return {objects.begin(), objects.end()};
}

std::uintptr_t dictionary_of(Object&, const Arguments& arguments) {
  const auto values = objects_at(arguments[0], arguments[2]);
  const auto keys = objects_at(arguments[1], arguments[2]);
  std::map<std::string, Object*> entries;
  for (std::size_t i = 0; i < keys.size(); ++i)
    entries[instance(keys[i], "NSString").text] = values[i];
  return address_of(make_dictionary(std::move(entries)));
}

std::uintptr_t look_up(Object& dictionary, const Arguments& arguments) {
  const auto found = dictionary.entries.find(instance(arguments[0], "NSString").text);
  return found == dictionary.entries.end() ? 0 : address_of(*found->second);
}

const Methods& foundation_methods() {
  static const Methods methods{
      {"+NSString stringWithUTF8String:",
       [](Object&, const Arguments& arguments) {
         return address_of(make_string(reinterpret_cast<const char*>(arguments[0])));
       }},
      {"-NSString UTF8String",
       [](Object& self, const Arguments&) {
         return reinterpret_cast<std::uintptr_t>(self.text.c_str());
       }},
      {"+NSNumber numberWithUnsignedLongLong:",
       [](Object&, const Arguments& arguments) { return address_of(make_number(arguments[0])); }},
      {"-NSNumber unsignedLongLongValue",
       [](Object& self, const Arguments&) { return std::uintptr_t{self.number}; }},
      {"+NSNumber numberWithBool:",
       [](Object&, const Arguments& arguments) {
         return address_of(make_number(arguments[0] & 0xFFU));
       }},
      {"+NSData dataWithBytes:length:",
       [](Object&, const Arguments& arguments) {
         Object& data = make("NSData");
         data.data = data.text.assign(reinterpret_cast<const char*>(arguments[0]), arguments[1]);
         return address_of(data);
       }},
      {"+NSData dataWithBytesNoCopy:length:freeWhenDone:",
       [](Object&, const Arguments& arguments) {
         require((arguments[2] & 0xFFU) == 0, "borrowed bytes are not freed by NSData");
         Object& data = make("NSData");
         data.data = {reinterpret_cast<const char*>(arguments[0]), arguments[1]};
         return address_of(data);
       }},
      {"+NSArray arrayWithObjects:count:",
       [](Object&, const Arguments& arguments) {
         return address_of(make("NSArray", objects_at(arguments[0], arguments[1])));
       }},
      {"-NSArray count",
       [](Object& self, const Arguments&) { return std::uintptr_t{self.items.size()}; }},
      {"-NSArray objectAtIndex:",
       [](Object& self, const Arguments& arguments) {
         require(arguments[0] < self.items.size(), "an index is within its array");
         return address_of(*self.items[arguments[0]]);
       }},
      {"+NSDictionary dictionaryWithObjects:forKeys:count:", dictionary_of},
      {"-NSDictionary objectForKey:", look_up},
      {"-NSError description",
       [](Object& self, const Arguments&) { return address_of(make_string(self.text)); }},
  };
  return methods;
}

constexpr std::array surface_keys{"Width",     "Height",      "BytesPerElement", "BytesPerRow",
                                  "AllocSize", "PixelFormat", "IsGlobal"};

Object* constant_string(const char* text) {
  Object& string = allocate("NSString");
  string.text = text;
  return &string;
}

Object& surface_at(const Object* surface) { return instance(surface, "IOSurface"); }

}  // namespace

void require(bool holds, std::string_view rule) {
  if (holds) return;
  fmt::print(stderr, "the Neural Engine stand-in requires that {}\n", rule);
  std::abort();
}

bool told_to_fail(std::string_view step) {
  const char* chosen = std::getenv("STAND_IN_ANE_FAIL");
  return chosen != nullptr && chosen == step;
}

const char* chip() {
  const char* chosen = std::getenv("STAND_IN_ANE_CHIP");
  return chosen != nullptr ? chosen : "Apple M4 Pro";
}

Object& make(std::string class_name, std::vector<Object*> items) {
  require(!heap().pools.empty(), "an autorelease pool is in place");
  for (Object* item : items) ++alive(reinterpret_cast<std::uintptr_t>(item)).references;
  Object& object = allocate(std::move(class_name));
  object.items = std::move(items);
  heap().pools.back().push_back(&object);
  return object;
}

Object& make_string(std::string text) {
  Object& string = make("NSString");
  string.text = std::move(text);
  return string;
}

Object& make_number(std::uint64_t value) {
  Object& number = make("NSNumber");
  number.number = value;
  return number;
}

Object& make_dictionary(std::map<std::string, Object*> entries) {
  std::vector<Object*> values;
  values.reserve(entries.size());
  for (const auto& [key, value] : entries) values.push_back(value);
  Object& dictionary = make("NSDictionary", std::move(values));
  dictionary.entries = std::move(entries);
  return dictionary;
}

Object& instance(std::uintptr_t address, std::string_view class_name) {
  Object& object = alive(address);
  require(object.class_name == class_name,
          fmt::format("an argument is {}, not {}", class_name, object.class_name));
  return object;
}

extern "C" {

Object* kIOSurfaceWidth = constant_string(surface_keys[0]);
Object* kIOSurfaceHeight = constant_string(surface_keys[1]);
Object* kIOSurfaceBytesPerElement = constant_string(surface_keys[2]);
Object* kIOSurfaceBytesPerRow = constant_string(surface_keys[3]);
Object* kIOSurfaceAllocSize = constant_string(surface_keys[4]);
Object* kIOSurfacePixelFormat = constant_string(surface_keys[5]);
Object* kIOSurfaceIsGlobal = constant_string(surface_keys[6]);

/// Objects and pools that have not been released.
std::size_t stand_in_leaks() {
  return heap().live.size() - surface_keys.size() + heap().pools.size();
}

Object* objc_getClass(const char* name) {
  if (told_to_fail(name)) return nullptr;
  return &heap().classes.try_emplace(name, Object{name, true}).first->second;
}

const std::string* sel_registerName(const char* name) {
  return &*heap().selectors.insert(name).first;
}

std::uintptr_t objc_msgSend(Object* receiver, const std::string* selector, std::uintptr_t a,
                            std::uintptr_t b, std::uintptr_t c, std::uintptr_t d, std::uintptr_t e,
                            std::uintptr_t f, std::uintptr_t g) {
  require(receiver != nullptr, "no message is sent to nil");
  if (!receiver->is_class) alive(address_of(*receiver));
  if (*selector == "isKindOfClass:") {
    return receiver->class_name == reinterpret_cast<const Object*>(a)->class_name ? 1 : 0;
  }
  const std::string key =
      fmt::format("{}{} {}", receiver->is_class ? '+' : '-', receiver->class_name, *selector);
  const Methods& methods = key[1] == '_' ? engine_methods() : foundation_methods();
  require(methods.contains(key), fmt::format("{} exists", key));
  return methods.at(key)(*receiver, {a, b, c, d, e, f, g});
}

Object* objc_retain(Object* object) {
  if (object != nullptr) ++alive(address_of(*object)).references;
  return object;
}

void objc_release(Object* object) {
  if (object != nullptr) release(object);
}

void* objc_autoreleasePoolPush() {
  heap().pools.emplace_back();
  return reinterpret_cast<void*>(heap().pools.size());
}

void objc_autoreleasePoolPop(void* token) {
  require(reinterpret_cast<std::uintptr_t>(token) == heap().pools.size(), "pools end in order");
  for (Object* object : heap().pools.back()) release(object);
  heap().pools.pop_back();
}

Object* NSTemporaryDirectory() { return &make_string(fs::temp_directory_path() / ""); }

int sysctlbyname(const char* name, void* value, std::size_t* size, void*, std::size_t) {
  require(std::string_view(name) == "machdep.cpu.brand_string", "the sysctl is the brand string");
  *size = std::snprintf(static_cast<char*>(value), *size, "%s", chip());
  return 0;
}

Object* IOSurfaceCreate(Object* properties) {
  const auto& entries = instance(properties, "NSDictionary").entries;
  const auto number = [&](const char* key) {
    require(entries.contains(key), fmt::format("a surface has {}", key));
    return instance(entries.at(key), "NSNumber").number;
  };
  const std::uint64_t size = number("AllocSize");
  require(size % 128 == 0 && number("Width") == size && number("BytesPerRow") == size &&
              number("Height") == 1 && number("BytesPerElement") == 1 && number("PixelFormat") == 0,
          "a surface is one row of bytes, a multiple of 128 long");
  if (told_to_fail("surface")) return nullptr;
  Object& surface = allocate("IOSurface");
  surface.text.assign(size, '\x7F');
  surface.number = entries.contains("IsGlobal") ? number("IsGlobal") : 0;
  return &surface;
}

int IOSurfaceLock(Object* surface, std::uint32_t options, std::uint32_t*) {
  require(!surface_at(surface).lock, "a surface is locked once");
  if (told_to_fail("lock")) return -1;
  surface->lock = options;
  return 0;
}

int IOSurfaceUnlock(Object* surface, std::uint32_t options, std::uint32_t*) {
  require(surface_at(surface).lock == options, "a surface is unlocked as it was locked");
  surface->lock.reset();
  return 0;
}

void* IOSurfaceGetBaseAddress(Object* surface) {
  require(surface_at(surface).lock.has_value(), "a surface is locked while it is used");
  constexpr std::uint32_t read_only = 1;
  require(!surface->is_output || surface->lock == read_only, "an output is locked read-only");
  return surface->text.data();
}

void CFRelease(Object* object) { release(object); }

}  // extern "C"

}  // namespace wattlab::stand_in
