// SPDX-License-Identifier: GPL-2.0
/* Blocks under a template, an operator and a lambda, on a thread of the standard library's. */
#include <thread>

#include "workload.h"

namespace shop
{

template <typename Item> struct Queue {
	FRAME void pop(Item &)
	{
		ready();
		pause();
		NO_TAIL_CALL();
	}
};

struct Worker {
	FRAME void operator()(int item)
	{
		Queue<int>().pop(item);
		NO_TAIL_CALL();
	}
};

} // namespace shop

int main()
{
	std::thread([] {
		name_thread("worker");
		shop::Worker()(1);
		NO_TAIL_CALL();
	}).join();
}
