#include "bodies.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "json_template.hpp"

namespace funnel::request {

namespace {

constexpr const char* kBinaryType = "Content-Type: application/octet-stream";

// Servers often check the type, or the name's ending. Empty for other files.
std::string image_kind(std::string_view file) {
  if (file.starts_with("\xff\xd8\xff")) {
    return "jpeg";
  }
  if (file.starts_with("RIFF") && file.size() > 12 && file.substr(8, 4) == "WEBP") {
    return "webp";
  }
  return file.starts_with("\x89PNG") ? "png" : "";
}

// The JSON up to the input's data.
void open_inference(const ModelInput& input, const Shape& shape, const char* datatype,
                    std::string& body) {
  body += fmt::format(R"({{"inputs":[{{"name":{},"shape":{},"datatype":"{}",)", dump(input.name),
                      dump(shape), datatype);
}

// The rest of it, where the data follows as bytes.
HeaderLines close_for_binary(std::size_t bytes, std::string& body) {
  body += fmt::format(
      R"("parameters":{{"binary_data_size":{}}}}}],"parameters":{{"binary_data_output":true}}}})",
      bytes);
  return {kBinaryType, fmt::format("Inference-Header-Content-Length: {}", body.size())};
}

void append_base64_list(Files files, const char* before, const char* after, std::string& body) {
  for (const std::string_view& file : files) {
    body.append(&file == files.data() ? "[" : ",").append(before);
    append_base64(file, body);
    body += after;
  }
  body += ']';
}

}  // namespace

HeaderLines raw_headers(std::string_view file) {
  const std::string kind = image_kind(file);
  return {kind.empty() ? kBinaryType : "Content-Type: image/" + kind};
}

HeaderLines write_form(std::string_view file, const std::string& field, std::string& body) {
  std::string boundary;
  for (int tried = 0; tried == 0 || file.find(boundary) != std::string_view::npos; ++tried) {
    boundary = fmt::format("funnel-form-boundary-{}", tried);
  }
  const std::string kind = image_kind(file);
  body += fmt::format(
      "--{}\r\nContent-Disposition: form-data; name=\"{}\"; filename=\"item.{}\"\r\n{}\r\n\r\n",
      boundary, field, kind.empty() ? "bin" : kind, raw_headers(file).front());
  body.append(file).append("\r\n--").append(boundary).append("--\r\n");
  return {"Content-Type: multipart/form-data; boundary=" + boundary};
}

HeaderLines write_instances(const Tensor& tensor, std::string& body) {
  body += R"({"instances":)";
  tensor.append_json(body, true);
  body += '}';
  return {kJsonType};
}

HeaderLines write_instances(Files files, std::string& body) {
  body += R"({"instances":)";
  append_base64_list(files, R"({"b64":")", R"("})", body);
  body += '}';
  return {kJsonType};
}

HeaderLines write_inference(const Tensor& tensor, const ModelInput& input, bool is_binary,
                            std::string& body) {
  open_inference(input, tensor.shape(), tensor.datatype(), body);
  if (!is_binary) {
    body += R"("data":)";
    tensor.append_json(body, false);
    body += "}]}";
    return {kJsonType};
  }
  HeaderLines headers = close_for_binary(tensor.binary_bytes(), body);
  tensor.append_binary(body);
  return headers;
}

HeaderLines write_inference(Files files, const ModelInput& input, bool is_binary,
                            std::string& body) {
  Shape shape(std::max<std::size_t>(input.shape.size(), 1), 1);
  shape.front() = std::ssize(files);
  open_inference(input, shape, "BYTES", body);
  if (!is_binary) {
    body += R"("data":)";
    append_base64_list(files, "\"", "\"", body);
    body += "}]}";
    return {kJsonType};
  }
  std::size_t bytes = 0;
  for (const std::string_view file : files) {
    bytes += sizeof(std::uint32_t) + file.size();
  }
  HeaderLines headers = close_for_binary(bytes, body);
  for (const std::string_view file : files) {
    const auto length = static_cast<std::uint32_t>(file.size());
    body.append(reinterpret_cast<const char*>(&length), sizeof length).append(file);
  }
  return headers;
}

}  // namespace funnel::request
