#include "worker.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/counted_reads.hpp"
#include "formats.hpp"

namespace funnel::python {

namespace {

Reads reads_of(const Setup& setup, const Code& code) {
  if (code.role() != Role::dataset || code.gives_batches()) {
    return Reads::ignored;
  }
  return code.uses_root() && storage_reads_are_counted(setup->dataset_path) ? Reads::counted
                                                                            : Reads::uncertain;
}

void report_extras(const Call& call, const Json& extras) {
  if (extras.is_null()) {
    return;
  }
  const auto each = [&extras](const char* kind, const auto& report) {
    if (const auto found = extras.find(kind); found != extras.end()) {
      for (const auto& [name, value] : found->items()) {
        report(name.c_str(), value);
      }
    }
  };
  each("parts", [&call](const char* name, double seconds) { call.add_part_time(name, seconds); });
  each("counters", [&call](const char* name, double amount) { call.add_counter(name, amount); });
  each("facts", [&call](const char* key, const Json& value) { call.fact(key, value); });
  each("warnings", [&call](const char* id, const Json& message) { call.warn(id, message); });
}

}  // namespace

Worker::Worker(const Setup& setup, const Code& code)
    : code_(&code),
      process_(code.new_worker(setup)),
      meter_(process_->pid(), reads_of(setup, code)) {
  process_->ask({{"do", "start"},
                 {"seed", setup->seed + setup->worker_index},
                 {"sweep", {{"batch_size", setup->batch_size}, {"workers", setup->workers}}},
                 {"wants_bytes", code.kind() == FUNNEL_KIND_BYTES},
                 {"is_unread", (setup->flags & FUNNEL_SETUP_OUTPUT_IS_UNREAD) != 0},
                 {"fields_are_read", (setup->flags & FUNNEL_SETUP_ATTACHMENTS_ARE_READ) != 0}},
                std::array{inbox_.fd(), outbox_.fd()});
  restart_meter();
}

// A loader's own workers would outlive a process that is only killed.
Worker::~Worker() {
  try {
    if (code_->gives_batches()) {
      process_->ask({{"do", "stop"}});
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): it has died already
  }
}

void Worker::restart_meter() { meter_.restart(process_->ask({{"do", "clock"}}).at("cpu_ns")); }

Answer Worker::run(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  Answer reply = code_->role() == Role::model ? step(call) : item(call);
  meter_.report(call, reply.cpu_ns, reply.absent_ns);
  report_extras(call, reply.extras);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  call.add_part_time("Funnel's hand-over",
                     std::max(0.0, taken.count() - (static_cast<double>(reply.own_ns) * 1e-9)));
  if (code_->kind() != FUNNEL_KIND_NONE && reply.format.dtype == Format::kNothing) {
    throw Skip(code_->label() + " gave None");
  }
  return reply;
}

Answer Worker::item(const Call& call) {
  CallRequest request{.index = call.id()};
  if (code_->role() == Role::transform) {
    // A copy, since Python code is used to changing what it is given.
    const std::span<const std::uint8_t> input = call.input().bytes();
    const std::span<const std::uint8_t> attached = call.attached();
    const std::span<std::uint8_t> inbox = inbox_.view(input.size() + attached.size());
    std::ranges::copy(attached, std::ranges::copy(input, inbox.begin()).out);
    request.attached_bytes = attached.size();
    request.bytes = input.size();
    request.format = to_message(call.input().raw());
  }
  Answer reply = ask_about(call, request);
  if (reply.format.dtype != Format::kNothing) {
    const std::span<std::uint8_t> output =
        call.output(from_message(reply.format, code_->kind())).bytes();
    const std::span<const std::uint8_t> outbox = outbox_.view(output.size() + reply.attached_bytes);
    std::ranges::copy(outbox.first(output.size()), output.begin());
    if (reply.attached_bytes > 0) {
      call.attach(outbox.subspan(output.size()));
    }
  }
  if (reply.label >= 0) {
    call.set_label(reply.label);
  }
  return reply;
}

Answer Worker::ask_about(const Call& call, const CallRequest& request) {
  try {
    return process_->call(request);
  } catch (const OutOfMemory&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (code_->role() != Role::dataset || code_->gives_batches()) {
      throw;
    }
    throw std::runtime_error("at " + code_->item_name(call.id()) + ", " + error.what());
  }
}

Answer Worker::step(const Call& call) {
  const funnel_buffer& batch = call.input().raw();
  const bool is_shared = (batch.flags & FUNNEL_BUFFER_HAS_FD) != 0;
  // The inbox has the labels, the sizes of the attachments, and then those.
  std::uint64_t attached_bytes = 0;
  for (std::uint64_t index = 0; index < call->count; ++index) {
    attached_bytes += call.attached(index).size();
  }
  const std::size_t list_bytes = call->count * sizeof(std::int64_t);
  const std::span<std::uint8_t> inbox = inbox_.view((2 * list_bytes) + attached_bytes);
  auto* labels = reinterpret_cast<std::int64_t*>(inbox.data());
  auto end = inbox.subspan(2 * list_bytes).begin();
  for (std::uint64_t index = 0; index < call->count; ++index) {
    labels[call->count + index] = std::ssize(call.attached(index));
    end = std::ranges::copy(call.attached(index), end).out;
  }
  // A loss function would refuse -1, which stands for no label.
  std::transform(call->labels, call->labels + call->count, labels,
                 [](std::int64_t label) { return std::max<std::int64_t>(label, 0); });
  const auto fd = static_cast<int>(batch.fd);
  return process_->call({.offset = batch.fd_offset,
                         .bytes = batch.bytes,
                         .attached_bytes = attached_bytes,
                         .format = to_message(batch)},
                        std::span(&fd, is_shared ? 1 : 0));
}

}  // namespace funnel::python
