// SPDX-License-Identifier: GPL-2.0
#include "sample/ksym.h"

#include <linux/hash.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "base/params.h"
#include "sample/snapshot.h"

#define SLOT_BITS 14
#define SLOTS (1U << SLOT_BITS)
#define MAX_IDS (SLOTS / 2)
#define LIFETIME (60 * HZ) /* BPF programs reuse addresses, and tell no one */

static_assert(MAX_IDS <= WTS_MAX_KSYMS);

/*
 * An interrupt seldom finds the same instruction twice, so a slot holds a whole function. It is
 * filed under the block of code that was asked about.
 */
#define BLOCK_SHIFT 10

struct wts_ksym_slot {
	unsigned long start;
	u32 size; /* 0 in a free slot */
	u32 id;
};

static atomic_t module_changes;

static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	atomic_inc(&module_changes);
	return NOTIFY_DONE;
}

static struct notifier_block module_watcher = { .notifier_call = module_changed };

int wts_ksym_watch_modules(void)
{
	return register_module_notifier(&module_watcher);
}

void wts_ksym_unwatch_modules(void)
{
	unregister_module_notifier(&module_watcher);
}

static void renew(struct wts_ksyms *ksyms)
{
	ksyms->modules_seen = atomic_read(&module_changes);
	ksyms->expires = jiffies + LIFETIME;
	if (!ksyms->count)
		return;
	memset(ksyms->slots, 0, SLOTS * sizeof(*ksyms->slots));
	ksyms->count = 0;
	ksyms->reset = true;
}

bool wts_ksyms_renew_if_due(struct wts_ksyms *ksyms)
{
	if (ksyms->count + WTS_MAX_KERNEL_FRAMES <= MAX_IDS &&
	    !time_after(jiffies, ksyms->expires) &&
	    ksyms->modules_seen == atomic_read(&module_changes))
		return false;
	renew(ksyms);
	return true;
}

int wts_ksyms_init(struct wts_ksyms *ksyms)
{
	renew(ksyms);
	ksyms->slots = __vmalloc(SLOTS * sizeof(*ksyms->slots), WTS_GFP | __GFP_ZERO);
	return ksyms->slots ? 0 : -ENOMEM;
}

void wts_ksyms_deinit(struct wts_ksyms *ksyms)
{
	vfree(ksyms->slots);
}

/* Leaves "function" or "function [module]" in name, or nothing. */
static struct wts_ksym_slot look_up(char *name, unsigned long address)
{
	unsigned long offset, size;
	char *plus, *rest;

	if (address == WTS_GUEST_FRAME) {
		strscpy(name, "[guest]", KSYM_SYMBOL_LEN);
		return (struct wts_ksym_slot){ address, 1 };
	}
	/* "function+0x1f/0x80 [module]", or the raw address. */
	sprint_symbol(name, address);
	plus = strchr(name, '+');
	if (!plus) {
		name[0] = '\0';
		return (struct wts_ksym_slot){ address, 1 };
	}
	offset = simple_strtoul(plus + 1, &rest, 16);
	size = *rest == '/' ? simple_strtoul(rest + 1, &rest, 16) : 0;
	memmove(plus, rest, strlen(rest) + 1);
	/* A BPF program's range can pass to another at any time. */
	if (offset >= size || size > U32_MAX || str_has_prefix(name, "bpf_"))
		return (struct wts_ksym_slot){ address, 1 };
	return (struct wts_ksym_slot){ address - offset, size };
}

static bool announce(struct wts_ksyms *ksyms, struct wts_ring *ring, unsigned long address,
		     struct wts_ksym_slot *slot)
{
	struct wts_ksym_slot found = look_up(ksyms->name, address);
	struct wts_ksym record = { .id = ksyms->count };

	if (!wts_ring_write(ring, WTS_RECORD_KSYM, ksyms->reset ? WTS_KSYM_RESET : 0, &record,
			    sizeof(record), ksyms->name))
		return false;
	ksyms->reset = false;
	found.id = ksyms->count++;
	*slot = found;
	return true;
}

bool wts_ksyms_intern(struct wts_ksyms *ksyms, struct wts_ring *ring,
		      const unsigned long *addresses, unsigned int count, u32 *ids)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		unsigned long address = addresses[i];
		u32 at = hash_long(address >> BLOCK_SHIFT, SLOT_BITS);
		struct wts_ksym_slot *slot = &ksyms->slots[at];

		while (slot->size && address - slot->start >= slot->size)
			slot = &ksyms->slots[++at % SLOTS];
		if (!slot->size && !announce(ksyms, ring, address, slot))
			return false;
		ids[i] = slot->id;
	}
	return true;
}
