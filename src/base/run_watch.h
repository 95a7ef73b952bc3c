#pragma once

#include "base/function_ref.h"

namespace tercel {

/// A way to stop long work. While a watch lives, the engine calls its `check` on this thread between steps
/// and within long ones, and the work ends if that throws. Watches nest, and all of them are asked.
class RunWatch {
 public:
  explicit RunWatch(FunctionRef<void()> check);
  RunWatch(const RunWatch&) = delete;
  RunWatch& operator=(const RunWatch&) = delete;
  ~RunWatch();

  /// Asks this thread's watches. It takes a few nanoseconds, or a reading of the clock.
  static void check();

  /// Hides this thread's watches from work that must not throw.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    const RunWatch* hidden_;
  };

 private:
  FunctionRef<void()> check_;
  const RunWatch* outer_;
};

}  // namespace tercel
