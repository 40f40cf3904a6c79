// What the layers share: oneDNN's engine and stream, and one way to call its versions 2 and 3.
#pragma once

#include <dnnl.hpp>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/engine.hpp"

namespace funnel::onednn {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;

inline Desc floats(const Dims& sizes, Tag layout) {
  return {sizes, dnnl::memory::data_type::f32, layout};
}

// A primitive with its arguments.
class Pass {
 public:
  Pass() = default;
  Pass(dnnl::primitive primitive, dnnl::primitive_desc_base described, dnnl::stream stream);

  // The layout that it wants for one of the DNNL_ARG_ arguments.
  [[nodiscard]] Desc layout(int argument) const {
    return described_.query_md(dnnl::query::exec_arg_md, argument);
  }
  Pass& with(int argument, const void* data);
  void run();

  [[nodiscard]] explicit operator bool() const { return static_cast<bool>(primitive_); }
  [[nodiscard]] std::string algorithm() const { return described_.impl_info_str(); }

 private:
  dnnl::primitive primitive_;
  dnnl::primitive_desc_base described_;
  dnnl::stream stream_;
  std::unordered_map<int, dnnl::memory> arguments_;
};

class PrimitiveFactory {
 public:
  explicit PrimitiveFactory(model::Stream& host) : host_(&host) {}

  template <typename Primitive, typename... Arguments>
  [[nodiscard]] typename Primitive::primitive_desc forward(const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR >= 3
    return {engine_, arguments...};
#else
    return {typename Primitive::desc(arguments...), engine_};
#endif
  }
  template <typename Primitive, typename Hint, typename... Arguments>
  [[nodiscard]] Pass backward(const Hint& hint, const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR >= 3
    return pass<Primitive>({engine_, arguments..., hint});
#else
    return pass<Primitive>({typename Primitive::desc(arguments...), engine_, hint});
#endif
  }
  template <typename Primitive>
  [[nodiscard]] Pass pass(const typename Primitive::primitive_desc& described) const {
    return {Primitive(described), described, stream_};
  }
  [[nodiscard]] Pass reorder(const Desc& from, const Desc& to) const;

  [[nodiscard]] model::Memory zeros(std::size_t bytes) const;
  // Values in a plain layout, copied into the layout that a primitive wants, and back.
  [[nodiscard]] model::Memory arranged(std::span<const float> values, const Desc& plain,
                                       const Desc& wanted) const;
  [[nodiscard]] std::vector<float> plainly(const void* data, const Desc& layout,
                                           const Desc& plain) const;

 private:
  model::Stream* host_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
};

// The algorithms of those passes that exist.
std::vector<std::string> algorithms_of(std::initializer_list<const Pass*> passes);

using Weights = std::span<const float>;
std::unique_ptr<model::Layer> layer_of(const PrimitiveFactory& factory,
                                       const model::ConvShape& shape, Weights weights,
                                       const model::Operands& operands);
std::unique_ptr<model::Layer> layer_of(const PrimitiveFactory& factory,
                                       const model::GemmShape& shape, Weights weights,
                                       const model::Operands& operands);
std::unique_ptr<model::Layer> layer_of(const PrimitiveFactory& factory,
                                       const model::RnnShape& shape, Weights weights,
                                       const model::Operands& operands);

}  // namespace funnel::onednn
