package tercel;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/**
 * Reads what jni/records.cpp writes. Descriptions cross as bytes, so the native code need not know their
 * classes.
 */
final class RecordReader {
  private final ByteBuffer bytes;

  RecordReader(byte[] record) { bytes = ByteBuffer.wrap(record).order(ByteOrder.nativeOrder()); }

  long integer() { return bytes.getLong(); }
  double real() { return bytes.getDouble(); }

  String text() {
    byte[] text = new byte[(int) integer()];
    bytes.get(text);
    return new String(text, StandardCharsets.UTF_8);
  }

  <T> List<T> list(Function<RecordReader, T> readItem) {
    List<T> items = new ArrayList<>();
    for (long left = integer(); left > 0; --left) items.add(readItem.apply(this));
    return Collections.unmodifiableList(items);
  }
}
