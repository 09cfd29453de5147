#include "core/lab/reference/python.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/process.h"
#include "core/base/python.h"
#include "core/base/text.h"
#include "core/lab/reference/call_py.h"
#include "core/tensor/npy.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::json;

std::string numpy_name(ElementType type) {
  if (type == ElementType::boolean) return "bool";
  return fmt::format("{}{}", to_string(type).front(), size_of(type));
}

Result<Json> describe_value(const OfferedValue& value, const fs::path& file) {
  // NumPy has no bf16 or FP8, and f32 holds all of their values.
  const Tensor data =
      numpy_has(value.data.type()) ? value.data : TRY(value.data.converted_to(ElementType::f32));
  if (!value.is_scalar &&
      as_chars(data.bytes()).find_first_not_of('\0') == std::string_view::npos) {
    return Json{{"name", value.name}, {"shape", data.shape()}, {"dtype", numpy_name(data.type())}};
  }
  TRY(write_npy(file, data));
  return Json{{"name", value.name}, {"file", file.string()}, {"scalar", value.is_scalar}};
}

Status write_request(const PythonCall& call, const fs::path& inputs, const fs::path& file) {
  Json list = Json::array();
  std::vector<OfferedValue> values;
  for (const auto& [name, value] : call.params) {
    // JSON has no infinity.
    if (const double* real = std::get_if<double>(&value)) {
      values.push_back({name, Tensor::scalar(ElementType::f64, *real), true});
    } else {
      list.push_back(
          {{"name", name}, {"value", std::visit([](const auto& v) { return Json(v); }, value)}});
    }
  }
  std::ranges::copy(call.values, std::back_inserter(values));
  for (const OfferedValue& value : values) {
    list.push_back(TRY(describe_value(value, inputs / fmt::format("{}.npy", list.size()))));
  }
  std::error_code ignored;
  const Json request{{"script", fs::absolute(call.reference.path, ignored).string()},
                     {"function", call.reference.function},
                     {"inputs", list},
                     {"offered", call.offered},
                     {"seconds", static_cast<int>(std::min(call.limit.count(), 1e9)) + 2}};
  return write_file(file, request.dump(-1, ' ', false, Json::error_handler_t::replace));
}

Failed error_in(const Json& reply, const Reference& reference) {
  std::vector<Location> places;
  for (const Json& place : reply.at("places")) {
    const std::string file = place.at(0);
    std::error_code ignored;
    const bool is_script = fs::equivalent(file, reference.path, ignored);
    places.push_back({is_script ? reference.path : file, {place.at(1)}});
  }
  return python_error(reply.at("error"), places, reference.path);
}

Result<PythonReply> read_reply(const std::string& text, const Reference& reference) {
  const Json reply = Json::parse(text);
  if (reply.contains("error")) return error_in(reply, reference);
  PythonReply read{.files = reply.at("files")};
  for (const Json& answer : reply.at("answers"))
    read.answers.push_back({answer.at("name"), answer.at("file")});
  if (!reply.at("names").is_null()) read.names = reply.at("names");
  return read;
}

Failed explain(Failure failure, const PythonCall& call) {
  if (failure.kind == FailureKind::cancelled) return Failed(std::move(failure));
  if (failure.kind == FailureKind::timeout) {
    return failed(FailureKind::timeout, {call.reference.path},
                  fmt::format("the reference did not finish within {}; allow more with `timeout`",
                              wattlab::to_string(call.limit)));
  }
  return fail(call.reference.location,
              "{} needs Python with NumPy: {}. Install it, or set WATTLAB_PYTHON to an interpreter",
              fs::path(call.reference.path).filename().string(), failure.message());
}

}  // namespace

Result<PythonReply> call_python(const PythonCall& call, const fs::path& folder,
                                const std::stop_token& stop) {
  const Reference& reference = call.reference;
  std::error_code error;
  if (!fs::is_regular_file(reference.path, error)) {
    return fail(reference.location, "{}: cannot read the file: there is none", reference.path);
  }
  const fs::path inputs = folder / "inputs";
  fs::create_directory(inputs, error);
  TRY(write_file(folder / "call.py", call_py));
  TRY(write_request(call, inputs, folder / "request.json"));
  // Without -B, Python would leave a __pycache__ among the user's files.
  Result<Captured> done = capture(
      {python_interpreter(), "-B", folder / "call.py", folder / "request.json"}, call.limit, stop);
  fs::remove_all(inputs, error);
  if (!done) return explain(std::move(done.error()), call);

  constexpr std::size_t most_reply_bytes = 16 << 20;
  constexpr std::size_t most_printed_bytes = 1 << 16;
  std::string printed = done->output + done->errors;
  printed.erase(0, printed.size() - std::min(printed.size(), most_printed_bytes));
  const Result<std::string> text = read_file(folder / "reply.json", most_reply_bytes);
  Result<PythonReply> reply =
      fail(Location{reference.path}, "{} ended with {} {} before the reference returned",
           python_interpreter(), done->exit.signal != 0 ? "signal" : "code",
           done->exit.signal != 0 ? done->exit.signal : done->exit.code);
  try {
    if (text) reply = read_reply(*text, reference);
  } catch (const Json::exception& malformed) {
    reply = fail(Location{reference.path}, "the reference's reply cannot be read: {}",
                 malformed.what());
  }
  if (reply) {
    reply->printed = std::move(printed);
  } else if (!trim(printed).empty()) {
    reply.error().diagnostics.push_back(
        {{}, Severity::note, fmt::format("it printed:\n{}", trim(printed))});
  }
  return reply;
}

}  // namespace wattlab::lab
