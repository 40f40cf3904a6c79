#pragma once

#include <map>
#include <optional>
#include <string>

#include "sampler/kernel_thread.hpp"
#include "sampler/python_reader.hpp"

namespace funnel::sampling {

// Joins what the kernel and Python say of the threads of one process.
class PythonProcess {
 public:
  // folder is proc/PID.
  PythonProcess(const std::string& folder, Address runtime, const Layout& layout);

  // Sets the threads and is_collecting. False if this Python does not run in the process, be it
  // not yet or no longer. The first call counts CPU time from each thread's start.
  bool look(ProcessSample& sample);

 private:
  struct Thread {
    explicit Thread(const std::string& folder) : kernel(folder) {}
    KernelThread kernel;
    ThreadSample last;
    double ran_at = 0;
    // Until a stack has been read whole.
    bool is_stale = true;
  };

  void list_threads(double now);
  bool find_thread_states();
  // Whether the thread has run.
  bool refresh(Thread& thread, bool has_run, double now);

  std::string tasks_;
  PythonReader python_;
  std::map<int, Thread> threads_;
  std::map<int, Address> thread_states_;
  bool is_collecting_ = false;
};

}  // namespace funnel::sampling
