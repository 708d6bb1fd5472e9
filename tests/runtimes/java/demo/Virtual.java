// SPDX-License-Identifier: GPL-2.0
package demo;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Two mounted virtual threads, for Java 21 and later. One has been unmounted, deep down. */
public class Virtual extends Planted {
	static final CountDownLatch mounted = new CountDownLatch(2);
	static final Object MONITOR = new Object();

	/* A virtual thread cannot leave its carrier while it has a C frame. */
	static void stay() {
		throughC(() -> {
			mounted.countDown();
			for (;;)
				LockSupport.park();
		});
	}

	static void fresh() {
		synchronized (MONITOR) {
			stay();
		}
	}

	static void resumed(int depth) throws InterruptedException {
		if (depth > 0) {
			resumed(depth - 1);
			return;
		}
		Thread.sleep(10);
		stay();
	}

	public static void main(String[] arguments) throws Exception {
		loadLibrary();
		startVirtual(Virtual::fresh);
		startVirtual(() -> resumed(200));
		mounted.await();
		rest("want-virtual", Thread.State.BLOCKED, () -> {
			synchronized (MONITOR) {
				sink++;
			}
		});
		ready(arguments);
	}
}
