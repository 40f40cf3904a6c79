// Takes the numbers source's items, in batches or singly, and notes what arrives and how.
#include "ledger.hpp"

#include <algorithm>
#include <thread>

#include "funnel/plugin.hpp"

namespace {

Ledger ledger;

class LedgerStage {
 public:
  static funnel::Declaration declare() {
    return {.stage = "ledger",
            .backend = "test",
            .flags = FUNNEL_TRAIT_KEEPS_FORMAT,
            .takes = FUNNEL_KIND_TENSOR,
            .takes_memory = FUNNEL_MEMORY_ANY,
            .params = {funnel::Param::boolean("batched", "true", ""),
                       funnel::Param::boolean("labelled", "true", "")}};
  }
  static void configure(const funnel::Setup& setup, funnel_traits& traits,
                        funnel_buffer& /*output*/) {
    traits.role = setup.boolean("batched") ? FUNNEL_ROLE_BATCH : FUNNEL_ROLE_SAMPLE;
  }
  static const void* extension(std::string_view name) {
    return name == Ledger::kExtension ? &ledger : nullptr;
  }

  LedgerStage() { note(true, 1); }
  ~LedgerStage() { note(true, -1); }

  void before_slice(const funnel::Slice& /*slice*/) {
    note(!announced_);
    in_slice_ = true;
  }
  void before_item(const funnel::Call& /*call*/) {
    note(in_slice_ && !announced_);
    announced_ = true;
  }

  void process(const funnel::Call& call) {
    note(announced_);
    announced_ = false;
    const std::scoped_lock lock(ledger.mutex);
    ledger.memory = call->input->memory;
    for (std::size_t item = 0; item < call->count; ++item) {
      const auto id = static_cast<std::int64_t>(call->ids[item]);
      const auto data = call.input().as<std::int64_t>().subspan(item * 4, 4);
      const bool has_label = call->labels[item] == id % 10 || !call.boolean("labelled");
      ledger.damaged += std::ranges::count(data, id) != 4 || !has_label ? 1 : 0;
      ledger.ids.push_back(call->ids[item]);
    }
    call.pass_input();
  }

 private:
  void note(bool in_order, int instances = 0) const {
    const std::scoped_lock lock(ledger.mutex);
    ledger.out_of_turn += in_order && std::this_thread::get_id() == owner_ ? 0 : 1;
    ledger.live_instances += instances;
  }

  std::thread::id owner_ = std::this_thread::get_id();
  bool in_slice_ = false;
  bool announced_ = false;
};

}  // namespace

FUNNEL_PLUGIN(LedgerStage)
