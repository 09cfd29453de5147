#include <unistd.h>

#include <cstdlib>

#include "app/commands/commands.h"
#include "app/terminal.h"
#include "core/base/process.h"
#include "core/base/text.h"

namespace wattlab::app {
namespace {

/// Returns only if `wattlab-gui` could not be started.
ExitCode become_gui(Command words) {
  words.insert(words.begin(), program_folder() / "wattlab-gui");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  ::execv(argv[0], argv.data());
  return report(
      fail(FailureKind::unavailable, "cannot start {}: {}", words[0], last_system_error()).value());
}

bool has_display() {
#ifdef __APPLE__
  return true;
#else
  return std::ranges::any_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"},
                             [](const char* name) {
                               const char* value = std::getenv(name);
                               return value != nullptr && *value != '\0';
                             });
#endif
}

Status require_openable(const std::string& file) {
  if (std::error_code error; !fs::exists(file, error) && !fs::path(file).has_extension()) {
    std::vector<std::string_view> names;
    for (const Subcommand& command : subcommands()) names.emplace_back(command.name);
    return fail("'{}' is neither a command nor a file{}", file, did_you_mean(file, names));
  }
  TRY(lab::load_experiment(file));
  return {};
}

ExitCode open_window(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    if (Status found = require_openable(file); !found) return report(std::move(found.error()));
  }
  if (!has_display()) {
    return report(fail(FailureKind::unavailable,
                       "there is no display. Start Wattlab on a desktop or through `ssh -X`, or "
                       "use its commands: see `wattlab --help`")
                      .value());
  }
  Command words{"--"};
  words.insert(words.end(), files.begin(), files.end());
  return become_gui(words);
}

struct ScreenshotFlags {
  std::string file;
  std::string output;
  std::string size = "1280x800";
  std::string theme;
  std::string show;
  bool json = false;
};

ExitCode take_screenshot(const ScreenshotFlags& flags) {
  Command words{"--screenshot", flags.output, "--size", flags.size,
                "--theme",      flags.theme,  "--show", flags.show};
  if (flags.json) words.emplace_back("--json");
  if (!flags.file.empty()) {
    if (auto found = lab::load_experiment(flags.file); !found) {
      return report(std::move(found.error()), flags.json);
    }
    words.insert(words.end(), {"--", flags.file});
  }
  ::setenv("QT_QPA_PLATFORM", "offscreen", 1);
  return become_gui(words);
}

}  // namespace

Action declare_window(Flags& flags) {
  auto files = std::make_shared<std::vector<std::string>>();
  flags.words("FILE", *files, "Kernels, models or experiments to open");
  return [files] { return open_window(*files); };
}

Action declare_screenshot(Flags& flags) {
  auto chosen = std::make_shared<ScreenshotFlags>();
  flags.option("FILE", "", chosen->file, "A kernel, model or experiment to run first");
  flags.required("-o,--output", chosen->output, "The .png file to write");
  flags.option("--size", "WxH", chosen->size, "The window's size; by default 1280x800");
  flags.option("--theme", "NAME", chosen->theme, "light or dark");
  flags.option("--show", "TAB", chosen->show, "The tab to show, such as Monitor, MIL or Timing");
  flags.flag("--json", chosen->json, "Print the run as JSON");
  return [chosen] { return take_screenshot(*chosen); };
}

}  // namespace wattlab::app
