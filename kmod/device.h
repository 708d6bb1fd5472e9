/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/wtsample: permission, and validation of all that comes from user space. */
#ifndef WTS_DEVICE_H
#define WTS_DEVICE_H

int wts_device_register(void);
void wts_device_unregister(void);

#endif
