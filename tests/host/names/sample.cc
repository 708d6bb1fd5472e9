// SPDX-License-Identifier: GPL-2.0
/* Templates, for deep inlining and long names. */
#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace shop
{
template <typename T> struct Till {
	__attribute__((noinline)) T median(std::vector<T> &prices)
	{
		std::sort(prices.begin(), prices.end(), [](T a, T b) { return a > b; });
		return prices[prices.size() / 2];
	}
};
} // namespace shop

int main(int argc, char **argv)
{
	std::map<std::string, int> seen;
	std::vector<int> prices;

	for (int i = 0; i < argc; i++)
		prices.push_back(seen[argv[i]]++);
	return shop::Till<int>().median(prices);
}
