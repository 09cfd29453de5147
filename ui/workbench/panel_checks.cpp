// The check that follows each pause in typing, and the diagnostics that are shown.

#include "ui/workbench/arguments_view.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/kernel_panel.h"
#include "ui/workbench/run_summary.h"

namespace wattlab::ui {
namespace {

/// A check gives the resources of every entry, under keys such as "naive.registers".
std::vector<Fact> facts_of_entry(const std::vector<Fact>& facts, const std::string& entry) {
  std::vector<Fact> own;
  for (Fact fact : facts) {
    if (!fact.key.starts_with(entry + '.')) continue;
    fact.label = fact.label.substr(0, fact.label.rfind(" of " + entry));
    own.push_back(std::move(fact));
  }
  return own.empty() ? facts : own;
}

}  // namespace

void KernelPanel::check() {
  // Cancelling would cost the warm runner, so a check in flight is left to finish.
  if (checks_.busy() || checked_revision_ == revision_ || chosen().source.empty()) return;
  checked_revision_ = revision_;
  if (info_of(chosen().language).is_unconfined) {
    const Diagnostic note{{chosen().source},
                          Severity::note,
                          "this file is a program, so it is checked only when it is run"};
    // Like any check, it answers later.
    return QTimer::singleShot(0, this, [this, note] { show_check({.report = {{note}}}); });
  }
  checks_.start(make_job(lab::Task::check));
}

void KernelPanel::show_check(const lab::Run& answer) {
  if (checked_revision_ != revision_) {
    if (!typing_pause_.isActive()) check();
    return;
  }
  const auto& listings = answer.report.listings;
  const auto model_text = std::ranges::find(listings, "MIL", &Listing::title);
  if (model_text != listings.end() && editor_->length() == 0 && !source_modified()) {
    editor_->set_code(model_text->text);
  }
  follow_signature(answer);
  summary_->show_checked_facts(facts_of_entry(answer.report.facts, chosen().entry));
  from_check_ = {revision_, answer.report.diagnostics};
  show_diagnostics();
  emit checked(answer);
}

void KernelPanel::learn_from(const lab::Run& run) {
  follow_signature(run);
  if (run.status != lab::RunStatus::error || run.configurations.empty()) return;
  // Constants that have no value then get a field each.
  lab::Params params = chosen().params;
  params.insert(run.configurations.front().begin(), run.configurations.front().end());
  if (params != chosen().params) set_params(params);
}

void KernelPanel::follow_signature(const lab::Run& check) {
  const bool is_an_edit = follower_.entry() && !experiment().path.empty();
  const std::string before = is_an_edit ? lab::format_experiment(chosen(), {}) : "";
  const bool had_a_block = !chosen().block.empty();
  if (!follower_.follow(document_->chosen(),
                        {check.entries, check.default_entry, {}, check.variables}))
    return;
  document_->fold_chosen();
  const bool guessed_the_launch = !had_a_block && !chosen().block.empty();
  if (guessed_the_launch) {
    arguments_->reload(follower_.declarations());
  } else {
    arguments_->show_declarations(follower_.declarations());
  }
  if (is_an_edit && before != lab::format_experiment(chosen(), {})) {
    document_->note_followed_edit();
  }
}

bool KernelPanel::is_in_editor(const Location& location) const {
  // A compiled model's text is a file inside its folder.
  return location.position.line > 0 && (location.file == chosen().source ||
                                        fs::path(location.file).parent_path() == chosen().source);
}

void KernelPanel::show_diagnostics() {
  const bool ran_this = from_run_.revision == revision_;
  Diagnostics diagnostics = ran_this ? from_run_.all : Diagnostics();
  if (from_check_.revision == revision_) {
    // A run has the last word on errors, but warns only of its own device.
    const auto is_news = [&](const Diagnostic& found) {
      if (ran_this && info_of(chosen().language).is_unconfined) return false;
      return !ran_this ||
             (found.severity != Severity::error && std::ranges::count(from_run_.all, found) == 0);
    };
    std::ranges::copy_if(from_check_.all, std::back_inserter(diagnostics), is_news);
  }
  Diagnostics own;
  std::ranges::copy_if(diagnostics, std::back_inserter(own),
                       [this](const Diagnostic& d) { return is_in_editor(d.location); });
  editor_->set_diagnostics(own);
  summary_->show_diagnostics(diagnostics);
}

}  // namespace wattlab::ui
