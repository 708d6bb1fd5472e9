// SPDX-License-Identifier: GPL-2.0
#include "sample/wait_object.h"

#include <linux/fdtable.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <net/af_unix.h>
#include <net/inet_sock.h>

#include "arch.h"
#include "base/pace.h"
#include "sample/umem.h"
#include "threads/threads.h"

static bool copy_unix_name(struct wts_object *object, struct sock *sk)
{
	/* Pairs with bind(), after which it never changes. */
	struct unix_address *address = smp_load_acquire(&unix_sk(sk)->addr);
	int size = address ? address->len - (int)offsetof(struct sockaddr_un, sun_path) : 0;

	if (size <= 0)
		return false;
	size = min(size, UNIX_PATH_MAX);
	memcpy(object->text, address->name->sun_path, size);
	object->text[size] = '\0';
	if (!object->text[0])
		object->text[0] = '@'; /* an abstract name */
	return true;
}

static void describe_unix(struct wts_object *object, struct sock *sk)
{
	struct unix_sock *self = unix_sk(sk);

	/* The lock keeps the socket's own reference to its peer. */
	if (copy_unix_name(object, sk) || !spin_trylock(&self->lock))
		return;
	if (self->peer)
		copy_unix_name(object, self->peer);
	spin_unlock(&self->lock);
}

static void describe_socket(struct wts_object *object, struct socket *socket)
{
	struct sock *sk = socket->sk;

	object->kind = WTS_OBJECT_SOCKET;
	if (!sk)
		return;
	object->family = READ_ONCE(sk->sk_family);
	object->type = sk->sk_type;
	object->protocol = sk->sk_protocol;
	if (object->family == AF_UNIX)
		describe_unix(object, sk);
	if (object->family != AF_INET && object->family != AF_INET6)
		return;
	object->local_port = sk->sk_num;
	object->remote_port = ntohs(sk->sk_dport);
	memcpy(object->local, &sk->sk_rcv_saddr, 4);
	memcpy(object->remote, &sk->sk_daddr, 4);
#if IS_ENABLED(CONFIG_IPV6)
	if (object->family == AF_INET6) {
		memcpy(object->local, &sk->sk_v6_rcv_saddr, 16);
		memcpy(object->remote, &sk->sk_v6_daddr, 16);
	}
#endif
}

static void describe_file(struct wts_object *object, struct file *file,
			  const struct wts_tracked_thread *thread, struct wts_spaces *spaces)
{
	struct socket *socket = wts_socket_of(file);
	const char *path;
	size_t length;

	object->id = file_inode(file)->i_ino;
	if (socket) {
		describe_socket(object, socket);
		return;
	}
	path = wts_space_path(spaces, thread->space, &file->f_path);
	if (S_ISFIFO(file_inode(file)->i_mode))
		object->kind = WTS_OBJECT_PIPE;
	else if (path[0])
		object->kind = path[0] == '/' ? WTS_OBJECT_FILE : WTS_OBJECT_ANONYMOUS;
	if (object->kind == WTS_OBJECT_PIPE && path[0] != '/')
		return;
	/* The end of a path says the most. */
	length = strlen(path);
	if (length >= WTS_OBJECT_TEXT_SIZE) {
		snprintf(object->text, WTS_OBJECT_TEXT_SIZE, "...%s",
			 path + length - (WTS_OBJECT_TEXT_SIZE - 4));
		return;
	}
	memcpy(object->text, path, length + 1);
}

/*
 * Another thread may have closed the descriptor and reused its number. The blocked call keeps the
 * file, or its socket, on its stack so as to put it at the end: the table's file must be found
 * there.
 */
static bool is_in_use(struct task_struct *task, struct files_struct *files, struct file *file)
{
	struct socket *socket = wts_socket_of(file);

	lockdep_assert_held(&files->file_lock);
	return atomic_read(&files->count) == 1 || wts_arch_stack_holds(task, file) ||
	       (socket && wts_arch_stack_holds(task, socket));
}

static int describe_open_file(struct wts_object *object, unsigned int fd,
			      struct files_struct *files, const struct wts_tracked_thread *thread,
			      struct wts_spaces *spaces)
{
	struct file *file = NULL;
	struct fdtable *table;

	if (!spin_trylock(&files->file_lock))
		return -EBUSY;
	table = files_fdtable(files);
	/* Pairs with fd_install(), which takes no lock. */
	if (fd < table->max_fds)
		file = rcu_dereference_raw(table->fd[array_index_nospec(fd, table->max_fds)]);
	if (file && is_in_use(thread->task, files, file))
		describe_file(object, file, thread, spaces);
	spin_unlock(&files->file_lock);
	return 0;
}

static int describe_descriptor(struct wts_object *object, unsigned int fd,
			       const struct wts_tracked_thread *thread, struct wts_spaces *spaces)
{
	struct task_struct *task = thread->task;
	int error = -EBUSY;

	if (!wts_task_pin(task))
		return error;
	if (task->files)
		error = describe_open_file(object, fd, task->files, thread, spaces);
	wts_task_unpin(task);
	object->fd = fd;
	return error;
}

/* As the caller gave it, so perhaps relative. */
static void describe_path(struct wts_object *object, unsigned long address)
{
	size_t readable = PAGE_SIZE - offset_in_page(address);

	if (!wts_umem_read(object->text, address, WTS_OBJECT_TEXT_SIZE - 1, NULL, NULL) &&
	    strnlen(object->text, WTS_OBJECT_TEXT_SIZE - 1) >= readable)
		return;
	object->text[WTS_OBJECT_TEXT_SIZE - 1] = '\0';
	if (object->text[0])
		object->kind = WTS_OBJECT_FILE;
}

int wts_wait_object_find(struct wts_wait_object *found, const struct wts_snapshot *snapshot,
			 const struct wts_tracked_thread *thread, struct wts_spaces *spaces)
{
	const unsigned long *arguments = snapshot->arguments;
	struct wts_object *object = (void *)found->words;
	struct pollfd polled = {};
	int error = 0;

	wts_assert_worker();
	*object = (struct wts_object){ .fd = -1 };
	object->text[0] = '\0';
	switch (wts_arch_call_kind(snapshot)) {
	case WTS_CALL_FD:
		error = describe_descriptor(object, arguments[0], thread, spaces);
		break;
	case WTS_CALL_POLL:
		if ((u32)arguments[1] == 1 &&
		    wts_umem_read(&polled, arguments[0], sizeof(polled), NULL, NULL))
			error = describe_descriptor(object, polled.fd, thread, spaces);
		break;
	case WTS_CALL_FUTEX:
		object->kind = WTS_OBJECT_FUTEX;
		object->id = arguments[0];
		break;
	case WTS_CALL_PATH:
		describe_path(object, arguments[0]);
		break;
	case WTS_CALL_PATH_AT:
		describe_path(object, arguments[1]);
		break;
	case WTS_CALL_OTHER:
		break;
	}
	if (error || !object->kind)
		return error;
	return sizeof(*object) + strlen(object->text) + 1;
}
