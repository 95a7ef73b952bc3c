package tercel;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * An ONNX model, binary or text, made ready to run. Any number of threads may use it at once.
 *
 * <p>A wrong name, type or shape throws {@link IllegalArgumentException}, use after {@link #close} throws
 * {@link IllegalStateException}, and other failures throw {@link TercelException}. None spoils the session.
 */
public final class Session extends Runner {
  private final List<String> labels;
  private final List<String> warnings;
  private final Map<String, String> metadata = new LinkedHashMap<>();
  private final int threads;

  public Session(String path) { this(path, new SessionOptions()); }
  public Session(String path, SessionOptions options) {
    this(open(Arguments.utf8(path, "the path"), null, null, options));
  }

  public Session(File file) { this(file, new SessionOptions()); }
  public Session(File file, SessionOptions options) {
    this(Arguments.nonNull(file, "the file").getPath(), options);
  }

  public Session(byte[] model) { this(model, new SessionOptions()); }
  public Session(byte[] model, SessionOptions options) {
    this(open(null, Arguments.nonNull(model, "the model"), null, options));
  }

  public Session(ByteBuffer model) { this(model, new SessionOptions()); }

  /**
   * Loads the bytes from the buffer's position to its limit, and moves neither. It may be mapped, at any
   * alignment, and is not needed afterwards.
   */
  public Session(ByteBuffer model, SessionOptions options) {
    this(open(Arguments.nonNull(model, "the model").slice(), options));
  }

  private Session(long address) { this(new NativeHandle(address, false)); }

  private Session(NativeHandle handle) { this(handle, handle.describe()); }

  private Session(NativeHandle handle, RecordReader record) {
    super(handle, record);
    labels = record.list(RecordReader::text);
    warnings = record.list(RecordReader::text);
    for (long left = record.integer(); left > 0; --left) metadata.put(record.text(), record.text());
    threads = (int) record.integer();
  }

  /** The class names, or none. */
  public List<String> getLabels() { return ifOpen(labels); }

  /** What the user should know about this model, though it runs. */
  public List<String> getWarnings() { return ifOpen(warnings); }
  public Map<String, String> getMetadata() { return ifOpen(Collections.unmodifiableMap(metadata)); }
  public int getThreads() { return ifOpen(threads); }

  /** A stream from a fresh start, with the state that the model declares. It may outlive this session. */
  public Stream stream() { return stream(Collections.<String, String>emptyMap()); }

  /** The same with more state: for each input, the output that gives its value for the next step. */
  public Stream stream(Map<String, String> state) {
    byte[][] names = new byte[2 * Arguments.nonNull(state, "the state").size()][];
    int i = 0;
    for (Map.Entry<String, String> pair : state.entrySet()) {
      names[i++] = Arguments.utf8(pair.getKey(), "a state's input");
      names[i++] = Arguments.utf8(pair.getValue(), "a state's output");
    }
    long session = handle.acquire();
    try {
      return new Stream(new NativeHandle(Native.openStream(session, names), true));
    } finally {
      handle.release();
    }
  }

  /**
   * Warms up, and then times each operator over {@code runs} runs; 0 means as many as take about a second.
   */
  public Profile profile(Map<String, Tensor> inputs, int runs) {
    Named given = new Named(inputs);
    long session = handle.acquire();
    try {
      return new Profile(new RecordReader(
          Native.profile(session, given.names, given.tensors, Arguments.notNegative(runs, "runs"))));
    } finally {
      handle.release();
    }
  }

  /**
   * Makes the runs now in progress, on any thread, fail with {@link TercelException.Code#CANCELLED}. It does
   * not wait for them, and later runs are not affected. It may be called after {@link #close}.
   */
  public void cancel() {
    if (!handle.tryJoin()) return;
    try {
      Native.cancel(handle.address);
    } finally {
      handle.release();
    }
  }

  private static long open(ByteBuffer model, SessionOptions options) {
    if (model.isDirect()) return open(null, null, model, options);
    byte[] array = new byte[model.remaining()];
    model.get(array);
    return open(null, array, null, options);
  }

  private static long open(byte[] path, byte[] array, ByteBuffer direct, SessionOptions options) {
    Arguments.nonNull(options, "options");
    NativeLoader.load();
    return Native.open(path, array, direct, options.threads, options.optimize, options.memoryBudget,
                       options.timeLimitMicros, options.allowNewerOpset);
  }
}
