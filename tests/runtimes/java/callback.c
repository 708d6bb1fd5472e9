// SPDX-License-Identifier: GPL-2.0
/* demo.Planted.throughC(), which calls a Runnable from two C frames down. */
#include <jni.h>

static volatile int calls;

static __attribute__((noinline)) void call_back(JNIEnv *env, jobject task)
{
	jclass class = (*env)->GetObjectClass(env, task);

	(*env)->CallVoidMethod(env, task, (*env)->GetMethodID(env, class, "run", "()V"));
	calls++;
}

JNIEXPORT void JNICALL Java_demo_Planted_throughC(JNIEnv *env, jclass class, jobject task)
{
	(void)class;
	call_back(env, task);
	calls++;
}
