// A stream: it reads the lines of text files, from start to end. Each worker takes files of its
// own.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <funnel/plugin.hpp>
#include <string>
#include <vector>

class Lines {
 public:
  static funnel::Declaration declare() {
    return {.stage = "lines",
            .backend = "file",
            .help = "Reads the lines of a folder's files.",
            .role = FUNNEL_ROLE_SOURCE,
            .resource = FUNNEL_RESOURCE_DISK,
            .gives = FUNNEL_KIND_BYTES,
            .params = {funnel::Param::path("folder", nullptr, "The text files.")}};
  }

  struct Shared {
    explicit Shared(const funnel::Setup& setup) {
      for (const auto& entry : std::filesystem::directory_iterator(setup.text("folder"))) {
        files.push_back(entry.path());
      }
      std::ranges::sort(files);
    }
    static void describe_dataset(const funnel::Context& context, funnel_dataset& /*dataset*/) {
      context.fact(FUNNEL_FACT_ITEM, "line");
    }
    [[nodiscard]] std::uint64_t stream_parts() const noexcept { return files.size(); }

    std::vector<std::filesystem::path> files;
  };

  Lines(const funnel::Setup& /*setup*/, Shared& shared) : files_(&shared.files) {}

  void rewind(const funnel::StreamPass& pass) {
    readers_ = pass->readers;
    open(pass->index);
  }

  void process(const funnel::Call& call) {
    while (!std::getline(file_, line_)) {
      open(place_ + readers_);
    }
    ++number_;
    std::ranges::copy(line_,
                      call.output(funnel::bytes_format(std::ssize(line_))).as<char>().begin());
  }

  [[nodiscard]] std::uint64_t last_id() const noexcept { return (place_ << 32U) + number_; }

 private:
  void open(std::uint64_t place) {
    if (place >= files_->size()) {
      throw funnel::EndOfStream();
    }
    file_ = std::ifstream((*files_)[place]);
    place_ = place;
    number_ = 0;
  }

  const std::vector<std::filesystem::path>* files_;
  std::ifstream file_;
  std::string line_;
  std::uint64_t readers_ = 1;
  std::uint64_t place_ = 0;
  std::uint64_t number_ = 0;
};

FUNNEL_PLUGIN(Lines)
