// SPDX-License-Identifier: GPL-2.0
#include "ksym.h"

#include <linux/hash.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "params.h"

#define SLOT_BITS 14
#define SLOTS (1U << SLOT_BITS)
#define MAX_IDS (SLOTS / 2)
#define LIFETIME (60 * HZ) /* BPF programs reuse addresses, and tell no one */

static_assert(MAX_IDS <= WTS_MAX_KSYMS);

struct wts_ksym_slot {
	unsigned long address;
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

static bool announce(struct wts_ksyms *ksyms, struct wts_ring *ring, unsigned long address)
{
	struct wts_ksym record = { .id = ksyms->count };

	sprint_symbol_no_offset(ksyms->name, address);
	if (ksyms->name[0] == '0')
		ksyms->name[0] = '\0'; /* unknown, and printed as a raw address */
	if (!wts_ring_write(ring, WTS_RECORD_KSYM, ksyms->reset ? WTS_KSYM_RESET : 0, &record,
			    sizeof(record), ksyms->name))
		return false;
	ksyms->reset = false;
	return true;
}

bool wts_ksyms_intern(struct wts_ksyms *ksyms, struct wts_ring *ring,
		      const unsigned long *addresses, unsigned int count, u32 *ids)
{
	unsigned int i;

	if (ksyms->count + count > MAX_IDS || time_after(jiffies, ksyms->expires) ||
	    ksyms->modules_seen != atomic_read(&module_changes))
		renew(ksyms);

	for (i = 0; i < count; i++) {
		unsigned long address = addresses[i] ?: 1;
		u32 at = hash_long(address, SLOT_BITS);

		while (ksyms->slots[at].address && ksyms->slots[at].address != address)
			at = (at + 1) % SLOTS;
		if (!ksyms->slots[at].address) {
			if (!announce(ksyms, ring, address))
				return false;
			ksyms->slots[at] = (struct wts_ksym_slot){ address, ksyms->count++ };
		}
		ids[i] = ksyms->slots[at].id;
	}
	return true;
}
