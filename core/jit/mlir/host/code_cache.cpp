#include "core/jit/mlir/host/code_cache.h"

namespace wattlab::jit {
namespace {

constexpr std::size_t longest_source = std::size_t{1} << 20;

}  // namespace

std::optional<std::string> CodeCache::key_for(const Source& source, const CompileRequest& request) {
  const CompileOptions& options = request.options;
  const MlirOptions& mlir = options.mlir;
  if (options.listings || mlir.trace_passes || mlir.object_file || !mlir.libraries.empty() ||
      source.text.size() > longest_source) {
    return std::nullopt;
  }
  std::string key = fmt::format("{} {} {} {} {}", options.threads, options.sanitize, mlir.opt_level,
                                mlir.index_bits, to_string(request.entry));
  if (options.step_limit) key += fmt::format(" {}", *options.step_limit);
  // The report counts a launch's work from the shapes.
  for (const Argument& argument : request.arguments) key += format_shape(argument.data.shape());
  for (const std::string* text :
       {&mlir.pipeline, &mlir.transform.path, &mlir.transform.text, &source.path, &source.text}) {
    key += fmt::format(" {}:{}", text->size(), *text);
  }
  return key;
}

std::shared_ptr<CompiledEntry> CodeCache::find(const std::string& key) {
  const auto* entry = entries_.find(key, [](const auto& held) { return held.use_count() == 1; });
  return entry != nullptr ? *entry : nullptr;
}

void CodeCache::keep(std::string key, std::shared_ptr<CompiledEntry> entry) {
  const std::size_t bytes = key.size();
  entries_.keep(std::move(key), std::move(entry), bytes);
}

}  // namespace wattlab::jit
