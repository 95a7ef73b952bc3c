package tercel;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static tercel.Support.assertFails;
import static tercel.Support.assertRefused;
import static tercel.Support.direct;
import static tercel.Support.row;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.junit.jupiter.api.Test;

/** What the shared vectors do not cover. */
class TensorTest {
  private static final int[] PAIR = {2};

  @Test
  void factoriesFill() {
    assertEquals(row(0, 0), Tensor.zeros(1, 2));
    assertEquals(row(1, 1), Tensor.ones(new int[] {1, 2}));
    assertEquals(row(2.5f, 2.5f), Tensor.constant(new int[] {1, 2}, 2.5f));
    Tensor matrix = Tensor.fromArray2D(new float[][] {{1, 2, 3}, {4, 5, 6}});
    assertEquals("float[2, 3] {1, 2, 3, 4, 5, 6}", matrix.toString());
    assertArrayEquals(new float[] {2, 6, 4},
                      new float[] {matrix.getRank(), matrix.getTotalElements(), matrix.getElement(1, 0)});
    assertEquals(7, Tensor.constant(new int[0], 7).getElement());
  }

  @Test
  void arraysInAndOutAreCopied() {
    float[] data = {1, 2};
    int[] shape = {1, 2};
    Tensor tensor = new Tensor(data, shape);
    data[0] = shape[0] = 9;
    tensor.getData()[0] = tensor.getShape()[0] = 9;
    tensor.toByteBuffer().putFloat(9);
    tensor.flatten().setElement(9, 0);
    tensor.slice(0, 0, 1).setElement(9, 0, 0);
    assertEquals(row(1, 2), tensor);

    Tensor.TopKResult top = tensor.topK(5);
    top.getValues()[0] = top.getIndices()[0] = 9;
    top.getValueTensor().setElement(9, 0, 0);
    assertArrayEquals(new float[] {2, 1}, top.getValues());
    assertArrayEquals(new int[] {1, 0}, top.getIndices());
  }

  @Test
  void badShapesAreRefused() {
    assertRefused("holds 2 elements, but got 3", () -> new Tensor(new float[3], PAIR));
    assertRefused("data is null", () -> new Tensor(null, PAIR));
    assertRefused("shape is null", () -> new Tensor(new float[2], null));
    assertRefused("negative", () -> Tensor.zeros(-2, -3));
    assertRefused("2 GB", () -> Tensor.zeros(65536, 65536, 65536, 65536));
    assertRefused("row 1 has 1", () -> Tensor.fromArray2D(new float[][] {{1, 2}, {3}}));
    assertRefused("cannot reshape", () -> Tensor.zeros(0).reshape(65536, 65536, 65536, 65536));
    assertRefused("cannot reshape", () -> Tensor.zeros(0).reshape(0, -1));
    assertRefused("no axis", () -> Tensor.zeros().softmax());
    assertRefused("needs an element", () -> Tensor.zeros(2, 0).argmax());
    assertRefused("needs 2 indices", () -> row(1).getElement(0));
  }

  @Test
  void badIndicesAreRefused() {
    Tensor tensor = Tensor.zeros(2, 3);
    assertFails(IndexOutOfBoundsException.class, "[0, 3] is outside shape [2, 3]",
                () -> tensor.getElement(0, 3));
    assertFails(IndexOutOfBoundsException.class, "[1, -1]", () -> tensor.setElement(1, 1, -1));
    assertFails(IndexOutOfBoundsException.class, "1 to 4", () -> tensor.slice(1, 1, 4));
    assertFails(IndexOutOfBoundsException.class, "-1 to 1", () -> tensor.slice(1, -1, 1));
  }

  @Test
  void fromByteBufferLeavesTheBufferAlone() {
    ByteBuffer buffer = ByteBuffer.wrap(new byte[] {9, 0, 0, (byte) 0x80, 0x3f, 0, 0, 0, 0x40, 9});
    buffer.position(1);
    Tensor tensor = Tensor.fromByteBuffer(buffer, PAIR);
    assertEquals(1, buffer.position());
    assertEquals(10, buffer.limit());
    assertEquals(ByteOrder.BIG_ENDIAN, buffer.order());
    assertEquals(tensor, Tensor.fromByteBuffer(buffer.asReadOnlyBuffer(), PAIR));
    buffer.put(4, (byte) 0);
    assertArrayEquals(new float[] {1, 2}, tensor.getData());
    assertRefused("takes 12 bytes, but the buffer has 9", () -> Tensor.fromByteBuffer(buffer, new int[] {3}));
  }

  @Test
  void wrapSharesADirectBuffer() {
    ByteBuffer buffer = direct(12);
    buffer.position(4);
    Tensor tensor = Tensor.wrap(buffer, PAIR, DataType.FLOAT32);
    buffer.putFloat(5);
    tensor.setElement(6, 1);
    assertEquals(5, tensor.getElement(0));
    assertEquals(6, buffer.getFloat(8));
    assertRefused("not direct", () -> Tensor.wrap(ByteBuffer.allocate(8), PAIR, DataType.FLOAT32));
    assertRefused("big-endian", () -> Tensor.wrap(ByteBuffer.allocateDirect(8), PAIR, DataType.INT32));
  }

  @Test
  void otherTypesAreExact() {
    long[] longs = {Long.MIN_VALUE, (1L << 53) + 1};
    assertArrayEquals(longs, Tensor.ofLongs(longs, PAIR).getLongData());
    assertArrayEquals(new int[] {-1, 16777217}, Tensor.ofInts(new int[] {-1, 16777217}, PAIR).getIntData());
    assertArrayEquals(new boolean[] {true, false},
                      Tensor.ofBooleans(new boolean[] {true, false}, PAIR).getBooleanData());
    Tensor bytes = Tensor.ofBytes(new byte[] {-1, 1}, PAIR);
    assertEquals(255, bytes.getElement(0));
    bytes.setElement(128, 1);
    assertArrayEquals(new byte[] {-1, -128}, bytes.getByteData());
    assertRefused("cannot hold 256", () -> bytes.setLong(256, 0));
    assertRefused("cannot hold 0.5", () -> bytes.setElement(0.5f, 0));
    assertRefused("cannot hold", () -> Tensor.zeros(DataType.INT32).setLong(1L << 31));
    assertRefused("cannot hold", () -> Tensor.zeros(DataType.INT64).setElement(0x1p63f));
    assertFails(IllegalStateException.class, "holds uint8, not float", bytes::getData);
  }

  @Test
  void equalsComparesTypeShapeAndValues() {
    assertEquals(row(1, Float.NaN), row(1, Float.intBitsToFloat(0xffc00001)));
    assertEquals(row(1, 2).hashCode(), row(1, 2).hashCode());
    assertNotEquals(row(1, 2), row(1, 3));
    assertNotEquals(row(1, 2), row(1, 2).flatten());
    assertNotEquals(Tensor.zeros(2), Tensor.zeros(DataType.INT32, 2));
    assertEquals(Tensor.ofBooleans(new boolean[] {true, false}, PAIR),
                 Tensor.fromByteBuffer(ByteBuffer.wrap(new byte[] {7, 0}), PAIR, DataType.BOOL));
  }
}
