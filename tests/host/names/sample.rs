// SPDX-License-Identifier: GPL-2.0
mod shop {
    #[inline(always)]
    fn price(word: &str) -> usize {
        word.bytes().map(|byte| byte as usize * 7).sum()
    }

    #[inline(never)]
    pub fn total(words: &[String]) -> usize {
        words.iter().map(|word| price(word)).sum()
    }
}

fn main() {
    println!("{}", shop::total(&std::env::args().collect::<Vec<_>>()));
}
