#pragma once

#include <QTest>
#include <initializer_list>
#include <optional>
#include <string>

#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/tensor/tensor.h"

namespace wattlab::testing {

/// A file of the project, from its root.
fs::path project_file(const fs::path& relative);
/// A file or folder of the corpus beside the project, if it is there.
std::optional<fs::path> corpus(const fs::path& relative);
/// The library that `wattlab_stand_in(name)` builds.
fs::path stand_in(const std::string& name);

/// Runs the `wattlab` program.
Captured wattlab(const Command& arguments);

Tensor tensor_of(ElementType type, Shape shape, const std::vector<double>& values);
std::vector<double> values_of(const Tensor& tensor);

/// A folder that lasts as long as this object.
class Scratch {
 public:
  fs::path path(const fs::path& name = {}) const { return folder_.path() / name; }
  /// Makes the folders on the way, and gives the file's path.
  fs::path write(const fs::path& name, std::string_view bytes) const;

 private:
  TemporaryFolder folder_ = TemporaryFolder::create().value();
};

}  // namespace wattlab::testing

/// Fails the test with the diagnostics unless the Result holds a value.
#define VERIFY_OK(result)                                                \
  do {                                                                   \
    const auto& verified = (result);                                     \
    QVERIFY2(verified, verified ? "" : verified.error().text().c_str()); \
  } while (false)

#define VERIFY_CONTAINS(text, part)                                       \
  do {                                                                    \
    const std::string searched(text);                                     \
    QVERIFY2(searched.find(part) != std::string::npos, searched.c_str()); \
  } while (false)

/// Expects a Result to have failed, with `part` in its diagnostics.
#define VERIFY_FAILS(result, part)                   \
  do {                                               \
    const auto& refused = (result);                  \
    QVERIFY2(!refused, "it did not fail");           \
    VERIFY_CONTAINS(refused.error().text(), (part)); \
  } while (false)

#define SKIP_WITHOUT_CORPUS()                                                   \
  do {                                                                          \
    if (!::wattlab::testing::corpus("")) QSKIP("../shared/corpus is not here"); \
  } while (false)
