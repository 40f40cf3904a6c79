#include "experiment/advice/price_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "experiment/advice/gpu_names.hpp"
#include "experiment/advice/price_table.hpp"

namespace funnel::advise {

namespace {

bool is_unfilled(const std::string& cell) {
  constexpr std::array<std::string_view, 10> kBlanks{"",    "null", "-",    "–",    "—",
                                                     "n/a", "na",   "#n/a", "none", "nan"};
  return std::ranges::count(kBlanks, lower_case(cell)) > 0;
}

// Whether the last comma or point could as well part thousands, as in "1,152".
bool may_part_thousands(std::string_view figure) {
  const std::size_t mark = figure.find_first_of(",.");
  return mark >= 1 && mark <= 3 && figure.size() == mark + 4 && !figure.starts_with('0');
}

std::string without_all(std::string text, std::initializer_list<std::string_view> parts) {
  text = lower_case(std::move(text));
  for (const std::string_view part : parts) {
    text = replaced(text, part, "");
  }
  return text;
}

std::string bare_price(const std::string& cell) {
  return without_all(cell, {"usd", "us$", "$", "/hour", "/hr", "/h", " ", "\xc2\xa0"});
}

bool has_decimal_comma(const std::string& figure) {
  const std::size_t mark = figure.find_last_of(",.");
  return mark != std::string::npos && figure[mark] == ',' && !may_part_thousands(figure);
}

class RowReader {
 public:
  RowReader(std::span<const PriceRow> rows, std::string file) : file_(std::move(file)) {
    for (const PriceRow& row : rows) {
      const std::string price = bare_price(row.price);
      if (price.find_first_not_of("0123456789,.") == std::string::npos) {
        has_commas_ = has_commas_ || has_decimal_comma(price);
        has_points_ = has_points_ || (price.find('.') != std::string::npos &&
                                      !has_decimal_comma(price) && !may_part_thousands(price));
      }
    }
  }

  // Blank cells are zero.
  [[nodiscard]] Offer offer(const PriceRow& row) const {
    const bool in_tebibytes = mentions_any(lower_case(row.memory), {"tb", "tib"});
    const auto read = [&](const char* what, const std::string& cell, const std::string& figure) {
      return is_unfilled(cell) ? 0
                               : number(figure, fmt::format("{}:{}: the {} is {}", file_, row.line,
                                                            what, in_quotes(cell)));
    };
    return {
        .name = row.name,
        .region = row.region,
        .gpu = is_unfilled(row.gpu) ? "" : row.gpu,
        .gpus = read("GPU count", row.count, without_all(row.count, {"x", "×", " "})),
        .vcpus = read("number of vCPUs", row.vcpus, row.vcpus),
        .memory_bytes = (in_tebibytes ? 0x1p40 : 0x1p30) *
                        read("memory", row.memory,
                             without_all(row.memory, {"gib", "gb", "tib", "tb", " ", "\xc2\xa0"})),
        .usd_per_hour = read("price", row.price, bare_price(row.price))};
  }

 private:
  // The other prices tell what the mark in "1,152" is.
  [[nodiscard]] double number(std::string figure, const std::string& subject) const {
    bool comma_is_decimal = has_decimal_comma(figure);
    if (may_part_thousands(figure)) {
      if (has_commas_ == has_points_ && figure.find(',') != std::string::npos) {
        reject(subject + ", whose comma may part thousands or decimals. Write 1152 or 1.152.");
      }
      comma_is_decimal = has_commas_ && !has_points_;
    }
    std::erase(figure, comma_is_decimal ? '.' : ',');
    std::ranges::replace(figure, ',', '.');
    constexpr double kMost = 1e6;
    double value = 0;
    const char* const end = figure.data() + figure.size();
    const auto [stop, error] = std::from_chars(figure.data(), end, value);
    if (error != std::errc() || stop != end || std::isnan(value) || value < 0 || value > kMost) {
      reject(subject +
             ". Give a number from 0 to a million, or leave it empty. Prices are in US "
             "dollars an hour.");
    }
    return value;
  }

  std::string file_;
  bool has_commas_ = false;
  bool has_points_ = false;
};

// Google Cloud's catalogue has a row for a host and another for its GPUs, each with its own price.
std::vector<Offer> with_gpus_attached(const std::multimap<std::string, Offer>& hosts_by_zone,
                                      const std::multimap<std::string, Offer>& gpus_by_zone) {
  std::vector<Offer> offers;
  for (const auto& [zone, gpus] : gpus_by_zone) {
    for (auto [host, end] = hosts_by_zone.equal_range(zone); host != end; ++host) {
      if (can_attach(gpus, host->second)) {
        Offer& whole = offers.emplace_back(host->second);
        whole.gpu = gpus.gpu;
        whole.gpus = gpus.gpus;
        whole.usd_per_hour += gpus.usd_per_hour;
      }
    }
  }
  return offers;
}

std::vector<Offer> cheapest_of_each(std::vector<Offer> offers) {
  const auto kind = [](const Offer& one) {
    return std::tie(one.name, one.gpu, one.gpus, one.vcpus, one.memory_bytes);
  };
  std::ranges::stable_sort(offers, {}, &Offer::usd_per_hour);
  std::ranges::stable_sort(offers, {}, kind);
  offers.erase(std::ranges::unique(offers, {}, kind).begin(), offers.end());
  return offers;
}

}  // namespace

std::vector<Offer> parse_price_list(std::string_view content, const std::string& file) {
  const std::vector<PriceRow> rows = price_rows(content, file);
  const RowReader reader(rows, file);
  std::vector<Offer> offers;
  std::multimap<std::string, Offer> hosts;
  std::multimap<std::string, Offer> gpus;
  for (const PriceRow& row : rows) {
    const Offer offer = reader.offer(row);
    // What a part of a GPU does was not measured.
    if (offer.usd_per_hour == 0 || (!offer.gpu.empty() && offer.gpus > 0 && offer.gpus < 1)) {
      continue;
    }
    const std::string zone = row.region + '/' + row.zone;
    if (offer.gpu.empty()) {
      hosts.emplace(zone, offer);
    } else if (offer.name.empty() && offer.vcpus == 0) {
      gpus.emplace(zone, offer);
    } else {
      offers.push_back(offer);
    }
  }
  std::ranges::move(with_gpus_attached(hosts, gpus), std::back_inserter(offers));
  std::erase_if(offers, [](const Offer& one) {
    return one.name.empty() || one.gpus == 0 || one.vcpus == 0 || one.memory_bytes == 0;
  });
  if (offers.empty()) {
    reject(file +
           " has no machine with all of a name, vCPUs, memory, a GPU, its count and a price.");
  }
  return cheapest_of_each(std::move(offers));
}

std::vector<Offer> read_price_list(const std::string& file) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20U;
  const std::optional<std::string> content = read_file(absolute_from(".", file), kMostBytes);
  if (!content) {
    reject(fmt::format("--machines: cannot read {}: {}", file, errno_text()));
  }
  if (content->size() == kMostBytes) {
    reject(file + ": it is over 64 MiB, which is more than any price list.");
  }
  return parse_price_list(*content, file);
}

}  // namespace funnel::advise
