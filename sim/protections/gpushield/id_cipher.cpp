#include "sim/protections/gpushield/id_cipher.h"

#include <bit>
#include <memory>
#include <openssl/evp.h>
#include <stdexcept>

namespace parapet::sim::gpushield {

IdCipher::IdCipher(uint64_t high, uint64_t low) {
  // Looking an algorithm up by name takes longer than a small kernel.
  static EVP_CIPHER *const aes = EVP_CIPHER_fetch(nullptr, "AES-128-CTR", nullptr);
  const auto key = std::bit_cast<std::array<uint8_t, 16>>(std::array{high, low});
  const std::array<uint8_t, 16> counter{};
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(EVP_CIPHER_CTX_new(),
                                                                                EVP_CIPHER_CTX_free);

  auto *stream = reinterpret_cast<uint8_t *>(&tables_);
  int length = 0;
  if (!aes || !context || EVP_EncryptInit_ex2(context.get(), aes, key.data(), counter.data(), nullptr) != 1 ||
      EVP_EncryptUpdate(context.get(), stream, &length, stream, sizeof tables_) != 1)
    throw std::runtime_error("OpenSSL cannot provide AES-128");
}

uint16_t IdCipher::encrypt(BufferId id) const {
  for (const auto &table : tables_) {
    const unsigned left = id >> halfBits;
    const unsigned right = id & halfMask;
    id = (right << halfBits) | ((left ^ table[right]) & halfMask);
  }
  return id;
}

BufferId IdCipher::decrypt(uint16_t encrypted) const {
  for (unsigned round = rounds; round-- > 0;) {
    const unsigned right = encrypted >> halfBits;
    const unsigned left = (encrypted ^ tables_[round][right]) & halfMask;
    encrypted = (left << halfBits) | right;
  }
  return encrypted;
}

} // namespace parapet::sim::gpushield
