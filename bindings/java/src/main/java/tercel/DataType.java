package tercel;

import java.nio.ByteBuffer;

/** The element types that a {@link Tensor} can hold. */
public enum DataType {
  FLOAT32(1, 4, "float"),
  UINT8(2, 1, "uint8"),
  INT32(6, 4, "int32"),
  INT64(7, 8, "int64"),
  /** Each element is a byte, and any but 0 is true. */
  BOOL(9, 1, "bool"),
  INT8(3, 1, "int8"),
  INT16(5, 2, "int16");

  private static final DataType[] ALL = values();

  /** ONNX's number and name for the type. */
  final int code;
  final String text;
  private final int size;

  DataType(int code, int size, String text) {
    this.code = code;
    this.size = size;
    this.text = text;
  }

  /** Bytes per element. */
  public int getByteSize() { return size; }

  /** Null for a type that has no constant here. */
  static DataType withCode(int code) {
    for (DataType type : ALL) {
      if (type.code == code) return type;
    }
    return null;
  }

  float readFloat(ByteBuffer bytes, int index) {
    return this == FLOAT32 ? bytes.getFloat(index * size) : readLong(bytes, index);
  }

  long readLong(ByteBuffer bytes, int index) {
    switch (this) {
      case UINT8: return bytes.get(index) & 0xff;
      case INT8: return bytes.get(index);
      case INT16: return bytes.getShort(index * size);
      case INT32: return bytes.getInt(index * size);
      case INT64: return bytes.getLong(index * size);
      case BOOL: return bytes.get(index) != 0 ? 1 : 0;
      default: return (long) readFloat(bytes, index);
    }
  }

  void writeFloat(ByteBuffer bytes, int index, float value) {
    if (this == FLOAT32) {
      bytes.putFloat(index * size, value);
    } else if (value == Math.rint(value) && value >= -0x1p63f && value < 0x1p63f) {
      writeLong(bytes, index, (long) value);
    } else {
      throw cannotHold(value);
    }
  }

  void writeLong(ByteBuffer bytes, int index, long value) {
    if (this == FLOAT32) {
      writeFloat(bytes, index, value);
    } else if (this == INT64) {
      bytes.putLong(index * size, value);
    } else if (this == INT32 && value == (int) value) {
      bytes.putInt(index * size, (int) value);
    } else if (this == INT16 && value == (short) value) {
      bytes.putShort(index * size, (short) value);
    } else if (this == INT8 ? value == (byte) value
                            : size == 1 && value >= 0 && value <= (this == BOOL ? 1 : 255)) {
      bytes.put(index, (byte) value);
    } else {
      throw cannotHold(value);
    }
  }

  String elementText(ByteBuffer bytes, int index) {
    if (this == BOOL) return String.valueOf(readLong(bytes, index) != 0);
    if (this != FLOAT32) return String.valueOf(readLong(bytes, index));
    String number = String.valueOf(readFloat(bytes, index));
    return number.endsWith(".0") ? number.substring(0, number.length() - 2) : number;
  }

  private IllegalArgumentException cannotHold(Number value) {
    return new IllegalArgumentException("a tensor of " + text + " cannot hold " + value);
  }
}
