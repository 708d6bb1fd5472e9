// SPDX-License-Identifier: GPL-2.0
package demo;

import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Groups of threads that pass a lock around. A thread is in holding() only while it holds its
 * group's lock, and takes a break in elsewhere() so that the others get their turns.
 */
public class Contended extends Planted {
	static final Object CONSTANT = new Object();

	static void holding(long nanos) {
		LockSupport.parkNanos(nanos);
	}

	static void elsewhere(long nanos) {
		LockSupport.parkNanos(nanos / 4);
	}

	static void useConstant(long nanos) {
		synchronized (CONSTANT) {
			holding(nanos);
		}
	}

	synchronized void useThis(long nanos) {
		holding(nanos);
	}

	static void useLock(Lock lock, long nanos) {
		lock.lock();
		holding(nanos);
		lock.unlock();
	}

	static void group(String name, long nanos, java.util.function.LongConsumer use) {
		for (int i = 0; i < 3; i++) {
			start(name + "-" + i, () -> {
				for (int round = 0;; round++) {
					/* At first as fast as it can, to have it compiled. */
					long time = Math.min(round / 10_000, 1) * nanos;

					use.accept(time);
					elsewhere(time);
					if (round == 10_000)
						warm.countDown();
				}
			});
		}
	}

	static final java.util.concurrent.CountDownLatch warm =
		new java.util.concurrent.CountDownLatch(9);

	public static void main(String[] arguments) throws Exception {
		Contended one = new Contended();
		Object young = new Object();
		Lock lock = new ReentrantLock();

		group("constant", 1_000_000, Contended::useConstant);
		group("this", 1_000_000, one::useThis);
		group("lock", 200_000_000, nanos -> useLock(lock, nanos));
		warm.await();

		/* The holder is sampled, the object moves, and only then comes the waiter. */
		rest("hold-moved", Thread.State.TIMED_WAITING, () -> {
			synchronized (young) {
				for (;;)
					holding(FOREVER * 1_000_000);
			}
		});
		ready(arguments);
		System.in.read();
		System.gc();
		start("want-moved", () -> {
			synchronized (young) {
				sink++;
			}
		});
	}
}
