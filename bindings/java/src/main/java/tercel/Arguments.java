package tercel;

import java.nio.charset.StandardCharsets;

/** Checks of what a caller gives. */
final class Arguments {
  private Arguments() {}

  static <T> T nonNull(T value, String what) {
    if (value == null) throw new IllegalArgumentException(what + " is null");
    return value;
  }

  static long notNegative(long value, String what) {
    if (value < 0) throw new IllegalArgumentException(what + " is " + value + ", but must not be negative");
    return value;
  }

  /** Real UTF-8. JNI's own conversion writes an emoji in another way, which would name another file. */
  static byte[] utf8(String text, String what) {
    nonNull(text, what);
    for (int i = 0; i < text.length();) {
      int point = text.codePointAt(i);
      if (point == 0 || (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE)) {
        throw new IllegalArgumentException(what + " has a NUL or half a surrogate pair at index " + i);
      }
      i += Character.charCount(point);
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
