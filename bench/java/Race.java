import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import tercel.DataType;
import tercel.Session;
import tercel.SessionOptions;
import tercel.Tensor;

/** Times a call from Java against ONNX Runtime's, on one thread, for models with one input and one output. */
public final class Race {
  private static final int WARM_ROUNDS = 20;
  private static final int ROUNDS = 41;
  private static final long ROUND_NANOS = 30_000_000;

  /** From the application's floats to its answer, so that each engine pays for its own wrappers. */
  private interface Call {
    float[] run() throws OrtException;
  }

  private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
  private final Session ours;
  private final OrtSession theirs;
  private final int[] inputShape;
  private final int[] outputShape;
  private final float[] input;

  private Race(Session ours, OrtSession theirs) {
    this.ours = ours;
    this.theirs = theirs;
    inputShape = ours.getInputs().get(0).getShape();
    outputShape = ours.getOutputs().get(0).getShape();
    input = new float[count(inputShape)];
    Random random = new Random(0);
    for (int i = 0; i < input.length; ++i) input[i] = (float) random.nextGaussian();
  }

  public static void main(String[] models) throws OrtException {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    System.out.printf("Java %s, ONNX Runtime %s. Medians of %d interleaved rounds.%n%n",
                      System.getProperty("java.version"), environment.getVersion(), ROUNDS);
    System.out.println("| Model | Call | Tercel | ONNX Runtime | Speedup (10th to 90th percentile) |");
    System.out.println("| --- | --- | --- | --- | --- |");
    for (String model : models) {
      try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
        options.setIntraOpNumThreads(1);
        try (Session ours = new Session(model, new SessionOptions().setThreads(1));
             OrtSession theirs = environment.createSession(model, options)) {
          Race race = new Race(ours, theirs);
          String name = new File(model).getName().replace(".onnx", "");
          race.withArrays(name);
          race.withReusedBuffers(name);
        }
      }
    }
  }

  /** The simplest way: new tensors at each call. */
  private void withArrays(String model) throws OrtException {
    String name = theirs.getInputNames().iterator().next();
    long[] shape = longs(inputShape);
    compare(model, "new tensors", () -> ours.run(new Tensor(input, inputShape))[0].getData(), () -> {
      try (OnnxTensor x = OnnxTensor.createTensor(environment, FloatBuffer.wrap(input), shape);
           OrtSession.Result result = theirs.run(Collections.singletonMap(name, x))) {
        return ((OnnxTensor) result.get(0)).getFloatBuffer().array();
      }
    });
  }

  /** The fastest way: tensors over direct buffers, made once. ONNX Runtime calls such an output pinned. */
  private void withReusedBuffers(String model) throws OrtException {
    ByteBuffer in = direct(inputShape);
    ByteBuffer out = direct(outputShape);
    Tensor[] inputs = {Tensor.wrap(in, inputShape, DataType.FLOAT32)};
    Tensor[] outputs = {Tensor.wrap(out, outputShape, DataType.FLOAT32)};
    ByteBuffer theirIn = direct(inputShape);
    ByteBuffer theirOut = direct(outputShape);
    try (OnnxTensor x = OnnxTensor.createTensor(environment, theirIn.asFloatBuffer(), longs(inputShape));
         OnnxTensor y = OnnxTensor.createTensor(environment, theirOut.asFloatBuffer(), longs(outputShape))) {
      Map<String, OnnxTensor> given = Collections.singletonMap(theirs.getInputNames().iterator().next(), x);
      Map<String, OnnxTensor> pinned = Collections.singletonMap(theirs.getOutputNames().iterator().next(), y);
      compare(model, "reused buffers", through(in, out, () -> ours.runInto(inputs, outputs)),
              through(theirIn, theirOut, () -> theirs.run(given, pinned).close()));
    }
  }

  private interface Step {
    void run() throws OrtException;
  }

  private Call through(ByteBuffer in, ByteBuffer out, Step step) {
    FloatBuffer source = in.asFloatBuffer();
    FloatBuffer target = out.asFloatBuffer();
    float[] answer = new float[target.capacity()];
    return () -> {
      source.rewind();
      source.put(input);
      step.run();
      target.rewind();
      target.get(answer);
      return answer;
    };
  }

  private static void compare(String model, String way, Call ours, Call theirs) throws OrtException {
    for (int round = 0; round < WARM_ROUNDS; ++round) {
      microsPerCall(ours);
      microsPerCall(theirs);
    }
    double[] ourTimes = new double[ROUNDS];
    double[] theirTimes = new double[ROUNDS];
    double[] ratios = new double[ROUNDS];
    for (int round = 0; round < ROUNDS; ++round) {
      ourTimes[round] = microsPerCall(ours);
      theirTimes[round] = microsPerCall(theirs);
      ratios[round] = theirTimes[round] / ourTimes[round];
      checkAgreement(ours.run(), theirs.run());
    }
    System.out.printf(Locale.ROOT, "| %s | %s | %.2f us | %.2f us | %.1fx (%.1f to %.1f) |%n", model, way,
                      percentile(ourTimes, 50), percentile(theirTimes, 50), percentile(ratios, 50),
                      percentile(ratios, 10), percentile(ratios, 90));
  }

  private static double microsPerCall(Call call) throws OrtException {
    long start = System.nanoTime();
    long calls = 0;
    long elapsed;
    do {
      for (int i = 0; i < 100; ++i, ++calls) call.run();
      elapsed = System.nanoTime() - start;
    } while (elapsed < ROUND_NANOS);
    return elapsed / 1000.0 / calls;
  }

  private static void checkAgreement(float[] ours, float[] theirs) {
    boolean agree = ours.length == theirs.length;
    for (int i = 0; agree && i < ours.length; ++i) agree = Math.abs(ours[i] - theirs[i]) <= 1e-5;
    if (!agree)
      throw new AssertionError("Tercel gave " + Arrays.toString(ours) + ", and ONNX Runtime "
                               + Arrays.toString(theirs));
  }

  private static double percentile(double[] values, int percent) {
    return Arrays.stream(values).sorted().toArray()[(values.length - 1) * percent / 100];
  }

  private static int count(int[] shape) { return Arrays.stream(shape).reduce(1, (a, b) -> a * b); }
  private static long[] longs(int[] shape) { return Arrays.stream(shape).asLongStream().toArray(); }

  private static ByteBuffer direct(int[] shape) {
    return ByteBuffer.allocateDirect(count(shape) * Float.BYTES).order(ByteOrder.nativeOrder());
  }
}
