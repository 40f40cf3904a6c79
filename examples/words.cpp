// Fan-out and filtering: a line gives one item for each of its words, and an empty one gives none.
#include <algorithm>
#include <funnel/plugin.hpp>
#include <sstream>
#include <string>

struct Words {
  static funnel::Declaration declare() {
    return {.stage = "words",
            .backend = "plain",
            .help = "Splits text into words.",
            .flags = FUNNEL_TRAIT_FANS_OUT,
            .takes = FUNNEL_KIND_BYTES,
            .gives = FUNNEL_KIND_BYTES};
  }

  explicit Words(const funnel::Setup& setup) { setup.fact(FUNNEL_FACT_ITEM, "word"); }

  static void process(const funnel::Call& call) {
    const auto text = call.input().as<char>();
    std::istringstream words(std::string(text.begin(), text.end()));
    for (std::string word; words >> word;) {
      std::ranges::copy(word,
                        call.add_output(funnel::bytes_format(std::ssize(word))).as<char>().begin());
    }
  }
};

FUNNEL_PLUGIN(Words)
