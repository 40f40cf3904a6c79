#include "results/file/harmless.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <utility>

#include "base/hidden.hpp"
#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace funnel {

namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_letter(char letter) { return is_upper(letter) || is_lower(letter); }
bool is_alphanumeric(char letter) { return is_letter(letter) || is_digit(letter); }
bool is_in_name(char letter) { return is_alphanumeric(letter) || (letter & 0x80) != 0; }

bool consists_of(std::string_view text, bool (*is_usual)(char), std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return is_usual(letter) || others.find(letter) != std::string_view::npos;
  });
}

std::vector<std::string> runs_of(std::string text, bool (*belongs)(char)) {
  std::ranges::replace_if(text, std::not_fn(belongs), ' ');
  std::vector<std::string> runs = split(text, ' ');
  std::erase(runs, "");
  return runs;
}

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

bool ends_in(std::string_view text, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [text](auto ending) { return text.ends_with(ending); });
}

// As keys and tokens do, and names such as ILSVRC2012 or efficientnetv2 do not.
bool looks_random(const std::string& text) {
  return std::ranges::any_of(runs_of(text, is_alphanumeric), [](const std::string& run) {
    const auto digits = std::ranges::count_if(run, is_digit);
    return run.size() >= 24 ||
           (run.size() >= 12 && digits > 0 && (digits > 4 || std::ranges::any_of(run, is_upper)));
  });
}

// Or a list of them. A long one may be an account's.
bool is_number(const std::string& text) {
  const std::vector<std::string> runs = runs_of(text, is_digit);
  return consists_of(text, is_digit, "+-.,_eE[]") && !runs.empty() &&
         std::ranges::count_if(text.substr(0, text.find('.')), is_digit) < 16 &&
         runs.front().size() < 10;
}

bool is_constant(const std::string& text) {
  return is_among(lower_case(text), {"", "true", "false", "none", "null"});
}

bool is_file_name(std::string_view text) { return consists_of(text, is_in_name, "/._-+~"); }

// Also FILE.py:NAME.
bool is_script(const std::string& text) {
  const std::size_t colon = text.find(".py:");
  const std::string file = colon == std::string::npos ? text : text.substr(0, colon + 3);
  return is_file_name(file) && (file == text || is_file_name(text.substr(colon + 4))) &&
         ends_in(lower_case(file), {".py", ".sh", ".ipynb", ".json", ".yaml", ".yml", ".toml"});
}

bool is_path(const std::string& text) {
  return is_file_name(text) && !looks_random(text) &&
         is_among(text.substr(0, text.find('/')), {"", ".", "..", "~"});
}

bool is_python(const std::string& word) {
  const std::string name = word.substr(word.rfind('/') + 1);
  return is_file_name(word) && name.substr(0, name.find_first_of("0123456789")) == "python" &&
         name.size() <= std::string_view("python3.13t").size();
}

bool is_harmless(const std::string& text) {
  return is_number(text) || is_script(text) || is_path(text) || is_python(text) ||
         is_among(text, {"-", "--", "torchrun", "accelerate", "launch", "deepspeed", "run", "env",
                         "sh", "bash"});
}

// Twelve bits tell two values apart, but cannot confirm a guess: one in 4,096 of all texts fits.
// They would still give away a PIN, so a short value with a secret's name never enters a digest.
constexpr std::size_t kShortestDigested = 16;

// The text may be a shell's line, code or JSON, with names and values of its own.
unsigned digest_of(const std::string& text, bool is_secret) {
  const auto is_in_word = [](char letter) {
    return std::string_view(" \t\n\"'=:,;(){}").find(letter) == std::string_view::npos;
  };
  std::uint64_t digest = 0;
  for (const std::string& word : runs_of(without_secrets(text), is_in_word)) {
    if (word.size() >= kShortestDigested || !(is_secret || word.starts_with("-p"))) {
      for (const unsigned char byte : word + ' ') {
        digest = mix(digest, byte);
      }
    }
    is_secret = word == "-p" || names_secret(word);
  }
  return digest & 0xfffU;
}

std::string marker_for(const std::string& text, bool is_secret, Digests digests) {
  return digests == Digests::without || (is_secret && text.size() < kShortestDigested)
             ? std::string(kHidden)
             : fmt::format("{}:{:03x}>", kHiddenStart, digest_of(text, is_secret));
}

bool is_marker(const std::string& text) {
  return text.starts_with(kHiddenStart) && text.size() <= kHidden.size() + 4;
}

// Of KEY=VALUE, which base64 with its padding is not.
bool is_key(const std::string& key, const std::string& value) {
  return !value.empty() && !value.starts_with('=') && !looks_random(key) &&
         consists_of(key, is_alphanumeric, "+~._-") &&
         (std::ranges::none_of(key, is_upper) || std::ranges::none_of(key, is_lower));
}

class CommandCleaner {
 public:
  explicit CommandCleaner(Digests digests) : digests_(digests) {}

  [[nodiscard]] const std::vector<std::string>& secrets() const { return secrets_; }

  std::string next(const std::string& word) {
    const std::string before = std::exchange(previous_, word);
    const bool is_secret = expects_secret_;
    expects_secret_ = (!is_secret || word.starts_with('-')) && announces_secret(word);
    // What seemed to want a secret may have been a flag.
    if (is_secret && !is_plain_option(word)) {
      return value(word, true);
    }
    if (in_python_options_ && before == "-m" && consists_of(word, is_alphanumeric, "._")) {
      in_python_options_ = false;
      return word;
    }
    in_python_options_ = is_python(word) || (in_python_options_ && word.starts_with('-'));
    if (word.starts_with("--")) {
      return long_option(word);
    }
    return word.size() > 1 && word[0] == '-' && is_letter(word[1]) ? short_option(word)
                                                                   : assignment(word);
  }

 private:
  // As in "--pin 1234", but also "-pin 1234" and "DB.PASSWORD 1234".
  static bool announces_secret(const std::string& word) {
    return word == "-p" || (consists_of(word, is_alphanumeric, "._-") && !is_script(word) &&
                            names_secret(word) && (word.starts_with("--") || is_key(word, word)));
  }

  static bool is_plain_option(const std::string& word) {
    return word.starts_with("--") && consists_of(word.substr(0, word.find('=')), is_lower, "_-");
  }

  std::string value(const std::string& text, bool is_secret) {
    if (is_marker(text) || is_constant(text) || (!is_secret && is_harmless(text))) {
      return text;
    }
    if (is_secret || (looks_random(text) && !text.starts_with('/'))) {
      secrets_.push_back(text);
    }
    return marker_for(text, is_secret, digests_);
  }

  std::string assignment(const std::string& text) {
    const std::size_t equals = text.find('=');
    const std::string key = text.substr(0, equals);
    return equals != std::string::npos && is_key(key, text.substr(equals + 1))
               ? key + '=' + value(text.substr(equals + 1), names_secret(key))
               : value(text, false);
  }

  std::string long_option(const std::string& word) {
    const std::string name = word.substr(0, word.find('='));
    if (!consists_of(name, is_alphanumeric, "._-") || looks_random(name)) {
      return value(word, false);
    }
    if (name == word) {
      return word;
    }
    const std::string rest = word.substr(name.size() + 1);
    return name + '=' + (names_secret(name) ? value(rest, true) : assignment(rest));
  }

  // Its value may follow without a space, as in -pPASSWORD. -lr and -OO are too short for that.
  std::string short_option(const std::string& word) {
    const bool is_secret = word[1] == 'p' || names_secret(word.substr(0, word.find('=')));
    return word.size() <= 3 && !is_secret ? word
                                          : word.substr(0, 2) + value(word.substr(2), is_secret);
  }

  Digests digests_;
  std::vector<std::string> secrets_;
  std::string previous_;
  bool expects_secret_ = false;
  bool in_python_options_ = false;
};

bool mentions_secret(const std::string& text) {
  return mentions_any(lower_case(text), {"secret", "passw", "passphrase", "credential", "bearer"});
}

// A plugin's own parameter is mostly a choice, a pattern or a path, and reports are labelled by it.
bool is_harmless_parameter(const std::string& text) {
  return (text.starts_with('/') && text.find(":/") == std::string::npos) || is_script(text) ||
         (consists_of(text, is_in_name, " /._-+~*?,![]{}()") && !looks_random(text) &&
          !mentions_secret(text));
}

// Inside a JSON parameter, such as a function's arguments, there may be anything.
bool is_harmless_argument(const std::string& text) {
  return is_harmless(text) ||
         (text.size() <= 12 && consists_of(text, is_lower, "_") && !mentions_secret(text));
}

void hide_within(Json& value, bool is_secret, bool (*is_kept)(const std::string&),
                 std::vector<std::string>& secrets) {
  if (value.is_structured()) {
    for (const auto& [key, member] : value.items()) {
      hide_within(member, is_secret || names_secret(key), is_harmless_argument, secrets);
    }
    return;
  }
  const std::string text = value.is_string() ? value.get<std::string>() : dump(value);
  if (is_constant(text) || is_marker(text) ||
      (!is_secret && (value.is_number() || is_kept(text)))) {
    return;
  }
  if (is_secret || looks_random(text) || mentions_secret(text)) {
    secrets.push_back(text);
  }
  value = marker_for(text, is_secret, Digests::with);
}

}  // namespace

bool names_secret(std::string_view name) {
  const std::string lower = lower_case(std::string(name));
  const std::vector<std::string> words = runs_of(lower, is_letter);
  return !words.empty() &&
         (mentions_secret(lower) ||
          ends_in(words.back(), {"token", "key", "pass", "pwd", "pw", "otp", "auth",
                                 "authorization", "cookie", "dsn", "passcode", "pincode"}) ||
          words.back() == "code" ||
          (std::ranges::count(words, "pin") > 0 && !mentions_any(lower, {"mem"})));
}

std::vector<std::string> harmless_command(std::vector<std::string> words, Digests digests) {
  CommandCleaner cleaner(digests);
  for (std::string& word : words) {
    const bool is_program = &word == words.data() && is_file_name(word);
    const std::string kept = cleaner.next(word);
    word = is_program ? word : kept;
  }
  return words;
}

std::vector<std::string> secrets_in_command(const std::vector<std::string>& words) {
  CommandCleaner cleaner(Digests::without);
  for (const std::string& word : words) {
    cleaner.next(word);
  }
  return cleaner.secrets();
}

Json harmless_setting(std::string_view name, Json value, std::vector<std::string>& secrets) {
  // A server's address is what was measured. Its password and query are removed with all others.
  if (name == "url" && value.is_string() && is_url(value.get<std::string>()) &&
      !looks_random(without_secrets(value))) {
    return value;
  }
  hide_within(value, names_secret(name) || name == "headers", is_harmless_parameter, secrets);
  return value;
}

}  // namespace funnel
