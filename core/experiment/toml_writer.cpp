#include <fmt/ranges.h>

#include <algorithm>

#include "core/experiment/experiment.h"

namespace wattlab::lab {
namespace {

std::string quote(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += (c >= 0 && c < ' ') || c == 0x7F ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }
  return out + '"';
}

std::string format_key(const std::string& key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
  return bare ? key : quote(key);
}

std::string literal(const ParamValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? quote(*text) : to_string(value);
}

std::string literal(const Expression& expression) { return literal(parse_param(expression.text)); }

template <typename T>
std::string literal(const std::vector<T>& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const T& item : items) parts.push_back(literal(item));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

/// By hand rather than by toml++, which sorts keys and so would scatter a file that people edit.
class Writer {
 public:
  explicit Writer(const fs::path& folder) : folder_(folder.empty() ? "." : folder) {}

  std::string write(const Experiment& experiment) {
    if (!experiment.description.empty()) out_ += "# " + experiment.description + "\n";
    field("source", quote(relative(experiment.source)));
    write(LaunchSpec{experiment.entry,
                     experiment.grid,
                     experiment.block,
                     experiment.shared_bytes,
                     {},
                     {},
                     experiment.cluster});
    if (const auto& reference = experiment.reference) {
      const bool is_usual =
          reference->function.empty() || reference->function == default_reference_function;
      field("reference",
            quote(relative(reference->path) + (is_usual ? "" : ":" + reference->function)));
    }
    if (experiment.timeout) field("timeout", literal(*experiment.timeout));
    if (experiment.operations) field("operations", literal(*experiment.operations));
    if (experiment.bytes_moved) field("bytes", literal(*experiment.bytes_moved));
    if (!experiment.constraints.empty()) field("constraints", literal(experiment.constraints));
    heading_ = "[params]";
    for (const auto& [name, value] : experiment.params) field(format_key(name), literal(value));
    heading_ = "[sweep]";
    for (const auto& [name, values] : experiment.sweep) field(format_key(name), literal(values));
    write(experiment.mlir);
    write(experiment.cuda);
    write(experiment.triton);
    for (const ValueSpec& spec : experiment.arguments) write("arg", spec);
    for (const ValueSpec& spec : experiment.globals) write("global", spec);
    for (const ValueSpec& spec : experiment.results) write("result", spec);
    write("launch", experiment.launches);
    for (const Variant& variant : experiment.variants) write(variant);
    return std::move(out_);
  }

 private:
  /// A heading is written only once it has a field.
  void field(std::string_view key, const std::string& value) {
    if (!heading_.empty()) out_ += fmt::format("\n{}\n", std::exchange(heading_, {}));
    out_ += fmt::format("{} = {}\n", key, value);
  }

  void begin_item(std::string_view list) {
    heading_ = {};
    out_ += fmt::format("\n[[{}]]\n", list);
  }

  void list(std::string_view key, const std::vector<std::string>& items) {
    if (!items.empty()) field(key, literal(std::vector<ParamValue>(items.begin(), items.end())));
  }

  void paths(std::string_view key, std::vector<std::string> items) {
    for (std::string& item : items) item = relative(item);
    list(key, items);
  }

  std::string relative(const fs::path& path) const {
    if (folder_ == "/" && path.is_absolute()) return path;
    std::error_code error;
    const fs::path near = fs::proximate(path, folder_, error);
    return error ? path : near;
  }

  void write(const MlirSpec& mlir) {
    heading_ = "[mlir]";
    if (!mlir.pipeline.empty()) field("pipeline", quote(mlir.pipeline));
    if (!mlir.transform.empty()) field("transform", quote(relative(mlir.transform)));
    if (mlir.opt_level) field("opt_level", std::to_string(*mlir.opt_level));
    if (mlir.index_bits) field("index_bits", std::to_string(*mlir.index_bits));
    paths("libraries", mlir.libraries);
    if (mlir.for_gpu) field("target", quote("gpu"));
  }

  void write(const TritonSpec& triton) {
    heading_ = "[triton]";
    if (triton.num_warps) field("num_warps", literal(*triton.num_warps));
    if (triton.num_stages) field("num_stages", literal(*triton.num_stages));
    if (triton.num_ctas) field("num_ctas", literal(*triton.num_ctas));
  }

  void write(const CudaSpec& cuda) {
    heading_ = "[cuda]";
    paths("include", cuda.include);
    list("flags", cuda.flags);
    if (!cuda.arch.empty()) field("arch", quote(cuda.arch));
    list("defines", cuda.defines);
  }

  void write(const LaunchSpec& launch) {
    if (!launch.entry.empty()) field("entry", quote(launch.entry));
    if (!launch.grid.empty()) field("grid", literal(launch.grid));
    if (!launch.block.empty()) field("block", literal(launch.block));
    if (!launch.cluster.empty()) field("cluster", literal(launch.cluster));
    if (launch.shared_bytes) field("shared_bytes", literal(*launch.shared_bytes));
    if (launch.arguments) field("args", literal(*launch.arguments));
  }

  void write(std::string_view list, const std::vector<LaunchSpec>& launches) {
    for (const LaunchSpec& launch : launches) {
      begin_item(list);
      write(launch);
    }
  }

  void write(const Variant& variant) {
    begin_item("variant");
    field("name", quote(variant.name));
    if (!variant.source.empty()) field("source", quote(relative(variant.source)));
    write(variant.launch);
    for (const auto& [name, value] : variant.params)
      field("params." + format_key(name), literal(value));
    write("variant.launch", variant.launches);
  }

  void write(const std::string& list, const ValueSpec& spec) {
    begin_item(list);
    field("name", quote(spec.name));
    if (spec.type) field("type", quote(to_string(*spec.type)));
    if (spec.shape) field("shape", literal(*spec.shape));
    if (spec.content) write(*spec.content);
    if (spec.tensor_map) write(*spec.tensor_map);
    if (spec.expect && spec.expect->kind == ContentKind::file) {
      field("expect", quote(relative(spec.expect->text)));
    } else if (spec.expect) {
      field("expect", literal(spec.expect->numbers));
    }
    if (const auto& tolerance = spec.tolerance) {
      if (tolerance->relative != 0 || tolerance->absolute == 0)
        field("rtol", literal(tolerance->relative));
      if (tolerance->absolute != 0) field("atol", literal(tolerance->absolute));
    }
    if (spec.view != View::table) field("view", quote(view_names[static_cast<int>(spec.view)]));
    for (const ValueSpec& part : spec.fields) write(list + ".fields", part);
  }

  void write(const TensorMapSpec& map) {
    std::string keys = fmt::format("of = {}, box = {}", quote(map.of), literal(map.box));
    if (map.swizzle) keys += ", swizzle = " + literal(*map.swizzle);
    if (!map.element_strides.empty()) keys += ", element_strides = " + literal(map.element_strides);
    if (!map.lower_corner.empty()) keys += ", lower_corner = " + literal(map.lower_corner);
    if (!map.upper_corner.empty()) keys += ", upper_corner = " + literal(map.upper_corner);
    if (map.fills_with_nan) keys += ", fill = \"nan\"";
    field("tensor_map", "{ " + keys + " }");
  }

  void write(const Content& content) {
    switch (content.kind) {
      case ContentKind::unstated:
      case ContentKind::fields:
      case ContentKind::tensor_map:
        return;
      case ContentKind::values:
        return field("fill", content.numbers.size() == 1 ? literal(content.numbers.front())
                                                         : literal(content.numbers));
      case ContentKind::file:
        return field("file", quote(relative(content.text)));
      case ContentKind::scalar:
        return field("value", content.numbers.size() == 1 ? literal(content.numbers.front())
                                                          : literal(content.numbers));
      case ContentKind::bytes:
        return field("bytes", quote(content.text));
      case ContentKind::stream:
        return field("stream", quote(content.text));
      default:
        field("fill", quote(fill_names[static_cast<int>(content.kind)]));
        if (content.seed) field("seed", std::to_string(*content.seed));
        if (!content.numbers.empty()) field("range", literal(content.numbers));
    }
  }

  fs::path folder_;
  std::string out_;
  std::string_view heading_;
};

}  // namespace

std::string format_experiment(const Experiment& experiment, const fs::path& folder) {
  return Writer(folder).write(experiment);
}

}  // namespace wattlab::lab
