#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "app/commands/commands.h"
#include "app/terminal.h"
#include "core/base/process.h"
#include "core/base/text.h"
#include "core/base/write_plan.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "core/session/import/import.h"
#include "core/session/store.h"

namespace wattlab::app {
namespace {

/// Returns only if `wattlab-gui` could not be started.
ExitCode become_gui(Command words) {
  words.insert(words.begin(), program_folder() / "wattlab-gui");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  ::execv(argv[0], argv.data());
  if (errno == ENOENT) {
    return report(fail(FailureKind::unavailable,
                       "the window and screenshots need wattlab-gui, which is not in {}. Install "
                       "the bundle, or copy the session to a machine that has it",
                       program_folder().string())
                      .value());
  }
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

/// The files that opening this one reads. Sessions and logs can be large, so the window reads them.
Result<std::vector<fs::path>> find_inputs(const std::string& file) {
  if (session::is_session_path(file) || session::is_log_path(file)) {
    if (::access(file.c_str(), R_OK) == 0) return std::vector<fs::path>{file};
    return fail(Location{file}, "cannot be read: {}", last_system_error());
  }
  return lab::paths_of(lab::list_files({.experiment = TRY(lab::load_experiment(file))}));
}

Status require_openable(const std::string& file) {
  if (std::error_code error; !fs::exists(file, error) && !fs::path(file).has_extension()) {
    std::vector<std::string_view> names;
    for (const Subcommand& command : subcommands()) names.emplace_back(command.name);
    return fail("'{}' is neither a command nor a file{}", file, did_you_mean(file, names));
  }
  TRY(find_inputs(file));
  return {};
}

ExitCode open_window(const std::vector<std::string>& files, const std::string& via,
                     const std::string& sysroot) {
  for (const std::string& file : files) {
    if (Status found = require_openable(file); !found) return report(std::move(found.error()));
  }
  if (!has_display()) {
    return report(fail(FailureKind::unavailable,
                       "there is no display. Start Wattlab on a desktop or through `ssh -X`, or "
                       "use its commands: see `wattlab --help`")
                      .value());
  }
  Command words{"--via", via, "--sysroot", sysroot, "--"};
  words.insert(words.end(), files.begin(), files.end());
  return become_gui(words);
}

struct ScreenshotFlags {
  std::string file;
  std::string output;
  std::string size = "1280x800";
  std::string theme;
  std::string show;
  std::string sysroot;
  bool json = false;
};

Status check_files(const ScreenshotFlags& flags) {
  WritePlan plan = flags.file.empty() ? WritePlan() : WritePlan(TRY(find_inputs(flags.file)));
  return plan.add(flags.output, "-o");
}

ExitCode take_screenshot(const ScreenshotFlags& flags) {
  if (const Status usable = check_files(flags); !usable) return report(usable.error(), flags.json);
  Command words{"--screenshot", flags.output, "--size",   flags.size,  "--theme",
                flags.theme,    "--show",     flags.show, "--sysroot", flags.sysroot};
  if (flags.json) words.emplace_back("--json");
  if (!flags.file.empty()) words.insert(words.end(), {"--", flags.file});
  ::setenv("QT_QPA_PLATFORM", "offscreen", 1);
  return become_gui(words);
}

}  // namespace

Action declare_window(Flags& flags) {
  auto files = std::make_shared<std::vector<std::string>>();
  flags.words("FILE", *files, "Kernels, models, experiments, sessions or logs to open");
  auto via = std::make_shared<std::string>();
  flags.option("--via", "PREFIX", *via, "Connect to another machine too, as in \"ssh HOST\"");
  auto sysroot = std::make_shared<std::string>();
  flags.option("--sysroot", "DIR", *sysroot, "Monitor the sys/ and proc/ under DIR");
  return [files, via, sysroot] { return open_window(*files, *via, *sysroot); };
}

Action declare_screenshot(Flags& flags) {
  auto chosen = std::make_shared<ScreenshotFlags>();
  flags.option("FILE", "", chosen->file,
               "A kernel, model or experiment to run first, or a session to show");
  flags.required("-o,--output", chosen->output, "The .png file to write");
  flags.option("--size", "WxH", chosen->size, "The window's size; by default 1280x800");
  flags.option("--theme", "light|dark", chosen->theme, "The colours; by default light");
  flags.option("--show", "TAB", chosen->show, "The tab to show, such as Monitor, MIL or Timing");
  flags.option("--sysroot", "DIR", chosen->sysroot, "Monitor the sys/ and proc/ under DIR");
  flags.flag("--json", chosen->json, "Print the run as JSON");
  return [chosen] { return take_screenshot(*chosen); };
}

}  // namespace wattlab::app
