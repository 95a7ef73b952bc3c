package tercel;

import java.util.concurrent.TimeUnit;

/** How a {@link Session} runs. It reads them once, when it is made. */
public final class SessionOptions {
  int threads;
  boolean optimize = true;
  long memoryBudget;
  long timeLimitMicros;
  boolean allowNewerOpset;

  /** 0, the default, means the physical cores that this process may use. */
  public SessionOptions setThreads(int count) {
    threads = (int) Arguments.notNegative(count, "the number of threads");
    return this;
  }

  /** False runs each operator as written, on its plain implementation. */
  public SessionOptions setOptimize(boolean enabled) {
    optimize = enabled;
    return this;
  }

  /**
   * The most that loading may take, and then the session with all its runs in progress. 0 means what the
   * machine or container has to spare.
   */
  public SessionOptions setMemoryBudget(long bytes) {
    memoryBudget = Arguments.notNegative(bytes, "the memory budget");
    return this;
  }

  /** A run that takes longer fails with {@link TercelException.Code#CANCELLED}. 0 means no limit. */
  public SessionOptions setTimeLimit(long time, TimeUnit unit) {
    long micros = Arguments.nonNull(unit, "the unit").toMicros(Arguments.notNegative(time, "the time limit"));
    timeLimitMicros = time > 0 ? Math.max(micros, 1) : 0;
    return this;
  }

  /** True runs an opset newer than Tercel knows as the newest that it knows, with a warning. */
  public SessionOptions setAllowNewerOpset(boolean allowed) {
    allowNewerOpset = allowed;
    return this;
  }
}
