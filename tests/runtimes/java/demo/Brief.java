// SPDX-License-Identifier: GPL-2.0
package demo;

import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** A monitor and a lock that deadlock, with as little work as can be, for an emulated CPU. */
public class Brief extends Thread {
	static final Lock LOCK = new ReentrantLock();

	Brief() {
		super("other");
	}

	static synchronized void wantMonitor() {
	}

	static synchronized void holdMonitor(Thread other) throws InterruptedException {
		other.start();
		while (other.getState() != State.BLOCKED)
			sleep(1);
		System.out.println("ready");
		LOCK.lock();
	}

	@Override
	public void run() {
		LOCK.lock();
		wantMonitor();
	}

	public static void main(String[] arguments) throws InterruptedException {
		holdMonitor(new Brief());
	}
}
