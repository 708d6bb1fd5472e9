// SPDX-License-Identifier: GPL-2.0

import java.io.RandomAccessFile;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;

/**
 * Usage: java Job COUNTERS
 *
 * One busy thread, some 40 Java frames deep, that counts its units of work as job.c does. It begins
 * to count once its code is compiled.
 */
public class Job {
	static final int WARM_UP = 200_000;

	static long mix(long state) {
		for (int i = 0; i < 256; i++) {
			state = state * 6364136223846793005L + 1442695040888963407L;
			state ^= state >>> 29;
		}
		return state;
	}

	static long odd(int depth, long state) {
		return even(depth - 1, state) + 1;
	}

	static long even(int depth, long state) {
		return depth == 0 ? mix(state) : odd(depth - 1, state) + 1;
	}

	static long unit(LongBuffer counters, long done, long state) {
		counters.put(0, Math.max(done - WARM_UP, 0));
		return even(40, state);
	}

	static long batch(LongBuffer counters, long done, long state) {
		for (int i = 0; i < 1000; i++)
			state = unit(counters, done + i, state);
		return state;
	}

	public static void main(String[] arguments) throws Exception {
		LongBuffer counters = new RandomAccessFile(arguments[0], "rw").getChannel()
			.map(FileChannel.MapMode.READ_WRITE, 0, 4096).order(ByteOrder.nativeOrder())
			.asLongBuffer();

		for (long done = 0, state = 1;; done += 1000)
			state = batch(counters, done, state);
	}
}
