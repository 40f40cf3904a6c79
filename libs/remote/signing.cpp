#include "remote/signing.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <nettle/hmac.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "base/text.hpp"

namespace funnel::remote {

namespace {

const std::uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    text += fmt::format("{:02x}", byte);
  }
  return text;
}

std::string hmac(std::string_view key, std::string_view text) {
  hmac_sha256_ctx state{};
  hmac_sha256_set_key(&state, key.size(), bytes_of(key));
  hmac_sha256_update(&state, text.size(), bytes_of(text));
  std::string digest(SHA256_DIGEST_SIZE, '\0');
  hmac_sha256_digest(&state, digest.size(), reinterpret_cast<std::uint8_t*>(digest.data()));
  return digest;
}

}  // namespace

std::string sha256_text(std::string_view text) {
  sha256_ctx state{};
  sha256_init(&state);
  sha256_update(&state, text.size(), bytes_of(text));
  std::string digest(SHA256_DIGEST_SIZE, '\0');
  sha256_digest(&state, digest.size(), reinterpret_cast<std::uint8_t*>(digest.data()));
  return hex(digest);
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool stays = (byte < 0x80 && std::isalnum(byte) != 0) ||
                       std::string_view("-._~").find(letter) != std::string_view::npos ||
                       kept.find(letter) != std::string_view::npos;
    encoded += stays ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string query_text(const std::map<std::string, std::string>& query) {
  std::vector<std::string> pairs;
  pairs.reserve(query.size());
  for (const auto& [name, value] : query) {
    pairs.push_back(percent_encoded(name) + "=" + percent_encoded(value));
  }
  return join(pairs, "&");
}

std::vector<std::string> signed_headers(SignedGet request, const AwsSettings& settings,
                                        std::time_t now) {
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  const std::string scope =
      fmt::format("{}/{}/s3/aws4_request", time.substr(0, 8), settings.region);
  const std::string payload = sha256_text("");
  request.headers.insert(
      {{"host", request.host}, {"x-amz-content-sha256", payload}, {"x-amz-date", time}});
  if (!settings.session_token.empty()) {
    request.headers["x-amz-security-token"] = settings.session_token;
  }
  std::vector<std::string> names;
  std::vector<std::string> lines;
  std::string canonical;
  for (const auto& [name, value] : request.headers) {
    names.push_back(name);
    lines.push_back(fmt::format("{}: {}", name, value));
    canonical += fmt::format("{}:{}\n", name, value);
  }
  canonical = fmt::format("GET\n{}\n{}\n{}\n{}\n{}", request.path, request.query, canonical,
                          join(names, ";"), payload);
  std::string key = "AWS4" + settings.secret_key;
  for (const std::string& part : split(scope, '/')) {
    key = hmac(key, part);
  }
  const std::string signature = hex(
      hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_text(canonical))));
  lines.push_back(
      fmt::format("authorization: AWS4-HMAC-SHA256 Credential={}/{},SignedHeaders={},Signature={}",
                  settings.access_key, scope, join(names, ";"), signature));
  return lines;
}

}  // namespace funnel::remote
