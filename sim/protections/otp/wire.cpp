#include "sim/protections/otp/wire.h"

#include <algorithm>
#include <bit>
#include <openssl/evp.h>
#include <stdexcept>
#include <utility>

namespace parapet::sim::otp {
namespace {

constexpr uint64_t linkEngine = ~uint64_t{0}; // No memory engine has this number.

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL cannot provide AES-128-GCM");
}

/// 96 bits: the counter, the sender, and the receiver or all ones.
std::array<uint32_t, 3> nonceOf(Node from, Node to, const SealedBatch::Packet &packet) {
  return {uint32_t(packet.counter), uint32_t(packet.counter >> 32),
          from << 16 | (packet.forAnyReceiver ? 0xffff : to)};
}

} // namespace

Wire::Wire(uint64_t seed, WireFault fault, uint64_t faultAfter)
    : cipher_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free), keys_(seed, linkEngine, 0), fault_(fault),
      faultAfter_(faultAfter) {
  std::array<std::byte, 16> key{};
  keys_.applyPad(0, 0, key);
  require(cipher_ && EVP_EncryptInit_ex2(cipher_.get(), EVP_aes_128_gcm(),
                                         reinterpret_cast<uint8_t *>(key.data()), nullptr, nullptr));
}

uint64_t Wire::gcm(Node from, Node to, Packet &packet) {
  const auto nonce = std::bit_cast<std::array<uint8_t, 12>>(nonceOf(from, to, packet));
  const auto header = std::bit_cast<std::array<uint8_t, 8>>(std::array{from, to});
  auto *data = reinterpret_cast<uint8_t *>(packet.bytes.data());
  uint64_t tag = 0;
  int length = 0;
  require(EVP_EncryptInit_ex2(cipher_.get(), nullptr, nullptr, nonce.data(), nullptr) &&
          EVP_EncryptUpdate(cipher_.get(), nullptr, &length, header.data(), header.size()) &&
          EVP_EncryptUpdate(cipher_.get(), data, &length, data, linkBlockBytes) &&
          EVP_EncryptFinal_ex(cipher_.get(), data, &length) &&
          EVP_CIPHER_CTX_ctrl(cipher_.get(), EVP_CTRL_AEAD_GET_TAG, sizeof tag, &tag));
  return tag;
}

/// Formula 5, compressed by a CMAC to the size of one tag.
uint64_t Wire::macOf(Node from, Node to, const std::vector<uint64_t> &tags) {
  return tags.size() == 1 ? tags[0] : keys_.mac(from << 16 | to, tags.size(), std::as_bytes(std::span(tags)));
}

std::optional<Wire::Alarm> Wire::carry(Node from, Node to, const std::vector<Packet> &plain) {
  SealedBatch batch{plain};
  std::vector<uint64_t> tags;
  for (Packet &packet : batch.packets) {
    std::array<uint32_t, 3> nonce = nonceOf(from, to, packet);
    const uint32_t bit = 1U << (nonce[0] % 32);
    nonce[0] /= 32;
    uint32_t &used = nonces_[nonce];
    if ((used & bit) != 0) return Alarm{"pad-reuse", "a nonce was used twice"};
    used |= bit;

    tags.push_back(gcm(from, to, packet));
  }

  batch.mac = macOf(from, to, tags);
  const uint64_t awaited = batch.mac;
  tamper(from, to, batch);

  // The receiver acknowledges what it has verified by sending back the MAC.
  std::optional<uint64_t> acknowledged;
  if (!batch.packets.empty()) {
    if (std::optional<Alarm> alarm = receive(from, to, batch)) return alarm;
    acknowledged = batch.mac;
  }

  if (acknowledged != awaited) return Alarm{"lost-message", "the sender got no ACK for its MAC"};
  if (!std::ranges::equal(batch.packets, plain, {}, &Packet::bytes, &Packet::bytes))
    return Alarm{"wrong-plaintext", "a message passed its checks, and yet decrypted to other bytes"};
  return std::nullopt;
}

void Wire::tamper(Node from, Node to, SealedBatch &batch) {
  if (fault_ == WireFault::None || injected_) return;

  std::vector<Packet> &packets = batch.packets;
  SealedBatch earlier = std::exchange(recorded_[{from, to}], batch);
  const bool isEarly = carried_ < faultAfter_;
  ++carried_;
  if (isEarly || (fault_ == WireFault::Replay && earlier.packets.empty()) ||
      (fault_ >= WireFault::Swap && packets.size() < 2))
    return;

  injected_ = true;
  if (fault_ == WireFault::Flip)
    packets[carried_ % packets.size()].bytes[carried_ % linkBlockBytes] ^= std::byte{1};
  if (fault_ == WireFault::Replay) batch = std::move(earlier);
  if (fault_ == WireFault::Drop) packets.clear();
  if (fault_ == WireFault::Swap) std::swap(packets.front(), packets.back());
  if (fault_ == WireFault::Shorten) packets.pop_back();
}

std::optional<Wire::Alarm> Wire::receive(Node from, Node to, SealedBatch &batch) {
  std::vector<uint64_t> tags;
  for (Packet &packet : batch.packets) {
    // OpenSSL checks a tag but does not reveal it. The same pad decrypts, and encrypting again gives the tag.
    gcm(from, to, packet);
    Packet again = packet;
    tags.push_back(gcm(from, to, again));
  }
  if (macOf(from, to, tags) != batch.mac) return Alarm{"tampered-message", "the MAC does not match"};

  for (const Packet &packet : batch.packets) {
    uint64_t &floor = floors_[{from, to, packet.forAnyReceiver}];
    if (packet.counter < floor) return Alarm{"replayed-message", "its counter is not new"};
    floor = packet.counter + 1;
  }
  return std::nullopt;
}

} // namespace parapet::sim::otp
