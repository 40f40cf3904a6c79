// Goes wrong in a chosen way, in a chosen callback.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "funnel/plugin.hpp"

namespace {

int recurse(int depth) {
  volatile char frame[1024] = {};
  return depth < 0 ? 0 : recurse(depth + 1) + frame[depth % 1024];
}

void hang() {
  while (true) {
    pause();
  }
}

// Starts a process that never ends, notes both process ids, and hangs.
void hang_with_a_child(const funnel::Context& context, bool own_session) {
  const pid_t child = fork();
  if (child == 0) {
    if (own_session) {
      setsid();
    }
    hang();
  }
  std::ofstream(context.text("pid_file")) << getpid() << ' ' << child << '\n';
  hang();
}

void go_wrong(const funnel::Context& context, const std::string& how) {
  if (how == "crash") {
    raise(SIGSEGV);
  } else if (how == "crash_in_thread") {
    std::thread(std::abort).join();
  } else if (how == "overflow") {
    recurse(0);
  } else if (how == "kill") {
    raise(SIGKILL);
  } else if (how == "exit") {
    std::exit(0);
  } else if (how == "throw") {
    throw std::runtime_error("the widget broke");
  } else if (how == "throw_int") {
    throw 7;
  } else if (how == "out_of_memory") {
    throw funnel::OutOfMemory("the card is full");
  } else if (how == "skip") {
    throw funnel::Skip("not to my taste");
  } else if (how == "hang") {
    hang();
  } else if (how == "fork" || how == "daemon") {
    hang_with_a_child(context, how == "daemon");
  } else if (how == "unknown_param") {
    static_cast<void>(context.integer("absent"));
  } else if (how == "wrong_type") {
    static_cast<void>(context.number("how"));
  }
}

std::string how_now(const funnel::Setup& setup) {
  return access(setup.text("only_while").c_str(), F_OK) == 0 ? setup.text("how") : "not";
}

void go_wrong_in(const funnel::Setup& setup, const char* callback) {
  if (setup.text("in") == callback) {
    go_wrong(setup, how_now(setup));
  }
}

class Misbehave {
 public:
  struct Shared {
    explicit Shared(const funnel::Setup& setup) { go_wrong_in(setup, "open"); }
  };

  static funnel::Declaration declare() {
    using funnel::Param;
    return {
        .stage = "misbehave",
        .backend = "test",
        .flags = FUNNEL_TRAIT_KEEPS_FORMAT,
        .takes = FUNNEL_KIND_ANY,
        .params = {
            Param::text("how", "not", ""), Param::text("only_while", ".", "this file exists"),
            Param::text("in", "process", "").choices({"configure", "open", "create", "process"}),
            Param::path("pid_file", nullptr, "").optional()}};
  }
  static void configure(const funnel::Setup& setup, funnel_traits& /*traits*/,
                        funnel_buffer& /*output*/) {
    go_wrong_in(setup, "configure");
  }

  explicit Misbehave(const funnel::Setup& setup)
      : how_(setup.text("in") == "process" ? how_now(setup) : "not") {
    go_wrong_in(setup, "create");
    if (how_ == "print") {
      std::puts("chatter from a plugin");
    }
  }

  void process(const funnel::Call& call) const {
    go_wrong(call, how_);
    if (how_ == "wrong_shape") {
      static_cast<void>(call.output(funnel::image_format(1, 7)));
    } else if (how_ == "copy") {
      static_cast<void>(call.output(*call->input));
    } else if (how_ == "negative_time") {
      call.add_device_time(-1);
    }
    if (how_ != "no_output") {
      call.pass_input();
    }
  }

 private:
  std::string how_;
};

}  // namespace

FUNNEL_PLUGIN(Misbehave)
