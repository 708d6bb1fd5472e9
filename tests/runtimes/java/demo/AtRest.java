// SPDX-License-Identifier: GPL-2.0
package demo;

import static java.lang.Thread.State.BLOCKED;
import static java.lang.Thread.State.TIMED_WAITING;
import static java.lang.Thread.State.WAITING;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.stream.IntStream;

/** Threads that stay in every kind of frame, and behind every kind of lock. Run it with -Xbatch. */
public class AtRest extends Planted {
	static final int WARM = 30_000;

	/* A sleep of no time takes the same path as a long one, so no compiled code is discarded. */
	static void inner(long millis) throws InterruptedException {
		Thread.sleep(millis);
		sink++;
	}

	static void middle(long millis) throws InterruptedException {
		inner(millis);
		sink++;
	}

	static void outer(long millis) throws InterruptedException {
		middle(millis);
		sink++;
	}

	/* More arguments than registers, so that the adapter from compiled code moves some. */
	static void wide(long a, long b, long c, long d, long e, long f, long g, long millis)
		throws InterruptedException {
		outer(millis + a + b + c + d + e + f + g);
	}

	static void callWide(long millis) throws InterruptedException {
		wide(0, 0, 0, 0, 0, 0, 0, millis);
	}

	static void loopThenSleep() throws InterruptedException {
		for (int i = 0; i <= 5 * WARM; i++)
			inner(i / (5 * WARM) * FOREVER);
	}

	static void recurse(int depth) throws InterruptedException {
		if (depth > 0)
			recurse(depth - 1);
		else
			outer(FOREVER);
	}

	static void gr\u00fc\u00dfe\ud835\udc9c() throws InterruptedException {
		outer(FOREVER);
	}

	static class Shape {
		int sides() {
			return 0;
		}
	}

	/* Compiled while Shape has no subclass, and discarded in mid-sleep when one is loaded. */
	static void assumesOneShape(Shape shape, long millis) throws InterruptedException {
		middle(millis);
		sink += shape.sides();
	}

	static class Square extends Shape {
		@Override
		int sides() {
			return 4;
		}
	}

	static void locked(Object monitor, long millis) throws InterruptedException {
		synchronized (monitor) {
			outer(millis);
		}
	}

	static synchronized void classLocked() throws InterruptedException {
		outer(FOREVER);
	}

	static void take(Lock lock) throws InterruptedException {
		lock.lock();
		outer(FOREVER);
	}

	static void cross(Object first, Object second, CountDownLatch both) throws Exception {
		synchronized (first) {
			both.countDown();
			both.await();
			synchronized (second) {
				sink++;
			}
		}
	}

	static void frames() throws Exception {
		Shape shape = new Shape();

		rest("interpreted", TIMED_WAITING, () -> outer(FOREVER));
		for (int i = 0; i < WARM; i++) {
			callWide(0);
			assumesOneShape(shape, 0);
			locked(shape, 0);
		}
		rest("compiled", TIMED_WAITING, () -> outer(FOREVER));
		rest("adapter", TIMED_WAITING, () -> callWide(FOREVER));
		rest("discarded", TIMED_WAITING, () -> assumesOneShape(shape, FOREVER));
		Class.forName("demo.AtRest$Square");
		rest("deep", TIMED_WAITING, () -> recurse(300));
		rest("unicode", TIMED_WAITING, AtRest::gr\u00fc\u00dfe\ud835\udc9c);
		rest("jni", TIMED_WAITING, () -> throughC(unchecked(() -> outer(FOREVER))));
		rest("generated", TIMED_WAITING, () -> throughGenerated(unchecked(() -> outer(FOREVER))));
		rest("reflection", TIMED_WAITING,
		     () -> AtRest.class.getDeclaredMethod("outer", long.class).invoke(null, FOREVER));
		rest("stream", TIMED_WAITING, () -> IntStream.range(0, 9).boxed()
			.forEach(i -> unchecked(() -> outer(FOREVER)).run()));
		rest("handle", TIMED_WAITING, () -> {
			try {
				MethodHandles.lookup().findStatic(AtRest.class, "outer",
					MethodType.methodType(void.class, long.class)).invoke(FOREVER);
			} catch (Throwable e) {
				throw new IllegalStateException(e);
			}
		});

		Thread loop = start("osr", AtRest::loopThenSleep);

		for (long seen = -1; seen != sink; await(loop, TIMED_WAITING)) {
			seen = sink;
			Thread.sleep(50);
		}
	}

	/* Each "want-X" waits for "hold-X". */
	static void locks() throws Exception {
		Object plain = new Object(), inflated = new Object(), a = new Object(), b = new Object();
		ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
		CountDownLatch both = new CountDownLatch(2);
		Lock lock = new ReentrantLock();

		rest("waiting", WAITING, () -> {
			synchronized (inflated) {
				inflated.wait();
			}
		});
		rest("hold-plain", TIMED_WAITING, () -> locked(plain, FOREVER));
		rest("want-plain", BLOCKED, () -> locked(plain, 0));
		rest("hold-inflated", TIMED_WAITING, () -> locked(inflated, FOREVER));
		rest("want-inflated", BLOCKED, () -> locked(inflated, 0));
		rest("hold-class", TIMED_WAITING, AtRest::classLocked);
		rest("want-class", BLOCKED, AtRest::classLocked);
		rest("hold-lock", TIMED_WAITING, () -> take(lock));
		rest("want-lock", WAITING, () -> take(lock));
		rest("hold-write", TIMED_WAITING, () -> take(shared.writeLock()));
		rest("want-write", WAITING, () -> take(shared.readLock()));
		rest("semaphore", WAITING, () -> new Semaphore(0).acquire());

		Thread left = start("left", () -> cross(a, b, both));

		rest("right", BLOCKED, () -> cross(b, a, both));
		await(left, BLOCKED);
	}

	public static void main(String[] arguments) throws Exception {
		loadLibrary();
		frames();
		locks();
		System.gc();
		ready(arguments);
	}
}
