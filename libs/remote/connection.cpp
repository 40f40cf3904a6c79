#include "remote/connection.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <funnel/plugin.hpp>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace funnel::remote {

namespace {

void* open_libcurl() {
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
      return library;
    }
  }
  throw Unavailable("remote datasets need libcurl. Install the package libcurl4");
}

// Only what libcurl 7.61 has, which is RHEL 8's.
struct Curl {
  Curl() { global_init(CURL_GLOBAL_DEFAULT); }

  template <typename Function>
  Function find(const char* name) const {
    void* found = dlsym(library, name);
    if (found == nullptr) {
      throw Unavailable("this libcurl is too old: it lacks " + std::string(name));
    }
    return reinterpret_cast<Function>(found);
  }

  void* library = open_libcurl();
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define FUNNEL_CURL(name) decltype(&curl_##name) name = find<decltype(&curl_##name)>("curl_" #name)
  FUNNEL_CURL(global_init);
  FUNNEL_CURL(getdate);
  FUNNEL_CURL(easy_init);
  FUNNEL_CURL(easy_setopt);
  FUNNEL_CURL(easy_getinfo);
  FUNNEL_CURL(easy_strerror);
  FUNNEL_CURL(easy_cleanup);
  FUNNEL_CURL(multi_init);
  FUNNEL_CURL(multi_add_handle);
  FUNNEL_CURL(multi_remove_handle);
  FUNNEL_CURL(multi_perform);
  FUNNEL_CURL(multi_wait);
  FUNNEL_CURL(multi_info_read);
  FUNNEL_CURL(multi_cleanup);
  FUNNEL_CURL(slist_append);
  FUNNEL_CURL(slist_free_all);
#undef FUNNEL_CURL
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t bytes,
                      std::string** body) noexcept {
  try {
    (*body)->append(data, bytes);
    return bytes;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

std::size_t take_header(char* data, std::size_t /*one*/, std::size_t bytes, Response* response) {
  std::string line(data, bytes);
  line.erase(line.find_last_not_of(" \r\n") + 1);
  const std::size_t space = line.find(' ');
  if (line.starts_with("HTTP/") && space != std::string::npos) {
    *response = {.status = std::strtol(&line[space], nullptr, 10),
                 .arrived = wall_seconds(),
                 .redirects = response->redirects + (response->status / 100 == 3 ? 1 : 0)};
  } else if (const std::size_t colon = line.find(':'); colon != std::string::npos) {
    response->headers[lower_case(line.substr(0, colon))] =
        line.substr(std::min(line.find_first_not_of(' ', colon + 1), line.size()));
  }
  return bytes;
}

// Retry-After holds a date, or a number of seconds.
double seconds_until(const std::string& text) {
  const std::time_t date = curl().getdate(text.c_str(), nullptr);
  const long seconds =
      date == -1 ? std::strtol(text.c_str(), nullptr, 10) : date - std::time(nullptr);
  return static_cast<double>(std::max(seconds, 0L));
}

curl_socket_t open_socket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* to) {
  return is_link_local(to->addr) ? CURL_SOCKET_BAD
                                 : socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

}  // namespace

bool is_link_local(const sockaddr& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const void* number = &reinterpret_cast<const sockaddr_in&>(address).sin_addr;
  if (address.sa_family == AF_INET6) {
    number = &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
  }
  inet_ntop(address.sa_family, number, text.data(), text.size());
  const std::string_view written = text.data();
  return std::ranges::any_of(std::array{"169.254.", "::ffff:169.254.", "fe80:", "fd00:ec2:"},
                             [written](const char* start) { return written.starts_with(start); });
}

struct Connection::Handles {
  template <typename Value>
  void set(CURLoption option, Value value) const {
    curl().easy_setopt(easy.get(), option, value);
  }

  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{curl().multi_init(), curl().multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{curl().easy_init(), curl().easy_cleanup};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, curl().slist_free_all};
};

Connection::Connection() : handles_(std::make_unique<Handles>()) {
  const Handles& handles = *handles_;
  handles.set(CURLOPT_NOSIGNAL, 1L);
  handles.set(CURLOPT_PATH_AS_IS, 1L);
  handles.set(CURLOPT_MAXREDIRS, 5L);
  // The most that older versions allow. With less, a fast stream is held back by system calls.
  handles.set(CURLOPT_BUFFERSIZE, 512L * 1024);
  handles.set(CURLOPT_UPLOAD_BUFFERSIZE, 256L * 1024);
  handles.set(CURLOPT_CONNECTTIMEOUT, 10L);
  handles.set(CURLOPT_USERAGENT, "funnel");
  handles.set(CURLOPT_WRITEFUNCTION, take_body);
  handles.set(CURLOPT_WRITEDATA, &body_);
  handles.set(CURLOPT_HEADERFUNCTION, take_header);
  handles.set(CURLOPT_HEADERDATA, &response_);
  handles.set(CURLOPT_OPENSOCKETFUNCTION, open_socket);
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"}) {
    if (const char* file = std::getenv(variable); file != nullptr && *file != '\0') {
      handles.set(CURLOPT_CAINFO, file);
    }
  }
}

Connection::~Connection() { abandon(); }

void Connection::abandon() {
  if (std::exchange(is_under_way_, false)) {
    curl().multi_remove_handle(handles_->multi.get(), handles_->easy.get());
  }
}

void Connection::send(const Request& request) {
  abandon();
  curl_slist* headers = nullptr;
  for (const std::string& header : request.headers) {
    headers = curl().slist_append(headers, header.c_str());
  }
  handles_->headers.reset(headers);
  handles_->set(CURLOPT_HTTPHEADER, headers);
  handles_->set(CURLOPT_URL, request.url.c_str());
  handles_->set(CURLOPT_PROXY, request.is_direct ? "" : nullptr);
  if (request.body) {
    handles_->set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
    // With a null pointer, libcurl would send standard input.
    handles_->set(CURLOPT_POSTFIELDS, request.body->empty() ? "" : &request.body->front());
  } else {
    handles_->set(CURLOPT_HTTPGET, 1L);
  }
  handles_->set(CURLOPT_FOLLOWLOCATION, request.may_redirect ? 1L : 0L);
  // CURLOPT_REDIR_PROTOCOLS, whose successor older versions lack.
  handles_->set(static_cast<CURLoption>(182),
                long{CURLPROTO_HTTPS | (request.url.starts_with("https") ? 0 : CURLPROTO_HTTP)});
  response_ = {};
  curl().multi_add_handle(handles_->multi.get(), handles_->easy.get());
  is_under_way_ = true;
}

bool Connection::receive(std::string& body, double seconds) {
  const double deadline = wall_seconds() + seconds;
  const std::size_t before = body.size();
  body_ = &body;
  while (is_under_way_ && body.size() == before) {
    int running = 0;
    curl().multi_perform(handles_->multi.get(), &running);
    if (running == 0) {
      note_end();
    } else if (body.size() == before) {
      wait_until(deadline);
    }
  }
  return body.size() > before;
}

void Connection::wait_until(double deadline) {
  if (const double left = deadline - wall_seconds(); left > 0) {
    // Without any entry, it would return at once while a name is looked up.
    curl_waitfd none{.fd = CURL_SOCKET_BAD};
    curl().multi_wait(handles_->multi.get(), &none, 1, static_cast<int>(left * 1e3) + 1, nullptr);
    return;
  }
  abandon();
  response_.failure = "the connection stalled";
  response_.may_pass = response_.has_stalled = true;
}

void Connection::note_end() {
  int left = 0;
  const CURLMsg* message = curl().multi_info_read(handles_->multi.get(), &left);
  const CURLcode code = message == nullptr ? CURLE_FAILED_INIT : message->data.result;
  if (const auto asked = response_.headers.find("retry-after"); asked != response_.headers.end()) {
    response_.retry_after = seconds_until(asked->second);
  }
  const char* redirect = nullptr;
  curl().easy_getinfo(handles_->easy.get(), CURLINFO_REDIRECT_URL, &redirect);
  response_.redirect_url = redirect == nullptr ? "" : redirect;
  abandon();
  constexpr std::array kPassing{
      CURLE_COULDNT_CONNECT, CURLE_PARTIAL_FILE,         CURLE_OPERATION_TIMEDOUT,
      CURLE_GOT_NOTHING,     CURLE_SEND_ERROR,           CURLE_RECV_ERROR,
      CURLE_HTTP2_STREAM,    CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY};
  response_.may_pass = std::ranges::count(kPassing, code) > 0;
  response_.host_is_unknown = code == CURLE_COULDNT_RESOLVE_HOST;
  response_.could_not_connect = code == CURLE_COULDNT_CONNECT;
  if (code == CURLE_PEER_FAILED_VERIFICATION) {
    response_.failure =
        "its certificate is not trusted. For a private authority, set CURL_CA_BUNDLE";
  } else if (code == CURLE_PARTIAL_FILE || code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR) {
    response_.failure = "the connection was dropped";
  } else if (code != CURLE_OK) {
    response_.failure = curl().easy_strerror(code);
  }
}

}  // namespace funnel::remote
