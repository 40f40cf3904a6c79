#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/output_file.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "gpu_check/checks.hpp"
#include "gpu_check/idle_context.hpp"

namespace funnel::gpu_check {

namespace {

namespace fs = std::filesystem;

struct Options {
  std::string output;
  std::string cases;
  std::string python;
  // With a margin, for an answer within eight minutes.
  double budget_seconds = 465;
};

// So that Funnel finds NVIDIA's libraries there.
void offer(const fs::path& folder) {
  const char* given = std::getenv("FUNNEL_CUDA_PATH");
  const std::string path = (given == nullptr ? "" : given + std::string(":")) + folder.string();
  setenv("FUNNEL_CUDA_PATH", path.c_str(), 1);
}

FileKind report_kind(std::string_view start, std::string_view later) {
  return {"a report of funnel-gpu-check", [start, later](const fs::path& file) {
            constexpr std::size_t kMostBytes = 1U << 20U;
            const std::string head = head_of(file, kMostBytes);
            return head.starts_with(start) && head.find(later) != std::string::npos;
          }};
}

int check(const Options& options) {
  catch_interrupts();
  const double started = wall_seconds();
  const fs::path bin = this_program().parent_path();
  const fs::path share = bin.parent_path() / "share/funnel";
  const Cases cases =
      load_cases(options.cases.empty() ? share / "gpu-check-cases.json" : fs::path(options.cases),
                 share / "configs");
  std::optional<OutputFile> json_file;
  std::optional<OutputFile> text_file;
  if (const fs::path folder = options.output; !folder.empty()) {
    json_file.emplace(folder / "gpu-check.json",
                      report_kind("{\n \"device\": ", "\"test_double\""));
    text_file.emplace(folder / "gpu-check.txt", report_kind("Device: ", " not run, in "));
  }

  // scripts/gpu-kit puts nvJPEG here.
  offer(share / "nvidia");
  if (const fs::path python = options.python; python.has_parent_path()) {
    offer(fs::absolute(python).parent_path().parent_path());
  }
  Runner runner(
      {bin / "funnel",
       options.python.empty()                          ? "python3"
       : options.python.find('/') == std::string::npos ? options.python
                                                       : fs::absolute(options.python).string(),
       share / "pytorch_rate.py"},
      options.budget_seconds);
  const Gpu gpu = find_gpu(runner);
  const std::vector<Section> sections = run_checks(cases, gpu, runner, !options.python.empty());
  const Report report{gpu, runner.libraries(), runner.warnings(), wall_seconds() - started,
                      sections};

  write_all(STDERR_FILENO, "\n");
  const std::string text = report_text(report);
  write_all(STDOUT_FILENO, text);
  if (json_file && text_file) {
    Json json = report_json(report);
    json["runs"] = runner.log();
    json_file->save(dump(json, 1) + '\n');
    text_file->save(text);
  }
  return report.passed() ? 0 : 1;
}

int run_command_line(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == kHoldContextArgument) {
    hold_idle_context();
    return 0;
  }
  Options options;
  CLI::App app("Checks Funnel's GPU stages on this machine's GPU, and prints one table.",
               "funnel-gpu-check");
  app.add_option("-o,--output", options.output, "Keep the table and every result here")
      ->type_name("DIR");
  app.add_option("--python", options.python, "A Python that has PyTorch (default: try python3)")
      ->type_name("PROGRAM");
  app.add_option("--budget", options.budget_seconds, "Cases not reached in this time fail")
      ->type_name("SECONDS")
      ->capture_default_str();
  app.add_option("--cases", options.cases, "In place of share/funnel/gpu-check-cases.json")
      ->type_name("FILE");
  app.footer("Exit status: 0 passed, 1 failed, 2 bad input, 3 no GPU.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    reject(std::string(error.what()) + ". --help lists the options.");
  }
  if (!(options.budget_seconds > 0)) {
    reject("--budget must be a positive number of seconds.");
  }
  return check(options);
}

void complain(const std::exception& error) {
  write_all(STDERR_FILENO, "funnel-gpu-check: " + printable(error.what()) + '\n');
}

}  // namespace

}  // namespace funnel::gpu_check

int main(int argc, char** argv) {
  try {
    return funnel::gpu_check::run_command_line(argc, argv);
  } catch (const funnel::Error& error) {
    funnel::gpu_check::complain(error);
    switch (error.kind()) {
      case funnel::ErrorKind::bad_input:
        return 2;
      case funnel::ErrorKind::unavailable:
        return 3;
      case funnel::ErrorKind::interrupted:
        return 130;
      default:
        return 1;
    }
  } catch (const std::exception& error) {
    funnel::gpu_check::complain(error);
    return 1;
  }
}
