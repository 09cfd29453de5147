#include <algorithm>
#include <map>

#include "core/language/mlir/parts.h"
#include "core/language/program.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t max_parts = 1000;

/// Where an entry is, and what it is called there.
struct Home {
  Part part;
  std::string name;
};
using Homes = std::map<std::string, Home, std::less<>>;

class MlirProgram final : public SourceProgram {
 public:
  /// Without homes, the source is one part.
  MlirProgram(const ProgramInput& input, Description description, Homes homes = {})
      : source_(input.source),
        description_(std::move(description)),
        homes_(std::move(homes)),
        chosen_(input.entries.empty() ? description_.default_entry : input.entries.front()) {}

  Description describe() override { return description_; }

  Result<std::unique_ptr<Kernel>> compile(Backend& backend,
                                          const CompileRequest& request) override {
    const auto home = homes_.find(request.entry.name);
    if (home == homes_.end()) return backend.compile_mlir(source_, request);
    CompileRequest at_home = request;
    at_home.entry.name = home->second.name;
    return backend.compile_mlir(home->second.part.source_in(source_), at_home);
  }

  Result<std::string> generate_ptx(Backend& backend, const CompileOptions& options) override {
    if (homes_.empty()) return backend.mlir_to_ptx(source_, options.mlir);
    const auto home = homes_.find(chosen_);
    if (home == homes_.end()) {
      return fail(source_.at({}),
                  "the source has several parts; name an entry of the one you want");
    }
    return backend.mlir_to_ptx(home->second.part.source_in(source_), options.mlir);
  }

 private:
  Source source_;
  Description description_;
  Homes homes_;
  std::string chosen_;
};

/// The entries of all parts of a source. A name that an earlier part has gets a number.
struct Catalogue {
  void add(const Source& source, const Part& part, Backend& backend) {
    Result<Description> own = backend.describe_mlir(part.source_in(source));
    if (!own) {
      // Upstream's tests hold parts that are meant to fail.
      if (part.text_in(source).find("expected-error") != std::string_view::npos) return;
      std::ranges::move(own.error().diagnostics, std::back_inserter(errors));
      return;
    }
    all.report.append(std::move(own->report));
    for (Signature& entry : own->entries) {
      const std::string name = entry.name;
      for (int number = 2; homes.contains(entry.name); ++number) {
        entry.name = fmt::format("{}_{}", name, number);
      }
      if (entry.name != name) {
        all.report.diagnostics.push_back(
            {entry.location, Severity::note,
             fmt::format("an earlier part has a '{}' too, so this one is the entry {}", name,
                         entry.name)});
      }
      if (entry.name == "main") all.default_entry = entry.name;
      homes[entry.name] = {part, name};
      all.entries.push_back(std::move(entry));
    }
  }

  Description all;
  Homes homes;
  Diagnostics errors;
};

OpenedProgram open_whole(const ProgramInput& input, Backend& backend) {
  return std::make_unique<MlirProgram>(input, TRY(backend.describe_mlir(input.source)));
}

}  // namespace

OpenedProgram open_mlir(const ProgramInput& input, Backend& backend) {
  const std::vector<Part> parts = find_parts(input.source.text);
  if (parts.size() < 2) return open_whole(input, backend);
  if (parts.size() > max_parts) {
    return fail(input.source.at({parts[max_parts].first_line, 1}),
                "the source has more than {} parts", max_parts);
  }
  Catalogue catalogue;
  for (const Part& part : parts) catalogue.add(input.source, part, backend);
  if (!catalogue.errors.empty() || catalogue.homes.empty()) {
    // The lines may only be ornaments, between things that need each other.
    OpenedProgram whole = open_whole(input, backend);
    if (whole || catalogue.errors.empty()) return whole;
    if (input.entries.empty() || !catalogue.homes.contains(input.entries.front())) {
      return failed(std::move(catalogue.errors));
    }
  }
  for (Diagnostic& elsewhere : catalogue.errors) {
    if (elsewhere.severity == Severity::error) elsewhere.severity = Severity::warning;
  }
  catalogue.all.report.append({std::move(catalogue.errors)});
  return std::make_unique<MlirProgram>(input, std::move(catalogue.all), std::move(catalogue.homes));
}

}  // namespace wattlab::lab
