#include "code.hpp"

#include <map>
#include <mutex>

namespace funnel::python {

struct Code::Loaded {
  std::string interpreter;
  Json request;
  std::shared_ptr<Process> process;
  Json reply;
};

namespace {

void report_facts(const Context& context, const Json& reply) {
  for (const auto& [key, value] : reply.at("facts").items()) {
    context.fact(key.c_str(), value);
  }
}

Json load_into(Process& process, const Json& request, const Context& context) {
  context.progress("loading " + request.at("label").get<std::string>());
  return process.ask(request);
}

// Importing a framework and listing a dataset take long, so an entry's last process is kept for the
// next point. It never runs an item itself, and so carries nothing over.
std::shared_ptr<const Code::Loaded> load_once(const Setup& setup, const std::string& interpreter,
                                              const Json& request) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const Code::Loaded>> by_entry;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Code::Loaded>& kept = by_entry[setup->name];
  // Each point's worker is told its sweep again.
  const auto without_sweep = [](Json whole) {
    whole.erase("sweep");
    return whole;
  };
  if (!kept || kept->interpreter != interpreter ||
      without_sweep(kept->request) != without_sweep(request)) {
    kept.reset();
    const auto process = std::make_shared<Process>(interpreter, request.at("threads").get<int>());
    const Json reply = load_into(*process, request, setup);
    kept = std::make_shared<Code::Loaded>(Code::Loaded{interpreter, request, process, reply});
  }
  return kept;
}

}  // namespace

Code::Code(const Setup& setup, Settings settings)
    : role_(settings.role),
      kind_(settings.kind),
      interpreter_(std::move(settings.interpreter)),
      request_(std::move(settings.request)) {
  if (role_ != Role::model) {
    loaded_ = load_once(setup, interpreter_, request_);
    dataset_ = loaded_->reply.at("dataset");
    gives_batches_ = dataset_.value("gives_batches", false);
    report_facts(setup, loaded_->reply);
  }
}

std::unique_ptr<Process> Code::new_worker(const Context& context) const {
  if (loaded_ && loaded_->reply.at("can_fork").get<bool>()) {
    return std::make_unique<Process>(loaded_->process);
  }
  auto process = std::make_unique<Process>(interpreter_, request_.at("threads").get<int>());
  report_facts(context, load_into(*process, request_, context));
  return process;
}

void Code::describe_dataset(const Context& /*context*/, funnel_dataset& dataset) const {
  dataset.flags =
      FUNNEL_DATASET_CACHE_IS_UNMANAGED | (uses_root() ? 0 : FUNNEL_DATASET_IGNORES_PATH);
  dataset.count = dataset_.at("count");
  dataset.median_bytes = dataset_.value("median_bytes", std::uint64_t{0});
  if (dataset_.contains("fingerprint")) {
    dataset.fingerprint = dataset_["fingerprint"].get_ref<const std::string&>().c_str();
  }
}

std::string Code::item_name(std::uint64_t id) const {
  return loaded_->process->ask({{"do", "name"}, {"index", id}}).at("name");
}

}  // namespace funnel::python
