#include "weir/connectors/kafka/trust_store.hpp"

#include <cerrno>
#include <memory>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include "weir/core/error.hpp"

namespace weir::kafka {

std::string read_trust_store(const std::string& path, const std::string& password) {
  using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
  const auto fail = [&](const std::string& why) {
    ERR_clear_error();
    throw_permanent("the trust store " + path + " " + why);
  };
  const Bio file(BIO_new_file(path.c_str(), "rb"), BIO_free);
  if (!file) throw_system("open the trust store " + path, errno);
  const std::unique_ptr<PKCS12, decltype(&PKCS12_free)> store(d2i_PKCS12_bio(file.get(), nullptr), PKCS12_free);
  if (!store) {
    fail(
        "is not PKCS12; set ssl.truststore.type if it is PEM, and convert JKS with keytool -importkeystore "
        "-deststoretype PKCS12");
  }
  STACK_OF(X509)* certificates = nullptr;
  if (PKCS12_parse(store.get(), password.c_str(), nullptr, nullptr, &certificates) != 1)
    fail("cannot be opened; check ssl.truststore.password");
  const Bio pem(BIO_new(BIO_s_mem()), BIO_free);
  for (int index = 0; index < sk_X509_num(certificates); ++index)
    PEM_write_bio_X509(pem.get(), sk_X509_value(certificates, index));
  sk_X509_pop_free(certificates, X509_free);
  char* text = nullptr;
  const long size = BIO_get_mem_data(pem.get(), &text);
  if (size <= 0) fail("holds no certificate");
  return {text, static_cast<std::size_t>(size)};
}

}  // namespace weir::kafka
