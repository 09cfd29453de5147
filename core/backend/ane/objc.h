#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/library.h"

namespace wattlab::ane {

/// Names one library to load in place of all of Apple's.
inline constexpr const char* library_variable = "WATTLAB_ANE_LIBRARY";

/// An Objective-C object or class.
using Id = struct ObjcObject*;
using Selector = const struct ObjcSelector*;

/// The Objective-C runtime and the few Foundation classes needed, loaded at run time. The objects
/// that it makes last until the innermost Pool ends.
class Objc {
 public:
  static Result<Objc> load();

  /// Fails as unavailable if the system has no such class.
  Result<Id> find_class(const char* name) const;

  /// The arguments must have exactly the method's types: on arm64 a variadic call passes them
  /// differently.
  template <typename Return = Id, typename... Arguments>
  Return send(Id receiver, const char* selector, Arguments... arguments) const {
    return send<Return>(receiver, find_selector(selector), arguments...);
  }
  template <typename Return = Id, typename... Arguments>
  Return send(Id receiver, Selector selector, Arguments... arguments) const {
    using Method = Return (*)(Id, Selector, Arguments...);
    return reinterpret_cast<Method>(message_send_)(receiver, selector, arguments...);
  }
  Selector find_selector(const char* name) const { return register_name_(name); }

  Id string(const std::string& text) const;
  Id number(std::uint64_t value) const;
  Id boolean(bool value) const;
  /// Copies the bytes.
  Id data(std::span<const std::byte> bytes) const;
  /// The bytes must outlast the object.
  Id borrowed_data(std::span<const std::byte> bytes) const;
  Id array(const std::vector<Id>& items) const;
  Id dictionary(const std::vector<std::pair<Id, Id>>& entries) const;

  // These read objects whose classes nobody promises. One of another class counts as absent.
  Id member(Id dictionary, const char* key) const;
  std::vector<Id> items_of(Id array) const;
  std::optional<std::uint64_t> integer_of(Id number) const;
  /// Empty if it is absent.
  std::string text_of(Id string) const;
  std::string temporary_folder() const { return text_of(temporary_directory_()); }
  /// The sysctl `machdep.cpu.brand_string`.
  std::string processor_brand() const;

  /// An autorelease pool.
  class Pool {
   public:
    explicit Pool(const Objc& objc) : pop_(objc.pool_pop_), token_(objc.pool_push_()) {}
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool() { pop_(token_); }

   private:
    void (*pop_)(void*);
    void* token_;
  };

  /// Keeps an object beyond its pool.
  using Retained = std::unique_ptr<ObjcObject, void (*)(Id)>;
  Retained retain(Id object) const { return {retain_(object), release_}; }

 private:
  bool is_a(Id object, const char* class_name) const;

  Library runtime_;
  Library foundation_;
  Id (*get_class_)(const char*) = nullptr;
  Selector (*register_name_)(const char*) = nullptr;
  void (*message_send_)() = nullptr;
  Id (*retain_)(Id) = nullptr;
  void (*release_)(Id) = nullptr;
  void* (*pool_push_)() = nullptr;
  void (*pool_pop_)(void*) = nullptr;
  Id (*temporary_directory_)() = nullptr;
  int (*sysctl_)(const char*, void*, std::size_t*, void*, std::size_t) = nullptr;
};

}  // namespace wattlab::ane
