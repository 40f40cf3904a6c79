#include "cli/completion.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace funnel {

namespace {

// Where neither has a word to offer, the shell completes file names.
constexpr const char* kBash = R"(_funnel() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} commands="" options=""
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]] && return
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  [[ $word == -* ]] && commands=$options
  mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word")
}}
complete -o default -F _funnel funnel
)";

constexpr const char* kZsh = R"(#compdef funnel
_funnel() {{
  local -a commands options
  if (( ${{words[(i)--]}} < CURRENT )); then
    _files
    return
  fi
  case "${{words[2,CURRENT-1]}} " in
{}  esac
  [[ $PREFIX == -* ]] && commands=("${{options[@]}}")
  if (( $#commands )); then
    _describe funnel commands
  else
    _files
  fi
}}
compdef _funnel funnel
)";

// The deepest commands come first, since the first case that matches is taken.
std::string cases_for(const CLI::App& command, const std::string& typed, bool is_zsh) {
  const auto entry = [is_zsh](const std::string& name, const std::string& help) {
    return is_zsh ? shell_word(name + ":" + help) : name;
  };
  std::string cases;
  std::vector<std::string> commands;
  for (const CLI::App* inner : command.get_subcommands({})) {
    cases += cases_for(*inner, typed + inner->get_name() + " ", is_zsh);
    commands.push_back(entry(inner->get_name(), inner->get_description()));
  }
  std::vector<std::string> options;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      // One without a group is hidden.
      if (!option->get_group().empty()) {
        options.push_back(entry("--" + name, option->get_description()));
      }
    }
  }
  const auto list = [is_zsh](const std::vector<std::string>& words) {
    return is_zsh ? "(" + join(words, " ") + ")" : "'" + join(words, " ") + "'";
  };
  return cases + fmt::format("    '{}'*) commands={}; options={} ;;\n", typed, list(commands),
                             list(options));
}

}  // namespace

std::string completion_script(const CLI::App& program, const std::string& shell) {
  return fmt::format(fmt::runtime(shell == "zsh" ? kZsh : kBash),
                     cases_for(program, "", shell == "zsh"));
}

}  // namespace funnel
