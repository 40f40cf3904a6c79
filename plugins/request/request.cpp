// The last stage of a pipeline whose model is a server.
#include <fmt/core.h>

#include <funnel/plugin.hpp>

#include "base/precise_sleep.hpp"
#include "bodies.hpp"
#include "client.hpp"
#include "json_template.hpp"

namespace funnel::request {

namespace {

std::string_view view_of(const Input& item) {
  return {item.as<char>().data(), item.as<char>().size()};
}

bool sends_tensors(const std::string& format) {
  return format == "tf-serving" || format == "kserve";
}

std::optional<JsonTemplate> template_of(const Setup& setup) {
  if (setup.text("format") == "json") {
    return JsonTemplate(setup.has("template") ? setup.text("template")
                                              : R"({"data":"{{base64}}"})");
  }
  if (setup.has("template")) {
    throw BadInput("a template is for the format json");
  }
  return std::nullopt;
}

Headers headers_of(const Setup& setup) {
  return Headers(setup.has("headers") ? setup.text("headers") : "{}", setup.text("url"));
}

class Request {
 public:
  static Declaration declare() {
    return {
        .stage = "request",
        .backend = "curl",
        .help =
            "Sends each item or batch to a model server. Its threads are the requests in flight.",
        .resource = FUNNEL_RESOURCE_NETWORK,
        .flags = FUNNEL_TRAIT_SENDS_REQUESTS,
        .takes = FUNNEL_KIND_ANY,
        .params = {
            Param::text("url", nullptr, "where to POST").tuning(),
            Param::text("format", "raw", "how the items are sent")
                .choices({"raw", "multipart", "json", "tf-serving", "kserve"}),
            Param::number("rate", nullptr, "requests a second, sent on schedule")
                .range(0.1, 1e6)
                .optional()
                .tuning(),
            Param::json("headers", nullptr, "texts by name; $NAME is read from the environment")
                .optional(),
            Param::number("timeout", "30", "the seconds after which a request has failed")
                .range(0.01, 3600),
            Param::text("field", "file", "for multipart: the form's field"),
            Param::json("template", nullptr, "for json: the body, with {{text}} or {{base64}}")
                .optional(),
            Param::text("input", nullptr, "for kserve: the input's name, if no metadata gives it")
                .optional(),
            Param::boolean("binary", "true", "for kserve: tensors as bytes, and not as JSON")
                .tuning()}};
  }

  static void probe(const Context& /*context*/) { const remote::Connection needs_libcurl; }

  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& /*output*/) {
    const std::string url = setup.text("url");
    if ((!url.starts_with("http://") && !url.starts_with("https://")) ||
        url.find_first_of(" \t\r\n") != std::string::npos) {
      throw BadInput("the url must start with http:// or https://, and have no spaces");
    }
    if (setup.text("field").find_first_of("\"\\\r\n") != std::string::npos) {
      throw BadInput("the field's name may not have quotes, backslashes or line breaks");
    }
    headers_of(setup);
    const std::optional<JsonTemplate> body = template_of(setup);
    const bool has_files = body || setup.input().raw().kind == FUNNEL_KIND_BYTES;
    if (body ? body->takes_batch() : sends_tensors(setup.text("format"))) {
      traits.role = FUNNEL_ROLE_BATCH;
      traits.flags |= has_files ? FUNNEL_TRAIT_TAKES_RAGGED : FUNNEL_TRAIT_TAKES_ANY_BATCH;
    }
  }

  struct Shared {
    explicit Shared(const Setup& setup)
        : server(setup.text("url"), headers_of(setup), setup.number("timeout")),
          format(setup.text("format")),
          field(setup.text("field")),
          json(template_of(setup)),
          is_binary(setup.boolean("binary")),
          rate(setup.has("rate") ? setup.number("rate") : 0) {
      if (sends_tensors(format)) {
        const std::string name = setup.has("input") ? setup.text("input") : "";
        input = read_model_input(server, format == "kserve", name)
                    .value_or(ModelInput{name.empty() ? "input" : name});
        input.state_facts(setup);
      }
      setup.fact(FUNNEL_FACT_DESCRIPTION,
                 fmt::format("{} requests to {}{}", format, server.origin(),
                             input.datatype.empty() ? "" : ", which takes " + input.text()));
    }

    Server server;
    std::string format;
    std::string field;
    std::optional<JsonTemplate> json;
    bool is_binary;
    double rate;
    ModelInput input;
  };

  Request(const Setup& /*setup*/, Shared& shared) : shared_(&shared), client_(shared.server) {
    sleep_precisely_on_this_thread();
  }

  void process(const Call& call) {
    body_.clear();
    const std::uint64_t items = prepare(call);
    if (items > 0 && call.begin_request(items, shared_->rate)) {
      const Outcome outcome = client_.send();
      call.end_request(outcome.reply, outcome.cause, outcome.pause_seconds);
    }
  }

 private:
  // Gives the number of items in the request.
  std::uint64_t prepare(const Call& call) {
    if (shared_->json) {
      return prepare_json(call);
    }
    if (shared_->format == "raw") {
      client_.prepare(view_of(call.input()), raw_headers(view_of(call.input())));
      return 1;
    }
    const HeaderLines headers = shared_->format == "multipart"
                                    ? write_form(view_of(call.input()), shared_->field, body_)
                                    : write_batch(call);
    client_.prepare(body_, headers);
    return call->count;
  }

  std::uint64_t prepare_json(const Call& call) {
    constexpr const char* kNoText = "it is not UTF-8, which {{text}} needs";
    const JsonTemplate& json = *shared_->json;
    std::vector<std::string_view> items;
    for (std::uint64_t index = 0; index < call->count; ++index) {
      const std::string_view item = view_of(json.takes_batch() ? call.sample(index) : call.input());
      if (json.can_hold(item)) {
        items.push_back(item);
      } else if (json.takes_batch()) {
        call.skip_sample(index, kNoText);
      } else {
        throw Skip(kNoText);
      }
    }
    json.fill(items, body_);
    client_.prepare(body_, {kJsonType});
    return items.size();
  }

  HeaderLines write_batch(const Call& call) {
    const ModelInput& input = shared_->input;
    const bool is_kserve = shared_->format == "kserve";
    if (call.input().raw().kind != FUNNEL_KIND_NONE) {
      const Tensor tensor(call.input(), input);
      return is_kserve ? write_inference(tensor, input, shared_->is_binary, body_)
                       : write_instances(tensor, body_);
    }
    if (!input.datatype.empty() && input.datatype != "BYTES") {
      throw BadInput(fmt::format("the model takes {}, but the pipeline gives files. Decode them",
                                 input.text()));
    }
    std::vector<std::string_view> files;
    files.reserve(call->count);
    for (std::uint64_t index = 0; index < call->count; ++index) {
      files.push_back(view_of(call.sample(index)));
    }
    return is_kserve ? write_inference(files, input, shared_->is_binary, body_)
                     : write_instances(files, body_);
  }

  const Shared* shared_;
  Client client_;
  std::string body_;
};

}  // namespace

}  // namespace funnel::request

FUNNEL_PLUGIN(funnel::request::Request)
