// Times `wattlab check` and the graph on a model of 5,000 ops with 1 GB of weights.
// Usage: bench_mil_scale [FOLDER], where FOLDER keeps the model for another look.

#include <sys/resource.h>

#include <QApplication>
#include <QEventLoop>
#include <QTimer>
#include <fstream>
#include <random>

#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/mil/blob_format.h"
#include "ui/mil/graph_canvas.h"
#include "ui/mil/mil_panel.h"

using namespace wattlab;

namespace {

constexpr int layers = 250;
constexpr int width = 608;
constexpr int positions = 64;

/// Writes transformer layers of 20 ops as Apple's compiler would: each setting is a const of its
/// own.
class ModelWriter {
 public:
  explicit ModelWriter(const fs::path& folder) : weights_(folder / "weights/weight.bin") {
    weights_ << std::string(sizeof(mil::BlobRecord), '\0');
    std::minstd_rand random(matrix_.size());
    std::normal_distribution normal(0.0, 0.02);
    for (std::uint16_t& half : matrix_) half = to_f16(normal(random));
  }

  std::string write() && {
    std::string x = "x";
    for (layer_ = 0; layer_ < layers; ++layer_) x = feed_forward(attention(x));
    return fmt::format(
        "program(1.3)\n{{\n    func main<ios18>({} mask, {} x) {{\n{}    }} -> ({});\n}}\n",
        scores_, plain_, text_, x);
  }

 private:
  std::string op(const std::string& type, std::string_view kind, const std::string& inputs,
                 const std::string& value = "") {
    std::string name = fmt::format("layers_{}_{}_{}_cast_fp16", layer_, kind, ++count_);
    text_ += fmt::format("        {} {} = {}({})[name = string(\"{}\"){}];\n", type, name, kind,
                         inputs, name, value);
    return name;
  }

  std::string constant(const std::string& type, const std::string& contents) {
    return op(type, "const", "", fmt::format(", val = {}({})", type, contents));
  }

  std::string integers(const Shape& values) {
    return constant(fmt::format("tensor<int32, [{}]>", values.size()), format_shape(values));
  }

  std::string weight() {
    const auto data = std::as_bytes(std::span(matrix_));
    const std::uint64_t offset = weights_.tellp();
    const mil::BlobRecord record{.type_code = 1, .size = data.size(), .data_offset = offset + 64};
    weights_ << as_chars(std::as_bytes(std::span(&record, 1))) << as_chars(data);
    return constant(fmt::format("tensor<fp16, [{0}, {0}, 1, 1]>", width),
                    fmt::format("BLOBFILE(path = string(\"@model_path/weights/weight.bin\"), "
                                "offset = uint64({}))",
                                offset));
  }

  std::string conv(const std::string& x) {
    return op(plain_, "conv",
              fmt::format("dilations = {}, groups = {}, pad = {}, pad_type = {}, strides = {}, "
                          "weight = {}, x = {}",
                          integers({1, 1}), constant("int32", "1"), integers({0, 0, 0, 0}),
                          constant("string", "\"valid\""), integers({1, 1}), weight(), x));
  }

  std::string norm(const std::string& x) {
    return op(plain_, "layer_norm",
              fmt::format("axes = {}, epsilon = {}, x = {}", integers({1}),
                          constant("fp16", "0x1.5p-17"), x));
  }

  std::string heads(const std::string& x) {
    return op(heads_, "reshape",
              fmt::format("shape = {}, x = {}", integers({1, 8, width / 8, positions}), conv(x)));
  }

  std::string binary(const std::string& type, std::string_view kind, const std::string& x,
                     const std::string& y, std::string_view transposed = "") {
    const std::string flag =
        transposed.empty() ? "" : fmt::format("{} = {}, ", transposed, constant("bool", "true"));
    return op(type, kind, fmt::format("{}x = {}, y = {}", flag, x, y));
  }

  std::string attention(const std::string& x) {
    const std::string normed = norm(x);
    const std::string q = heads(normed);
    std::string y = binary(scores_, "matmul", q, heads(normed), "transpose_x");
    y = binary(scores_, "add", binary(scores_, "mul", y, constant("fp16", "0x1p-3")), "mask");
    y = op(scores_, "softmax", fmt::format("axis = {}, x = {}", constant("int32", "-1"), y));
    y = binary(heads_, "matmul", heads(normed), y, "transpose_y");
    y = op(plain_, "reshape",
           fmt::format("shape = {}, x = {}", integers({1, width, 1, positions}), y));
    return binary(plain_, "add", x, conv(y));
  }

  std::string feed_forward(const std::string& x) {
    return binary(plain_, "add", x, conv(op(plain_, "gelu", "x = " + conv(norm(x)))));
  }

  std::string plain_ = fmt::format("tensor<fp16, [1, {}, 1, {}]>", width, positions);
  std::string heads_ = fmt::format("tensor<fp16, [1, 8, {}, {}]>", width / 8, positions);
  std::string scores_ = fmt::format("tensor<fp16, [1, 8, {0}, {0}]>", positions);
  std::vector<std::uint16_t> matrix_ = std::vector<std::uint16_t>(width * width);
  std::ofstream weights_;
  std::string text_;
  int layer_ = 0;
  int count_ = 0;
};

/// Memory that is not a mapped file; Linux only.
std::optional<double> private_megabytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == "RssAnon:" && status >> kibibytes) return kibibytes * 1024e-6;
  }
  return std::nullopt;
}

bool time_check(const fs::path& model) {
  std::vector<double> times;
  for (int round = 0; round < 5; ++round) {
    const Instant start = Clock::now();
    const auto checked = capture({program_folder() / "wattlab", "check", model}, Seconds(60));
    times.push_back(to_milliseconds(elapsed_since(start)));
    if (checked && checked->exit.succeeded()) continue;
    fmt::print(stderr, "check failed: {}\n", checked ? checked->errors : checked.error().text());
    return false;
  }
  std::ranges::sort(times);
  fmt::print("check: median {:.0f} ms, from {:.0f} to {:.0f} ms (target 1000)\n", times[2],
             times.front(), times.back());
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  fmt::print("check: peak resident size {:.0f} MB, with the mapped pages that it touched\n",
             static_cast<double>(usage.ru_maxrss) * 1024e-6);
  return true;
}

bool time_graph(const fs::path& model) {
  ui::Workspace workspace;
  ui::MilPanel panel(workspace);
  panel.resize(1280, 640);
  panel.show();
  panel.grab();
  const double before = private_megabytes().value_or(NAN);
  double peak = before;
  Seconds longest_pause{};
  Instant last_tick = Clock::now();
  const auto tick = [&] {
    longest_pause = std::max(longest_pause, elapsed_since(last_tick));
    peak = std::max(peak, private_megabytes().value_or(NAN));
    last_tick = Clock::now();
  };
  QTimer ticks;
  QObject::connect(&ticks, &QTimer::timeout, tick);
  ticks.start(5);

  QEventLoop loop;
  QObject::connect(&panel, &ui::MilPanel::graph_updated, &loop, &QEventLoop::quit);
  const Instant start = Clock::now();
  if (!panel.open(model)) return false;
  loop.exec();
  tick();
  panel.grab();
  tick();
  if (!panel.model()) return false;
  fmt::print("graph: {} nodes drawn after {} (target 2 s)\n", panel.model()->faces.size(),
             to_string(elapsed_since(start)));
  QTimer::singleShot(1000, &loop, &QEventLoop::quit);
  loop.exec();
  fmt::print("graph: peak of {:.0f} MB beyond the mapped weights (target 200)\n", peak - before);
  fmt::print("graph: longest pause of the UI thread {} (target 50 ms)\n", to_string(longest_pause));

  auto* canvas = panel.findChild<ui::GraphCanvas*>();
  for (const double zoom : {1.0, 0.36, 0.02}) {
    canvas->zoom_by(zoom / canvas->zoom());
    const Instant frame = Clock::now();
    canvas->grab();
    fmt::print("graph: a frame at zoom {} takes {}\n", zoom, to_string(elapsed_since(frame)));
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  const TemporaryFolder scratch = TemporaryFolder::create().value();
  const fs::path model = (argc > 1 ? fs::path(argv[1]) : scratch.path()) / "scale.mlmodelc";
  if (!fs::exists(model / "model.mil")) {
    fs::create_directories(model / "weights");
    if (!write_file(model / "model.mil", ModelWriter(model).write())) return 1;
  }
  fmt::print("model: {} of text, {} of weights\n", format_bytes(fs::file_size(model / "model.mil")),
             format_bytes(fs::file_size(model / "weights/weight.bin")));
  return time_check(model) && time_graph(model) ? 0 : 1;
}
