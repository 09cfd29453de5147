#pragma once

#include <deque>
#include <future>
#include <list>

#include "core/lab/remote/link.h"

namespace wattlab::lab {

/// How often a job is tried before its lost links are put down to the job itself.
inline constexpr int max_job_attempts = 3;

/// Up to so many links for one sweep, each with a device to itself. All the devices are of one
/// model, so that their figures can be compared.
class Pool {
 public:
  /// Opens the first link, which settles the model. Others are opened as jobs come to wait.
  static Result<std::unique_ptr<Pool>> open(Route route, int size, const Job& job,
                                            const std::stop_token& stop, const Waiting& waiting);
  ~Pool();

  const ComputeDevice& device() const { return device_; }
  /// Waits for a free device and then for the job, which is tried again if its link is lost.
  Run run(const Job& job);

  /// With several links, each gives only its own device, with the host in its id.
  Status sample(Watch watch);
  void stop_sampling();
  /// Those that have had a link, in order of name.
  std::vector<std::string> hosts() const;
  /// Why jobs were repeated or links went unused.
  Diagnostics warnings() const;

 private:
  struct Ticket {
    const Job* job = nullptr;
    std::promise<Run> answer;
    int attempts = 0;
  };
  /// A link with the device that it has claimed.
  struct Seat {
    std::shared_ptr<Link> link;
    ComputeDevice device;
    std::string claim;
  };

  Pool(Route route, int size, const Job& job, const std::stop_token& stop);
  Result<Seat> claim(std::shared_ptr<Link> link, std::span<const ComputeDevice> devices);
  Result<Seat> find_seat();
  void add_lane(std::optional<Seat> seat);
  Failure keep_lane(std::optional<Seat> seat);
  /// Until the link is lost or the pool closes. Gives how many jobs it finished.
  int serve(const Seat& seat);
  void take_back(Ticket ticket, const Failure& why);
  std::string distinct_id(const Seat& seat);
  Status start_sampling(const Seat& seat);
  void retire(const Failure& why);
  void pause(Seconds time);

  Route route_;
  const std::size_t size_;
  /// Whether the user left open which of a machine's devices is used.
  const bool may_choose_;
  ComputeDevice device_;
  std::stop_source closing_;
  const std::stop_callback<std::function<void()>> on_stop_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Ticket> queue_;
  std::size_t jobs_in_hand_ = 0;
  std::size_t live_lanes_ = 0;
  std::map<std::string, Seat> seats_;
  std::set<std::string> hosts_;
  /// How many lanes ended for each reason.
  std::map<std::string, std::size_t> retirements_;
  std::optional<Failure> last_failure_;
  std::size_t repeats_ = 0;
  std::string last_loss_;

  std::mutex watch_mutex_;
  std::optional<Watch> watch_;
  /// For each host, the claim that each id in the readings stands for.
  std::map<std::string, std::map<std::string, std::string>> claims_by_id_;

  std::list<std::jthread> lanes_;
};

}  // namespace wattlab::lab
