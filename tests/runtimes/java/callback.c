// SPDX-License-Identifier: GPL-2.0
/* demo.Planted.throughC(), which calls a Runnable from two C frames down; and its like. */
#include <jni.h>
#include <string.h>
#include <sys/mman.h>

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

/* Calls its third argument, and keeps no frame pointer. */
#ifdef __aarch64__
/* str x30, [sp, #-16]!; blr x2; ldr x30, [sp], #16; ret */
static const unsigned int frameless[] = { 0xf81f0ffe, 0xd63f0040, 0xf84107fe, 0xd65f03c0 };
#else
/* push %rax; call *%rdx; pop %rcx; ret */
static const unsigned char frameless[] = { 0x50, 0xff, 0xd2, 0x59, 0xc3 };
#endif

/* The same by way of generated code that is not the JVM's, as a library like libffi makes. */
JNIEXPORT void JNICALL Java_demo_Planted_throughGenerated(JNIEnv *env, jclass class, jobject task)
{
	char *code = mmap(NULL, sizeof(frameless), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)class;
	memcpy(code, frameless, sizeof(frameless));
	__builtin___clear_cache(code, code + sizeof(frameless));
	((void (*)(JNIEnv *, jobject, typeof(call_back) *))code)(env, task, call_back);
	calls++;
}
