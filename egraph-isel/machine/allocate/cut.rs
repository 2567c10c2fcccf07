//! Minimum cuts, by Dinic's method.

/// Node 0 is the source, and node 1 the sink.
pub struct Network {
    first: Vec<u32>,
    arcs: Vec<Arc>,
}

pub const SOURCE: usize = 0;
pub const SINK: usize = 1;
const END: u32 = u32::MAX;
const SCALE: f32 = 4096.0;

/// Arcs come in pairs, each the reverse of the other.
pub struct Arc {
    to: u32,
    next: u32,
    room: u64,
}

impl Network {
    pub fn new() -> Self {
        Self { first: vec![END; 2], arcs: Vec::new() }
    }

    pub fn add_node(&mut self) -> usize {
        self.first.push(END);
        self.first.len() - 1
    }

    /// `cost` is paid if `from` ends up on the source's side and `to` does not.
    pub fn charge(&mut self, from: usize, to: usize, cost: f32) {
        if cost > 0.0 && from != SINK && to != SOURCE && from != to {
            for (from, to, room) in [(from, to, (cost.min(1e12) * SCALE).ceil() as u64), (to, from, 0)] {
                let next = std::mem::replace(&mut self.first[from], self.arcs.len() as u32);
                self.arcs.push(Arc { to: to as u32, next, room });
            }
        }
    }

    /// The cost of the cheapest cut, and the smallest source side that achieves it.
    pub fn solve(mut self) -> (f32, Vec<bool>) {
        let mut flow = 0.0;
        loop {
            let levels = self.levels();
            if levels[SINK] == END {
                return (flow / SCALE, levels.into_iter().map(|level| level != END).collect());
            }
            flow += self.saturate(&levels);
        }
    }

    fn levels(&self) -> Vec<u32> {
        let mut levels = vec![END; self.first.len()];
        let mut queue = std::collections::VecDeque::from([SOURCE]);
        levels[SOURCE] = 0;
        while let Some(node) = queue.pop_front().filter(|&node| node != SINK) {
            let mut next = self.first[node];
            while let Some(arc) = self.arcs.get(next as usize) {
                if arc.room > 0 && levels[arc.to as usize] == END {
                    levels[arc.to as usize] = levels[node] + 1;
                    queue.push_back(arc.to as usize);
                }
                next = arc.next;
            }
        }
        levels
    }

    /// Pushes flow along shortest paths until none is left.
    fn saturate(&mut self, levels: &[u32]) -> f32 {
        let (mut current, mut path, mut total) = (self.first.clone(), Vec::<usize>::new(), 0.0);
        loop {
            let node = path.last().map_or(SOURCE, |&arc| self.arcs[arc].to as usize);
            if node == SINK {
                let amount = path.iter().map(|&arc| self.arcs[arc].room).min().unwrap_or(0);
                for &arc in &path {
                    self.arcs[arc].room -= amount;
                    self.arcs[arc ^ 1].room += amount;
                }
                total += amount as f32;
                path.truncate(path.iter().position(|&arc| self.arcs[arc].room == 0).unwrap_or(0));
            } else if let Some(arc) = self.arcs.get(current[node] as usize) {
                if arc.room > 0 && levels[arc.to as usize] == levels[node] + 1 {
                    path.push(current[node] as usize);
                } else {
                    current[node] = arc.next;
                }
            } else if let Some(dead_end) = path.pop() {
                current[self.arcs[dead_end ^ 1].to as usize] = self.arcs[dead_end].next;
            } else {
                return total;
            }
        }
    }
}
