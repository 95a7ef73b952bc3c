package tercel;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.PriorityQueue;

/** The methods of {@link Tensor} that work along one axis. */
final class AlongAxis {
  private AlongAxis() {}

  static Tensor softmax(Tensor tensor) {
    int length = Shapes.lastSize(tensor.shape);
    float[] values = tensor.getData();
    for (int start = 0; start < values.length; start += length) {
      int end = start + length;
      double largest = Double.NEGATIVE_INFINITY;
      for (int i = start; i < end; ++i) largest = Math.max(largest, values[i]);
      double sum = 0;
      for (int i = start; i < end; ++i) sum += Math.exp(values[i] - largest);
      for (int i = start; i < end; ++i) values[i] = (float) (Math.exp(values[i] - largest) / sum);
    }
    return new Tensor(values, tensor.shape);
  }

  static int[] argmax(Tensor tensor) {
    int length = Shapes.lastSize(tensor.shape);
    if (length == 0)
      throw new IllegalArgumentException("argmax needs an element, but the last axis has none");
    int[] best = new int[tensor.getTotalElements() / length];
    for (int row = 0; row < best.length; ++row) {
      int start = row * length;
      for (int i = 1; i < length; ++i) {
        if (compare(tensor, start + i, start + best[row]) > 0) best[row] = i;
      }
    }
    return best;
  }

  static Tensor.TopKResult topK(Tensor tensor, int wanted) {
    int length = Shapes.lastSize(tensor.shape);
    int k = (int) Math.min(Arguments.notNegative(wanted, "k"), length);
    Tensor values = Tensor.zeros(tensor.getType(), Shapes.withSize(tensor.shape, -1, k));
    int[] indices = new int[values.getTotalElements()];
    Comparator<Integer> worstFirst = (i, j) -> {
      int order = compare(tensor, i, j);
      return order != 0 ? order : Integer.compare(j, i);
    };
    PriorityQueue<Integer> best = new PriorityQueue<>(11, worstFirst);
    for (int row = 0; row * k < indices.length; ++row) {
      for (int i = row * length; i < (row + 1) * length; ++i) {
        if (best.size() == k && compare(tensor, i, best.peek()) > 0) best.remove();
        if (best.size() < k) best.add(i);
      }
      for (int place = (row + 1) * k - 1; !best.isEmpty(); --place) {
        int source = best.remove();
        indices[place] = source - row * length;
        copy(tensor, source, values, place, 1);
      }
    }
    return new Tensor.TopKResult(values, indices);
  }

  static Tensor slice(Tensor tensor, int dimension, int start, int end) {
    int axis = Shapes.resolveAxis(tensor.shape, dimension);
    int length = tensor.shape[axis];
    if (end < start)
      throw new IllegalArgumentException("the slice ends at " + end + ", before its start, " + start);
    if (start < 0 || end > length) {
      throw new IndexOutOfBoundsException("cannot slice " + start + " to " + end + " from axis " + axis
                                          + " of shape " + Arrays.toString(tensor.shape));
    }
    Tensor result = Tensor.zeros(tensor.getType(), Shapes.withSize(tensor.shape, axis, end - start));
    int inner = 1;
    for (int i = axis + 1; i < tensor.shape.length; ++i) inner *= tensor.shape[i];
    int run = (end - start) * inner;
    for (int outer = 0; outer * run < result.getTotalElements(); ++outer) {
      copy(tensor, (outer * length + start) * inner, result, outer * run, run);
    }
    return result;
  }

  /** NaN is the largest, and the two zeros tie, which adding 0 brings about. */
  private static int compare(Tensor tensor, int i, int j) {
    DataType type = tensor.getType();
    ByteBuffer bytes = tensor.bytes;
    return type == DataType.FLOAT32
        ? Float.compare(type.readFloat(bytes, i) + 0f, type.readFloat(bytes, j) + 0f)
        : Long.compare(type.readLong(bytes, i), type.readLong(bytes, j));
  }

  private static void copy(Tensor source, int from, Tensor target, int to, int count) {
    int size = source.getType().getByteSize();
    ByteBuffer view = source.bytes.duplicate();
    view.position(from * size);
    view.get(target.bytes.array(), to * size, count * size);
  }
}
