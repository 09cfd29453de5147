#include "tests/support/support.h"

namespace wattlab::testing {

fs::path project_file(const fs::path& relative) { return WATTLAB_SOURCE_DIR / relative; }

std::optional<fs::path> corpus(const fs::path& relative) {
  fs::path path = project_file("../shared/corpus" / relative).lexically_normal();
  if (!fs::exists(path)) return std::nullopt;
  return path;
}

fs::path stand_in(const std::string& name) {
  return program_folder().parent_path() / "stand-ins" / (name + ".so");
}

Captured wattlab(const Command& arguments) {
  Command command{program_folder() / "wattlab"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const auto captured = capture(command, Seconds(300));
  return captured ? *captured : Captured{.exit = {-1}, .errors = captured.error().text()};
}

Tensor tensor_of(ElementType type, Shape shape, const std::vector<double>& values) {
  Tensor tensor = Tensor::zeros(type, std::move(shape)).value();
  if (tensor.size() != values.size()) qFatal("tensor_of: the values do not fill the shape");
  for (std::size_t i = 0; i < values.size(); ++i) tensor.set(i, values[i]);
  return tensor;
}

std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = to_double(tensor.at(i));
  return values;
}

fs::path Scratch::write(const fs::path& name, std::string_view bytes) const {
  fs::path file = path(name);
  fs::create_directories(file.parent_path());
  if (const Status written = write_file(file, bytes); !written) {
    qFatal("%s", written.error().text().c_str());
  }
  return file;
}

}  // namespace wattlab::testing
