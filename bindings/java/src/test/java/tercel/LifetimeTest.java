package tercel;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static tercel.Support.SUM_AND_DIFFERENCE;
import static tercel.Support.assertFails;
import static tercel.Support.direct;
import static tercel.Support.model;
import static tercel.Support.named;
import static tercel.Support.row;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import tercel.TercelException.Code;

class LifetimeTest {
  private static final byte[] COUNTER =
      model("(int64 turns, float x) => (float y) {"
            + "y = Loop(turns, , x) <body = step (int64 i, bool go, float a) => (bool more, float b) {"
            + "more = Identity(go) one = Constant<value_float = 1.0>() b = Add(a, one) }> }");

  private static Tensor count(Session counter, long turns) {
    return counter.run(Tensor.ofLongs(new long[] {turns}, new int[0]), Tensor.zeros())[0];
  }

  private static <T> Future<T> start(Callable<T> task) {
    FutureTask<T> future = new FutureTask<>(task);
    Thread thread = new Thread(future);
    thread.setDaemon(true);
    thread.start();
    return future;
  }

  private static void await(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) Thread.sleep(2);
  }

  private static Future<Tensor> startEndlessRun(Session counter) throws InterruptedException {
    Future<Tensor> run = start(() -> count(counter, Long.MAX_VALUE));
    await(()
              -> run.isDone()
              || Thread.getAllStackTraces()
                     .values()
                     .stream()
                     .flatMap(Arrays::stream)
                     .anyMatch(frame -> frame.getClassName().equals("tercel.Native")));
    return run;
  }

  private static void cancel(Session session, Future<Tensor> run) throws InterruptedException {
    await(() -> {
      session.cancel();
      return run.isDone();
    });
    Throwable cause = assertThrows(ExecutionException.class, run::get).getCause();
    assertEquals(Code.CANCELLED, assertInstanceOf(TercelException.class, cause).getCode());
  }

  @Test
  void useAfterCloseThrowsAndClosingTwiceIsHarmless() {
    Session session = new Session(COUNTER);
    session.close();
    session.close();
    session.cancel();
    assertEquals(0, NativeHandle.liveCount());
    assertFails(IllegalStateException.class, "closed", () -> count(session, 1));
    assertFails(IllegalStateException.class, "closed", () -> session.runInto(new Tensor[0], new Tensor[0]));
    assertFails(IllegalStateException.class, "closed", () -> session.profile(named("x", row(1)), 1));
    assertFails(IllegalStateException.class, "closed", session::getInputs);
  }

  @Test
  void cancellingLeavesLaterRunsAlone() throws InterruptedException {
    try (Session counter = new Session(COUNTER)) {
      cancel(counter, startEndlessRun(counter));
      assertEquals(3, count(counter, 3).getElement());
    }
  }

  @Test
  void aTimeLimitEndsARun() {
    try (Session counter = new Session(COUNTER, new SessionOptions().setTimeLimit(1, TimeUnit.NANOSECONDS))) {
      assertFails(Code.CANCELLED, "time limit", () -> count(counter, Long.MAX_VALUE));
    }
  }

  @Test
  void aRunOutlivesCloseAndDoesNotHoldUpTheCollector() throws InterruptedException {
    Session counter = new Session(COUNTER);
    Future<Tensor> run = startEndlessRun(counter);
    counter.close();
    WeakReference<Object> garbage = new WeakReference<>(new Object());
    await(() -> {
      System.gc();
      return garbage.get() == null;
    });
    assertFalse(run.isDone());
    assertEquals(1, NativeHandle.liveCount());
    cancel(counter, run);
    assertEquals(0, NativeHandle.liveCount());
  }

  @Test
  void threadsShareASessionUntilItIsClosedUnderThem() throws Exception {
    for (int round = 0; round < 10; ++round) {
      Session session = new Session(model(SUM_AND_DIFFERENCE));
      CountDownLatch busy = new CountDownLatch(4);
      List<Future<?>> workers = new ArrayList<>();
      for (int id = 0; id < 4; ++id) {
        Tensor own = row(id, 1);
        Tensor[] sum = {Tensor.wrap(direct(8), own.getShape(), DataType.FLOAT32)};
        workers.add(start(() -> {
          for (int i = 0;; ++i) {
            session.runInto(new Tensor[] {own, row(0, i)}, sum);
            assertEquals(row(own.getElement(0, 0), 1f + i), sum[0]);
            if (i == 50) busy.countDown();
          }
        }));
      }
      busy.await();
      session.close();
      for (Future<?> worker : workers) {
        assertInstanceOf(IllegalStateException.class,
                         assertThrows(ExecutionException.class, worker::get).getCause());
      }
      assertEquals(0, NativeHandle.liveCount());
    }
  }

  @Test
  void aForgottenSessionIsFreedAndLeavesNoThread() throws InterruptedException {
    assertEquals(2, count(new Session(COUNTER), 2).getElement());
    await(() -> {
      System.gc();
      return NativeHandle.liveCount() == 0;
    });
    await(()
              -> Thread.getAllStackTraces().keySet().stream().noneMatch(
                  thread -> thread.getName().startsWith("tercel")));
  }
}
