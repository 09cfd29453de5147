#include "core/runner/model_ptx.h"

#include <algorithm>

#include "core/kernel/launch_plan.h"

namespace wattlab::lab {

Result<std::string> model_to_ptx(SourceProgram& program, Backend& backend, CompileRequest request) {
  request.options.mlir.target = Target::gpu;
  request.options.listings = true;
  const Report report = TRY(program.compile(backend, request))->report();
  const auto ptx = std::ranges::find(report.listings, "PTX", &Listing::title);
  if (!report.launch_plan || ptx == report.listings.end()) {
    return fail("the model computes nothing that a GPU would run");
  }
  return as_comment(*report.launch_plan) + ptx->text;
}

}  // namespace wattlab::lab
