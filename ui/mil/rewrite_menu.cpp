#include "ui/mil/rewrite_menu.h"

#include "core/base/text.h"
#include "core/lab/lab.h"
#include "core/lab/rewrite_check.h"
#include "ui/workbench/kernel_panel.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {

struct RewriteMenu::Checked {
  mil::Rewritten rewritten;
  lab::RewriteCheck check;
};

RewriteMenu::RewriteMenu(KernelPanel& panel, SlowWork& progress)
    : QMenu("Rewrite", &panel), panel_(panel), progress_(progress) {
  setObjectName("rewrite");
  menuAction()->setToolTip("Replace the ops that trouble the Neural Engine, and check the result");
  show_document(nullptr);
}

void RewriteMenu::show_document(DocumentPointer document) {
  document_ = std::move(document);
  std::map<const mil::Cure*, std::size_t> counts;
  for (const NodeFace& face : document_ ? document_->faces : std::span<const NodeFace>()) {
    if (face.cure != nullptr) ++counts[face.cure];
  }
  clear();
  for (const auto& [cure, count] : counts) {
    addAction(
        to_qt(fmt::format("Rewrite {} ({})", cure->offer, counted(count, "op"))), this,
        [this, wanted = cure] {
          start([wanted](const mil::Cure& each, const mil::Operation&) { return &each == wanted; });
        });
  }
  if (counts.size() > 1) {
    addAction("Rewrite all of these", this,
              [this] { start([](const mil::Cure&, const mil::Operation&) { return true; }); });
  }
  menuAction()->setVisible(!counts.empty());
}

void RewriteMenu::rewrite_node(mil::NodeId node) {
  start([position = document_->graph.nodes[node].position](const mil::Cure&,
                                                           const mil::Operation& operation) {
    return operation.position == position;
  });
}

void RewriteMenu::start(mil::WantedCures wanted) {
  const std::string_view text = panel_.editor()->code();
  if (text != document_->program.source.text) {
    return panel_.notice()->tell(
        text.find("${") != text.npos
            ? "A text with ${…} in it cannot be rewritten here. `wattlab rewrite` fills them in."
            : "The graph is not that of the text. Correct the text, and try again.",
        Tone::warning);
  }
  progress_.start(
      "Checking the rewritten model against the old one…",
      [document = document_, wanted = std::move(wanted), job = panel_.make_job(lab::Task::run),
       lab = panel_.workspace().lab()](const Watch& watch) -> Result<Checked> {
        Checked checked{mil::rewrite(document->program, document->function, wanted)};
        const auto run = [&](const lab::Job& each) { return lab->run(each, {}, watch.stop); };
        checked.check = TRY(lab::check_rewrite(run, job, checked.rewritten.text));
        return checked;
      },
      [this, document = document_](const Result<Checked>& checked) {
        finish(document->program.source.text, checked);
      });
}

void RewriteMenu::finish(const std::string& old_text, const Result<Checked>& checked) {
  NoticeBar& notice = *panel_.notice();
  if (!checked) {
    return notice.tell("Nothing was rewritten: " + to_qt(checked.error().message()), Tone::bad);
  }
  const QString verdict = to_qt(to_string(checked->check));
  const auto apply = [&panel = panel_, old_text, rewritten = checked->rewritten,
                      verdict](Tone colour) {
    if (panel.editor()->code() != old_text) {
      return panel.notice()->tell("Nothing was rewritten, since the text has changed meanwhile.",
                                  Tone::warning);
    }
    panel.editor()->edit_to(rewritten.text);
    panel.notice()->tell(
        to_qt(fmt::format("Rewrote {}. ", counted(rewritten.count, "op"))) + verdict, colour);
  };
  if (checked->check.agrees) return apply(Tone::good);
  notice.tell(verdict, Tone::bad,
              {{"Rewrite anyway", [apply] { apply(Tone::warning); }}, {"Keep the old one", [] {}}});
}

}  // namespace wattlab::ui
