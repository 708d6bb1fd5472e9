/* SPDX-License-Identifier: GPL-2.0 */
/* What the test workloads share. The helpers are inlined, so they add no frame to a stack. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* A function that tests look for by name: never inlined, cloned or merged with its twin. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define HELPER static inline __attribute__((always_inline))

/* After a function's last call, keeps that from becoming a jump, which would drop the frame. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

#ifdef __aarch64__
#define CLOBBER_SAVED_REGISTERS() __asm__ volatile("" ::: "x19", "x20", "x25", "x28", "x29", "x30")
#else
#define CLOBBER_SAVED_REGISTERS() __asm__ volatile("" ::: "rbx", "rbp", "r12", "r13", "r14", "r15")
#endif

#define SMALL_STACK MAX(64 << 10, PTHREAD_STACK_MIN)
#define PAGE ((size_t)getpagesize())
#define MAX_PAGE (64 << 10)

#define US 1000LL
#define MS 1000000LL
#define SECOND 1000000000LL

#define CHECK(condition)                                                                    \
	do {                                                                                \
		if (!(condition)) {                                                         \
			fprintf(stderr, "%s:%d: %s: %m\n", __FILE__, __LINE__, #condition); \
			_exit(1);                                                           \
		}                                                                           \
	} while (0)

HELPER int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

HELPER int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

HELPER struct timespec to_timespec(int64_t ns)
{
	struct timespec time = { (time_t)(ns / SECOND), (long)(ns % SECOND) };

	return time;
}

HELPER void sleep_ns(int64_t ns)
{
	struct timespec left = to_timespec(ns);

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

HELPER void park(void)
{
	for (;;)
		pause();
}

/*
 * Some microseconds of work in the caller's own frame. Under emulation guest time follows
 * instructions, and a long straight run of them is the cheapest way for the host to pass it.
 */
HELPER void burn(void)
{
	for (int i = 0; i < 64; i++)
		__asm__ volatile(".rept 256; nop; .endr");
}

HELPER void burn_until(int64_t deadline_ns)
{
	while (now_ns() < deadline_ns)
		burn();
}

HELPER void name_thread(const char *name)
{
	CHECK(!prctl(PR_SET_NAME, name));
}

/* On a small stack, so that thousands fit in a guest. */
HELPER pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	CHECK(!(errno = pthread_attr_setstacksize(&attributes, SMALL_STACK)));
	pthread_attr_setguardsize(&attributes, 0);
	CHECK(!(errno = pthread_create(&thread, &attributes, body, argument)));
	pthread_attr_destroy(&attributes);
	return thread;
}

/* Tells the test that set-up is over. */
HELPER void ready(void)
{
	puts("ready");
	fflush(stdout);
}

/* SIGUSR1 is the test's cue to move on. Call this before ready() and before starting threads. */
HELPER void expect_cue(void)
{
	sigset_t cue;

	sigemptyset(&cue);
	sigaddset(&cue, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &cue, NULL);
}

HELPER void await_cue(void)
{
	sigset_t cue;
	int signal;

	sigemptyset(&cue);
	sigaddset(&cue, SIGUSR1);
	sigwait(&cue, &signal);
}

#endif
