//! The spout partitions as the schedule sees them: what each has to offer, and whether it may read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::control::Finish;
use super::keeper::{Keeper, Silence};
use super::rounds::Round;
use crate::spout::source::Manner;

/// A partition that is behind in time holds others up only while it has rows, or had some this recently.
const BACKLOG_GRACE: Duration = Duration::from_millis(100);
/// The same for one that is filled by a thread of its own, which a busy machine may keep waiting.
const LONGEST_GRACE: Duration = Duration::from_secs(1);

const MOST_HALVINGS: u32 = 6;

/// Delivers a block that has been read, once its round is cut.
pub(crate) type Offer<'a> = Box<dyn FnOnce(Round) + Send + 'a>;

pub(crate) enum Supply<'a> {
    /// An answer is on its way.
    Reading,
    /// It has had nothing since this moment.
    Idle(Instant),
    /// It is not asked, because it has to wait for another partition.
    Paused,
    Offered(Offer<'a>),
    /// It has ended, and no batch has said so yet.
    Ending(Finish),
    Ended(Finish),
}

/// What a reader is to do next.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Ack,
    Read,
    /// Until it is woken.
    Wait,
    /// Briefly: what it waits for may be a silence, of which nothing would tell it.
    Pause,
    Quit,
}

pub(crate) struct ReaderState<'a> {
    pub stage: usize,
    pub manner: Manner,
    /// The readers of lookup tables whose backlog has to be loaded before this one reads.
    pub tables: Vec<usize>,
    supply: Supply<'a>,
    /// Its blocks that a spout's stage has yet to finish, so that their times are not known.
    unparsed: usize,
    /// Its blocks whose batches are under way, or wait for the store.
    unstored: usize,
    unacked: usize,
    /// Whether it was last told to wait.
    waiting: bool,
    /// Its blocks since it was last idle. A live source with several in a row is working off a backlog.
    streak: usize,
    /// Whether a round has been parsed, or a reader has ended, since it was last told to pause, which may end its pause.
    has_news: bool,
    /// The rounds that it has been paused for since its last block, because it was ahead in time.
    sat_out: usize,
    /// How often its last block was halved.
    halvings: u32,
}

impl ReaderState<'_> {
    pub fn new(stage: usize, manner: Manner) -> Self {
        let (supply, tables) = (Supply::Reading, Vec::new());
        Self {
            stage,
            manner,
            tables,
            supply,
            unparsed: 0,
            unstored: 0,
            unacked: 0,
            waiting: false,
            streak: 0,
            has_news: false,
            sat_out: 0,
            halvings: 0,
        }
    }

    /// Whether it has more rows than it has given, however long its thread takes to bring them.
    fn has_backlog(&self) -> bool {
        !self.manner.live || self.manner.backlog_pause == Duration::MAX || self.streak >= 2
    }

    /// Whether it is not live, and the times in one of its blocks are not yet known. Who reads next depends on them.
    fn is_being_parsed(&self) -> bool {
        !self.manner.live && self.unparsed > 0
    }

    /// Whether it has yet to say if it has a block for the next round.
    fn is_undecided(&self, is_any_being_parsed: bool) -> bool {
        match self.supply {
            Supply::Reading => true,
            Supply::Paused => self.tables.is_empty() && (is_any_being_parsed || self.has_news),
            _ => false,
        }
    }

    fn is_silent_for(&self, time: Duration) -> bool {
        match self.supply {
            Supply::Idle(since) => since.elapsed() >= time,
            Supply::Ended(_) => true,
            _ => false,
        }
    }
}

/// What the rest of the schedule allows.
#[derive(Clone, Copy)]
pub(crate) struct Situation {
    pub has_room: bool,
    pub is_stopping: bool,
    pub has_failed: bool,
    /// Whether no job is running or ready.
    pub is_settled: bool,
}

pub(crate) struct Readers<'a> {
    all: Vec<ReaderState<'a>>,
    /// The readers that may have a new order.
    pub to_wake: Vec<usize>,
}

impl<'a> Readers<'a> {
    pub fn new(all: Vec<ReaderState<'a>>) -> Self {
        Self { all, to_wake: Vec::new() }
    }

    pub fn order(&mut self, index: usize, situation: Situation, keepers: &[Arc<dyn Keeper>]) -> Order {
        self.release_from_tables();
        let reader = &self.all[index];
        let order = if reader.unacked > 0 {
            Order::Ack
        } else if situation.has_failed || matches!(reader.supply, Supply::Ending(_) | Supply::Ended(_)) {
            let is_over = situation.has_failed && situation.is_settled;
            if reader.manner.acks && reader.unstored > 0 && !is_over { Order::Wait } else { Order::Quit }
        } else if matches!(reader.supply, Supply::Offered(_)) || !(situation.has_room || reader.manner.live) {
            // A live source reads even without room, or busy ones could keep it from its turn for good.
            Order::Wait
        } else if !reader.tables.is_empty() || !situation.is_stopping && self.is_ahead(index, keepers) {
            Order::Pause
        } else {
            Order::Read
        };
        let reader = &mut self.all[index];
        match order {
            Order::Ack => reader.unacked -= 1,
            Order::Pause => (reader.supply, reader.has_news) = (Supply::Paused, false),
            Order::Read if matches!(reader.supply, Supply::Paused) => reader.supply = Supply::Reading,
            _ => {}
        }
        reader.waiting = matches!(order, Order::Wait | Order::Pause);
        order
    }

    /// Ends the wait for each table whose backlog is in. All its readers go on at once, and so stay in step.
    fn release_from_tables(&mut self) {
        while let Some(table) = self.loaded_table() {
            for reader in self.all.iter_mut().filter(|reader| reader.tables.contains(&table)) {
                reader.tables.retain(|&other| other != table);
                if reader.tables.is_empty() && matches!(reader.supply, Supply::Paused) {
                    reader.supply = Supply::Reading;
                }
            }
        }
    }

    fn loaded_table(&self) -> Option<usize> {
        let mut awaited = self.all.iter().flat_map(|reader| &reader.tables).copied();
        awaited.find(|&table| self.all[table].is_silent_for(self.all[table].manner.backlog_pause))
    }

    /// Whether reading on would only pile up rows that have to wait for another partition's time.
    fn is_ahead(&self, index: usize, keepers: &[Arc<dyn Keeper>]) -> bool {
        let reader = &self.all[index];
        if reader.manner.chooses_batches {
            return false;
        }
        let mut is_ahead = false;
        for keeper in keepers {
            keeper.rivals(index, &|reader| self.all[reader].halvings > 0, &mut |rival, is_behind| {
                let rival = &self.all[rival];
                let grace = rival.manner.backlog_pause.clamp(BACKLOG_GRACE, LONGEST_GRACE);
                let is_at_work = !rival.is_silent_for(grace);
                // A reader's time is known only once its block is parsed. And it waits for no rival that is
                // itself waiting for something other than that.
                let will_move = rival.unparsed > 0
                    || rival.has_news && rival.tables.is_empty()
                    || !matches!(rival.supply, Supply::Paused);
                let is_unsure = reader.has_backlog() && reader.unparsed > 0
                    || !reader.manner.live && rival.is_being_parsed();
                // Two sources that are both caught up never wait for each other.
                let can_catch_up = is_behind && will_move && (reader.has_backlog() || rival.has_backlog());
                is_ahead |= is_at_work && (is_unsure || can_catch_up);
            });
        }
        is_ahead
    }

    pub fn supply(&mut self, index: usize, supply: Supply<'a>) {
        let reader = &mut self.all[index];
        match (&reader.supply, supply) {
            (Supply::Idle(_), Supply::Idle(_)) => {}
            (_, supply) => {
                reader.streak = if matches!(supply, Supply::Idle(_)) { 0 } else { reader.streak + 1 };
                reader.supply = supply;
            }
        }
    }

    /// Delivers the blocks that go into `round`, and returns their readers.
    pub fn take_offers(&mut self, round: Round) -> Vec<usize> {
        self.release_from_tables();
        // Spouts that are not live go in step, so that batch n holds the nth batch of each.
        let is_parsing = self.all.iter().any(ReaderState::is_being_parsed);
        let in_step = !self.all.iter().any(|reader| !reader.manner.live && reader.is_undecided(is_parsing));
        let (mut taken, mut has_ended) = (Vec::new(), false);
        for (index, reader) in
            self.all.iter_mut().enumerate().filter(|(_, reader)| in_step || reader.manner.live)
        {
            reader.supply = match std::mem::replace(&mut reader.supply, Supply::Reading) {
                Supply::Offered(deliver) => {
                    deliver(round);
                    reader.unparsed += 1;
                    reader.unstored += 1;
                    taken.push(index);
                    Supply::Reading
                }
                Supply::Ending(finish) => {
                    has_ended = true;
                    Supply::Ended(finish)
                }
                other => other,
            };
        }
        self.weigh_blocks(&taken);
        if has_ended {
            self.spread_news();
        }
        taken
    }

    /// A sparse partition's block reaches far ahead in time, and its rows wait in a window or a join until the others
    /// get there. So its blocks shrink until it has its turn nearly as often as they do.
    fn weigh_blocks(&mut self, taken: &[usize]) {
        for reader in self.all.iter_mut().filter(|it| !taken.is_empty() && it.tables.is_empty()) {
            reader.sat_out += usize::from(matches!(reader.supply, Supply::Paused));
        }
        for &index in taken {
            (self.all[index].halvings, self.all[index].sat_out) = (self.halvings(index), 0);
        }
    }

    /// How often a reader's next block is to be halved.
    pub fn halvings(&self, index: usize) -> u32 {
        let (ReaderState { sat_out, halvings, .. }, readers) = (&self.all[index], self.all.len());
        match *sat_out {
            rounds if rounds > readers => (halvings + 1 + (rounds / readers).ilog2()).min(MOST_HALVINGS),
            rounds if rounds * 2 < readers => halvings.saturating_sub(1),
            _ => *halvings,
        }
    }

    /// Has those that are paused ask again.
    fn spread_news(&mut self) {
        for (index, reader) in self.all.iter_mut().enumerate() {
            reader.has_news = true;
            if matches!(reader.supply, Supply::Paused) && std::mem::take(&mut reader.waiting) {
                self.to_wake.push(index);
            }
        }
    }

    pub fn stage_of(&self, index: usize) -> usize {
        self.all[index].stage
    }

    /// The stages that have a reader which has not ended.
    pub fn open_stages(&self) -> impl Iterator<Item = usize> {
        self.all.iter().filter(|reader| !matches!(reader.supply, Supply::Ended(_))).map(|reader| reader.stage)
    }

    /// The stages whose input goes on, in this run or in a later one.
    pub fn unfinished_stages(&self) -> impl Iterator<Item = usize> {
        let goes_on = |reader: &&ReaderState<'_>| !matches!(reader.supply, Supply::Ended(Finish::Drained));
        self.all.iter().filter(goes_on).map(|reader| reader.stage)
    }

    /// Whether all have their rows at hand, and leave the batches to the runtime, as files do.
    pub fn are_cut_freely(&self) -> bool {
        self.all.iter().all(|reader| reader.manner.is_stored_input() && !reader.manner.chooses_batches)
    }

    pub fn await_tables(&self) -> bool {
        self.all.iter().any(|reader| !reader.tables.is_empty())
    }

    /// Whether any reader is neither idle nor at its end.
    pub fn may_have_more(&self) -> bool {
        self.all.iter().any(|reader| !matches!(reader.supply, Supply::Idle(_) | Supply::Ended(_)))
    }

    pub fn silences(&self) -> Vec<Silence> {
        let silence = |reader: &ReaderState<'_>| match reader.supply {
            Supply::Idle(_) => Silence::CaughtUp,
            Supply::Ended(Finish::Drained) => Silence::Ended,
            Supply::Ended(Finish::Available) => Silence::UntilNextRun,
            _ => Silence::No,
        };
        self.all.iter().map(silence).collect()
    }

    /// The spouts' stages have finished a round with blocks of these readers.
    pub fn note_parsed(&mut self, taken: &[usize]) {
        self.spread_news();
        taken.iter().for_each(|&index| self.all[index].unparsed -= 1);
    }

    /// A batch with blocks of these readers is committed, and stored if there is a checkpoint.
    pub fn acknowledge(&mut self, taken: &[usize]) {
        for &index in taken {
            let reader = &mut self.all[index];
            reader.unstored -= 1;
            reader.unacked += usize::from(reader.manner.acks);
        }
    }

    pub fn wake(&mut self, situation: Situation) {
        for (index, reader) in self.all.iter_mut().enumerate() {
            let may_go_on = situation.has_room || situation.has_failed || reader.manner.live;
            if reader.unacked > 0 || reader.waiting && may_go_on {
                reader.waiting = false;
                self.to_wake.push(index);
            }
        }
    }
}
