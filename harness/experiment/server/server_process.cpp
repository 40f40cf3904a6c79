#include "experiment/server/server_process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/interrupt.hpp"
#include "base/progress.hpp"
#include "base/url.hpp"
#include "remote/connection.hpp"
#include "remote/run_state.hpp"
#include "targets/job/profile/deadline.hpp"

namespace funnel {

namespace {

// Any status shows that a server is there, and a GET changes nothing.
remote::Response knock_at([[maybe_unused]] const std::string& url) {
#ifdef FUNNEL_HAS_REMOTE
  constexpr double kSeconds = 2;
  remote::Connection connection;
  connection.send({.url = url, .is_direct = true});
  std::string body;
  connection.receive(body, kSeconds);
  return connection.response();
#else
  throw Error(ErrorKind::unavailable, "this Funnel was built without libcurl.");
#endif
}

}  // namespace

ServerProcess::ServerProcess(ServerStart start, const std::vector<std::string>& leftovers)
    : start_(std::move(start)), deadline_(wall_seconds() + start_.timeout_seconds) {
  const std::string address = without_secrets(start_.url);
  if (const remote::Response found = knock_at(start_.url); !found.could_not_connect) {
    reject(found.status != 0 || found.has_stalled
               ? fmt::format("something already listens at {}, and would be measured in place of "
                             "your command. Stop it, use another port, or leave out the command.",
                             address)
               : fmt::format("cannot tell whether {} is free for your command: {}.", address,
                             found.failure));
  }
  tell_user(fmt::format(
      "Starting the server, and waiting up to {:g} s for {}. {}", start_.timeout_seconds, address,
      start_.in_place ? "It really writes its files." : "What it writes is dropped."));
  process_.emplace(ScriptPlan{.command = start_.command,
                              .in_place = start_.in_place,
                              .allow_network = start_.allow_network,
                              .leftovers = leftovers},
                   std::map<std::string, std::string>(), folder_.path() / "server.log");
}

void ServerProcess::await_answer() {
  constexpr long kNotReady = 503;
  for (remote::Response response = knock_at(start_.url);
       response.status == 0 || response.status == kNotReady; response = knock_at(start_.url)) {
    wait_for_start(response.status == 0 ? response.failure : "HTTP 503");
  }
  throw_if_ended();
}

void ServerProcess::wait_for_start(const std::string& last_failure) {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  throw_if_interrupted();
  throw_if_ended();
  if (wall_seconds() > deadline_) {
    process_->show_last_output("server", start_.config);
    throw Error(
        ErrorKind::failed,
        fmt::format("the server was not ready at {} within {:g} s. Check its port, or raise "
                    "--start-timeout. The last try: {}",
                    without_secrets(start_.url), start_.timeout_seconds, last_failure));
  }
}

// The supervisor may have reaped it, and taken its status.
bool ServerProcess::is_running() {
  return !process_->exit_status() && std::ranges::count(process_->pids(), pid()) > 0;
}

void ServerProcess::throw_if_ended() {
  if (is_running()) {
    return;
  }
  const std::optional<int> status = process_->exit_status();
  process_->end();
  process_->show_last_output("server", start_.config);
  throw Error(ErrorKind::failed,
              fmt::format("{}the server's command has ended{}{}", remote::kRunEnds,
                          status ? fmt::format(" with status {}", *status) : "",
                          status == 0 ? ". It must stay in the foreground" : ""));
}

// A launcher such as docker passes this on, which it could not do if it were killed.
void ServerProcess::ask_to_stop() {
  constexpr double kMostSeconds = 5;
  if (process_ && is_running()) {
    kill(pid(), SIGTERM);
    for (Deadline deadline(kMostSeconds); is_running() && !deadline.has_passed();) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
}

void ServerProcess::stop() {
  ask_to_stop();
  process_->end();
  if (knock_at(start_.url).status != 0) {
    tell_user(
        fmt::format("The command has ended, but {} still answers. If it started a container, "
                    "stop that yourself.",
                    without_secrets(start_.url)));
  }
}

}  // namespace funnel
