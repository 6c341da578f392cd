//! Plans as text: one line for each stage, with its tree of operations and the fields on each edge.

use crate::pipeline::Pipeline;
use crate::plan::{plan, Branch, Branches, Plan, Shape};

struct Describer<'a>(&'a Pipeline, &'a Plan);

impl Describer<'_> {
    fn operation(&self, node: usize) -> &'static str {
        self.0.sites[self.0.nodes[node].op].kind
    }

    /// An edge's fields, with `#` before a key and `^` before a field to order by.
    fn fields(&self, shape: &Shape) -> Vec<String> {
        let mark = match shape {
            Shape::Tuple(parts) => return parts.iter().flat_map(|part| self.fields(part)).collect(),
            Shape::Key(_) => "#",
            Shape::Order(_) => "^",
            Shape::Field(_) | Shape::Named(_) => "",
        };
        vec![format!("{mark}{}", self.0.fields[shape.fields()[0]])]
    }

    fn tree(&self, node: usize, branches: &Branches) -> String {
        let branch = |branch: &Branch| match *branch {
            Branch::Fused(node, ref after) => self.tree(node, after),
            Branch::Send { to, input } => {
                format!("[{}] {}", self.fields(&self.1.edges[to][input]).join(" "), self.operation(to))
            }
        };
        let aside = branches.aside.iter().map(|it| format!("aside {}", branch(it)));
        match &branches.main.iter().map(branch).chain(aside).collect::<Vec<_>>()[..] {
            [] => self.operation(node).to_owned(),
            [only] => format!("{} > {only}", self.operation(node)),
            several => format!("{} > ({})", self.operation(node), several.join(" | ")),
        }
    }
}

/// Each stage as `upstream stages: tree`.
fn stages(source: &str) -> Vec<String> {
    let (pipeline, report) = super::checked(source);
    let mistakes = report.into_mistakes();
    assert!(mistakes.is_empty(), "{mistakes:?}");
    let plan = plan(&pipeline);
    let describer = Describer(&pipeline, &plan);
    plan.stages
        .iter()
        .map(|it| {
            format!("{:?}: {}", it.upstream.keys().collect::<Vec<_>>(), describer.tree(it.head, &it.branches))
        })
        .collect()
}

#[test]
fn a_word_count_sends_only_the_word_and_straight_to_its_aggregate() {
    let source = "spout lines(line: String) = source;
        lines.each(word = words(line)).group_by(word).persistent_aggregate(&counts, n = Count());";
    assert_eq!(
        stages(source),
        ["[]: spout > each > [#word] persistent_aggregate", "[0]: persistent_aggregate"]
    );
}

#[test]
fn a_field_stops_travelling_after_its_last_reader() {
    let source = "spout rows(a: u32, b: u32, c: u32) = source;
        rows.shuffle().with(d = |a| a + 1).global().filter(|b| b > 0).for_each(|d| show(d));";
    assert_eq!(
        stages(source),
        [
            "[]: spout > [a b] shuffle",
            "[0]: shuffle > with > [b d] global",
            "[1]: global > filter > [d] for_each"
        ]
    );
}

#[test]
fn a_stream_that_is_used_twice_is_computed_once() {
    let source = "spout people(name: String, age: u32) = source;
        let adults = people.filter(|age| age > 17);
        adults.project(name).sink(names);
        adults.aggregate(total = Sum(age)).sink(totals);";
    assert_eq!(
        stages(source),
        ["[]: spout > filter > ([name] sink | [age] aggregate)", "[0]: aggregate > [total] sink"]
    );
}

#[test]
fn failed_rows_leave_the_loop_aside() {
    let source = "spout lines(line: String) = source;
        let (good, bad) = lines.map(n = |line| line.parse::<u32>()).split_errors();
        good.sink(numbers);
        bad.sink(errors);";
    assert_eq!(stages(source), ["[]: spout > map > ([n] sink | aside [line error] sink)"]);
}

#[test]
fn a_merge_matches_fields_by_name_and_drops_the_unread() {
    let source = "spout left(a: u32, b: u32, c: u32) = one; spout right(c: u32, b: u32, a: u32) = other;
        left.merge(right).for_each(|c, a| show(a, c));";
    assert_eq!(
        stages(source),
        ["[]: spout > [a c] merge", "[]: spout > [a c] merge", "[0, 1]: merge > [a c] for_each"]
    );
}

#[test]
fn a_take_after_a_sort_is_part_of_it() {
    let source = "spout scores(team: String, player: String, points: u32) = source;
        scores.group_by(team).sort_by(desc(points)).take(3).project(player).sink(best);";
    assert_eq!(
        stages(source),
        ["[]: spout > [#team ^points player] sort_by", "[0]: sort_by > [player] sink"]
    );
}

#[test]
fn a_row_operation_after_group_by_runs_where_the_key_lives() {
    let source = "spout visits(user: u64, at: u64) = source;
        visits.group_by(user).filter(|at| at > 0).aggregate(n = Count()).project(n).sink(counts);";
    assert_eq!(
        stages(source),
        [
            "[]: spout > [#user at] group_by",
            "[0]: group_by > filter > [#user] aggregate",
            "[1]: aggregate > [n] sink"
        ]
    );
}
