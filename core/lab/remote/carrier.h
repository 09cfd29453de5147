#pragma once

#include "core/base/spawn.h"
#include "core/lab/remote/route.h"

namespace wattlab::lab {

/// The local process that carries a link, such as ssh. Unlike a Child it either shares this
/// process's terminal or has none, so that a prompt cannot stop it, and it gets time to clean up.
class Carrier {
 public:
  static Result<Carrier> start(const Route& route);
  Carrier(Carrier&& other) noexcept;
  Carrier& operator=(Carrier&&) = delete;
  ~Carrier();

  /// Closes the streams, and ends the process if it has not ended by itself after `grace`.
  Exit finish(Seconds grace);

  Descriptor input;
  Descriptor output;
  Descriptor errors;

 private:
  Carrier() = default;
  bool ends_within(Seconds limit) const;

  int id_ = 0;
  bool leads_a_group_ = false;
  Exit exit_;
};

using wattlab::survive_broken_pipes;

}  // namespace wattlab::lab
