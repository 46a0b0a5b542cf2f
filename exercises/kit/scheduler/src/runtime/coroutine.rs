//! Each thread of a run is a coroutine, and all of them share one real thread.

use std::cell::{Cell, RefCell};
use std::ptr;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

const STACK_BYTES: usize = 512 * 1024;

thread_local! {
    static RUNNING: Cell<*const Yielder<(), ()>> = const { Cell::new(ptr::null()) };
    /// Mapping a stack costs more than a whole small run.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Dropping one abandons it where it stands: an answer's destructors may never return.
pub struct Task(Option<Coroutine<(), (), ()>>);

impl Task {
    pub fn new(body: impl FnOnce() + 'static) -> Self {
        let stack = SPARE_STACKS.with_borrow_mut(Vec::pop);
        let stack = stack.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("map a stack"));
        Self(Some(Coroutine::with_stack(stack, |yielder, ()| {
            RUNNING.set(yielder);
            body();
        })))
    }

    /// Runs it until it suspends itself or ends.
    pub fn resume(&mut self) {
        self.0.as_mut().expect("taken only by drop").resume(());
        RUNNING.set(ptr::null());
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        let mut coroutine = self.0.take().expect("taken only here");
        // SAFETY: only the threads of the same run can refer to what is on this stack. Either this
        // one has ended, or the run is over and none of them is resumed again.
        unsafe { coroutine.force_reset() };
        SPARE_STACKS.with_borrow_mut(|stacks| stacks.push(coroutine.into_stack()));
    }
}

/// Returns from the [`Task::resume`] that is running the caller.
pub fn suspend() {
    let yielder = RUNNING.get();
    // SAFETY: the pointer is null unless a task is running, and then it is into that task's stack.
    unsafe { yielder.as_ref() }.expect("called from a task").suspend(());
    RUNNING.set(yielder);
}
