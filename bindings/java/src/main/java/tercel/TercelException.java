package tercel;

/** A failure to load or run a model. A wrong argument is an IllegalArgumentException instead. */
public final class TercelException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Later versions may add codes. */
  public enum Code {
    /** A file or graph that breaks the rules of its format. */
    INVALID_MODEL,
    /** Valid, but not something that Tercel, or its Java interface, can do. */
    UNSUPPORTED,
    /** A file that cannot be read. */
    IO,
    /** A run that was told to stop, or that reached its time limit. */
    CANCELLED,
    /** More memory than the budget allows. */
    LIMIT_EXCEEDED,
    /** More native memory than the system gives. */
    OUT_OF_MEMORY,
    /** A fault in Tercel. */
    INTERNAL
  }

  private final Code code;

  TercelException(Code code, String message) {
    super(message);
    this.code = code;
  }

  public Code getCode() { return code; }

  /** The exception for a {@code tercel_status} of tercel.h. */
  static RuntimeException of(int status, String message) {
    switch (status) {
      case 1: return new IllegalArgumentException(message);
      case 2: return new TercelException(Code.INVALID_MODEL, message);
      case 3: return new TercelException(Code.UNSUPPORTED, message);
      case 4: return new TercelException(Code.IO, message);
      case 6: return new TercelException(Code.CANCELLED, message);
      case 7: return new TercelException(Code.LIMIT_EXCEEDED, message);
      case 100: return new TercelException(Code.OUT_OF_MEMORY, message);
      default: return new TercelException(Code.INTERNAL, message);
    }
  }
}
