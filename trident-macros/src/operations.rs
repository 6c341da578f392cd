//! The one table of operations. Checking, the form that an error shows, and suggestions all read it.

use crate::suggest::nearest;

pub struct Operation {
    pub verb: Verb,
    pub name: &'static str,
    /// How it is written.
    pub form: &'static str,
    properties: &'static [Property],
    /// What Storm and `Iterator` call it.
    pub known_as: &'static [&'static str],
}

/// What the checker has to know of an operation before it comes to that one's own code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Property {
    /// A chain may end with it.
    Effect,
    /// `?` may follow it.
    Fallible,
    /// Its closure may be `async`.
    Awaits,
    /// It works per key after `group_by`.
    Keyed,
    /// It only says something about the operation before it.
    Remark,
}

impl Verb {
    pub fn has(self, property: Property) -> bool {
        OPERATIONS[self as usize].properties.contains(&property)
    }
}

/// Each line is `Verb "name" "form" Property… ["alias"…];`.
macro_rules! operations {
    ($($verb:ident $name:literal $form:literal $($property:ident)* $([$($alias:literal)*])?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Verb {
            $($verb),*
        }

        pub const OPERATIONS: &[Operation] = &[$(Operation {
            verb: Verb::$verb,
            name: $name,
            form: $form,
            properties: &[$(Property::$property),*],
            known_as: &[$($($alias),*)?],
        }),*];
    };
}

operations! {
    Filter "filter" "filter(|a, b| a < b)" Fallible Awaits ["where" "retain"];
    With "with" "with(sum = |a, b| a + b)" Fallible Awaits;
    Each "each" "each(word = |line| line.split(' '))" Fallible Awaits;
    Map "map" "map(sum = |a, b| a + b)" Fallible Awaits;
    FlatMap "flat_map" "flat_map(word = |line| line.split(' '))" Fallible Awaits ["filter_map" "flatten"];
    Project "project" "project(a, total = b)" ["select" "rename"];
    Peek "peek" "peek(|a| println!(\"{a}\"))" Effect Fallible Awaits ["inspect"];
    Debug "debug" "debug(\"label\")" Effect ["print"];
    Bolt "bolt" "bolt(word = splitter(line))" Effect Fallible ["setBolt"];
    SplitErrors "split_errors" "split_errors()";
    Concurrency "concurrency" "concurrency(16)" Fallible Remark ["buffered" "buffer_unordered"];
    Name "name" "name(\"parse\")" Remark;
    ParallelismHint "parallelism_hint" "parallelism_hint(4)" Remark ["parallelism" "setParallelism"];

    Shuffle "shuffle" "shuffle()" ["shuffleGrouping"];
    LocalOrShuffle "local_or_shuffle" "local_or_shuffle()" ["localOrShuffleGrouping"];
    PartitionBy "partition_by" "partition_by(a, b)" ["fieldsGrouping"];
    Broadcast "broadcast" "broadcast()" ["allGrouping"];
    Global "global" "global()" ["globalGrouping"];
    BatchGlobal "batch_global" "batch_global()";
    Partition "partition" "partition(|id, #[context] ctx| id % ctx.targets())" Fallible ["customGrouping"];
    Merge "merge" "merge(other_stream)" ["chain" "union"];

    GroupBy "group_by" "group_by(a, b)" ["key_by" "chunk_by"];
    Ungroup "ungroup" "ungroup()" ["toStream"];
    Aggregate "aggregate" "aggregate(n = Count(), total = Sum(age))" Fallible Keyed
        ["chainedAgg" "chainEnd" "fold" "reduce" "count" "sum"];
    PartitionAggregate "partition_aggregate" "partition_aggregate(n = Count(), total = Sum(age))"
        Fallible Keyed;
    PersistentAggregate "persistent_aggregate" "persistent_aggregate(&counts, count = Count())"
        Effect Fallible Keyed;
    Scan "scan" "scan(&last, gap = |slot, at| slot.replace(at).map(|before| at - before))"
        Effect Fallible Keyed;
    StateQuery "state_query" "state_query(&counts, count = Get(word))" Keyed;
    SortBy "sort_by" "sort_by(desc(count), word)" Keyed ["sort" "sorted" "sort_by_key" "order_by"];
    Take "take" "take(10)" Keyed ["limit" "applyAssembly"];
    MinBy "min_by" "min_by(age)" Keyed ["min" "min_by_key"];
    MaxBy "max_by" "max_by(age)" Keyed ["max" "max_by_key"];
    Distinct "distinct" "distinct(a, b)" Keyed ["unique" "dedup"];

    WholeInput "whole_input" "whole_input()";
    PerBatch "per_batch" "per_batch()";
    EventTime "event_time" "event_time(at, Duration::from_secs(5))" ["withTimestampField" "assignTimestampsAndWatermarks"];
    ClockTime "clock_time" "clock_time()";
    TumblingWindow "tumbling_window" "tumbling_window(Duration::from_secs(60))" ["window" "chunks"];
    SlidingWindow "sliding_window" "sliding_window(Duration::from_secs(60), Duration::from_secs(10))" ["windows"];
    SessionWindow "session_window" "session_window(Duration::from_secs(1800))";

    Join "join" "join(other_stream, id == order_id, day)" ["inner_join" "zip"];
    LeftJoin "left_join" "left_join(other_stream, id == order_id, day)";
    OuterJoin "outer_join" "outer_join(other_stream, id == order_id, day)" ["full_join"];
    Within "within" "within(Duration::from_secs(60))";
    Lookup "lookup" "lookup(table_stream, origin == code)";

    ForEach "for_each" "for_each(|a, b| println!(\"{a} {b}\"))" Effect Fallible;
    Sink "sink" "sink(&mut rows)" Effect ["collect" "partitionPersist"];
    Reply "reply" "reply(total)" Effect;
}

/// Calls from elsewhere that have no counterpart, with the reason.
const NOT_NEEDED: &[(&str, &str)] = &[
    ("newValuesStream", "the chain goes on with the new values after `persistent_aggregate`"),
    ("identity", "rows stay in their task until a repartition"),
    ("iter", "a stream gives its rows as it is"),
    ("into_iter", "a stream gives its rows as it is"),
    ("clone", "a stream can be used any number of times"),
    ("cloned", "fields are copied where they have to be"),
];

/// What a call's name comes to.
pub enum Lookup {
    Exact(&'static Operation),
    /// The same operation, spelt wrongly.
    Misspelt(&'static Operation),
    /// Another library's name for it, whose arguments may differ.
    Foreign(&'static Operation),
    NotNeeded(&'static str),
    Unknown,
}

pub fn look_up(name: &str) -> Lookup {
    let names: Vec<_> = OPERATIONS.iter().map(|operation| operation.name).collect();
    if let Some(operation) = OPERATIONS.iter().find(|operation| operation.name == name) {
        Lookup::Exact(operation)
    } else if let Some(operation) = OPERATIONS.iter().find(|operation| operation.known_as.contains(&name)) {
        Lookup::Foreign(operation)
    } else if let Some((_, reason)) = NOT_NEEDED
        .iter()
        .find(|(other, _)| other.eq_ignore_ascii_case(&name.replace('_', "")) || *other == name)
    {
        Lookup::NotNeeded(reason)
    } else {
        nearest(name, &names).map_or(Lookup::Unknown, |index| Lookup::Misspelt(&OPERATIONS[index]))
    }
}
