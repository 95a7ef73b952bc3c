package tercel;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Map;
import org.junit.jupiter.api.function.Executable;

final class Support {
  static final String SUM_AND_DIFFERENCE = "(float[n, 2] a, float[n, 2] b) => (float[n, 2] sum, float[n, 2] "
      + "difference) { sum = Add(a, b) difference = Sub(a, b) }";

  private Support() {}

  /** A model in ONNX's text syntax. */
  static byte[] model(String graph) {
    return ("<ir_version: 9, opset_import: [\"\" : 19]> g " + graph).getBytes(StandardCharsets.UTF_8);
  }

  static Tensor row(float... values) { return new Tensor(values, new int[] {1, values.length}); }

  static Map<String, Tensor> named(String name, Tensor tensor) {
    return Collections.singletonMap(name, tensor);
  }

  static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  static <T extends Throwable> T assertFails(Class<T> type, String words, Executable action) {
    T thrown = assertThrows(type, action);
    assertTrue(thrown.getMessage().contains(words), thrown.getMessage());
    return thrown;
  }

  static void assertRefused(String words, Executable action) {
    assertFails(IllegalArgumentException.class, words, action);
  }

  static void assertFails(TercelException.Code code, String words, Executable action) {
    assertEquals(code, assertFails(TercelException.class, words, action).getCode());
  }
}
