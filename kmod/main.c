// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "base/params.h"
#include "device.h"
#include "sample/ksym.h"

unsigned int wts_cpu_percent; /* see wts_init() */
unsigned int wts_max_captures = 16;
unsigned int wts_max_ring_mb = 512;
unsigned int wts_max_threads = 131072;
const char wts_version[] = WTS_VERSION;

static int set_limit(const char *text, const struct kernel_param *param)
{
	unsigned int most = param->arg == &wts_cpu_percent ? 90 : 1U << 22;
	unsigned int value;

	if (kstrtouint(text, 0, &value) || value < 1 || value > most) {
		pr_err("wtsample: %s must be a number from 1 to %u\n", param->name, most);
		return -EINVAL;
	}
	WRITE_ONCE(*(unsigned int *)param->arg, value);
	return 0;
}

static const struct kernel_param_ops limit_ops = { .set = set_limit, .get = param_get_uint };

module_param_cb(cpu_percent, &limit_ops, &wts_cpu_percent, 0644);
MODULE_PARM_DESC(
	cpu_percent,
	"Most of any one CPU that all captures together may use (1-90; twice the CPUs, from 10 to 50)");
module_param_cb(max_captures, &limit_ops, &wts_max_captures, 0644);
MODULE_PARM_DESC(max_captures, "Most captures at once (16)");
module_param_cb(max_ring_mb, &limit_ops, &wts_max_ring_mb, 0644);
MODULE_PARM_DESC(max_ring_mb, "Most ring memory of all captures together, in MiB (512)");
module_param_cb(max_threads, &limit_ops, &wts_max_threads, 0644);
MODULE_PARM_DESC(max_threads, "Most threads in one capture (131072)");

static int __init wts_init(void)
{
	int error = wts_ksym_watch_modules();

	if (error)
		return error;
	if (!wts_cpu_percent)
		wts_cpu_percent = clamp(2 * num_online_cpus(), 10U, 50U);
	error = wts_device_register();
	if (error)
		wts_ksym_unwatch_modules();
	return error;
}

/* Every open file holds the module, so no capture is left. */
static void __exit wts_exit(void)
{
	wts_device_unregister();
	wts_ksym_unwatch_modules();
}

module_init(wts_init);
module_exit(wts_exit);

MODULE_DESCRIPTION("Wall-clock sampler of every thread, running or not");
MODULE_LICENSE("GPL");
MODULE_VERSION(WTS_VERSION);
