// The real AES-GCM that shadows the links under crypto.verify, and an attacker on the wire.
#pragma once

#include "sim/fabric/message.h"
#include "sim/protections/crypto/line_cipher.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace parapet::sim::otp {

enum class WireFault : uint8_t { None, Flip, Replay, Drop, Swap, Shorten };

/// The messages that one MAC covers, as they cross a link.
struct SealedBatch {
  struct Packet {
    uint64_t counter;
    bool forAnyReceiver;
    std::array<std::byte, linkBlockBytes> bytes;
  };

  std::vector<Packet> packets;
  uint64_t mac = 0;
};

class Wire {
public:
  /// The fault strikes once: the first batch that it can, after `faultAfter` have passed.
  Wire(uint64_t seed, WireFault fault, uint64_t faultAfter);

  struct Alarm {
    std::string kind, detail;
  };
  /// Encrypts these packets, lets the attacker at them, and makes the receiver's checks and then the sender's.
  std::optional<Alarm> carry(Node from, Node to, const std::vector<SealedBatch::Packet> &plain);
  bool injected() const { return injected_; }

private:
  using Packet = SealedBatch::Packet;
  /// The counters that may come next, by sender, receiver, and whether the pad leaves the receiver out.
  using Floors = std::map<std::tuple<Node, Node, bool>, uint64_t>;

  /// Encrypts in place, and returns the tag.
  uint64_t gcm(Node from, Node to, Packet &packet);
  uint64_t macOf(Node from, Node to, const std::vector<uint64_t> &tags);
  void tamper(Node from, Node to, SealedBatch &batch);
  /// Decrypts in place.
  std::optional<Alarm> receive(Node from, Node to, SealedBatch &batch);

  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX *)> cipher_;
  crypto::LineCipher keys_;
  WireFault fault_;
  uint64_t faultAfter_;
  uint64_t carried_ = 0;
  bool injected_ = false;
  std::map<std::pair<Node, Node>, SealedBatch> recorded_; ///< By the attacker.
  std::map<std::array<uint32_t, 3>, uint32_t> nonces_;    ///< A bit for each nonce used, 32 to an entry.
  Floors floors_;
};

} // namespace parapet::sim::otp
