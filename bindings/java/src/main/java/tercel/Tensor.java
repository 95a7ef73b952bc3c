package tercel;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.StringJoiner;

/**
 * A dense, row-major array. It needs no closing.
 *
 * <p>Arrays in and out are copied, and each tensor that a method returns has elements of its own. Only
 * {@link #wrap} shares memory. A bad shape throws {@link IllegalArgumentException}, and a bad index
 * {@link IndexOutOfBoundsException}.
 */
public final class Tensor {
  private static final int ELEMENTS_SHOWN = 10;

  private final DataType type;
  final int[] shape;
  /** Little-endian, and exactly as long as the elements. Its position stays at 0. */
  final ByteBuffer bytes;

  // The native library reads these and `shape`. A direct buffer has no array.
  private final int typeCode;
  private final byte[] array;

  /** Keeps both arrays. */
  Tensor(DataType type, int[] shape, ByteBuffer bytes) {
    this.type = type;
    this.shape = shape;
    this.bytes = bytes.order(ByteOrder.LITTLE_ENDIAN);
    typeCode = type.code;
    array = bytes.isDirect() ? null : bytes.array();
  }

  private Tensor(DataType type, int[] shape, int count) { this(type, shape, memoryFor(type, shape, count)); }

  /** Copies {@code data}, which must have as many elements as {@code shape} holds. */
  public Tensor(float[] data, int[] shape) {
    this(DataType.FLOAT32, Shapes.copy(shape), Arguments.nonNull(data, "the data").length);
    bytes.asFloatBuffer().put(data);
  }

  /** A tensor of int64. */
  public static Tensor ofLongs(long[] data, int[] shape) {
    Tensor tensor =
        new Tensor(DataType.INT64, Shapes.copy(shape), Arguments.nonNull(data, "the data").length);
    tensor.bytes.asLongBuffer().put(data);
    return tensor;
  }

  /** A tensor of int32. */
  public static Tensor ofInts(int[] data, int[] shape) {
    Tensor tensor =
        new Tensor(DataType.INT32, Shapes.copy(shape), Arguments.nonNull(data, "the data").length);
    tensor.bytes.asIntBuffer().put(data);
    return tensor;
  }

  /** A tensor of uint8, so the byte -1 means 255. */
  public static Tensor ofBytes(byte[] data, int[] shape) { return ofBytes(DataType.UINT8, data, shape); }

  /** A tensor of int8. */
  public static Tensor ofSignedBytes(byte[] data, int[] shape) { return ofBytes(DataType.INT8, data, shape); }

  private static Tensor ofBytes(DataType type, byte[] data, int[] shape) {
    Tensor tensor = new Tensor(type, Shapes.copy(shape), Arguments.nonNull(data, "the data").length);
    tensor.bytes.duplicate().put(data);
    return tensor;
  }

  /** A tensor of int16. */
  public static Tensor ofShorts(short[] data, int[] shape) {
    Tensor tensor =
        new Tensor(DataType.INT16, Shapes.copy(shape), Arguments.nonNull(data, "the data").length);
    tensor.bytes.asShortBuffer().put(data);
    return tensor;
  }

  /** A tensor of bool. */
  public static Tensor ofBooleans(boolean[] data, int[] shape) {
    Tensor tensor = new Tensor(DataType.BOOL, Shapes.copy(shape), Arguments.nonNull(data, "the data").length);
    for (int i = 0; i < data.length; ++i) tensor.array[i] = (byte) (data[i] ? 1 : 0);
    return tensor;
  }

  public static Tensor zeros(int... shape) { return zeros(DataType.FLOAT32, shape); }

  public static Tensor zeros(DataType type, int... shape) {
    int[] sizes = Shapes.copy(shape);
    return new Tensor(type, sizes, ByteBuffer.allocate(Shapes.byteCount(sizes, type)));
  }

  public static Tensor ones(int... shape) { return constant(shape, 1); }

  public static Tensor constant(int[] shape, float value) {
    Tensor tensor = zeros(shape);
    FloatBuffer values = tensor.bytes.asFloatBuffer();
    while (values.hasRemaining()) values.put(value);
    return tensor;
  }

  /** A matrix from rows of equal length. */
  public static Tensor fromArray2D(float[][] rows) {
    int width =
        Arguments.nonNull(rows, "the data").length == 0 ? 0 : Arguments.nonNull(rows[0], "a row").length;
    Tensor tensor = zeros(rows.length, width);
    FloatBuffer values = tensor.bytes.asFloatBuffer();
    for (int i = 0; i < rows.length; ++i) {
      if (Arguments.nonNull(rows[i], "a row").length != width) {
        throw new IllegalArgumentException("row " + i + " has " + rows[i].length + " elements, but row 0 has "
                                           + width);
      }
      values.put(rows[i]);
    }
    return tensor;
  }

  /** The same as {@link #fromByteBuffer(ByteBuffer, int[], DataType)}, for floats. */
  public static Tensor fromByteBuffer(ByteBuffer buffer, int[] shape) {
    return fromByteBuffer(buffer, shape, DataType.FLOAT32);
  }

  /**
   * Copies little-endian elements from the buffer's position on, whatever its order is. It may hold more than
   * the shape needs, and keeps its position and order.
   */
  public static Tensor fromByteBuffer(ByteBuffer buffer, int[] shape, DataType type) {
    int[] sizes = Shapes.copy(shape);
    return new Tensor(type, sizes, heapCopy(window(buffer, sizes, type)));
  }

  /**
   * Uses a direct, little-endian buffer in place, from its position on. A session reads and writes such a
   * tensor without a copy, and a change to either the buffer or the tensor shows in the other.
   */
  public static Tensor wrap(ByteBuffer buffer, int[] shape, DataType type) {
    int[] sizes = Shapes.copy(shape);
    ByteBuffer window = window(buffer, sizes, type);
    if (!buffer.isDirect()) {
      throw new IllegalArgumentException(
          "the buffer is not direct; use allocateDirect, or copy it with fromByteBuffer");
    }
    if (buffer.order() != ByteOrder.LITTLE_ENDIAN && type.getByteSize() > 1) {
      throw new IllegalArgumentException(
          "the buffer is big-endian; call order(ByteOrder.LITTLE_ENDIAN) before filling it");
    }
    return new Tensor(type, sizes, window);
  }

  public DataType getType() { return type; }
  public int[] getShape() { return shape.clone(); }
  public int getRank() { return shape.length; }
  public int getTotalElements() { return bytes.capacity() / type.getByteSize(); }

  /**
   * The elements of a tensor of floats. Like its siblings, it throws IllegalStateException for another type.
   */
  public float[] getData() {
    float[] data = new float[countOf(DataType.FLOAT32)];
    bytes.asFloatBuffer().get(data);
    return data;
  }

  public long[] getLongData() {
    long[] data = new long[countOf(DataType.INT64)];
    bytes.asLongBuffer().get(data);
    return data;
  }

  public int[] getIntData() {
    int[] data = new int[countOf(DataType.INT32)];
    bytes.asIntBuffer().get(data);
    return data;
  }

  public short[] getShortData() {
    short[] data = new short[countOf(DataType.INT16)];
    bytes.asShortBuffer().get(data);
    return data;
  }

  /** Of uint8 or int8. */
  public byte[] getByteData() {
    byte[] data = new byte[countOf(type == DataType.INT8 ? type : DataType.UINT8)];
    bytes.duplicate().get(data);
    return data;
  }

  public boolean[] getBooleanData() {
    boolean[] data = new boolean[countOf(DataType.BOOL)];
    for (int i = 0; i < data.length; ++i) data[i] = bytes.get(i) != 0;
    return data;
  }

  /** One element of any type, as the nearest float. */
  public float getElement(int... indices) { return type.readFloat(bytes, Shapes.offset(shape, indices)); }

  /** Throws IllegalArgumentException if the tensor's type cannot hold {@code value}. */
  public void setElement(float value, int... indices) {
    type.writeFloat(bytes, Shapes.offset(shape, indices), value);
  }

  /** As {@link #getElement}, but exact for large integers. A float loses its fraction. */
  public long getLong(int... indices) { return type.readLong(bytes, Shapes.offset(shape, indices)); }

  public void setLong(long value, int... indices) {
    type.writeLong(bytes, Shapes.offset(shape, indices), value);
  }

  /** A copy in another shape. One size may be -1, and is then worked out. */
  public Tensor reshape(int... newShape) {
    return new Tensor(type, Shapes.reshaped(shape, getTotalElements(), newShape), heapCopy(bytes));
  }

  public Tensor flatten() { return reshape(getTotalElements()); }

  /** A little-endian copy of the elements, at position 0. */
  public ByteBuffer toByteBuffer() { return heapCopy(bytes).order(ByteOrder.LITTLE_ENDIAN); }

  /** Over the last axis of a tensor of floats. */
  public Tensor softmax() { return AlongAxis.softmax(this); }

  /** An index for each row of the last axis. Ties go to the lower index, and NaN counts as the largest. */
  public int[] argmax() { return AlongAxis.argmax(this); }

  /**
   * The {@code k} largest of each row of the last axis, in the order of argmax. It is clamped to their
   * length.
   */
  public TopKResult topK(int k) { return AlongAxis.topK(this, k); }

  /**
   * A copy of {@code start} up to, but not including, {@code end}. A negative dimension counts from the
   * last.
   */
  public Tensor slice(int dimension, int start, int end) {
    return AlongAxis.slice(this, dimension, start, end);
  }

  /** The type, the shape and the first ten values: "float[2, 2] {1, 2.5, 3, 4}". */
  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(", ", Shapes.text(type, shape) + " {", "}");
    for (int i = 0; i < Math.min(getTotalElements(), ELEMENTS_SHOWN); ++i)
      text.add(type.elementText(bytes, i));
    if (getTotalElements() > ELEMENTS_SHOWN) text.add("...");
    return text.toString();
  }

  /** The same type, shape and elements. Floats compare as in {@link Arrays#equals(float[], float[])}. */
  @Override
  public boolean equals(Object other) {
    if (!(other instanceof Tensor)) return false;
    Tensor that = (Tensor) other;
    if (type != that.type || !Arrays.equals(shape, that.shape)) return false;
    for (int i = getTotalElements() - 1; i >= 0; --i) {
      if (identity(i) != that.identity(i)) return false;
    }
    return true;
  }

  @Override
  public int hashCode() {
    int hash = 31 * typeCode + Arrays.hashCode(shape);
    for (int i = getTotalElements() - 1; i >= 0; --i) hash = 31 * hash + Long.hashCode(identity(i));
    return hash;
  }

  private long identity(int i) {
    return type == DataType.FLOAT32 ? Float.floatToIntBits(type.readFloat(bytes, i))
                                    : type.readLong(bytes, i);
  }

  private int countOf(DataType expected) {
    if (type != expected) {
      throw new IllegalStateException("the tensor holds " + type.text + ", not " + expected.text
                                      + "; see getType()");
    }
    return getTotalElements();
  }

  private static ByteBuffer memoryFor(DataType type, int[] shape, int count) {
    int byteCount = Shapes.byteCount(shape, type);
    int needed = byteCount / type.getByteSize();
    if (count != needed) {
      throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " holds " + needed
                                         + " elements, but got " + count);
    }
    return ByteBuffer.allocate(byteCount);
  }

  private static ByteBuffer window(ByteBuffer buffer, int[] shape, DataType type) {
    int needed = Shapes.byteCount(shape, type);
    ByteBuffer rest = Arguments.nonNull(buffer, "the buffer").slice();
    if (rest.remaining() < needed) {
      throw new IllegalArgumentException(Shapes.text(type, shape) + " takes " + needed
                                         + " bytes, but the buffer has " + rest.remaining()
                                         + " left; if it was just filled, flip() it");
    }
    rest.limit(needed);
    return rest.slice();
  }

  private static ByteBuffer heapCopy(ByteBuffer source) {
    byte[] copy = new byte[source.remaining()];
    source.duplicate().get(copy);
    return ByteBuffer.wrap(copy);
  }

  /**
   * The result of {@link Tensor#topK}. Its arrays hold one row after another, each from its largest value
   * down.
   */
  public static final class TopKResult {
    private final Tensor values;
    private final int[] indices;

    TopKResult(Tensor values, int[] indices) {
      this.values = values;
      this.indices = indices;
    }

    public float[] getValues() {
      float[] floats = new float[indices.length];
      for (int i = 0; i < floats.length; ++i) floats[i] = values.type.readFloat(values.bytes, i);
      return floats;
    }

    /** Positions along the last axis. */
    public int[] getIndices() { return indices.clone(); }

    /** The values in their own type, and in the source's shape with k as its last size. */
    public Tensor getValueTensor() { return values.reshape(values.shape); }

    @Override
    public String toString() {
      return values + " at " + Arrays.toString(indices);
    }
  }
}
