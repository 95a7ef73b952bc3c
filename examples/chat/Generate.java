import java.util.Arrays;
import java.util.Random;
import tercel.Session;
import tercel.Stream;
import tercel.Tensor;

/** Continues a list of token ids:  java -cp tercel-0.1.0.jar Generate.java model.onnx COUNT TOP_K ID... */
public final class Generate {
  public static void main(String[] args) {
    int count = Integer.parseInt(args[1]);
    int choices = Integer.parseInt(args[2]);
    long[] tokens = Arrays.stream(args, 3, args.length).mapToLong(Long::parseLong).toArray();
    Random random = new Random();

    try (Session session = new Session(args[0]); Stream stream = session.stream()) {
      int total = 0;
      for (int i = 0; i < count; ++i) {
        // The stream's cache has the earlier tokens, but the mask covers them too.
        total += tokens.length;
        long[] mask = new long[total];
        Arrays.fill(mask, 1);
        Tensor logits = stream.run(row(tokens), row(mask))[0];
        Tensor last = logits.slice(1, tokens.length - 1, tokens.length);
        tokens = new long[] {draw(last.softmax().topK(choices), random)};
        System.out.println(tokens[0]);
      }
    }
  }

  private static Tensor row(long[] values) { return Tensor.ofLongs(values, new int[] {1, values.length}); }

  /** One of the likeliest tokens, each with its share of their probability. */
  private static int draw(Tensor.TopKResult likeliest, Random random) {
    float[] probabilities = likeliest.getValues();
    float sum = 0;
    for (float probability : probabilities) sum += probability;
    float left = random.nextFloat() * sum;
    int chosen = 0;
    while (chosen < probabilities.length - 1 && left >= probabilities[chosen])
      left -= probabilities[chosen++];
    return likeliest.getIndices()[chosen];
  }
}
