// macOS gives a thread 512 KiB of stack, and std::thread cannot ask for more. Our limits on
// nesting, and LLVM, count on the 8 MiB of Linux. A program's own calls bind to this definition.

#include <dlfcn.h>
#include <pthread.h>

#include <cstddef>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*work)(void*), void* argument) {
  static const auto create =
      reinterpret_cast<decltype(&pthread_create)>(::dlsym(RTLD_NEXT, "pthread_create"));
  if (attributes != nullptr) return create(thread, attributes, work, argument);

  constexpr std::size_t stack_bytes = std::size_t{8} << 20;
  pthread_attr_t roomy;
  pthread_attr_init(&roomy);
  pthread_attr_setstacksize(&roomy, stack_bytes);
  const int error = create(thread, &roomy, work, argument);
  pthread_attr_destroy(&roomy);
  return error;
}
