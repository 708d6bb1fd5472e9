// SPDX-License-Identifier: GPL-2.0
package demo;

import java.io.File;
import java.util.List;

/** What the test programs share. Each prints a line once it is ready to be sampled. */
class Planted {
	static final long FOREVER = 3_600_000;
	static volatile long sink;

	interface Task {
		void run() throws Exception;
	}

	static native void throughC(Runnable task);

	static native void throughGenerated(Runnable task);

	static void loadLibrary() {
		System.load(System.getProperty("java.class.path") + "/libcallback.so");
	}

	static Runnable unchecked(Task task) {
		return () -> {
			try {
				task.run();
			} catch (Exception e) {
				e.printStackTrace();
				Runtime.getRuntime().halt(1);
			}
		};
	}

	static Thread start(String name, Task task) {
		Thread thread = new Thread(unchecked(task), name);

		thread.start();
		return thread;
	}

	/** Null before Java 21. */
	static Thread startVirtual(Task task) throws Exception {
		if (Runtime.version().feature() < 21)
			return null;
		return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class)
			.invoke(null, unchecked(task));
	}

	static void await(Thread thread, Thread.State state) throws InterruptedException {
		while (thread.getState() != state)
			Thread.sleep(1);
	}

	static void rest(String name, Thread.State state, Task task) throws InterruptedException {
		await(start(name, task), state);
	}

	/** Leaves what jcmd says in the file named by the first argument, if there is one. */
	static void ready(String[] arguments) throws Exception {
		if (arguments.length > 0 && new ProcessBuilder(List.of(
				System.getProperty("java.home") + "/bin/jcmd", "-J-XX:TieredStopAtLevel=1",
				"" + ProcessHandle.current().pid(), "Thread.print", "-l"))
				.redirectOutput(new File(arguments[0])).start().waitFor() != 0)
			Runtime.getRuntime().halt(1);
		System.out.println("ready");
	}
}
