// Reads objects, one after another. A request that fails in passing is made again, from where it
// was.
#pragma once

#include <cstdint>
#include <funnel/plugin.hpp>
#include <string>

#include "remote/connection.hpp"
#include "remote/limits.hpp"
#include "remote/store.hpp"

namespace funnel::remote {

struct NotFound : BadInput {
  using BadInput::BadInput;
};

// Since they were last taken.
struct Waits {
  double requests = 0;
  double first_byte_seconds = 0;
  // Why the last retry was needed, if one was.
  std::string retried;
};

class Download {
 public:
  Download(const Store& store, Limits limits) : store_(&store), limits_(std::move(limits)) {}

  // Sends nothing yet. With `in_parts`, it finds out whether hang_up is possible.
  void open(const Object& object, bool in_parts = false);
  // Appends what comes next. False at the object's end. Throws NotFound, BadInput for another
  // refusal, and std::runtime_error once the retries or the run's caps are used up.
  bool read(std::string& body);
  // The next read then asks for the rest. It does nothing if the server cannot do that.
  void hang_up();

  [[nodiscard]] bool is_connected() const { return is_sent_; }
  [[nodiscard]] const Response& response() const { return connection_.response(); }
  void forget_waits() { waits_ = {.retried = waits_.retried}; }
  Waits take_waits() { return std::exchange(waits_, {}); }

 private:
  void send();
  bool receive(std::string& body);
  [[nodiscard]] double patience() const;
  void forget_failures();
  void advance(std::uint64_t bytes);
  void prepare_to_retry(const std::string& refusal);
  void check_retries(const std::string& message);

  const Store* store_;
  Limits limits_;
  Connection connection_;
  Object object_;
  bool in_parts_ = false;
  bool is_sent_ = false;
  std::uint64_t offset_ = 0;
  // From a server that ignores a range, and starts again.
  std::uint64_t to_pass_over_ = 0;
  // These are since the last progress, which a trickle of bytes is not.
  int failures_ = 0;
  int stalls_ = 0;
  int throttles_ = 0;
  int moves_ = 0;
  double backed_off_seconds_ = 0;
  std::uint64_t trickled_bytes_ = 0;
  double waited_seconds_ = 0;
  // That was not in vain.
  double longest_wait_ = 0;
  Waits waits_;
};

// For a stage: the harness's counter, and the download's waits as the call's counters.
CountTraffic traffic_counter(const Context& context);
void report_waits(Download& download, const Call& call);

}  // namespace funnel::remote
