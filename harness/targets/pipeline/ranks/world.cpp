#include "targets/pipeline/ranks/world.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "targets/pipeline/process/protocol.hpp"

namespace funnel {

namespace {

enum Tag : std::uint8_t { kStep, kFault, kAlive, kRollCall, kInterrupted, kLeaving };

// Long enough for a rank to kill a child that is stuck.
constexpr double kFarewellSeconds = 8;

}  // namespace

World::World(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)), contacts_(transport_->size()), looked_at_(wall_seconds()) {}

std::vector<int> World::contacts() const {
  std::vector<int> ranks;
  for (int other = 0; other < size(); ++other) {
    if ((other == 0) != leads()) {
      ranks.push_back(other);
    }
  }
  return ranks;
}

std::string World::named(const std::vector<int>& ranks) const {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> names;
  for (const int one : ranks) {
    if (names.size() == kMostNamed) {
      names.push_back(fmt::format("{} more", ranks.size() - kMostNamed));
      break;
    }
    names.push_back(fmt::format("rank {}{}", one, hosts_.empty() ? "" : " on " + hosts_.at(one)));
  }
  return listed(names);
}

void World::send_to_contacts(int tag, const Message& body) {
  for (const int other : contacts()) {
    transport_->send({other, tag, body});
  }
}

void World::read_envelopes() {
  const double now = wall_seconds();
  clock_ += std::min(now - std::exchange(looked_at_, now), 1.0);
  while (std::optional<Envelope> envelope = transport_->receive()) {
    Contact& contact = contacts_.at(envelope->rank);
    contact.heard_at = clock_;
    if (envelope->tag == kRollCall) {
      transport_->send({envelope->rank, kAlive});
    } else if (envelope->tag == kInterrupted) {
      interrupted_.push_back(envelope->rank);
    } else if (envelope->tag == kLeaving) {
      contact.has_left = true;
    } else if (envelope->tag != kAlive) {
      contact.envelopes.push_back(std::move(*envelope));
    }
  }
}

void World::pulse() {
  read_envelopes();
  if (!leads() && contacts_.front().has_left) {
    throw RunEnded();
  }
  throw_if_interrupted();
  if (!interrupted_.empty()) {
    throw Error(ErrorKind::interrupted, named(interrupted_) + ": interrupted");
  }
  constexpr double kPulseSeconds = 0.5;
  if (clock_ < pulsed_at_ + kPulseSeconds) {
    return;
  }
  pulsed_at_ = clock_;
  send_to_contacts(kAlive);
  // The first rank has more to do between steps, and is to be the one that names a lost rank.
  const double limit = leads() ? patience_ : 2 * patience_;
  std::vector<int> silent = contacts();
  std::erase_if(silent, [&](int other) { return clock_ - contacts_[other].heard_at <= limit; });
  if (!silent.empty()) {
    has_lost_a_rank_ = true;
    throw RankLost(fmt::format("no answer from {} for {:g} s: hung, killed or cut off.",
                               named(silent), limit));
  }
}

bool World::sleep_until(const std::function<bool()>& condition, double seconds) {
  constexpr std::chrono::microseconds kLongestNap{2000};
  const double deadline = wall_seconds() + seconds;
  for (std::chrono::microseconds nap{100}; !condition(); nap = std::min(nap * 3 / 2, kLongestNap)) {
    if (wall_seconds() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(nap);
  }
  return true;
}

std::vector<Message> World::gather(Message own) {
  return gather_envelope({0, kStep, std::move(own)});
}

std::vector<Message> World::gather_outcome(const std::function<Message()>& work) {
  Envelope own{0, kStep};
  try {
    own.body = work();
  } catch (const RankFault&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) {
      throw;
    }
    own = {0, kFault, failure_reply_of(error)};
  }
  return gather_envelope(std::move(own));
}

std::vector<Message> World::gather_envelope(Envelope own) {
  if (!leads()) {
    transport_->send(std::move(own));
    return {};
  }
  std::vector<Envelope> envelopes(size());
  envelopes.front() = std::move(own);
  for (const int other : contacts()) {
    std::deque<Envelope>& waiting = contacts_[other].envelopes;
    sleep_until([&] {
      pulse();
      return !waiting.empty();
    });
    envelopes[other] = std::move(waiting.front());
    waiting.pop_front();
  }
  if (std::ranges::count(envelopes, kFault, &Envelope::tag) > 0) {
    throw RankFault(fault_in(envelopes));
  }
  std::vector<Message> messages;
  messages.reserve(envelopes.size());
  for (Envelope& envelope : envelopes) {
    messages.push_back(std::move(envelope.body));
  }
  return messages;
}

// The first fault, with all the ranks that had the same.
Error World::fault_in(const std::vector<Envelope>& envelopes) const {
  const Envelope& first = *std::ranges::find(envelopes, kFault, &Envelope::tag);
  std::vector<int> same;
  std::vector<int> others;
  for (const Envelope& envelope : envelopes) {
    if (envelope.tag == kFault) {
      (envelope.body == first.body ? same : others).push_back(envelope.rank);
    }
  }
  const Error error = failure_in(first.body);
  return {error.kind(),
          fmt::format("{}{}{}", same.size() == envelopes.size() ? "" : named(same) + ": ",
                      error.what(), others.empty() ? "" : " (" + named(others) + " failed too)"),
          error.stage()};
}

void World::announce(const Message& message) { send_to_contacts(kStep, message); }

Message World::listen() {
  std::deque<Envelope>& waiting = contacts_.front().envelopes;
  sleep_until([&] {
    pulse();
    return !waiting.empty();
  });
  Message message = std::move(waiting.front().body);
  waiting.pop_front();
  return message;
}

std::string World::roll_call() {
  // A launcher that has lost a rank gives the others about a second.
  constexpr double kSeconds = 0.5;
  read_envelopes();
  const double asked_at = clock_;
  send_to_contacts(kRollCall);
  std::vector<int> silent = contacts();
  const bool all_answered = sleep_until(
      [&] {
        read_envelopes();
        std::erase_if(silent, [&](int other) { return contacts_[other].heard_at > asked_at; });
        return silent.empty();
      },
      kSeconds);
  return all_answered ? "" : named(silent);
}

void World::leave(int status) {
  if (leads()) {
    send_to_contacts(kLeaving);
  } else if (!contacts_.front().has_left) {
    send_to_contacts(kInterrupted);
  }
  // The others stay until the first has saved, since a launcher may kill it once one has gone.
  const std::vector<int> others = contacts();
  const auto have_left = [&] {
    read_envelopes();
    return std::ranges::all_of(others, [this](int other) { return contacts_[other].has_left; });
  };
  if (has_lost_a_rank_ || !sleep_until(have_left, kFarewellSeconds)) {
    transport_->abort(status == 0 ? 1 : status);
    return;
  }
  if (!leads()) {
    send_to_contacts(kLeaving);
  }
  transport_->finish();
}

}  // namespace funnel
