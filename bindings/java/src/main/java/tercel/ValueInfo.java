package tercel;

import java.util.List;
import java.util.StringJoiner;

/** One of a model's inputs or outputs. */
public final class ValueInfo {
  private final String name;
  private final String typeName;
  private final DataType type;
  private final boolean hasRank;
  private final List<Long> sizes;
  private final List<String> dimensionNames;

  ValueInfo(RecordReader record) {
    name = record.text();
    typeName = record.text();
    type = DataType.withCode((int) record.integer());
    hasRank = record.integer() >= 0;
    sizes = record.list(RecordReader::integer);
    dimensionNames = record.list(RecordReader::text);
  }

  public String getName() { return name; }

  /** Null if it is not a tensor, or is of a type that {@link Tensor} does not hold. */
  public DataType getType() { return type; }

  /** In ONNX's notation: "tensor(float)", "seq(tensor(int64))". */
  public String getTypeName() { return typeName; }

  /** A size is -1 if it is open, or beyond an int. Null if even the rank is unknown. */
  public int[] getShape() {
    if (!hasRank) return null;
    int[] shape = new int[sizes.size()];
    for (int i = 0; i < shape.length; ++i)
      shape[i] = sizes.get(i) > Integer.MAX_VALUE ? -1 : sizes.get(i).intValue();
    return shape;
  }

  /** By axis: a name such as "batch", or "". */
  public List<String> getDimensionNames() { return dimensionNames; }

  /** "image: tensor(float)[batch, 8, 8]" */
  @Override
  public String toString() {
    StringJoiner shape = new StringJoiner(", ", "[", "]");
    for (int i = 0; i < sizes.size(); ++i) {
      String open = dimensionNames.get(i).isEmpty() ? "?" : dimensionNames.get(i);
      shape.add(sizes.get(i) >= 0 ? sizes.get(i).toString() : open);
    }
    return name + ": " + typeName + (hasRank ? shape : "");
  }
}
