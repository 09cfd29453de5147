#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "core/base/diagnostic_limit.h"
#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/experiment/toml_limits.h"

namespace wattlab::lab {
namespace {

constexpr int max_struct_depth = 16;

using Names = std::initializer_list<std::string_view>;

std::string opening_comment(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  return std::string(line.starts_with('#') ? trim(line.substr(1)) : "");
}

/// Notes each mistake and reads on, so that one pass reports them all.
class Reader {
 public:
  explicit Reader(const Source& source) : source_(source) {}

  Result<Experiment> read(const toml::table& root) {
    allow(root,
          {"source",     "entry", "grid",        "block",  "cluster", "shared_bytes", "timeout",
           "operations", "bytes", "constraints", "params", "sweep",   "arg",          "result",
           "mlir",       "cuda",  "global",      "launch", "variant", "reference",    "triton"});
    Experiment out{.path = source_.path, .description = opening_comment(source_.text)};
    for (const toml::table* fields : tables(root, "variant")) add_variant(*fields, out.variants);
    read_source_path(root, out);
    out.entry = text(root.get("entry"));
    out.grid = dimensions(root.get("grid"));
    out.block = dimensions(root.get("block"));
    out.cluster = dimensions(root.get("cluster"));
    out.shared_bytes = optional_expression(root.get("shared_bytes"));
    out.timeout = amount(root.get("timeout"));
    out.operations = optional_expression(root.get("operations"));
    out.bytes_moved = optional_expression(root.get("bytes"));
    out.constraints = expressions(root.get("constraints"));
    out.params = params(root);
    if (const toml::table* sweep = table(root.get("sweep"))) read_sweep(*sweep, out);
    if (const toml::table* mlir = table(root.get("mlir"))) out.mlir = read_mlir(*mlir);
    if (const toml::table* cuda = table(root.get("cuda"))) out.cuda = read_cuda(*cuda);
    if (const toml::table* triton = table(root.get("triton"))) out.triton = read_triton(*triton);
    if (const toml::node* reference = root.get("reference"))
      out.reference = read_reference(*reference);
    out.launches = launches(root);
    params_ = out.params;
    for (const Variant& variant : out.variants)
      params_.insert(variant.params.begin(), variant.params.end());
    out.arguments = values(root, "arg");
    out.globals = values(root, "global");
    out.results = values(root, "result");
    limit_diagnostics(errors_);
    if (!errors_.empty()) return failed(std::move(errors_));
    return out;
  }

  Location place(const toml::source_region& region) const {
    return source_.at({static_cast<int>(region.begin.line), static_cast<int>(region.begin.column)});
  }

 private:
  void error(const toml::source_region& region, std::string message) {
    if (errors_.size() == max_diagnostics) return;
    errors_.push_back({place(region), Severity::error, std::move(message)});
  }

  void allow(const toml::table& table, Names keys) {
    for (const auto& [key, node] : table) {
      if (std::ranges::find(keys, key.str()) != keys.end()) continue;
      const std::string hint = did_you_mean(key.str(), keys);
      error(key.source(),
            fmt::format("unknown key '{}'{}", key.str(),
                        hint.empty() ? fmt::format("; here there are {}",
                                                   fmt::join(keys.begin(), keys.end(), ", "))
                                     : hint));
    }
  }

  const toml::table* table(const toml::node* node) {
    if (node != nullptr && !node->is_table()) error(node->source(), "a [table] is needed here");
    return node != nullptr ? node->as_table() : nullptr;
  }

  std::string text(const toml::node* node) {
    if (node != nullptr && !node->is_string()) error(node->source(), "quoted text is needed here");
    return node != nullptr ? node->value_or(std::string()) : "";
  }

  std::string path(const toml::node* node) {
    std::string name = text(node);
    if (name.empty()) return name;
    std::ranges::replace(name, '\\', '/');
    return fs::path(source_.path).parent_path() / name;
  }

  std::optional<double> amount(const toml::node* node) {
    if (node == nullptr) return std::nullopt;
    const auto number = node->is_number() ? node->value<double>() : std::nullopt;
    if (!number || !(*number >= 0)) error(node->source(), "a number of 0 or more is needed here");
    return number;
  }

  std::optional<std::int64_t> integer(const toml::node* node) {
    if (node == nullptr) return std::nullopt;
    if (!node->is_integer()) error(node->source(), "a whole number is needed here");
    return node->value_exact<std::int64_t>();
  }

  /// The index of the word in `names`, in any letter case.
  std::optional<std::size_t> choice(const toml::node& node,
                                    std::span<const std::string_view> names) {
    const auto found = std::ranges::find(names, to_lower(trim(node.value_or(std::string()))));
    if (found == names.end()) return std::nullopt;
    return found - names.begin();
  }

  ParamValue param(const toml::node& node) {
    if (const auto* value = node.as_boolean()) return value->get();
    if (const auto* value = node.as_integer()) return value->get();
    if (const auto* value = node.as_floating_point()) return value->get();
    if (const auto* value = node.as_string()) return value->get();
    error(node.source(), "a number, a boolean or quoted text is needed here");
    return {};
  }

  std::optional<Expression> optional_expression(const toml::node* node) {
    if (node == nullptr) return std::nullopt;
    return Expression{to_string(param(*node)), place(node->source())};
  }

  /// One expression or a list; nested lists are flattened.
  Expressions expressions(const toml::node* node) {
    if (node == nullptr) return {};
    if (!node->is_array()) return {*optional_expression(node)};
    Expressions all;
    for (const toml::node& item : *node->as_array()) {
      std::ranges::move(expressions(&item), std::back_inserter(all));
    }
    return all;
  }

  Expressions dimensions(const toml::node* node) {
    Expressions sizes = expressions(node);
    if (sizes.size() > 3) error(node->source(), "there can be at most three dimensions");
    return sizes;
  }

  Params params(const toml::table& fields) {
    Params found;
    if (const toml::table* params = table(fields.get("params"))) {
      for (const auto& [key, node] : *params) found[std::string(key.str())] = param(node);
    }
    return found;
  }

  /// One item or a list of them.
  std::vector<std::string> strings(const toml::node* node,
                                   std::string (Reader::*read_one)(const toml::node*)) {
    if (node == nullptr) return {};
    if (!node->is_array()) return {(this->*read_one)(node)};
    std::vector<std::string> all;
    for (const toml::node& item : *node->as_array()) all.push_back((this->*read_one)(&item));
    return all;
  }

  std::vector<const toml::table*> tables(const toml::table& parent, std::string_view key) {
    const toml::node* node = parent.get(key);
    if (node == nullptr) return {};
    if (!node->is_array()) {
      error(node->source(), fmt::format("write [[{}]], with two brackets", key));
      return {};
    }
    std::vector<const toml::table*> all;
    for (const toml::node& item : *node->as_array()) {
      if (const toml::table* fields = table(&item)) all.push_back(fields);
    }
    return all;
  }

  template <typename WithSource>
  void read_source(const toml::node& node, WithSource& out) {
    out.source = path(&node);
    while (out.source.size() > 1 && out.source.ends_with('/')) out.source.pop_back();
    out.source_location = place(node.source());
    const Result<Language> language = language_of(out.source);
    if (language) {
      out.language = *language;
    } else if (node.is_string()) {
      error(node.source(), language.error().message());
    }
  }

  void read_source_path(const toml::table& root, Experiment& out) {
    if (const toml::node* node = root.get("source")) return read_source(*node, out);
    if (out.variants.empty() || std::ranges::count(out.variants, "", &Variant::source) > 0) {
      return error(root.source(), "`source = \"FILE\"` is missing");
    }
    const Variant& first = out.variants.front();
    out.source = first.source;
    out.source_location = first.source_location;
    out.language = first.language;
  }

  LaunchSpec launch(const toml::table& fields) {
    LaunchSpec spec{.entry = text(fields.get("entry")),
                    .grid = dimensions(fields.get("grid")),
                    .block = dimensions(fields.get("block")),
                    .shared_bytes = optional_expression(fields.get("shared_bytes")),
                    .location = place(fields.source()),
                    .cluster = dimensions(fields.get("cluster"))};
    if (fields.contains("args")) spec.arguments = expressions(fields.get("args"));
    return spec;
  }

  std::vector<LaunchSpec> launches(const toml::table& parent) {
    std::vector<LaunchSpec> all;
    for (const toml::table* fields : tables(parent, "launch")) {
      allow(*fields, {"entry", "grid", "block", "cluster", "shared_bytes", "args"});
      if (all.size() == max_launches) {
        error(fields->source(), fmt::format("there can be at most {} launches", max_launches));
        break;
      }
      all.push_back(launch(*fields));
    }
    return all;
  }

  void add_variant(const toml::table& fields, std::vector<Variant>& variants) {
    allow(fields, {"name", "source", "entry", "grid", "block", "cluster", "shared_bytes", "launch",
                   "params"});
    Variant variant{.name = text(fields.get("name")),
                    .launch = launch(fields),
                    .launches = launches(fields),
                    .params = params(fields)};
    if (const toml::node* source = fields.get("source")) read_source(*source, variant);
    if (variant.name.empty()) {
      error(fields.source(), "a [[variant]] needs a name");
    } else if (!variant_names_.insert(variant.name).second) {
      error(fields.source(), fmt::format("there is already a [[variant]] named {}", variant.name));
    }
    variants.push_back(std::move(variant));
  }

  Reference read_reference(const toml::node& node) {
    Reference reference{.path = path(&node), .location = place(node.source())};
    if (const std::size_t colon = to_lower(reference.path).rfind(".py:");
        colon != std::string::npos && reference.path.find('/', colon) == std::string::npos) {
      reference.function = trim(reference.path.substr(colon + 4));
      reference.path.resize(colon + 3);
    }
    if (to_lower(reference.path).ends_with(".py")) {
      if (reference.function.empty()) reference.function = default_reference_function;
    } else if (node.is_string() && !is_experiment_file(reference.path) &&
               !language_of(reference.path)) {
      error(node.source(), "a reference is a Python file (.py), an experiment (.toml) or a source");
    }
    return reference;
  }

  CudaSpec read_cuda(const toml::table& cuda) {
    allow(cuda, {"include", "flags", "arch", "defines"});
    CudaSpec spec{strings(cuda.get("include"), &Reader::path),
                  {},
                  text(cuda.get("arch")),
                  strings(cuda.get("defines"), &Reader::text),
                  place(cuda.source())};
    // A folder that a flag names is one of `include`, so that its headers count among the job's
    // files.
    const std::vector<std::string> flags = strings(cuda.get("flags"), &Reader::text);
    for (std::size_t i = 0; i < flags.size(); ++i) {
      constexpr std::array<std::string_view, 3> names{"-I", "--include-path", "-isystem"};
      const auto name =
          std::ranges::find_if(names, [&](auto one) { return flags[i].starts_with(one); });
      if (name == names.end()) {
        spec.flags.push_back(flags[i]);
        continue;
      }
      std::string_view folder = trim(std::string_view(flags[i]).substr(name->size()));
      if (folder.starts_with('=')) folder.remove_prefix(1);
      if (folder.empty() && i + 1 < flags.size()) folder = flags[++i];
      spec.include.push_back(fs::path(source_.path).parent_path() / folder);
    }
    return spec;
  }

  TritonSpec read_triton(const toml::table& triton) {
    allow(triton, {"num_warps", "num_stages", "num_ctas"});
    return {optional_expression(triton.get("num_warps")),
            optional_expression(triton.get("num_stages")),
            optional_expression(triton.get("num_ctas"))};
  }

  void read_sweep(const toml::table& sweep, Experiment& out) {
    std::vector<std::pair<toml::source_position, SweepAxis>> axes;
    for (const auto& [key, node] : sweep) {
      SweepAxis axis{std::string(key.str())};
      if (!node.is_array() || node.as_array()->empty()) {
        error(node.source(), "a list of the values to try is needed here");
        continue;
      }
      for (const toml::node& item : *node.as_array()) axis.values.push_back(param(item));
      out.params.try_emplace(axis.param, axis.values.front());
      axes.emplace_back(key.source().begin, std::move(axis));
    }
    std::ranges::sort(axes, [](const auto& a, const auto& b) { return a.first < b.first; });
    for (auto& [position, axis] : axes) out.sweep.push_back(std::move(axis));
  }

  MlirSpec read_mlir(const toml::table& mlir) {
    allow(mlir, {"pipeline", "transform", "opt_level", "index_bits", "libraries", "target"});
    const std::string target = text(mlir.get("target"));
    if (!target.empty() && target != "gpu" && target != "device") {
      error(mlir.get("target")->source(), R"(target must be "gpu" or "device")");
    }
    return {text(mlir.get("pipeline")),
            path(mlir.get("transform")),
            integer(mlir.get("opt_level")),
            integer(mlir.get("index_bits")),
            strings(mlir.get("libraries"), &Reader::path),
            target == "gpu"};
  }

  std::vector<ValueSpec> values(const toml::table& parent, std::string_view key) {
    std::vector<ValueSpec> specs;
    std::set<std::string> names;
    for (const toml::table* fields : tables(parent, key)) {
      ValueSpec spec = key == "result" ? result(*fields) : argument(*fields, key == "global");
      if (!spec.name.empty() && !names.insert(spec.name).second) {
        error(fields->source(),
              fmt::format("there is already {} named {}",
                          key == "fields" ? "a field" : fmt::format("an [[{}]]", key), spec.name));
      }
      specs.push_back(std::move(spec));
    }
    return specs;
  }

  ValueSpec result(const toml::table& fields) {
    allow(fields, {"name", "expect", "rtol", "atol", "view"});
    return output(fields);
  }

  /// An expected string names a file, unless there is none and it makes sense as an expression.
  bool names_a_file(const toml::node& node) {
    if (!node.is_string()) return false;
    const std::string name = text(&node);
    std::error_code ignored;
    if (fs::exists(path(&node), ignored) && !fs::is_directory(path(&node), ignored)) return true;
    if (name.find("sum(") != std::string::npos) return to_lower(name).ends_with(".npy");
    return !evaluate({name}, params_, Division::exact);
  }

  ValueSpec output(const toml::table& fields) {
    ValueSpec spec{.name = text(fields.get("name")), .location = place(fields.source())};
    if (const toml::node* expect = fields.get("expect")) {
      spec.expect = names_a_file(*expect) ? Content{ContentKind::file, {}, path(expect)}
                                          : Content{ContentKind::values, expressions(expect)};
      spec.expect->location = place(expect->source());
    }
    if (fields.contains("rtol") || fields.contains("atol")) {
      spec.tolerance = {amount(fields.get("rtol")).value_or(0),
                        amount(fields.get("atol")).value_or(0)};
    }
    if (const toml::node* view = fields.get("view")) {
      const auto index = choice(*view, view_names);
      if (!index) error(view->source(), fmt::format("a view is {}", fmt::join(view_names, " or ")));
      spec.view = static_cast<View>(index.value_or(0));
    }
    return spec;
  }

  ValueSpec argument(const toml::table& fields, bool is_variable) {
    allow(fields, {"name", "file", "type", "shape", "fill", "seed", "range", "value", "bytes",
                   "stream", "fields", "tensor_map", "expect", "rtol", "atol", "view"});
    ValueSpec spec = output(fields);
    if (const toml::node* type = fields.get("type")) {
      spec.type = parse_element_type(trim(text(type)));
      if (!spec.type && type->is_string()) {
        error(type->source(), fmt::format("'{}' is not a type; there are i8 to i64, u8 to u64, "
                                          "e4m3, e5m2, f16, bf16, f32, f64, index and bool",
                                          text(type)));
      }
    }
    if (fields.contains("shape")) spec.shape = expressions(fields.get("shape"));

    std::string_view chosen;
    spec.content = Content{.kind = ContentKind::unstated, .location = spec.location};
    for (const std::string_view key :
         {"file", "fill", "value", "bytes", "stream", "fields", "tensor_map"}) {
      const toml::node* node = fields.get(key);
      if (node == nullptr) continue;
      if (!chosen.empty())
        error(node->source(), fmt::format("give {} or {}, not both", chosen, key));
      chosen = key;
      spec.content = content(key, *node);
      spec.content->location = place(node->source());
    }
    if (const toml::table* map = table(fields.get("tensor_map")))
      spec.tensor_map = tensor_map(*map);
    if (++depth_ <= max_struct_depth || !fields.contains("fields")) {
      spec.fields = values(fields, "fields");
    } else {
      error(fields.source(), fmt::format("structs nest at most {} deep", max_struct_depth));
    }
    --depth_;
    if (chosen.empty() && !spec.shape && spec.type && !is_variable) {
      error(fields.source(), "an [[arg]] with a type needs a value, or a shape for a buffer");
    }
    read_random(fields, *spec.content);
    return spec;
  }

  TensorMapSpec tensor_map(const toml::table& map) {
    allow(map, {"of", "box", "swizzle", "element_strides", "fill", "lower_corner", "upper_corner"});
    TensorMapSpec spec{.of = text(map.get("of")),
                       .box = expressions(map.get("box")),
                       .element_strides = expressions(map.get("element_strides")),
                       .swizzle = optional_expression(map.get("swizzle")),
                       .lower_corner = expressions(map.get("lower_corner")),
                       .upper_corner = expressions(map.get("upper_corner"))};
    if (spec.of.empty() || spec.box.empty()) {
      error(map.source(), "a tensor map is written as { of = \"BUFFER\", box = [ROWS, COLUMNS] }");
    }
    if (const toml::node* fill = map.get("fill")) {
      const auto index = choice(*fill, std::to_array<std::string_view>({"zeros", "nan"}));
      if (!index) error(fill->source(), R"(outside its buffer a box holds "zeros" or "nan")");
      spec.fills_with_nan = index == 1;
    }
    return spec;
  }

  Content content(std::string_view key, const toml::node& node) {
    if (key == "file") return {ContentKind::file, {}, path(&node)};
    // A field may be an array that lies in the struct itself.
    if (key == "value" && depth_ > 0 && node.is_array() && !node.as_array()->empty())
      return {ContentKind::scalar, expressions(&node)};
    if (key == "value") return {ContentKind::scalar, {*optional_expression(&node)}};
    if (key == "bytes") return {ContentKind::bytes, {}, text(&node)};
    if (key == "stream") return {ContentKind::stream, {}, text(&node)};
    if (key == "tensor_map") return {ContentKind::tensor_map};
    if (key == "fields") return {ContentKind::fields};
    if (const auto fill = choice(node, fill_names)) return {static_cast<ContentKind>(*fill)};
    return {ContentKind::values, expressions(&node)};
  }

  void read_random(const toml::table& fields, Content& content) {
    for (const std::string_view key : {"seed", "range"}) {
      if (content.kind != ContentKind::random && fields.contains(key)) {
        error(fields.get(key)->source(), fmt::format("{} goes with fill = \"random\"", key));
      }
    }
    content.seed = integer(fields.get("seed"));
    if (const toml::node* range = fields.get("range")) {
      content.numbers = expressions(range);
      if (content.numbers.size() != 2) error(range->source(), "a range is [lowest, beyond]");
    }
  }

  const Source& source_;
  Params params_;
  int depth_ = 0;
  std::set<std::string> variant_names_;
  Diagnostics errors_;
};

}  // namespace

Result<Experiment> parse_experiment(const Source& toml) {
  TRY(check_toml_limits(toml));
  Reader reader(toml);
  try {
    return reader.read(toml::parse(toml.text));
  } catch (const toml::parse_error& error) {
    return fail(reader.place(error.source()), "{}", error.description());
  }
}

}  // namespace wattlab::lab
