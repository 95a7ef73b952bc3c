package tercel;

import static java.util.Collections.singletonMap;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static tercel.Support.assertFails;
import static tercel.Support.assertRefused;
import static tercel.Support.model;
import static tercel.Support.named;
import static tercel.Support.row;

import org.junit.jupiter.api.Test;

class StreamTest {
  private static final byte[] RUNNING_TOTAL =
      model("(float[1, 2] x, float[1, 2] total) => (y, next) { next = Add(total, x) y = Neg(next) }");

  @Test
  void carriesStateUntilItIsReset() {
    Session session = new Session(RUNNING_TOTAL);
    try (Stream stream = session.stream(singletonMap("total", "next"))) {
      session.close();
      assertEquals(1, stream.getInputs().size());
      assertEquals("y", stream.getOutputs().get(0).getName());
      assertArrayEquals(new Tensor[] {row(-1, -2)}, stream.run(row(1, 2)));
      assertEquals(singletonMap("y", row(-2, -4)), stream.run(named("x", row(1, 2))));
      stream.reset();
      Tensor[] outputs = {row(0, 0)};
      stream.runInto(new Tensor[] {row(5, 6)}, outputs);
      assertEquals(row(-5, -6), outputs[0]);
    }
  }

  @Test
  void cutsACacheBack() {
    byte[] growing = model("(float[1, 1] x, float[1, P] past) => (y, all) "
                           + "{ all = Concat<axis = 1>(past, x) y = Neg(all) }");
    try (Session session = new Session(growing);
         Stream stream = session.stream(singletonMap("past", "all"))) {
      for (int i = 1; i <= 3; ++i) stream.run(row(i));
      stream.truncate(1);
      assertArrayEquals(new Tensor[] {row(-1, -7)}, stream.run(row(7)));
      assertRefused("cannot keep 3 positions", () -> stream.truncate(3));
    }
  }

  @Test
  void refusesAnUnknownStateAndUseAfterClosing() {
    try (Session session = new Session(RUNNING_TOTAL)) {
      assertRefused("no output 'nxet'", () -> session.stream(singletonMap("total", "nxet")));
      Stream stream = session.stream();
      stream.close();
      assertFails(IllegalStateException.class, "the stream is closed", stream::reset);
    }
  }

  @Test
  void takesAndGivesQuantisedTypes() {
    byte[] widening = model("(int8[2] x) => (int16[2] y, int8[2] z) { y = Cast<to = 5>(x) z = Identity(x) }");
    try (Session session = new Session(widening); Stream stream = session.stream()) {
      Tensor[] results = stream.run(Tensor.ofSignedBytes(new byte[] {-128, 7}, new int[] {2}));
      assertEquals(Tensor.ofShorts(new short[] {-128, 7}, new int[] {2}), results[0]);
      assertArrayEquals(new short[] {-128, 7}, results[0].getShortData());
      assertArrayEquals(new byte[] {-128, 7}, results[1].getByteData());
      results[1].setLong(-5, 1);
      assertEquals(-5, results[1].getLong(1));
      assertRefused("cannot hold 128", () -> results[1].setLong(128, 1));
    }
  }
}
