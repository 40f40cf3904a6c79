#include "targets/trace/trace_builder.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace funnel {

namespace {

constexpr std::size_t kMostNameBytes = 4096;

// The names with capitals are from before PyTorch 1.13.
constexpr std::array<std::pair<std::string_view, HostEventKind>, 8> kHostCategories{
    {{"python_function", HostEventKind::python},
     {"cpu_op", HostEventKind::op},
     {"Operator", HostEventKind::op},
     {"operator", HostEventKind::op},
     {"user_annotation", HostEventKind::annotation},
     {"cuda_runtime", HostEventKind::gpu_call},
     {"cuda_driver", HostEventKind::gpu_call},
     {"Runtime", HostEventKind::gpu_call}}};

// Whether it is a copy.
constexpr std::array<std::pair<std::string_view, bool>, 6> kGpuCategories{{{"kernel", false},
                                                                           {"Kernel", false},
                                                                           {"gpu_memcpy", true},
                                                                           {"Memcpy", true},
                                                                           {"gpu_memset", true},
                                                                           {"Memset", true}}};

template <typename Table>
auto look_up(const Table& table, std::string_view category) {
  const auto found = std::ranges::find(table, category, &Table::value_type::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

void RawEvent::clear() {
  is_complete = false;
  category.clear();
  name.clear();
  stack.clear();
  start.reset();
  duration = 0;
  process = thread = correlation = called_from = 0;
}

NameId TraceBuilder::id_of(std::string_view name) {
  name = name.substr(0, kMostNameBytes);
  if (const auto known = ids_.find(name); known != ids_.end()) {
    return known->second;
  }
  const auto id = static_cast<NameId>(names_.size());
  ids_.emplace(names_.emplace_back(name), id);
  return id;
}

void TraceBuilder::add(const RawEvent& event) {
  // The profiler gives an event whose time it has lost a start of zero, or an absurd length.
  constexpr double kLongestMicroseconds = 1e11;
  const bool has_times = event.start >= 0 && event.start < 1e19 && event.duration >= 0 &&
                         event.duration < kLongestMicroseconds;
  if (!event.is_complete || !has_times || (event.start == 0 && origin_ > kLongestMicroseconds)) {
    return;
  }
  const std::optional<HostEventKind> kind = look_up(kHostCategories, event.category);
  const std::optional<bool> is_copy = look_up(kGpuCategories, event.category);
  if (!kind && !is_copy.has_value()) {
    return;
  }
  const double since = event.start.value_or(0) - origin_.value_or(event.start.value_or(0));
  origin_ = origin_ ? origin_ : event.start;
  const double start = 1e-6 * since;
  const double end = 1e-6 * (since + event.duration);
  const std::uint32_t thread =
      threads_.try_emplace({event.process, event.thread}, threads_.size()).first->second;
  if (!kind) {
    trace_.gpu.push_back({start, end, event.correlation, id_of(event.name), thread, is_copy == true,
                          static_cast<std::uint16_t>(event.process)});
    return;
  }
  // Each has an object's address in its name, and says no more than the operator that it calls.
  const bool is_builtin = kind == HostEventKind::python && event.name.starts_with("<built-in");
  // The stacks that end so come with Python's own events, which say more.
  const bool has_stack = !event.stack.ends_with(';');
  trace_.host.push_back({start, end, event.correlation, is_builtin ? 0 : id_of(event.name),
                         has_stack ? id_of(event.stack) : 0, thread, event.called_from & 0xffffffU,
                         *kind});
}

Trace TraceBuilder::finish() && {
  ids_.clear();
  trace_.names.assign(std::move_iterator(names_.begin()), std::move_iterator(names_.end()));
  std::ranges::sort(trace_.host, [](const HostEvent& one, const HostEvent& other) {
    return std::tuple(one.start, other.end, HostEventKind{one.kind}) <
           std::tuple(other.start, one.end, HostEventKind{other.kind});
  });
  if (!trace_.gpu.empty()) {
    trace_.device = device_names_[trace_.gpu.front().device];
  }
  return std::move(trace_);
}

}  // namespace funnel
