#include "results/file/secrets.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/hidden.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "core/spec/descriptor.hpp"
#include "results/file/harmless.hpp"
#include "results/file/named_secrets.hpp"

namespace funnel {

namespace {

using Words = std::vector<std::string>;

struct LongestFirst {
  bool operator()(const std::string& one, const std::string& other) const {
    return one.size() == other.size() ? one < other : one.size() > other.size();
  }
};

// What to put in place of each text in messages. One may be a part of another.
using Replacements = std::map<std::string, std::string, LongestFirst>;

constexpr std::string_view kAdviseOn = "funnel advise -- ";

// A stored file may hold anything. What has the wrong type is left for its reader to reject.
template <typename Change>
void change_member(Json& object, const char* key, const Change& change) {
  if (object.contains(key)) {
    change(object[key]);
  }
}

template <typename Change>
void change_each(Json& object, const char* key, const Change& change) {
  change_member(object, key, [&](Json& parts) {
    if (parts.is_structured()) {
      for (const auto& [name, part] : parts.items()) {
        change(name, part);
      }
    }
  });
}

template <typename Change>
void change_command(Json& object, const Change& change) {
  change_member(object, "command", [&](Json& command) {
    if (command.is_array() &&
        std::all_of(command.begin(), command.end(), std::mem_fn(&Json::is_string))) {
      command = change(command.get<Words>());
    }
  });
}

Words secrets_in_environment() {
  Words secrets;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string assignment = *variable;
    const std::size_t equals = assignment.find('=');
    const std::string value = assignment.substr(equals + 1);
    // PWD is no password, a key's file is no key, and a short word may be a mode.
    if (names_secret(assignment.substr(0, equals)) && !value.starts_with('/') &&
        value.size() >= 12) {
      secrets.push_back(value);
    }
  }
  return secrets;
}

// The values of its $NAME and ${NAME}.
Words variables_named_in(const std::string& text) {
  Words values;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string assignment = *variable;
    const std::string name = assignment.substr(0, assignment.find('='));
    if (mentions_any(text, {'$' + name, "${" + name + '}'})) {
      values.push_back(assignment.substr(assignment.find('=') + 1));
    }
  }
  return values;
}

// The stages' parameters, wherever a result has them.
class SettingsCleaner {
 public:
  void clean_config(Json& config) {
    change_each(config, "pipeline", [this](const std::string& /*index*/, Json& entry) {
      if (entry.is_object()) {
        for (const auto& [key, value] : entry.items()) {
          value = is_harness_key(key) ? value : harmless_setting(key, value, secrets_);
        }
      }
    });
    change_each(config, "sweep", [this](const std::string& key, Json& values) {
      for (Json& value : values) {
        value = swept_value(key, value);
      }
    });
  }

  // No two points may have the same parameters, whatever their digests.
  void clean_param(const std::string& key, Json& value) {
    const Json kept = value.is_string() ? typed_value(key, value) : swept_value(key, value);
    if (kept != value) {
      const std::string named = key + '=' + text_of(value);
      std::vector<Json>& alike = originals_[key + dump(kept)];
      const auto place = std::ranges::find(alike, value) - alike.begin();
      if (place == std::ssize(alike)) {
        alike.push_back(value);
      }
      value = place == 0 ? kept : Json(fmt::format("{}:#{}>", kHiddenStart, place + 1));
      // A warning names the points that it is about.
      in_messages_[named] = key + '=' + text_of(value);
    }
  }

  // Funnel's own options are known to be harmless, but for these and the script.
  Words own_command(Words words) {
    const auto dashes = std::ranges::find(words, "--");
    for (auto word = words.begin(); word != dashes; ++word) {
      if (word->starts_with("--set=")) {
        *word = "--set=" + assignment(word->substr(word->find('=') + 1));
      } else if (word != words.begin() && *(word - 1) == "--set") {
        *word = assignment(*word);
      } else if (word->starts_with("--header=")) {
        *word = "--header=" + std::string(kHidden);
      } else if (word != words.begin() && *(word - 1) == "--header") {
        *word = kHidden;
      } else if (word->starts_with("--endpoint=")) {
        *word = "--endpoint=" + address(word->substr(word->find('=') + 1));
      } else if (word != words.begin() && *(word - 1) == "--endpoint") {
        *word = address(*word);
      }
    }
    if (dashes != words.end()) {
      std::ranges::copy(harmless_command({dashes + 1, words.end()}, Digests::with), dashes + 1);
    }
    return words;
  }

  // What a command may print: its own secrets, and those of the headers that it is sent.
  void add_secrets_of(const Words& command) {
    for (const std::string& secret : Words(secrets_)) {
      // The token of "Bearer TOKEN".
      secrets_.push_back(secret.substr(secret.rfind(' ') + 1));
      std::ranges::copy(variables_named_in(secret), std::back_inserter(secrets_));
    }
    std::ranges::copy(secrets_in_command(command), std::back_inserter(secrets_));
  }

  // A plugin's message may repeat a secret of its parameters, or of the environment.
  [[nodiscard]] Replacements replacements() const {
    // A shorter one would be found in ordinary words and figures.
    constexpr std::size_t kShortestSought = 6;
    Replacements all = in_messages_;
    for (const std::string& secret : secrets_) {
      if (secret.size() >= kShortestSought) {
        all[secret] = kHidden;
      }
    }
    return all;
  }

 private:
  static std::string text_of(const Json& value) {
    return value.is_structured() ? dump(value) : to_text(value.get<Value>());
  }

  // The key is an axis, or NAME.KEY.
  Json swept_value(const std::string& key, const Json& value) {
    const std::string own = key.substr(key.find('.') + 1);
    return own == key || is_harness_key(own) ? value : harmless_setting(own, value, secrets_);
  }

  // A JSON parameter is text here.
  Json typed_value(const std::string& key, const std::string& text) {
    const Json inside = parsed(text);
    if (!inside.is_structured()) {
      return swept_value(key, text);
    }
    const Json kept = swept_value(key, inside);
    return kept == inside ? text : dump(kept);
  }

  // NAME.KEY=V1,V2.
  std::string address(const std::string& url) { return harmless_setting("url", url, secrets_); }

  std::string assignment(const std::string& text) {
    const std::string key = text.substr(0, text.find('='));
    const std::string values = text.substr(std::min(key.size() + 1, text.size()));
    Json list = parsed('[' + values + ']');
    list = list.is_array() ? list : Json(split(values, ','));
    return std::all_of(list.begin(), list.end(),
                       [&](const Json& value) { return swept_value(key, value) == value; })
               ? text
               : key + '=' + std::string(kHidden);
  }

  // What nests deeper than any config is taken as text.
  static Json parsed(const std::string& text) {
    constexpr int kMostDepth = 100;
    bool is_too_deep = false;
    const auto note_depth = [&is_too_deep](int depth, Json::parse_event_t, const Json&) {
      is_too_deep = is_too_deep || depth > kMostDepth;
      return !is_too_deep;
    };
    const Json json = Json::parse(text, note_depth, false);
    return is_too_deep ? Json() : json;
  }

  Words secrets_ = secrets_in_environment();
  Replacements in_messages_;
  std::map<std::string, std::vector<Json>> originals_;
};

// The " (in run 2 of 3)" that a repeated sweep puts at the end of an error.
std::string which_run(const std::string& text) {
  constexpr std::string_view kStart = " (in run ";
  const std::size_t start = text.rfind(kStart);
  return start != std::string::npos &&
                 text.find_first_not_of("0123456789 of)", start + kStart.size()) ==
                     std::string::npos
             ? text.substr(start)
             : "";
}

// Funnel's own words end with the line. A traceback, a script's output or a server's follows them.
std::string without_users_output(std::string text) {
  constexpr std::string_view kOutput = " Its output ends with:";
  const std::size_t start = std::min({text.find("raised "), text.find("cannot import "),
                                      text.find(kOutput), text.find("\nThe server said: ")});
  if (const std::size_t end = text.find('\n', start); end != std::string::npos) {
    text = replaced(text.substr(0, end), kOutput, "") + " [details left out]" + which_run(text);
  }
  return text;
}

void clean_texts(Json& json, const Replacements& replacements, bool is_message) {
  if (json.is_string()) {
    auto& text = json.get_ref<std::string&>();
    if (is_message) {
      text = without_users_output(text);
      for (const auto& [from, to] : replacements) {
        text = replaced(std::move(text), from, to);
      }
    }
    text = without_secrets(std::move(text));
  } else if (json.is_array()) {
    for (Json& element : json) {
      clean_texts(element, replacements, is_message);
    }
  } else if (json.is_object()) {
    for (auto& [key, member] : json.get_ref<Json::object_t&>()) {
      clean_texts(member, replacements,
                  is_message || key == "error" || key == "message" || key == "remark" ||
                      key == "reason" || key == "facts");
    }
  }
}

}  // namespace

void remove_secrets_from_result(Json& result) {
  SettingsCleaner cleaner;
  change_command(result, [&](const Words& words) { return cleaner.own_command(words); });
  change_member(result, "config", [&](Json& config) {
    change_command(config,
                   [](const Words& words) { return harmless_command(words, Digests::with); });
    cleaner.clean_config(config);
  });
  change_each(result, "points", [&](const std::string& /*index*/, Json& point) {
    for (const char* params : {"params", "workload"}) {
      change_each(point, params,
                  [&](const std::string& key, Json& value) { cleaner.clean_param(key, value); });
    }
  });
  clean_texts(result, cleaner.replacements(), false);
}

void remove_secrets_from_recording(Json& recording) {
  Words command;
  change_command(recording, [&command](const Words& words) {
    return command = harmless_command(words, Digests::without);
  });
  change_member(recording, "next_command", [&command](Json& next) {
    if (next.is_string() && next.get<std::string>().starts_with(kAdviseOn)) {
      next = command_to_advise_on(command);
    }
  });
  clean_texts(recording, {}, false);
}

std::string output_without_secrets(std::string output, const std::vector<std::string>& command,
                                   const std::string& config) {
  SettingsCleaner cleaner;
  Json settings = Json::parse(config, nullptr, false);
  cleaner.clean_config(settings);
  cleaner.add_secrets_of(command);
  for (const auto& [from, to] : cleaner.replacements()) {
    output = replaced(std::move(output), from, to);
  }
  return without_named_secrets(without_secrets(std::move(output)));
}

std::string command_to_advise_on(const std::vector<std::string>& script) {
  Words words = harmless_command(script, Digests::without);
  std::ranges::transform(words, words.begin(), shell_word);
  return std::string(kAdviseOn) + join(words, " ") +
         (std::ranges::any_of(words, has_hidden) ? "  # with your values for <hidden>" : "");
}

}  // namespace funnel
