// SPDX-License-Identifier: GPL-2.0
package demo;

/** Runs one loop in two forms: written out in one method, and with a call in the other. */
public class Spins extends Planted {
	static long mix(long x, int i) {
		return x * 31 + i;
	}

	static long alone(long x) {
		for (int i = 0; i < 1000; i++)
			x = x * 31 + i;
		return x;
	}

	static long calling(long x) {
		for (int i = 0; i < 1000; i++)
			x = mix(x, i);
		return x;
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 50_000; i++)
			sink += alone(i) + calling(i);
		start("spins", () -> {
			for (System.out.println("ready");;)
				sink += alone(sink) + calling(sink);
		});
	}
}
