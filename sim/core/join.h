// Waiting for several pieces of timed work.
#pragma once

#include <functional>
#include <memory>

namespace parapet::sim {

/// Calls `done` once this is gone, and each function from add() has been called.
class Join {
public:
  explicit Join(std::function<void()> done) : state_(std::make_shared<State>(State{1, std::move(done)})) {}
  Join(const Join &) = delete;
  ~Join() { state_->arrive(); }

  std::function<void()> add() const {
    ++state_->left;
    return [state = state_] { state->arrive(); };
  }

private:
  struct State {
    void arrive() {
      --left;
      if (left == 0) done();
    }

    unsigned left;
    std::function<void()> done;
  };
  std::shared_ptr<State> state_;
};

} // namespace parapet::sim
