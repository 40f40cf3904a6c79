// The ranks in step: the first gathers a message from each, and announces what comes next. Every
// wait sleeps, and ends if the other side falls silent.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "targets/pipeline/process/channel.hpp"
#include "targets/pipeline/ranks/transport.hpp"

namespace funnel {

// A step failed on some rank, and all are still in step. On the first rank it names them.
class RankFault : public Error {
 public:
  explicit RankFault(const Error& error) : Error(error) {}
};

// A rank no longer answers, so the run cannot go on.
class RankLost : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// On the other ranks: the first has ended the run.
class RunEnded : public std::exception {};

class World {
 public:
  explicit World(std::unique_ptr<Transport> transport);

  [[nodiscard]] int rank() const { return transport_->rank(); }
  [[nodiscard]] int size() const { return transport_->size(); }
  [[nodiscard]] bool leads() const { return rank() == 0; }
  void name_hosts(std::vector<std::string> hosts) { hosts_ = std::move(hosts); }
  // How long a rank may be silent.
  void set_patience(double seconds) { patience_ = seconds; }

  // Shows the others that this rank lives. Call it a few times a second. It throws, as all that
  // follow do, if the run has been ended or interrupted or has lost a rank.
  void pulse();

  // One step. The first rank gets every rank's message, or a RankFault; the others get nothing.
  std::vector<Message> gather(Message own);
  // The same with the message that `work` gives, or the Error that it throws.
  std::vector<Message> gather_outcome(const std::function<Message()>& work);
  // A broadcast: the first rank announces, and the others listen.
  void announce(const Message& message);
  Message listen();

  // On the first rank: names those that do not answer at once, or gives nothing.
  std::string roll_call();
  // Ends the run in order, or by force if a rank is lost. Only the first rank's status counts
  // unless that rank is the one lost.
  void leave(int status);

 private:
  struct Contact {
    std::deque<Envelope> envelopes;
    double heard_at = 0;
    bool has_left = false;
  };

  std::vector<Message> gather_envelope(Envelope own);
  void read_envelopes();
  void send_to_contacts(int tag, const Message& body = {});
  // Polls until the condition holds, or the time is up.
  bool sleep_until(const std::function<bool()>& condition, double seconds = 1e18);
  [[nodiscard]] std::vector<int> contacts() const;
  [[nodiscard]] std::string named(const std::vector<int>& ranks) const;
  [[nodiscard]] Error fault_in(const std::vector<Envelope>& envelopes) const;

  std::unique_ptr<Transport> transport_;
  std::vector<Contact> contacts_;
  std::vector<std::string> hosts_;
  double patience_ = 120;
  // This clock does not advance while the job is suspended.
  double clock_ = 0;
  double looked_at_;
  double pulsed_at_ = 0;
  std::vector<int> interrupted_;
  bool has_lost_a_rank_ = false;
};

}  // namespace funnel
