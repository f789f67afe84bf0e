#include "weir/connectors/remote/http.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <mutex>

#include <curl/curl.h>
#include <fmt/core.h>

#include "weir/connectors/lazy_libraries.hpp"

namespace weir::remote {
namespace {

WEIR_LAZY(libcurl, curl_global_init);
WEIR_LAZY(libcurl, curl_easy_init);
WEIR_LAZY(libcurl, curl_easy_cleanup);
WEIR_LAZY(libcurl, curl_easy_reset);
WEIR_LAZY(libcurl, curl_easy_setopt);
WEIR_LAZY(libcurl, curl_easy_perform);
WEIR_LAZY(libcurl, curl_easy_getinfo);
WEIR_LAZY(libcurl, curl_easy_strerror);
WEIR_LAZY(libcurl, curl_easy_nextheader);
WEIR_LAZY(libcurl, curl_slist_append);
WEIR_LAZY(libcurl, curl_slist_free_all);

struct CurlRelease {
  void operator()(CURL* handle) const { curl_easy_cleanup(handle); }
  void operator()(curl_slist* list) const { curl_slist_free_all(list); }
};
using CurlHandle = std::unique_ptr<CURL, CurlRelease>;
using CurlList = std::unique_ptr<curl_slist, CurlRelease>;

template <class Value>
void set_curl(CURL* handle, CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(handle, option, value); code != CURLE_OK) {
    throw_permanent(
        fmt::format("libcurl refuses its option {}: {}", static_cast<int>(option), curl_easy_strerror(code)));
  }
}

bool is_passing(CURLcode code) {
  constexpr std::array passing{
      CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT,
      CURLE_SSL_CONNECT_ERROR,     CURLE_SEND_ERROR,           CURLE_RECV_ERROR,      CURLE_GOT_NOTHING,
      CURLE_PARTIAL_FILE,          CURLE_ABORTED_BY_CALLBACK};
  return std::ranges::find(passing, code) != passing.end();
}

CurlList header_lines(const HttpHeaders& headers) {
  CurlList lines;
  const auto add = [&](const std::string& line) { lines.reset(curl_slist_append(lines.release(), line.c_str())); };
  for (const auto& [name, value] : headers) {
    if (value.find_first_of("\r\n") != std::string::npos) throw_permanent("the header " + name + " has a line break");
    add(value.empty() ? name + ";" : name + ": " + value);
  }
  // These keep libcurl from adding its own, which would cost a round trip and call every body a form.
  add("Expect:");
  add("Content-Type:");
  return lines;
}

/// One request on one handle.
class CurlTransfer {
 public:
  CurlTransfer(CURL* handle, const HttpOptions& options, const HttpRequest& request)
      : handle_(handle), request_(request), lines_(header_lines(request.headers)) {
    set_connection(options);
    set_request();
  }
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;
  ~CurlTransfer() { curl_easy_reset(handle_); }

  HttpReply run() {
    const CURLcode code = curl_easy_perform(handle_);
    if (code != CURLE_OK) throw_failure(code);
    read_status();
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(handle_, CURLH_HEADER, -1, header)) != nullptr;) {
      std::string& name = reply_.headers.emplace_back(header->name, header->value).first;
      std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    }
    return std::move(reply_);
  }

 private:
  void set_connection(const HttpOptions& options) {
    set_curl(handle_, CURLOPT_ERRORBUFFER, reason_.data());
    set_curl(handle_, CURLOPT_NOSIGNAL, 1L);
    set_curl(handle_, CURLOPT_PROTOCOLS_STR, "http,https");
    set_curl(handle_, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set_curl(handle_, CURLOPT_CONNECTTIMEOUT_MS, long{options.connect_timeout.count()});
    set_curl(handle_, CURLOPT_LOW_SPEED_LIMIT, 1L);
    set_curl(handle_, CURLOPT_LOW_SPEED_TIME,
             long{std::chrono::ceil<std::chrono::seconds>(options.silence_timeout).count()});
    set_curl(handle_, CURLOPT_BUFFERSIZE, 256L << 10U);
    set_curl(handle_, CURLOPT_UPLOAD_BUFFERSIZE, 256L << 10U);
    set_curl(handle_, CURLOPT_FRESH_CONNECT, long{request_.at_most_once});
    if (!options.uses_proxy) set_curl(handle_, CURLOPT_PROXY, "");
    if (!options.ca_file.empty()) {
      set_curl(handle_, CURLOPT_CAINFO, options.ca_file.c_str());
      set_curl(handle_, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
  }

  void set_request() {
    set_curl(handle_, CURLOPT_URL, request_.url.c_str());
    set_curl(handle_, CURLOPT_PATH_AS_IS, 1L);
    set_curl(handle_, CURLOPT_USERAGENT, "weir");
    set_curl(handle_, CURLOPT_HTTPHEADER, lines_.get());
    set_curl(handle_, CURLOPT_WRITEFUNCTION, &CurlTransfer::receive);
    set_curl(handle_, CURLOPT_WRITEDATA, this);
    set_curl(handle_, CURLOPT_XFERINFOFUNCTION, &CurlTransfer::is_stopped);
    set_curl(handle_, CURLOPT_XFERINFODATA, this);
    set_curl(handle_, CURLOPT_NOPROGRESS, 0L);
    set_curl(handle_, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "HEAD") set_curl(handle_, CURLOPT_NOBODY, 1L);
    if (request_.method == "PUT" || request_.method == "POST") {
      set_curl(handle_, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set_curl(handle_, CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
    }
  }

  [[noreturn]] void throw_failure(CURLcode code) const {
    const std::string_view server = server_of(request_.url);
    if (too_long_) throw_permanent(fmt::format("{} sent a longer reply than expected", server));
    const std::string message =
        fmt::format("no reply from {}: {}", server, reason_[0] != '\0' ? reason_.data() : curl_easy_strerror(code));
    if (!is_passing(code)) throw_permanent(message);
    long sent = 0;
    curl_easy_getinfo(handle_, CURLINFO_REQUEST_SIZE, &sent);
    if (sent == 0) throw Unreached(message);
    throw Error(ErrorKind::transient, message);
  }

  static int is_stopped(void* transfer, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                        curl_off_t /*unused*/) {
    return static_cast<CurlTransfer*>(transfer)->request_.stop.stop_requested() ? 1 : 0;
  }

  void read_status() {
    long status = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
    reply_.status = static_cast<int>(status);
  }

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* transfer) {
    auto& self = *static_cast<CurlTransfer*>(transfer);
    self.too_long_ = !self.take({bytes, count});
    return self.too_long_ ? 0 : count;
  }

  bool take(std::string_view bytes) {
    if (reply_.status == 0) read_status();
    if (reply_.ok() && !request_.into.empty()) {
      if (bytes.size() > request_.into.size() - reply_.filled) return false;
      reply_.filled += bytes.copy(request_.into.data() + reply_.filled, bytes.size());
    } else {
      if (bytes.size() > request_.longest_body - reply_.body.size()) return false;
      reply_.body += bytes;
    }
    return true;
  }

  CURL* handle_;
  const HttpRequest& request_;
  CurlList lines_;
  HttpReply reply_;
  bool too_long_ = false;
  std::array<char, CURL_ERROR_SIZE> reason_{};
};

}  // namespace

bool HttpReply::may_pass() const {
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

std::string_view HttpReply::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &HttpHeaders::value_type::first);
  return found == headers.end() ? std::string_view() : found->second;
}

/// The handles that no thread is using. Each keeps its connections open.
struct HttpClient::Pool {
  std::mutex mutex;
  std::vector<CurlHandle> idle;

  CurlHandle take() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    const std::scoped_lock lock(mutex);
    if (idle.empty()) idle.emplace_back(started == CURLE_OK ? curl_easy_init() : nullptr);
    CurlHandle handle = std::move(idle.back());
    idle.pop_back();
    if (!handle) throw_permanent("libcurl could not start");
    return handle;
  }

  void give_back(CurlHandle handle) {
    const std::scoped_lock lock(mutex);
    idle.push_back(std::move(handle));
  }
};

HttpClient::HttpClient(HttpOptions options) : options_(std::move(options)), pool_(std::make_unique<Pool>()) {}

HttpClient::~HttpClient() = default;

HttpReply HttpClient::send(const HttpRequest& request) const {
  CurlHandle handle = pool_->take();
  HttpReply reply = CurlTransfer(handle.get(), options_, request).run();
  pool_->give_back(std::move(handle));
  return reply;
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
                          c == '.' || c == '_' || c == '~' || keep.find(c) != std::string_view::npos;
    if (is_plain) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string_view server_of(std::string_view url) {
  if (const std::size_t scheme = url.find("://"); scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  url = url.substr(0, url.find_first_of("/?#"));
  return url.substr(url.rfind('@') + 1);
}

}  // namespace weir::remote
