//! States of memory. A load is a function of its address and of the last write that may reach that, so loads which
//! agree in both are one class, and a load of what was just stored is that value.

use egg::Id;
use smallvec::SmallVec;

use super::facts::EGraph;
use crate::scalar::{Aliasing, Statement};
use crate::select::prelude::*;

/// A load looks back past so many stores to other places, and at so many loads like itself.
const MOST_STEPS: usize = 16;

type Loads = SmallVec<[(Position, Value); 1]>;

pub struct Memory<'a> {
    function: &'a Function,
    positions: &'a Positions,
    aliasing: Aliasing<'a>,
    /// Volatile and atomic loads, which happen whatever is known.
    pinned: Set<Value>,
    /// By state, address and type: the loads so far, with their sites.
    loads: Map<(Position, Id, Ty), Loads>,
}

impl<'a> Memory<'a> {
    pub fn new(function: &'a Function, positions: &'a Positions) -> Self {
        let statements = function.blocks.iter().flat_map(|block| &block.body);
        let pinned =
            statements.filter_map(|own| if let Statement::Pin { value, .. } = own { Some(*value) } else { None });
        Self { function, positions, aliasing: Aliasing::new(function), pinned: pinned.collect(), loads: Map::default() }
    }

    /// An earlier value that a load must yield. It dominates the load, which therefore never passes its guard.
    pub fn known(&mut self, load: Value, site: Position, graph: &EGraph, classes: &[Option<Id>]) -> Option<Value> {
        let (function, positions) = (self.function, self.positions);
        let class = |value: Value| classes[value].map(|id| graph.find(id));
        let (address, ty) = (function.values[load].args[0], function.ty(load));
        if self.pinned.contains(&load) {
            return None;
        }
        let mut state = positions.memory_state(site);
        for _ in 0..MOST_STEPS {
            let Some([place, stored]) = self.store_before(state) else { break };
            if class(place) == class(address) && function.ty(stored) == ty {
                return Some(stored);
            }
            if self.aliasing.may_overlap((place, function.ty(stored)), (address, ty)) {
                break;
            }
            state = positions.memory_state(Position(state.0 - 1));
        }
        let earlier = self.loads.entry((state, class(address)?, ty)).or_default();
        let found = earlier.iter().rev().take(MOST_STEPS).find(|other| positions.dominates(other.0, site)).copied();
        earlier.extend(found.is_none().then_some((site, load)));
        found.map(|other| other.1)
    }

    /// The address and the value of the plain store that has brought a state about.
    fn store_before(&self, state: Position) -> Option<[Value; 2]> {
        let block = self.positions.block(state);
        let index = state.0.checked_sub(self.positions.start(block).0 + 1)?;
        let Statement::Effect(effect) = &self.function.blocks[block].body[index as usize] else { return None };
        let store = effect.action.filter(|action| self.function.plain_stores.contains_key(action))?;
        self.function.values[store].args[..].try_into().ok()
    }
}
