//! Which process runs which task. Without a cluster there is one process, and it runs them all.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Seat {
    pub process: usize,
    pub processes: usize,
}

impl Seat {
    pub const ALONE: Self = Self { process: 0, processes: 1 };

    pub fn leads(self) -> bool {
        self.process == 0
    }

    /// The process of one task of a stage that is spread.
    pub fn host(self, task: usize, tasks: usize) -> usize {
        task * self.processes / tasks
    }

    /// The tasks that `process` runs. A stage that is not spread runs in process 0.
    pub fn tasks_of(self, process: usize, tasks: usize, is_spread: bool) -> Range<usize> {
        let first = |process: usize| match is_spread {
            true => (process * tasks).div_ceil(self.processes),
            false => process.min(1) * tasks,
        };
        first(process)..first(process + 1)
    }

    /// The process that reads one partition of a spout whose stage is spread. It is one that has tasks.
    pub fn reader(self, partition: usize, tasks: usize) -> usize {
        if tasks >= self.processes { partition % self.processes } else { self.host(partition % tasks, tasks) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_runs_where_its_host_says_and_nowhere_else() {
        for (processes, tasks) in (1..9).flat_map(|processes| (1..20).map(move |tasks| (processes, tasks))) {
            let seat = Seat { process: 0, processes };
            let runs = (0..processes)
                .flat_map(|process| seat.tasks_of(process, tasks, true).map(move |task| (task, process)));
            assert!(runs.eq((0..tasks).map(|task| (task, seat.host(task, tasks)))));
            assert!(
                (0..9).all(|partition| !seat.tasks_of(seat.reader(partition, tasks), tasks, true).is_empty())
            );
        }
    }
}
