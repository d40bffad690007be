// The core's part of SoftVN: the VN table and the Secure Memory Buffer. <parapet/softvn.h> gives their rules.
#pragma once

#include "sim/cpu/cpu.h"
#include "sim/protections/softvn/region_engine.h"

namespace parapet::sim::softvn {

class Unit final : public cpu::AccessFilter {
public:
  /// Attaches itself to the CPU.
  Unit(Simulation &simulation, cpu::Cpu &cpu, encryption::Engine &base);

  void access(const cpu::LineAccess &access) override;
  void prefetch(const cpu::LineAccess &access) override;

  /// Throws Unsupported if the table or the buffer is smaller.
  void requireRoom(uint64_t entries, uint64_t slots) const;

  // The three instructions. Addresses are simulated ones.
  void setVn(unsigned id, uint64_t address, uint64_t bytes, uint64_t vn);
  void map(unsigned slot, unsigned id);
  void invalidate(unsigned id);

  /// Gives memory that is allocated again a VN above all so far, which it returns. That takes no time.
  uint64_t renew(uint64_t address, uint64_t bytes);
  void countPlaced(uint64_t bytes) { placedBytes_ += bytes; }

  /// What would end the enclave. The program goes on here, so that all its faults are found.
  struct Exception {
    std::string kind, access, detail;
    cpu::Cpu::Site site;
  };
  std::function<void(const Exception &)> onException;

private:
  static constexpr uint64_t none = ~uint64_t{0};
  /// An entry of the table, with the slot that it is mapped to. Addresses count lines.
  struct Entry {
    uint64_t first = 0, end = 0, vn = 0;
    uint64_t updatedEnd = 0; ///< The lines below have been released.
    uint64_t slot = none;
    uint64_t held = none;
    bool heldWhole = false; ///< The slot's line was written whole, and never fetched.
    cpu::Cpu::Site writtenAt;
  };

  struct Table {
    std::vector<Entry> entries;
    std::vector<Entry *> inUse; ///< The mapped ones first, and then the newest.
  };

  /// The running core's.
  Table &own();
  uint64_t &vnOf(uint64_t line);
  bool exists(uint64_t index, uint64_t count, const char *what);
  void raise(const char *kind, const char *access, std::string detail);
  void toCaches(cpu::LineAccess access, uint64_t line, cpu::LineAccess::Use use, uint64_t vn);
  void fetch(const Entry &entry, const cpu::LineAccess &access);
  void release(Entry &entry, const cpu::LineAccess &by);
  void clear(Entry &entry, const cpu::LineAccess &by);
  void switchContext();

  cpu::Cpu &cpu_;
  RegionEngine engine_;
  std::deque<Table> tables_;
  uint64_t entries_;
  uint64_t slots_;
  uint64_t highestVn_ = 0;
  std::vector<uint64_t> vns_; ///< Each line's true VN, so that a wrong one is found in a cache too.
  uint64_t &instructions_, &releases_, &switches_, &placedBytes_;
};

} // namespace parapet::sim::softvn
