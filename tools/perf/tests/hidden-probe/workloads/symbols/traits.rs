// SPDX-License-Identifier: GPL-2.0
//! Default methods, instances and folded functions. main() determines the call counts.

fn keep<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

trait Priced {
    fn price(&self) -> u64;

    #[inline(never)]
    fn tax(&self) -> u64 {
        self.price() / 5
    }
}

struct Book;
struct Pen;
struct Bread;

impl Priced for Book {
    fn price(&self) -> u64 {
        keep(10) + 1
    }
}

impl Priced for Pen {
    fn price(&self) -> u64 {
        keep(2) * 3
    }
}

impl Priced for Bread {
    fn price(&self) -> u64 {
        keep(1)
    }

    #[inline(never)]
    fn tax(&self) -> u64 {
        self.price()
    }
}

#[inline(never)]
fn widen<T: Copy + Into<u64>>(value: T) -> u64 {
    keep(value).into() + 9
}

#[no_mangle]
#[inline(never)]
pub fn deposit(amount: u64) -> u64 {
    keep(amount) * 7
}

#[no_mangle]
#[inline(never)]
pub fn withdraw(amount: u64) -> u64 {
    keep(amount) * 7
}

fn main() {
    for i in 0..keep(10u8) {
        keep(Book.tax() + Pen.tax() + Bread.tax());
        keep(widen(i) + widen(i as u32));
        keep(deposit(i as u64) + withdraw(1));
    }
}
