// One DRAM channel: banks with row buffers, behind a first-ready, first-come-first-served scheduler.
//
//   enqueue() ──▶ a queue for each bank ──▶ precharge, activate, read or write ──▶ the shared data bus
#pragma once

#include "sim/core/simulation.h"
#include "sim/memory/request.h"

#include <deque>

namespace parapet::sim {

/// What the rest of a system needs to know of its DRAM.
struct DramGeometry {
  explicit DramGeometry(const Configuration &configuration);

  double peakBytesPerMicrosecond() const {
    return double(channels) * busBytes * transfersPerClock * megahertz;
  }

  unsigned channels, busBytes, transfersPerClock, megahertz;
  unsigned linesPerBankPiece; ///< Neighbouring pieces of a channel go to two banks in turn.
};

class DramChannel {
public:
  DramChannel(Simulation &simulation, unsigned timelineMegahertz);
  DramChannel(const DramChannel &) = delete;

  bool hasRoom(unsigned requests) const { return queued_ + requests <= capacity_; }
  /// `line` counts the lines of this channel. The request completes in an event of the cycle that it names.
  void enqueue(Request *request, uint64_t line, Cycle arrival);

  /// The same, or else it waits in order for room, and gets that before onRoom does.
  void submit(Request *request, uint64_t line, Cycle arrival);
  /// Called when a request has left the queue, once after each askForRoom().
  std::function<void()> onRoom = [] {};
  void askForRoom() { roomWanted_ = true; }

private:
  using Tick = uint64_t; ///< Of the DRAM's own clock.
  static constexpr uint64_t noRow = ~uint64_t{0};

  struct Timings {
    Tick burst, ccd, ccdl, rrd, rcd, ras, rp, rc, cl, wl, wtr, wr, rtp, refi, rfc;
  };
  struct Entry {
    Request *request;
    uint64_t row;
    Tick arrival;
    uint32_t age; ///< Its place in the order of arrival.
    bool writes;
  };
  struct Waiting {
    Request *request;
    uint64_t line;
    Cycle arrival;
  };
  struct Bank {
    std::vector<Entry> queue; ///< The one to be served next is first; the rest are in order of age.
    uint64_t openRow = noRow;
    Tick mayActivate = 0, mayAccess = 0, mayPrecharge = 0;
  };
  /// A bank's next command.
  struct Plan {
    Tick earliest = never; ///< As far as the bank itself is concerned.
    uint32_t age = 0;
    uint8_t gate = 0, groupGate = 0; ///< Indexes into gates_.
  };
  // What banks share. A read or a write must pass its own gate, and that of its bank group.
  static constexpr unsigned activateGate = 0, readGate = 1, writeGate = 2, firstGroupGate = 3;
  static constexpr unsigned maxGroups = 16;
  static constexpr unsigned maxBanks = 64;

  /// The groups divide the banks, and so are a power of two as well.
  unsigned groupOf(unsigned bank) const { return bank & (groups_ - 1); }
  Tick timeOf(const Plan &plan) const {
    return std::max({plan.earliest, gates_[plan.gate], gates_[plan.groupGate]});
  }
  void plan(unsigned bank, Tick now);
  void chooseNext();
  void requestWake();
  void wake();
  void admitWaiting();
  void activate(unsigned bank, Tick at);
  void access(unsigned bank, Tick at);
  void refresh();
  void complete(Request *request);

  Timeline &timeline_;
  Counters &counters_;
  ClockDomain clock_;
  Timings timings_;
  unsigned capacity_, groups_, linesPerRow_;
  unsigned pieceShift_; ///< From a line to its piece.
  bool hashesBanks_;
  Cycle returnLatency_;
  std::vector<Bank> banks_;
  std::deque<Waiting> waiting_;
  std::array<Plan, maxBanks> plans_;
  std::array<Tick, firstGroupGate + maxGroups> gates_{}; ///< When each kind of command may next be issued.
  uint64_t busyBanks_ = 0;                               ///< A bit for each bank that has a request.
  uint32_t arrivals_ = 0;
  unsigned queued_ = 0;
  unsigned nextBank_ = 0; ///< Whose command is next.
  Tick nextAt_ = never;   ///< When that can be issued.
  Tick refreshAt_;
  Cycle wakeAt_ = never;
  bool roomWanted_ = false;
  bool awake_ = false;
  uint64_t &sectorsRead_, &sectorsWritten_, &driverSectors_, &activations_, &requests_;
};

} // namespace parapet::sim
