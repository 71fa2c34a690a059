//! Puts each query in its row or its column, moving others aside where that makes room.

use crate::plan::{Grid, Route};

struct Query {
    /// The logical place: `3 × contact + j`.
    place: usize,
    section: usize,
    /// The route in use, then the other one.
    routes: [Route; 2],
}

pub struct Assignment {
    grid: Grid,
    bins: Vec<Vec<Query>>,
    /// For a bin that the search has reached: the bin and slot of the query that would move there.
    reached_by: Vec<Option<(usize, usize)>>,
}

impl Assignment {
    pub fn new(grid: Grid) -> Self {
        let bins = (0..grid.bins()).map(|_| Vec::new()).collect();
        Self { grid, bins, reached_by: vec![None; grid.bins()] }
    }

    /// Places all three queries of a contact, or none if no assignment has room for them.
    pub fn add(&mut self, contact: usize, positions: [u64; 3]) -> bool {
        let placed = (0..3).all(|j| self.add_query(3 * contact + j, positions[j]));
        if !placed {
            for route in positions.into_iter().flat_map(|position| self.grid.routes(position)) {
                self.bins[route.bin].retain(|query| query.place / 3 != contact);
            }
        }
        placed
    }

    fn add_query(&mut self, place: usize, position: u64) -> bool {
        let mut choices = self.grid.routes(position);
        let row = choices.next().expect("every position has a row");
        let mut routes = [row, choices.next().unwrap_or(row)];
        routes.sort_by_key(|route| self.bins[route.bin].len());
        let Some(bin) = self.make_room(routes.map(|route| route.bin)) else {
            return false;
        };
        if bin != routes[0].bin {
            routes.reverse();
        }
        self.bins[bin].push(Query { place, section: self.grid.section_of(position), routes });
        true
    }

    fn has_room(&self, bin: usize) -> bool {
        self.bins[bin].len() < self.grid.plan.slots as usize
    }

    /// Frees a slot in one of `starts` by the shortest augmenting path, and says in which.
    fn make_room(&mut self, starts: [usize; 2]) -> Option<usize> {
        if self.has_room(starts[0]) {
            return Some(starts[0]);
        }
        let mut reached = starts.to_vec();
        let mut searched = 0;
        while searched < reached.len() && !self.has_room(reached[searched]) {
            let bin = reached[searched];
            for (slot, query) in self.bins[bin].iter().enumerate() {
                let other = query.routes[1].bin;
                if !starts.contains(&other) && self.reached_by[other].is_none() {
                    self.reached_by[other] = Some((bin, slot));
                    reached.push(other);
                }
            }
            searched += 1;
        }
        let freed = reached.get(searched).map(|&bin| self.shift_into(bin));
        reached.iter().for_each(|bin| self.reached_by[*bin] = None);
        freed
    }

    fn shift_into(&mut self, mut bin: usize) -> usize {
        while let Some((from, slot)) = self.reached_by[bin] {
            let mut query = self.bins[from].swap_remove(slot);
            query.routes.reverse();
            self.bins[bin].push(query);
            bin = from;
        }
        bin
    }

    /// Each key's index, with 0 for the free slots, and the answer that each logical place maps to.
    pub fn finish(self) -> (Vec<u64>, Vec<u32>) {
        let block = usize::from(self.grid.plan.block);
        let mut indexes = vec![0; self.grid.keys()];
        let mut images = vec![0; self.bins.iter().map(Vec::len).sum()];
        let mut is_spare = vec![true; self.grid.answers()];
        for (bin, queries) in self.bins.iter().enumerate() {
            for (key, query) in self.grid.keys_of(bin..bin + 1).zip(queries) {
                let answer = key * block + query.section;
                indexes[key] = query.routes[0].index;
                images[query.place] = answer as u32;
                is_spare[answer] = false;
            }
        }
        images.extend((0..).zip(is_spare).filter_map(|(answer, is_spare)| is_spare.then_some(answer)));
        (indexes, images)
    }
}
