// SPDX-License-Identifier: GPL-2.0
// Calls a function ten times, and catches its panic in five of them.
use std::panic;

#[no_mangle]
#[inline(never)]
pub fn may_panic(n: usize) -> usize {
    if n % 2 == 1 {
        panic!("odd");
    }
    n + std::env::args().count()
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let caught = (0..10)
        .filter(|&n| panic::catch_unwind(|| may_panic(n)).is_err())
        .count();
    assert_eq!(caught, 5);
}
