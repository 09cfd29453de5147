#include "core/language/triton/compile.h"

#include <unistd.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "core/base/process.h"
#include "core/base/python.h"
#include "core/base/recent.h"
#include "core/base/temporary.h"
#include "core/base/text.h"
#include "core/experiment/content.h"
#include "core/kernel/tensor_map.h"
#include "core/language/triton/compile_py.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::json;

struct TypeNames {
  ElementType type;
  /// As `tl.dtype` takes it, and as a kernel's signature has it.
  std::string_view dtype;
  std::string_view in_signature;
};

constexpr auto type_names = std::to_array<TypeNames>({
    {ElementType::boolean, "int1", "i1"},
    {ElementType::boolean, "int1", "u1"},
    {ElementType::i8, "int8", "i8"},
    {ElementType::i16, "int16", "i16"},
    {ElementType::i32, "int32", "i32"},
    {ElementType::i64, "int64", "i64"},
    {ElementType::u8, "uint8", "u8"},
    {ElementType::u16, "uint16", "u16"},
    {ElementType::u32, "uint32", "u32"},
    {ElementType::u64, "uint64", "u64"},
    {ElementType::e4m3, "fp8e4nv", "fp8e4nv"},
    {ElementType::e5m2, "fp8e5", "fp8e5"},
    {ElementType::f16, "fp16", "fp16"},
    {ElementType::bf16, "bf16", "bf16"},
    {ElementType::f32, "fp32", "fp32"},
    {ElementType::f64, "fp64", "fp64"},
});

Result<std::string_view> dtype_of(ElementType type) {
  const auto found = std::ranges::find(type_names, type, &TypeNames::type);
  if (found == type_names.end()) return fail("Triton has no type {}", to_string(type));
  return found->dtype;
}

/// JSON has no infinity or NaN, so they go as text.
template <typename... Ts>
Json json_of(const std::variant<Ts...>& value) {
  const double* real = std::get_if<double>(&value);
  if (real != nullptr && !std::isfinite(*real)) return fmt::to_string(*real);
  return std::visit([](const auto& held) { return Json(held); }, value);
}

Result<Json> describe_argument(const ValueSpec& spec, const Params& params) {
  const Content& content = *spec.content;
  Json json{{"name", spec.name}};
  std::optional<ElementType> type = spec.type;
  if (content.kind == ContentKind::scalar && !spec.shape) {
    const bool is_whole = type && !is_float(*type);
    json["value"] = json_of(TRY(evaluate(content.numbers.at(0), params,
                                         is_whole ? Division::truncating : Division::exact)));
    // A quotient that comes out even is an integer, and no float.
    if (const auto whole = evaluate(content.numbers[0], params, Division::truncating);
        !type && whole && json["value"] == json_of(*whole)) {
      json["value"] = json_of(*whole);
    }
  } else if (content.kind == ContentKind::file) {
    const LazyTensor file = TRY(open_content_file(content, params));
    type = type.value_or(file.type);
    json["shape"] = spec.shape ? TRY(evaluate_shape(*spec.shape, params)) : file.shape;
  } else if (content.kind == ContentKind::bytes || content.kind == ContentKind::stream ||
             content.kind == ContentKind::fields || content.kind == ContentKind::tensor_map) {
    return fail(
        "a Triton kernel takes buffers and numbers; for a TensorDescriptor, give the buffer here "
        "and {} = \"descriptor(ROWS, COLUMNS)\" under [params]",
        spec.name);
  } else if (!type || !spec.shape) {
    return fail("a buffer needs a type and a shape, which Triton compiles the kernel for");
  } else {
    json["shape"] = TRY(evaluate_shape(*spec.shape, params));
  }
  if (type) json["type"] = TRY(dtype_of(*type));
  return json;
}

Result<Json> make_request(const ProgramInput& input, int architecture) {
  std::error_code ignored;
  Json request{{"file", fs::absolute(input.source.path, ignored).lexically_normal().string()},
               {"text", input.source.text},
               {"entry", input.entries.empty() ? "" : input.entries.front()},
               {"architecture", architecture},
               {"only_describes", input.only_describes},
               {"parent", ::getpid()},
               {"params", Json::object()},
               {"options", Json::object()},
               {"arguments", Json::array()}};
  for (const auto& [name, value] : input.params) request["params"][name] = json_of(value);
  const auto& [warps, stages, ctas] = input.triton;
  for (const auto& [name, value] :
       {std::pair("num_warps", warps), {"num_stages", stages}, {"num_ctas", ctas}}) {
    if (value) request["options"][name] = TRY(evaluate_integer(*value, input.params));
  }
  for (const ValueSpec& spec : input.arguments) {
    Result<Json> argument = at(spec.location, describe_argument(spec, input.params));
    if (!argument) {
      std::string& message = argument.error().diagnostics.front().message;
      message = fmt::format("argument {}: {}", spec.name, message);
    }
    request["arguments"].push_back(TRY(std::move(argument)));
  }
  return request;
}

Params params_in(const Json& object) {
  Params params;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    params[item.key()] = value.is_boolean()          ? ParamValue(value.get<bool>())
                         : value.is_number_integer() ? ParamValue(value.get<std::int64_t>())
                         : value.is_number()         ? ParamValue(value.get<double>())
                                                     : ParamValue(value.get<std::string>());
  }
  return params;
}

/// `types` is null for an entry that has no arguments to tell them. A buffer may be of any type.
Signature signature_of(const Json& entry, const Json& types, const Source& source) {
  Signature signature{.name = entry.at("name"),
                      .location = source.at({entry.at("line").get<int>()}),
                      .has_fixed_block = true};
  for (const Json& name : entry.at("parameters")) {
    const Json& pointers = entry.at("pointers");
    const bool seems_a_pointer =
        std::find(pointers.begin(), pointers.end(), name) != pointers.end();
    const std::string type = !types.is_null() ? types.at(name.get<std::string>()).get<std::string>()
                                              : (seems_a_pointer ? "*" : "i32");
    Parameter parameter{.name = name, .passing = Passing::buffer, .location = signature.location};
    if (!type.starts_with('*')) {
      const auto known = std::ranges::find(type_names, type, &TypeNames::in_signature);
      parameter.passing = Passing::scalar;
      parameter.type = known != type_names.end() ? known->type : ElementType::i32;
      parameter.shape.emplace();
    }
    signature.parameters.push_back(std::move(parameter));
  }
  return signature;
}

Result<Argument> added_argument(const Json& parameter) {
  Argument added{.name = "Triton's own argument", .passing = Passing::bytes};
  std::vector<std::uint8_t> bytes(sizeof(TensorMapBytes));
  if (parameter.contains("map_of")) {
    added.tensor_map = TensorMap{.argument = parameter["map_of"],
                                 .box = parameter.at("box").get<Shape>(),
                                 .swizzle = parameter.at("swizzle"),
                                 .fills_with_nan = parameter.at("nan")};
  } else {
    parameter.at("bytes").get_to(bytes);
  }
  added.data =
      TRY(Tensor::copy_of(ElementType::u8, {std::ssize(bytes)}, std::as_bytes(std::span(bytes))));
  return added;
}

Result<TritonKernel> kernel_in(const Json& compiled, const Signature& entry) {
  TritonKernel kernel{.name = entry.name,
                      .symbol = compiled.at("symbol"),
                      .ptx = compiled.at("ptx"),
                      .warps = compiled.at("warps"),
                      .ctas = compiled.at("ctas"),
                      .shared_bytes = compiled.at("shared_bytes"),
                      .scratch_bytes = compiled.at("scratch_bytes")};
  for (const Json& listing : compiled.at("listings")) {
    kernel.listings.push_back({.title = listing.at("title"),
                               .text = listing.at("text"),
                               .source_lines = listing.at("lines")});
  }
  for (const Json& parameter : compiled.at("parameters")) {
    if (parameter.contains("argument")) {
      kernel.parameters.emplace_back(parameter["argument"].get<std::size_t>());
    } else {
      kernel.parameters.emplace_back(TRY(added_argument(parameter)));
    }
  }
  return kernel;
}

Failed missing(std::string_view why) {
  return fail(
      FailureKind::unavailable,
      "this needs Triton, but {}. Install it with `pip install triton` or `conda install -c "
      "conda-forge triton`, or set WATTLAB_PYTHON to a Python that has it",
      why);
}

Failed error_in(const Json& reply, const std::string& file, const Source& source) {
  std::vector<Location> places;
  for (const Json& place : reply.at("places")) {
    const std::string path = place.at(0);
    places.push_back({path == file ? source.path : path, {place.at(1), place.at(2)}});
  }
  return python_error(reply.at("error"), places, source.path);
}

Result<CompiledTriton> read_reply(const Json& reply, const std::string& file,
                                  const Source& source) {
  if (reply.contains("missing")) return missing(reply["missing"].get<std::string>());
  if (reply.contains("error")) return error_in(reply, file, source);
  CompiledTriton read{.description = {.default_entry = reply.at("default_entry")},
                      .configuration = params_in(reply.value("configuration", Json::object())),
                      .unknown = reply.value("unknown", std::vector<std::string>()),
                      .files = reply.at("files")};
  read.files.insert(read.files.begin(), file);
  for (const Json& one : reply.value("configurations", Json::array())) {
    read.configurations.push_back(params_in(one));
  }
  for (const Json& entry : reply.at("entries")) {
    const bool is_chosen = reply.value("entry", "") == entry.at("name").get<std::string>();
    const Signature& signature = read.description.entries.emplace_back(
        signature_of(entry, is_chosen ? reply.value("types", Json()) : Json(), source));
    if (!is_chosen) continue;
    read.location = signature.location;
    if (reply.contains("compiled")) read.kernel = TRY(kernel_in(reply["compiled"], signature));
  }
  return read;
}

Result<CompiledTriton> ask_python(const std::string& request, const std::string& file,
                                  const Source& source) {
  // The runner's own limit on a compile comes first.
  constexpr Seconds limit{3600};
  const TemporaryFolder folder = TRY(TemporaryFolder::create());
  TRY(write_file(folder.path() / "compile.py", compile_py));
  TRY(write_file(folder.path() / "request.json", request));
  // Without -B, Python would leave a __pycache__ among the user's files.
  const Result<Captured> done = capture(
      {python_interpreter(), "-B", folder.path() / "compile.py", folder.path() / "request.json"},
      limit);
  if (!done) return missing(done.error().message());

  const auto [code, signal] = done->exit;
  Result<CompiledTriton> reply =
      fail(Location{source.path}, "{} ended with {} {} before the kernel was compiled",
           python_interpreter(), signal != 0 ? "signal" : "code", signal != 0 ? signal : code);
  try {
    if (const auto text = read_file(folder.path() / "reply.json", max_source_bytes)) {
      reply = read_reply(Json::parse(*text), file, source);
    }
  } catch (const Json::exception& malformed) {
    reply = fail(Location{source.path}, "Triton's answer cannot be read: {}", malformed.what());
  }
  constexpr std::size_t most_printed_bytes = 4096;
  const std::string printed = done->output + done->errors;
  if (!trim(printed).empty()) {
    (reply ? reply->description.report.diagnostics : reply.error().diagnostics)
        .push_back(
            {{source.path},
             Severity::note,
             fmt::format("Python printed:\n{}", trim(printed).substr(0, most_printed_bytes))});
  }
  return reply;
}

/// The source's own text is in the request.
std::vector<fs::file_time_type> stamps_of_imports(const CompiledTriton& compiled) {
  std::vector<fs::file_time_type> stamps;
  std::error_code ignored;
  for (const std::string& file : std::span(compiled.files).subspan(1)) {
    stamps.push_back(fs::last_write_time(file, ignored));
  }
  return stamps;
}

}  // namespace

Result<CompiledTriton> compile_triton(const ProgramInput& input, int architecture) {
  struct Kept {
    CompiledTriton compiled;
    std::vector<fs::file_time_type> stamps;
  };
  static std::mutex mutex;
  static Recent<std::string, Kept> recent;

  const Json request = TRY(make_request(input, architecture));
  const std::string text = request.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::scoped_lock lock(mutex);
  const auto is_fresh = [](const Kept& kept) {
    return stamps_of_imports(kept.compiled) == kept.stamps;
  };
  if (const Kept* kept = recent.find(text, is_fresh)) return kept->compiled;
  CompiledTriton compiled = TRY(ask_python(text, request["file"], input.source));
  recent.keep(text, {compiled, stamps_of_imports(compiled)},
              text.size() + (compiled.kernel ? compiled.kernel->ptx.size() : 0));
  return compiled;
}

}  // namespace wattlab::lab
