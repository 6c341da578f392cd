//! A queue that is one slice, and needs no allocation while it is short.

use std::ops::{Deref, DerefMut};

use smallvec::{Array, SmallVec};

/// `A` is an array of as many items as it holds in place.
pub(crate) struct ShortQueue<A: Array> {
    items: SmallVec<A>,
    /// How many at the front have left. They are removed when that pays for moving the others.
    gone: usize,
}

impl<A: Array> Default for ShortQueue<A> {
    fn default() -> Self {
        Self { items: SmallVec::new(), gone: 0 }
    }
}

impl<A: Array> ShortQueue<A> {
    /// Puts `item` before the last `later` ones.
    #[inline]
    pub fn add(&mut self, item: A::Item, later: usize) {
        match later {
            0 => self.items.push(item),
            _ => self.items.insert(self.items.len() - later, item),
        }
    }

    #[inline]
    pub fn drop_first(&mut self, count: usize) {
        self.gone += count;
        if count > 0 && self.gone * 4 >= self.items.len() {
            self.items.drain(..std::mem::take(&mut self.gone));
        }
    }
}

impl<A: Array> Deref for ShortQueue<A> {
    type Target = [A::Item];

    #[inline]
    fn deref(&self) -> &[A::Item] {
        &self.items[self.gone..]
    }
}

impl<A: Array> DerefMut for ShortQueue<A> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [A::Item] {
        &mut self.items[self.gone..]
    }
}
