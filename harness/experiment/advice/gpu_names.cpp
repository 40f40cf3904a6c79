#include "experiment/advice/gpu_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <set>
#include <string_view>

#include "base/text.hpp"

namespace funnel::advise {

namespace {

// In small letters. The last two are empty where the name does not say.
struct GpuName {
  std::string model;
  std::string memory;
  std::string form;
};

GpuName parts_of_gpu(std::string name) {
  constexpr std::string_view kIdleWords =
      " nvidia tesla geforce quadro amd instinct generation gpu mega nvlink ";
  std::ranges::replace_if(name, [](unsigned char one) { return std::isalnum(one) == 0; }, ' ');
  GpuName parts;
  for (const std::string& word : split(replaced(lower_case(name) + ' ', " gb ", "gb "), ' ')) {
    const std::size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
    if (digits > 0 && (word.substr(digits) == "gb" || word.substr(digits) == "g")) {
      parts.memory = word.substr(0, digits);
    } else if (word.starts_with("sxm") || word.starts_with("hbm3")) {
      parts.form = "sxm";
    } else if (word == "pcie" || word == "nvl") {
      parts.form = word;
    } else if (!word.starts_with("hbm") && kIdleWords.find(' ' + word + ' ') == std::string::npos) {
      parts.model += word;
    }
  }
  // Lists have both "A6000" and "RTXA6000".
  parts.model.erase(0, parts.model.starts_with("rtx") ? 3 : 0);
  return parts;
}

}  // namespace

bool is_same_gpu(const std::string& one, const std::string& other) {
  const auto agree = [](const std::string& first, const std::string& second) {
    return first.empty() || second.empty() || first == second;
  };
  const GpuName first = parts_of_gpu(one);
  const GpuName second = parts_of_gpu(other);
  return !first.model.empty() && first.model == second.model &&
         agree(first.memory, second.memory) && agree(first.form, second.form);
}

std::vector<std::string> gpu_names(std::span<const Offer> offers) {
  std::set<std::string> names;
  std::ranges::transform(offers, std::inserter(names, names.end()), &Offer::gpu);
  return {names.begin(), names.end()};
}

std::vector<Offer> offers_with(const std::string& gpu, std::span<const Offer> offers) {
  std::vector<Offer> found;
  std::ranges::copy_if(offers, std::back_inserter(found),
                       [&gpu](const Offer& one) { return is_same_gpu(one.gpu, gpu); });
  const auto narrow_to = [&found](const auto& holds) {
    if (std::ranges::any_of(found, holds)) {
      std::erase_if(found, std::not_fn(holds));
    }
  };
  narrow_to([&gpu](const Offer& one) { return lower_case(one.gpu) == lower_case(gpu); });
  // These come in two sizes, and beside "A100-80GB" a plain "A100" is the other one.
  if (const GpuName wanted = parts_of_gpu(gpu); (wanted.model == "a100" && wanted.memory == "80") ||
                                                (wanted.model == "v100" && wanted.memory == "32")) {
    narrow_to([](const Offer& one) { return !parts_of_gpu(one.gpu).memory.empty(); });
  }
  return found;
}

bool can_attach(const Offer& gpus, const Offer& host) {
  // Their names end in the number of GPUs, as in a2-highgpu-4g.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kFamilies{
      {{"a2-highgpu", "A100"},
       {"a2-megagpu", "A100"},
       {"a2-ultragpu", "A100-80GB"},
       {"a3-highgpu", "H100"},
       {"a3-megagpu", "H100-MEGA"},
       {"a3-ultragpu", "H200"},
       {"a4-highgpu", "B200"}}};
  if (gpus.gpu == "L4") {
    const bool has_several = host.vcpus == 24 || host.vcpus >= 48;
    return host.name.starts_with("g2-standard-") &&
           gpus.gpus == (has_several ? host.vcpus / 12 : 1);
  }
  if (gpus.gpu == "T4" || gpus.gpu == "V100") {
    const double most_vcpus = gpus.gpu == "T4" ? std::max(48.0, 24 * gpus.gpus) : 12 * gpus.gpus;
    return mentions_any(host.name, {"n1-standard-", "n1-highmem-", "n1-highcpu-"}) &&
           host.vcpus <= most_vcpus;
  }
  return std::ranges::any_of(kFamilies, [&](const auto& family) {
    return gpus.gpu == family.second && host.name.starts_with(family.first) &&
           host.name == fmt::format("{}-{:g}g", family.first, gpus.gpus);
  });
}

}  // namespace funnel::advise
