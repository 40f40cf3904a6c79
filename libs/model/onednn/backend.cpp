#include "model/onednn/backend.hpp"

#include <oneapi/dnnl/dnnl_debug.h>

#include "model/onednn/cpu.hpp"
#include "model/onednn/primitive_factory.hpp"

namespace funnel::onednn {

namespace {

using namespace model;

dnnl::memory::data_type type_of(std::uint32_t dtype) {
  using Type = dnnl::memory::data_type;
  if (dtype == FUNNEL_DTYPE_FLOAT32) {
    return Type::f32;
  }
  return dtype == FUNNEL_DTYPE_FLOAT16 ? Type::f16 : Type::bf16;
}

class OneDnnEngine : public Engine {
 public:
  explicit OneDnnEngine(Stream& stream) : factory_(stream) {}

  std::unique_ptr<Layer> make_layer(const Shape& shape, Weights weights, const Operands& operands,
                                    int /*way*/) override {
    try {
      return std::visit([&](const auto& one) { return layer_of(factory_, one, weights, operands); },
                        shape);
    } catch (const dnnl::error& error) {
      if (error.status == dnnl_out_of_memory) {
        throw OutOfMemory(std::string("out of memory: oneDNN ") + error.what());
      }
      throw std::runtime_error(std::string("oneDNN ") + error.what());
    }
  }

  Converter make_converter(const Conversion& conversion, std::uint32_t /*to_dtype*/) override {
    const Dims sizes(conversion.sizes.begin(), conversion.sizes.end());
    const Desc given(sizes, type_of(conversion.dtype),
                     Dims(conversion.strides.begin(), conversion.strides.end()));
    return [pass = factory_.reorder(given, floats(sizes, Tag::abcd))](const void* from,
                                                                      void* to) mutable {
      pass.with(DNNL_ARG_FROM, from).with(DNNL_ARG_TO, to).run();
    };
  }

 private:
  PrimitiveFactory factory_;
};

class OneDnn : public Library {
 public:
  [[nodiscard]] std::string version() const override {
    const dnnl::version_t& loaded = *dnnl::version();
    return "oneDNN " + version_text({loaded.major, loaded.minor, loaded.patch});
  }
  [[nodiscard]] std::string vector_instructions() const override {
#ifdef __x86_64__
    constexpr std::string_view kPrefix = "cpu_isa_";
    const dnnl_cpu_isa_t isa = dnnl_get_effective_cpu_isa();
    const std::string name = dnnl_cpu_isa2str(isa);
    return isa == 0 ? "" : name.substr(name.starts_with(kPrefix) ? kPrefix.size() : 0);
#else
    // On Arm its numbers for instruction sets would get the names of x86's.
    return "";
#endif
  }
  std::unique_ptr<Engine> open(Stream& stream, Precision /*precision*/) override {
    return std::make_unique<OneDnnEngine>(stream);
  }
};

}  // namespace

Tools Backend::tools() {
  static OneDnn library;
  return {&cpu(), &library};
}

}  // namespace funnel::onednn
