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
public final class Session implements AutoCloseable {
  private final SessionHandle handle;
  private final List<ValueInfo> inputs;
  private final List<ValueInfo> outputs;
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

  private Session(long address) {
    handle = new SessionHandle(address);
    RecordReader record = new RecordReader(Native.describe(address));
    inputs = record.list(ValueInfo::new);
    outputs = record.list(ValueInfo::new);
    labels = record.list(RecordReader::text);
    warnings = record.list(RecordReader::text);
    for (long left = record.integer(); left > 0; --left) metadata.put(record.text(), record.text());
    threads = (int) record.integer();
    checkOpen(); // Keeps the handle reachable until it has been described.
  }

  /** Those without a default value. */
  public List<ValueInfo> getInputs() { return ifOpen(inputs); }
  public List<ValueInfo> getOutputs() { return ifOpen(outputs); }

  /** The class names, or none. */
  public List<String> getLabels() { return ifOpen(labels); }

  /** What the user should know about this model, though it runs. */
  public List<String> getWarnings() { return ifOpen(warnings); }
  public Map<String, String> getMetadata() { return ifOpen(Collections.unmodifiableMap(metadata)); }
  public int getThreads() { return ifOpen(threads); }

  /**
   * Takes and returns tensors in the order of {@link #getInputs} and {@link #getOutputs}. An optional output
   * that holds nothing is null.
   */
  public Tensor[] run(Tensor... inputs) { return run(null, inputs, null); }

  /** Takes tensors by name, and returns the named outputs in that order, or all if none is named. */
  public Map<String, Tensor> run(Map<String, Tensor> inputs, String... outputNames) {
    byte[][] encoded = new byte[Arguments.nonNull(outputNames, "the list of outputs").length][];
    for (int i = 0; i < encoded.length; ++i) encoded[i] = Arguments.utf8(outputNames[i], "an output's name");
    Named given = new Named(inputs);
    Tensor[] tensors = run(given.names, given.tensors, encoded);
    Map<String, Tensor> results = new LinkedHashMap<>();
    for (int i = 0; i < tensors.length; ++i) {
      results.put(encoded.length > 0 ? outputNames[i] : outputs.get(i).getName(), tensors[i]);
    }
    return results;
  }

  /**
   * Writes into the caller's tensors, which must have the types and shapes of the results. It makes no
   * garbage. After a failure their elements are unspecified.
   */
  public void runInto(Tensor[] inputs, Tensor[] outputs) { runInto(null, inputs, null, outputs); }

  /** The same by name, for the outputs that are wanted. */
  public void runInto(Map<String, Tensor> inputs, Map<String, Tensor> outputs) {
    Named given = new Named(inputs);
    Named wanted = new Named(outputs);
    runInto(given.names, given.tensors, wanted.names, wanted.tensors);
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

  /** Frees the model, at once or when the runs in progress end. It does not wait, and may be called again. */
  @Override
  public void close() {
    handle.close();
  }

  private Tensor[] run(byte[][] inputNames, Tensor[] given, byte[][] outputNames) {
    long session = handle.acquire();
    try {
      return Native.run(session, inputNames, Arguments.nonNull(given, "the list of inputs"), outputNames);
    } finally {
      handle.release();
    }
  }

  private void runInto(byte[][] inputNames, Tensor[] given, byte[][] outputNames, Tensor[] wanted) {
    long session = handle.acquire();
    try {
      for (Tensor output : Arguments.nonNull(wanted, "the list of outputs")) {
        if (Arguments.nonNull(output, "an output").bytes.isReadOnly()) {
          throw new IllegalArgumentException(
              "an output wraps a read-only buffer; give it one that can be written");
        }
      }
      Native.runInto(session, inputNames, Arguments.nonNull(given, "the list of inputs"), outputNames,
                     wanted);
    } finally {
      handle.release();
    }
  }

  private void checkOpen() {
    handle.acquire();
    handle.release();
  }

  private <T> T ifOpen(T value) {
    checkOpen();
    return value;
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

  /** A map of tensors, as the native library takes it. */
  private static final class Named {
    final byte[][] names;
    final Tensor[] tensors;

    Named(Map<String, Tensor> map) {
      names = new byte[Arguments.nonNull(map, "the map of tensors").size()][];
      tensors = new Tensor[names.length];
      int i = 0;
      for (Map.Entry<String, Tensor> entry : map.entrySet()) {
        names[i] = Arguments.utf8(entry.getKey(), "a name");
        tensors[i++] = entry.getValue();
      }
    }
  }
}
