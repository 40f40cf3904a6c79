#include "commands/boost/command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "base/clock.hpp"
#include "base/console.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/output_file.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "results/file/json_file.hpp"
#include "targets/job/boost/tally.hpp"
#include "targets/job/profile/profiler.hpp"
#include "targets/job/watch/job.hpp"
#include "views/boost/boost_view.hpp"

namespace funnel {

namespace {

std::map<std::string, std::string> variables_for(const BoostOptions& options,
                                                 const std::filesystem::path& tally) {
  return {{"PYTHONPATH", python_path_with_probe()},
          {"FUNNEL_BOOST_TALLY", std::filesystem::absolute(tally)},
          {"FUNNEL_BOOST_SCALED", options.scaled ? "1" : ""},
          {"FUNNEL_BOOST_CHECK", options.check ? "1" : ""}};
}

// Returns once something has run fast, or the job has ended.
void tell_if_in_vain(watch::Job& job, const std::filesystem::path& file) {
  for (bool has_told = false; !job.wait(has_told ? 10 : 0.25);) {
    const BoostTally tally = read_boost_tally(file);
    if (tally.items > 0) {
      tell(has_told ? "funnel: some images are now being sped up.\n" : "");
      return;
    }
    const bool has_seen_enough =
        tally.fell_back >= 32 || tally.plain_batches >= 8 || wall_seconds() > job.started() + 30;
    if (has_seen_enough && !has_told) {
      has_told = true;
      tell(
          wrapped("funnel: nothing has been sped up so far: " + reporting::why_not_boosted(tally)));
    }
  }
}

int run_boosted(const BoostOptions& options, std::optional<OutputFile>& output) {
  const TemporaryFolder folder("funnel-boost-");
  const std::filesystem::path file = folder.path() / "tally";
  replace_file(file, "");
  watch::Job job(options.command, variables_for(options, file), nullptr);
  tell_if_in_vain(job, file);
  const int status = job.reap().status;
  const BoostTally tally = read_boost_tally(file);
  reporting::Section document = reporting::boost_document(tally, options.scaled);
  if (tally.replacements.empty() && tally.plain_batches == 0) {
    document.add(reporting::Paragraph{std::string("Funnel looks inside the job. ") + kProbeNeeds});
  }
  tell('\n' + text_of(document, Style::for_descriptor(STDERR_FILENO)));
  if (output) {
    output->save(reporting::boost_json(tally, options.scaled, status));
    tell(printable(fmt::format("\nSaved {}\n", output->path().string())));
  }
  return status;
}

// Prints, as JSON, the variables that switch it on, and the report so far.
int answer_python(const BoostOptions& options) {
  const BoostTally tally = read_boost_tally(options.tally);
  print(
      dump({{"variables", variables_for(options, options.tally)},
            {"text", text_of(reporting::boost_document(tally, options.scaled), Style(false))},
            {"report", Json::parse(reporting::boost_json(tally, options.scaled, std::nullopt))}}));
  return 0;
}

}  // namespace

int boost_command(const BoostOptions& options) {
  if (!options.tally.empty()) {
    return answer_python(options);
  }
  if (options.command.empty()) {
    reject("give a command, as in funnel boost -- python train.py.");
  }
  std::optional<OutputFile> output;
  if (options.output) {
    output.emplace(*options.output,
                   FileKind{"a report of funnel boost", [](const std::filesystem::path& file) {
                              return is_json_with(file, "/boost_schema_version");
                            }});
  }
  return run_boosted(options, output);
}

}  // namespace funnel
