//! Hash maps and typed indices.
//!
//! Invariant: the iteration order of a [`Map`] or a [`Set`] never reaches the output.

pub type Map<K, V> = fxhash::FxHashMap<K, V>;
pub type Set<K> = fxhash::FxHashSet<K>;

/// Adds the item if it is new.
pub fn index_of<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().rposition(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// Declares a `u32` index that vectors and slices accept in brackets.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        #[allow(dead_code)]
        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        $crate::support::index_type!(@index $name, Vec<T>);
        $crate::support::index_type!(@index $name, [T]);
    };
    (@index $name:ident, $container:ty) => {
        impl<T> std::ops::Index<$name> for $container {
            type Output = T;

            fn index(&self, index: $name) -> &T {
                &self[index.0 as usize]
            }
        }

        impl<T> std::ops::IndexMut<$name> for $container {
            fn index_mut(&mut self, index: $name) -> &mut T {
                &mut self[index.0 as usize]
            }
        }
    };
}
pub(crate) use index_type;

/// Disjoint sets over `0..len`.
pub struct UnionFind(Vec<u32>);

impl UnionFind {
    pub fn new(len: usize) -> Self {
        Self((0..len as u32).collect())
    }

    pub fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] as usize != item {
            self.0[item] = self.0[self.0[item] as usize];
            item = self.0[item] as usize;
        }
        item
    }

    /// Joins two sets under the representative of `keep`.
    pub fn join(&mut self, keep: usize, other: usize) {
        let (keep, other) = (self.find(keep), self.find(other));
        self.0[other] = keep as u32;
    }
}
