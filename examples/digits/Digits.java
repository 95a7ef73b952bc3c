import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import tercel.Session;
import tercel.Tensor;

/** Classifies digits with the Java API:  java -cp tercel-0.1.0.jar Digits.java digits.onnx held_out.csv */
public final class Digits {
  public static void main(String[] args) throws IOException {
    List<String> lines = Files.readAllLines(Paths.get(args[1]));
    List<String> rows = lines.subList(1, lines.size());
    int[] digits = new int[rows.size()];
    float[][] pixels = new float[rows.size()][64];
    for (int row = 0; row < rows.size(); ++row) {
      String[] cells = rows.get(row).split(",");
      digits[row] = Integer.parseInt(cells[0]);
      for (int i = 0; i < 64; ++i) pixels[row][i] = Float.parseFloat(cells[i + 1]);
    }

    try (Session session = new Session(args[0])) {
      int[] guesses = session.run(Tensor.fromArray2D(pixels).reshape(-1, 8, 8))[0].argmax();
      int correct = 0;
      for (int row = 0; row < guesses.length; ++row) {
        System.out.println(session.getLabels().get(guesses[row]));
        if (guesses[row] == digits[row]) ++correct;
      }
      System.out.println(correct + " of " + guesses.length + " are right");
    }
  }
}
