// SPDX-License-Identifier: GPL-2.0
#include "runtimes/go/versions.h"

#include <string.h>

#include "base/memory.h"

/* clang-format off */
static const struct go_version versions[GO_NEWEST - GO_OLDEST + 1] = {
	{ 19, 112, 120, 144, 152, 176, 296, 312 },
	{ 20, 112, 120, 144, 152, 176, 296, 312 },
	{ 21, 112, 120, 144, 152, 176, 280, 296 },
	{ 22, 112, 120, 144, 152, 176, 280, 296 },
	{ 23, 112, 120, 152, 160, 184, 288, 304 },
	{ 24, 112, 120, 152, 160, 184, 288, 304 },
	{ 25, 104, 112, 144, 152, 176, 280, 296 },
	{ 26, 104, 112, 144, 152, 176, 288, 304 },
};
/* clang-format on */

/* A development build has the number of the next release, but not yet its layout. */
const struct go_version *go_version_named(const char *name)
{
	unsigned long minor;

	if (strncmp(name, "go1.", 4) != 0 || strstr(name, "devel"))
		return NULL;
	minor = strtoul(name + 4, NULL, 10);
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (versions[i].minor == minor)
			return &versions[i];
	return NULL;
}
