package tercel;

/**
 * Steps of a model that carry its state from one to the next. Each run is a step, and the state is left out
 * of its inputs and outputs. One thread at a time may use it.
 */
public final class Stream extends Runner {
  Stream(NativeHandle handle) { super(handle, handle.describe()); }

  /** The next step starts afresh. */
  public void reset() {
    long stream = handle.acquire();
    try {
      Native.reset(stream);
    } finally {
      handle.release();
    }
  }

  /** Cuts a cache of keys and values back to its first {@code length} positions. */
  public void truncate(long length) {
    long stream = handle.acquire();
    try {
      Native.truncate(stream, length);
    } finally {
      handle.release();
    }
  }
}
