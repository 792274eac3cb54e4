// SPDX-License-Identifier: GPL-2.0
//! An inlined closure, async body and fallible function. They run 10, 20 and 30 times.
use std::future::Future;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

struct IdleWaker;

impl Wake for IdleWaker {
    fn wake(self: Arc<Self>) {}
}

/// Debian 12's rustc lacks std::hint::black_box().
fn hide_value<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn consume(value: u32) {
    hide_value(value);
}

#[inline(never)]
fn call_closure(count: u32) {
    let closure = |value| consume(value + 1);
    for index in 0..count {
        closure(index);
    }
}

async fn run_job(value: u32) {
    consume(value);
}

#[inline(never)]
fn poll_jobs(count: u32, context: &mut Context) {
    for index in 0..count {
        let mut job = run_job(index);
        let _ = unsafe { std::pin::Pin::new_unchecked(&mut job) }.poll(context);
    }
}

#[inline(always)]
fn discard_error(operation: &dyn Fn() -> Result<(), Box<dyn std::error::Error>>) {
    let _ = operation();
}

#[inline(never)]
fn call_fallible(count: u32, operation: &dyn Fn() -> Result<(), Box<dyn std::error::Error>>) {
    for _ in 0..count {
        discard_error(operation);
    }
}

fn main() {
    let waker = Waker::from(Arc::new(IdleWaker));
    call_closure(hide_value(10));
    poll_jobs(hide_value(20), &mut Context::from_waker(&waker));
    call_fallible(hide_value(30), hide_value(&|| Ok(())));
}
