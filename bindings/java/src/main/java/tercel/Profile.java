package tercel;

import java.util.List;
import java.util.Locale;

/** The time of each operator, from {@link Session#profile}. */
public final class Profile {
  private final long runs;
  private final double medianNanos;
  private final List<Step> steps;

  Profile(RecordReader record) {
    runs = record.integer();
    medianNanos = readNanos(record);
    steps = record.list(Step::new);
  }

  /** The number of timed runs. */
  public long getRuns() { return runs; }

  /** Of a whole run. */
  public double getMedianNanos() { return medianNanos; }

  /** In the order in which they run. */
  public List<Step> getSteps() { return steps; }

  /** A line for each step. */
  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    for (Step step : steps) text.append(step).append('\n');
    return text + String.format(Locale.ROOT, "%12.0f ns  the median of %d runs", medianNanos, runs);
  }

  private static double readNanos(RecordReader record) { return record.real() * 1000; }

  /** One step of a run, which may stand for several nodes of the model. */
  public static final class Step {
    private final String name;
    private final String type;
    private final String kernel;
    private final String dynamicCause;
    private final List<String> nodes;
    private final double medianNanos;
    private final double p10Nanos;
    private final double p90Nanos;
    private final long flops;
    private final long bytes;

    Step(RecordReader record) {
      name = record.text();
      type = record.text();
      kernel = record.text();
      dynamicCause = record.text();
      nodes = record.list(RecordReader::text);
      medianNanos = readNanos(record);
      p10Nanos = readNanos(record);
      p90Nanos = readNanos(record);
      flops = record.integer();
      bytes = record.integer();
    }

    public String getName() { return name; }
    public String getType() { return type; }

    /** "plain" for the reference implementation. */
    public String getKernel() { return kernel; }

    /** Why its shapes are not fixed, or "" if they are. */
    public String getDynamicCause() { return dynamicCause; }

    /** The model's nodes that were fused into it. */
    public List<String> getNodes() { return nodes; }

    public double getMedianNanos() { return medianNanos; }
    public double getP10Nanos() { return p10Nanos; }
    public double getP90Nanos() { return p90Nanos; }

    /** Twice the multiply-adds, or -1 for a step that runs subgraphs. */
    public long getFlops() { return flops; }

    /** What it reads and writes, weights included. */
    public long getBytes() { return bytes; }

    @Override
    public String toString() {
      return String.format(Locale.ROOT, "%12.0f ns  %s %s", medianNanos, type, name);
    }
  }
}
