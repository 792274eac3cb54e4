// SPDX-License-Identifier: GPL-2.0
// rust CALLS: call a Rust function.

#[no_mangle]
#[inline(never)]
pub fn successor(i: u64) -> u64 {
    // A volatile read keeps the calls from being folded into one.
    unsafe { std::ptr::read_volatile(&i) + 1 }
}

fn main() {
    let calls: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut made = 0;
    while made < calls {
        made = successor(made);
    }
    println!("made {} calls", made);
}
