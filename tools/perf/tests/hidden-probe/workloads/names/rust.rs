// SPDX-License-Identifier: GPL-2.0
//! Rust names. main() determines the call counts.

mod till {
    pub fn keep<T: Copy>(value: T) -> T {
        unsafe { std::ptr::read_volatile(&value) }
    }

    pub struct Cart(pub u64);

    pub trait Priced {
        fn price(&self) -> u64;
    }

    impl Cart {
        #[inline(never)]
        pub fn add(&mut self, amount: u64) {
            self.0 += keep(amount);
        }
    }

    impl Priced for Cart {
        #[inline(never)]
        fn price(&self) -> u64 {
            keep(self.0) * 3
        }
    }

    #[inline(never)]
    pub fn ring(amount: u64) -> u64 {
        keep(amount) + 1
    }

    #[inline(never)]
    pub fn generic<T: Copy>(value: T) -> T {
        keep(value)
    }
}

use till::Priced;

fn main() {
    let mut cart = till::Cart(0);

    for i in 0..till::keep(10u64) {
        cart.add(till::ring(i));
        till::keep(cart.price());
        till::generic(i);
        till::generic(i as u8);
    }
}
