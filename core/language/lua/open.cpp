#include <set>
#include <tuple>

#include "core/language/lua/preview.h"
#include "core/language/ptx/ptx_program.h"
#include "core/ptx/dsl/device.h"

namespace wattlab::lab {
namespace {

namespace dsl = ptx::dsl;

/// A line that is run many times would repeat its mistake as often.
void drop_repeats(Diagnostics& diagnostics) {
  std::set<std::tuple<std::string, int, std::string>> seen;
  std::erase_if(diagnostics, [&](const Diagnostic& diagnostic) {
    const std::string& message = diagnostic.message;
    const std::string cause = message.substr(0, message.rfind(" (PTX line"));
    return !seen.emplace(diagnostic.location.file, diagnostic.location.position.line, cause).second;
  });
}

void append(Diagnostics& diagnostics, const Diagnostics& more) {
  diagnostics.insert(diagnostics.end(), more.begin(), more.end());
}

class LuaProgram final : public SourceProgram {
 public:
  LuaProgram(const ProgramInput& input, const std::stop_token& stop)
      : path_(input.source.path),
        purpose_(input.purpose),
        script_(input.source, {.params = input.params,
                               .with_tests = input.purpose == Purpose::test,
                               .limits = {.stop = stop}}) {}

  /// Runs the script and checks its PTX.
  Status open() {
    Status status = generate_and_check();
    if (status) return status;
    drop_repeats(status.error().diagnostics);
    append(status.error().diagnostics, notes_);
    return status;
  }

  Description describe() override { return program_->describe(); }

  Result<std::unique_ptr<Kernel>> compile(Backend& backend,
                                          const CompileRequest& request) override {
    return program_->compile(backend, request);
  }

  Result<std::string> generate_ptx(Backend&, const CompileOptions&) override {
    return generated_.text;
  }

  Result<Tensor> pack_stream(const std::string& name) override {
    std::vector<std::byte> bytes = TRY(script_.pack(name));
    // A kernel that asks for nothing still needs an address.
    if (bytes.empty()) bytes.resize(16);
    return Tensor::copy_of(ElementType::u8, {std::ssize(bytes)}, bytes);
  }

  Result<std::vector<TestOutcome>> run_tests(Backend& backend) override {
    std::vector<TestOutcome> outcomes;
    for (const dsl::GeneratedEntry& entry : generated_.entries) {
      if (entry.call) outcomes.push_back(TRY(run_test(backend, entry)));
    }
    return outcomes;
  }

  Preview preview() {
    const Status opened = open();
    Preview preview{.diagnostics = opened ? program_->describe().report.diagnostics
                                          : opened.error().diagnostics,
                    .names = script_.names()};
    for (Diagnostic& diagnostic : preview.diagnostics) {
      if (diagnostic.location.file == path_) continue;
      diagnostic.message =
          fmt::format("{}: {}", to_string(diagnostic.location), diagnostic.message);
      diagnostic.location = {path_};
    }
    if (generated_.text.empty()) return preview;
    for (const dsl::Stream* stream : script_.streams()) {
      const std::string& name = stream->fragment().name;
      preview.streams.push_back(
          {name, stream->size_in_bytes(), stream->fields(), script_.pack(name)});
      for (dsl::StreamField& field : preview.streams.back().fields)
        field.line = own_line({field.line});
    }
    preview.ptx = std::move(generated_.text);
    for (const dsl::Origin& origin : generated_.origins)
      preview.origins.push_back(script_.own_lines(origin));
    return preview;
  }

 private:
  dsl::Line own_line(const dsl::Origin& origin) const {
    const std::vector<int> lines = script_.own_lines(origin);
    return {lines.empty() ? 0 : lines.front()};
  }

  Status generate_and_check() {
    auto generated = script_.generate();
    notes_ = script_.take_notes();
    drop_repeats(notes_);
    generated_ = TRY(std::move(generated));

    LineMap lines{path_};
    for (const dsl::Origin& origin : generated_.origins) {
      lines.origins.push_back(script_.location_of(own_line(origin)).position);
      if (const dsl::Line line = dsl::line_of(origin); !line.is_in(path_)) {
        lines.in_other_files.emplace(lines.origins.size(), script_.location_of(line));
      }
    }
    const auto initialize = [this](LoadedModule& module, std::string_view name,
                                   const LaunchShape& shape) -> Status {
      const dsl::GeneratedEntry* entry = generated_.find_entry(name);
      if (entry == nullptr) return fail("the module has no entry '{}'", name);
      return dsl::Device(generated_, *entry, module).initialize(shape);
    };
    program_ = TRY(PtxProgram::create(
        {{path_ + ".ptx", generated_.text}, std::move(lines), initialize, notes_}, purpose_));
    return {};
  }

  /// Each test has a module of its own, so that none sees what another left in a global.
  Result<TestOutcome> run_test(Backend& backend, const dsl::GeneratedEntry& entry) {
    const Location place = script_.location_of(entry.line);
    auto module = program_->load(backend, {});
    // After a fault a GPU may refuse all work until its runner is replaced.
    if (!module && backend.worn_out()) {
      return TestOutcome{
          entry.name, false, {{place, Severity::error, "not run: an earlier test faulted"}}};
    }
    const std::unique_ptr<LoadedModule> loaded = TRY(std::move(module));
    dsl::Device device(generated_, entry, *loaded);
    const Result<bool> passed = entry.call(device);

    TestOutcome outcome{entry.name, passed.value_or(false)};
    if (!passed) {
      outcome.diagnostics = passed.error().diagnostics;
    } else if (!*passed) {
      outcome.diagnostics = {{place, Severity::error, "the test's call returned false"}};
    }
    append(outcome.diagnostics, script_.take_notes());
    return outcome;
  }

  std::string path_;
  Purpose purpose_;
  dsl::Script script_;
  dsl::Generated generated_;
  Diagnostics notes_;
  std::optional<PtxProgram> program_;
};

}  // namespace

OpenedProgram open_lua(const ProgramInput& input, Backend&) {
  auto program = std::make_unique<LuaProgram>(input, std::stop_token());
  TRY(program->open());
  return program;
}

Preview preview_lua(const Source& source, const Params& params, const std::stop_token& stop) {
  return LuaProgram({source, params, Purpose::run}, stop).preview();
}

}  // namespace wattlab::lab
