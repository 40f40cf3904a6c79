#include "experiment/plugin_check/diagnosis.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>

#include "base/text.hpp"
#include "base/units.hpp"

namespace funnel {

namespace {

struct Diagnosis {
  Aspect aspect;
  const char* id;
  const char* remedy;
  // Parts of the messages of the dynamic loader and of host/, any of which shows this fault.
  std::array<std::string_view, 4> signs;

  [[nodiscard]] Fault of(const std::string& message) const { return {aspect, id, message, remedy}; }
};

constexpr Diagnosis kNotAPlugin{
    Aspect::load,
    "not_a_plugin",
    "Give a shared object that was built for this kind of machine, with -shared -fPIC.",
    {"ELF", "file too short", "cannot dynamically load", "only ET_DYN"}};

constexpr Diagnosis kWrongName{
    Aspect::load,
    "wrong_name",
    "Name the file <stage>.<backend>.so, as funnel_add_plugin does. Each name is a lower-case "
    "letter, then a-z, 0-9 and _.",
    {"it must be named"}};

constexpr Diagnosis kBadTable{
    Aspect::parameters,
    "bad_parameter_table",
    "Give each parameter a name of its own that is not one of Funnel's keys, and a default, as "
    "text, that fits its type, range and choices. A range is for numbers, and choices are for "
    "strings.",
    {"a parameter may not", "has the unknown type", "the default of", "declares the parameter"}};

constexpr Diagnosis kWrongShape{
    Aspect::output,
    "wrong_shape",
    "Ask for the output that the stage declares, or describe the real one in configure, with -1 "
    "for a dimension that varies. A batch stage's output starts with the batch's size.",
    {", but declared", "which is not a valid format"}};

constexpr Diagnosis kBadDeclaration{
    Aspect::load,
    "bad_declaration",
    "Correct the declaration: funnel/plugin.h says what each role and trait needs.",
    {"its traits", "a source needs", "it must declare", "extension funnel.memory"}};

constexpr std::array kLoadDiagnoses{
    Diagnosis{Aspect::load,
              "missing_symbol",
              "Define it, or link the library that has it. Linking with -Wl,--no-undefined finds "
              "every such symbol.",
              {"undefined symbol"}},
    Diagnosis{Aspect::load,
              "missing_library",
              "Install it, or say where it is: link with -Wl,-rpath,FOLDER, or set "
              "LD_LIBRARY_PATH. ldd lists all that the plugin needs.",
              {"cannot open shared object file"}},
    Diagnosis{Aspect::load,
              "missing_library",
              "It was built against a newer library than Funnel loads here. Build it with the "
              "compiler and libraries that Funnel was built with.",
              {"' not found"}},
    Diagnosis{Aspect::load,
              "missing_symbol",
              "In C++, end the source with FUNNEL_PLUGIN(YourClass). In C, define "
              "funnel_plugin_entry. A version script must export it.",
              {"does not export"}},
    Diagnosis{Aspect::load,
              "newer_interface",
              "Use the Funnel that it was built for, or build it again with this one's headers.",
              {"built for plugin interface"}},
    kNotAPlugin,
    kWrongName,
    kBadTable};

constexpr std::array kCallDiagnoses{
    Diagnosis{Aspect::parameters,
              "bad_parameter_table",
              "Declare every parameter that the stage reads, and read it as its type. Ask whether "
              "an optional one is set first.",
              {"read the parameter"}},
    Diagnosis{Aspect::output,
              "unwritten_output",
              "On every path through process, ask for an output and fill it, or pass the input on.",
              {"gave nothing, but declared"}},
    kWrongShape, kBadDeclaration};

std::optional<Fault> recognised(std::span<const Diagnosis> diagnoses, const std::string& message) {
  for (const Diagnosis& diagnosis : diagnoses) {
    if (std::ranges::any_of(diagnosis.signs, [&message](std::string_view sign) {
          return !sign.empty() && message.find(sign) != std::string::npos;
        })) {
      return diagnosis.of(message);
    }
  }
  return std::nullopt;
}

std::string with_symbol_demangled(const std::string& message) {
  const std::size_t start = message.find(" _Z");
  if (start == std::string::npos) {
    return message;
  }
  const std::string symbol = split(message.substr(start + 1), ',').front();
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return readable ? fmt::format("{}, which is {}", message, readable.get()) : message;
}

Fault death(Aspect aspect, const Error& error, const std::string& place, double timeout_seconds) {
  const std::string where = place.empty() ? "" : ", in " + place;
  if (std::string_view(error.what()).find("hung") != std::string_view::npos) {
    return {aspect, "hang",
            fmt::format("one call had not returned after {:g} s{}", timeout_seconds, where),
            "Look for an endless loop, or a lock that is not released. If the stage is only slow, "
            "raise --timeout."};
  }
  return {aspect, "crash", fmt::format("it {}{}", error.what(), where),
          "Build it with -g, and run this command under gdb, after \"set follow-fork-mode child\". "
          "Workers run at the same time, so what they share needs a lock. To fail, throw or return "
          "a status, and never call exit."};
}

std::optional<std::string> mistake_in(const ParamSpec& param) {
  const bool ranged = (param.flags & FUNNEL_PARAM_HAS_RANGE) != 0;
  if (ranged && param.type != FUNNEL_PARAM_INT && param.type != FUNNEL_PARAM_FLOAT) {
    return "has a range, but is not a number";
  }
  if (ranged && !(param.min <= param.max)) {
    return fmt::format("has the empty range from {:g} to {:g}", param.min, param.max);
  }
  if (!param.choices.empty() && param.type != FUNNEL_PARAM_STRING) {
    return "has choices, but is not a string";
  }
  return std::nullopt;
}

std::string damage_text(const Damage& damage) {
  return fmt::format(
      "{} of {}, the first at offset {}", with_commas(static_cast<double>(damage.bytes)),
      counted(static_cast<double>(damage.buffer_bytes), "byte"), damage.first_offset);
}

}  // namespace

Fault load_fault(const Error& error, const std::string& library, double timeout_seconds) {
  if (error.kind() == ErrorKind::crashed) {
    return death(Aspect::load, error, "a static initialiser, funnel_plugin_entry or probe",
                 timeout_seconds);
  }
  std::string cause = error.what();
  if (const std::string heading = "cannot load " + library + ": "; cause.starts_with(heading)) {
    cause.erase(0, heading.size());
  }
  // The loader takes a file for another processor to be absent.
  if (cause.starts_with("cannot open shared object file")) {
    return kNotAPlugin.of("it was built for another kind of processor");
  }
  return recognised(kLoadDiagnoses, with_symbol_demangled(cause))
      .value_or(kBadDeclaration.of(cause));
}

std::vector<Fault> declaration_faults(const Descriptor& descriptor) {
  std::vector<Fault> faults;
  if (!is_identifier(descriptor.stage) || !is_identifier(descriptor.backend)) {
    faults.push_back(
        kWrongName.of(fmt::format("Funnel would never find a stage {} with back end {}",
                                  in_quotes(descriptor.stage), in_quotes(descriptor.backend))));
  }
  for (const ParamSpec& param : descriptor.params) {
    if (const std::optional<std::string> mistake = mistake_in(param)) {
      faults.push_back(kBadTable.of(fmt::format("the parameter {} {}", param.name, *mistake)));
    }
  }
  return faults;
}

std::optional<Fault> call_fault(const Error& error, const std::string& place,
                                double timeout_seconds) {
  if (error.kind() == ErrorKind::crashed) {
    return death(Aspect::calls, error, place, timeout_seconds);
  }
  if (std::optional<Fault> fault = recognised(kCallDiagnoses, error.what())) {
    return fault;
  }
  if (error.kind() != ErrorKind::failed) {
    return std::nullopt;
  }
  return Fault{Aspect::calls, "call_failed", "it failed: " + error.attributed(),
               "If the stage cannot take this input or these parameters, refuse them in configure. "
               "For one bad item, skip it."};
}

std::vector<Fault> observed_faults(const Observations& seen) {
  std::vector<Fault> faults;
  if (seen.changed_input) {
    faults.push_back({Aspect::input, "changed_input",
                      "it changed its input: " + damage_text(*seen.changed_input),
                      "Write to an output from Funnel, even for work that could be done in place. "
                      "Funnel gives the same input to many calls and workers."});
  }
  if (seen.wrong_shape) {
    faults.push_back(kWrongShape.of("it " + *seen.wrong_shape));
  }
  if (seen.unwritten) {
    faults.push_back(
        {Aspect::output, "unwritten_output",
         "it left output unwritten: " + damage_text(*seen.unwritten),
         "Write every byte in every call, since the output starts uninitialised. Check "
         "the loops' bounds against the shape and the size of an element."});
  }
  if (seen.overrun) {
    faults.push_back({Aspect::output, "output_overrun",
                      fmt::format("it wrote {} past the end of an output of {}",
                                  counted(static_cast<double>(seen.overrun->bytes), "byte"),
                                  counted(static_cast<double>(seen.overrun->buffer_bytes), "byte")),
                      "Ask for the shape that the stage writes. For vector stores that run over, "
                      "ask for an alignment: the output is writable up to the next multiple."});
  }
  if (seen.leak) {
    faults.push_back(
        {Aspect::memory, "growing_memory",
         fmt::format("memory grew by {} in {} on the same few items, {} a call, and did not settle",
                     bytes_text(seen.leak->bytes), counted(seen.leak->calls, "call"),
                     bytes_text(seen.leak->bytes / seen.leak->calls)),
         "Free what a call allocates, or keep one buffer in the instance and reuse it. Look for a "
         "container that is only ever added to."});
  }
  return faults;
}

}  // namespace funnel
