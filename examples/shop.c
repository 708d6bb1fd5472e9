// SPDX-License-Identifier: GPL-2.0
/*
 * What "make demo" profiles: a server that is slow while its CPU is mostly idle.
 * Two workers price orders and then queue for a lock, which the bookkeeper
 * holds across a slow call. A CPU profiler sees only the pricing.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

/* Keeps each function a frame of its own, as it would be in a larger program. */
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long ledger;

static FRAME unsigned long price_order(unsigned long price)
{
	for (int i = 0; i < 200000; i++)
		price = price * 31 + (price >> 7) + i;
	return price;
}

static FRAME void record_sale(unsigned long price)
{
	pthread_mutex_lock(&ledger_lock);
	ledger += price;
	pthread_mutex_unlock(&ledger_lock);
}

static FRAME void call_the_bank(void)
{
	usleep(120 * 1000);
}

static FRAME void settle_accounts(void)
{
	pthread_mutex_lock(&ledger_lock);
	call_the_bank();
	ledger = 0;
	pthread_mutex_unlock(&ledger_lock);
}

static FRAME void *serve_orders(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (unsigned long order = 1; order; order++)
		record_sale(price_order(order));
	return unused;
}

int main(void)
{
	pthread_t workers[2];

	for (int i = 0; i < 2; i++)
		if (pthread_create(&workers[i], NULL, serve_orders, NULL))
			return 1;
	pthread_setname_np(pthread_self(), "bookkeeper");
	for (;;) {
		settle_accounts();
		usleep(40 * 1000);
	}
}
