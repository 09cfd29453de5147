#include "ui/mil/package_saver.h"

#include "core/experiment/substitution.h"
#include "core/mil/analysis/check.h"
#include "core/mil/read.h"
#include "core/mil/write.h"
#include "ui/mil/errand.h"
#include "ui/workbench/kernel_panel.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {
namespace {

Status save(const Source& source, const lab::Params& params, const fs::path& package) {
  const lab::Substitution filled = TRY(lab::Substitution::apply(source, params));
  const mil::Program program = TRY(mil::read_model(filled.source()));
  Diagnostics found = mil::check_program(program, Severity::error);
  if (has_errors(found)) return failed(std::move(found));
  return mil::save_package(program, source.path, package);
}

}  // namespace

void save_as_package(KernelPanel& panel, const fs::path& package, std::function<void()> open) {
  NoticeBar& notice = *panel.notice();
  Source source = panel.source();
  // With no text, the stored model would be read in place of what the user has just cleared.
  if (source.text.empty() && panel.source_modified()) source.text = "\n";
  notice.tell("Saving " + file_name(package) + "…", Tone::accent);
  start_errand(
      notice,
      [source = std::move(source), params = panel.chosen().params, package] {
        return save(source, params, package);
      },
      [&notice, package, open = std::move(open)](const Status& saved) {
        if (!saved) {
          return notice.tell(
              file_name(package) + " was not saved: " + to_qt(saved.error().message()), Tone::bad);
        }
        notice.tell("Saved " + to_qt(package.string()), Tone::good,
                    {{"Open it", open}, {"Dismiss", [] {}}});
      });
}

}  // namespace wattlab::ui
