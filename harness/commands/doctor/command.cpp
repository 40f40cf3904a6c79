#include "commands/doctor/command.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "base/interrupt.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "planning/config/defaults.hpp"
#include "planning/plan/catalog.hpp"
#include "views/doctor/views.hpp"

namespace funnel {

int doctor_command(const DoctorOptions& options) {
  catch_interrupts();
  if (options.require && *options.require != "gpu") {
    reject("--require takes only gpu, not " + in_quotes(*options.require) + ".");
  }
  Config config;
  apply_overrides({.plugin_path = options.plugin_path}, config);
  const doctor::Checkup checkup = doctor::check_up(
      options.data, plugin_folders(config.plugin_path, config.dir, this_program()));

  print(options.json ? checkup_json(checkup)
                     : checkup_text(checkup, Style::for_descriptor(STDOUT_FILENO)));
  if (const doctor::Link* obstacle = first_obstacle(checkup.chain); obstacle && options.require) {
    throw Error(ErrorKind::unavailable, "a GPU is required. " + obstacle->finding.message);
  }
  return 0;
}

}  // namespace funnel
