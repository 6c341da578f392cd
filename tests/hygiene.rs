//! Generated code neither disturbs the code around it nor is disturbed by it.
//!
//! The lints below make this file a test of its own: generated code must pass them, under `cargo clippy` too.

#![forbid(unsafe_code)]
#![deny(warnings, unused, unused_qualifications, rust_2018_idioms, clippy::pedantic)]

use trident::prelude::*;

#[test]
fn the_callers_variables_may_have_generated_names() {
    let (__out, __step, __field0, __kind0, __setup0, __trident, __row, record) = (1, 2, 3, 4, 5, 6, 7, 8);
    let (__value, __item, __result, __launch, __graph, __near, __blame) = (1, 1, 1, 1, 1, 1, 1);
    let mut rows = Vec::new();
    trident! {
        spout numbers(n: u32) = iter([100]);
        numbers
            .flat_map(a = |n| [n + __out + __step + __field0 + __kind0 + __setup0 + __trident + __row + record])
            .map(b = |a| a.checked_add(__value + __item + __result + __launch + __graph + __near + __blame).ok_or("big"))?
            .sink(&mut rows);
    }
    .run()
    .unwrap();
    assert_eq!(rows, [143]);
}

#[test]
fn fields_and_streams_may_have_generated_names() {
    let mut rows = Vec::new();
    trident! {
        spout __graph(__field1: u32, __field0: u32, __out: u32, __step: u32, record: u32) = iter([(1, 2, 3, 4, 5)]);
        let __layout = __graph.with(__kind0 = |__field0, __field1| __field0 * 10 + __field1).shuffle();
        __layout.map(__near = |__kind0, __out, __step, record| __kind0 + __out * __step * record).sink(&mut rows);
    }
    .run()
    .unwrap();
    assert_eq!(rows, [81]);
}

#[test]
fn fields_and_streams_hide_no_variable_except_as_parameters() {
    let (age, people) = (1000, 5);
    let mut rows = Vec::new();
    trident! {
        spout people(age: u32) = iter([30]);
        people.with(own = |age| age + people).with(callers = || age).sink(&mut rows);
    }
    .run()
    .unwrap();
    assert_eq!(rows, [(30, 35, 1000)]);
}

#[test]
fn identifiers_may_be_raw_or_not_ascii() {
    let mut rows = Vec::new();
    trident! {
        spout r#in(r#type: String, größe: u32) = FixedBatch::new(9, [("a", 1), ("a", 2)]);
        let 流 = r#in.with(r#match = |größe| größe * 2);
        流.group_by(r#type).aggregate(合计 = Sum(r#match)).map(text = |r#type, 合计| format!("{type}{合计}")).sink(&mut rows);
    }
    .run()
    .unwrap();
    assert_eq!(rows, ["a6"]);
}

/// A pipeline with most kinds of generated code. It gives `[("a", 4, 4)]`.
macro_rules! broad_pipeline {
    ($library:ident) => {{
        let (sums, last, least) = (::$library::State::new("sums"), ::$library::State::new("last"), 0);
        let mut rows = ::std::vec::Vec::new();
        ::$library::trident! {
            spout left(key: &str, text: &str) = ::$library::iter([("a", "1"), ("a", "x")]);
            spout right(key: &str, text: &str) = ::$library::iter([("a", "3")]);
            let (good, bad) = left.merge(right).with(n = |text| text.parse::<u32>()).split_errors();
            bad.project(error).debug("expected");
            good.group_by(key).persistent_aggregate(&sums, total = ::$library::Sum(n));
            good.group_by(key).scan(&last, before = |slot, n| slot.replace(n)).for_each(|before| _ = before);
            good.filter(|n| n > least)
                .partition(|| 0)
                .parallelism_hint(2)
                .whole_input()
                .group_by(key)
                .aggregate(total = ::$library::Sum(n), folded = fold(0, |sum, n| sum + n))
                .sort_by(desc(total))
                .take(1)
                .sink(&mut rows);
        }
        .run()
        .unwrap();
        ::std::assert_eq!(rows, [(::std::format!("{}", 'a'), 4, 4)]);
        ::std::assert_eq!(sums.get("a"), ::std::option::Option::Some(4));
    }};
}

#[expect(dead_code, unused_macros, non_camel_case_types)]
mod shadowed {
    struct Result;
    struct Option;
    struct Vec;
    struct Box;
    struct String;
    struct Ok;
    struct Err;
    struct Some;
    struct None;
    struct usize;
    struct u8;
    struct bool;
    trait Default {}
    trait Fn {}
    mod std {}
    mod core {}
    mod trident {}
    macro_rules! vec {
        () => {};
    }
    macro_rules! compile_error {
        () => {};
    }

    #[test]
    fn the_standard_names_may_mean_something_else() {
        broad_pipeline!(trident);
    }
}

#[no_implicit_prelude]
mod without_prelude {
    #[test]
    fn no_prelude_is_needed() {
        broad_pipeline!(trident);
    }
}

#[test]
fn a_macro_may_supply_names_types_closures_and_operations() {
    macro_rules! totals {
        ($key:ident: $kind:ty, $source:expr, $test:expr, $($operations:tt)*) => {{
            let (mut rows, factor) = (Vec::new(), 10);
            trident! {
                spout input($key: $kind, n: u32) = $source;
                input.filter($test) $($operations)* .with(n = |n| n * factor)
                    .group_by($key).aggregate(total = Sum(n)).sink(&mut rows);
            }
            .run()
            .unwrap();
            rows
        }};
    }
    let factor = 1;
    let source = FixedBatch::new(9, [('a', 1), ('a', 2), ('a', 3)]);
    assert_eq!(totals!(letter: char, source, |n| n > factor, .with(n = |n| n + factor)), [('a', 70)]);
}

struct Threshold {
    least: u32,
    kept: Vec<u32>,
}

impl Threshold {
    const STEP: u32 = 100;

    fn keep(&mut self, numbers: &[u32]) -> trident::Result<Report> {
        trident! {
            spout numbers(n: u32) = numbers;
            numbers.filter(|n| n >= self.least).for_each(|n| self.kept.push(n + Self::STEP));
        }
        .run()
    }
}

#[test]
fn a_method_may_use_self() {
    let mut threshold = Threshold { least: 2, kept: Vec::new() };
    threshold.keep(&[1, 2, 3]).unwrap();
    assert_eq!(threshold.kept, [102, 103]);
}

#[test]
fn a_generic_function_may_use_its_parameters() {
    fn counts<T>(items: Vec<T>, keep: impl Fn(&T) -> bool + Sync) -> Vec<(T, u64)>
    where
        T: Clone + Eq + std::hash::Hash + Send + Sync + 'static,
    {
        let mut rows = Vec::new();
        trident! {
            spout items(item: T) = iter(items);
            items.filter(|item| keep(item)).whole_input().group_by(item).aggregate(n = Count()).sink(&mut rows);
        }
        .run()
        .unwrap();
        rows
    }
    assert_eq!(counts(vec!['a', 'b', 'a'], |letter| *letter != 'b'), [('a', 2)]);
}

#[test]
fn an_async_function_may_await_in_arguments() {
    async fn doubled() -> trident::Result<Vec<u32>> {
        let mut rows = Vec::new();
        trident! {
            spout numbers(n: u32) = iter(std::future::ready([1, 2]).await);
            numbers.map(twice = |n| n * 2).sink(&mut rows);
        }
        .run()?;
        Ok(rows)
    }
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    let std::task::Poll::Ready(rows) = std::pin::pin!(doubled()).poll(&mut context) else {
        panic!("it waits")
    };
    assert_eq!(rows.unwrap(), [2, 4]);
}

#[test]
fn a_pipeline_may_run_inside_a_closure_of_another() {
    let mut rows = Vec::new();
    trident! {
        spout outer(n: u32) = iter([2, 3]);
        outer
            .map(total = |n| {
                let total = State::new("total");
                trident! { spout inner(i: u32) = iter(1..=n); inner.map(i = |i| i * n).persistent_aggregate(&total, t = Sum(i)); }
                    .run()
                    .map(|_| total.get(()))
            })?
            .sink(&mut rows);
    }
    .run()
    .unwrap();
    assert_eq!(rows, [Some(6), Some(18)]);
}

#[test]
fn an_unused_parameter_warns_as_usual() {
    let mut rows = Vec::new();
    // The expectation fails the build unless the lint fires.
    #[expect(unused_variables)]
    let topology = trident! {
        spout pairs(a: u32, b: u32) = iter([(1, 2)]);
        pairs.map(c = |a, b| a).sink(&mut rows);
    };
    topology.run().unwrap();
    assert_eq!(rows, [1]);
}

#[test]
fn an_underscore_or_an_unread_field_does_not_warn() {
    let mut rows = Vec::new();
    trident! {
        spout pairs(a: u32, b: u32, never_read: u32) = iter([(1, 2, 3)]);
        let _dropped = pairs.with(unread = |a| a);
        pairs.map(c = |a, _b| a).sink(&mut rows);
    }
    .run()
    .unwrap();
    assert_eq!(rows, [1]);
}
