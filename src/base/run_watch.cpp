#include "base/run_watch.h"

#include <utility>

namespace tercel {
namespace {

const RunWatch*& innermost_watch() {
  thread_local const RunWatch* watch = nullptr;
  return watch;
}

}  // namespace

RunWatch::RunWatch(FunctionRef<void()> check)
    : check_(check), outer_(std::exchange(innermost_watch(), this)) {}

RunWatch::~RunWatch() { innermost_watch() = outer_; }

void RunWatch::check() {
  for (const RunWatch* watch = innermost_watch(); watch; watch = watch->outer_) watch->check_();
}

RunWatch::Pause::Pause() : hidden_(std::exchange(innermost_watch(), nullptr)) {}

RunWatch::Pause::~Pause() { innermost_watch() = hidden_; }

}  // namespace tercel
