// The C++20 wrapper over plugin.h: write a class, then FUNNEL_PLUGIN(TheClass).
//
// Required
//   static funnel::Declaration declare();
//   void process(const funnel::Call&);
// Optional, with the meaning and threads of the callbacks of the same name in plugin.h
//   static void probe(const funnel::Context&);
//   static void describe_input(const funnel::Setup&, funnel_buffer& input);
//   static void configure(const funnel::Setup&, funnel_traits&, funnel_buffer& output);
//   static const void* extension(std::string_view name);
//   A constructor that takes (const funnel::Setup&, Shared&), or (const funnel::Setup&).
//   void before_slice(const funnel::Slice&);
//   void before_item(const funnel::Call&);
//   A type Shared, made once per pipeline entry, from a const funnel::Setup& or from nothing, with
//     void describe_dataset(const funnel::Context&, funnel_dataset&);      for a source
//     std::string item_name(std::uint64_t id);                             for a source
//     std::uint64_t item_bytes(std::uint64_t id) const noexcept;           for a source
//     void describe_profile(funnel_profile&) const noexcept;               for a source
//     bool gives_batches() const noexcept;                                 for a source of batches
//     std::uint64_t stream_parts() const noexcept;                         for a stream
//     void allocate(funnel_buffer& block);                                 to supply memory
//     void release(const funnel_buffer& block) noexcept;
// A stream's process throws funnel::EndOfStream at the end of a pass, and its class also has
//   void rewind(const funnel::StreamPass&);
//   std::uint64_t last_id() const noexcept;
#pragma once

#include <concepts>
#include <exception>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "funnel/cpp/buffer.hpp"
#include "funnel/cpp/context.hpp"
#include "funnel/cpp/declaration.hpp"
#include "funnel/plugin.h"

// Or two plugins whose classes have the same name would share one adapter.
#pragma GCC visibility push(hidden)
namespace funnel::detail {

struct NothingShared {};

template <typename Stage>
struct SharedOf {
  using Type = NothingShared;
};
template <typename Stage>
  requires requires { typename Stage::Shared; }
struct SharedOf<Stage> {
  using Type = typename Stage::Shared;
};

// Optional members are detected by name alone, so that a wrong signature does not compile.
template <typename Stage>
class Adapter {
 public:
  static const funnel_plugin* entry(const funnel_host* host) noexcept {
    try {
      static const Adapter adapter(host);
      return &adapter.plugin_;
    } catch (...) {
      return nullptr;
    }
  }

 private:
  using Shared = typename SharedOf<Stage>::Type;

  explicit Adapter(const funnel_host* host) : declared_(Stage::declare()) {
    harness = host;
    for (Param& param : declared_.params) {
      params_.push_back(param.raw());
    }
    params_.push_back(nullptr);
    traits_.struct_size = sizeof traits_;
    traits_.role = declared_.role;
    traits_.resource = declared_.resource;
    traits_.flags = declared_.flags;
    traits_.takes_kinds = declared_.takes;
    traits_.takes_memory = declared_.takes_memory;
    traits_.gives_kind = declared_.gives;
    traits_.gives_memory = declared_.gives_memory;
    plugin_.struct_size = sizeof plugin_;
    plugin_.interface_version = FUNNEL_INTERFACE_VERSION;
    plugin_.stage = declared_.stage;
    plugin_.backend = declared_.backend;
    plugin_.help = declared_.help;
    plugin_.priority = declared_.priority;
    plugin_.traits = &traits_;
    plugin_.params = params_.data();
    plugin_.get_extension = get_extension;
    bind_set_up();
    bind_calls();
    bind_source();
  }

  template <typename Body>
  static funnel_status guarded(funnel_context* context, const Body& body) noexcept {
    const auto report = [context](funnel_status status, const char* message) {
      harness->set_message(context, message);
      return status;
    };
    try {
      body(Context(*harness, context));
      return FUNNEL_OK;
    } catch (const EndOfStream&) {
      return FUNNEL_END;
    } catch (const Skip& error) {
      return report(FUNNEL_SKIP, error.what());
    } catch (const Unavailable& error) {
      return report(FUNNEL_UNAVAILABLE, error.what());
    } catch (const OutOfMemory& error) {
      return report(FUNNEL_OUT_OF_MEMORY, error.what());
    } catch (const BadInput& error) {
      return report(FUNNEL_BAD_INPUT, error.what());
    } catch (const std::bad_alloc&) {
      return report(FUNNEL_OUT_OF_MEMORY, "out of memory");
    } catch (const std::exception& error) {
      return report(FUNNEL_FAILED, error.what());
    } catch (...) {
      return report(FUNNEL_FAILED, "threw something that is not a std::exception");
    }
  }

  template <typename Made>
  static Made* make(const Setup& setup) {
    if constexpr (std::is_constructible_v<Made, const Setup&>) {
      return new Made(setup);
    } else {
      return new Made();
    }
  }

  void bind_set_up() {
    if constexpr (requires { &Stage::probe; }) {
      plugin_.probe = [](funnel_context* raw) { return guarded(raw, Stage::probe); };
    }
    if constexpr (requires { &Stage::describe_input; }) {
      plugin_.describe_input = [](funnel_context* raw, const funnel_setup* setup,
                                  funnel_buffer* input) {
        return guarded(raw, [&](const Context& context) {
          Stage::describe_input(Setup(context, *setup), *input);
        });
      };
    }
    if constexpr (requires { &Stage::configure; }) {
      plugin_.configure = configure;
    }
    plugin_.open = [](funnel_context* raw, const funnel_setup* setup, void** shared) {
      return guarded(
          raw, [&](const Context& context) { *shared = make<Shared>(Setup(context, *setup)); });
    };
    plugin_.close = [](void* shared) { delete static_cast<Shared*>(shared); };
    plugin_.create = create;
    plugin_.destroy = [](void* instance) { delete static_cast<Stage*>(instance); };
  }

  static funnel_status configure(funnel_context* raw, const funnel_setup* setup,
                                 funnel_traits* traits, funnel_buffer* output) {
    return guarded(raw, [&](const Context& context) {
      Stage::configure(Setup(context, *setup), *traits, *output);
    });
  }

  static funnel_status create(funnel_context* raw, const funnel_setup* setup,
                              [[maybe_unused]] void* shared, void** instance) {
    return guarded(raw, [&](const Context& context) {
      if constexpr (std::is_constructible_v<Stage, const Setup&, Shared&>) {
        *instance = new Stage(Setup(context, *setup), *static_cast<Shared*>(shared));
      } else {
        *instance = make<Stage>(Setup(context, *setup));
      }
    });
  }

  template <auto Member, typename Argument, typename Fields>
  static funnel_status on_instance(funnel_context* raw, void* instance, const Fields* fields) {
    return guarded(raw, [&](const Context& context) {
      if constexpr (std::is_member_function_pointer_v<decltype(Member)>) {
        (static_cast<Stage*>(instance)->*Member)(Argument(context, *fields));
      } else {
        Member(Argument(context, *fields));
      }
    });
  }

  void bind_calls() {
    if constexpr (requires { &Stage::before_slice; }) {
      plugin_.before_slice = on_instance<&Stage::before_slice, Slice, funnel_slice>;
    }
    if constexpr (requires { &Stage::before_item; }) {
      plugin_.before_item = on_instance<&Stage::before_item, Call, funnel_call>;
    }
    plugin_.process = on_instance<&Stage::process, Call, funnel_call>;
  }

  void bind_source() {
    if constexpr (requires { &Shared::describe_dataset; }) {
      plugin_.describe_dataset = [](funnel_context* raw, void* shared, funnel_dataset* dataset) {
        return guarded(raw, [&](const Context& context) {
          static_cast<Shared*>(shared)->describe_dataset(context, *dataset);
        });
      };
    }
    if constexpr (requires { &Shared::item_name; }) {
      plugin_.item_name = [](funnel_context* raw, void* shared, std::uint64_t id) {
        static thread_local std::string name;
        const funnel_status status = guarded(
            raw, [&](const Context&) { name = static_cast<Shared*>(shared)->item_name(id); });
        return status == FUNNEL_OK ? name.c_str() : nullptr;
      };
    }
  }

  static const void* get_extension([[maybe_unused]] const char* name) noexcept {
    if constexpr (requires { &Shared::allocate; }) {
      static const funnel_memory_extension memory{
          sizeof(funnel_memory_extension), 0,
          [](funnel_context* raw, void* shared, funnel_buffer* block) {
            return guarded(raw,
                           [&](const Context&) { static_cast<Shared*>(shared)->allocate(*block); });
          },
          [](void* shared, const funnel_buffer* block) {
            static_cast<Shared*>(shared)->release(*block);
          }};
      if (std::string_view(name) == FUNNEL_EXTENSION_MEMORY) {
        return &memory;
      }
    }
    if constexpr (requires(const Shared& shared, std::uint64_t id) {
                    { shared.item_bytes(id) } noexcept -> std::same_as<std::uint64_t>;
                  }) {
      static const funnel_item_sizes_extension sizes{
          sizeof(funnel_item_sizes_extension), 0, [](void* shared, std::uint64_t id) {
            return static_cast<const Shared*>(shared)->item_bytes(id);
          }};
      if (std::string_view(name) == FUNNEL_EXTENSION_ITEM_SIZES) {
        return &sizes;
      }
    }
    if constexpr (requires(const Shared& shared, funnel_profile& profile) {
                    { shared.describe_profile(profile) } noexcept;
                  }) {
      static const funnel_profile_extension profiles{
          sizeof(funnel_profile_extension), 0, [](void* shared, funnel_profile* profile) {
            static_cast<const Shared*>(shared)->describe_profile(*profile);
          }};
      if (std::string_view(name) == FUNNEL_EXTENSION_PROFILE) {
        return &profiles;
      }
    }
    if (const void* shape = source_shape(name)) {
      return shape;
    }
    if constexpr (requires { &Stage::extension; }) {
      return Stage::extension(name);
    }
    return nullptr;
  }

  static const void* source_shape([[maybe_unused]] std::string_view name) noexcept {
    if constexpr (requires(const Shared& shared) {
                    { shared.stream_parts() } noexcept;
                  }) {
      static const funnel_stream_extension stream{
          sizeof(funnel_stream_extension), 0,
          [](void* shared) -> std::uint64_t {
            return static_cast<const Shared*>(shared)->stream_parts();
          },
          on_instance<&Stage::rewind, StreamPass, funnel_stream_pass>,
          [](void* instance) -> std::uint64_t {
            return static_cast<const Stage*>(instance)->last_id();
          }};
      if (name == FUNNEL_EXTENSION_STREAM) {
        return &stream;
      }
    }
    if constexpr (requires(const Shared& shared) {
                    { shared.gives_batches() } noexcept;
                  }) {
      static const funnel_batch_source_extension batches{
          sizeof(funnel_batch_source_extension), 0, [](void* shared) -> std::int32_t {
            return static_cast<const Shared*>(shared)->gives_batches() ? 1 : 0;
          }};
      if (name == FUNNEL_EXTENSION_BATCH_SOURCE) {
        return &batches;
      }
    }
    return nullptr;
  }

  static inline const funnel_host* harness = nullptr;
  Declaration declared_;
  std::vector<const funnel_param*> params_;
  funnel_traits traits_{};
  funnel_plugin plugin_{};
};

}  // namespace funnel::detail
#pragma GCC visibility pop

#define FUNNEL_PLUGIN(StageClass)                                                \
  extern "C" const funnel_plugin* funnel_plugin_entry(const funnel_host* host) { \
    return ::funnel::detail::Adapter<StageClass>::entry(host);                   \
  }
