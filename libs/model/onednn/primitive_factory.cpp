#include "model/onednn/primitive_factory.hpp"

#include <utility>

namespace funnel::onednn {

Pass::Pass(dnnl::primitive primitive, dnnl::primitive_desc_base described, dnnl::stream stream)
    : primitive_(std::move(primitive)),
      described_(std::move(described)),
      stream_(std::move(stream)) {}

Pass& Pass::with(int argument, const void* data) {
  dnnl::memory& memory = arguments_[argument];
  if (!memory) {
    memory = dnnl::memory(layout(argument), stream_.get_engine(), DNNL_MEMORY_NONE);
  }
  memory.set_data_handle(const_cast<void*>(data));
  return *this;
}

void Pass::run() {
  primitive_.execute(stream_, arguments_);
  stream_.wait();
}

Pass PrimitiveFactory::reorder(const Desc& from, const Desc& to) const {
  return pass<dnnl::reorder>({engine_, from, engine_, to});
}

model::Memory PrimitiveFactory::zeros(std::size_t bytes) const {
  model::Memory memory = host_->allocate(bytes);
  host_->zero(memory.get(), bytes);
  return memory;
}

model::Memory PrimitiveFactory::arranged(std::span<const float> values, const Desc& plain,
                                         const Desc& wanted) const {
  model::Memory memory = zeros(wanted.get_size());
  reorder(plain, wanted).with(DNNL_ARG_FROM, values.data()).with(DNNL_ARG_TO, memory.get()).run();
  return memory;
}

std::vector<float> PrimitiveFactory::plainly(const void* data, const Desc& layout,
                                             const Desc& plain) const {
  std::vector<float> values(plain.get_size() / sizeof(float));
  reorder(layout, plain).with(DNNL_ARG_FROM, data).with(DNNL_ARG_TO, values.data()).run();
  return values;
}

std::vector<std::string> algorithms_of(std::initializer_list<const Pass*> passes) {
  std::vector<std::string> names;
  for (const Pass* pass : passes) {
    if (*pass) {
      names.push_back(pass->algorithm());
    }
  }
  return names;
}

}  // namespace funnel::onednn
