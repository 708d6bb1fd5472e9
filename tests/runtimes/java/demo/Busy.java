// SPDX-License-Identifier: GPL-2.0
package demo;

import java.util.Arrays;
import java.util.function.LongUnaryOperator;

/**
 * One thread that runs a planted chain of calls, for ever: step0 calls step1, and so on up to
 * step9. On the way are small methods, interface calls, C, allocation, intrinsics and exceptions.
 * With "churn", another thread keeps loading the chain anew, so that code and classes are freed.
 */
public class Busy extends Planted {
	static volatile LongUnaryOperator chain = new Chain();

	interface Next {
		long step3(long x);
	}

	public static class Chain implements LongUnaryOperator {
		final Next[] kinds = { new One(), new Two(), new Three() };
		static volatile Object kept;

		@Override
		public long applyAsLong(long x) {
			return step0(x);
		}

		long step0(long x) {
			return step1(x) + 1;
		}

		long step1(long x) {
			for (int i = 0; i < 3; i++)
				x += step2(x + i);
			return x;
		}

		long step2(long x) {
			return kinds[(int) (x & 0xff) % 3].step3(x) ^ x;
		}

		static long step4(long x) {
			return step5(x, 1, 2, 3, 4, 5, 6, 7) + 1;
		}

		static long step5(long x, long a, long b, long c, long d, long e, long f, long g) {
			try {
				return step6(x) + a + b + c + d + e + f + g;
			} catch (IllegalStateException thrown) {
				return x * 31 + 1;
			}
		}

		static synchronized long step6(long x) {
			return step7(x) * 31;
		}

		static long step7(long x) {
			if (x % 4093 == 0)
				throw new IllegalStateException();
			kept = Arrays.copyOf(new long[16], 20 + (int) (x & 31));
			return step8(x) + (x % 5 == 0 ? System.nanoTime() : 0);
		}

		static long step8(long x) {
			return step9(x) + (long) Math.log(x | 1);
		}

		static long step9(long x) {
			for (long i = x & 31; i > 0; i--)
				x = x * 6364136223846793005L + i;
			return x >>> 8;
		}
	}

	static class One implements Next {
		public long step3(long x) {
			return Chain.step4(x) + 1;
		}
	}

	static class Two implements Next {
		public long step3(long x) {
			return Chain.step4(x) + 2;
		}
	}

	static class Three implements Next {
		public long step3(long x) {
			return Chain.step4(x) + 3;
		}
	}

	/** Gives each copy of the chain a package of its own: demo, demp, demq and so on. */
	static class Copier extends ClassLoader {
		final String prefix;

		Copier(int number) {
			prefix = "dem" + (char) ('p' + number % 8);
		}

		@Override
		protected Class<?> findClass(String name) throws ClassNotFoundException {
			try (var file = Busy.class.getResourceAsStream(name.substring(5) + ".class")) {
				byte[] code = new String(file.readAllBytes(), "ISO-8859-1")
					.replace("demo/", prefix + "/").getBytes("ISO-8859-1");

				return defineClass(name, code, 0, code.length);
			} catch (java.io.IOException e) {
				throw new ClassNotFoundException(name, e);
			}
		}
	}

	static void work() {
		for (int i = 0; i < 100; i++)
			sink += chain.applyAsLong(sink + i);
	}

	static void churn() throws Exception {
		for (int number = 0;; number++) {
			Copier copier = new Copier(number);

			chain = (LongUnaryOperator) copier.loadClass(copier.prefix + ".Busy$Chain")
				.getConstructor().newInstance();
			System.gc();
			Thread.sleep(150);
		}
	}

	public static void main(String[] arguments) throws Exception {
		loadLibrary();
		if (arguments.length > 0)
			start("churn", Busy::churn);
		start("busy", () -> {
			for (System.out.println("ready");;)
				throughC(Busy::work);
		});
	}
}
