#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sampler/code_reader.hpp"
#include "sampler/stack_sample.hpp"

namespace funnel::sampling {

// Reads the stacks of one CPython while it runs, so nothing that it reads is trusted.
class PythonReader {
 public:
  // folder is proc/PID.
  PythonReader(const std::string& folder, Address runtime, const Layout& layout);

  // Each PyThreadState, by the id that its thread has inside the process. Empty before Python has
  // started, and after an exec or the end.
  std::map<int, Address> thread_states();
  // As of that call's interpreters.
  bool is_collecting();
  // Nullopt if the stack changed under each try.
  std::optional<Frames> stack(Address thread_state, bool is_running, double now);

 private:
  struct RawFrame {
    Address address;
    Address code;
    Address instruction;
    std::uint32_t bytecode_copy;
  };

  std::optional<Address> top_frame(Address thread_state);
  bool has_no_frames(Address thread_state);
  [[nodiscard]] bool can_be_outermost(int owner, bool is_running) const;
  std::optional<std::vector<RawFrame>> walk(Address frame, bool is_running);
  std::optional<Frames> resolve(const std::vector<RawFrame>& raw, double now);
  std::optional<std::int64_t> offset_in(const Code& code, const RawFrame& frame);

  ProcFile memory_;
  Address runtime_;
  Layout layout_;
  CodeReader codes_{memory_, layout_};
  std::vector<Address> interpreters_;
};

}  // namespace funnel::sampling
