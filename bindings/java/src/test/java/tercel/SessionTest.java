package tercel;

import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static tercel.Support.SUM_AND_DIFFERENCE;
import static tercel.Support.assertFails;
import static tercel.Support.assertRefused;
import static tercel.Support.direct;
import static tercel.Support.model;
import static tercel.Support.named;
import static tercel.Support.row;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tercel.TercelException.Code;

class SessionTest {
  private static final Path DIGITS =
      Paths.get(System.getProperty("tercel.root"), "examples/digits/digits.onnx");

  private final Session session = new Session(model(SUM_AND_DIFFERENCE));
  private final Tensor[] inputs = {row(5, 7), row(1, 2)};
  private final Tensor[] expected = {row(6, 9), row(4, 5)};

  @AfterEach
  void close() {
    session.close();
  }

  private Map<String, Tensor> inputsByName() {
    Map<String, Tensor> byName = new LinkedHashMap<>(named("b", inputs[1]));
    byName.put("a", inputs[0]);
    return byName;
  }

  @Test
  void runsByPositionAndByName() {
    assertArrayEquals(expected, session.run(inputs));
    Map<String, Tensor> all = session.run(inputsByName());
    assertEquals(asList("sum", "difference"), new ArrayList<>(all.keySet()));
    assertArrayEquals(expected, all.values().toArray());
    assertEquals(named("difference", expected[1]), session.run(inputsByName(), "difference"));
    assertEquals(Tensor.zeros(0, 2), session.run(Tensor.zeros(0, 2), Tensor.zeros(0, 2))[0]);
    assertEquals(Tensor.constant(new int[] {9999, 2}, 2),
                 session.run(Tensor.ones(9999, 2), Tensor.ones(9999, 2))[0]);
  }

  @Test
  void writesIntoReusedOutputs() {
    ByteBuffer buffer = direct(12);
    buffer.position(4);
    Tensor[] outputs = {Tensor.zeros(1, 2), Tensor.wrap(buffer, new int[] {1, 2}, DataType.FLOAT32)};
    session.runInto(inputs, outputs);
    assertArrayEquals(expected, outputs);
    assertEquals(4, buffer.getFloat(4));
    inputs[0].setElement(11, 0, 0);
    session.runInto(inputsByName(), named("difference", outputs[0]));
    assertEquals(row(10, 5), outputs[0]);
  }

  @Test
  void readsAnUnalignedReadOnlyInput() {
    ByteBuffer buffer = direct(9).putFloat(1, 5).putFloat(5, 7);
    buffer.position(1);
    Tensor a =
        Tensor.wrap(buffer.asReadOnlyBuffer().order(buffer.order()), new int[] {1, 2}, DataType.FLOAT32);
    assertArrayEquals(expected, session.run(a, inputs[1]));
    assertRefused("read-only", () -> session.runInto(inputsByName(), named("sum", a)));
  }

  @Test
  void wrongCallsAreRefusedAndSpoilNothing() {
    assertRefused("'b'", () -> session.run(inputs[0]));
    assertRefused("'a'", () -> session.run(row(1, 2, 3), inputs[1]));
    assertRefused("int64", () -> session.run(Tensor.zeros(DataType.INT64, 1, 2), inputs[1]));
    assertRefused("tensor 1 is null", () -> session.run(inputs[0], null));
    assertRefused("'a' is null", () -> session.run(named("a", null)));
    assertRefused("no output 'summ'", () -> session.run(inputsByName(), "summ"));
    assertRefused("NUL", () -> session.run(inputsByName(), "sum\0"));
    assertRefused("surrogate", () -> session.run(inputsByName(), "\ud83d"));
    for (Tensor wrong : asList(Tensor.zeros(2), Tensor.zeros(1, 1), Tensor.zeros(2, 2))) {
      assertRefused("'sum' has shape [1, 2]", () -> session.runInto(inputs, new Tensor[] {wrong}));
    }
    assertRefused("int32",
                  () -> session.runInto(inputsByName(), named("sum", Tensor.zeros(DataType.INT32, 1, 2))));
    assertArrayEquals(expected, session.run(inputs));
  }

  @Test
  void carriesEachTypeAndManyTensors() {
    Tensor[] given = new Tensor[600];
    Tensor[] reused = new Tensor[given.length];
    StringJoiner in = new StringJoiner(", ");
    StringJoiner out = new StringJoiner(", ");
    StringJoiner nodes = new StringJoiner("\n");
    for (int i = 0; i < given.length; ++i) {
      DataType type = DataType.values()[i % DataType.values().length];
      given[i] = Tensor.zeros(type, 2);
      given[i].setLong(type == DataType.BOOL ? 1 : i % 128, 1);
      reused[i] = Tensor.zeros(type, 2);
      in.add(type.text + "[2] x" + i);
      out.add(type.text + "[2] y" + i);
      nodes.add("y" + i + " = Identity(x" + i + ")");
    }
    try (Session copier = new Session(model("(" + in + ") => (" + out + ") {" + nodes + "}"))) {
      assertArrayEquals(given, copier.run(given));
      copier.runInto(given, reused);
      assertArrayEquals(given, reused);
    }
  }

  @Test
  void refusesOtherTypesByName() {
    try (Session mixed = new Session(model("(float[1, 1] x) => (double[1, 1] wide, float[1, 1] y) { wide = "
                                           + "Cast<to = 11>(x) y = Neg(x) }"))) {
      assertNull(mixed.getOutputs().get(0).getType());
      assertEquals("tensor(double)", mixed.getOutputs().get(0).getTypeName());
      assertFails(Code.UNSUPPORTED, "output 'wide'", () -> mixed.run(row(1)));
      assertEquals(named("y", row(-1)), mixed.run(named("x", row(1)), "y"));
    }
  }

  @Test
  void anEmptyOptionalIsNull() {
    try (Session empty = new Session(
             model("() => (optional(float[1]) y) { y = Optional<type: type_proto = float[1]>() }"))) {
      assertArrayEquals(new Tensor[] {null}, empty.run());
    }
  }

  @Test
  void deepNestingFitsTheStackOfAJavaThread() {
    StringBuilder nested = new StringBuilder("(bool c) => (bool y) {");
    for (int i = 0; i < 10_000; ++i) nested.append("y = If(c) <then_branch = g () => (bool y) {");
    assertFails(Code.INVALID_MODEL, "nest", () -> new Session(model(nested.toString())));
  }

  @Test
  void describesTheModel() {
    try (Session digits = new Session(DIGITS.toFile(), new SessionOptions().setThreads(2))) {
      ValueInfo image = digits.getInputs().get(0);
      assertEquals("image", image.getName());
      assertEquals(DataType.FLOAT32, image.getType());
      assertArrayEquals(new int[] {-1, 8, 8}, image.getShape());
      assertEquals(asList("batch", "", ""), image.getDimensionNames());
      assertEquals("[probabilities: tensor(float)[batch, 10]]", digits.getOutputs().toString());
      assertEquals("seven", digits.getLabels().get(7));
      assertTrue(digits.getMetadata().get("labels").startsWith("zero\none"));
      assertEquals(asList(), digits.getWarnings());
      assertEquals(2, digits.getThreads());
    }
  }

  @Test
  void loadsFromAnUnalignedMappingAndFromTheHeap(@TempDir Path folder) throws IOException {
    byte[] model = Files.readAllBytes(DIGITS);
    byte[] padded = new byte[model.length + 5];
    System.arraycopy(model, 0, padded, 3, model.length);
    Tensor image = Tensor.ones(1, 8, 8);
    try (Session plain = new Session(model);
         FileChannel file = FileChannel.open(Files.write(folder.resolve("app.apk"), padded))) {
      for (ByteBuffer buffer :
           asList(file.map(FileChannel.MapMode.READ_ONLY, 0, padded.length), ByteBuffer.wrap(padded))) {
        buffer.position(3).limit(3 + model.length);
        try (Session loaded = new Session(buffer)) {
          assertEquals(3, buffer.position());
          assertArrayEquals(plain.run(image), loaded.run(image));
        }
      }
    }
  }

  @Test
  void textIsRealUtf8(@TempDir Path folder) throws IOException {
    String text = "<ir_version: 9, opset_import: [\"\" : 19], metadata_props: [\"labels\" : \"🦅\"]>"
        + "g (float[1, 1] \"größe🦅\") => (float[1, 1] \"答🦅\") { \"答🦅\" = Neg(\"größe🦅\") }";
    Path path = Files.write(folder.resolve("modèle🦅.onnxtxt"), text.getBytes(StandardCharsets.UTF_8));
    try (Session falcon = new Session(path.toString())) {
      assertEquals("größe🦅", falcon.getInputs().get(0).getName());
      assertEquals(asList("🦅"), falcon.getLabels());
      assertEquals(named("答🦅", row(-2)), falcon.run(named("größe🦅", row(2)), "答🦅"));
      assertRefused("'🐦'", () -> falcon.run(named("größe🦅", row(2)), "🐦"));
    }
  }

  @Test
  void failuresToLoadHaveCodes() {
    assertFails(Code.IO, "missing🦅.onnx", () -> new Session("missing🦅.onnx"));
    assertFails(Code.INVALID_MODEL, "", () -> new Session(new byte[] {8, (byte) 0xff}));
    assertFails(Code.INVALID_MODEL, "", () -> new Session(direct(0)));
    assertFails(Code.UNSUPPORTED, "Hover",
                () -> new Session(model("(float[1] x) => (float[1] y) { y = Hover(x) }")));
    assertRefused("model is null", () -> new Session((byte[]) null));
    assertRefused("negative", () -> new SessionOptions().setThreads(-1));
  }

  @Test
  void keepsToAMemoryBudget() {
    byte[] filler = model("(int64[1] size) => (float[] y) { x = ConstantOfShape(size) y = ReduceSum(x) }");
    try (Session tight = new Session(filler, new SessionOptions().setMemoryBudget(1 << 20))) {
      assertFails(Code.LIMIT_EXCEEDED, "budget",
                  () -> tight.run(Tensor.ofLongs(new long[] {1 << 22}, new int[] {1})));
      assertEquals(Tensor.zeros(1), tight.run(Tensor.ofLongs(new long[] {4}, new int[] {1}))[0]);
    }
  }

  @Test
  void runsANewerOpsetOnlyIfThatIsAllowed() {
    byte[] newer =
        "<ir_version: 9, opset_import: [\"\" : 99]> g (float[1, 1] x) => (y) { y = Neg(x) }".getBytes(
            StandardCharsets.UTF_8);
    assertFails(Code.UNSUPPORTED, "opset 99", () -> new Session(newer));
    try (Session session = new Session(newer, new SessionOptions().setAllowNewerOpset(true))) {
      assertEquals(row(-2), session.run(row(2))[0]);
    }
  }

  @Test
  void timesEachOperator() {
    byte[] product =
        model("(float[4, 8] x) => (float[4, 4] y) { t = Transpose(x) [square] y = MatMul(x, t) }");
    try (Session plain = new Session(product, new SessionOptions().setOptimize(false))) {
      Profile profile = plain.profile(named("x", Tensor.ones(4, 8)), 5);
      assertEquals(5, profile.getRuns());
      assertEquals(2, profile.getSteps().size());
      Profile.Step step = profile.getSteps().get(1);
      assertEquals(asList("square", "MatMul", "plain", ""),
                   asList(step.getName(), step.getType(), step.getKernel(), step.getDynamicCause()));
      assertEquals(2 * 4 * 8 * 4, step.getFlops());
      assertEquals(4 * (32 + 32 + 16), step.getBytes());
      assertTrue(0 < step.getP10Nanos() && step.getP10Nanos() <= step.getMedianNanos()
                 && step.getMedianNanos() <= step.getP90Nanos());
      assertTrue(profile.toString().contains("ns  MatMul square\n"), profile.toString());
    }
  }
}
