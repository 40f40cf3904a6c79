#include "cli/command_line.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>
#include <memory>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/completion.hpp"
#include "commands/advise/command.hpp"
#include "commands/boost/command.hpp"
#include "commands/compare/command.hpp"
#include "commands/doctor/command.hpp"
#include "commands/plugin/command.hpp"
#include "commands/prepare/command.hpp"
#include "commands/report/command.hpp"
#include "commands/run/command.hpp"
#include "commands/watch/command.hpp"

namespace funnel {

namespace {

constexpr const char* kFirstSteps =
    R"(Funnel finds the slowest stage of a machine-learning pipeline.

  funnel run ~/photos                 Name the slowest stage on your data
  funnel watch -- python train.py     Say what holds your own script back
  funnel advise -- python train.py    Try fixes on it, and give each one's gain

funnel --help lists all the commands.
)";

void add_text(CLI::App& command, const std::string& name, std::optional<std::string>& target,
              const std::string& placeholder, const std::string& help) {
  command
      .add_option_function<std::string>(
          name, [&target](const std::string& value) { target = value; }, help)
      ->type_name(placeholder);
}

// It may be repeated, and takes one word each time.
void add_list(CLI::App& command, const std::string& name, std::vector<std::string>& target,
              const std::string& placeholder, const std::string& help) {
  command.add_option(name, target, help)->allow_extra_args(false)->type_name(placeholder);
}

void add_plugin_path(CLI::App& command, std::vector<std::string>& target) {
  add_list(command, "--plugin-path", target, "DIR", "Look for plugins here first");
}

void add_sweep_options(CLI::App& run, RunOptions& options) {
  Overrides& overrides = options.overrides;
  add_text(run, "target", options.target, "PATH",
           "A config, a dataset, or FILE.py:NAME of a Python one");
  add_text(run, "--data", overrides.data, "PATH", "The dataset, in place of the config's");
  add_list(run, "--batch-size", overrides.batch_size, "N,N", "Batch sizes to sweep");
  add_list(run, "--threads", overrides.threads, "N,N",
           "Loader threads to sweep; for a script or DataLoader, num_workers");
  add_list(run, "--image-size", overrides.image_size, "N,N", "Image sides to sweep, in pixels");
  add_text(run, "--model", overrides.model, "MODEL",
           "torch:NAME, FILE.onnx, FILE.py:NAME, or the convolutions of resnet18 or resnet50");
  add_text(run, "--model-rate", overrides.model_rate, "IMG_PER_S", "Emulate a model of this speed");
  add_text(run, "--endpoint", overrides.endpoint, "URL", "Load this server, in place of a model");
  add_text(run, "--request", overrides.request, "FORMAT",
           "raw (default), multipart, json, tf-serving or kserve");
  add_list(run, "--header", overrides.headers, "'NAME: VALUE'",
           "Send it with each request; $NAME is read from the environment");
  add_text(run, "--start-timeout", options.start_timeout, "SECONDS",
           "How long a server may take to start (default: 180)");
  add_text(run, "--mode", overrides.mode, "MODE", "training or inference");
  add_text(run, "--python", overrides.python, "PROGRAM",
           "The environment for Python, PyTorch and ONNX");
  add_list(run, "--set", overrides.set, "NAME.KEY=V1,V2", "Set or sweep a stage's parameter");
  add_plugin_path(run, overrides.plugin_path);
  add_text(run, "--label", options.label, "NAME", "What to call this machine in the result");
  add_text(run, "--price", options.price, "USD_PER_HOUR", "What it costs, for compare and report");
  add_text(run, "--max-seconds", overrides.max_seconds, "SECONDS",
           "The time for each point (default: until it is within ±5%)");
  add_text(run, "--repeat", options.repeat, "N", "Run the whole sweep this many times");
  add_text(run, "--budget", options.budget, "SECONDS",
           "Run the likely points, and predict the rest");
  add_text(run, "-o,--output", options.output, "FILE", "The result (default: under results/)");
  add_text(run, "--loop", options.loop, "FILE:LINE", "Which of a script's loops to time");
  add_text(run, "--loop-timeout", options.loop_timeout, "SECONDS",
           "Stop a script that takes no batch for this long (default: 180)");
  run.add_flag("--in-place", options.in_place, "Let a script really write its files");
  run.add_flag("--allow-network", options.allow_network,
               "Let a script use any network client; files stay protected");
  run.add_flag("--resume", options.resume, "Continue the sweep that -o holds");
  run.add_flag("--json", options.json, "Print the result instead of the summary");
  run.footer(
      "With no target, the default pipeline runs on synthetic photos.\n"
      "With -- COMMAND..., your own script is the pipeline. What it writes is dropped.\n"
      "With --endpoint, COMMAND starts the server, and --threads are the requests in flight.");
}

CLI::App* add_run(CLI::App& app, RunOptions& options) {
  CLI::App& run = *app.add_subcommand("run", "Run a sweep and name the slowest stage");
  add_sweep_options(run, options);
  return &run;
}

CLI::App* add_advise(CLI::App& app, RunOptions& options) {
  CLI::App& advise = *app.add_subcommand("advise", "Try fixes, rank them, and size the machine");
  add_sweep_options(advise, options);
  add_text(advise, "--sustained", options.sustained, "SECONDS", "Also read cold for this long");
  add_text(advise, "--gpus-per-host", options.gpus_per_host, "N",
           "Extrapolate the sizing to this many (default: 8)");
  add_text(advise, "--hosts", options.hosts, "N", "And to this many hosts (default: 1)");
  add_text(advise, "--machines", options.machines, "FILE", "Rank the machines of this price list");
  add_text(advise, "--gpu", options.gpu, "NAME", "Only those with this GPU (default: the job's)");
  advise.add_flag("--size-anyway", options.size_anyway,
                  "Size a machine even if only a model's convolutions ran");
  return &advise;
}

CLI::App* add_compare(CLI::App& app, CompareOptions& options) {
  CLI::App& compare = *app.add_subcommand("compare", "Set results or traces against each other");
  compare.add_option("results", options.files, "The base, then the others; LABEL=FILE renames one")
      ->type_name("FILE");
  add_list(compare, "--price", options.prices, "LABEL=USD", "An instance's price for an hour");
  add_text(compare, "--fail-if-slower", options.fail_if_slower, "PERCENT",
           "Exit 1 if a point clearly lost this much, failed or vanished");
  compare.add_flag("--json", options.json, "Print JSON");
  compare.footer("Files that share a label are pooled, unless all came with the same one.");
  return &compare;
}

CLI::App* add_report(CLI::App& app, ReportOptions& options) {
  CLI::App& report =
      *app.add_subcommand("report", "Draw results as a page, or explain a GPU trace");
  report.add_option("results", options.files, "One or more; LABEL=FILE renames one")
      ->type_name("FILE");
  add_text(report, "-o,--output", options.output, "FILE", "The report: .html, .md, .csv or .svg");
  add_list(report, "--price", options.prices, "LABEL=USD", "An instance's price for an hour");
  report.add_flag("--json", options.json, "Print what was written as JSON");
  report.footer(
      "An .svg is the funnel alone. Files are pooled as for compare.\n"
      "Traces of PyTorch's profiler (.json or .json.gz) need no -o.");
  return &report;
}

CLI::App* add_doctor(CLI::App& app, DoctorOptions& options) {
  CLI::App& doctor = *app.add_subcommand("doctor", "Check the CPU, memory, storage and GPU");
  add_text(doctor, "--data", options.data, "PATH", "Also time a short read of this folder or file");
  add_text(doctor, "--require", options.require, "gpu", "Exit 3 unless a GPU computes correctly");
  add_plugin_path(doctor, options.plugin_path);
  doctor.add_flag("--json", options.json, "Print JSON");
  return &doctor;
}

CLI::App* add_watch(CLI::App& app, WatchOptions& options) {
  CLI::App& watch =
      *app.add_subcommand("watch", "Say what holds a job back, and if it uses the GPU");
  add_text(watch, "--pid", options.pid, "PID", "A running process, with all that it starts");
  add_text(watch, "--duration", options.duration, "SECONDS",
           "How long (default: 10, or all of a command)");
  add_text(watch, "--threads", options.threads, "N,N",
           "Rerun the command with each OMP_NUM_THREADS");
  watch.add_flag("--in-place", options.in_place, "Let those reruns really write their files");
  watch.add_flag("--allow-network", options.allow_network,
                 "Let them use any network client; files stay protected");
  add_text(watch, "-o,--output", options.output, "FILE", "Save the verdict and the timeline");
  add_text(watch, "--trace", options.trace, "FILE", "Save a trace that Perfetto opens");
  add_text(watch, "--gpu-steps", options.gpu_steps, "N",
           "Also record N steps with PyTorch's profiler");
  watch.add_flag("--from-python", options.from_python)->group("");
  watch.add_flag("--no-probe", options.no_probe, "Do not look inside a Python job");
  watch.add_flag("--verbose", options.verbose, "Show all the evidence");
  watch.add_flag("--json", options.json, "Print JSON, except with a command");
  watch.footer(
      "funnel watch [OPTIONS] -- COMMAND... runs a command and watches it.\n"
      "With neither a command nor --pid, it lists likely processes.");
  return &watch;
}

CLI::App* add_boost(CLI::App& app, BoostOptions& options) {
  CLI::App& boost = *app.add_subcommand("boost", "Run a job with faster decoding and transforms");
  boost.add_flag("--scaled", options.scaled,
                 "Decode large photos at a reduced scale, which can change predictions");
  boost.add_flag("--check", options.check, "Compare every item with the original path's");
  add_text(boost, "-o,--output", options.output, "FILE", "Save what ran fast and what fell back");
  boost.add_option("--from-python", options.tally)->group("");
  boost.footer("funnel boost [OPTIONS] -- COMMAND... runs a command to its end.");
  return &boost;
}

CLI::App* add_prepare(CLI::App& app, PrepareOptions& options) {
  CLI::App& prepare = *app.add_subcommand("prepare", "Resize a dataset once, or pack it");
  prepare.add_option("source", options.source, "A folder of images, tar shards, an LMDB or a list")
      ->type_name("PATH")
      ->required();
  prepare.add_option("dest", options.destination, "A new folder")->type_name("DIR")->required();
  add_text(prepare, "--size", options.size, "N", "The shorter side, in pixels; none is enlarged");
  add_text(prepare, "--format", options.format, "FORMAT", "files (the default), tar or lmdb");
  add_text(prepare, "--limit", options.limit, "N", "Take only this many images, evenly spread");
  add_text(prepare, "--quality", options.quality, "1..100", "Of JPEG and WebP (default: 90)");
  add_text(prepare, "--shard-size", options.shard_size, "N", "Images in a shard (default: 2000)");
  add_text(prepare, "--threads", options.threads, "N", "Workers (default: the usable cores)");
  add_text(prepare, "--masks", options.masks, "GLOB", "Images to resize by nearest neighbour");
  prepare.add_flag("--no-default-masks", options.no_default_masks,
                   "Take no image for a mask by its name or content");
  add_text(prepare, "--unscaled", options.unscaled, "GLOB", "Annotations to leave as they are");
  prepare.add_flag("--baseline", options.baseline, "Make progressive JPEGs baseline, without loss");
  add_list(prepare, "--set", options.set, "disk_read.KEY=V", "How to list the source, as for run");
  prepare.add_flag("--json", options.json, "Print JSON");
  prepare.footer("The source is never changed. If a run stops, the same command continues it.");
  return &prepare;
}

CLI::App* add_init(CLI::App& app, InitOptions& options) {
  CLI::App& init = *app.add_subcommand("init", "Write the default config, commented, to edit");
  add_text(init, "dataset", options.dataset, "PATH",
           "A folder of images, tar shards, an LMDB or a list");
  add_text(init, "-o,--output", options.output, "FILE", "Where (default: standard output)");
  init.add_flag("--force", options.force, "Replace the file if it exists");
  init.add_flag("--json", options.json, "Print the config as plain JSON");
  return &init;
}

CLI::App* add_stages(CLI::App& app, StagesOptions& options) {
  CLI::App& stages = *app.add_subcommand("stages", "List the stages, or one stage's parameters");
  add_text(stages, "name", options.name, "NAME", "The stage to describe");
  add_plugin_path(stages, options.plugin_path);
  stages.add_flag("--json", options.json, "Print JSON");
  return &stages;
}

CLI::App* add_plugin_new(CLI::App& plugin, PluginNewOptions& options) {
  CLI::App& command =
      *plugin.add_subcommand("new", "Write a small project for a stage of your own");
  command.add_option("name", options.name, "The stage's name")->type_name("NAME")->required();
  add_text(command, "--dir", options.dir, "DIR", "The project's folder (default: NAME)");
  command.add_flag("--cuda", options.cuda, "Make a GPU stage, with a kernel");
  command.add_flag("--json", options.json, "Print JSON");
  return &command;
}

CLI::App* add_plugin_check(CLI::App& plugin, PluginCheckOptions& options) {
  CLI::App& check = *plugin.add_subcommand("check", "Try a built plugin, and explain its faults");
  Overrides& overrides = options.overrides;
  check.add_option("file", options.file, "The plugin")->type_name("FILE.so")->required();
  add_list(check, "--set", overrides.set, "NAME.KEY=V1,V2", "Values of a parameter to try");
  add_text(check, "--data", overrides.data, "PATH", "For a source, or a stage that takes bytes");
  add_list(check, "--batch-size", overrides.batch_size, "N,N", "Batch sizes to try");
  add_list(check, "--threads", overrides.threads, "N,N", "Thread counts to try");
  add_list(check, "--image-size", overrides.image_size, "N,N", "Image sides to try, in pixels");
  add_text(check, "--timeout", options.timeout, "SECONDS", "A longer call is a hang (default: 30)");
  check.add_flag("--json", options.json, "Print JSON");
  return &check;
}

struct Command {
  const CLI::App* parser;
  std::function<int()> run;
};

template <typename Options>
Command command(CLI::App& parent, CLI::App* (*add)(CLI::App&, Options&), int (*run)(const Options&),
                Options given = {}) {
  const auto options = std::make_shared<Options>(std::move(given));
  return {add(parent, *options), [run, options] { return run(*options); }};
}

[[noreturn]] void reject_extra(const CLI::App& command, const std::string& extra) {
  const bool is_option = extra.starts_with('-');
  std::vector<std::string> known;
  if (is_option) {
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) {
        known.push_back("--" + name);
      }
    }
    const std::string name = extra.substr(0, extra.find('='));
    reject("unknown option " + name + "." + did_you_mean(name, known) +
           " --help lists the options.");
  }
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    known.push_back(subcommand->get_name());
  }
  if (command.get_name() == "boost") {
    reject("unexpected argument " + in_quotes(extra) + ". Give the command after --.");
  }
  if (command.get_name() == "watch") {
    reject("unexpected argument " + in_quotes(extra) +
           ". Give a process as --pid PID, or a command after --.");
  }
  reject(known.empty() ? "unexpected argument " + in_quotes(extra) +
                             ". Separate values with commas and no spaces, as in --threads 1,2."
                       : "unknown command " + in_quotes(extra) + "." + suggest(extra, known));
}

void reject_extras(const CLI::App& command) {
  for (const std::string& extra : command.remaining()) {
    if (extra != "--") {
      reject_extra(command, extra);
    }
  }
  for (const CLI::App* subcommand : command.get_subcommands()) {
    reject_extras(*subcommand);
  }
}

// One word after run's -- may also be its target, such as a folder whose name starts with a dash.
bool is_program(const std::string& word) {
  std::error_code ignored;
  const std::string head =
      std::filesystem::is_regular_file(word, ignored) ? read_file(word, 4).value_or("") : "";
  return head.starts_with("#!") || head == "\177ELF" ||
         (word.find_first_of("/:{~.") == std::string::npos && access(word.c_str(), F_OK) != 0);
}

char** start_of_script(int argc, char** argv) {
  char** const end = argv + argc;
  const bool takes_one =
      argc > 1 && (std::string_view(argv[1]) == "run" || std::string_view(argv[1]) == "advise");
  char** const dashes = std::find(argv, end, std::string_view("--"));
  return takes_one && (end - dashes > 2 || (end - dashes == 2 && is_program(dashes[1]))) ? dashes
                                                                                         : end;
}

}  // namespace

char** start_of_watched_command(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  return name == "watch" || name == "boost" ? std::find(argv, argv + argc, std::string_view("--"))
                                            : argv + argc;
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Finds the slowest stage of a machine-learning pipeline.", "funnel");
  app.set_version_flag("--version", "funnel " FUNNEL_VERSION);
  app.require_subcommand(0, 1)->allow_extras();
  char** const end = argv + argc;
  char** const dashes = std::min(start_of_watched_command(argc, argv), start_of_script(argc, argv));
  if (dashes + 1 == end) {
    reject("there is no command after --.");
  }
  const std::vector<std::string> given_command(dashes == end ? end : dashes + 1, end);
  const RunOptions run_options{.command = {argv, end}, .script = given_command};
  std::vector<Command> commands{
      command(app, add_run, run_command, run_options),
      command(app, add_advise, advise_command, run_options),
      command(app, add_compare, compare_command),
      command(app, add_report, report_command),
      command(app, add_doctor, doctor_command),
      command(app, add_watch, watch_command, {.command = given_command}),
      command(app, add_boost, boost_command, {.command = given_command}),
      command(app, add_prepare, prepare_command),
      command(app, add_init, init_command),
      command(app, add_stages, stages_command),
  };
  CLI::App& plugin = *app.add_subcommand("plugin", "Start or check a stage of your own");
  commands.push_back(command(plugin, add_plugin_new, plugin_new_command));
  commands.push_back(command(plugin, add_plugin_check, plugin_check_command));
  std::string shell;
  CLI::App& completion = *app.add_subcommand("completion", "Print the completion for a shell");
  completion.add_option("shell", shell)->check(CLI::IsMember({"bash", "zsh"}))->required();
  completion.footer(R"x(Add to ~/.bashrc or ~/.zshrc: eval "$(funnel completion SHELL)")x");
  commands.push_back({&completion, [&] {
                        print(completion_script(app, shell));
                        return 0;
                      }});
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    reject(std::string(error.what()) + ". --help lists the options.");
  }
  reject_extras(app);

  for (const Command& one : commands) {
    if (one.parser->parsed()) {
      return one.run();
    }
  }
  std::cerr << (plugin.parsed() ? app.help() : kFirstSteps);
  return 2;
}

}  // namespace funnel
