// Marks ranges in each way that NVIDIA's own headers offer.

#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <nvtx3/nvtx3.hpp>
#include <thread>

namespace {

struct Library {
  static constexpr const char* name = "library";
};

void work() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

}  // namespace

int main() {
  if (nvtxRangePushA("outer") != 0 || nvtxRangePushW(L"größe €") != 1) return 1;
  work();
  nvtxRangePop();
  {
    const nvtx3::registered_string_in<Library> name{"registered"};
    const nvtx3::scoped_range_in<Library> range{name};
    // This ends `outer`, since each domain has its own stack.
    nvtxRangePop();
    work();
    work();
    work();
  }
  const nvtxRangeId_t handed_on = nvtxRangeStartA("handed on");
  std::thread([handed_on] {
    const nvtx3::scoped_range range{"thread"};
    work();
    nvtxRangeEnd(handed_on);
  }).join();
  if (::fork() == 0) {
    nvtxRangePushA("child\nleft open");
    work();
    ::_exit(0);
  }
  ::wait(nullptr);
  return nvtxRangePop() < 0 ? 0 : 1;
}
