#include "core/language/program.h"

namespace wattlab::lab {
namespace {

class MlirProgram final : public Program {
 public:
  MlirProgram(Source source, Description description)
      : source_(std::move(source)), description_(std::move(description)) {}

  Description describe() override { return description_; }

  Result<std::unique_ptr<Kernel>> compile(Backend& backend,
                                          const CompileRequest& request) override {
    return backend.compile_mlir(source_, request);
  }
  Result<std::string> generate_ptx(Backend& backend, const CompileOptions& options) override {
    return backend.mlir_to_ptx(source_, options.mlir);
  }

 private:
  Source source_;
  Description description_;
};

}  // namespace

OpenedProgram open_mlir(const ProgramInput& input, Backend& backend) {
  Description description = TRY(backend.describe_mlir(input.source));
  return std::make_unique<MlirProgram>(input.source, std::move(description));
}

}  // namespace wattlab::lab
