#include <cstdio>

#include "app/commands/commands.h"

/// Reads its command line as `wattlab` does, and prints the command's name in place of running it.
int main(int argc, char** argv) {
  const auto invocation = wattlab::app::read_command_line(argc, argv);
  if (!invocation) return static_cast<int>(invocation.error());
  std::puts(invocation->name.c_str());
  return 0;
}
