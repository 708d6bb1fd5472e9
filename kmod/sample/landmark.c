// SPDX-License-Identifier: GPL-2.0
#include "sample/landmark.h"

#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/string.h>

#define SEEN_BITS 12

static const struct {
	const char *prefix;
	enum wts_landmark landmark;
} names[] = {
	{ "__mutex_lock", WTS_LANDMARK_MUTEX },
	{ "__ww_mutex_lock", WTS_LANDMARK_MUTEX },
	{ "rwsem_down_", WTS_LANDMARK_RWSEM },
	{ "__hrtimer_run_queues", WTS_LANDMARK_TIMER },
	{ "hrtimer_wakeup", WTS_LANDMARK_TIMER },
	{ "call_timer_fn", WTS_LANDMARK_TIMER },
	{ "blk_", WTS_LANDMARK_DISK },
	{ "bio_endio", WTS_LANDMARK_DISK },
	{ "net_rx_action", WTS_LANDMARK_NETWORK },
	{ "process_backlog", WTS_LANDMARK_BACKLOG },
	{ "__dev_queue_xmit", WTS_LANDMARK_TRANSMIT },
	{ "ip_finish_output", WTS_LANDMARK_TRANSMIT }, /* older kernels deliver only from here */
	{ "ip6_finish_output", WTS_LANDMARK_TRANSMIT },
	{ "asm_call_", WTS_LANDMARK_NONE }, /* before 5.12, a mere change of stack */
	{ "asm_", WTS_LANDMARK_INTERRUPT },
	{ "el0_interrupt", WTS_LANDMARK_INTERRUPT },
	{ "el1_interrupt", WTS_LANDMARK_INTERRUPT },
	{ "el1h_64_irq", WTS_LANDMARK_INTERRUPT },
	{ "return_to_handler", WTS_LANDMARK_TRAMPOLINE },
	{ "__kretprobe_trampoline", WTS_LANDMARK_TRAMPOLINE },
	{ "arch_rethook_trampoline", WTS_LANDMARK_TRAMPOLINE },
	{ "invoke_syscall", WTS_LANDMARK_RANDOM_FRAME },
};

/* Each is an address shifted over its landmark: one word, so captures share it without a lock. */
static unsigned long seen[1 << SEEN_BITS];

enum wts_landmark wts_landmark_at(unsigned long address)
{
	unsigned long *slot = &seen[hash_long(address, SEEN_BITS)], entry = READ_ONCE(*slot);
	char name[32];
	size_t i;

	if ((entry ^ (address << 8)) <= U8_MAX)
		return (u8)entry;
	entry = address << 8;
	snprintf(name, sizeof(name), "%ps", (void *)address);
	for (i = 0; i < ARRAY_SIZE(names); i++) {
		if (str_has_prefix(name, names[i].prefix)) {
			entry |= names[i].landmark;
			break;
		}
	}
	WRITE_ONCE(*slot, entry);
	return (u8)entry;
}
