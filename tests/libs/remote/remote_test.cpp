#include <arpa/inet.h>
#include <gmock/gmock.h>

#include "base/url.hpp"
#include "remote/connection.hpp"
#include "remote/signing.hpp"

namespace funnel::remote {
namespace {

// The figures are those of the examples in Amazon's "Signature Calculations for the Authorization
// Header", for 24 May 2013.
std::string signature_of(SignedGet request) {
  const AwsSettings settings{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "",
                             "us-east-1"};
  request.host = "examplebucket.s3.amazonaws.com";
  const std::string header = signed_headers(request, settings, 1'369'353'600).back();
  return header.substr(header.rfind('=') + 1);
}

TEST(Signing, GivesTheSpecificationsSignatures) {
  EXPECT_EQ(signature_of({.path = "/test.txt", .headers = {{"range", "bytes=0-9"}}}),
            "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  EXPECT_EQ(signature_of({.path = "/", .query = query_text({{"prefix", "J"}, {"max-keys", "2"}})}),
            "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
  EXPECT_EQ(signature_of({.path = "/", .query = query_text({{"lifecycle", ""}})}),
            "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
}

TEST(Signing, EncodesAllButTheUnreservedLetters) {
  EXPECT_EQ(percent_encoded("a b+é/~*", "/"), "a%20b%2B%C3%A9/~%2A");
}

TEST(Urls, LoseTheirPasswordAndQuery) {
  EXPECT_EQ(
      without_secrets(R"(--data=https://me:p@ss@host/a b{0..1}.tar?X=1&y=2 and "http://h/?k")"),
      R"(--data=https://host/a b{0..1}.tar and "http://h/")");
  EXPECT_EQ(without_secrets("s3://bucket/a@b?.tar, why?"), "s3://bucket/a@b?.tar, why?");
}

// Only the addresses' text is looked at. Nothing connects.
TEST(Connections, AreNotMadeToLinkLocalAddresses) {
  const auto is_refused = [](const char* text) {
    sockaddr_in four{.sin_family = AF_INET};
    sockaddr_in6 six{.sin6_family = AF_INET6};
    inet_pton(AF_INET6, text, &six.sin6_addr);
    return is_link_local(inet_pton(AF_INET, text, &four.sin_addr) == 1
                             ? reinterpret_cast<const sockaddr&>(four)
                             : reinterpret_cast<const sockaddr&>(six));
  };
  for (const char* address : {"169.254.0.1", "::ffff:169.254.0.1", "fd00:ec2::1"}) {
    EXPECT_TRUE(is_refused(address)) << address;
  }
  EXPECT_FALSE(is_refused("127.0.0.1"));
  EXPECT_FALSE(is_refused("::1"));
}

}  // namespace
}  // namespace funnel::remote
