// SPDX-License-Identifier: GPL-2.0
#include "sample/wait_object.h"

#include <linux/poll.h>
#include <net/af_unix.h>
#include <net/inet_sock.h>

#include "arch.h"
#include "base/pace.h"
#include "sample/open_files.h"
#include "sample/umem.h"
#include "threads/threads.h"

#define MAX_EPOLL_FDS 256 /* in the process, which are searched for an epoll set's members */
#define MAX_EPOLL_SETS 8 /* that one file is in */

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
	if (object->kind == WTS_OBJECT_PIPE)
		object->type = file->f_mode & FMODE_WRITE ? WTS_PIPE_WRITING_END : 0;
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

/* The objects found so far. The last one begun is at size. */
struct search {
	struct wts_wait_object *found;
	size_t size;
	const struct wts_tracked_thread *thread;
	struct wts_spaces *spaces;
	bool several;
};

static struct wts_object *begin_object(struct search *search)
{
	struct wts_object *object = (void *)search->found->words + ALIGN(search->size, 8);

	memset((void *)search->found->words + search->size, 0, -search->size % 8);
	*object = (struct wts_object){ .fd = -1 };
	object->text[0] = '\0';
	return object;
}

static void end_object(struct search *search, const struct wts_object *object)
{
	if (object->kind)
		search->size = ALIGN(search->size, 8) + sizeof(*object) + strlen(object->text) + 1;
}

static void add_file(struct search *search, struct file *file, unsigned int fd)
{
	struct wts_object *object = begin_object(search);

	object->fd = fd;
	if (file)
		describe_file(object, file, search->thread, search->spaces);
	end_object(search, object);
}

/*
 * An epoll set's own index is private, and behind a mutex. But each file lists its entries in sets,
 * and in an entry the set's address comes just before that link.
 */
static bool is_in_set(struct file *file, const struct file *set)
{
	unsigned long link, steps = 0;
	bool found = false;

	if (!wts_file_is_polled(file) || !spin_trylock(&file->f_lock))
		return false;
	wts_for_each_epoll_link(link, file)
	{
		found = wts_arch_read_word(link, -(long)sizeof(long)) ==
			(unsigned long)set->private_data;
		if (found || ++steps == MAX_EPOLL_SETS)
			break;
	}
	spin_unlock(&file->f_lock);
	return found;
}

static void add_members(struct search *search, struct task_struct *task, const struct file *set)
{
	unsigned int fd, i, count = 0, fds[WTS_MAX_POLLED], limit = wts_files_limit(task);

	if (limit > MAX_EPOLL_FDS)
		return;
	for (fd = 0; fd < limit; fd++) {
		struct file *file = wts_files_at(task, fd);

		if (!file || !is_in_set(file, set))
			continue;
		if (count == WTS_MAX_POLLED)
			return;
		fds[count++] = fd;
	}
	for (i = 0; i < count; i++)
		add_file(search, wts_files_at(task, fds[i]), fds[i]);
}

static int add_descriptors(struct search *search, const struct pollfd *polled, unsigned int count,
			   bool is_epoll)
{
	struct task_struct *task = search->thread->task;
	struct file *file = NULL;
	unsigned int i;

	if (!wts_files_trylock(task))
		return wts_files_refusal(task) == -EBUSY ? -EBUSY : 0;
	for (i = 0; i < count; i++) {
		file = wts_files_in_use(task, polled[i].fd);
		add_file(search, file, polled[i].fd);
	}
	if (file && is_epoll && search->several)
		add_members(search, task, file);
	wts_files_unlock(task);
	return 0;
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
			 const struct wts_tracked_thread *thread, struct wts_spaces *spaces,
			 bool several)
{
	struct search search = { found, 0, thread, spaces, several };
	enum wts_call_kind call = wts_arch_call_kind(snapshot);
	const unsigned long *arguments = snapshot->arguments;
	struct wts_object *object = begin_object(&search);
	struct pollfd polled[WTS_MAX_POLLED] = {};
	u32 count = arguments[1];

	wts_assert_worker();
	if (call >= WTS_CALL_FD) {
		polled->fd = arguments[0];
		return add_descriptors(&search, polled, 1, call == WTS_CALL_EPOLL) ?: search.size;
	}
	if (call == WTS_CALL_POLL) {
		if (!count || count > (several ? WTS_MAX_POLLED : 1) ||
		    !wts_umem_read(polled, arguments[0], count * sizeof(*polled), NULL, NULL))
			return 0;
		return add_descriptors(&search, polled, count, false) ?: search.size;
	}
	if (call == WTS_CALL_FUTEX) {
		object->kind = WTS_OBJECT_FUTEX;
		object->id = arguments[0];
	} else if (call == WTS_CALL_PATH || call == WTS_CALL_PATH_AT) {
		describe_path(object, arguments[call == WTS_CALL_PATH_AT]);
	}
	end_object(&search, object);
	return search.size;
}
