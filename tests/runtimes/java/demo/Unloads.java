// SPDX-License-Identifier: GPL-2.0
package demo;

/**
 * Loads one class after another, each a copy of JobA under a new last letter, runs it and has it
 * unloaded, so that the next lies where it lay. Each is called from the method with its letter,
 * which tells a right name from a wrong one. The argument is the number of rounds. After them it
 * sleeps in one more copy.
 */
public class Unloads extends Planted {
	static volatile long nap = 15;

	public static void work() {
		unchecked(() -> Thread.sleep(nap)).run();
	}

	public static class JobA implements Runnable {
		@Override
		public void run() {
			work();
		}
	}

	static class Copier extends ClassLoader {
		Runnable copy(char letter) throws Exception {
			try (var file = Unloads.class.getResourceAsStream("Unloads$JobA.class")) {
				byte[] code = new String(file.readAllBytes(), "ISO-8859-1")
					.replace("JobA", "Job" + letter).getBytes("ISO-8859-1");

				return (Runnable) defineClass(null, code, 0, code.length).getConstructor()
					.newInstance();
			}
		}
	}

	static void callB() throws Exception {
		new Copier().copy('B').run();
	}

	static void callC() throws Exception {
		new Copier().copy('C').run();
	}

	static void callD() throws Exception {
		new Copier().copy('D').run();
	}

	public static void main(String[] arguments) throws Exception {
		Task[] calls = { Unloads::callB, Unloads::callC, Unloads::callD };

		start("unloads", () -> {
			for (int round = 0; round < Integer.parseInt(arguments[0]); round++) {
				calls[round % calls.length].run();
				System.gc();
				if (round == 0)
					System.out.println("ready");
			}
			nap = FOREVER;
			callB();
		});
	}
}
