package tercel;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a {@link Session} and a {@link Stream} have in common. */
public abstract class Runner implements AutoCloseable {
  final NativeHandle handle;
  private final List<ValueInfo> inputs;
  private final List<ValueInfo> outputs;

  Runner(NativeHandle handle, RecordReader record) {
    this.handle = handle;
    inputs = record.list(ValueInfo::new);
    outputs = record.list(ValueInfo::new);
  }

  /** Those without a default value. */
  public List<ValueInfo> getInputs() { return ifOpen(inputs); }
  public List<ValueInfo> getOutputs() { return ifOpen(outputs); }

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
   * Frees its memory, at once or when the runs in progress end. It does not wait, and may be called again.
   */
  @Override
  public void close() {
    handle.close();
  }

  private Tensor[] run(byte[][] inputNames, Tensor[] given, byte[][] outputNames) {
    long address = handle.acquire();
    try {
      return Native.run(address, handle.isStream, inputNames, Arguments.nonNull(given, "the list of inputs"),
                        outputNames);
    } finally {
      handle.release();
    }
  }

  private void runInto(byte[][] inputNames, Tensor[] given, byte[][] outputNames, Tensor[] wanted) {
    long address = handle.acquire();
    try {
      for (Tensor output : Arguments.nonNull(wanted, "the list of outputs")) {
        if (Arguments.nonNull(output, "an output").bytes.isReadOnly()) {
          throw new IllegalArgumentException(
              "an output wraps a read-only buffer; give it one that can be written");
        }
      }
      Native.runInto(address, handle.isStream, inputNames, Arguments.nonNull(given, "the list of inputs"),
                     outputNames, wanted);
    } finally {
      handle.release();
    }
  }

  <T> T ifOpen(T value) {
    handle.acquire();
    handle.release();
    return value;
  }

  /** A map of tensors, as the native library takes it. */
  static final class Named {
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
