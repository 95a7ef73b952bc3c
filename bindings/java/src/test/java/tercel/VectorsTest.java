package tercel;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The vectors that keep this Tensor and C++'s in step. tests/tensor/test_vectors.py describes them. */
class VectorsTest {
  static List<String> lines() throws IOException {
    return Files.readAllLines(Paths.get(System.getProperty("tercel.root"), "tests/tensor/vectors.txt"));
  }

  @ParameterizedTest
  @MethodSource("lines")
  void holdsOnTheHeapAndInADirectBuffer(String line) {
    String[] fields = line.split(" \\| ");
    Tensor heap = parse(fields[1]);
    ByteBuffer buffer = Support.direct(heap.toByteBuffer().remaining() + 1);
    buffer.position(1);
    buffer.duplicate().put(heap.toByteBuffer());
    for (Tensor x : Arrays.asList(heap, Tensor.wrap(buffer, heap.getShape(), heap.getType()))) {
      if (fields[2].equals("error")) {
        Class<? extends Exception> type =
            fields[0].equals("softmax") ? IllegalStateException.class : IllegalArgumentException.class;
        assertThrows(type, () -> apply(fields[0], x));
      } else {
        check(fields, x);
      }
    }
  }

  private static void check(String[] fields, Tensor x) {
    if (fields[0].equals("text")) {
      assertEquals(fields[2], x.toString());
    } else if (fields[0].equals("argmax")) {
      assertArrayEquals(parse(fields[2]).getLongData(), longs(x.argmax()));
    } else {
      assertEquals(parse(fields[2]), apply(fields[0], x));
    }
    if (fields[0].startsWith("topk")) {
      assertArrayEquals(parse(fields[3]).getLongData(), longs(x.topK(integers(fields[0])[0]).getIndices()));
    }
  }

  private static Tensor apply(String operation, Tensor x) {
    int[] arguments = integers(operation);
    switch (operation.split(" ")[0]) {
      case "flatten": return x.flatten();
      case "softmax": return x.softmax();
      case "reshape": return x.reshape(arguments);
      case "slice": return x.slice(arguments[0], arguments[1], arguments[2]);
      case "topk": return x.topK(arguments[0]).getValueTensor();
      default:
        assertEquals("bytes", operation);
        ByteBuffer bytes = x.toByteBuffer();
        assertEquals(x, Tensor.fromByteBuffer(bytes, x.getShape(), x.getType()));
        return Tensor.fromByteBuffer(bytes, new int[] {bytes.remaining()}, DataType.UINT8);
    }
  }

  private static Tensor parse(String field) {
    String[] words = field.replace("nan", "NaN").replace("inf", "Infinity").split(" ");
    DataType type = Arrays.stream(DataType.values()).filter(t -> t.text.equals(words[0])).findAny().get();
    Tensor flat = Tensor.zeros(type, words.length - 2);
    for (int i = 2; i < words.length; ++i) {
      if (type == DataType.FLOAT32) {
        flat.setElement(Float.parseFloat(words[i]), i - 2);
      } else {
        flat.setLong(Long.parseLong(words[i]), i - 2);
      }
    }
    return flat.reshape(integers(words[1]));
  }

  private static int[] integers(String text) {
    return Arrays.stream(text.split("[^-0-9]+"))
        .filter(word -> !word.isEmpty())
        .mapToInt(Integer::parseInt)
        .toArray();
  }

  private static long[] longs(int[] values) { return Arrays.stream(values).asLongStream().toArray(); }
}
