#include "weir/node/rest/dashboard.hpp"

#include "weir/node/embedded_files.hpp"

extern "C" const char weir_dashboard_files[];

namespace weir {
namespace {

/// The page may load its own files and ask its own server, and no string can become markup or code in it.
constexpr const char* page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

using TextsByPath = std::map<std::string, std::string_view, std::less<>>;

const TextsByPath& dashboard_texts() {
  static const TextsByPath texts = [] {
    TextsByPath found;
    for (const auto& [name, text] : embedded_files(weir_dashboard_files)) {
      found[name == "index.html" ? "/" : "/dashboard/" + std::string(name)] = text;
    }
    return found;
  }();
  return texts;
}

const char* media_type_of(std::string_view path) {
  if (path.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (path.ends_with(".css")) return "text/css; charset=utf-8";
  return path.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

}  // namespace

bool is_dashboard_file(std::string_view path) { return dashboard_texts().contains(path); }

HttpReply dashboard_file(std::string_view path) {
  return {.body = std::string(dashboard_texts().find(path)->second),
          .type = media_type_of(path),
          .headers = {{"Content-Security-Policy", page_policy},
                      {"Cross-Origin-Opener-Policy", "same-origin"},
                      {"Cross-Origin-Resource-Policy", "same-origin"}}};
}

}  // namespace weir
