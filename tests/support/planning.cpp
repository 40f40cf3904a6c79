#include "support/planning.hpp"

#include "targets/pipeline/plugin_host/library.hpp"
#include "targets/pipeline/plugin_host/stage.hpp"

namespace funnel::test {

namespace {

class InProcess : public Inspector {
 public:
  Descriptor describe(const std::string& library) override { return describe_library(library); }
  StageSpec describe_input(const StageSpec& spec, const Environment& environment) override {
    StageSpec described = spec;
    describe_stage_input(described, environment);
    return described;
  }
  StageSpec configure(const StageSpec& spec, const Environment& environment) override {
    StageSpec configured = spec;
    configure_stage(configured, environment);
    return configured;
  }
};

}  // namespace

Plan plan_of(const std::string& config, const Overrides& overrides) {
  Config parsed = parse_config(config, "c.json", "/configs");
  apply_overrides(overrides, parsed);
  return plan_with(parsed, {FUNNEL_PLUGIN_DIR, FUNNEL_TEST_PLUGIN_DIR});
}

Plan plan_with(const Config& config, const std::vector<std::filesystem::path>& folders) {
  InProcess inspector;
  Catalog catalog(folders, inspector);
  return make_plan(config, {.usable_cores = 4}, inspector, catalog);
}

PointSpec point_of(const std::string& stages, int threads, int batch_size) {
  return plan_of(R"({"measure": {"max_seconds": 0.05}, "pipeline": [)" + stages + "]}",
                 {.batch_size = {std::to_string(batch_size)},
                  .threads = {std::to_string(threads)},
                  .image_size = {"8"}})
      .points.front()
      .spec;
}

}  // namespace funnel::test
