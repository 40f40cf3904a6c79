// Where the host is at a moment: in which function of the user's, operator and part of the step.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "core/trace/event_names.hpp"

namespace funnel {

// The first is nowhere in particular.
using ContextId = std::uint32_t;

struct Context {
  // The user's innermost frame, and the innermost of a library beneath it, or else a module or a
  // label. They point into the Contexts.
  const CodePlace* function = nullptr;
  const CodePlace* inside = nullptr;
  // Unless it is exact, the function has come at least as far as this line.
  int line = 0;
  bool line_is_exact = false;
  StepPart part = StepPart::other;
  // The outermost operator, which is the one that the user called, and the innermost.
  NameId op = 0;
  NameId inner_op = 0;
  // The call to the GPU's driver, or for a copy what the GPU calls that.
  NameId call = 0;

  bool operator==(const Context&) const = default;
};

class Contexts {
 public:
  explicit Contexts(const Trace& trace);

  [[nodiscard]] const Context& operator[](ContextId id) const { return all_[id]; }
  [[nodiscard]] std::size_t size() const { return all_.size(); }
  ContextId id_of(const Context& context);

  const Meaning& meaning(const HostEvent& event);
  // That of an event which begins in the outer one.
  Context within(Context outer, const HostEvent& event);

 private:
  struct Hash {
    std::size_t operator()(const Context& context) const;
  };

  const std::vector<const Meaning*>& frames_of(NameId stack);

  const Trace* trace_;
  // Otherwise the forward pass is every operator that belongs to nothing else.
  bool shows_model_ = false;
  std::deque<Meaning> meanings_;
  // By a name, and the kind of its event.
  std::vector<std::array<const Meaning*, 4>> known_;
  // The outermost first.
  std::map<NameId, std::vector<const Meaning*>> stacks_;
  std::vector<Context> all_;
  std::unordered_map<Context, ContextId, Hash> ids_;
};

}  // namespace funnel
