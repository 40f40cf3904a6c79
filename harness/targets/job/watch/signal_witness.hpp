// An idle process in Funnel's group, which tells a signal for the whole group from one for Funnel.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/files.hpp"

namespace funnel::watch {

// The signals must be blocked in the calling thread. The witness inherits that, and keeps them.
class SignalWitness {
 public:
  SignalWitness();
  ~SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;

  // For a signal that Funnel has just taken. It waits a moment, and drops repeats of that signal.
  bool also_got(int number);

 private:
  void start();

  // The witness reads this pipe, and so ends with Funnel.
  FileDescriptor input_;
  pid_t pid_ = 0;
  // A bit for each signal that an earlier witness held, and that Funnel has yet to take.
  std::uint64_t got_ = 0;
};

}  // namespace funnel::watch
