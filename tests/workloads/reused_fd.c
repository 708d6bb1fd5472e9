// SPDX-License-Identifier: GPL-2.0
/* Waits on two FIFOs in turn through one descriptor number, which it closes as each wait ends. */
#include <fcntl.h>
#include <sys/stat.h>

#include "workload.h"

static const char *const paths[] = { "/tmp/first", "/tmp/second" };
static int writers[2];

HELPER void read_once(const char *path)
{
	static int number;
	int fd = open(path, O_RDONLY);
	char byte;

	CHECK(!number || fd == number);
	number = fd;
	CHECK(read(fd, &byte, 1) == 1);
	close(fd);
}

FRAME void read_first(void)
{
	read_once(paths[0]);
	NO_TAIL_CALL();
}

FRAME void read_second(void)
{
	read_once(paths[1]);
	NO_TAIL_CALL();
}

static void *write_in_turn(void *unused)
{
	name_thread("writer");
	for (int turn = 0;; turn = !turn) {
		sleep_ns(30 * MS);
		CHECK(write(writers[turn], "x", 1) == 1);
	}
	return unused;
}

int main(void)
{
	for (int i = 0; i < 2; i++) {
		CHECK(!mkfifo(paths[i], 0600));
		writers[i] = open(paths[i], O_RDWR);
	}
	start_thread(write_in_turn, NULL);
	ready();
	for (;;) {
		read_first();
		read_second();
	}
}
