#include "remote/limits.hpp"

#include <fmt/core.h>

#include <mutex>

#include "base/text.hpp"

namespace funnel::remote {

std::vector<Param> Limits::declared_after(std::vector<Param> params) {
  params.push_back(
      Param::integer(kMaxRequests, "500000", "the run ends once it has made this many requests")
          .range(1, 1e15)
          .tuning());
  params.push_back(
      Param::number(kMaxGigabytes, "100", "the run ends once it has downloaded this much")
          .range(1e-6, 1e9)
          .tuning());
  return params;
}

Limits::Limits(const Setup& setup)
    : read_(static_cast<const RunStateExtension*>(setup.host_extension(kRunStateExtension))->read),
      stage_(setup->name),
      max_requests_(static_cast<std::uint64_t>(setup.integer(kMaxRequests))),
      max_gigabytes_(setup.number(kMaxGigabytes)) {}

void Limits::count_request(CountTraffic count, bool is_retry) const {
  check_bytes();
  // Or several workers would each take the last request.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (read_().requests >= max_requests_) {
    const auto cap = static_cast<double>(max_requests_);
    end_run(counted(cap, "request"), kMaxRequests, cap);
  }
  count(1, is_retry ? 1 : 0, 0);
}

void Limits::check_bytes() const {
  if (static_cast<double>(read_().bytes) >= max_gigabytes_ * 1e9) {
    end_run(fmt::format("{:g} GB", max_gigabytes_), kMaxGigabytes, max_gigabytes_);
  }
}

void Limits::end_run(const std::string& cap, const char* param, double value) const {
  throw std::runtime_error(fmt::format(
      "{}it has reached its cap of {}, which is there since traffic may cost money. To allow more, "
      "add --set {}.{}={:.12g}",
      kRunEnds, cap, stage_, param, 10 * value));
}

}  // namespace funnel::remote
