package tercel;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** Owns a native session or stream, and frees it once it is closed and no call uses it, or is garbage. */
final class NativeHandle {
  private static final int CLOSED = Integer.MIN_VALUE;
  private static final AtomicIntegerFieldUpdater<NativeHandle> STATE =
      AtomicIntegerFieldUpdater.newUpdater(NativeHandle.class, "state");

  /**
   * The calls in progress, and the bit CLOSED. Each call ends by writing it, which keeps this object
   * reachable until then. A counter in an object of its own would not.
   */
  volatile int state;
  final long address;
  final boolean isStream;
  private final Disposer disposer;

  NativeHandle(long address, boolean isStream) {
    this.address = address;
    this.isStream = isStream;
    disposer = new Disposer(this);
  }

  RecordReader describe() {
    try {
      return new RecordReader(Native.describe(acquire(), isStream));
    } finally {
      release();
    }
  }

  /** The address, which is valid until {@link #release}. */
  long acquire() {
    for (int seen = state; seen >= 0; seen = state) {
      if (STATE.compareAndSet(this, seen, seen + 1)) return address;
    }
    throw new IllegalStateException(isStream ? "the stream is closed" : "the session is closed");
  }

  /** As {@link #acquire}, but also after closing, for as long as other calls go on. */
  boolean tryJoin() {
    for (int seen = state; seen != CLOSED; seen = state) {
      if (STATE.compareAndSet(this, seen, seen + 1)) return true;
    }
    return false;
  }

  void release() {
    if (STATE.decrementAndGet(this) == CLOSED) disposer.dispose();
  }

  void close() {
    for (int seen = state; seen >= 0; seen = state) {
      if (STATE.compareAndSet(this, seen, seen | CLOSED) && seen == 0) disposer.dispose();
    }
  }

  /** The native objects that have not been freed. */
  static int liveCount() {
    synchronized (Disposer.LIVE) { return Disposer.LIVE.size(); }
  }

  /**
   * Stands in for Cleaner, which API 24 lacks. Its thread ends with the last handle, and so pins no class
   * loader.
   */
  private static final class Disposer extends PhantomReference<NativeHandle> {
    static final Set<Disposer> LIVE = new HashSet<>();
    private static final ReferenceQueue<NativeHandle> QUEUE = new ReferenceQueue<>();
    private static boolean isWatching;

    private final long address;
    private final boolean isStream;

    Disposer(NativeHandle handle) {
      super(handle, QUEUE);
      address = handle.address;
      isStream = handle.isStream;
      synchronized (LIVE) {
        LIVE.add(this);
        if (isWatching) return;
        Thread watcher = new Thread(Disposer::watch, "tercel-disposer");
        watcher.setDaemon(true);
        watcher.start();
        isWatching = true;
      }
    }

    void dispose() {
      synchronized (LIVE) {
        if (!LIVE.remove(this)) return;
      }
      Native.close(address, isStream);
      enqueue(); // Wakes the thread, which may now end.
    }

    private static void watch() {
      while (true) {
        synchronized (LIVE) {
          isWatching = !LIVE.isEmpty();
          if (!isWatching) return;
        }
        try {
          ((Disposer) QUEUE.remove()).dispose();
        } catch (InterruptedException e) {
          // The handles that are left still need it.
        }
      }
    }
  }
}
