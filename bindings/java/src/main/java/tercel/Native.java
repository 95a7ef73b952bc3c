package tercel;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * The functions of jni/native.cpp, and those that it calls. Text is UTF-8, and null names mean "by
 * position".
 */
final class Native {
  private Native() {}

  // Every version of the library has this one, so it can be called before they are known to match.
  static native String version();
  static native void initialize();

  /** From one of a path, an array's bytes and a direct buffer. The options are those of tercel_options. */
  static native long open(byte[] path, byte[] array, ByteBuffer direct, int threads, boolean optimize,
                          long memoryBudget, long timeLimitMicros, boolean allowNewerOpset);
  /** Each state is the name of an input, and then that of an output. */
  static native long openStream(long session, byte[][] state);
  static native void reset(long stream);
  static native void truncate(long stream, long length);
  static native void close(long address, boolean isStream);
  static native void cancel(long session);
  static native byte[] describe(long address, boolean isStream);
  static native Tensor[] run(long address, boolean isStream, byte[][] inputNames, Tensor[] inputs,
                             byte[][] outputNames);
  static native void runInto(long address, boolean isStream, byte[][] inputNames, Tensor[] inputs,
                             byte[][] outputNames, Tensor[] outputs);
  static native byte[] profile(long session, byte[][] inputNames, Tensor[] inputs, long runs);

  static RuntimeException failure(int status, byte[] message) {
    return TercelException.of(status, new String(message, StandardCharsets.UTF_8));
  }

  static Tensor result(int typeCode, int[] shape, byte[] elements) {
    return new Tensor(DataType.withCode(typeCode), shape, ByteBuffer.wrap(elements));
  }
}
