#include "core/backend/cuda/assembler.h"

#include <algorithm>

#include "core/backend/cuda/resources.h"
#include "core/backend/cuda/toolkit.h"
#include "core/base/process.h"
#include "core/base/temporary.h"

namespace wattlab::cuda {
namespace {

/// Past this ptxas takes many seconds.
constexpr std::size_t max_assembled_bytes = std::size_t{2} << 20;
/// Current toolkits build for nothing older.
constexpr int oldest_architecture = 75;
constexpr int usual_block_threads = 256;

int architecture_for(const ptx::Module& module, const AssemblyRequest& request) {
  return request.architecture != 0 ? request.architecture
                                   : std::max(module.architecture, oldest_architecture);
}

std::string target_of(const ptx::Module& module, const AssemblyRequest& request) {
  std::string plain = fmt::format("sm_{}", architecture_for(module, request));
  for (const std::string_view word : module.target) {
    if (word.starts_with(plain)) return std::string(word);
  }
  return plain;
}

int block_threads(const ptx::Function& entry, const AssemblyRequest& request) {
  if (request.shape) return static_cast<int>(request.shape->block.volume());
  const ptx::Tuning* bound = entry.tuning("reqntid");
  if (bound == nullptr) bound = entry.tuning("maxntid");
  if (bound == nullptr) return usual_block_threads;
  std::uint64_t threads = 1;
  for (const std::uint32_t size : bound->values)
    threads = std::min<std::uint64_t>(threads * size, 1024);
  return static_cast<int>(threads);
}

std::vector<Fact> read_facts(std::string_view log, const ptx::Module& module,
                             const AssemblyRequest& request) {
  const auto entries = read_resources(log);
  const std::size_t dynamic = request.shape ? request.shape->shared_bytes : 0;
  const int architecture = architecture_for(module, request);
  const std::string origin = "ptxas for " + target_of(module, request);
  std::vector<Fact> all;
  for (const ptx::Function& function : module.functions) {
    const auto found = entries.find(function.name);
    if (found == entries.end() || (!request.entry.empty() && request.entry != function.name))
      continue;
    std::vector<Fact> facts = facts_of(found->second, dynamic, origin);
    const int threads = block_threads(function, request);
    if (const auto percent = occupancy(architecture, found->second, threads, dynamic)) {
      facts.push_back(occupancy_fact(*percent, threads, origin));
    }
    for (Fact& fact : facts) {
      if (request.entry.empty() && entries.size() > 1) {
        fact.key = fmt::format("{}.{}", function.name, fact.key);
        fact.label = fmt::format("{} of {}", fact.label, function.name);
      }
      all.push_back(std::move(fact));
    }
  }
  return all;
}

Result<Report> run_ptxas(const fs::path& ptxas, const Source& source, const ptx::Module& module,
                         const AssemblyRequest& request) {
  if (source.text.size() > max_assembled_bytes) {
    return fail("the PTX is larger than {}", format_bytes(max_assembled_bytes));
  }
  const TemporaryFolder folder = TRY(TemporaryFolder::create());
  const fs::path input = folder.path() / "module.ptx";
  const fs::path output = folder.path() / "module.cubin";
  TRY(write_file(input, ascii_only(source.text)));
  Command command{ptxas.string(), "--verbose",     "--gpu-name",   target_of(module, request),
                  input.string(), "--output-file", output.string()};
  if (!request.entry.empty()) command.push_back("--entry=" + request.entry);
  const Captured ran = TRY(capture(command, request.limit));
  const std::string log = ran.errors + ran.output;

  Report report{.diagnostics = read_assembler_log(log, source.path)};
  for (Diagnostic& diagnostic : report.diagnostics) {
    diagnostic.severity =
        diagnostic.severity == Severity::error ? Severity::warning : Severity::note;
    diagnostic.message.insert(0, "ptxas: ");
  }
  if (!ran.exit.succeeded()) return report;
  report.facts = read_facts(log, module, request);
  if (request.sass) {
    if (auto sass = disassemble(TRY(read_file(output, max_source_bytes)), request.entry)) {
      report.listings.push_back({"SASS", std::move(*sass)});
    }
  }
  return report;
}

}  // namespace

Report assemble(const Source& source, const ptx::Module& module, const AssemblyRequest& request) {
  const auto ptxas = find_tool("ptxas");
  if (!ptxas) return {};
  auto report = run_ptxas(*ptxas, source, module, request);
  if (report) return std::move(*report);
  return {.diagnostics = {{{source.path, {}},
                           Severity::note,
                           "no registers or occupancy from ptxas: " + report.error().message()}}};
}

}  // namespace wattlab::cuda
