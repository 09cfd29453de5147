#include "core/language/mlir/parts.h"

#include "core/base/text.h"

namespace wattlab::lab {

Source Part::source_in(const Source& whole) const {
  return {whole.path, std::string(first_line - 1, '\n').append(text_in(whole))};
}

std::vector<Part> find_parts(std::string_view text) {
  std::vector<Part> parts;
  Part part;
  bool has_code = false;
  int number = 1;
  for (std::size_t start = 0; start < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', start), text.size() - 1) + 1;
    const std::string_view line = trim(text.substr(start, end - start));
    if (line == "// -----") {
      if (std::exchange(has_code, false)) parts.push_back(part);
      part = {number + 1, end};
    } else {
      has_code = has_code || (!line.empty() && !line.starts_with("//"));
      part.size = end - part.offset;
    }
    start = end;
  }
  if (has_code) parts.push_back(part);
  return parts;
}

}  // namespace wattlab::lab
