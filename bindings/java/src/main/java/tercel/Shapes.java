package tercel;

import java.util.Arrays;

/** Arithmetic on shapes. */
final class Shapes {
  /** The longest array that every virtual machine can make. */
  private static final int MAX_BYTES = Integer.MAX_VALUE - 8;

  private Shapes() {}

  /** The caller's array could change after it has been checked. */
  static int[] copy(int[] shape) { return Arguments.nonNull(shape, "the shape").clone(); }

  static int byteCount(int[] shape, DataType type) {
    long bytes = Arguments.nonNull(type, "the type").getByteSize();
    for (int size : shape) {
      if (size < 0)
        throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has a negative size");
      bytes = Math.min(bytes * size, MAX_BYTES + 1L);
    }
    if (bytes > MAX_BYTES) {
      throw new IllegalArgumentException(text(type, shape)
                                         + " takes over 2 GB, which Java cannot hold; split it");
    }
    return (int) bytes;
  }

  static String text(DataType type, int[] shape) { return type.text + Arrays.toString(shape); }

  /** A copy of {@code wanted} in which a size of -1 has been worked out. */
  static int[] reshaped(int[] shape, int count, int[] wanted) {
    int[] result = copy(wanted);
    int open = -1;
    long others = 1;
    for (int axis = 0; axis < result.length; ++axis) {
      if (result[axis] == -1 && open < 0) {
        open = axis;
      } else if (result[axis] < 0) {
        throw new IllegalArgumentException("shape " + Arrays.toString(wanted)
                                           + " may have no negative size but one -1");
      } else {
        others = Math.min(others * result[axis], Integer.MAX_VALUE);
      }
    }
    if (open < 0 ? others != count : others == 0 || count % others != 0) {
      throw new IllegalArgumentException("cannot reshape " + Arrays.toString(shape) + " (" + count
                                         + " elements) to " + Arrays.toString(wanted));
    }
    if (open >= 0) result[open] = (int) (count / others);
    return result;
  }

  /** The position of an element in row-major order. */
  static int offset(int[] shape, int[] indices) {
    if (Arguments.nonNull(indices, "the index").length != shape.length) {
      throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " needs " + shape.length
                                         + " indices, but got " + indices.length);
    }
    int offset = 0;
    for (int axis = 0; axis < shape.length; ++axis) {
      if (indices[axis] < 0 || indices[axis] >= shape[axis]) {
        throw new IndexOutOfBoundsException("index " + Arrays.toString(indices) + " is outside shape "
                                            + Arrays.toString(shape));
      }
      offset = offset * shape[axis] + indices[axis];
    }
    return offset;
  }

  static int resolveAxis(int[] shape, int axis) {
    if (axis < -shape.length || axis >= shape.length) {
      throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has no axis " + axis);
    }
    return axis < 0 ? axis + shape.length : axis;
  }

  static int lastSize(int[] shape) { return shape[resolveAxis(shape, -1)]; }

  static int[] withSize(int[] shape, int axis, int size) {
    int[] result = shape.clone();
    result[resolveAxis(shape, axis)] = size;
    return result;
  }
}
