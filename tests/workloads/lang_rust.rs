// SPDX-License-Identifier: GPL-2.0
//! Blocks under a trait method of an array type, whose name has a semicolon in it.
use std::{thread, time::Duration};

trait Drain {
    fn drain(&self);
}

impl Drain for [u8; 4] {
    #[inline(never)]
    fn drain(&self) {
        println!("ready");
        thread::sleep(Duration::from_secs(1 << 24));
        println!("{:?}", self);
    }
}

mod shop {
    use super::Drain;

    #[inline(never)]
    pub fn serve() {
        [1u8, 2, 3, 4].drain();
        println!("served");
    }
}

fn main() {
    let worker = thread::Builder::new().name("worker".into());
    worker.spawn(shop::serve).unwrap().join().unwrap();
}
