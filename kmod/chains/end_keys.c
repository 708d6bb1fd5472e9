// SPDX-License-Identifier: GPL-2.0
/* Names ends so that the key worked out on one side equals the key read off the other. */
#include <linux/fs.h>
#include <linux/jhash.h>
#include <linux/pipe_fs_i.h>
#include <linux/tcp.h>
#include <net/af_unix.h>
#include <net/ipv6.h>

#include "chains/ends.h"

static struct wts_end_key key_of(const void *pointer, u64 detail)
{
	return (struct wts_end_key){ (unsigned long)pointer, detail };
}

static bool is_tcp(const struct sock *sk)
{
	return (sk->sk_family == AF_INET || sk->sk_family == AF_INET6) &&
	       sk->sk_type == SOCK_STREAM && sk->sk_protocol == IPPROTO_TCP;
}

/* An IPv4 address, or a digest of an IPv6 one. Sets *is_local if the connection stays in here. */
static void tcp_addresses(const struct sock *sk, u32 *own, u32 *other, bool *is_local)
{
	*own = (__force u32)sk->sk_rcv_saddr;
	*other = (__force u32)sk->sk_daddr;
	*is_local = ipv4_is_loopback(sk->sk_daddr) || ipv4_is_loopback(sk->sk_rcv_saddr);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6 && !ipv6_addr_v4mapped(&sk->sk_v6_daddr)) {
		*own = jhash(&sk->sk_v6_rcv_saddr, sizeof(struct in6_addr), 0);
		*other = jhash(&sk->sk_v6_daddr, sizeof(struct in6_addr), 0);
		*is_local = ipv6_addr_loopback(&sk->sk_v6_daddr);
	}
#endif
	*is_local |= *own == *other;
}

static struct wts_end_key tcp_listener(const struct sock *sk, u16 port)
{
	/* The top bits of all kernel addresses are alike. */
	return (struct wts_end_key){ (unsigned long)sock_net(sk) ^ (u64)port << 48,
				     WTS_TCP_LISTENER };
}

/* Local addresses mean another connection in each network namespace; others can span two. */
static struct wts_end_key tcp_connection(const struct sock *sk, bool of_peer, bool *is_local)
{
	u32 own, other, own_port = sk->sk_num, other_port = ntohs(sk->sk_dport);

	tcp_addresses(sk, &own, &other, is_local);
	if (of_peer) {
		swap(own, other);
		swap(own_port, other_port);
	}
	return (struct wts_end_key){ (u64)own << 32 | other,
				     (u64)(*is_local ? sock_net(sk)->ns.inum : 0) << 32 |
					     own_port << 16 | other_port };
}

/* A listener is an end only while connections wait to be accepted. */
static struct wts_end_key end_of_socket(struct sock *sk)
{
	bool listens = READ_ONCE(sk->sk_state) == TCP_LISTEN, is_local;

	if (sk->sk_family == AF_UNIX && !listens)
		return key_of(sk, WTS_UNIX_SOCKET);
	if (sk->sk_family == AF_UNIX && !skb_queue_empty_lockless(&sk->sk_receive_queue))
		return key_of(READ_ONCE(unix_sk(sk)->addr), WTS_UNIX_LISTENER);
	if (is_tcp(sk) && listens && READ_ONCE(sk->sk_ack_backlog))
		return tcp_listener(sk, sk->sk_num);
	if (is_tcp(sk) && !listens && sk->sk_dport && sk->sk_num)
		return tcp_connection(sk, false, &is_local);
	return key_of(NULL, 0);
}

static bool is_pipe(struct file *file)
{
	return S_ISFIFO(file_inode(file)->i_mode) && !(file->f_mode & FMODE_PATH);
}

/* A FIFO that is open both ways counts as a writer: servers do that to see no end of file. */
struct wts_end_key wts_end_of(struct file *file)
{
	struct socket *socket = wts_socket_of(file);

	if (socket)
		return socket->sk ? end_of_socket(socket->sk) : key_of(NULL, 0);
	if (is_pipe(file))
		return key_of(file_inode(file),
			      file->f_mode & FMODE_WRITE ? WTS_PIPE_WRITER : WTS_PIPE_READER);
	return key_of(file, WTS_OPEN_FILE);
}

static int find_unix_peer(struct wts_peer *peer, struct sock *sk)
{
	struct unix_sock *self = unix_sk(sk);

	/* The lock keeps the socket's own reference to its peer. */
	if (!spin_trylock(&self->lock))
		return -EBUSY;
	if (self->peer && READ_ONCE(self->peer->sk_socket))
		peer->end = key_of(self->peer, WTS_UNIX_SOCKET);
	else if (self->peer && READ_ONCE(unix_sk(self->peer)->addr))
		/* A new connection shares its listener's address. */
		peer->listener = key_of(READ_ONCE(unix_sk(self->peer)->addr), WTS_UNIX_LISTENER);
	spin_unlock(&self->lock);
	return 0;
}

int wts_peer_of(struct wts_peer *peer, struct wts_answer *answer, struct file *file,
		const struct wts_wait *wait, u64 switches)
{
	struct socket *socket = wts_socket_of(file);
	struct sock *sk = socket ? socket->sk : NULL;
	bool is_local;

	if (is_pipe(file)) {
		const struct pipe_inode_info *pipe = file->private_data;

		answer->kind = WTS_LINK_PIPE;
		answer->progress = 1ULL + data_race(pipe->head) + data_race(pipe->tail);
		peer->end =
			key_of(file_inode(file), wait->writes ? WTS_PIPE_READER : WTS_PIPE_WRITER);
	} else if (sk && sk->sk_family == AF_UNIX) {
		answer->kind = WTS_LINK_UNIX;
		/* There is no counter, but nothing else ends a wait that has no time limit. */
		if (!wait->timed && READ_ONCE(sk->sk_rcvtimeo) == MAX_SCHEDULE_TIMEOUT &&
		    READ_ONCE(sk->sk_sndtimeo) == MAX_SCHEDULE_TIMEOUT)
			answer->progress = 1 + switches;
		return find_unix_peer(peer, sk);
	} else if (sk && is_tcp(sk) && sk->sk_dport) {
		answer->kind = WTS_LINK_TCP;
		answer->progress = 1ULL + READ_ONCE(tcp_sk(sk)->rcv_nxt);
		peer->end = tcp_connection(sk, true, &is_local);
		if (is_local)
			peer->listener = tcp_listener(sk, ntohs(sk->sk_dport));
	}
	return 0;
}

struct wts_end_key wts_end_of_children(struct task_struct *parent, bool vfork)
{
	return vfork ? key_of(parent, WTS_VFORK_CHILD) : key_of(parent->signal, WTS_CHILD);
}
