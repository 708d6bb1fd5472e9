// SPDX-License-Identifier: GPL-2.0
/* Has the symbols of a Python that wtread cannot know, and waits in its loop. */
#include "../../workloads/workload.h"

#ifndef HEX_VERSION /* the fuzzer's seeds claim a known one */
#define HEX_VERSION 0x036300f0
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
const unsigned long Py_Version = HEX_VERSION;
char _PyRuntime[8], PyCode_Type[8];

__attribute__((noinline)) int _PyEval_EvalFrameDefault(void)
{
	puts("ready");
	fflush(stdout);
	return pause() + 1;
}

__attribute__((noinline)) int PyEval_EvalCode(void)
{
	return _PyEval_EvalFrameDefault() + 1;
}
/* NOLINTEND(bugprone-reserved-identifier) */

int main(void)
{
	return PyEval_EvalCode() + 1;
}
